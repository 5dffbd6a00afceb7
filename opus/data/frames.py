"""Any table as named columns, converted one at a time so that the whole is never copied."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from opus.data.columns import Column
from opus.data.convert import as_array, as_column, is_a
from opus.data.values import Name, listing, plain_name, position_named


@dataclass(frozen=True)
class Frame:
    names: tuple[Name, ...]  # positions, if the table has no names
    n_rows: int
    series: Callable[[int], Any]  # the column at a position, as its own library has it

    def read(self, position: int, n_rows: int | None = None) -> Column:
        """A column, or only its first rows."""
        series = self.series(position)
        return as_column(series if n_rows is None else getattr(series, "iloc", series)[:n_rows])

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
            positions = [self._positions[name] for name in names]
            return Frame(names, self.n_rows, lambda index: self.series(positions[index]))
        if not _are_positions(self.names) and not _are_positions(names):
            raise ValueError(f"X lacks these columns: {listing(absent)}")
        if len(names) != len(self.names):
            raise ValueError(f"X has {len(self.names)} columns, but {len(names)} are expected")
        return replace(self, names=names)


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


def as_frame(X: Any) -> Frame:
    """A view of a data frame, an array, a sparse matrix, a list of rows or a dictionary of columns."""
    if isinstance(X, Frame):
        return X
    if is_a(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_a(X, "pyarrow", "Table", "RecordBatch"):
        return _named(X.schema.names, X.num_rows, X.column)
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
            return _named(names, len(table), lambda index: table[names[index]])
    return _from_rows(X)


def _named(names: Sequence[Any], n_rows: int, series: Callable[[int], Any]) -> Frame:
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

    return _named(labels, len(X), series)


def _from_sparse(X: Any) -> Frame:
    _check_two_dimensions(X.shape)
    matrix = X.tocsc()

    def densify(index: int) -> np.ndarray:
        stored = slice(matrix.indptr[index], matrix.indptr[index + 1])
        dense = np.zeros(matrix.shape[0], dtype=matrix.dtype)
        np.add.at(dense, matrix.indices[stored], matrix.data[stored])  # repeated entries add up
        return dense

    return Frame(tuple(range(matrix.shape[1])), matrix.shape[0], densify)


def _from_mapping(X: Mapping[Any, Any]) -> Frame:
    columns = list(X.values())
    for name, column in X.items():
        if isinstance(column, str) or not isinstance(column, Sized):
            raise TypeError(f"column {name!r} must hold one value per row, but is {column!r:.40}")
    lengths = sorted({len(column) for column in columns})
    if len(lengths) > 1:
        raise ValueError(f"the columns of X have unequal lengths: {listing(lengths)}")
    return _named(list(X), max(lengths, default=0), columns.__getitem__)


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
