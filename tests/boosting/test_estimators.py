"""What the sums of rules learn, and that every form of a model says the same."""

import _thread
import itertools
import json
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.base import clone
from sklearn.utils import estimator_checks

import opus
from opus import RuleBoostClassifier, RuleBoostRegressor, modelfile
from opus._output.dialects import DIALECTS
from tests.support.engines import in_duckdb, in_python, in_sqlite

REGRESSOR = RuleBoostRegressor(max_conditions=6, slopes=True)  # test_sklearn.py checks the classifier


def customers(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows),
            "in'come": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(size=n_rows).round(2)),
            "job": rng.choice(["cook", "o'clerk", "<b>", None], n_rows),
        }
    )
    value = 3 * ((X["job"] == "cook") & (X["age"] > 40)) - X["age"] / 20 + X["in'come"].fillna(2).clip(0, 3)
    return X, value + rng.normal(0, 0.3, n_rows)


def outcome(value, n_classes):
    return (
        value
        if not n_classes
        else pd.qcut(value, n_classes, [f"c'{k}" for k in range(n_classes)]).astype(str)
    )


@pytest.fixture(scope="module", params=[0, 2, 3, 8], ids="{} classes".format)
def fitted(request):
    """A model with slopes, and new rows with unseen, missing and extreme values."""
    X, value = customers()
    kind = RuleBoostClassifier if request.param else RuleBoostRegressor
    model = kind(max_conditions=12, slopes=True).fit(X, outcome(value, request.param))
    new = customers(200, seed=1)[0].astype({"age": float})
    new.loc[:9, "job"], new.loc[5:14, "age"], new.loc[20:21, "in'come"] = "new", np.nan, [1e9, -1e9]
    assert any(model.slopes_) and 0 < model.n_conditions_ <= 12
    return model, new


@estimator_checks.parametrize_with_checks([REGRESSOR])
def test_checks(estimator, check):
    check(estimator)


def test_column_names():
    estimator_checks.check_dataframe_column_names_consistency("RuleBoostRegressor", REGRESSOR)


def test_exports_predict_the_same(fitted):
    model, X = fitted
    expected = model.predict(X).tolist()
    expected = expected if hasattr(model, "classes_") else pytest.approx(expected, rel=1e-12, abs=1e-12)
    assert in_python(model.to_python(), X) == expected
    for run, dialect in ((in_sqlite, "sqlite"), (in_duckdb, "duckdb")):
        assert run(model.to_sql(dialect), X) == expected
    for dialect in DIALECTS:
        sqlglot.parse_one(f"SELECT {model.to_sql(dialect)} FROM t", dialect=dialect)


def test_the_attributes_and_explanations_add_up(fitted):
    model, X = fitted
    scores = 0
    for rule, slope, weight in zip(model.rules_, model.slopes_, model.weights_, strict=True):
        amount = (X[slope.column].clip(*sorted(slope[1:])) - slope.start).abs().fillna(0) if slope else 1
        scores = scores + np.multiply.outer(np.asarray(rule.covers(X) * amount), weight)
    scores += model.intercept_
    assert np.allclose(scores, getattr(model, "decision_function", model.predict)(X))
    table = model.explain(X.set_axis(X.index + 7))
    assert table.index[0] == 7 and table["prediction"].tolist() == model.predict(X).tolist()
    assert np.allclose(table.loc[:, "base":].sum(axis=1), scores.reshape(len(X), -1).max(axis=1))
    assert table.columns[-len(model.rules_) :].tolist() == model.to_frame()["rule"].tolist()


def test_display(fitted):
    model, _ = fitted
    pytest.importorskip("matplotlib").use("agg")
    assert all(text in str(model) for text in model.to_frame()["rule"])
    printed = {word.rstrip(",") for word in str(model).split() if word[0] in "+-"}
    assert set(model.weights_.ravel()) - {0} <= set(map(float, printed))
    assert "<b>" not in model._repr_html_() and "per unit of" in model._repr_html_()
    assert len(model.plot().get_yticklabels()) == len(model.rules_)


def test_files(fitted, tmp_path):
    (model, X), path = fitted, tmp_path / "model.json"
    model.save(path)
    for copy in (opus.load(path), pickle.loads(pickle.dumps(model))):
        assert (str(copy), copy.rules_, copy.get_params()) == (str(model), model.rules_, model.get_params())
        assert copy.explain(X).equals(model.explain(X))
    document = json.loads(path.read_text())
    next(rule for rule in document["model"]["rule_set"]["rules"] if "slope" in rule)["slope"]["column"] = "no"
    path.write_text(json.dumps(document | {"checksum": modelfile.checksum(document)}))
    with pytest.raises(ValueError, match="the model's columns"):
        opus.load(path)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_weights_are_repeats_in_any_order(n_classes):
    X, value = customers(80)
    y, rng = outcome(value, n_classes), np.random.default_rng(0)
    weights = rng.integers(0, 4, len(y))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), weights))
    model = (RuleBoostClassifier if n_classes else RuleBoostRegressor)(slopes=True)
    model.fit(X.iloc[repeated], y.iloc[repeated], groups=False)
    assert str(clone(model).fit(X, y, weights)) == str(model)


