"""Moves the cuts beside a step in the outcome to the best threshold, which quantiles would only come near."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from multitree._engine.codes import whole_column
from opus.data.columns import Quantities
from opus.data.cuts import write_cuts
from opus.data.schema import EncodedTable, NumericColumn
from opus.data.sources import Frame

_DEPTH = 2  # of the tree that is grown on each column alone, so up to three cuts move
# In log-likelihood, beyond one for each class. The best of 254 cuts in noise gains about 4.
_LEAST_GAIN = 12.0
_MAX_CELLS = 2**22  # codes or values, times classes


class _WeightedOutcome(NamedTuple):
    y: np.ndarray  # class indices, or numbers of mean 0 and variance 1
    n_classes: int | None
    weights: np.ndarray

    def sums(self, index: np.ndarray, size: int, rows: np.ndarray | slice) -> np.ndarray:
        """For each value of `index` the weight of each class, or else the weight and the weighted sum."""
        y, weights, k = self.y[rows], self.weights[rows], self.n_classes
        if k is None:
            return np.column_stack([np.bincount(index, weights, size), np.bincount(index, weights * y, size)])
        return np.bincount(index.astype(np.intp) * k + y, weights, size * k).reshape(size, k)

    def likelihood(self, sums: np.ndarray) -> np.ndarray:
        """Its logarithm, up to a constant, if each part gets its own class shares or mean."""
        if self.n_classes is None:
            return sums[:, 1] ** 2 / (2 * np.maximum(sums[:, 0], 1e-300))
        totals = sums.sum(axis=1)
        return xlogy(sums, sums).sum(axis=1) - xlogy(totals, totals)

    def best_gap(self, sums: np.ndarray) -> tuple[int, float]:
        """After which of these parts a cut gains most, and its gain."""
        below, above = sums.cumsum(axis=0), sums[::-1].cumsum(axis=0)[::-1]
        gains = self.likelihood(below[:-1]) + self.likelihood(above[1:]) - self.likelihood(below[-1:])
        gap = int(np.argmax(gains >= gains.max() - 1e-6))
        return gap, gains[gap]


def with_best_cuts(
    table: EncodedTable, frame: Frame, y: np.ndarray, n_classes: int | None, weights: np.ndarray | None
) -> EncodedTable:
    """Each column keeps its number of cuts. The table's codes are overwritten."""
    columns = list(table.schema.columns)
    coarse = [i for i, column in enumerate(columns) if type(column) is NumericColumn and not column.all_cuts]
    if not coarse:
        return table
    weights = np.ones(len(y)) if weights is None else weights
    if n_classes is None:
        y = y - np.average(y, weights=weights)
        y = y / (np.sqrt(np.average(y**2, weights=weights)) or 1)
    outcome = _WeightedOutcome(y, n_classes, weights)
    for i in coarse:
        read = cache(lambda i=i: whole_column(frame, i).as_quantities())
        columns[i] = _moved(columns[i], table.codes[i], read, outcome)  # type: ignore[arg-type]
    return EncodedTable(replace(table.schema, columns=tuple(columns)), table.codes)


def _moved(
    column: NumericColumn, codes: np.ndarray, read: Callable[[], Quantities], outcome: _WeightedOutcome
) -> NumericColumn:
    width = outcome.n_classes or 2
    if column.n_codes * width > _MAX_CELLS:
        return column
    cuts, sums = list(column.cuts), outcome.sums(codes, column.n_codes, slice(None))
    pending = [(1, column.n_codes, 1)]
    while pending:
        start, stop, depth = pending.pop()
        if stop - start < 2:
            continue
        gap, gain = outcome.best_gap(sums[start:stop])
        if gain < _LEAST_GAIN + width:
            continue
        code, found = start + gap, read()  # the step lies among the rows of this code and the next
        rows = np.flatnonzero((codes == code) | (codes == code + 1))
        rows = rows[outcome.weights[rows] > 0]
        distinct, index = np.unique(found.values[rows], return_inverse=True)
        if len(distinct) > 2 and len(distinct) * width <= _MAX_CELLS:
            fine = outcome.sums(index, len(distinct), rows)
            fine[0] += sums[start:code].sum(axis=0)
            fine[-1] += sums[code + 2 : stop].sum(axis=0)
            gap, _ = outcome.best_gap(fine)
            if cut := write_cuts(distinct, [gap], dates=found.dates, utc=found.utc):
                cuts[code - 1], codes[rows] = cut[0], code + (index > gap)
                sums[code : code + 2] = outcome.sums(index > gap, 2, rows)
        if depth < _DEPTH:
            pending += [(start, code + 1, depth + 1), (code + 1, stop, depth + 1)]
    return replace(column, cuts=tuple(cuts))
