"""A table as named columns that are read one at a time, wherever they are kept."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from opus._util.memory import check_fits
from opus._util.parallel import by_column
from opus.data.columns import Column
from opus.data.convert import as_column
from opus.data.values import Name, listing, no_column, plain_name, position_named

# What a search of a table that is not in memory holds at its peak, in bytes.
PER_CELL, PER_ROW = 3.5, 24


class Source:
    """Where the columns of a frame are. Those of this one are in memory."""

    lazy = False
    sparse = False  # so many columns are a `SparseSeries` that the codes are better kept sparse too

    def head(self, frame: "Frame", position: int, n_rows: int) -> Any:
        series = frame.series(position)
        return getattr(series, "iloc", series)[:n_rows]

    def each(self, frame: "Frame", work: "Work", positions: Sequence[int]) -> Iterator[Any]:
        return (work(frame, position) for position in positions)

    def close(self) -> None:
        """Lets go of whatever is held elsewhere."""


@dataclass(frozen=True)
class Frame:
    names: tuple[Name, ...]  # positions, if the table has no names
    n_rows: int
    fetch: Callable[[int], Any]  # a column of the source
    source: Source = Source()  # noqa: RUF009 (it has no state)
    places: Sequence[int] | None = None  # for each position its column of the source, unless they are equal
    index: Any = None  # the rows' labels, if pandas gave them any
    taken: tuple[Name, ...] = ()  # the columns that hold the outcome, the weights or the like
    before: "Frame | None" = None  # the table as the user counts its columns, if `without` dropped some

    def place(self, position: int) -> int:
        return position if self.places is None else self.places[position]

    def series(self, position: int) -> Any:
        """A column as its own library has it."""
        return self.fetch(self.place(position))

    def read(self, position: int, n_rows: int | None = None) -> Column:
        """A column, or only its first rows."""
        return as_column(
            self.series(position) if n_rows is None else self.source.head(self, position, n_rows)
        )

    def each(self, work: "Work", positions: Sequence[int], n_jobs: int | None = 1) -> Iterator[Any]:
        """`work(frame, position)` for each, run where the column is. It may read that column alone."""
        if n_jobs == 1 or self.source.lazy or self.source.sparse:
            return self.source.each(self, work, positions)
        calls = (partial(work, self._holding(position), position) for position in positions)
        return by_column(calls, self.n_rows, n_jobs)

    def _holding(self, position: int) -> "Frame":
        """With that column fetched already: pandas does not promise that threads can index one table."""
        return replace(self, fetch={self.place(position): self.series(position)}.__getitem__)

    def select(self, positions: Sequence[int]) -> "Frame":
        names = tuple(self.names[position] for position in positions)
        return replace(self, names=names, places=[self.place(position) for position in positions])

    def without(self, names: Sequence[Name]) -> "Frame":
        """The other columns. Arguments may still name these, and count them in positions."""
        kept = [position for position, name in enumerate(self.names) if name not in names]
        return replace(self.select(kept), before=self)

    def positions(self, names: Any) -> set[int]:
        """Of an argument that takes None, one column or several."""
        if self.before is not None:
            meant = (self.before.names[position] for position in self.before.positions(names))
            return {self._positions[name] for name in meant if name in self._positions}
        return {self.position(plain_name(name)) for name in as_list(names)}

    def check_memory(self, n_columns: int, limit: float | None, code_size: int = 1) -> None:
        """Refuses a table that is not in memory, if a search of so many of its columns would not fit."""
        if self.source.lazy:
            needed = self.n_rows * (n_columns * (PER_CELL + code_size - 1) + PER_ROW)
            subject = f"{self.n_rows:,} rows of {n_columns:,} columns"
            check_fits(needed, limit, subject, "use fewer rows or columns")

    @cached_property
    def _positions(self) -> dict[Name, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: Name) -> int:
        """Where a column is. An integer that is not a name is a position."""
        if name in self._positions:
            return self._positions[name]
        if isinstance(name, int) and 0 <= name < len(self.names):
            return name
        if (printed := position_named(name)) in self._positions:
            return self._positions[printed]
        raise no_column(name, self.names)

    def aligned(self, names: tuple[Name, ...]) -> "Frame":
        """These columns: by name if both sides have names, else by position."""
        if names == self.names:
            return self
        absent = [name for name in names if name not in self._positions]
        if not absent and not _are_positions(self.names):
            return self.select([self._positions[name] for name in names])
        if not _are_positions(self.names) and not _are_positions(names):
            raise ValueError(f"X lacks these columns: {listing(absent)}")
        if len(names) != len(self.names):
            raise ValueError(f"X has {len(self.names)} columns, but {len(names)} are expected")
        return replace(self, names=names)


Work = Callable[[Frame, int], Any]


def as_list(names: Any) -> list[Any]:
    """An argument that takes None, one column or several."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str | Integral) else list(names)
    if any(isinstance(name, bool | np.bool_) for name in listed):
        raise TypeError("columns are given by name or position, not as True or False")
    return listed


def _are_positions(names: tuple[Name, ...]) -> bool:
    return names == tuple(range(len(names)))


def named_frame(names: Sequence[Any], n_rows: int, series: Callable[[int], Any], index: Any = None) -> Frame:
    plain = tuple(name if type(name) is str else plain_name(name) for name in names)
    if len(set(plain)) < len(plain):
        twice = [name for name, count in Counter(plain).items() if count > 1]
        raise ValueError(f"duplicate column names: {listing(twice)}")
    return Frame(plain, n_rows, series, index=index)
