"""A Parquet file, or the part files of a folder, as one table. An error names the part at fault."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import dataset, fs

from opus._util.progress import count_bar
from opus.data.values import listing

# In nanoseconds, Spark's INT96 for 9999-12-31 would wrap round to 1816.
_FORMAT = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us", page_checksum_verification=True)
_RESERVED = {"__filename", "__fragment_index", "__batch_index", "__last_in_fragment"}


class Parts:
    """Reads only the footers. Parts come in the order of their paths; a folder key=value gives a column."""

    def __init__(self, path: Path, progress: bool | None = False) -> None:
        path.stat()  # the system's own error
        self.path = path.absolute()
        files = dataset.dataset(self.path, pa.schema([]), _FORMAT)
        if not files.files:
            raise ValueError("the folder holds no Parquet file")
        self._stamps = {file: _stamp(file) for file in files.files}
        self.n_rows, schema = 0, None
        with count_bar(progress, total=len(files.files), desc="checking", unit="file") as show:
            for done, part in enumerate(files.get_fragments(), 1):
                with self._blame(part.path):
                    own, self.n_rows = part.physical_schema, self.n_rows + part.metadata.num_rows
                schema = own if schema is None else self._joined(schema, own, part.path)
                show(done)
        assert schema is not None
        keys = dataset.FileSystemFactoryOptions(self.path.as_posix(), dataset.HivePartitioning.discover())
        with self._blame(None):
            factory = dataset.FileSystemDatasetFactory(fs.LocalFileSystem(), files.files, _FORMAT, keys)
            for key in factory.inspect_schemas()[-1]:
                schema = schema if key.name in schema.names else schema.append(key)
            self.schema, self._dataset = schema, factory.finish(schema)

    def __len__(self) -> int:
        return len(self._stamps)

    def batches(self, columns: list[str], **options: Any) -> Iterator[pa.RecordBatch]:
        """In order. `options` are those of an Arrow scanner."""
        if reserved := sorted(_RESERVED.intersection(columns)):
            raise ValueError(f"Arrow keeps the name {reserved[0]!r} for itself: exclude that column")
        self._check_unchanged()
        try:
            with self._blame(None):
                yield from self._dataset.to_batches(columns=columns, **options)
        except ValueError:  # Arrow reads several parts at once, and seldom says which one failed.
            for part in self._dataset.get_fragments():
                with self._blame(part.path):
                    for _ in part.to_batches(self.schema, columns=columns):
                        pass
            raise
        self._check_unchanged()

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
            return pa.unify_schemas([schema, own], promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"{subject} ({error})") from None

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
            raise ValueError(f"{self._name(file)} is not a Parquet file, or is damaged ({cause})") from None


def _stamp(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns
