"""Find the table on a sheet made for people: below titles, above totals, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from opus.data.readers import orange
from opus.data.readers.cells import tidy
from opus.data.readers.dates import iso_spellings
from opus.data.readers.grid import Batch, Column, Grid, check_names, shorten
from opus.data.readers.inference import BLANKS, MISSING_WORDS
from opus.data.readers.numbers import parse_number
from opus.data.readers.options import ReadOptions

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 50
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого):?", re.IGNORECASE
)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]\S{0,11}")

Record = tuple[int, list[str]]


class Records(NamedTuple):
    """Rows of any length, as a file has them."""

    lines: list[int]
    rows: list[list[str]]


def find_table(
    groups: Iterator[Records | Batch], options: ReadOptions, notes: list[str], *, is_orange: bool = False
) -> Grid:
    """The columns and the rows below their names.

    The first group is the sample to judge by, and a group that is already a Batch is never the last.
    """
    first = next(groups, Records([], []))
    assert isinstance(first, Records)
    sample = _sample(first)
    if not sample:
        raise ValueError(
            "the file is empty" if not options.skip_rows else "no rows are left after those skipped"
        )
    if options.skip_rows is None and (start := _table_start([row for _, row in sample])):
        title = shorten(" ".join(filter(None, sample[0][1])))
        sample = sample[start:]
        notes.append(f"the table starts on line {sample[0][0]}; left out what is above it ({title})")
    columns, n_header_rows = _read_header(sample, options, notes)
    label = weights = None
    below = [row for _, row in sample[1:]]
    if n_header_rows and (declared := orange.read_header(columns, below, expected=is_orange)):
        columns, n_rows, label, weights = declared
        n_header_rows += n_rows
    elif n_header_rows and len(below) > 1 and _is_units_row(below[0], below[1:]):
        notes.append(f"left out line {sample[1][0]}: it holds units")
        n_header_rows += 1
    last_header_line = sample[n_header_rows - 1][0] if n_header_rows else sample[0][0] - 1
    start = int(np.searchsorted(first.lines, last_header_line, side="right"))
    body = _without_footer(chain([Records(first.lines[start:], first.rows[start:])], groups), options, notes)
    return Grid(columns, (_rectangular(group, columns, options) for group in body), label, weights)


def _sample(group: Records) -> list[Record]:
    sample = []
    for line, row in zip(*group, strict=True):
        if any(cells := [tidy(cell) for cell in row]):
            sample.append((line, cells))
            if len(sample) == SAMPLE_ROWS:
                break
    return sample


def _is_blank(cell: str) -> bool:
    return cell in BLANKS or cell in MISSING_WORDS


def _is_measure(cell: str) -> bool:
    return bool(parse_number(cell) or iso_spellings(cell) or cell.lower() in ("true", "false"))


def _cells_below(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and not _is_blank(row[position])]


def _are_measures(cells: list[str]) -> bool:
    """Nearly all: a units row or a slip must not hide the kind of a column."""
    allowed = 0 if len(cells) < 3 else max(len(cells) // 20, 1)
    words = (count for cell, count in Counter(cells).items() if not _is_measure(cell))
    return bool(cells) and all(n_words <= allowed for n_words in accumulate(words))


def _votes(top: list[str], below: list[list[str]]) -> Counter[str]:
    """What each cell of `top` looks like beside the cells below it."""
    others = [row for row in below if row != top]
    if len(top) > 1 and len(others) > 0.7 * len(below):  # joined files repeat their header, now and then
        below = others
    votes: Counter[str] = Counter()
    for position, cell in enumerate(top[:SAMPLE_ROWS]):
        cells = _cells_below(below, position)
        if _is_blank(cell) or not cells:
            continue
        if _are_measures(cells) and (_is_measure(cell) or cell not in cells):
            votes["measure" if _is_measure(cell) else "word over measures"] += 1
        elif cell in cells:
            votes["repeated"] += 1
        elif len(set(cells)) <= len(cells) / 2:
            # Where many rows brought no value only once, a data row would hardly bring a new one.
            votes["new word"] += 3 if len(cells) >= 20 and min(Counter(cells).values()) > 1 else 1
    return votes


def _table_start(rows: list[list[str]]) -> int:
    """How many rows of titles, export details or group names come before the table."""
    filled = [{position for position, cell in enumerate(row) if cell} for row in rows]
    used = set().union(*filled[len(rows) // 2 :])
    tops = range(min(len(rows), _MOST_TITLE_ROWS))
    full = next((i for i in tops if filled[i] >= used), None)
    if full == 0:
        return 0
    if full:
        votes = _votes(rows[full], rows[full + 1 :])
        if votes["word over measures"] + votes["new word"] and not votes["repeated"] + votes["measure"]:
            return full
    # The header may lack a name, or there may be none: then only lone texts and comments are titles.
    return next((i for i in tops if i == full or not (filled[i] == {0} or rows[i][0].startswith("# "))), 0)


def _has_header(top: list[str], below: list[list[str]]) -> bool | None:
    """Whether `top` names the columns; None if it could as well be data."""
    votes = _votes(top, below)
    like_data = votes["measure"] + votes["repeated"]
    words, names = votes["word over measures"], votes["new word"]
    if not like_data or words > votes["repeated"] or (not votes["measure"] and (words or names >= like_data)):
        return True
    whole = [int(cell) for cell in top if cell.isdecimal() and len(cell) < 10]
    if len(whole) == votes["measure"] > 1 and all(b == a + 1 for a, b in pairwise(whole)):
        # Years, or pandas' 0, 1, 2; among small whole numbers such a run can also be chance.
        above_fractions = len(whole) > 2 and any("." in cell for cell in below[0])
        return True if names or above_fractions or len(whole) > 6 else None
    return False if not words + names and like_data > len(top) / 2 else None


def _read_header(sample: list[Record], options: ReadOptions, notes: list[str]) -> tuple[list[Column], int]:
    """The columns, and how many of the sample's rows describe them."""
    (line, top), below = sample[0], [row for _, row in sample[1:]]
    header = _has_header(top, below) if options.header is None else options.header
    if header is None:
        raise ValueError(
            f"line {line} could be column names or data; "
            f"give {options.spell('header', True)} or {options.spell('header', False)}"
        )
    if not header:
        if options.header is None:
            notes.append(
                f"line {line} is data, not column names; {options.spell('header', True)} overrides that"
            )
        numbered = [Column(f"column_{position + 1}") for position in range(len(top))]
        return [replace(column, unnamed=not top[i] and i > 0) for i, column in enumerate(numbered)], 0
    columns = [Column(name or f"column_{i + 1}", unnamed=not name) for i, name in enumerate(top)]
    advice = f"rename one or, if line {line} is data, give {options.spell('header', False)}"
    check_names((column.name for column in columns), advice)
    return columns, 1