def test_counts_ignore_class_weights():
    X, value = customers()
    y = value > 2.5
    model = RuleBoostClassifier(max_conditions=5, class_weight="balanced").fit(X, y)
    assert f"Right on {model.score(X, y):.1%} of the 600 training rows" in str(model)
    for rule in model.rules_:
        counted = rule.evaluate(X, y)
        assert (rule.pos, rule.neg, rule.effective_size) == (counted.pos, counted.neg, None)


def test_auto_finds_a_planted_model_and_little_in_noise():
    rng = np.random.default_rng(0)
    X, noise = rng.integers(0, 10, (3000, 5)), rng.normal(size=3000)
    model = RuleBoostRegressor().fit(X, 4 * ((X[:, 0] > 6) & (X[:, 1] <= 2)) - 2 * (X[:, 2] > 7) + noise / 2)
    assert model.to_frame()["rule"].tolist()[:2] == ["x0 > 6 and x1 <= 2", "x2 > 7"]
    assert model.weights_[:2] == pytest.approx([4, -2], abs=0.15)
    assert model.n_conditions_ <= 6 and RuleBoostRegressor().fit(X, noise).n_conditions_ == 0


def test_a_proved_rule_is_the_best_of_all():
    X = np.array(list(itertools.product([0, 1], repeat=6)) * 4)
    y = X[:, :3].sum(axis=1) % 2 + 0.5 * X[:, :3].all(axis=1)  # No part of the rule gives it away.
    model = RuleBoostRegressor(max_conditions=3, max_states=None).fit(X, y)
    (rule,) = model.rules_
    assert rule.optimal and np.array_equal(rule.covers(X), X[:, :3].all(axis=1))
    assert not any(rule.optimal for rule in RuleBoostRegressor(max_conditions=3).fit(X, y).rules_)


def test_thinning():
    X, value = customers()
    y = outcome(value, 8)
    model = RuleBoostClassifier(max_conditions=15, max_classes_per_rule=3).fit(X, y)
    assert np.count_nonzero(model.weights_, axis=1).max() == 3 and model.score(X, y) > 0.35


@pytest.mark.parametrize("y", [["a"] * 20, ["a", "b"] * 10, [*"abc"] * 6 + ["c"] * 2, [0.1] * 20])
def test_without_rules(y):
    X = pd.DataFrame({"x": [1.0] * 20})
    model = (RuleBoostClassifier if isinstance(y[0], str) else RuleBoostRegressor)(slopes=True).fit(X, y)
    expected = [max(y, key=y.count)] * 20
    assert model.predict(X).tolist() == model.explain(X)["prediction"].tolist() == expected
    assert in_sqlite(model.to_sql("sqlite"), X) == in_python(model.to_python(), X) == expected
    assert "No rule" in str(model) and model.to_frame().empty


@pytest.mark.parametrize(
    "parameters",
    [{"max_conditions": 0}, {"max_conditions": "all"}, {"slopes": 1}, {"l2": -1}, {"max_length": 0}],
)
def test_bad_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        RuleBoostRegressor(**parameters).fit([[0], [1]], [0, 1])


def test_progress_and_ctrl_c(capsys):
    X, y = customers()
    model = RuleBoostRegressor(max_conditions=4, progress=True).fit(X, y)
    assert "learning rules" in capsys.readouterr().err
    before, rng = str(model), np.random.default_rng(0)
    model.set_params(max_conditions=500, max_states=None, max_length=6)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(rng.normal(size=(3000, 30)), rng.normal(size=3000))
    assert str(model) == before


def test_weights_so_uneven_that_some_round_to_nothing():
    X, y = customers(200)
    weights = np.where(X["age"] > 70, 1e-9, 1e12)
    model = RuleBoostRegressor(max_conditions=6, slopes=True).fit(X, y, weights)
    assert model.score(X, y, weights) > 0.9


def test_large_whole_points_do_not_overflow_in_sql():
    X = pd.DataFrame({"a": [0, 1, 0, 1] * 50, "b": [0, 0, 1, 1] * 50})
    model = RuleBoostRegressor().fit(X, 2e9 * X["a"] + 2e9 * X["b"])
    assert in_duckdb(model.to_sql("duckdb"), X) == model.predict(X).tolist()
