"""Reads a series of pandas, polars or Arrow, an array or a list as a `Column`."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from opus.data import _levels
from opus.data.columns import Categories, Column, Quantities, categories, common_order
from opus.data.values import plain_value


def is_a(thing: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: an object's library is loaded already."""
    library = sys.modules.get(module)
    return library is not None and any(isinstance(thing, getattr(library, name, ())) for name in classes)


def as_array(items: Any) -> np.ndarray:
    """Lists keep their objects: NumPy would turn the numbers beside text into text."""
    if is_a(items, "numpy.ma", "MaskedArray"):
        return items
    return np.asarray(items, dtype=object if isinstance(items, Sequence) else None)


def as_column(items: Any) -> Column:
    if not isinstance(items, np.ndarray):
        if is_a(items, "pandas", "Series", "Index"):
            return _from_pandas(items.array)
        if is_a(items, "pandas.api.extensions", "ExtensionArray"):
            return _from_pandas(items)
        if is_a(items, "pyarrow", "Array", "ChunkedArray"):
            return _from_arrow(items)
        if is_a(items, "polars", "Series") or is_a(items, "narwhals", "Series"):
            return _from_series(items)
    array = as_array(items)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"shape {array.shape}" if array.ndim else type(items).__name__
        raise ValueError(f"expected one value per row, but got {found}")
    if is_a(array, "numpy.ma", "MaskedArray"):
        return _from_array(np.ma.getdata(array), np.ma.getmaskarray(array))
    return _from_array(array)


def _from_array(array: np.ndarray, gaps: np.ndarray | None = None, *, utc: bool = False) -> Column:
    """`gaps` marks missing rows that the dtype cannot."""
    kind = array.dtype.kind
    if kind in "iu":
        wide = np.uint64 if kind == "u" and array.itemsize == 8 else np.int64
        return Quantities(np.require(array, wide, ("C", "A", "E")), gaps)
    if kind == "b":
        return categories(array if gaps is None else np.where(gaps, -1, array), [False, True])
    if kind == "c":
        raise ValueError("Complex data not supported")
    if gaps is not None:
        array = array.copy() if kind in "fmM" else array.astype(object)
        array[gaps] = None
    if kind == "f":
        return Quantities(np.require(array, np.float64, ("C", "A", "E")))
    if kind == "m":
        return Quantities(array / np.timedelta64(1, "s"))
    if kind == "M":
        return _from_datetimes(array, utc)
    return _from_fixed_text(array) if array.dtype.kind == "U" else _from_objects(array.tolist())


def _from_datetimes(array: np.ndarray, utc: bool) -> Quantities:
    floor = array.astype("datetime64[us]")
    counts, rounded = floor.view(np.int64), None
    if np.datetime_data(array.dtype)[0] == "ns":
        rounded = floor < array
        counts += rounded  # up, as in `values.microseconds`
    return Quantities(counts, np.isnat(array), dates=True, utc=utc, rounded=rounded)


def _from_fixed_text(array: np.ndarray) -> Categories:
    index, numbering = np.empty(len(array), dtype=np.int32), _levels.TextLevels()
    offsets = np.arange(len(array) + 1, dtype=np.int64) * array.itemsize
    numbering.add(offsets, np.ascontiguousarray(array).view(np.uint8), index)
    return Categories(index, np.frombuffer(b"".join(numbering.levels()), array.dtype).tolist())


def _from_objects(items: list[Any]) -> Column:
    """Numbers alone or dates alone are quantities; anything else is nominal."""
    numbers = np.empty(len(items))
    if _levels.copy_numbers(items, numbers):
        return Quantities(numbers)
    index = np.empty(len(items), dtype=np.int32)
    try:
        column = categories(index, _levels.number_objects(items, index))
    except TypeError:
        for item in items:
            plain_value(item)  # says which types are welcome, where Python only says "unhashable"
        raise
    kinds = {type(level) for level in column.levels} - {type(None)}
    if bool in kinds:
        # True equals 1, so whichever came first stands for both. Beside any number, both are numbers.
        kinds = {type(plain_value(item)) for _, item in set(zip(map(type, items), items, strict=True))}
        if kinds.isdisjoint((int, float)):
            return column
        column = categories(index, [int(level) if type(level) is bool else level for level in column.levels])
    try:
        return column if str in kinds else column.as_quantities()
    except TypeError:
        return column