def _is_units_row(row: list[str], below: list[list[str]]) -> bool:
    if {*row} <= {"", "-"}:
        return not any("-" in other for other in below)
    n_units = 0
    for position, cell in enumerate(row):
        if _is_blank(cell):
            continue
        cells = _cells_below(below, position)
        if not _UNIT.fullmatch(cell) or _is_measure(cell) or cell in cells:
            return False
        if _are_measures(cells):
            n_units += 1
        elif cell[0] not in "([":
            return False
    return n_units > 0


def _without_footer(
    groups: Iterator[Records | Batch], options: ReadOptions, notes: list[str]
) -> Iterator[Records | Batch]:
    """Hold back the end of the file, so as to drop what the user skips, a code fence and a totals row."""
    held = Records([], [])
    for group in groups:
        if isinstance(group, Batch):
            yield from (held, group)
            held = Records([], [])
            continue
        lines, rows = held.lines + group.lines, held.rows + group.rows
        cut = max(_end_of_filled(rows) - options.skip_footer - SAMPLE_ROWS, 0)
        held = Records(lines[cut:], rows[cut:])
        if cut:
            yield Records(lines[:cut], rows[:cut])
    lines, rows = held
    end = len(rows)
    for _ in range(min(options.skip_footer, end)):
        end = max(_end_of_filled(rows[:end]) - 1, 0)
    last = _end_of_filled(rows[:end]) - 1
    if last > 0 and rows[last] == ["```"]:
        end = last
    elif last > 0 and _is_totals_row(rows[last], rows[:last]):
        notes.append(f"left out line {lines[last]}: it holds totals")
        end = last
    yield Records(lines[:end], rows[:end])


def _end_of_filled(rows: list[list[str]]) -> int:
    end = len(rows)
    while end and not "".join(rows[end - 1]).strip():
        end -= 1
    return end


def _is_totals_row(row: list[str], above: list[list[str]]) -> bool:
    """The word "Total", new to its column, and otherwise only numbers after it or gaps."""
    cells = [tidy(cell) for cell in row]
    words = [position for position, cell in enumerate(cells) if cell and not parse_number(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]]):
        return False
    return any(cells[words[0] + 1 :]) and row[words[0]] not in _cells_below(above, words[0])


def _rectangular(group: Records | Batch, columns: list[Column], options: ReadOptions) -> Batch:
    """Rows may differ in length only by empty cells that belong to no named column."""
    width = len(columns)
    if isinstance(group, Batch):
        if len(group.pieces) == width:
            return group
        group = Records(group.lines.tolist(), group.cells().tolist())
    if set(map(len, group.rows)) <= {width}:
        return Batch.of(*group, width)
    least = max((i + 1 for i, column in enumerate(columns) if not column.unnamed), default=1)
    lines, rows = [], []
    for line, row in zip(*group, strict=True):
        if len(row) != width:
            if not "".join(row).strip():
                continue
            if len(row) < least or "".join(row[width:]).strip():
                raise ValueError(_ragged_message(line, row, least, options))
            row = (row + [""] * width)[:width]
        lines.append(line)
        rows.append(row)
    return Batch.of(lines, rows, width)


def _ragged_message(line: int, row: list[str], width: int, options: ReadOptions) -> str:
    if len(row) > width:
        advice = f"quote values that hold the separator, or skip titles with {options.spell('skip_rows')}"
    else:
        advice = f"complete it or, if it is a footer, skip it with {options.spell('skip_footer')}"
    start = shorten(", ".join(row))
    return f"line {line} ({start}) has {len(row)} value{'s' * (len(row) > 1)} for {width} columns; {advice}"
