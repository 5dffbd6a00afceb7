"""Under default settings a sum of rules has exact thresholds, learns little from noise, and keeps no data."""

import pickle
from datetime import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import opus
from opus import RuleBoostClassifier, RuleBoostRegressor


def normal(rng, n_rows):
    return pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))


@pytest.mark.parametrize("kind", [RuleBoostClassifier, RuleBoostRegressor])
@pytest.mark.parametrize(
    "text",
    ["a > 0.3137", "a > -0.3137 and b <= 0.21", "-0.5 < a <= 0.77", "day > 2018-03-07", "clock <= 09:41:00"],
)
def test_a_planted_threshold_is_found_exactly(kind, text, tmp_path):
    rng = np.random.default_rng(0)
    X = normal(rng, 2000)
    X.loc[:50, "b"] = np.nan
    X["day"] = np.datetime64("2015-01-01") + rng.integers(0, 3000, 2000).astype("m8[D]")
    X["clock"] = [time(*divmod(minute, 60)) for minute in rng.integers(0, 1440, 2000).tolist()]
    y = (planted := opus.Rule.parse(text)).covers(X)
    kind(max_conditions=6).fit(X, y).save(tmp_path / "model.json")
    model = opus.load(tmp_path / "model.json")
    assert model.n_conditions_ == len(planted.conditions)
    assert np.array_equal(model.predict(X) > 0.5, y)


def test_no_other_threshold_has_a_lower_loss():
    rng = np.random.default_rng(0)
    X = normal(rng, 300)
    y = rng.random(300) < np.where(X["a"] > 0.3, 0.9, 0.2)
    model = RuleBoostClassifier(max_conditions=1, max_bins=4).fit(X, y)
    (condition,), base, (points,) = model.rules_[0].conditions, model.intercept_, model.weights_

    def loss(cut):
        covered = (X["a"].to_numpy() > cut) == (condition.operator == ">")
        return np.log1p(np.exp((1 - 2 * y) * (base + points * covered))).sum()

    assert loss(condition.value) == min(map(loss, X["a"][X["a"].abs() < 0.8]))


@pytest.mark.parametrize("scale", [1e-3, 3, 2400, 2400.5])
def test_the_scale_of_the_weights_does_not_decide_the_size(scale):
    rng = np.random.default_rng(0)
    X = normal(rng, 500)
    y = rng.random(500) < np.where(X["a"] > 0, 0.7, 0.2)
    assert 1 <= RuleBoostClassifier().fit(X, y, scale * rng.integers(1, 3, 500)).n_conditions_ <= 3


def test_balanced_classes_of_noise():
    rng, model = np.random.default_rng(0), RuleBoostClassifier(class_weight="balanced")
    assert model.fit(normal(rng, 1000), rng.random(1000) < 0.05).n_conditions_ == 0


def test_a_group_stays_on_one_side_of_the_validation():
    rng, customer = np.random.default_rng(0), np.repeat(np.arange(100), 10)
    X, y = normal(rng, 100).iloc[customer].assign(d=rng.normal(size=1000)), (rng.random(100) < 0.3)[customer]
    assert RuleBoostClassifier().fit(X, y, groups=customer).n_conditions_ <= 1
    with pytest.warns(UserWarning, match="groups"):
        assert RuleBoostClassifier().fit(X, y).n_conditions_ <= 1


def test_a_rare_class_is_ranked():
    rng = np.random.default_rng(0)
    X = normal(rng, 24_000)
    y = rng.random(len(X)) < np.where(X["a"] > 0.5, 0.03, 0.003)
    model = RuleBoostClassifier().fit(X[:4000], y[:4000])
    assert roc_auc_score(y[4000:], model.decision_function(X[4000:])) > 0.7


@pytest.mark.parametrize("kind", [RuleBoostClassifier, RuleBoostRegressor])
@pytest.mark.parametrize("n_each", [3, 5, 8])
def test_a_tiny_clean_table_is_learned(kind, n_each):
    y = np.arange(2 * n_each) % 2
    model = kind().fit(8 * y[:, None] + 1, y)
    assert model.n_conditions_ == 1 and (model.predict([[1], [9]]) > 0.5).tolist() == [False, True]


def test_a_slope_ends_with_the_rows_of_its_rule():
    rng = np.random.default_rng(0)
    flat = rng.random(600) < 0.5
    X = pd.DataFrame({"flat": flat, "area": rng.integers(0, np.where(flat, 101, 151))})
    model = RuleBoostRegressor(max_conditions=3, slopes=True).fit(X, flat * X["area"])
    assert model.predict(pd.DataFrame({"flat": [True], "area": [150]})) == pytest.approx(100, abs=8)


def test_edits_are_refused_and_unused_values_are_not_kept(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"mail": rng.choice(["secret-1", "secret-2"], 200)})
    X["plan"] = rng.choice(["basic", "secret-3", "secret-4"], 200)
    model = RuleBoostClassifier().fit(X, X["plan"] == "basic")
    model.save(path := tmp_path / "model.json")
    assert b"secret" not in path.read_bytes() + pickle.dumps(model)
    for name in ("rules_", "slopes_", "weights_", "intercept_", "classes_", "n_conditions_"):
        with pytest.raises(AttributeError, match="read-only"):
            setattr(model, name, None)
    for name in ("rules_", "slopes_", "weights_", "classes_"):
        with pytest.raises((TypeError, ValueError), match="read-only"):
            getattr(model, name)[0] = 0
