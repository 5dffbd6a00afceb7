"""A Parquet file, or the part files of a folder, as one table. An error names the part at fault."""

import os
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import dataset, fs

from opus._util.progress import count_bar
from opus.data.convert import register_pandas_types
from opus.data.frames import blame
from opus.data.values import listing
from opus.readers.folders import key_values, keys_of, part_files

# In nanoseconds, Spark's INT96 for 9999-12-31 would wrap round to 1816.
_FORMAT = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us", page_checksum_verification=True)
_RESERVED = {"__filename", "__fragment_index", "__batch_index", "__last_in_fragment"}

register_pandas_types()


class Parts:
    """Reads only the footers. Parts come in the order of their paths; a folder key=value gives a column."""

    def __init__(self, path: Path, progress: bool | None = False) -> None:
        path.stat()  # the system's own error
        self.path = path.absolute()
        if not (files := part_files(self.path)):
            raise ValueError("the folder holds no Parquet file")
        self._stamps = {file: _stamp(file) for file in files}
        self.n_rows, schema, keys, system = 0, None, [], fs.LocalFileSystem()
        with count_bar(progress, total=len(files), desc="checking", unit="file") as show:
            for done, file in enumerate(files, 1):
                with self._blame(file):
                    part = _FORMAT.make_fragment(file, system)
                    own = declared_schema(part.physical_schema, part.metadata)
                self.n_rows += part.metadata.num_rows
                keys.append(keys_of(Path(file).relative_to(self.path), own.names, part.metadata.created_by))
                for name in keys[-1]:
                    own = own.append(pa.field(name, pa.null()))
                schema = own if schema is None else self._joined(schema, own, file)
                show(done)
        assert schema is not None
        self._keys = {}
        for name in {name: None for found in keys for name in found}:
            field = schema.field(name)
            with blame(f"the folders of column {name!r}"):
                values = key_values([found.get(name) for found in keys], field, schema.pandas_metadata)
            self._keys[name] = values
            schema = schema.set(schema.get_field_index(name), field.with_type(values.type))
        self.schema = schema
        self._places = {file: (place, keys[place]) for place, file in enumerate(files)}
        self._dataset = dataset.FileSystemDataset.from_paths(files, schema, _FORMAT, system)

    def __len__(self) -> int:
        return len(self._stamps)

    def batches(self, columns: list[str], **options: Any) -> Iterator[pa.RecordBatch]:
        """In order. `options` are those of an Arrow scanner."""
        if reserved := sorted(_RESERVED.intersection(columns)):
            raise ValueError(f"Arrow keeps the name {reserved[0]!r} for itself: exclude that column")
        self._check_unchanged()
        try:
            with self._blame(None):
                for batch, part in self._dataset.scanner(columns=columns, **options).scan_batches():
                    yield self._with_keys(batch, part.path)
        except ValueError:  # Arrow reads several parts at once, and seldom says which one failed.
            for part in self._dataset.get_fragments():
                with self._blame(part.path):
                    for _ in part.to_batches(self.schema, columns=columns):
                        pass
            raise
        self._check_unchanged()

    def _with_keys(self, batch: pa.RecordBatch, file: str) -> pa.RecordBatch:
        place, names = self._places[file]
        for at, field in enumerate(batch.schema):
            if field.name in names:
                batch = batch.set_column(at, field, self._keys[field.name].take(pa.repeat(place, len(batch))))
        return batch

    def _check_unchanged(self) -> None:
        """Columns are read at different times, and must be of the same rows."""
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise ValueError(f"{self._name(file)} has changed since it was opened")

    def _joined(self, schema: pa.Schema, own: pa.Schema, file: str) -> pa.Schema:
        """Types may differ only where one holds the other, as floats hold integers and any type gaps."""
        if own.equals(schema):
            return schema
        subject = f"{self._name(file)} does not match {self._name(next(iter(self._stamps)))}"
        for verb, these, others in ("lacks", schema, own), ("also has", own, schema):
            if odd := sorted(set(these.names) - set(others.names)):
                raise ValueError(f"{subject}: it {verb} {listing(odd)}")
        try:
            joined = pa.unify_schemas([schema, own], promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"{subject} ({error})") from None
        for field in (*schema, *own):
            if pa.types.is_decimal(field.type) and pa.types.is_floating(joined.field(field.name).type):
                raise ValueError(
                    f"{subject}: one has decimals in column {field.name!r}, and the other floats"
                )
        return joined

    def _name(self, file: str | None) -> str:
        return "it" if file is None or Path(file) == self.path else f"part {os.path.relpath(file, self.path)}"

    @contextmanager
    def _blame(self, file: str | None) -> Iterator[None]:
        try:
            yield
        except (MemoryError, PermissionError):
            raise
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).rpartition("': ")[2].split())
            if " not in range" in cause:
                raise ValueError(f"{self._name(file)} does not fit the other parts' type ({cause})") from None
            raise ValueError(f"{self._name(file)} is not a Parquet file, or is damaged ({cause})") from None


def declared_schema(schema: pa.Schema, footer: Any) -> pa.Schema:
    """What Arrow reads from a footer, set right where the file means something else."""
    for number in range(footer.num_columns):
        column = footer.schema.column(number)
        if (at := schema.get_field_index(column.path)) < 0:
            continue
        field = schema.field(at)
        if column.physical_type == "INT96" and not _is_local(footer, field.name):
            schema = schema.set(at, field.with_type(pa.timestamp("us", "UTC")))
        elif pa.types.is_dictionary(field.type) and field.type.ordered and not _has_order(footer, number):
            schema = schema.set(
                at, field.with_type(pa.dictionary(field.type.index_type, field.type.value_type))
            )
    return schema


def _is_local(footer: Any, name: str) -> bool:
    """INT96 counts from UTC's midnight, but for Impala and where Arrow has noted that there was no zone."""
    if stored := (footer.metadata or {}).get(b"ARROW:schema"):
        return not getattr(pa.ipc.read_schema(pa.py_buffer(b64decode(stored))).field(name).type, "tz", None)
    return footer.created_by.startswith("impala")


def _has_order(footer: Any, number: int) -> bool:
    """An order is kept in the dictionary page. Without one, Arrow numbers the levels as they occur."""
    groups = map(footer.row_group, range(footer.num_row_groups))
    return all(group.column(number).has_dictionary_page for group in groups if group.num_rows)


def _stamp(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns
