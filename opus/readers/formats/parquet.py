"""Parquet, through pyarrow. Its columns come typed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from opus.readers.grid import CellBatch, CellGrid, Column, batch_rows, check_names, shorten
from opus.readers.source import ByteSource


def read(source: ByteSource) -> CellGrid:
    return read_grid(source.random_access(), source.notes)


def read_grid(file: Path | IO[bytes], notes: list[str]) -> CellGrid:
    from pyarrow.parquet import ParquetFile

    from opus.readers.parts import Parts, declared_schema

    if isinstance(file, Path):
        schema, read = (parts := Parts(file)).schema, parts.batches
    else:
        with _sound():
            table = ParquetFile(file, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
            schema, read = declared_schema(table.schema_arrow, table.metadata), table.iter_batches
    usable = set(usable_names(schema, notes))
    names = [field.name for field in schema if not _is_nested(field.type)]  # any of these can be copied

    def batches(start: int = 1) -> Iterator[CellBatch]:
        with _sound():
            for batch in filter(len, read(batch_size=batch_rows(len(names)), columns=names)):
                arrays = [batch[name].cast(schema.field(name).type) for name in names]
                yield CellBatch(np.arange(start, start := start + len(batch)), arrays)

    columns = [Column(name, stored=True, left_out=None if name in usable else "") for name in names]
    return CellGrid(columns, batches(), verbatim=True)


@contextmanager
def _sound() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"not a Parquet file, or a damaged one ({error})") from None


def _is_nested(kind: pa.DataType) -> bool:
    is_interval = getattr(kind, "extension_name", None) == "pandas.interval"
    return not is_interval and getattr(kind, "storage_type", kind).num_fields > 0


def usable_names(schema: pa.Schema, notes: list[str]) -> list[str]:
    stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = []
    for field in schema:
        if field.name in stored_index:
            notes.append(f"left out column {shorten(field.name)}: it is a pandas index")
        elif _is_nested(field.type) or "binary" in str(getattr(field.type, "storage_type", field.type)):
            notes.append(f"left out column {shorten(field.name)}: it holds {field.type}")
        else:
            names.append(field.name)
    check_names(names)
    return names
