"""The new rules that a round considers: the engine's best for the gradients."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opus._boosting.fitting import Fit
from opus._boosting.rows import DistinctRows, Term
from opus._core.operators import Operators
from opus._searcher import Searcher
from opus.data.schema import EncodedTable, NumericColumn

# For `max_states="auto"`. To prove the best pair costs rows times pairs of columns, plus pairs of bins.
# Within these limits that is about what a round's edits cost, and the bitsets and the bins fit 256 MB each.
MOST_ROWS, MOST_COLUMNS, MOST_BINS = 500_000, 64, 2048
MOST_CUTS = 32  # of a numeric column. All 255 take 25 times as long, and the edits try those anyway.
CLASSES_PER_ROUND = 3


class Searches:
    """With `max_states="auto"`, proves the best rule of up to two conditions within the limits above."""

    def __init__(self, rows: DistinctRows, max_length: int, max_states: int | str | None) -> None:
        self.proved: set[Term] = set()  # best among all rules up to `max_length`, on all rows and cuts
        self._rows, self._max_length, self._turn = rows, max_length, 0
        self._is_auto, self._columns = isinstance(max_states, str), np.zeros(0, np.intp)
        self._n_rows, self._length, self._max_states = len(rows.y), max_length, max_states
        if self._is_auto:
            self._n_rows, self._length, self._max_states = (
                min(len(rows.y), MOST_ROWS),
                min(max_length, 2),
                None,
            )
        columns = rows.table.schema.columns
        self._last = np.array([column.n_codes - 1 for column in columns])
        is_thinned = [self._is_auto and isinstance(column, NumericColumn) for column in columns]
        self._steps = np.where(
            is_thinned, np.maximum(_ceil(self._last - 1, MOST_CUTS), 1), 1
        )  # codes to a bin

    def rules(self, fit: Fit, l2: float, promise: np.ndarray) -> Iterator[Term]:
        """The best rule for the gradients, and its parts. Many classes take turns."""
        if not len(columns := self._affordable(promise)):
            return
        if not np.array_equal(columns, self._columns):
            self._prepare(columns)
        gradients, hessians = fit.gradients[: self._n_rows], fit.hessians[: self._n_rows]
        for _ in range(min(width := gradients.shape[1], CLASSES_PER_ROUND)):
            k, self._turn = self._turn % width, self._turn + 1
            # The searcher's ridge is 1. With these hessians it ranks rules as a ridge of `l2` does.
            found = self._searcher.run(weights=gradients[:, k], hessians=hessians[:, k] / l2)
            for ops in (self._ops[indices].tolist() for indices in found.indices):
                if found.optimal and self._is_whole():
                    self.proved.add(Term(tuple(ops)))
                for length in sorted({1, 2, len(ops) - 1, len(ops)} - {-1, 0}):
                    yield from map(Term, itertools.combinations(ops, length))

    def _is_whole(self) -> bool:
        everything = len(self._rows.y), len(self._rows.operators), self._max_length
        return (self._n_rows, len(self._ops), self._length) == everything

    def _affordable(self, promise: np.ndarray) -> np.ndarray:
        """All columns, or those with the most `promise` that stay within the limits."""
        columns, n_bins = np.unique(self._rows.operators.column), _ceil(self._last, self._steps)
        if not self._is_auto or (len(columns) <= MOST_COLUMNS and n_bins[columns].sum() <= MOST_BINS):
            return columns
        columns = columns[np.argsort(-promise[columns], kind="stable")]
        columns = columns[n_bins[columns] <= MOST_BINS // 2][:MOST_COLUMNS]
        return np.sort(columns[n_bins[columns].cumsum() <= MOST_BINS])

    def _prepare(self, columns: np.ndarray) -> None:
        """Merges these columns' codes into bins, and keeps the operators that split none. 0 stays missing."""
        table, ops = self._rows.table, self._rows.operators
        step, last = self._steps[ops.column], self._last[ops.column]
        fits = ((ops.low == 0) | ((ops.low - 1) % step == 0)) & ((ops.high % step == 0) | (ops.high == last))
        self._columns, self._ops = columns, np.flatnonzero(fits & np.isin(ops.column, columns))
        low, high = (_ceil(end, step)[self._ops].astype(np.int32) for end in (ops.low, ops.high))
        column, group = (
            np.unique(numbers[self._ops], return_inverse=True)[1].astype(np.int32)
            for numbers in (ops.column, ops.group)
        )
        codes = np.empty((len(columns), self._n_rows), table.codes.dtype)
        for line, at in zip(codes, columns, strict=True):
            line[:] = _ceil(np.arange(self._last[at] + 1), self._steps[at]).take(
                table.codes[at, : self._n_rows]
            )
        schema = replace(table.schema, columns=tuple(table.schema.columns[at] for at in columns))
        self._searcher = Searcher._of_operators(
            EncodedTable(schema, codes),
            Operators(schema, column, low, high, group, ops.negate[self._ops]),
            max_length=self._length,
            min_support=0,
            max_states=self._max_states,
        )


def _ceil(dividend: np.ndarray, divisor: np.ndarray | int) -> np.ndarray:
    return -(-dividend // divisor)
