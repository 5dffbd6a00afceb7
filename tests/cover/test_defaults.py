"""What Cover gets right with no options: weights, noise, groups, thresholds, edits and what it stores."""

import pickle

import numpy as np
import pandas as pd
import pytest

import opus
from opus import CoverClassifier, RuleFeatures
from opus.data.weights import as_counts, reweighted


def normal(n, n_columns=3):
    rng = np.random.default_rng(0)
    return rng, pd.DataFrame(rng.normal(size=(n, n_columns)).round(3)).add_prefix("x")


def test_only_small_whole_weights_are_counts():
    assert as_counts(np.array([0.0, 1, 3]))[0].tolist() == [0, 1, 3]
    for scale in (0.1, 1.5, 1000):
        assert as_counts(np.array([1.0, 3]) * scale)[0] == pytest.approx([0.4, 1.2])
    assert reweighted(None, np.array([1000.0, 3000])) == pytest.approx([0.4, 1.2])


def test_whole_survey_weights_give_the_model_of_their_shares():
    rng, X = normal(300)
    y, weights = rng.random(300) < np.where(X["x0"] > 0, 0.8, 0.2), rng.integers(800, 4000, 300)
    large, small = (CoverClassifier(max_length=2).fit(X, y, w) for w in (weights, weights / weights.mean()))
    assert 0 < large.n_conditions_ == small.n_conditions_ <= 4
    assert large.rules_[0].total_pos + large.rules_[0].total_neg == weights.sum()


def test_a_frequency_table_is_its_rows():
    X, y, counts = np.array([[0], [0], [1], [1]]), np.array([0, 1, 0, 1]), [600, 400, 300, 700]
    expected = CoverClassifier().fit(X.repeat(counts, axis=0), y.repeat(counts)).predict_proba(X)
    np.testing.assert_allclose(CoverClassifier().fit(X, y, counts).predict_proba(X), expected)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 1000, False: 60}])
def test_class_weights_are_no_evidence(class_weight):
    rng, X = normal(1000)
    model, chance = CoverClassifier(target=True, class_weight=class_weight), rng.random(1000)
    assert not model.fit(X, chance < 0.05).rules_
    (rule,) = model.fit(X, chance < np.where(X["x0"] > 1, 0.25, 0.02)).rules_
    assert [condition.column for condition in rule.conditions] == ["x0"]


def test_no_rules_from_noise():
    rng, X = normal(60, 30)
    assert not CoverClassifier(max_length=2).fit(X, rng.random(60) < 0.5).rules_


def test_rows_of_one_entity_count_once(tmp_path):
    rng, X = normal(120)
    rows = np.repeat(range(120), 8)
    X, y = X.iloc[rows].assign(patient=rows), (rng.random(120) < 0.5)[rows]
    model = CoverClassifier(max_length=2)
    assert model.fit(X, y, groups=False).rules_
    with pytest.warns(UserWarning, match="'patient' looks like a repeated id"):
        assert not model.fit(X, y).rules_
    assert not model.fit(X, y, groups="patient").rules_
    model.save(tmp_path / "m.json")
    assert len(opus.load(tmp_path / "m.json").predict(X)) == len(X)


def test_thresholds_are_exact():
    X = normal(1000)[1]
    y = (X["x0"] > 0.337) & (X["x1"] <= 0.71)
    model = CoverClassifier().fit(X, y)
    assert (model.n_conditions_, model.score(X, y)) == (2, 1)
    assert (RuleFeatures(target=True).fit_transform(X, y)[:, 0] == y).all()
    assert CoverClassifier(max_bins=32, max_conditions=2).fit(X, y).score(X, y) < 1


def test_edits_are_refused():
    X = normal(50)[1]
    model = pickle.loads(pickle.dumps(CoverClassifier().fit(X, X["x0"] > 0)))
    assert model.rules_ == list(model.rules_) == model.rules_[:] != []
    with pytest.raises(TypeError, match="read-only"):
        model.rules_.clear()
    with pytest.raises(AttributeError, match="read-only"):
        model.default_class_ = True
    with pytest.raises(ValueError, match="read-only"):
        model.classes_[0] = True


@pytest.mark.parametrize("model", [CoverClassifier(target=True), RuleFeatures(1, target=True)])
def test_only_named_values_are_kept(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["gold", "secret1", "secret2"], 90), "city": ["secret3", "b"] * 45})
    stored = pickle.dumps(model.fit(X, X["plan"] == "gold"))
    assert b"gold" in stored and b"secret" not in stored
