"""Values that a file stores with their types."""

from collections.abc import Collection
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from opus.readers.values.numbers import spelled_numbers


def to_series(array: pa.Array | pa.ChunkedArray, missing: Collection[str]) -> pd.Series:
    if pa.types.is_decimal(array.type):
        whole, array = array.type.scale == 0, array.cast("string")  # a direct cast does not round correctly
        with suppress(pa.ArrowInvalid):  # whole numbers beyond int64 stay text, and so keep their digits
            array = array.cast("int64" if whole else "float64")
    elif pa.types.is_time(array.type):
        array = array.cast(pa.time64("us"), safe=False)
    column = array.to_pandas(date_as_object=False, integer_object_nulls=True)
    if array.null_count and (kind := str(array.type)).startswith(("bool", "int", "uint")):
        column = column.astype({"b": "boolean", "i": "Int64", "u": "UInt64"}[kind[0]])
    codes = spelled_numbers(missing) if column.dtype.kind in "iuf" else []
    return column.mask(column.astype(str).isin(missing) | column.isin(codes)) if missing else column
