"""Columns that their file stores with a type."""

from collections.abc import Collection
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from opus.data.convert import with_one_order
from opus.readers.values import numbers

_NULLABLE = {"bool": "boolean", "int": "Int64", "uint": "UInt64"}


def to_series(array: pa.ChunkedArray, missing: Collection[str]) -> pd.Series:
    if isinstance(array.type, pa.Bool8Type):
        array = array.cast("int8").cast("bool")
    elif pa.types.is_decimal(array.type):
        array = _from_decimals(array)
    elif pa.types.is_time(array.type):
        array = array.cast(pa.time64("us"), safe=False)
    column = with_one_order(array).to_pandas(date_as_object=False, integer_object_nulls=True)
    nullable = _NULLABLE.get(str(array.type).rstrip("123468"))
    if nullable and array.null_count:
        column = column.astype(nullable)
    if not missing:
        return column
    codes = numbers.spelled_numbers(missing) if column.dtype.kind in "iuf" else []
    gaps = column.astype(str).isin(missing) | column.isin(codes)
    return (column.astype(nullable) if nullable and gaps.any() else column).mask(gaps)


def _from_decimals(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers keep every digit, as text if 64 bits do not hold them. Others become floats."""
    try:
        digits = (array.cast(pa.decimal256(76, 0)) if array.type.scale else array).cast("string")
    except pa.ArrowInvalid:
        return array.cast("string").cast("float64")  # a direct cast does not round correctly
    for kind in "int64", "uint64":
        with suppress(pa.ArrowInvalid):
            return digits.cast(kind)
    return digits
