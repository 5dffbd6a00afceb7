"""Any table as named columns, converted one at a time so that the whole is never copied."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from opus._util.memory import check_fits
from opus.data.columns import Column
from opus.data.convert import as_array, as_column, is_a
from opus.data.sparse import SparseSeries
from opus.data.values import Name, listing, plain_name, position_named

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

    def each(self, work: "Work", positions: Sequence[int]) -> Iterator[Any]:
        """`work(frame, position)` for each, run where the column is. It may read that column alone."""
        return self.source.each(self, work, positions)

    def select(self, positions: Sequence[int]) -> "Frame":
        names = tuple(self.names[position] for position in positions)
        return replace(self, names=names, places=[self.place(position) for position in positions])

    def positions(self, names: Any) -> set[int]:
        """Of an argument that takes None, one column or several."""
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
        raise ValueError(f"there is no column {name!r}; the columns are {listing(self.names)}")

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


class _Sparse(Source):
    sparse = True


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


@contextmanager
def blame(subject: str) -> Iterator[None]:
    """Says in an error about values whose they are."""
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{subject}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{subject}: {error}") from None


@contextmanager
def with_outcome(
    X: Any, y: Any, sample_weight: Any = None, *, exclude: Any = (), memory_limit: float | None = None
) -> Iterator[tuple[Frame, Any, Any]]:
    """The frame, y and the weights. Either of these may name a column of X, which the frame then lacks.

    A table that is not in memory is refused at once if its columns, but for `exclude`, would not fit.
    It can be read only within the block; so can a `Frame` made of it, which stays open if it is passed as X.
    """
    whole = frame = as_frame(X)
    try:
        named = {}
        for role, name in ("y", y), ("sample_weight", sample_weight):
            if isinstance(name, str):
                with blame(role):
                    named[name] = whole.position(name)
        if named:
            frame = whole.select([at for at in range(len(whole.names)) if at not in named.values()])
        if frame.source.lazy:
            frame.check_memory(len(frame.names) - len(frame.positions(exclude)), memory_limit)
        y, weights = (whole.series(named[one]) if isinstance(one, str) else one for one in (y, sample_weight))
        yield frame, y, weights
    finally:
        if whole is not X:
            whole.source.close()


def as_frame(X: Any) -> Frame:
    """A view of a data frame, an array, a sparse matrix, a list of rows or a dictionary of columns."""
    if isinstance(X, Frame):
        return X
    if hasattr(type(X), "_as_frame"):
        return X._as_frame()
    if is_a(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_a(X, "pyarrow", "Table", "RecordBatch"):
        return named_frame(X.schema.names, X.num_rows, X.column)
    if is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        return _from_sparse(X)
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise TypeError(f"X must be a table, not {X!r:.60}; opus.read_table reads one from a file")
    if not isinstance(X, np.ndarray | Sequence):
        import narwhals.stable.v2 as nw

        table = nw.from_native(X, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise TypeError("X is a lazy frame: collect it first")
        if isinstance(table, nw.DataFrame):
            names = table.columns
            return named_frame(names, len(table), lambda index: table[names[index]])
    return _from_rows(X)


def named_frame(names: Sequence[Any], n_rows: int, series: Callable[[int], Any]) -> Frame:
    plain = tuple(name if type(name) is str else plain_name(name) for name in names)
    if len(set(plain)) < len(plain):
        twice = [name for name, count in Counter(plain).items() if count > 1]
        raise ValueError(f"duplicate column names: {listing(twice)}")
    return Frame(plain, n_rows, series)


def _check_two_dimensions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but has shape {shape}. "
            "Reshape your data: X.reshape(-1, 1) is one column, X.reshape(1, -1) one row"
        )


def _from_pandas(X: Any) -> Frame:
    labels = X.columns.tolist()

    def series(index: int) -> Any:
        # By name is twice as fast as `iloc`, which was half the time of encoding a small table.
        return X[labels[index]] if type(labels[index]) in (str, int) else X.iloc[:, index]

    return named_frame(labels, len(X), series)


def _from_sparse(X: Any) -> Frame:
    _check_two_dimensions(X.shape)
    matrix = X.tocsc()
    if not matrix.has_canonical_format:
        matrix = matrix.copy() if matrix is X else matrix
        matrix.sum_duplicates()
    n_rows, n_columns = matrix.shape
    zero = np.zeros(1, matrix.dtype)

    def series(index: int) -> SparseSeries:
        stored = slice(matrix.indptr[index], matrix.indptr[index + 1])
        return SparseSeries(n_rows, matrix.indices[stored], np.concatenate([matrix.data[stored], zero]))

    return _sparse_if_smaller(Frame(tuple(range(n_columns)), n_rows, series), matrix.nnz)


def _sparse_if_smaller(frame: Frame, n_entries: int) -> Frame:
    """An entry takes five bytes, and a dense code one."""
    if 5 * n_entries < frame.n_rows * len(frame.names):
        return replace(frame, source=_Sparse())
    return replace(frame, fetch=lambda index: _dense(frame.fetch(index)))


def _dense(series: Any) -> Any:
    return np.asarray(series) if isinstance(series, SparseSeries) else series


def _from_mapping(X: Mapping[Any, Any]) -> Frame:
    columns = list(X.values())
    for name, column in X.items():
        if isinstance(column, str) or not isinstance(column, Sized):
            raise TypeError(f"column {name!r} must hold one value per row, but is {column!r:.40}")
    lengths = sorted({len(column) for column in columns})
    if len(lengths) > 1:
        raise ValueError(f"the columns of X have unequal lengths: {listing(lengths)}")
    return named_frame(list(X), max(lengths, default=0), columns.__getitem__)


def _from_rows(X: Any) -> Frame:
    array = as_array(X)
    if array.dtype.names and array.ndim == 1:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.shape == (0,):
        raise ValueError("X has no rows")
    if array.ndim == 0:
        raise TypeError(f"X must be a data frame, an array or a list of rows, not {type(X).__name__}")
    if array.ndim == 1 and isinstance(array[0], list | tuple | np.ndarray):
        raise ValueError("the rows of X have unequal lengths")
    _check_two_dimensions(array.shape)
    return Frame(tuple(range(array.shape[1])), len(array), lambda index: array[:, index])
