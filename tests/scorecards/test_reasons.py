"""The rules that cost each row most."""

import numpy as np
import pandas as pd
import pytest

import opus

X = pd.DataFrame({"debt": [9, 0, 0], "age": [20, 50, 35]}, index=["c", "a", "b"])
LINES = "\n+500 base\n-40 debt > 5\n+20 age > 40\n-99 true"
SCALE = "\nscale: 600 points at odds of 50 to 1, 20 more to double them"
LOW_TOTAL = [["debt > 5", 40, "not met: age > 40", 20], ["", 0, "", 0], ["not met: age > 40", 20, "", 0]]
HIGH_TOTAL = [["", 0, "", 0], ["not met: debt > 5", 40, "age > 40", 20], ["not met: debt > 5", 40, "", 0]]


@pytest.mark.parametrize(
    ("head", "best", "expected"),
    [
        ("sum, logistic: bad = yes" + SCALE, None, LOW_TOTAL),
        ("sum, logistic: bad = yes" + SCALE, "yes", HIGH_TOTAL),
        ("sum, logistic: bad = yes", None, HIGH_TOTAL),
        ("sum, logistic: bad = yes", "yes", LOW_TOTAL),
        ("sum: price", None, LOW_TOTAL),
        ("sum: price", "low", HIGH_TOTAL),
    ],
)
def test_costs_count_against_the_best(head, best, expected):
    found = opus.RuleSet.parse(head + LINES).reasons(X, top=2, best=best)
    assert found.fillna("").to_numpy().tolist() == expected
    assert list(found) == ["reason_1", "cost_1", "reason_2", "cost_2"] and found.index.equals(X.index)


def test_a_slope_costs_what_a_row_lacks_of_it():
    slope = "per unit of age above 30, up to 50"
    found = opus.RuleSet.parse(f"sum\n+2 {slope}\n-1 per unit of debt above 5, up to 8").reasons(X)
    assert found["reason_1"].fillna("").tolist() == [f"not met: {slope}", "", f"not met in full: {slope}"]
    assert found.filter(like="cost").to_numpy().tolist() == [[40, 3, 0], [0, 0, 0], [30, 0, 0]]
    assert opus.RuleSet.parse("sum\n+1 base").reasons(X)["reason_1"].isna().all()


def test_all_costs_and_the_total_make_the_same_for_every_row():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"), index=rng.permutation(300))
    y = table["a"] - table["b"] * (table["c"] > 0)
    for model, outcome in [
        (opus.RuleBoostRegressor(max_conditions=8, slopes=True), y),
        (opus.RuleBoostClassifier(max_conditions=8, points=(600, 50, 20)), y > 0),
    ]:
        costs = model.fit(table, outcome).reasons(table, top=8).filter(like="cost")
        assert costs.index.equals(table.index) and (np.diff(costs) <= 0).all()
        assert np.ptp(costs.sum(axis=1) + model.total_points(table)) < 1e-9


@pytest.mark.parametrize(
    ("text", "arguments", "problem"),
    [
        ("sum" + LINES, {"top": 0}, "top"),
        ("sum" + LINES, {"best": "yes"}, "best must be"),
        ("sum, logistic: bad = yes" + LINES, {"best": "high"}, "not one of the classes"),
        ("sum, softmax\nclasses: a, b, c", {}, "two classes or a number"),
        ("any: bad = yes\ndebt > 5", {}, "for a sum"),
    ],
)
def test_errors(text, arguments, problem):
    with pytest.raises(ValueError, match=problem):
        opus.RuleSet.parse(text).reasons(X, **arguments)
