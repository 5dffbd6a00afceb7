"""The rows on which one segment is sought, and their sums by each column's codes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from opus._inference.estimates import OutcomeSample
from opus._segments.objective import KEEP, Selector, set_penalties
from opus.conditions import Condition
from opus.data.schema import EncodedTable, NominalColumn, OrderedColumn


@dataclass(frozen=True, eq=False)
class RemainingRows:
    table: EncodedTable
    sample: OutcomeSample  # what the search sees: it counts the searched rows, and has no `second`
    left: np.ndarray  # the rows of the whole table that no earlier segment covers
    sign: int
    centre: float
    deviation: float
    _codes: dict[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.left & self.sample.counted)

    @cached_property
    def weights(self) -> np.ndarray | None:
        return None if self.sample.weights is None else self.sample.weights[self.rows]

    @cached_property
    def excess(self) -> np.ndarray:
        distance = (self.sample.y[self.rows] - self.centre) * (self.sign / self.deviation)
        return distance if self.weights is None else distance * self.weights

    def codes(self, position: int) -> np.ndarray:
        if position not in self._codes:
            self._codes[position] = self.table.column(position)[self.rows]
        return self._codes[position]

    def cover(self, rule: list[Selector]) -> np.ndarray:
        return np.logical_and.reduce([self.left, *(selector.cover for selector in rule)])

    def totals(self, cover: np.ndarray) -> tuple[float, float, float]:
        """The excess and mass of the searched rows in a cover, and its share of the whole table."""
        inside = cover[self.rows]
        mass = np.count_nonzero(inside) if self.weights is None else self.weights @ inside
        return float(self.excess @ inside), float(mass), self.sample.share(cover)

    def by_code(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The excess and the mass at each of a column's codes."""
        codes, n_codes = self.codes(position).astype(np.intp), self.n_codes(position)
        return np.bincount(codes, self.excess, n_codes), np.bincount(codes, self.weights, n_codes) * 1.0

    def sums_by(self, codes: np.ndarray, n_codes: int, cover: np.ndarray) -> np.ndarray:
        """The `totals` of a cover at each code, given the codes of the whole table."""
        inside, sized = np.flatnonzero(cover[self.rows]), np.flatnonzero(cover & self.sample.sized)
        searched, weights = codes[self.rows[inside]].astype(np.intp), self.sample.weights
        mass = np.bincount(searched, None if self.weights is None else self.weights[inside], n_codes)
        sizes = np.bincount(codes[sized], None if weights is None else weights[sized], n_codes)
        total = self.sample.mass(self.sample.sized)
        return np.array([np.bincount(searched, self.excess[inside], n_codes), mass, sizes / total])

    def n_codes(self, position: int) -> int:
        return self.table.schema.columns[position].n_codes

    def n_values(self, position: int) -> int:
        return self.n_codes(position) - (not self.table.schema.columns[position].has_missing)

    def cut(self, position: int, operator: str, code: int) -> Selector:
        """The cut between this code and the next."""
        column = self.table.schema.columns[position]
        assert not isinstance(column, NominalColumn)
        order = column.values if isinstance(column, OrderedColumn) else None
        codes = self.table.column(position)
        cover = codes > code if operator == ">" else (codes <= code) & (codes > 0)
        return Selector(Condition(column.name, operator, column.cuts[code - 1], order=order), position, cover)

    def among(self, position: int, listed: np.ndarray, negate: bool) -> Selector:
        """The rows with, or without, one of these codes; in the plainest words."""
        column = self.table.schema.columns[position]
        holds = np.isin(np.arange(column.n_codes + 1), listed, invert=negate)
        cover = holds.take(self.table.column(position))
        if listed.tolist() == [0]:
            return Selector(
                Condition(column.name, "is not missing" if negate else "is missing"), position, cover
            )
        assert isinstance(column, NominalColumn | OrderedColumn)
        values = [column.values[code - 1] if code else None for code in listed.tolist()]
        if len(values) == 1:
            condition = Condition(column.name, "!=" if negate else "=", values[0])
        else:
            condition = Condition(column.name, "not in" if negate else "in", values)
        keep, extra = set_penalties(np.array(len(values)), self.n_values(position))
        return Selector(condition, position, cover, min(float(keep), KEEP), float(extra))
