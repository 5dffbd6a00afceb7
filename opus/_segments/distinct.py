"""All the values of a numeric column, between any two of which a segment may be cut."""

from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np

from opus.data.cuts import thresholds, write_cuts
from opus.data.frames import Frame
from opus.data.schema import EncodedTable, TimeColumn


class DistinctValues(NamedTuple):
    """Gap i lies between the distinct values i and i + 1."""

    distinct: np.ndarray
    codes: np.ndarray  # for each row 1 + the index of its value, or 0 if it is missing
    dates: bool
    utc: bool
    is_time: bool

    @classmethod
    def of(cls, frame: Frame, table: EncodedTable, position: int) -> Self:
        found, is_time = frame.read(position), isinstance(table.schema.columns[position], TimeColumn)
        found = found.as_categories().as_times(strict=False) if is_time else found.as_quantities()
        distinct, _ = found.tally()
        codes = found.bin(distinct, 1, np.empty(len(found), np.uint32))
        return cls(distinct, codes, found.dates, found.utc, is_time)

    def roundest(self, allowed: np.ndarray, best: int) -> tuple[Any, int] | None:
        """The roundest cut in an allowed gap, and that gap. The span closes in on `best` until one is."""
        low, high = np.flatnonzero(allowed)[[0, -1]]
        while cuts := write_cuts(self.distinct[[low, high + 1]], [0], dates=self.dates, utc=self.utc):
            limits, _ = thresholds(cuts, self.distinct.dtype)
            gap = int(np.searchsorted(self.distinct, limits[0], "right")) - 1
            if allowed[gap]:
                return cuts[0].time() if self.is_time and isinstance(cuts[0], datetime) else cuts[0], gap
            low, high = (gap + 1, high) if gap < best else (low, gap - 1)
        return None
