"""Excel workbooks (.xlsx), through openpyxl."""

import datetime
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from opus._util.extras import import_extra
from opus.data.values import listing
from opus.readers.grid import Column, Grid, batch_rows, shorten
from opus.readers.options import ReadOptions
from opus.readers.sheet import SAMPLE_ROWS, Records, find_table
from opus.readers.source import Source

MAX_CELLS = 100_000_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read(source: Source, options: ReadOptions, notes: list[str]) -> Grid:
    stream = source.random_access()
    with _workbook(stream, values=True) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
        title = options.sheet if options.sheet is not None else _largest_sheet(workbook)
        rows = list(_rows(workbook[title])) if title in titles else None
    if rows is None:
        raise ValueError(f"there is no sheet {title!r}; the sheets are {listing(titles)}")
    if options.sheet is None and len(titles) > 1:
        others = listing([other for other in titles if other != title])
        notes.append(f"read sheet {shorten(title)}; sheet= chooses another ({others})")
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise ValueError(f"sheet {shorten(title)} spans more than {MAX_CELLS:,} cells; save it as CSV")
    _check_formulas(stream, title, rows)
    grid = find_table(_records(rows, width, options), options, notes)
    columns = [_typed(column, rows, position) for position, column in enumerate(grid.columns)]
    return replace(grid, columns=columns, usual_decimal=None)


@contextmanager
def _workbook(stream: IO[bytes], *, values: bool) -> Iterator[Any]:
    openpyxl = import_extra("openpyxl", "excel", "Reading Excel")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles and extensions, which are not read
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=values)) as workbook:
                yield workbook
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise
        raise ValueError(f"not an .xlsx workbook, or a damaged one ({error})") from None


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for row in sheet.iter_rows(values_only=True):
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        yield tuple(row[:end])


def _largest_sheet(workbook: Any) -> str:
    """The first sheet, unless another is far larger, as data is beside notes."""
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"] or workbook.worksheets
    sizes = [sum(map(len, islice(_rows(sheet), SAMPLE_ROWS))) for sheet in sheets]
    return next(sheet.title for sheet, size in zip(sheets, sizes, strict=True) if 2 * size >= max(sizes))


def _check_formulas(stream: IO[bytes], title: str, rows: list[tuple[Any, ...]]) -> None:
    """A workbook that no spreadsheet has opened holds formulas without results; they are not gaps."""
    filled = Counter(position for row in rows for position, value in enumerate(row) if value is not None)
    only_named = [position for position, count in filled.items() if count == 1]
    if not only_named:
        return
    with _workbook(stream, values=False) as workbook:
        written = list(_rows(workbook[title]))
    for position in only_named:
        if sum(position < len(row) and row[position] is not None for row in written) > 1:
            raise ValueError(
                f"the formulas in column {position + 1} have no saved results; "
                "open the workbook in a spreadsheet and save it again"
            )


def _records(rows: list[tuple[Any, ...]], width: int, options: ReadOptions) -> Iterator[Records]:
    size = max(batch_rows(width), 5 * SAMPLE_ROWS)
    for start in range(options.skip_rows or 0, len(rows), size):
        texts = [[*map(_text, row), *[""] * (width - len(row))] for row in rows[start : start + size]]
        yield Records(list(range(start + 1, start + 1 + len(texts))), texts)


def _text(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text  # a stored number is never ambiguous
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("\0", "")


def _typed(column: Column, rows: list[tuple[Any, ...]], position: int) -> Column:
    """Stored numbers say nothing about the decimal mark in other columns' text, so they count as declared."""
    cells = [row[position] for row in rows if position < len(row) and row[position] is not None]
    first = next((i for i, cell in enumerate(cells) if type(cell) in (int, float)), None)
    below_name = first is not None and (first == 0 or str(cells[first - 1]).strip() == column.name)
    if below_name and not column.kind and all(type(cell) in (int, float) for cell in cells[first:]):
        return replace(column, kind="number")
    return column
