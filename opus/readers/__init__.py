"""Read a table from a file.

A reader per format turns bytes into a `CellGrid` of text; an `Assembler` types its columns.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from opus.data.values import Name
from opus.readers.detect import detect_format
from opus.readers.formats import arff, c45, delimited, excel, parquet
from opus.readers.grid import CellGrid, Kind
from opus.readers.options import ReadOptions
from opus.readers.source import FileLike, name_of, open_source, plain_path
from opus.readers.values.assemble import Assembler

_READERS = {"csv": delimited.read, "orange": delimited.read, "excel": excel.read, "parquet": parquet.read}
_READERS |= {"arff": arff.read, "keel": arff.read_keel, "c45": c45.read}


def read_table(
    path: FileLike,
    *,
    file_format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    skip_footer: int = 0,
    sheet: str | None = None,
    date_order: str | None = None,
    first_year: int | None = None,
    missing: str | Collection[str] = (),
    categorical: str | Collection[str | int] | None = None,
    numeric: str | Collection[str | int] | None = None,
    pad_rows: bool = False,
    labels: str | Collection[str | int] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Parquet, Excel, ARFF, KEEL, Orange .tab or C4.5 into a typed DataFrame.

    Whatever is left at None is worked out from the file. Where the file allows two readings, a
    ValueError names the line and the argument that settles it.

    Parameters
    ----------
    path : path, "-" for standard input, an open file, or a Parquet folder; it may be compressed.
    file_format : "csv", "parquet", "excel", "arff", "keel", "orange" or "c45".
    separator : one character, "tab", or "space" for runs of spaces and tabs.
    decimal : "." or ","; settles numbers such as 1.234 and 1,234.
    encoding : the name of a Python codec.
    header : whether the table's first row names its columns.
    skip_rows : the number of lines above the table.
    skip_footer : the number of filled rows below it.
    sheet : the name of a workbook's sheet.
    date_order : "dmy" or "mdy"; settles dates such as 01/02/2024.
    first_year : the earliest year that a two-digit year can mean; settles dates such as 31/01/55.
    missing : further texts or numbers that mean a missing value.
    categorical : names or positions of columns to read as categories, or "all".
    numeric : the same, for columns to read as numbers although they look like codes, as 007 does.
    pad_rows : whether any row may lack its last cells.
    labels : the labels to keep, or "all", where the file declares several; by default one is kept.

    Returns
    -------
    A DataFrame whose `attrs` hold "label" and "weights", the columns that the file declares as such
    (or None), and "notes", on what was assumed or left out. A declared label is the last column.
    """
    missing = [missing] if isinstance(missing, str) else list(map(str, missing))
    options = ReadOptions(**{name: value for name, value in locals().items() if name != "path"})
    return read_whole(path, options)[0]


def read_whole(file: FileLike, options: ReadOptions) -> tuple[pd.DataFrame, dict[str, object]]:
    """The table, and the decimal mark, order of dates and units that were found in it."""
    notes: list[str] = []
    with _opened(file, options, notes) as grid:
        return Assembler(grid, options, notes).whole()


def read_chunks(
    file: FileLike, kinds: Mapping[Name, Kind], options: ReadOptions, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The named columns as the given kinds, in chunks whose size does not grow with the file."""
    with _opened(file, options, notes) as grid:
        yield from Assembler(grid, options, notes).chunks(kinds)


@contextmanager
def _opened(file: FileLike, options: ReadOptions, notes: list[str]) -> Iterator[CellGrid]:
    """Errors raised within get the file's name."""
    try:
        path = Path(file).expanduser() if isinstance(file, str | os.PathLike) and file != "-" else None
        if path and path.is_dir():
            options.check_apply_to("parquet")
            yield parquet.read_grid(path, notes)
            return
        if path and path.is_file() and plain_path(path).suffix.lower() == ".names":
            if (data := c45.sibling(path, ".data")) is None:
                raise ValueError("a .names file holds no rows, and there is no .data file beside it")
            file = data
        with open_source(file, options, notes) as source:
            if not source.head:
                raise ValueError("the file is empty")
            file_format = options.file_format or detect_format(source)
            options.check_apply_to(file_format)
            yield _READERS[file_format](source)
    except ValueError as error:
        raise ValueError(f"{name_of(file)}: {error}") from None
