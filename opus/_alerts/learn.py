"""From labels to gains, from gains to rules in order, and their figures on held-out rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from opus._alerts.coverage import Coverage, Ops
from opus._boosting.fitting import logistic
from opus._boosting.grow import Booster, BoostSettings, budgets
from opus._boosting.rows import DistinctRows

# Small pure rules overfit the labels. So a row's chance is mostly what a sum of rules gives it.
OWN_LABEL = 0.3
MOST_CONDITIONS = 50  # of that sum
PARTS, FEW_CASES, MANY_CASES = 3, 100, 2000  # In between, the mean of several sums catches more than one.
FOLDS = 5
ENOUGH_ROWS = 8000  # to hold out; smaller tables take more folds
POINTS = 10  # of the curve
CURVE = ("budget", "flagged", "caught", "precision")


class AlertSettings(NamedTuple):
    budget: float
    max_conditions: int
    max_length: int


class OrderedAlerts(NamedTuple):
    rules: list[Ops]  # by falling gain per row that they add
    chances: np.ndarray  # of a case, in the rows that each adds, and last in the rest


def learn_alerts(rows: DistinctRows, settings: AlertSettings) -> OrderedAlerts:
    """`rows.y` is 1 for a case, and `rows.numbers[0]` is what catching it is worth."""
    weights, amounts = rows.weights, rows.numbers[0]
    if not len(rows.operators) or not (weights * amounts)[rows.y == 1].any() or rows.y.all():
        return OrderedAlerts([], np.array([np.average(rows.y, weights=weights)]))
    smooth = _smoothed(rows)
    chances = OWN_LABEL * rows.y + (1 - OWN_LABEL) * smooth
    room = max(settings.budget * weights.sum(), 1)
    coverage = Coverage(rows, chances * amounts, smooth * amounts, room, *settings[1:])
    left = {ops: np.flatnonzero(coverage.cover(ops)) for ops in coverage.rules()}
    rules, rates, free = [], [], np.ones(len(weights), bool)
    # A rule that adds no case rests on the sum's guess alone.
    while left := {ops: at[free[at]] for ops, at in left.items() if (free & rows.y)[at].any()}:
        gains = {ops: np.average(chances[at] * amounts[at], weights=weights[at]) for ops, at in left.items()}
        rules.append(max(gains, key=gains.__getitem__))
        rates.append(np.average(chances[at := left[rules[-1]]], weights=weights[at]))
        free[at] = False
    rest = np.average(rows.y[free], weights=weights[free]) if free.any() else 0
    return OrderedAlerts(rules, np.array([*rates, rest]))


def _smoothed(rows: DistinctRows) -> np.ndarray:
    """Each row's chance of being a case: the mean of growing sums of rules, on parts of the rows if few."""
    n_cases, chances = rows.weights @ rows.y, []
    parts = [rows.split(fold, PARTS)[0] for fold in range(PARTS) if FEW_CASES < n_cases < MANY_CASES]
    sizes = list(budgets(min(math.ceil(4 * math.sqrt(n_cases)), MOST_CONDITIONS)))
    for part in [part for part in parts if 0 < part.y.sum() < len(part.y)] or [rows]:
        booster = Booster(part, BoostSettings(logistic, 1, 1.0, 4, "auto"))
        for size in sizes:
            booster.round(size)
            if size >= sizes[len(sizes) // 3]:
                chances.append(rows.design(booster.fit.terms).scores(booster.fit.points)[:, 0])
    return sum(map(expit, chances), np.zeros(len(rows.y))) / len(chances)


def held_out_curve(rows: DistinctRows, settings: AlertSettings, show: Callable[[int], None]) -> np.ndarray:
    """The columns of `CURVE`, for lists learnt without a fold and cut short at each budget.

    A rule that the cut divides counts in proportion. The curve is empty if there is no fold to hold out,
    or if the budget is a row or two.
    """
    budgets = settings.budget * np.arange(1, POINTS + 1) / POINTS
    reached, whole = np.zeros((3, POINTS)), np.zeros((3, 1))
    for fold in range(FOLDS if settings.budget * rows.weights.sum() > 2 else 0):
        train, held_out = rows.split(fold, FOLDS)
        if len(train.y) and len(held_out.y):
            rules = learn_alerts(train, settings).rules
            shares, sums = _reached(train, rules)[0], _reached(held_out, rules)
            reached += [np.interp(budgets, shares[:-1] / shares[-1], line[:-1]) for line in sums]
            whole += sums[:, -1:]
        show(fold + 1)
        if whole[0, 0] >= ENOUGH_ROWS and whole[1, 0] >= ENOUGH_ROWS / 100:
            break
    if not whole.all():
        return np.empty((0, len(CURVE)))
    flagged, _, caught = reached / whole
    return np.column_stack([budgets, flagged, caught, reached[1] / np.maximum(reached[0], 1e-300)]).clip(0, 1)


def _reached(rows: DistinctRows, rules: list[Ops]) -> np.ndarray:
    """The rows, the cases and their amount: under no rule, the first, the first two... and last in all."""
    first = np.full(len(rows.y), len(rules) + 1)
    for number, ops in reversed(list(enumerate(rules, 1))):
        first[np.logical_and.reduce([rows.mask(op) for op in ops])] = number
    parts = 1, rows.y, rows.y * rows.numbers[0]
    return np.array([np.bincount(first, rows.weights * part, len(rules) + 2).cumsum() for part in parts])