def _from_pandas(array: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = array.dtype
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _from_arrow(array.__arrow_array__())
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = dtype.categories
        are_ranges = isinstance(levels, pandas.IntervalIndex | pandas.PeriodIndex)
        return categories(
            array.codes, (levels.astype(str) if are_ranges else levels).tolist(), bool(dtype.ordered)
        )
    if isinstance(dtype, pandas.IntervalDtype):
        return _from_pandas(pandas.Categorical(array))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_array(np.asarray(array.tz_convert(None)), utc=True)
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_array(np.asarray(array.to_timestamp()))
    if isinstance(
        array, pandas.arrays.IntegerArray | pandas.arrays.FloatingArray | pandas.arrays.BooleanArray
    ):
        return _from_array(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna())
    return _from_array(np.asarray(array))


def _from_arrow(array: Any) -> Column:
    pyarrow = sys.modules["pyarrow"]
    if isinstance(array, pyarrow.Array):
        array = pyarrow.chunked_array([array])
    if _is_from_pandas(array.type):
        return as_column(array.to_pandas())
    if isinstance(array.type, pyarrow.BaseExtensionType):
        return _from_objects(array.to_pylist())
    if pyarrow.types.is_dictionary(array.type):
        return _from_arrow_dictionary(with_one_order(array).chunks)
    if str(array.type) == "string_view":
        array = array.cast(pyarrow.large_string())
    if pyarrow.types.is_large_string(array.type):
        return _from_arrow_text(array, np.int64)
    return _from_arrow_text(array, np.int32) if pyarrow.types.is_string(array.type) else _from_series(array)


def _is_from_pandas(kind: Any) -> bool:
    return getattr(kind, "extension_name", "").startswith("pandas.")


def register_pandas_types() -> None:
    """Arrow takes periods for integers, and intervals for pairs, until pandas has handed it one."""
    import pandas
    import pyarrow

    pyarrow.array(pandas.array([], "period[D]"))


def arrow_column(table: Any, index: int) -> Any:
    """A column of an Arrow table, with the type of pandas that its field names."""
    field, column = table.schema.field(index), table.column(index)
    if not (field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."):
        return column
    register_pandas_types()
    pyarrow = sys.modules["pyarrow"]
    return pyarrow.ipc.read_schema(pyarrow.schema([field]).serialize()).types[0].wrap_array(column)


def with_one_order(array: Any) -> Any:
    """Chunks of ordered categories take the order that one of them declares for all, or else lose theirs.

    Arrow itself would put each level that the first chunk lacks at the end.
    """
    pyarrow = sys.modules["pyarrow"]
    if not (pyarrow.types.is_dictionary(array.type) and array.type.ordered and array.num_chunks > 1):
        return array
    first, *others = (chunk.dictionary for chunk in array.chunks)
    if not (others := [levels for levels in others if not levels.equals(first)]):
        return array
    widest = common_order([levels.to_pylist() for levels in (first, *others)])
    kind = pyarrow.dictionary("int32", array.type.value_type, ordered=widest is not None)
    chunks = array.cast(kind).chunks
    lead = pyarrow.DictionaryArray.from_arrays(
        chunks[0].indices[:0], (first, *others)[widest or 0], ordered=kind.ordered
    )
    return pyarrow.chunked_array([lead, *chunks]).unify_dictionaries()


def _from_arrow_dictionary(chunks: list[Any]) -> Categories:
    """Each chunk may have a dictionary of its own."""
    levels: list[Any] = []
    parts = [np.empty(0, dtype=np.int32)]
    for chunk in chunks:
        index = chunk.indices.cast("int32").fill_null(-1).to_numpy()
        parts.append(np.where(index < 0, index, index + len(levels)))
        own = chunk.dictionary
        levels += own.to_pandas().astype(str).tolist() if _is_from_pandas(own.type) else own.to_pylist()
    return categories(np.concatenate(parts), levels, all(chunk.type.ordered for chunk in chunks))


def _from_arrow_text(array: Any, offset_type: Any) -> Categories:
    index, numbering, start = np.empty(len(array), dtype=np.int32), _levels.TextLevels(), 0
    for chunk in filter(len, array.chunks):
        _, offsets, data = chunk.buffers()
        part = index[start : start + len(chunk)]
        bounds = np.frombuffer(offsets, offset_type, chunk.offset + len(chunk) + 1)[chunk.offset :]
        numbering.add(bounds, np.frombuffer(data or b"", np.uint8), part)
        if chunk.null_count:
            part[chunk.is_null().to_numpy(zero_copy_only=False)] = -1
        start += len(chunk)
    return Categories(index, [level.decode("utf-8", "backslashreplace") for level in numbering.levels()])


def _from_series(native: Any) -> Column:
    """A series of any library that narwhals knows."""
    import narwhals.stable.v2 as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype == nw.Unknown and is_a(getattr(series.to_native(), "dtype", None), "polars", "BaseExtension"):
        register_pandas_types()
        return _from_arrow(series.to_frame().to_arrow().column(0))
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        found = _from_arrow(series.to_arrow()).as_categories()
        if not isinstance(dtype, nw.Enum):
            return Categories(found.index, found.levels)
        ranks: dict[Any, int] = {level: rank for rank, level in enumerate(dtype.categories)}
        return categories(
            found.spread([ranks.get(level, -1) for level in found.levels], -1, np.int32), ranks, True
        )
    if dtype.is_nested() or dtype in (nw.Int128, nw.UInt128, nw.Decimal):
        return _from_objects(series.to_list())
    if series.null_count() and (dtype.is_integer() or dtype == nw.Boolean):
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return _from_array(filled.to_numpy(), series.is_null().to_numpy())
    return _from_array(series.to_numpy(), utc=getattr(dtype, "time_zone", None) is not None)
