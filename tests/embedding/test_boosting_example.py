"""The rule boosting example."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import opus
from examples import boosting
from examples.boosting import RuleBoosting, conditions_of
from tests.cover.tables import mixed


def gain(cover, residuals, hessians):
    return residuals[cover].sum() ** 2 / (hessians[cover].sum() + 1)


@pytest.mark.parametrize("n_before", [0, 1, 3])
def test_each_rule_has_the_highest_gain(n_before):
    X, y = mixed(n_before, n_classes=2)
    probability = 1 / (1 + np.exp(-RuleBoosting(n_before, max_length=2).fit(X, y).decision_function(X)))
    step = ((y == "b") - probability, probability * (1 - probability))
    covers = [condition.covers(X) for condition in conditions_of(X, 8)]
    best = max(gain(cover, *step) for cover in [*covers, *(a & b for a, b in combinations(covers, 2))])
    rule = RuleBoosting(n_before + 1, max_length=2).fit(X, y).rules_[n_before]
    assert gain(np.all([condition.covers(X) for condition in rule], axis=0), *step) == pytest.approx(best)


def test_it_learns_tic_tac_toe():
    X, y = opus.datasets.tic_tac_toe()
    model = RuleBoosting(30).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.95
    assert len(model.describe().splitlines()) == 32


def test_without_a_useful_rule_it_predicts_the_commoner_class():
    X = pd.DataFrame({"x": [1, 1, 1, 1]})
    assert RuleBoosting().fit(X, ["a", "b", "b", "b"]).predict(X).tolist() == ["b"] * 4


def test_three_classes_are_refused():
    with pytest.raises(ValueError, match="two classes"):
        RuleBoosting().fit(*mixed(0))


def test_it_is_under_100_lines():
    assert len(Path(boosting.__file__).read_text().splitlines()) < 100
