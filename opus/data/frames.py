"""Any table as named columns, converted one at a time so that the whole is never copied."""

import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opus.data.convert import arrow_column, as_array, is_a
from opus.data.pairing import in_row_order, index_of, source_column
from opus.data.sources import Frame, Source, named_frame
from opus.data.sparse import SparseSeries
from opus.data.values import is_missing, listing

FEW_CELLS = 10**6  # in a smaller pandas frame, sparse columns are not worth looking for


class _Sparse(Source):
    sparse = True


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
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exclude: Any = (),
    memory_limit: float | None = None,
    progress: bool | None = False,
    keep: bool = False,
    **further: Any,
) -> Iterator[tuple[Any, ...]]:
    """The frame, then y, the weights and any further per-row arguments, each in the order of its rows.

    An argument may name a column of X, which the frame then lacks. So it does, unless `keep`, a column that
    has an argument's name and values. `frame.taken` names both kinds.

    A table that is not in memory is refused at once if its columns, but for `exclude`, would not fit. It can
    be read only within the block, unless it was a `Frame` already.
    """
    given = {"y": y, "sample_weight": sample_weight, **further}
    if is_a(X, "dask.dataframe", "DataFrame"):
        from opus.data.partitions import frame_with

        frame, given = frame_with(X, given, progress)
    else:
        frame = as_frame(X, progress)
    whole = frame
    try:
        named = {}
        for role, name in given.items():
            if isinstance(name, str):
                with blame(role):
                    named[role] = whole.position(name)
        if named:
            frame = whole.select([at for at in range(len(whole.names)) if at not in named.values()])
        if frame.source.lazy:
            if not frame.n_rows:
                raise ValueError("X has no rows")
            frame.check_memory(len(frame.names) - len(frame.positions(exclude)), memory_limit)
        given = in_row_order(given, whole.index)
        sources = (source_column(X, whole, values) for values in given.values() if values is not None)
        copied = [name for name in dict.fromkeys(sources) if name in frame.names]
        if copied and not keep:
            frame = frame.without(copied)
        if taken := (*(whole.names[at] for at in named.values()), *copied):
            frame = replace(frame, taken=tuple(dict.fromkeys(whole.taken + taken)))
        given |= {role: _dense(whole.series(position)) for role, position in named.items()}
        yield frame, *given.values()
    finally:
        if whole is not X:
            whole.source.close()


def as_frame(X: Any, progress: bool | None = False) -> Frame:
    """A view of a data frame, scan, array, sparse matrix, list of rows or dictionary of columns."""
    if isinstance(X, Frame):
        return X
    if hasattr(type(X), "_as_frame"):
        return X._as_frame()
    if is_a(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_a(X, "pyarrow", "Table", "RecordBatch"):
        return named_frame(X.schema.names, X.num_rows, partial(arrow_column, X))
    if is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        return _from_sparse(X)
    if is_a(X, "dask.dataframe", "DataFrame"):
        from opus.data.partitions import frame_of

        return frame_of(X, progress)
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise TypeError(f"X must be a table, not {X!r:.60}; opus.read_table or opus.scan opens a file")
    if not isinstance(X, np.ndarray | Sequence):
        import narwhals.stable.v2 as nw

        table = nw.from_native(X, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise TypeError("X is a lazy frame: collect it first, or write it to Parquet for opus.scan")
        if isinstance(table, nw.DataFrame):
            names = table.columns
            return named_frame(names, len(table), lambda index: table[names[index]])
    return _from_rows(X)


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

    frame = named_frame(labels, len(X), series, X.index)
    if X.size < FEW_CELLS or not any(map(_is_sparse, X.dtypes)):
        return frame
    columns = [_sparse_series(one.array) if _is_sparse(one.dtype) else one for _, one in X.items()]
    n_entries = sum(len(column.rows if isinstance(column, SparseSeries) else column) for column in columns)
    return _sparse_if_smaller(replace(frame, fetch=columns.__getitem__), n_entries)


def _is_sparse(dtype: Any) -> bool:
    return isinstance(dtype, sys.modules["pandas"].SparseDtype) and dtype.subtype.kind in "biuf"


def _sparse_series(array: Any) -> SparseSeries:
    fill = np.nan if is_missing(array.fill_value) else array.sp_values.dtype.type(array.fill_value)
    values = array.sp_values.astype(object) if fill != fill and array.dtype.kind != "f" else array.sp_values
    return SparseSeries(len(array), array.sp_index.to_int_index().indices, np.append(values, fill))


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
    for name, column in X.items():
        if isinstance(column, str) or not isinstance(column, Sized):
            raise TypeError(f"column {name!r} must hold one value per row, but is {column!r:.40}")
    lengths = sorted({len(column) for column in X.values()})
    if len(lengths) > 1:
        raise ValueError(f"the columns of X have unequal lengths: {listing(lengths)}")
    index = next((found for found in map(index_of, X.values()) if found is not None), None)
    columns = [in_row_order({(role := f"column {name!r}"): X[name]}, index)[role] for name in X]
    return named_frame(list(X), max(lengths, default=0), columns.__getitem__, index)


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
