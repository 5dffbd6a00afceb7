"""Alerts keep their budget, catch what was planted, and say truly what they catch on new rows."""

import pickle

import numpy as np
import pandas as pd
import pytest

import opus


def claims(n_rows, seed=0):
    """Two kinds of fraud, each in 2% of the rows: the surer is small, and the other costs more."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(0, 50, n_rows), "days": rng.integers(0, 10, n_rows)})
    X["shop"], X["claimed"] = rng.choice(list("abcde"), n_rows), rng.integers(10, 20, n_rows)
    sure, costly = X.age == 0, (X.days == 9) & (X.shop == "b")
    X.loc[costly, "claimed"] *= 1 + 20 * rng.integers(0, 2, costly.sum())
    is_fraud = rng.random(n_rows) < np.select([sure, costly], [0.9, 0.5], 0.01)
    return X, np.where(is_fraud, "fraud", "honest")


@pytest.fixture(scope="module")
def model():
    return opus.AlertClassifier(0.04).fit(*claims(4000))


def test_the_curve_holds_on_new_rows(model):
    X, y = claims(50_000, 1)
    flagged, cases = model.predict(X) == "fraud", y == "fraud"
    assert flagged.mean() == pytest.approx(0.04, rel=0.25) and cases[flagged].mean() > 0.6
    expected = [0.04, flagged.mean(), flagged[cases].mean(), cases[flagged].mean()]
    assert model.curve_.iloc[-1].tolist() == pytest.approx(expected, rel=0.15)
    chances = model.predict_proba(X)[:, 0]
    assert chances[flagged].min() > chances[~flagged].max()
    assert model.rules_[0].conditions[0].column == "age"
    assert model.rule_set_.order == list(range(len(model.rules_)))


@pytest.mark.parametrize(("budget", "most"), [(0.005, 30), (0.1, 3), (0.03, 1)])
def test_limits(budget, most):
    X, y = claims(1000)
    found = opus.AlertClassifier(budget, max_conditions=most).fit(X, y)
    assert 0 < (found.predict(X) == "fraud").mean() <= budget and found.n_conditions_ <= most


def test_noise_is_not_caught_on_held_out_rows_even_in_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 4)
    X, y = rng.random((300, 3))[groups], (rng.random(300) < 0.15)[groups]
    X = np.c_[X, rng.random(len(y))]
    found = opus.AlertClassifier(0.1).fit(X, y, groups=groups)
    assert y[found.predict(X)].mean() > 0.5 and found.curve_.precision.iloc[-1] < 0.35


def test_amounts_catch_money():
    X, y = claims(1500)
    money = X.claimed * (y == "fraud")
    plain, named, given = (opus.AlertClassifier().fit(X, y, amount=a) for a in (None, "claimed", X.claimed))
    assert money[named.predict(X) == "fraud"].sum() > 2 * money[plain.predict(X) == "fraud"].sum()
    assert named.rule_set_ == given.rule_set_ and "claimed" in named.rule_set_.columns
    with pytest.warns(UserWarning, match="'loss' is 0 except in the cases"):
        found = opus.AlertClassifier().fit(X.assign(loss=money), y, amount="loss")
    assert money[found.predict(X) == "fraud"].sum() > 2 * money[plain.predict(X) == "fraud"].sum()


def test_order_of_rows_and_a_third_class():
    X, y = claims(1000)
    found = opus.AlertClassifier().fit(X, y)
    assert found.rule_set_ == opus.AlertClassifier().fit(X[::-1], y[::-1]).rule_set_
    y[(y == "honest") & (X.days == 1)] = "open"
    assert np.array_equal(opus.AlertClassifier(target="fraud").fit(X, y).predict(X), found.predict(X))


def test_files_exports_and_plot(model, tmp_path):
    X, _ = claims(300, 2)
    model.save(tmp_path / "alerts.json")
    for copy in opus.load(tmp_path / "alerts.json"), pickle.loads(pickle.dumps(model)):
        assert str(copy) == str(model) and copy.curve_.equals(model.curve_)
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(opus.RuleSet.parse(model.to_text()).predict_proba(X), model.predict_proba(X))
    exec(model.to_python(), names := {})
    assert [names["predict"](row) for row in X.to_dict("records")] == model.predict(X).tolist()
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert model.plot(ax).lines[0].get_ydata()[1:].tolist() == model.curve_.caught.tolist()


@pytest.mark.parametrize("budget", [0, 1, 2, -0.1, np.nan, "2%", None, True])
def test_bad_budgets(budget):
    with pytest.raises(ValueError, match="budget must be a share"):
        opus.AlertClassifier(budget).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("amount", [[1, -1], [1, np.nan], [1], [1, 0], "cost"])
def test_bad_amounts(amount):
    with pytest.raises(ValueError, match="amount"):
        opus.AlertClassifier().fit([[0], [1]], [0, 1], amount=amount)
