"""One column of a user's table, in one of two forms that no longer depend on its library or dtype."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from opus.data import _bins, _levels
from opus.data.values import Value, clock, microseconds, moment, on_first_day, plain_value, sort_key


@dataclass(frozen=True)
class Quantities:
    """Numbers, or dates as microseconds since 1970. `values` may be the user's own memory."""

    values: np.ndarray  # contiguous: float64 with NaN for missing, int64 or uint64
    gaps: np.ndarray | None = None  # the missing rows among integers
    dates: bool = False
    utc: bool = False
    rounded: np.ndarray | None = None  # the rows whose nanoseconds were rounded up

    def __len__(self) -> int:
        return len(self.values)

    def missing(self) -> np.ndarray:
        return np.isnan(self.values) if self.gaps is None else self.gaps

    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted distinct values and how often each occurs."""
        ordered = self.values.copy() if self.gaps is None else self.values[~self.gaps]
        ordered.sort()
        counts = _bins.tally(ordered)
        return ordered[: len(counts)], counts

    def bin(self, limits: np.ndarray, first: int, out: np.ndarray) -> np.ndarray:
        """For each row `first` + the number of limits below its value, or 0 if it is missing."""
        _bins.bin_values(self.values, limits, first, out)
        if self.gaps is not None:
            out *= ~self.gaps
        return out

    def as_categories(self) -> "Categories":
        distinct, _ = self.tally()
        index = self.bin(distinct, 1, np.empty(len(self), dtype=np.uint32)).view(np.int32)
        index -= 1
        if self.dates:
            return Categories(index, [moment(count, utc=self.utc) for count in distinct.tolist()])
        return categories(index, distinct.tolist())

    def as_quantities(self) -> "Quantities":
        return self


@dataclass(frozen=True)
class Categories:
    """Row i holds `levels[index[i]]`. Levels come in any order, and may repeat, be unused or be None."""

    index: np.ndarray  # contiguous int32; -1 is missing
    levels: list[Value | None]
    ordered: bool = False  # the levels come in an order that the user declared

    def __len__(self) -> int:
        return len(self.index)

    def spread(self, per_level: list[Any], missing: Any, dtype: Any, out: Any = None) -> np.ndarray:
        """For each row, its level's entry of `per_level`."""
        table = np.array([missing, *per_level], dtype=dtype)
        out = np.empty(len(self), dtype=dtype) if out is None else out
        bits = f"u{table.itemsize}"
        _levels.look_up(self.index, table.view(bits), out.view(bits))
        return out

    def missing(self) -> np.ndarray:
        return self.spread([level is None for level in self.levels], True, bool)

    def occurring(self, weights: np.ndarray | None = None) -> set[Any]:
        """The values in rows of positive weight, with None for missing."""
        used = np.zeros(1 + len(self.levels), dtype=np.uint8)
        _levels.mark_used(self.index, weights, used)
        return {level for level, occurs in zip([None, *self.levels], used.tolist(), strict=True) if occurs}

    def as_categories(self) -> "Categories":
        return self

    def order(self) -> tuple[Value, ...] | None:
        """The declared order, unless it is one of numbers or dates that a cut would seem to contradict."""
        if not self.ordered:
            return None
        levels = tuple(level for level in dict.fromkeys(self.levels) if level is not None)
        has_text = any(isinstance(level, str) for level in levels)
        return levels if has_text or list(levels) == sorted(levels, key=sort_key) else None

    def as_times(self, *, strict: bool = True) -> Quantities:
        """Times of day as moments of 1970-01-01. Other values are an error or, unless `strict`, missing."""
        times = [clock(level) for level in self.levels]
        gaps = self.spread([found is None for found in times], True, bool)
        if strict and (strays := np.flatnonzero(gaps & ~self.missing())).size:
            stray = self.levels[self.index[strays[0]]]
            raise TypeError(f"expected times of day such as 18:30:00, but found {stray!r:.40}")
        counts = [0 if found is None else microseconds(on_first_day(found)) for found in times]
        return Quantities(self.spread(counts, 0, np.int64), gaps, dates=True)

    def as_quantities(self) -> Quantities:
        """Raises TypeError unless the values are all numbers or all dates."""
        present = self.occurring() - {None}
        levels: list[Any] = [level if level in present else None for level in self.levels]
        dates = any(isinstance(level, date) for level in present)
        for level in levels:
            if level is not None and (isinstance(level, str) or isinstance(level, date) != dates):
                raise TypeError(f"expected {'dates' if dates else 'numbers'}, but found {level!r:.40}")
        if dates:
            counts = [0 if level is None else microseconds(level) for level in levels]
            utc = any(getattr(level, "tzinfo", None) for level in present)
            return Quantities(self.spread(counts, 0, np.int64), self.missing(), dates=True, utc=utc)
        if _are_whole(present) and (dtype := _integer_type(present)):
            return Quantities(self.spread([level or 0 for level in levels], 0, dtype), self.missing())
        return Quantities(self.spread(levels, None, np.float64))


Column = Quantities | Categories


def categories(index: np.ndarray, levels: Iterable[Any], ordered: bool = False) -> Categories:
    """Whole decimals beyond 64 bits become text, as do integers that floats would not tell apart."""
    given = list(levels)
    plain = [level if type(level) is str else plain_value(level) for level in given]
    present: list[Any] = [level for level in plain if level is not None]
    if _are_whole(present) and not _integer_type(present):
        are_decimals = any(isinstance(level, Decimal) for level in given)
        if are_decimals or len(set(map(float, present))) < len(set(present)):
            plain = [None if level is None else str(level) for level in plain]
    return Categories(np.ascontiguousarray(index, dtype=np.int32), plain, ordered)


def quantities(column: Column, *, dates: bool) -> Quantities:
    """Raises TypeError unless the values are all dates, or else all numbers."""
    found = column.as_quantities()
    if found.dates != dates and not found.missing().all():
        raise TypeError("expected dates, but found numbers" if dates else "expected numbers, not dates")
    return found


def common_order(orders: Sequence[Sequence[Any]]) -> int | None:
    """Which of the orders that a column's parts declare holds all the others, if any does."""
    longest = max(range(len(orders)), key=lambda part: len(orders[part]))
    for order in orders:
        rest = iter(orders[longest])
        if not all(level in rest for level in order):
            return None
    return longest


def _are_whole(values: Collection[Any]) -> bool:
    return bool(values) and all(isinstance(value, int) for value in values)


def _integer_type(values: Collection[int]) -> Any:
    low, high = min(values), max(values)
    return next(
        (t for t in (np.int64, np.uint64) if np.iinfo(t).min <= low and high <= np.iinfo(t).max), None
    )
