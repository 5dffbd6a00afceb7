"""Sets of rows as Python integers, one bit a row, so that `&`, `|` and `bit_count` run in C."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from opus._inference.repeats import Clustering
from opus._solve.thresholds import Thresholds
from opus.conditions import Condition, code_range
from opus.data.columns import Column
from opus.data.schema import EncodedTable
from opus.data.sources import Frame

Conjunction = tuple[Condition, ...]


@dataclass(frozen=True)
class ColumnValues:
    """Reads as a frame does. It is pickled with the columns read, since a worker cannot see the frame."""

    source: Frame | dict[int, Column]
    positions: Sequence[int]

    def read(self, position: int) -> Column:
        return self.source[position] if isinstance(self.source, dict) else self.source.read(position)

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnValues, ({position: self.read(position) for position in self.positions}, self.positions)


class TrainingRows:
    """Rows with their classes, given as positions in `classes_`. Each condition is evaluated once.

    `weights` are what their errors cost, and `counts` the same without class weights.
    """

    def __init__(
        self,
        table: EncodedTable,
        labels: np.ndarray,
        weights: np.ndarray | None,
        target: int | None = None,
        *,
        counts: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        self.table = table
        self.thresholds = thresholds  # if conditions may cut between the table's cuts
        self.all = (1 << table.n_rows) - 1
        self._covers: dict[Condition, int] = {}
        self.counts, self.groups = counts, groups
        self.design_effect = 1.0 if groups is None else _design_effect(groups, labels)
        self.labels = labels
        self.weights = weights
        self.target = target  # the only class to get rules
        self.totals = np.bincount(labels, weights)
        self.n_classes = int(np.count_nonzero(self.totals))  # those that occur
        # The classes that may be the default, commonest first; where weights balance them, by their rows.
        shares = (self.totals / self.totals.sum()).round(9)
        order = np.lexsort([-np.bincount(labels, counts), -shares, self.totals == 0])[: self.n_classes]
        self.defaults = order if self.n_classes == 1 else order[order != target]
        # Class weights take few values. A bit count for each is far quicker than a sum over the rows.
        distinct = [] if weights is None else np.unique(weights).tolist()
        self._by_weight = [(w, self.pack(weights == w)) for w in distinct] if len(distinct) <= 32 else []

    def subset(self, mask: np.ndarray) -> "TrainingRows":
        table = EncodedTable(self.table.schema, np.ascontiguousarray(self.table.codes[:, mask]))
        weights, counts, groups = (
            None if a is None else a[mask] for a in (self.weights, self.counts, self.groups)
        )
        return TrainingRows(table, self.labels[mask], weights, self.target, counts=counts, groups=groups)

    def pack(self, mask: np.ndarray) -> int:
        return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")

    def unpack(self, rows: int) -> np.ndarray:
        packed = np.frombuffer(rows.to_bytes((self.table.n_rows + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.table.n_rows, bitorder="little").view(bool)

    def of_condition(self, condition: Condition) -> int:
        if (rows := self._covers.get(condition)) is None:
            rows = self._covers[condition] = self.pack(self._holds(condition))
        return rows

    def _holds(self, condition: Condition) -> np.ndarray:
        if self.thresholds is not None:
            return self.thresholds.cover([condition])
        return self.table.cover(code_range(condition, self.table.schema))

    def cover(self, conditions: Iterable[Condition]) -> int:
        return reduce(and_, map(self.of_condition, conditions), self.all)

    def deciders(self, conjunctions: Sequence[Conjunction]) -> np.ndarray:
        """For each row, the position of the first conjunction that covers it, or else their number."""
        positions = np.full(self.table.n_rows, len(conjunctions))
        left = self.all
        for position, conditions in enumerate(conjunctions):
            if decided := left & self.cover(conditions):
                positions[self.unpack(decided)] = position
                left ^= decided
        return positions

    def of_class(self, label: int) -> int:
        return self.pack(self.labels == label)

    def weight(self, rows: int) -> float:
        if self.weights is None or not rows:
            return rows.bit_count()
        if self._by_weight:
            return sum(weight * (rows & alike).bit_count() for weight, alike in self._by_weight)
        return float(self.weights[self.unpack(rows)].sum())

    def count(self, rows: int) -> float:
        return rows.bit_count() if self.counts is None else float(self.counts[self.unpack(rows)].sum())

    def by_class(self, rows: int) -> np.ndarray:
        """The weight of each class among the rows."""
        mask = self.unpack(rows)
        weights = None if self.weights is None else self.weights[mask]
        return np.bincount(self.labels[mask], weights, len(self.totals))

    def default_label(self, conjunctions: Iterable[Conjunction]) -> int:
        """The commonest class among the uncovered rows; among equals, or without such rows, overall."""
        counts = self.by_class(self.all ^ reduce(or_, map(self.cover, conjunctions), 0))
        counts = counts[self.defaults]
        return int(self.defaults[np.argmax(counts >= counts.max() * (1 - 1e-9))])


def _design_effect(groups: np.ndarray, labels: np.ndarray) -> float:
    """How many rows are worth one independent row."""
    shares = np.bincount(labels) / len(labels)
    effects = [Clustering.of(groups, (labels == k) * 1.0).design_effect for k in range(len(shares))]
    return max(1.0, float(shares @ effects))
