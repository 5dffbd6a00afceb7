"""A Parquet table that is read one column at a time."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from opus._util.text import counted
from opus.data.convert import with_one_order
from opus.data.frames import blame
from opus.data.sources import Frame, Source, Work, as_list
from opus.data.values import listing, no_column
from opus.readers.formats.parquet import usable_names
from opus.readers.parts import Parts
from opus.readers.values.stored import to_series

FEW_CELLS = 2**23  # so many may always be read together


def scan(
    path: str | os.PathLike[str], *, missing: str | Collection[Any] = (), progress: bool | None = None
) -> "Scan":
    """A Parquet file or folder as a table that stays on disk, for a search, segments or a learner.

    Name the outcome as a column: `opus.search(opus.scan("events/"), "label")`. Columns are read one at a
    time, and only their codes are kept. The rules are those from `opus.read_table(path)`.

    Parameters
    ----------
    path : a file, or a folder of part files, in which subfolders such as year=2024 give further columns.
    missing : further texts or numbers that mean a missing value.
    progress : None shows a bar after a second of checking the parts, on a terminal or in a notebook.
    """
    notes: list[str] = []
    with blame(os.fspath(path)):
        parts = Parts(Path(path).expanduser(), progress)
        names = usable_names(parts.schema, notes)
    marks = (missing,) if isinstance(missing, str) else tuple(map(str, missing))
    return Scan(os.fspath(path), tuple(names), tuple(notes), parts, marks)


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """`scan[name]` reads a column as a pandas Series.

    `scan[names]`, `scan.drop(names)` and `scan[rows]`, with an array of flags or positions, are scans again.
    """

    path: str
    columns: tuple[str, ...]
    notes: tuple[str, ...]  # on the columns that cannot be used
    _parts: Parts
    _missing: tuple[str, ...]
    _rows: np.ndarray | None = None  # of the files

    def __len__(self) -> int:
        return self._parts.n_rows if self._rows is None else len(self._rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} in {counted(len(self._parts), 'file')}"
        return "\n".join([f"<Scan of {self.path}: {size}; columns {listing(self.columns)}>", *self.notes])

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return next(self._read(self._known([key])))
        if isinstance(key, list) and all(isinstance(name, str) for name in key):
            return replace(self, columns=self._known(key))
        rows = (
            np.arange(len(self), dtype=np.min_scalar_type(-len(self))) if self._rows is None else self._rows
        )[key]
        if rows.ndim != 1:
            raise TypeError(
                f"a scan takes a column's name, a list of names or an array of rows, not {key!r:.40}"
            )
        return replace(self, _rows=rows)

    def drop(self, columns: str | Collection[str]) -> "Scan":
        """The scan without these columns."""
        dropped = set(self._known(as_list(columns)))
        return replace(self, columns=tuple(name for name in self.columns if name not in dropped))

    def head(self, n: int = 5) -> pd.DataFrame:
        """The first rows."""
        return pd.DataFrame({series.name: series for series in self._read(self.columns, n)})

    def _known(self, names: list[str]) -> tuple[str, ...]:
        if absent := [name for name in names if name not in self.columns]:
            raise no_column(absent[0], self.columns)
        return tuple(dict.fromkeys(names))

    def _is_text(self, name: str) -> bool:
        return self._parts.schema.field(name).type in (pa.string(), pa.large_string())

    def _read(self, names: Sequence[str], n_rows: int | None = None) -> Iterator[pd.Series]:
        """These columns or their first rows, in one pass over the files."""
        rows = None if self._rows is None else self._rows[:n_rows]
        n_needed = n_rows if rows is None or n_rows is None else int(rows.max(initial=0)) + 1
        ahead = {} if n_rows is None else {"fragment_readahead": 1, "batch_readahead": 1}
        chunks: dict[str, list[pa.Array]] = {name: [] for name in names}
        # As a dictionary, text that repeats takes four bytes a row.
        texts, n_read = set(filter(self._is_text, names if n_rows is None else ())), 0
        with blame(self.path):
            for batch in self._parts.batches(list(names), **ahead):
                for name, chunk in zip(names, batch.columns, strict=True):
                    chunks[name].append(chunk.dictionary_encode() if name in texts else chunk)
                if n_needed is not None and (n_read := n_read + len(batch)) >= n_needed:
                    break
        for name in names:
            array = pa.chunked_array(chunks.pop(name) or [pa.array([], self._parts.schema.field(name).type)])
            array = with_one_order(array)  # before `take` joins the chunks
            series = to_series(array[:n_rows] if rows is None else array.take(rows), self._missing)
            del array
            pa.default_memory_pool().release_unused()
            series.name = name
            yield series
            del series

    def _as_frame(self) -> Frame:
        return Frame(self.columns, len(self), lambda place: self[self.columns[place]], _Files(self))


class _Files(Source):
    lazy = True

    def __init__(self, table: Scan) -> None:
        self._table = table

    def head(self, frame: Frame, position: int, n_rows: int) -> pd.Series:
        return next(self._table._read([self._table.columns[frame.place(position)]], n_rows))

    def each(self, frame: Frame, work: Work, positions: Sequence[int]) -> Iterator[Any]:
        """A pass costs each file time in proportion to its width, so a wide table gets some 16 passes in all.

        Long text is read alone, and only if its first rows do not show it to be an identifier.
        """
        table, n_stored = self._table, max(self._table._parts.n_rows, 1)
        size = max(FEW_CELLS // n_stored, len(positions) // 16, 1)
        for first in range(0, len(positions), size):
            names = {at: table.columns[frame.place(at)] for at in positions[first : first + size]}
            together = [
                name for name in names.values() if 32 * n_stored <= FEW_CELLS or not table._is_text(name)
            ]
            columns = table._read(together)
            for position, name in names.items():
                if name in together:
                    yield work(
                        Frame(frame.names, frame.n_rows, {position: next(columns)}.__getitem__), position
                    )
                else:
                    yield work(frame, position)
