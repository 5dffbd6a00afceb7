"""From a grid of text to a typed DataFrame."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from opus.data.values import Name, listing
from opus.readers.cells import Cells, joined_codes, tidied
from opus.readers.grid import Batch, Column, Grid, Kind, Piece, shorten
from opus.readers.names import find_columns, nominal_names
from opus.readers.options import ReadOptions
from opus.readers.values import inference
from opus.readers.values.conventions import Conventions
from opus.readers.values.doubts import doubts
from opus.readers.values.inference import Reading
from opus.readers.values.numbers import decimal_column

CHUNK_SIZE = 2_000_000  # cells plus characters: a small file is one chunk, and is judged as a whole


def whole_frame(grid: Grid, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """All rows, each column typed as declared or as its cells suggest, and a declared label last."""
    batches = list(_filled_rows(grid, notes, keep_empty=False))
    if not batches:
        raise ValueError("there are no rows below the column names")
    lines = np.concatenate([batch.lines for batch in batches])
    nominal = nominal_names([column.name for column in grid.columns], options)
    readings = {}
    for position, column in enumerate(grid.columns):
        pieces = [batch.pieces.pop(0) for batch in batches]  # frees the text as the values are made
        if column.name not in nominal and (reading := _decimals(column, pieces, grid, options)):
            readings[column.name] = reading
            continue
        cells = _without_blanks(Cells.join(column.name, pieces, lines), grid, options)
        if column.unnamed and not cells.values:
            continue
        if reason := column.left_out or _row_numbers(column, cells, position):
            notes.append(f"left out column {shorten(column.name)}: {reason}")
        elif column.kind:
            readings[column.name] = inference.read_declared(cells, column, options)
        elif column.name in nominal:
            readings[column.name] = inference.infer_categories(cells)
        else:
            readings[column.name] = inference.infer(cells, options)
    if grid.label in readings:
        readings[grid.label] = readings.pop(grid.label)
    conventions = Conventions(options, grid.usual_decimal)
    frame = _frame(readings, conventions, len(lines))
    notes += conventions.notes()
    notes += _column_notes(readings)
    frame = frame.astype({name: "category" for name in frame if name in nominal})
    frame.attrs.update(label=grid.label if grid.label in readings else None, weights=grid.weights)
    return frame


def typed_chunks(
    grid: Grid, kinds: Mapping[Name, Kind], options: ReadOptions, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The columns named in `kinds`, a chunk at a time."""
    positions = find_columns([column.name for column in grid.columns], kinds)
    conventions = Conventions(options, grid.usual_decimal)
    # With no other column to fill, a row of empty cells may be a case whose values are all missing.
    keep_empty = len(kinds) == len(grid.columns)
    for batches in _chunks(_filled_rows(grid, notes, keep_empty=keep_empty)):
        lines = np.concatenate([batch.lines for batch in batches])
        readings = {}
        for name, position in positions.items():
            column = grid.columns[position]
            pieces = [batch.pieces[position] for batch in batches]
            if kinds[name] == "number" and (reading := _decimals(column, pieces, grid, options)):
                readings[name] = reading
                continue
            cells = _without_blanks(Cells.join(column.name, pieces, lines), grid, options)
            if column.kind == kinds[name]:
                readings[name] = inference.read_declared(cells, column, options)
            else:
                readings[name] = inference.read_as(kinds[name], cells, options)
        yield _frame(readings, conventions, len(lines))


def _chunks(batches: Iterator[Batch]) -> Iterator[list[Batch]]:
    chunk, size = [], 0
    for batch in batches:
        chunk.append(batch)
        size += sum(len(piece.codes) + len(piece.texts) for piece in batch.pieces)
        if size >= CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _filled_rows(grid: Grid, notes: list[str], *, keep_empty: bool) -> Iterator[Batch]:
    """The batches, tidied, less empty rows and repeats of the header, as joined files have."""
    if grid.verbatim:
        yield from grid.batches
        return
    names = ["" if column.unnamed else column.name for column in grid.columns]
    dropped = {"empty": 0, "repeating the column names": 0}
    for lines, pieces in grid.batches:
        batch = Batch(lines, [tidied(piece) for piece in pieces])
        empty = _rows_holding(batch.pieces, [""] * len(names)) & (not keep_empty)
        repeated = _rows_holding(batch.pieces, names) & (len(names) > 1 and any(names))
        dropped["empty"] += int(empty.sum())
        dropped["repeating the column names"] += int(repeated.sum())
        if not (kept := ~(empty | repeated)).all():
            batch = Batch.of(lines[kept], batch.cells()[kept].tolist(), len(names))
        if len(batch.lines):
            yield batch
    notes += [f"left out {n:,} row{'s' * (n > 1)}: {reason}" for reason, n in dropped.items() if n]


def _column_notes(readings: dict[str, Reading]) -> list[str]:
    """Each remark once, with the columns that it is about."""
    columns = defaultdict(list)
    for name, reading in readings.items():
        for note in (*reading.notes, *doubts(name, reading)):
            columns[note].append(name)
    return [f"column{'s' * (len(names) > 1)} {listing(names)}: {note}" for note, names in columns.items()]


def _rows_holding(pieces: list[Piece], texts: list[str]) -> np.ndarray:
    rows = np.ones(len(pieces[0].codes), bool)
    for piece, text in zip(pieces, texts, strict=True):
        rows &= piece.equals(text)
        if not rows.any():
            break
    return rows


def _decimals(column: Column, pieces: list[Piece], grid: Grid, options: ReadOptions) -> Reading | None:
    """A shortcut for the columns with the most distinct texts."""
    if column.kind or column.left_out or grid.verbatim or options.missing:
        return None
    values = decimal_column("".join(piece.texts for piece in pieces))
    if values is None:
        return None
    return Reading("number", {".": values}, joined_codes(pieces, np.arange(len(values))))


def _without_blanks(cells: Cells, grid: Grid, options: ReadOptions) -> Cells:
    return cells.without({*options.missing, *(() if grid.verbatim else inference.BLANKS)})


def _row_numbers(column: Column, cells: Cells, position: int) -> str | None:
    """pandas and R save their row numbers in a first column without a name."""
    if column.unnamed and position == 0 and all(map(str.isdecimal, cells.values)):
        distinct = cells.distinct()
        if len(distinct.values) == len(cells.codes):
            return "it has no name and numbers the rows"
    return None


def _frame(readings: Mapping[Any, Reading], conventions: Conventions, n_rows: int) -> pd.DataFrame:
    conventions.observe(readings.values())
    columns = {
        name: expand(reading.candidates[conventions.choose(str(name), reading)], reading.codes)
        for name, reading in readings.items()
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)


def expand(values: Any, codes: np.ndarray) -> Any:
    """One value per row. With gaps, booleans and integers that a float would round become nullable."""
    if isinstance(values, np.ndarray):
        if codes.min() >= 0:
            return values[codes]
        exact_as_float = values.dtype.kind == "i" and max(-int(values.min()), int(values.max())) <= 2**53
        if exact_as_float or values.dtype.kind == "f":
            return np.append(values, np.nan)[codes]
        values = pd.array(values)
    return values.take(codes, allow_fill=True)
