"""Excel workbooks (.xlsx), through openpyxl."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import IO, Any

import pyarrow as pa

from opus._util.extras import import_extra
from opus.data.values import listing
from opus.readers.grid import CellBatch, CellGrid, shorten
from opus.readers.sheet import SAMPLE_ROWS, find_table
from opus.readers.source import ByteSource
from opus.readers.values.dates import ISO_COLUMN, iso_spellings
from opus.readers.values.inference import BLANKS, MISSING_WORDS
from opus.readers.values.numbers import parse_number

MAX_CELLS = 100_000_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_ESCAPE = re.compile("_x(00[01][0-9A-F])_")  # for control characters
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)')


class Code(str):
    """What a cell that is formatted as text holds."""


class Percent(float):
    """A number that is shown as a percentage."""


class Formula(int):
    """Stands for a formula's result that was not saved."""


def read(source: ByteSource) -> CellGrid:
    stream, options = source.random_access(), source.options
    with _workbook(stream, values=False) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
        title = options.sheet if options.sheet is not None else options.usual.get("sheet", "")
        if options.sheet is None and title not in titles:
            title = _largest_sheet(workbook)
        rows = list(_rows(workbook[title])) if title in titles else None
        merged = _merged_ranges(workbook[title]) if rows else []
    if rows is None:
        raise ValueError(f"there is no sheet {title!r}; the sheets are {listing(titles)}")
    if options.sheet is None and len(titles) > 1:
        others = listing([other for other in titles if other != title])
        source.notes.append(f"read sheet {shorten(title)}; sheet= chooses another ({others})")
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise ValueError(f"sheet {shorten(title)} spans more than {MAX_CELLS:,} cells; save it as CSV")
    rows = [row + [None] * (width - len(row)) for row in rows]
    _fill_results(stream, title, rows)
    for left, top, _, bottom in merged:  # a cell merged downwards holds for each of its rows
        for row in rows[top:bottom]:
            row[left - 1 : left] = rows[top - 1][left - 1 : left]
    records = [(line, list(map(_text, row))) for line, row in enumerate(rows, 1)][options.skip_rows :]
    grid = find_table(records, iter(()), source)
    batches = list(grid.batches)
    for position in range(len(grid.columns) if batches else 0):
        _use_stored_types(grid, batches, rows, position, {*options.missing})
    return replace(grid, batches=iter(batches), usual_decimal=None)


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


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for cells in sheet.iter_rows():
        row = list(map(_value, cells))
        while row and row[-1] is None:
            row.pop()
        yield row


def _value(cell: Any) -> Any:
    if cell.data_type == "f":
        return Formula()
    if type(value := cell.value) not in (int, float, str):
        return "" if cell.data_type == "str" and value is None else value  # a formula's empty result
    if (style := cell.number_format) == "@" or (type(value) is str and cell.style_array.quotePrefix):
        return Code(value)
    if type(value) is str or style == "General":
        return value
    if "%" in re.sub(r'"[^"]*"|[\\_].', "", style):
        return Percent(value)
    if (template := _zero_padding(style)) and value >= 0 and value % 1 == 0:
        n_places = template.count("{}")
        digits = str(int(value)).zfill(n_places)
        return template.format(digits[: 1 - n_places], *digits[1 - n_places :])
    return value


