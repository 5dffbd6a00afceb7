"""Columns in which most rows hold one value, kept as the other rows alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(eq=False)
class SparseSeries:
    """`values` has an entry for each of the ascending `rows`, and a last one for all other rows."""

    n_rows: int
    rows: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Any) -> Any:
        return np.asarray(self)[rows]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        dense = np.full(self.n_rows, self.values[-1], dtype or self.values.dtype)
        dense[self.rows] = self.values[:-1]
        return dense


class SparseCodes(NamedTuple):
    """Column c has the code `fill[c]`, except in its entries, `starts[c]` to `starts[c + 1]`."""

    n_rows: int
    fill: np.ndarray  # of the schema's dtype, as are `codes`
    starts: np.ndarray  # int64
    rows: np.ndarray  # int32, ascending within a column
    codes: np.ndarray  # never the column's fill

    @classmethod
    def of(cls, n_rows: int, columns: Iterable[np.ndarray | SparseSeries]) -> "SparseCodes":
        fill, rows, codes = [], [], []
        for column in columns:
            if isinstance(column, SparseSeries):
                fill.append(column.values[-1])
                kept = np.flatnonzero(column.values != fill[-1])
                rows.append(column.rows[kept].astype(np.int32, copy=False))
                codes.append(column.values[kept])
            else:
                fill.append(np.bincount(column).argmax())
                rows.append(np.flatnonzero(column != fill[-1]).astype(np.int32))
                codes.append(column[rows[-1]])
        joined, starts = np.concatenate(codes), np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(n_rows, np.array(fill, joined.dtype), starts, np.concatenate(rows), joined)

    def entries(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        stored = slice(self.starts[column], self.starts[column + 1])
        return self.rows[stored], self.codes[stored]

    def column(self, column: int) -> np.ndarray:
        dense = np.full(self.n_rows, self.fill[column])
        dense.put(*self.entries(column))
        return dense

    def ranks(self) -> np.ndarray:
        """Numbers that order the rows as `np.lexsort` of the dense columns does.

        A stable sort by one column moves only its entries: those below the fill go first, the others last.
        """
        ranks, low, high = np.arange(self.n_rows), 0, self.n_rows
        for column, fill in enumerate(self.fill):
            rows, codes = self.entries(column)
            rows, n_below = rows[np.lexsort([ranks[rows], codes])], int(np.count_nonzero(codes < fill))
            ranks[rows] = np.r_[low - n_below : low, high : high + len(rows) - n_below]
            low, high = low - n_below, high + len(rows) - n_below
        return ranks
