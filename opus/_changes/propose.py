"""The exact search for the rule with the most telling residuals, and its simpler forms."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from opus._changes.models import Residuals
from opus._core.operators import Operators, candidates
from opus._core.scorers import Gain
from opus._searcher import Searcher
from opus._solve.thresholds import Thresholds
from opus.conditions import Condition
from opus.data.schema import EncodedTable, NominalColumn, Schema
from opus.data.sources import Frame
from opus.data.targets import TargetRows

Conjunction = tuple[Condition, ...]

CONDITION_COST = 6  # in z^2; less than any condition is charged afterwards
MOST_VALUES = 200  # of a column: the largest
# Rows times sets of three columns, and cells of their histograms: about a tenth of a second.
MOST_WORK = 2e8
MOST_STATES = 3_000_000  # of one search, where histograms cannot be used
# Of a larger table a sample is searched: with more rows the histograms' 32-bit sums can be too coarse, and
# with more cells they outgrow their memory. Bitsets then take ten times as long, or more.
MOST_ROWS, MOST_CELLS = 600_000, 25_000_000


class CauseSearch:
    """Proves the best of up to three conditions; on a large table of two, and then the best further ones."""

    def __init__(
        self,
        frame: Frame,
        table: EncodedTable,
        positions: list[int],
        sizes: np.ndarray,
        max_length: int,
        deadline: float | None,
    ) -> None:
        self.thresholds, self._max_length, self._deadline = Thresholds(frame, table), max_length, deadline
        self._rows = np.flatnonzero(sizes)
        n_rows = min(len(self._rows), MOST_ROWS, MOST_CELLS // max(len(positions), 1))
        if is_sample := n_rows < len(self._rows):
            self._rows = np.sort(np.random.default_rng(0).choice(self._rows, n_rows, replace=False))
        searched, self._operators = _largest_values(table, positions, sizes, self._rows)
        n_bins = sum(searched.schema.columns[at].n_codes for at in positions)
        work = (n_rows * len(positions) ** 3 + 2 * n_bins**3) / 6
        self._length = min(max_length, 3 if work <= MOST_WORK else 2)
        self.proved_length = 0 if is_sample else self._length
        options: dict[str, Any] = {"max_length": self._length, "l2": 0, "max_states": MOST_STATES}
        self._searcher = Searcher._of_operators(
            searched, self._operators, condition_cost=CONDITION_COST, **options
        )
        self.stop_reason: str | None = None

    def rules(self, residuals: Residuals, variances: np.ndarray) -> Iterator[Conjunction]:
        """The best rule, and each part of it."""
        best = self._best(residuals.values, variances, None)
        while self._length <= len(best) < self._max_length:
            # The last condition is sought again, since its threshold may suit a longer rule less well.
            within = self.thresholds.cover(best[:-1])[self._rows]
            more = self._best(residuals.values, variances, within)
            if len(longer := tuple(dict.fromkeys(best + more))) == len(best):
                break
            best = longer
        return (part for part in parts(best) if len(part) <= self._max_length)

    def refined(self, rule: Conjunction, residuals: Residuals, variances: np.ndarray) -> Conjunction:
        rows = TargetRows(None, residuals.values, variances, both_signs=True)
        return (self.thresholds.refine(rule, rows, Gain(0)) or (rule,))[0]

    def _best(self, values: np.ndarray, variances: np.ndarray, within: np.ndarray | None) -> Conjunction:
        if self._deadline is not None:
            self._searcher._seconds = max(self._deadline - time.perf_counter(), 0)
        found = self._searcher.run(weights=values[self._rows], hessians=variances[self._rows], rows=within)
        if not found.optimal:
            is_late = self._deadline is not None and time.perf_counter() >= self._deadline
            self.stop_reason = "time_limit" if is_late else "max_states"
        return tuple(self._operators[op] for op in found.indices[0]) if found.indices else ()


def parts(rule: Conjunction) -> Iterator[Conjunction]:
    for length in range(1, len(rule) + 1):
        yield from itertools.combinations(rule, length)


def _largest_values(
    table: EncodedTable, positions: list[int], sizes: np.ndarray, rows: np.ndarray
) -> tuple[EncodedTable, Operators]:
    """These rows, with the small values of each long column as one, which no operator names."""
    columns, codes, merged = list(table.schema.columns), table.codes.take(rows, axis=1), []
    for at in positions:
        if isinstance(column := columns[at], NominalColumn) and len(column.values) > MOST_VALUES + 1:
            by_value = np.bincount(codes[at], sizes[rows], column.n_codes)[1:]
            kept = np.sort(np.argsort(-by_value, kind="stable")[:MOST_VALUES])
            lookup = np.r_[0, np.full(len(column.values), MOST_VALUES + 1)]
            lookup[kept + 1] = 1 + np.arange(MOST_VALUES)
            codes[at] = lookup[codes[at]]
            columns[at] = replace(column, values=(*(column.values[i] for i in kept), ""))
            merged.append(at)
    searched = EncodedTable(Schema(tuple(columns)), codes)
    every = candidates(
        searched, exclude=[columns[at].name for at in range(len(columns)) if at not in positions]
    )
    named = ~(np.isin(every.column, merged) & (every.low == MOST_VALUES + 1))
    arrays = {
        field.name: getattr(every, field.name)[named] for field in fields(every) if field.name != "schema"
    }
    arrays["group"] = np.unique(arrays["group"], return_inverse=True)[1].astype(np.int32)
    return searched, replace(every, **arrays)
