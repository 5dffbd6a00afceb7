"""How hard to prune, as cross-validation on the training rows prefers.

The price of a condition follows the training errors. On a small noisy table an overfitted list has hardly
any, and so would keep itself cheap; only rows that it has not seen can tell. They also have the last word on
rules that fail the significance test, as the many small rules of an exact concept do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opus._cover.assemble import by_laplace
from opus._cover.grow import Covering, CoverRule, grow
from opus._cover.prune import Pruning, prune
from opus._cover.rows import TrainingRows
from opus._cover.significance import significant

COSTS = (0.2, 0.5)  # a finer grid was no more accurate
FOLDS = 4
# The folds take several times as long as the fit itself, so large tasks go without them.
MOST_ROWS = 5000
MOST_WORK = 200_000  # rules found, times candidate conditions
LEAST_TESTED = 30  # fewer rows are a worked example, in which nothing could be significant


@dataclass
class Validation:
    learned: Sequence[CoverRule]
    covering: Covering
    shorten: bool
    progress: bool | None

    def cost(self) -> float:
        """`condition_cost="auto"`."""
        rows = self.covering.rows
        prunings = [Pruning(cost, self.shorten, math.inf, math.inf) for cost in COSTS]
        if self._is_large() or len({tuple(prune(self.learned, rows, each)) for each in prunings}) == 1:
            return COSTS[0]
        errors = np.zeros(len(COSTS))
        for pool, train, test in self._folds:
            errors += [_errors(prune(pool, train, each), train, test).sum() for each in prunings]
        return COSTS[errors.argmin()]

    def pruned(self, pruning: Pruning, every_rule: bool) -> list[CoverRule]:
        """Pruned, and less what fails the test, unless that saves two standard errors on unseen rows.

        Without `every_rule` the list stands as a whole if any of its rules passes.
        """
        rows = self.covering.rows
        rules = prune(self.learned, rows, pruning)
        if rows.count(rows.all) < LEAST_TESTED:
            return rules
        tested = self._tested(rules, rows, pruning)
        if tested == rules or (tested and not every_rule):
            return rules
        if self._is_large() and every_rule:
            return tested
        savings: list[float] = []
        for pool, train, test in self._folds:
            untested = prune(pool, train, pruning)
            rival = self._tested(untested, train, pruning) if tested else []
            saved = _errors(rival, train, test) - _errors(untested, train, test)
            savings.extend(np.bincount(_clusters(test), saved))
        return rules if sum(savings) > 2 * math.hypot(*savings) else tested

    def _tested(self, rules: list[CoverRule], rows: TrainingRows, pruning: Pruning) -> list[CoverRule]:
        while (kept := significant(rules, rows, len(self.covering.conditions), self.shorten)) != rules:
            rules = prune(kept, rows, pruning)
        return rules

    def _is_large(self) -> bool:
        rows, work = self.covering.rows, len(self.learned) * len(self.covering.conditions)
        return rows.count(rows.all) > MOST_ROWS or work > MOST_WORK

    @cached_property
    def _folds(self) -> list[tuple[list[CoverRule], TrainingRows, TrainingRows]]:
        """For each, the rules grown without it, the rows that they were grown on, and its own."""
        rows, found = self.covering.rows, []
        counted = np.ones(rows.table.n_rows, bool) if rows.weights is None else rows.weights > 0
        folds = np.full(rows.table.n_rows, -1)
        folds[counted] = _clusters(rows.subset(counted)) % FOLDS
        for fold in range(FOLDS if folds.max() == FOLDS - 1 else 0):
            train, test = rows.subset((folds != fold) & counted), rows.subset(folds == fold)
            pool = grow(replace(self.covering, rows=train, cursory=True), 1, self.progress)
            found.append((by_laplace(pool, train), train, test))
        return found


def _clusters(rows: TrainingRows) -> np.ndarray:
    """Numbers the groups, or else the distinct rows, in sorted order and class by class.

    So the folds need no seed, ignore the order of the rows, and treat a row of weight 2 as two equal rows.
    """
    keys = np.vstack([rows.labels, rows.table.codes])
    ranks = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    if rows.groups is None:
        return ranks
    least = np.full(rows.groups.max() + 1, len(ranks))
    np.minimum.at(least, rows.groups, ranks)
    return np.unique(np.c_[least[rows.groups], rows.groups], axis=0, return_inverse=True)[1].ravel()


def _errors(rules: Sequence[CoverRule], train: TrainingRows, test: TrainingRows) -> np.ndarray:
    """Each test row's weight if it is misclassified, else 0."""
    conjunctions = [rule.conditions for rule in rules]
    labels = np.array([*(rule.label for rule in rules), train.default_label(conjunctions)])
    is_wrong = labels[test.deciders(conjunctions)] != test.labels
    return is_wrong * (1.0 if test.weights is None else test.weights)
