"""Parquet, through pyarrow. Its columns come typed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from opus._util.extras import import_extra
from opus.data.values import Name
from opus.readers.grid import Batch, Column, Grid, Kind, batch_rows, check_names, kind_of, shorten
from opus.readers.names import find_columns, nominal_names
from opus.readers.options import ReadOptions
from opus.readers.source import Source
from opus.readers.values.assemble import typed_chunks


def whole_frame(source: Source, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    with _parquet_file(source) as file:
        stored_index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        names = []
        for field in file.schema_arrow:
            if field.name in stored_index:
                notes.append(f"left out column {shorten(field.name)}: it is a pandas index")
            elif field.type.num_fields or "binary" in str(field.type):
                notes.append(f"left out column {shorten(field.name)}: it holds {field.type}")
            else:
                names.append(field.name)
        check_names(names)
        frame = _to_pandas(file.read(columns=names), options)
    if not len(frame):
        raise ValueError("there are no rows")
    return frame.astype(dict.fromkeys(nominal_names(names, options), "category"))


def chunks(source: Source, kinds: Mapping[Name, Kind], options: ReadOptions) -> Iterator[pd.DataFrame]:
    with _parquet_file(source) as file:
        names = file.schema_arrow.names
        check_names(names)
        stored = {name: names[position] for name, position in find_columns(names, kinds).items()}
        start = 1
        for batch in file.iter_batches(batch_rows(len(kinds)), columns=list(set(stored.values()))):
            frame = _to_pandas(batch, options)
            columns = {name: _as_kind(frame[stored[name]], kinds[name], start, options) for name in kinds}
            yield pd.DataFrame(columns, index=pd.RangeIndex(batch.num_rows))
            start += batch.num_rows


@contextmanager
def _parquet_file(source: Source) -> Iterator[Any]:
    arrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    try:
        yield import_extra("pyarrow.parquet", "parquet", "Reading Parquet").ParquetFile(
            source.random_access()
        )
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"not a Parquet file, or a damaged one ({error})") from None


def _to_pandas(table: Any, options: ReadOptions) -> pd.DataFrame:
    columns = {}
    for name, array in zip(table.column_names, table.columns, strict=True):
        kind = str(array.type)
        if kind.startswith("decimal"):
            array = array.cast("string").cast("float64")  # the direct cast does not round correctly
        elif kind.startswith(("time32", "time64")):
            array = array.cast("string")
        column = array.to_pandas(date_as_object=False, integer_object_nulls=True)
        if array.null_count and kind.startswith(("bool", "int", "uint")):
            column = pd.Series(pd.array(column.to_numpy(), dtype="boolean" if kind == "bool" else None))
        if options.missing:
            column = column.mask(column.astype(str).isin(options.missing))
        columns[name] = column.rename(name)
    return pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows))


def _as_kind(column: pd.Series, kind: Kind, first_row: int, options: ReadOptions) -> pd.Series:
    """A column stored as another kind than the one wanted is read from its text."""
    if kind_of(column) == kind:
        return column
    texts = np.where(column.isna(), np.array(None), column.astype(str).str.replace("\0", "").to_numpy(object))
    batch = Batch.of(np.arange(len(column)) + first_row, texts[:, None].tolist(), 1)
    grid = Grid([Column(str(column.name))], iter([batch]), verbatim=True)
    return next(typed_chunks(grid, {str(column.name): kind}, options, [])).iloc[:, 0]
