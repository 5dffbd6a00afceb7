"""`condition_cost="auto"`: light or hard pruning, as cross-validation on the training rows prefers.

The price of a condition follows the training errors. On a small noisy table an overfitted list has hardly
any, and so would keep itself cheap; only rows that it has not seen can tell.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opus._cover.grow import Covering, Learned, grow
from opus._cover.model import by_laplace
from opus._cover.prune import Pruning, prune
from opus._cover.rows import TrainingRows

COSTS = (0.2, 0.5)  # a finer grid was no more accurate
FOLDS = 4
# The folds take several times as long as the fit itself, so large tasks go without them.
MOST_ROWS = 5000
MOST_WORK = 200_000  # rules found, times candidate conditions


def choose_cost(
    learned: Sequence[Learned], covering: Covering, shorten: bool, progress: bool | None
) -> float:
    rows = covering.rows
    prunings = [Pruning(cost, shorten, math.inf, math.inf) for cost in COSTS]
    if rows.totals.sum() > MOST_ROWS or len(learned) * len(covering.conditions) > MOST_WORK:
        return COSTS[0]
    if len({tuple(prune(learned, rows, each)) for each in prunings}) == 1:
        return COSTS[0]
    folds = _folds(rows)
    if folds.max() < FOLDS - 1:
        return COSTS[0]
    errors = np.zeros(len(COSTS))
    for fold in range(FOLDS):
        train, test = rows.subset((folds != fold) & (folds >= 0)), rows.subset(folds == fold)
        pool = by_laplace(grow(replace(covering, rows=train, cursory=True), 1, progress), train)
        errors += [_errors(prune(pool, train, each), train, test) for each in prunings]
    return COSTS[errors.argmin()]


def _folds(rows: TrainingRows) -> np.ndarray:
    """Each row's fold, or -1 without weight. The distinct rows are dealt out in sorted order, class by class.

    So the folds need no seed, ignore the order of the rows, and treat a row of weight 2 as two equal rows.
    """
    counted = slice(None) if rows.weights is None else rows.weights > 0
    keys = np.vstack([rows.labels[counted], rows.table.codes[:, counted]])
    folds = np.full(rows.table.n_rows, -1)
    folds[counted] = np.unique(keys, axis=1, return_inverse=True)[1].ravel() % FOLDS
    return folds


def _errors(rules: Sequence[Learned], train: TrainingRows, test: TrainingRows) -> float:
    conjunctions = [rule.conditions for rule in rules]
    labels = np.array([*(rule.label for rule in rules), train.default_label(conjunctions)])
    predicted = labels[test.deciders(conjunctions)]
    return test.weight(test.pack(predicted != test.labels))
