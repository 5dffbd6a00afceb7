"""What a fitted model predicts, and what its rules do not depend on."""

import joblib
import numpy as np
import pandas as pd
import pytest

import opus
from opus import CoverClassifier
from tests.cover.tables import branches, first_match, mixed

SETTINGS = [{}, {"ordered": False}, {"condition_cost": None}, {"objective": "wracc", "max_length": 2}]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_predictions_follow_the_rules_in_order(settings):
    model = CoverClassifier(**settings).fit(*mixed(0, n_classes=4, noise=0.4))
    X, _ = mixed(1, n_rows=129)
    X.loc[::7, "colour"] = "never seen"
    predicted, shares = model.predict(X), model.predict_proba(X)
    assert predicted.tolist() == first_match(branches(model), model.default_class_, X).tolist()
    assert (model.classes_[shares.argmax(axis=1)] == predicted).all()
    assert shares.min() > 0
    assert shares.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("ordered", [True, False])
def test_probabilities_are_the_smoothed_shares_of_the_training_rows(ordered):
    X, y = mixed(0)
    model = CoverClassifier(ordered=ordered).fit(X, y)
    deciders, members = model.explain(X).rule.to_numpy(), y[:, None] == model.classes_
    for position, rule in enumerate(model.rules_):
        rows = deciders == position if ordered else rule.covers(X)
        expected = (members[rows].sum(0) + 2 * members.mean(0)) / (rows.sum() + 2)
        assert model.predict_proba(X[deciders == position])[0] == pytest.approx(expected)


@pytest.mark.parametrize("scale", [None, 1, 1e-4])
def test_counts_equal_a_recount(scale):
    X, y = mixed(0)
    weights = None if scale is None else np.random.default_rng(0).uniform(0.5, 2, len(y)) * scale
    rules = CoverClassifier().fit(X, y, weights).rules_
    assert len(rules) > 2
    for rule in rules:
        again = rule.evaluate(X, y, weights)
        for name in ("pos", "neg", "total_pos", "total_neg", "effective_size"):
            assert getattr(rule, name) == pytest.approx(getattr(again, name))


def test_explain_names_the_deciding_rule():
    X, y = mixed(0)
    X.index = X.index[::-1]
    model = CoverClassifier().fit(X, y)
    explained = model.explain(X)
    positions = [(rule.conditions, position) for position, rule in enumerate(model.rules_)]
    assert explained.index.equals(X.index)
    assert explained.rule.tolist() == first_match(positions, -1, X).tolist()
    assert explained.prediction.tolist() == model.predict(X).tolist()
    assert explained.probability.tolist() == model.predict_proba(X).max(axis=1).tolist()
    texts = [*model.to_frame().rule, "otherwise"]
    assert explained.reason.tolist() == [texts[position] for position in explained.rule]


def test_tic_tac_toe_gives_the_eight_lines():
    X, y = opus.datasets.tic_tac_toe()
    model = CoverClassifier().fit(X, y)
    assert (len(model.rules_), model.n_conditions_, model.score(X, y)) == (8, 24, 1)


@pytest.mark.parametrize("max_states", ["auto", 300])
@pytest.mark.parametrize("seed", range(2))
def test_integer_weights_equal_repeated_rows(seed, max_states):
    X, y = mixed(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    repeated = np.repeat(np.arange(len(y)), weights)
    weighted = CoverClassifier(max_states=max_states).fit(X, y, weights)
    plain = CoverClassifier(max_states=max_states).fit(X.iloc[repeated], y[repeated], groups=False)
    assert branches(weighted) == branches(plain)
    assert weighted.predict_proba(X) == pytest.approx(plain.predict_proba(X))


def test_weights_that_sum_to_one_are_not_one_row():
    X, y = mixed(0, n_rows=256)
    model = CoverClassifier().fit(X, y, np.full(256, 1 / 256))
    assert branches(model) == branches(CoverClassifier().fit(X, y))


def test_class_weights_raise_the_recall_of_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.integers(10, size=(2000, 3))
    y = rng.random(2000) < np.where(X[:, 0] > 7, 0.3, 0.01)
    assert CoverClassifier().fit(X, y).predict(X)[y].mean() < 0.2
    assert CoverClassifier(class_weight="balanced").fit(X, y).predict(X)[y].mean() > 0.8


@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_makes_no_difference(weighted):
    X, y = mixed(0)
    rng = np.random.default_rng(0)
    order, weights = rng.permutation(len(y)), rng.choice([0.1, 0.7, 1.3], len(y))
    first = CoverClassifier().fit(X, y, weights if weighted else None)
    second = CoverClassifier().fit(X.iloc[order], y[order], weights[order] if weighted else None)
    assert str(first) == str(second)


def test_threads_and_a_cluster_give_the_same_model(cluster):
    X, y = mixed(0)
    expected = CoverClassifier(max_states=500).fit(X, y).rules_
    assert CoverClassifier(max_states=500, n_jobs=2).fit(X, y).rules_ == expected
    with (
        joblib.parallel_config(backend="dask"),
        pytest.importorskip("distributed").get_task_stream() as tasks,
    ):
        assert CoverClassifier(max_states=500, n_jobs=2).fit(X, y).rules_ == expected
    assert len(tasks.data) >= 3


def test_a_budget_that_strikes_is_recorded():
    X, y = mixed(0)
    assert not CoverClassifier(max_states=5, condition_cost=None).fit(X, y).rules_[0].optimal
    assert all(
        rule.optimal for rule in CoverClassifier(max_states=None, condition_cost=None).fit(X, y).rules_
    )


def test_a_bar_shows_only_when_wanted(capsys):
    CoverClassifier(max_length=1).fit(*mixed(0))
    assert not capsys.readouterr().err
    CoverClassifier(max_length=1, progress=True).fit(*mixed(0))
    assert "learning rules" in capsys.readouterr().err


def test_min_positives_is_a_floor():
    rules = CoverClassifier(min_positives=15, condition_cost=None).fit(*mixed(0)).rules_
    assert min(rule.pos for rule in rules) >= 15


@pytest.mark.parametrize("make", [CoverClassifier, CoverClassifier.as_published])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2], [3]], ["a", "a", "a"]),
        ([[1, "x"]], ["a"]),
        ([[1, None]] * 5, ["a", "a", "a", "b", "b"]),
        ([[1], [1]], ["b", "a"]),
    ],
)
def test_a_table_with_nothing_to_learn_gives_only_a_default(make, X, y):
    model = make().fit(X, y)
    assert model.rules_ == []
    assert model.predict(X).tolist() == ["a"] * len(y)
    assert str(model).startswith("No rules: every row is predicted as a.")


def test_a_gap_can_be_the_rule():
    X = pd.DataFrame({"x": [7, np.nan, 7, np.nan]})
    model = CoverClassifier().fit(X, [0, 1, 0, 1])
    assert model.predict(X).tolist() == [0, 1, 0, 1]
    assert model.rules_[0].conditions[0].operator.endswith("missing")


@pytest.mark.parametrize(
    "bad",
    [
        {"objective": "nope"},
        {"objective": "mean_shift"},
        {"conditions": "nope"},
        {"max_bins": 0},
        {"max_length": 0},
        {"max_rules": 1.5},
        {"max_conditions": True},
        {"max_states": "many"},
        {"min_positives": -1},
        {"condition_cost": float("nan")},
        {"ordered": "yes"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        CoverClassifier(**bad).fit(*mixed(0))
