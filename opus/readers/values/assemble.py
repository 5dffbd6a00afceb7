"""From a grid of text to a typed DataFrame."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from opus._util.text import counted
from opus.data.values import Name, listing
from opus.readers.cells import Cells
from opus.readers.grid import CellBatch, CellGrid, Column, Kind, kind_of, shorten
from opus.readers.options import ReadOptions, chosen_names, find_columns
from opus.readers.values import inference, numbers
from opus.readers.values.casts import cast_column, with_accounting_zeros
from opus.readers.values.conventions import Conventions, doubts
from opus.readers.values.inference import Reading
from opus.readers.values.stored import to_series

CHUNK_SIZE = 6_000_000  # bytes: a small file is one chunk, and is judged as a whole


class Assembler:
    def __init__(self, grid: CellGrid, options: ReadOptions, notes: list[str]) -> None:
        self._grid, self._options, self._notes = grid, options, notes
        self._names = [column.name for column in grid.columns]
        self._conventions = Conventions(options, grid.usual_decimal)
        # Among texts too, a code such as -99 may be written with zeros for decimals.
        whole = [match[1] for mark in options.missing if (match := re.fullmatch(r"(-?\d+)(\.0+)?", mark))]
        codes = [code + zeros for code in whole for zeros in ("", ".0", ".00", ",0", ",00")]
        self._marks = {*options.missing, *codes, *grid.missing, *(() if grid.verbatim else inference.BLANKS)}

    def whole(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        """All rows, each column typed as declared or as its cells suggest, and a declared label last."""
        batches = list(self._filled_rows(keep_empty=False))
        if not batches:
            raise ValueError("there are no rows below the column names" if self._names else "it has no table")
        lines = np.concatenate([batch.lines for batch in batches])
        nominal = chosen_names(self._names, self._options.categorical)
        numeric = chosen_names(self._names, self._options.numeric) - nominal
        label, spare = self._labels()
        readings, remarks = {}, defaultdict(list)
        for column in self._grid.columns:
            name, texts = column.name, pa.chunked_array([batch.texts.pop(0) for batch in batches])
            if name in spare:
                continue
            if (reason := self._reason_to_leave(column, texts, lines)) is not None:
                self._notes += [f"left out column {shorten(name)}: {reason}"] if reason else []
                continue
            reading = self._read(column, texts, lines, "number" if name in numeric else None, name in nominal)
            readings[name] = reading
            for remark in (*reading.notes, *(() if column.stored else doubts(name, reading))):
                remarks[remark].append(name)
        if not readings:
            raise ValueError("no column is left to use")
        if label is not None and label in readings:
            readings[label] = readings.pop(label)
        frame = self._frame(readings, len(lines))
        found = {**self._conventions.found(), **frame.attrs}
        for name in nominal.intersection(readings):
            frame[name] = frame[name].astype("category")
        notes = [f"column{'s' * (len(names) > 1)} {listing(names)}: {say}" for say, names in remarks.items()]
        frame.attrs = {"label": label if label in readings else None, "weights": self._grid.weights}
        frame.attrs["notes"] = (*self._notes, *self._conventions.notes(), *notes)
        return frame, found

    def chunks(self, kinds: Mapping[Name, Kind]) -> Iterator[pd.DataFrame]:
        """The columns named in `kinds`, a chunk at a time; `attrs["units"]` has the units dropped."""
        positions = find_columns(self._names, kinds)
        # With no other column to fill, a row of empty cells may be a case whose values are all missing.
        for batches in _chunks(self._filled_rows(keep_empty=len(kinds) == len(self._names))):
            lines, readings = np.concatenate([batch.lines for batch in batches]), {}
            for name, position in positions.items():
                texts = pa.chunked_array([batch.texts[position] for batch in batches])
                readings[name] = self._read(self._grid.columns[position], texts, lines, kinds[name], False)
            yield self._frame(readings, len(lines))
        self._notes += self._conventions.notes()

    def _labels(self) -> tuple[str | None, set[str]]:
        """The declared label, and the further ones to leave out: as features they would give it away."""
        declared = self._grid.labels
        chosen = chosen_names(self._names, self._options.labels) if len(declared) > 1 else set()
        kept = [name for name in declared if name in chosen] or declared[:1]
        if spare := [name for name in declared if name not in kept]:
            self._notes.append(
                f"left out {listing(spare)}: the file declares several labels; labels= chooses"
            )
        return next(iter(kept), None), set(spare)

    def _filled_rows(self, *, keep_empty: bool) -> Iterator[CellBatch]:
        """The batches, less empty rows and repeats of the header, as joined files have."""
        names = ["" if column.unnamed else column.name for column in self._grid.columns]
        unwanted = {} if keep_empty else {"empty": [""] * len(names)}
        unwanted |= {"repeating the column names": names} if len(names) > 1 and any(names) else {}
        dropped: Counter[str] = Counter()
        for batch in self._grid.batches:
            if found := {} if self._grid.verbatim else _rows_holding(batch, unwanted):
                dropped.update({reason: int(rows.sum()) for reason, rows in found.items()})
                kept = ~np.any(list(found.values()), axis=0)
                batch = CellBatch(batch.lines[kept], [texts.filter(kept) for texts in batch.texts])
            if len(batch.lines):
                yield batch
        self._notes += [f"left out {counted(n, 'row')}: {reason}" for reason, n in dropped.items()]

    def _reason_to_leave(self, column: Column, texts: pa.ChunkedArray, lines: np.ndarray) -> str | None:
        """pandas and R save their row numbers in a first column without a name."""
        if not column.unnamed:
            return column.left_out
        values = Cells.of(column.name, texts, lines, verbatim=False).without(self._marks).values
        if column is self._grid.columns[0] and len(values) == len(lines) and "".join(values).isdecimal():
            return "it has no name and numbers the rows"
        return column.left_out if values else ""

    def _read(self, column: Column, texts: Any, lines: Any, kind: Kind | None, nominal: bool) -> Reading:
        if column.stored:
            values = to_series(texts, self._options.missing)
            if kind in (None, kind_of(values)):
                return Reading(kind_of(values), {"": values}, None)
            spelled = values.astype(str).str.replace("\0", "").to_numpy(object)
            texts = pa.chunked_array([pa.array(spelled, pa.string(), values.isna().to_numpy())])
        elif not column.kind and kind != "text" and "-" not in self._marks:
            texts = with_accounting_zeros(texts)
        cast = None if column.kind or column.stored or nominal else cast_column(texts, self._marks)
        if cast and kind in (None, cast.kind):
            return cast
        cells = Cells.of(column.name, texts, lines, verbatim=self._grid.verbatim).without(self._marks)
        cells = replace(cells, first_year=self._options.first_year or self._options.usual.get("first_year"))
        if kind and kind != column.kind:
            return inference.read_as(kind, cells)
        if column.kind:
            return inference.read_declared(cells, column)
        return inference.infer_categories(cells) if nominal else inference.infer(cells)

    def _frame(self, readings: Mapping[Any, Reading], n_rows: int) -> pd.DataFrame:
        self._conventions.observe(readings.values())
        columns = {}
        for name, reading in readings.items():
            key = self._conventions.choose(str(name), reading)
            values, codes = reading.candidates[key], reading.codes
            if self._options.missing and reading.kind == "number" and isinstance(values, np.ndarray):
                gaps = np.isin(values, numbers.spelled_numbers(self._options.missing, key))
                codes = np.arange(n_rows) if codes is None else codes
                codes = np.where(np.append(gaps, True)[codes], -1, codes)
            columns[name] = values if codes is None else _expand(values, codes)
        frame = pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
        frame.attrs["units"] = {name: reading.unit for name, reading in readings.items() if reading.unit}
        return frame


def _chunks(batches: Iterator[CellBatch]) -> Iterator[list[CellBatch]]:
    chunk, size = [], 0
    for batch in batches:
        chunk.append(batch)
        if (size := size + sum(texts.nbytes for texts in batch.texts)) >= CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _rows_holding(batch: CellBatch, rows: dict[str, list[str]]) -> dict[str, np.ndarray]:
    """Where each of `rows` stands, if anywhere. The first column usually tells that none does."""
    found = dict.fromkeys(rows, pa.scalar(True))
    for i, texts in enumerate(map(pc.utf8_trim_whitespace, batch.texts)):
        equal = {key: pc.and_(mask, pc.equal(texts, rows[key][i])) for key, mask in found.items()}
        if not (found := {key: mask for key, mask in equal.items() if mask.true_count}):
            break
    return {key: mask.fill_null(False).to_numpy(zero_copy_only=False) for key, mask in found.items()}


def _expand(values: Any, codes: np.ndarray) -> Any:
    """One value per row. With gaps, booleans and integers that a float would round become nullable."""
    if codes.min() >= 0:
        return values.take(codes)
    if isinstance(values, np.ndarray):
        kind = values.dtype.kind
        if kind in "fO" or (kind == "i" and max(-int(values.min()), int(values.max())) <= 2**53):
            return np.append(values, np.array([None if kind == "O" else np.nan]))[codes]
        values = pd.array(values)
    return values.take(codes, allow_fill=True)
