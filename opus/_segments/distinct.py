"""All the values of a numeric column, between any two of which a segment may be cut."""

from typing import Any, NamedTuple, Self

import numpy as np

from opus._solve.thresholds import cut_between, quantities
from opus.data.columns import Quantities
from opus.data.cuts import thresholds
from opus.data.schema import EncodedTable, SchemaColumn, TimeColumn
from opus.data.sources import Frame
from opus.data.values import on_first_day


class DistinctValues(NamedTuple):
    """Gap i lies between the distinct values i and i + 1."""

    distinct: np.ndarray
    codes: np.ndarray  # for each row 1 + the index of its value, or 0 if it is missing
    column: SchemaColumn
    found: Quantities

    @classmethod
    def of(cls, frame: Frame, table: EncodedTable, position: int) -> Self:
        column = table.schema.columns[position]
        found = quantities(column, frame.read(position))
        distinct, _ = found.tally()
        codes = found.bin(distinct, 1, np.empty(len(found), np.uint32))
        return cls(distinct, codes, column, found)

    def roundest(self, allowed: np.ndarray, best: int) -> tuple[Any, int] | None:
        """The roundest cut in an allowed gap, and that gap. The span closes in on `best` until one is."""
        low, high = np.flatnonzero(allowed)[[0, -1]]
        while (cut := cut_between(self.column, self.found, *self.distinct[[low, high + 1]])) is not None:
            moment = on_first_day(cut) if isinstance(self.column, TimeColumn) else cut
            limits, _ = thresholds([moment], self.distinct.dtype)
            gap = int(np.searchsorted(self.distinct, limits[0], "right")) - 1
            if allowed[gap]:
                return cut, gap
            low, high = (gap + 1, high) if gap < best else (low, gap - 1)
        return None
