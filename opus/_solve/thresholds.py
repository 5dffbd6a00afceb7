"""Moves the thresholds of a rule, found among a few cuts of each column, to the best of all values."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opus._core.scorers import Scorer
from opus._solve.splitting import Splitter
from opus.conditions import CUTS, Condition, code_range
from opus.data.columns import Column, Quantities
from opus.data.cuts import write_cuts
from opus.data.schema import EncodedTable, NumericColumn, Schema, TimeColumn
from opus.data.sources import Frame
from opus.data.targets import TargetRows
from opus.data.weights import summable

DEFAULT_CUTS = 32


def binned_columns(schema: Schema) -> list[int]:
    """The positions of those that have more possible cuts than were tried."""
    return [
        at for at, each in enumerate(schema.columns) if isinstance(each, NumericColumn) and not each.all_cuts
    ]


def quantities(described: object, column: Column) -> Quantities:
    """A column's values, as times if the schema's entry for it says so."""
    if isinstance(described, TimeColumn):
        return column.as_categories().as_times(strict=False)
    return column.as_quantities()


def cut_between(described: object, found: Quantities, low: Any, high: Any) -> Any:
    """A threshold that parts two of a column's `quantities`, or None if none can be written."""
    for cut in write_cuts(np.array([low, high], found.values.dtype), [0], dates=found.dates, utc=found.utc):
        return cut.time() if isinstance(described, TimeColumn) else cut
    return None


class Thresholds:
    """For the rules of one table. `frame` holds the values that `table` encodes, and must stay readable."""

    def __init__(self, frame: Frame, table: EncodedTable) -> None:
        self._frame, self._table = frame, table
        self._columns: dict[int, Column] = {}
        self._binned = set(binned_columns(table.schema))

    def is_movable(self, condition: Condition) -> bool:
        return condition.operator in CUTS and self._table.schema.position(condition.column) in self._binned

    def cover(self, conditions: Sequence[Condition]) -> np.ndarray:
        """The rows of a rule, whether or not its thresholds are among the table's cuts."""
        return _intersection([np.ones(self._table.n_rows, bool), *map(self._holds, conditions)])

    def refine(
        self,
        conditions: Sequence[Condition],
        rows: TargetRows,
        scorer: Scorer,
        *,
        active: np.ndarray | None = None,
        within: np.ndarray | None = None,
        min_support: float = 1,
        deadline: float = math.inf,
    ) -> tuple[tuple[Condition, ...], float] | None:
        """A better rule and its value, or None if each threshold is already the best given the others.

        Thresholds move one at a time until none gains; a condition that is then needless is dropped.
        Rows outside `active` do not exist. Those outside `within` count in the totals, but are not covered.
        """
        if not any(map(self.is_movable, conditions)):
            return None
        splitter, present = _splitter(rows, scorer, active, min_support)
        allowed = present if within is None else present & within
        rule = list(conditions)
        holds = list(map(self._holds, rule))
        first = value = splitter.value(_intersection([allowed, *holds]).view(np.uint8), len(rule))
        at = n_settled = 0
        while n_settled < len(rule) and time.perf_counter() < deadline:
            at, n_settled = at % len(rule), n_settled + 1
            others = _intersection([allowed, *holds[:at], *holds[at + 1 :]])
            if value > first and (without := splitter.value(others.view(np.uint8), len(rule) - 1)) >= value:
                del rule[at], holds[at]
                value, n_settled = without, 0
                continue
            if self.is_movable(rule[at]) and (
                move := self._move(rule[at], splitter, others, len(rule), value)
            ):
                rule[at], value = move
                holds[at], n_settled = self._holds(rule[at]), 1
            at += 1
        return (tuple(rule), value) if value > first else None

    def _column(self, condition: Condition) -> Column:
        position = self._table.schema.position(condition.column)
        if position not in self._columns:
            self._columns[position] = self._frame.read(position)
        return self._columns[position]

    def _holds(self, condition: Condition) -> np.ndarray:
        try:
            return self._table.cover(code_range(condition, self._table.schema))
        except ValueError:  # It is none of the table's cuts.
            return condition._holds(self._column(condition))

    def _move(
        self, condition: Condition, splitter: Splitter, others: np.ndarray, length: int, value: float
    ) -> tuple[Condition, float] | None:
        schema = self._table.schema
        described = schema.columns[schema.position(condition.column)]
        found = quantities(described, self._column(condition))
        rows = (others if found.gaps is None else others & ~found.gaps).view(np.uint8)
        upwards = condition.operator == "<="
        if (split := splitter.split(found.values, rows, upwards, length, value)) is None:
            return None
        value, edge, beyond = split
        if beyond is None:  # Every row with a value passes.
            return Condition(condition.column, "is not missing"), value
        cut = cut_between(described, found, *sorted((edge, beyond)))
        return None if cut is None else (replace(condition, value=cut), value)


def _intersection(masks: list[np.ndarray]) -> np.ndarray:
    cover = masks[0].copy()
    for mask in masks[1:]:
        cover &= mask
    return cover


def _splitter(
    rows: TargetRows, scorer: Scorer, active: np.ndarray | None, min_support: float
) -> tuple[Splitter, np.ndarray]:
    """And the rows that count: one without weight shapes no threshold."""
    positive = np.ascontiguousarray(rows.weights > 0 if rows.positive is None else rows.positive, bool)  # type: ignore[operator]
    present = np.ones(len(positive), bool) if active is None else active.copy()
    if rows.weights is not None:
        present &= rows.weights != 0 if rows.sizes is None else (rows.weights != 0) | (rows.sizes > 0)
    weights, sizes = (
        None if each is None else summable(np.abs(each, dtype=float)) for each in (rows.weights, rows.sizes)
    )
    masses = positive.view(np.uint8), weights, sizes, rows.both_signs
    return Splitter(scorer, *masses, present.view(np.uint8), min_support), present
