"""Find the table on a sheet made for people: below titles, above totals, with or without a header."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from opus.readers.cells import tidy
from opus.readers.formats import orange
from opus.readers.grid import Batch, Column, Grid, check_names, shorten
from opus.readers.options import ReadOptions
from opus.readers.rows import has_header, is_totals_row, is_units_row, table_start

SAMPLE_ROWS = 200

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
    if options.skip_rows is None and (start := table_start([row for _, row in sample])):
        title = shorten(" ".join(filter(None, sample[0][1])))
        sample = sample[start:]
        notes.append(f"the table starts on line {sample[0][0]}; left out what is above it ({title})")
    columns, n_header_rows = _read_header(sample, options, notes)
    label = weights = None
    below = [row for _, row in sample[1:]]
    if n_header_rows and (declared := orange.read_header(columns, below, expected=is_orange)):
        columns, n_rows, label, weights = declared
        n_header_rows += n_rows
    elif n_header_rows and len(below) > 1 and is_units_row(below[0], below[1:]):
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


def _read_header(sample: list[Record], options: ReadOptions, notes: list[str]) -> tuple[list[Column], int]:
    """The columns, and how many of the sample's rows describe them."""
    (line, top), below = sample[0], [row for _, row in sample[1:]]
    header = has_header(top, below) if options.header is None else options.header
    if header is None:
        raise ValueError(f"line {line} could be column names or data; give header=True or header=False")
    if not header:
        if options.header is None:
            notes.append(f"line {line} is data, not column names; header=True overrides that")
        numbered = [Column(f"column_{position + 1}") for position in range(len(top))]
        return [replace(column, unnamed=not top[i] and i > 0) for i, column in enumerate(numbered)], 0
    columns = [Column(name or f"column_{i + 1}", unnamed=not name) for i, name in enumerate(top)]
    advice = f"rename one or, if line {line} is data, give header=False"
    check_names((column.name for column in columns), advice)
    return columns, 1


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
    elif last > 0 and is_totals_row(rows[last], rows[:last]):
        notes.append(f"left out line {lines[last]}: it holds totals")
        end = last
    yield Records(lines[:end], rows[:end])


def _end_of_filled(rows: list[list[str]]) -> int:
    end = len(rows)
    while end and not "".join(rows[end - 1]).strip():
        end -= 1
    return end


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
        advice = "quote values that hold the separator, or skip titles with skip_rows="
    else:
        advice = "complete it or, if it is a footer, skip it with skip_footer="
    start = shorten(", ".join(row))
    return f"line {line} ({start}) has {len(row)} value{'s' * (len(row) > 1)} for {width} columns; {advice}"
