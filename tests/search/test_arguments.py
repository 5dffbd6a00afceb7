"""Targets, users' objectives, and the errors for bad arguments."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import opus
from tests.search.cases import assert_matches, brute_force, random_table
from tests.support import oracle

X = pd.DataFrame({"age": [20, 30, 40, 50, 60, 70], "town": list("aabbcc")})
y = ["no", "no", "yes", "yes", "maybe", "yes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": y[:5]}, "X has 6 rows, but y has 5"),
        ({"X": X[:0], "y": []}, "no rows"),
        ({"target": "Yes"}, "'Yes' does not occur.*'maybe', 'no', 'yes'"),
        ({"target": None}, "name the class.*'maybe', 'no', 'yes'"),
        ({"target": "maybe", "sample_weight": [1, 1, 1, 1, 0, 1]}, "'maybe' does not occur"),
        ({"objective": "wrac"}, "unknown objective 'wrac'; choose from wracc"),
        ({"strategy": "beam"}, "unknown strategy"),
        ({"keep": "best"}, "unknown keep"),
        ({"conditions": "less"}, "unknown conditions"),
        ({"pruning": ["hopeful"]}, "unknown pruning rule 'hopeful'"),
        ({"pruning": ["required"]}, "'required' is unsound.*max_consistent"),
        ({"pruning": ["positive_neutral"]}, "unsound.*max_length"),
        ({"pruning": ["relative_cover"], "top_k": 2}, "unsound.*several"),
        ({"pruning": ["relative_cover"], "min_support": 2}, "unsound.*min_support"),
        ({"pruning": ["negative_neutral"], "top_k": 2, "keep": "all"}, "unsound.*keep='all'"),
        ({"top_k": 0}, "top_k must be an integer of at least 1"),
        ({"max_length": 2.5}, "max_length must be an integer"),
        ({"max_overlap": 2}, "max_overlap must be a finite number from 0 to 1"),
        ({"time_limit": -1}, "time_limit"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"ties": True, "top_k": 3}, "takes no top_k"),
        ({"sample_weight": [1, 1, -1, 1, 1, 1]}, "negative in row 2"),
        ({"sample_weight": [1e200] * 6}, "rescale"),
        ({"objective": "mean_shift", "target": None}, "must be numeric"),
        ({"objective": "mean_shift", "y": X["age"]}, "takes no target"),
        ({"min_support": 7}, "asks for 7 rows, but the table has only 6"),
        ({"require": "age > 90"}, "age > 90 covers no row"),
        ({"require": ("town", "=", "a")}, "no row of the target class"),
        ({"require": "age > 55", "min_support": 3}, "covers only 2"),
        ({"require": ["age > 25", "town != a"], "max_length": 1}, "2 conditions are required"),
        ({"require": "age > 25", "exclude": "age"}, "its column is excluded"),
        ({"require": "age > 25", "directions": {"age": "<="}}, "only with <="),
        ({"exclude": ["age", "town"]}, "every column is excluded"),
        ({"exclude": ["height"]}, "height"),
        ({"objective": lambda pos, neg: neg - pos}, "not monotone"),
        ({"objective": lambda pos, neg: abs(pos - neg)}, "not monotone"),
        ({"objective": lambda pos, neg: float("nan")}, "NaN"),
        ({"objective": opus.Objective()}, r"define value\(\)"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        opus.search(**{"X": X, "y": y, "target": "yes", **arguments})


def test_bad_objectives():
    with pytest.raises(TypeError, match="an instance of"):
        opus.search(X, y, "yes", objective=opus.FBeta)
    with pytest.raises(ValueError, match="a must be"):
        opus.MeanShift(a=2)


def test_several_targets_each_get_their_rules():
    both = opus.search(X, y, ["no", "yes"], top_k=2)
    for label in ("no", "yes"):
        assert [r for r in both.rules if r.target == label] == opus.search(X, y, label, top_k=2).rules
    assert [rule.value for rule in both.rules] == sorted((rule.value for rule in both.rules), reverse=True)


def test_zero_and_one_need_no_target():
    assert opus.search(X, [0, 0, 1, 1, 0, 1]).rules[0].target == 1


def test_a_constant_numeric_target_has_no_rule():
    result = opus.search(X, [0.1] * 6, objective="mean_shift")
    assert result.rules == [] and result.optimal


def test_a_numeric_rule_reports_its_mean():
    (rule,) = opus.search(X[["town"]], X["age"], objective="mean_shift", conditions="equal").rules
    assert (rule.pos, rule.mean, rule.overall_mean, rule.value) == (2, 65, 45, pytest.approx(20 * 2**0.5))


class Margin(opus.Objective):
    def value(self, pos, neg, total_pos, total_neg):
        return pos / total_pos - neg / total_neg


def test_objectives_written_in_python():
    for seed in range(6):
        X, y, types = random_table(seed, numeric=True)

        def margin(cover, _, y=y):
            return cover[y].mean() - cover[~y].mean()

        precision = oracle.class_score("precision", y)
        for objective, score in ((Margin(), margin), (lambda pos, neg: pos / (pos + neg), precision)):
            result = opus.search(X, y, objective=objective, max_length=2, top_k=3, **types)
            assert_matches(result, brute_force(X, score, max_length=2, **types)[:3], X, score)


def test_an_error_in_a_python_objective_reaches_the_caller():
    X, y, _ = random_table(0, n_rows=20)
    calls = iter(range((y.sum() + 1) * ((~y).sum() + 1) + 5))  # Enough for the check of monotonicity.

    def objective(pos, neg):
        if next(calls, None) is None:
            raise KeyError("out of calls")
        return pos - neg

    with pytest.raises(KeyError, match="out of calls"):
        opus.search(X, y, objective=objective)


def test_objectives_can_be_copied_and_pickled():
    for objective in (opus.MEstimate(3, 1), opus.FBeta(2), opus.MeanShift(1, "down")):
        assert pickle.loads(pickle.dumps(objective)) == copy.deepcopy(objective) == objective
    assert isinstance(pickle.loads(pickle.dumps(Margin())), Margin)


def test_copies_of_a_column_give_each_spelling_or_one_per_cover():
    copies = np.tile(np.arange(8)[:, None], 3)
    labels = copies[:, 0] > 3
    assert [rule.conditions[0].column for rule in opus.search(copies, labels, top_k=3).rules] == [0, 1, 2]
    distinct = opus.search(copies, labels, top_k=3, keep="distinct").rules
    assert len({rule.covers(copies).tobytes() for rule in distinct}) == 3


def test_an_objectives_name_does_not_choose_its_pruning():
    def max_consistent(pos, neg):
        return pos if neg <= 2 else -neg

    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 3, (40, 4)), rng.random(40) < 0.5
        shared = {"objective": max_consistent, "max_length": None, "categorical": "all"}
        plain = opus.search(X, y, strategy="best_first", pruning=["optimistic"], **shared)
        assert opus.search(X, y, **shared).rules[0].value == plain.rules[0].value
    with pytest.raises(ValueError, match="'required' is unsound"):
        opus.search(X, y, pruning=["required"], **shared)


@pytest.mark.parametrize(("required", "other_side"), [("x >= 10", "<="), ("x < 90", ">")])
def test_a_required_cut_takes_its_side_however_it_is_written(required, other_side):
    X = pd.DataFrame({"x": np.arange(100)})
    y = X["x"].between(40, 60)
    rule = opus.search(X, y, require=required).rules[0]
    assert [condition.operator for condition in rule.conditions[1:]] == [other_side]
    with pytest.raises(ValueError, match="may be cut only with"):
        opus.search(X, y, require=required, directions={"x": other_side})
