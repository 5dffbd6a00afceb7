import dataclasses
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from opus import Condition, Rule
from opus._output.text import describe, show_number, show_share

X = pd.DataFrame({"age": [20, 35, 40, 45, 60, np.nan], "job": ["a", "b", None, "c", "a", "b"]})
MIDDLE_AGED = (Condition("age", "<=", 50), Condition("age", ">", 30))
RULE = Rule(MIDDLE_AGED, "yes", 0.1, 30, 10, 50, 150, optimal=True, p_value=0.01)
NUMERIC = Rule(MIDDLE_AGED, None, 0.1, 25, 0, 100, 0, mean=6.0, std=2.0, overall_mean=4.0)


def test_figures():
    assert (RULE.coverage, RULE.precision, RULE.recall, RULE.lift) == (0.2, 0.75, 0.6, 3.0)
    assert (NUMERIC.coverage, NUMERIC.lift) == (0.25, 1.5)
    assert math.isnan(dataclasses.replace(NUMERIC, overall_mean=-4.0).lift)
    assert math.isnan(NUMERIC.precision) and math.isnan(NUMERIC.recall)


def test_a_rule_is_a_frozen_value():
    assert {pickle.loads(pickle.dumps(RULE))} == {RULE}
    with pytest.raises(dataclasses.FrozenInstanceError):
        RULE.pos = 0


@pytest.mark.parametrize(("pos", "neg"), [(30, 10), (0, 7), (159, 0), (1, 0)])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_the_interval_is_wilsons(pos, neg, level):
    low, high = dataclasses.replace(RULE, value=math.nan, pos=pos, neg=neg).confidence_interval(level)
    assert (low, high) == pytest.approx(stats.binomtest(pos, pos + neg).proportion_ci(level, "wilson"))
    assert 0 <= low <= pos / (pos + neg) <= high <= 1


@pytest.mark.parametrize("level", [0, 1, 95, math.nan])
def test_a_level_outside_0_and_1_is_refused(level):
    with pytest.raises(ValueError, match="level"):
        dataclasses.replace(RULE, value=math.nan).confidence_interval(level)


@pytest.mark.parametrize("rule", [RULE, NUMERIC])
def test_a_rule_has_no_interval_on_the_rows_that_it_was_chosen_on(rule):
    with pytest.raises(ValueError, match=r"evaluate.*segments"):
        rule.confidence_interval()


def test_evaluate_recounts_and_drops_what_only_the_search_knew():
    held_out = RULE.evaluate(X, ["yes", "yes", "no", "yes", "no", "other"])
    assert (held_out.pos, held_out.neg, held_out.total_pos, held_out.total_neg) == (2, 1, 3, 3)
    assert type(held_out.pos) is int
    assert (held_out.conditions, held_out.target) == (MIDDLE_AGED, "yes")
    assert math.isnan(held_out.value) and not held_out.optimal and held_out.p_value is None


def test_evaluate_a_numeric_target_gives_students_interval():
    y = np.array([1.0, 2.0, 4.0, 9.0, 3.0, 5.0])
    held_out = NUMERIC.evaluate(X, y)
    assert (held_out.pos, held_out.total_pos, held_out.mean, held_out.overall_mean) == (3, 6, 5, 4)
    assert held_out.confidence_interval(0.9) == pytest.approx(
        stats.ttest_1samp(y[1:4], 0).confidence_interval(0.9)
    )


@pytest.mark.parametrize("rule", [dataclasses.replace(RULE, target=1), NUMERIC])
def test_weights_count_as_repeats_but_their_scale_leaves_the_interval_alone(rule):
    y, weights = np.array([1, 1, 0, 1, 0, 0]), np.array([2, 3, 1, 0, 1, 4])
    weighted = rule.evaluate(X, y, weights)
    repeated = rule.evaluate(X.loc[X.index.repeat(weights)], y.repeat(weights))
    for name in ("pos", "neg", "total_pos", "total_neg", "mean", "std", "overall_mean"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))
    assert weighted.effective_size == pytest.approx(4**2 / (3**2 + 1**2))
    scaled = rule.evaluate(X, y, weights * 1e200)
    assert scaled.confidence_interval() == pytest.approx(weighted.confidence_interval())


def test_a_rule_that_covers_no_held_out_row_claims_nothing():
    empty = RULE.evaluate(X[:1], ["no"])
    assert math.isnan(empty.precision) and math.isnan(empty.lift)
    assert (empty.coverage, empty.confidence_interval()) == (0, (0, 1))
    assert NUMERIC.evaluate(X[:1], [2.0]).confidence_interval() == (-math.inf, math.inf)


@pytest.mark.parametrize(
    ("rule", "arguments", "message"),
    [
        (RULE, (X, ["yes"]), "6 rows but y has 1"),
        (RULE, (X, [0, 1] * 3), "class is 'yes', but y holds 0, 1"),
        (RULE, (X, ["yes"] * 5 + [None]), "missing"),
        (RULE, (X, ["yes"] * 6, [-1] * 6), "negative"),
        (RULE, (X[["job"]], ["yes"] * 6), "no column 'age'"),
        (NUMERIC, (X, ["yes"] * 6), "must be numeric"),
    ],
)
def test_evaluate_names_bad_input(rule, arguments, message):
    with pytest.raises(ValueError, match=message):
        rule.evaluate(*arguments)


def test_text():
    assert str(RULE) == "if 30 < age <= 50 then yes  (pos 30, neg 10)"
    assert str(NUMERIC) == "if 30 < age <= 50 then mean 6  (size 25, overall mean 4)"


@pytest.mark.parametrize(
    ("tests", "text"),
    [
        ([], "true"),
        ([("a", "!=", 1), ("b", "=", "x"), ("a", "!=", 2)], "a not in {1, 2} and b = x"),
        (
            [(0, "!=", "x, y"), (0, "!=", ""), (0, "is not missing")],
            "x0 not in {'x, y', ''} and x0 is not missing",
        ),
        ([("a", "<=", 5), ("a", "<=", 3), ("a", ">", 1), ("b", ">", 0)], "1 < a <= 5 and a <= 3 and b > 0"),
        ([("a", ">", 0.1), ("a", "<=", 0.1 + 2e-17)], "0.1 < a <= 0.10000000000000002"),
    ],
)
def test_conjunctions_read_well(tests, text):
    assert describe([Condition(*test) for test in tests]) == text


def test_figures_never_round_to_a_stronger_claim():
    assert [show_share(s) for s in (0, 2e-6, 0.5, 0.99999, 1)] == [
        "0.0%",
        "0.0002%",
        "50.0%",
        "99.9%",
        "100.0%",
    ]
    assert [show_number(x, round_up=True) for x in (0.10001, 0.1, -0.10009, 12345.1)] == [
        "0.1001",
        "0.1",
        "-0.1",
        "12,346",
    ]
    assert [show_number(x) for x in (1234567, 1200, -0.0, 1.23456e-9, 1e300)] == [
        "1,234,567",
        "1,200",
        "0",
        "1.235e-9",
        "1e+300",
    ]