@lru_cache(256)
def _zero_padding(style: str) -> str | None:
    """A format such as 00000 or 000-00-0000, with {} for each digit; None for any other."""
    parts = _FORMAT_PART.findall(style.partition(";")[0])
    if not re.fullmatch(r"[- ()/]*(0[- ()/]*){2,}", "".join(bare for *_, bare in parts)):
        return None
    texts = ("{}" if part[2] == "0" else re.sub("[{}]", r"\g<0>\g<0>", "".join(part)) for part in parts)
    return "".join(texts)


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """openpyxl lists them only if it holds an object for every cell."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:
        return [range_boundaries(cells.decode()) for cells in _MERGED.findall(xml.read())]


def _largest_sheet(workbook: Any) -> str:
    """The first sheet, unless another is far larger, as data is beside notes."""
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"] or workbook.worksheets
    sizes = [sum(map(len, islice(_rows(sheet), SAMPLE_ROWS))) for sheet in sheets]
    return next(sheet.title for sheet, size in zip(sheets, sizes, strict=True) if 2 * size >= max(sizes))


def _fill_results(stream: IO[bytes], title: str, rows: list[list[Any]]) -> None:
    """Programs save formulas with no result or, as XlsxWriter does, with 0 and a request to calculate."""
    places = [(i, j) for i, row in enumerate(rows) for j, value in enumerate(row) if type(value) is Formula]
    if not places:
        return
    with _workbook(stream, values=True) as workbook, zipfile.ZipFile(stream) as archive:
        saved = list(_rows(workbook[title]))
        book = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
    results = {(i, j): saved[i][j] for i, j in places if j < len(saved[i]) and saved[i][j] is not None}
    if any(results.values()) or not re.search(rb"fullCalcOnLoad=.(1|true)", book):
        for (i, j), result in results.items():
            rows[i][j] = result


def _use_stored_types(
    grid: CellGrid, batches: list[CellBatch], rows: list[list[Any]], position: int, marks: set[str]
) -> None:
    """Stored numbers say nothing about the decimal mark in other columns' text, so they count as declared."""
    column = grid.columns[position]
    cells = {line: rows[line - 1][position] for batch in batches for line in batch.lines.tolist()}
    if line := next((line for line, cell in cells.items() if type(cell) is Formula), None):
        raise ValueError(
            f"the formulas in column {position + 1} have no saved results, first on line {line}; "
            "open the workbook in a spreadsheet and save it again"
        )
    types = {type(cell) for cell in cells.values() if cell not in (None, "")}
    if types and types <= {int, float, Percent, datetime.timedelta} and not column.kind:
        grid.columns[position] = replace(column, kind="number")
    if are_codes := types & {Code, str} and not column.kind and _are_codes(list(cells.values())):
        note = f"the sheet holds it as text; numeric={[column.name]} reads it as numbers"
        grid.columns[position] = replace(column, kind="text", notes=(note,))
    words = (
        {cell.strip() for cell in cells.values() if isinstance(cell, str)} - marks - BLANKS - MISSING_WORDS
    )
    if are_codes or (float in types and not all(map(parse_number, words))):
        for batch in batches:
            shown = [_text(cells[line], as_code=True) for line in batch.lines.tolist()]
            batch.texts[position] = pa.array(shown, pa.string())
    elif Percent in types and not any(cell for cell in cells.values() if type(cell) in (int, float)):
        for batch in batches:  # 7% is 7, as in the same sheet saved as CSV
            shown = [_text(cells[line], percent=True) for line in batch.lines.tolist()]
            batch.texts[position] = pa.array(shown, pa.string())


def _are_codes(cells: list[Any]) -> bool:
    """Whether most cells are formatted as text, or two texts such as 1.1 and 1.10 would become one number.

    Programs also save measurements as texts, without that format. Words and ISO dates need no protection.
    """
    cells = [cell for cell in cells if cell not in (None, "")]
    texts = {_text(cell, as_code=True).strip() for cell in cells}
    n_codes = sum(type(cell) is Code for cell in cells)
    if 2 * n_codes > len(cells):
        has_measures = any(parse_number(text) or iso_spellings(text) for text in texts)
        return has_measures and not ISO_COLUMN.fullmatch("\0".join(texts) + "\0")
    if not n_codes and not all(type(cell) is str for cell in cells):
        return False
    plain = [text for text in texts if re.fullmatch(r"\d+\.\d+", text)]
    return len(set(map(Decimal, plain))) < len(plain)


def _text(value: object, *, percent: bool = False, as_code: bool = False) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float | int) and not isinstance(value, bool):
        text = format(Decimal(repr(value)).scaleb(2), "f") if percent else repr(value).removesuffix(".0")
        # A stored number is never ambiguous.
        return (
            text + ("0" if _LIKE_THOUSANDS.fullmatch(text) and not as_code else "") + ("%" if percent else "")
        )
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), "" if value is None else str(value))
    return text.replace("\r\n", "\n").replace("\0", "")
