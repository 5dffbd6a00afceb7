"""Moves a fitted model's thresholds from the quantile cuts to the best gap between any two values."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce

import numpy as np

from opus._boosting.design import best_gap
from opus._boosting.fitting import Fit, Loss, row_losses
from opus._boosting.rows import DistinctRows, OwnCondition, Term
from opus._solve.thresholds import binned_columns, cut_between, quantities
from opus.conditions import CUTS, Condition
from opus.data.columns import Quantities
from opus.data.sources import Frame

CLOSE = 1e-9  # Losses that agree this closely are equal, so that rounding does not choose a threshold.


def coarse_columns(rows: DistinctRows, terms: Iterable[Term], frame: Frame) -> dict[int, Quantities]:
    """The values of the columns that these terms cut, if the table has only some of their cuts."""
    used = {rows.position(op) for term in terms if not term.is_own for op in term.ops}
    schema = rows.table.schema
    return {at: quantities(schema.columns[at], frame.read(at)) for at in binned_columns(schema) if at in used}


class ThresholdMoves:
    def __init__(self, rows: DistinctRows, loss: Loss) -> None:
        self._rows, self._loss = rows, loss
        self.condition = cache(rows.condition)
        self._orders = {}
        for position, found in rows.values.items():
            present = np.flatnonzero(rows.table.codes[position])
            values = found.values[order := present[found.values[present].argsort()]]
            self._orders[position] = order, np.r_[False, values[1:] != values[:-1]].cumsum(dtype=np.int32)

    def moved(self, fit: Fit) -> list[Term]:
        """The terms with each threshold in turn put where the loss is least. No points change."""
        rows, terms = self._rows, list(fit.terms)
        scores = rows.design(terms).scores(fit.points)
        for j, term in enumerate(fit.terms):
            if not (places := [i for i, op in enumerate(term.ops) if self._can_move(op)]):
                continue
            ops, masks = list(term.ops), [rows.mask(op) for op in term.ops]
            points = fit.points[j]
            if term.slope:
                points = rows.design([Term(), Term((), term.slope)]).scores(fit.points[[j, j]] * [[0], [1]])
            scores -= points * reduce(np.logical_and, masks)[:, None]
            costs = row_losses(self._loss, scores + points, rows.y) - row_losses(self._loss, scores, rows.y)
            costs *= rows.weights
            for i in places:
                others = reduce(np.logical_and, masks[:i] + masks[i + 1 :], rows.mask(None))
                if len(ops) - ops.count(None) > 1 and costs @ (others & ~masks[i]) <= 0:  # It is needless.
                    ops[i], masks[i] = None, rows.mask(None)
                elif (best := self._best(ops[i], masks[i], others, costs)) != self.condition(ops[i]):
                    ops[i], masks[i] = best, rows.mask(best)
            scores += points * reduce(np.logical_and, masks)[:, None]
            terms[j] = term._replace(ops=tuple(op for op in ops if op is not None))
        return terms

    def most_gain(self, fit: Fit) -> float:
        """About the most that moves can take off the loss: each gives its term's points to two more bins."""
        columns, rows = self._rows.table.schema.columns, self._rows
        shares = [
            sum(1 / columns[rows.position(op)].n_codes for op in term.ops if self._can_move(op))
            for term in fit.terms
        ]
        return float(np.array(shares) @ fit.points**2 @ fit.hessians.sum(axis=0))

    def _can_move(self, op: int | Condition | OwnCondition) -> bool:
        if isinstance(op, OwnCondition):
            return False
        return self._rows.position(op) in self._orders and self.condition(op).operator in CUTS

    def _best(self, op: int | Condition, now: np.ndarray, others: np.ndarray, costs: np.ndarray) -> Condition:
        """Among the rows that the `others` cover, given what it `costs` to give each the term's points."""
        position, condition = self._rows.position(op), self.condition(op)
        found, (order, ranks) = self._rows.values[position], self._orders[position]
        is_upper, present = condition.operator == "<=", self._rows.table.codes[position] > 0
        n_below = int(np.count_nonzero(others & (now if is_upper else present & ~now)))
        gap = best_gap(order, ranks, others.view(np.uint8), costs, n_below, 1 if is_upper else -1, CLOSE)
        if gap is None:
            return condition
        below, above, is_same = gap
        if is_same and isinstance(op, Condition):
            return op
        column = self._rows.table.schema.columns[position]
        cut = cut_between(column, found, found.values[below], found.values[above])
        return condition if cut is None else replace(condition, value=cut)
