"""Read a table from a file.

A reader per format turns bytes into a `Grid` of text; `assemble` types its columns.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from opus.data.values import Name
from opus.readers.detect import detect_format
from opus.readers.formats import arff, c45, delimited, excel, keel, parquet
from opus.readers.grid import Kind
from opus.readers.options import ReadOptions
from opus.readers.source import FileLike, Source, name_of, open_source, plain_path
from opus.readers.values import assemble

_GRID_READERS = {
    "csv": delimited.read,
    "excel": excel.read,
    "arff": arff.read,
    "keel": keel.read,
    "orange": delimited.read,
    "c45": c45.read,
}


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
    missing: str | Collection[str] = (),
    categorical: str | Collection[str | int] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Parquet, Excel, ARFF, KEEL, Orange .tab or C4.5 into a typed DataFrame.

    Whatever is left at None is worked out from the file. Where the file allows two readings, a
    ValueError names the line and the argument that settles it.

    Parameters
    ----------
    path : path, "-" for standard input, or an open file; gzip, bzip2 and xz are unpacked.
    file_format : "csv", "parquet", "excel", "arff", "keel", "orange" or "c45".
    separator : one character, "tab", or "space" for runs of spaces and tabs.
    decimal : "." or ","; settles numbers such as 1.234 and 1,234.
    encoding : the name of a Python codec.
    header : whether the table's first row names its columns.
    skip_rows : the number of lines above the table.
    skip_footer : the number of filled rows below it.
    sheet : the name of a workbook's sheet.
    date_order : "dmy" or "mdy"; settles dates such as 01/02/2024.
    missing : further texts that mean a missing value.
    categorical : names or positions of columns to read as categories, or "all".

    Returns
    -------
    A DataFrame whose `attrs` hold "label" and "weights", the columns that the file declares as such
    (or None), and "notes", on what was assumed or left out. A declared label is the last column.
    """
    if isinstance(categorical, str) and categorical != "all":
        categorical = [categorical]
    options = ReadOptions(
        file_format=file_format,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        skip_footer=skip_footer,
        sheet=sheet,
        date_order=date_order,
        missing=[missing] if isinstance(missing, str) else [str(value) for value in missing],
        categorical=()
        if categorical is None
        else categorical
        if isinstance(categorical, str)
        else list(categorical),
    )
    return read_whole(path, options)


def read_whole(file: FileLike, options: ReadOptions) -> pd.DataFrame:
    notes: list[str] = []
    with _opened(file, options, notes) as (source, file_format):
        if file_format == "parquet":
            frame = parquet.whole_frame(source, options, notes)
        else:
            frame = assemble.whole_frame(_GRID_READERS[file_format](source, options, notes), options, notes)
        if frame.columns.empty:
            raise ValueError("no column is left to use")
    frame.attrs = {"label": None, "weights": None, **frame.attrs, "notes": tuple(notes)}
    return frame


def read_chunks(
    file: FileLike, kinds: Mapping[Name, Kind], options: ReadOptions, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The named columns as the given kinds, in chunks whose size does not grow with the file."""
    with _opened(file, options, notes) as (source, file_format):
        if file_format == "parquet":
            yield from parquet.chunks(source, kinds, options)
        else:
            grid = _GRID_READERS[file_format](source, options, notes)
            yield from assemble.typed_chunks(grid, kinds, options, notes)


@contextmanager
def _opened(file: FileLike, options: ReadOptions, notes: list[str]) -> Iterator[tuple[Source, str]]:
    """The source and its format. Errors raised within get the file's name."""
    try:
        if isinstance(file, str | os.PathLike) and _is_names_file(Path(file)):
            data = c45.sibling(Path(file), ".data")
            if data is None:
                raise ValueError("a .names file holds no rows, and there is no .data file beside it")
            file = data
        with open_source(file) as source:
            if not source.head:
                raise ValueError("the file is empty")
            file_format = options.file_format or detect_format(source, options, notes)
            options.check_apply_to(file_format)
            yield source, file_format
    except ValueError as error:
        raise ValueError(f"{name_of(file)}: {error}") from None


def _is_names_file(path: Path) -> bool:
    return path.is_file() and plain_path(path).suffix.lower() == ".names"
