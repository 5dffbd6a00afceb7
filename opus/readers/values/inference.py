"""What one column's texts mean: numbers, dates, booleans or text."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from opus.data.values import listing
from opus.readers.cells import Cells
from opus.readers.grid import Column, Kind, shorten
from opus.readers.options import ReadOptions
from opus.readers.values import dates, numbers

BLANKS = frozenset({"", "?"})
# Missing among numbers, dates and booleans; in a text column these are text like any other.
MISSING_WORDS = frozenset(
    spelling
    for word in (
        *("NA", "N/A", "n.a.", "NaN", "-NaN", "NaT", "None", "null", "<NA>", "<null>", "\\N"),
        *("-", "--", "\u2013", "\u2014", "."),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    )
    for spelling in (word, word.lower(), word.upper(), word.title())
)
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}


@dataclass(frozen=True)
class Reading:
    """A column's values under each convention that fits; the key "" means that none is involved."""

    kind: Kind
    candidates: dict[str, Any]  # an array of one value per distinct text
    codes: np.ndarray
    example: str = ""  # the place of a value whose meaning depends on the convention
    notes: tuple[str, ...] = ()


class Misfit(ValueError):
    """Some cells are not of the kind tried."""

    def __init__(self, kind: Kind, cells: Cells, unfit: np.ndarray) -> None:
        self.kind, self.cells, self.unfit = kind, cells, unfit
        self.first = int(np.argmax(unfit))
        super().__init__(f"{cells.place(self.first)} is not {_NOUNS[kind]}")

    @property
    def share(self) -> float:
        """The share of filled rows that do not fit."""
        if self.unfit.all():
            return 1.0
        counts = self.cells.counts()
        return float(counts[self.unfit].sum() / counts.sum())

    def looks_like_a_slip(self) -> bool:
        """Tell a stray word among measurements from categories such as 2, 3, 4, 5more."""
        fitting = [value for value, unfit in zip(self.cells.values, self.unfit, strict=True) if not unfit]
        measured = len(fitting) > 20 or self.kind == "date" or any("." in v or "," in v for v in fitting)
        rare = self.share <= 0.02 or self.cells.counts()[self.unfit].sum() == 1
        return self.share < 0.25 and len(fitting) >= 3 and (rare or (measured and self.unfit.sum() <= 3))

    def advice(self) -> str:
        return f"missing={[self.cells.values[self.first]]} reads it as missing"


def read_declared(cells: Cells, column: Column, options: ReadOptions) -> Reading:
    """Read a column as its file declares it."""
    if column.kind == "text":
        return _as_categories(cells, column) if column.nominal else as_text(cells)
    if column.date_format:
        parsed = dates.to_dates(cells.values, column.date_format, zoned="%z" in column.date_format)
        if parsed.hasnans:
            raise Misfit("date", cells, parsed.isna())
        return Reading("date", {"": parsed.array}, cells.codes)
    assert column.kind
    reading = read_as(column.kind, cells, options)
    if "." in reading.candidates:  # formats that declare types write decimal points
        return replace(reading, candidates={"": reading.candidates["."]})
    return reading


def read_as(kind: Kind, cells: Cells, options: ReadOptions) -> Reading:
    """Read a column whose kind is known."""
    if kind == "text":
        return as_text(cells)
    try:
        return _PARSERS[kind](cells.without(MISSING_WORDS))
    except Misfit as misfit:
        raise ValueError(f"{misfit}; {misfit.advice()}") from None


def infer(cells: Cells, options: ReadOptions) -> Reading:
    """Read a column as the kind that fits all of it, refusing one that is nearly numbers or dates."""
    filled = cells.without(MISSING_WORDS)
    if not cells.values:
        return _as_numbers(cells)
    if not filled.values or numbers.find_code(filled.values):
        return as_text(cells)
    misfits = []
    for parser in _PARSERS.values():
        try:
            reading = parser(filled)
        except Misfit as misfit:
            misfits.append(misfit)
            continue
        if _are_long_codes(reading, filled):
            return as_text(cells)
        if filled is cells:
            return reading
        words = sorted(MISSING_WORDS.intersection(cells.values))
        return replace(reading, notes=(*reading.notes, f"{listing(words)} read as missing"))
    return _text_despite(min(misfits, key=lambda misfit: misfit.share), cells, options)


def infer_categories(cells: Cells) -> Reading:
    """Read a column that the user calls nominal: numbers only if no two texts would merge."""
    filled = cells.without(MISSING_WORDS).distinct()
    values = numbers.plain_numbers(filled.values) if filled.values else {}
    found = values.get("", values.get("."))
    if found is None or len(values) > 1 or numbers.find_code(filled.values) or len(set(found)) < len(found):
        return as_text(cells)
    return Reading("number", {"": found}, filled.codes)


def as_text(cells: Cells) -> Reading:
    cells = cells.distinct()
    return Reading("text", {"": pd.Series(np.array(cells.values, object)).array}, cells.codes)


def _text_despite(misfit: Misfit, cells: Cells, options: ReadOptions) -> Reading:
    if misfit.looks_like_a_slip():
        raise ValueError(
            f"{misfit}, unlike most of the column; correct it, or {misfit.advice()}, "
            f"and categorical={[cells.name]} reads the column as text"
        )
    if misfit.share >= 0.5:
        return as_text(cells)
    line = cells.lines[np.argmax(misfit.cells.codes == misfit.first)]
    word = shorten(misfit.cells.values[misfit.first])
    return replace(as_text(cells), notes=(f"read as text because of {word} on line {line}",))


def _are_long_codes(reading: Reading, cells: Cells) -> bool:
    """Whole numbers beyond int64 would lose digits as floats."""
    values = reading.candidates.get("")
    return values is not None and values.dtype == np.float64 and all(map(str.isdigit, cells.values))


def _as_categories(cells: Cells, column: Column) -> Reading:
    cells = cells.distinct()
    categories = dict.fromkeys(column.values or sorted(cells.values))
    undeclared = [value for value in cells.values if value not in categories]
    if undeclared and not column.other_values_allowed:
        place = cells.place(cells.values.index(undeclared[0]))
        raise ValueError(f"{place} is not among the declared values {listing(list(categories))}")
    notes = (f"kept the undeclared {listing(sorted(undeclared))}",) if undeclared else ()
    values = pd.Categorical(cells.values, [*categories, *undeclared])
    return Reading("text", {"": values}, cells.codes, notes=notes)


def _as_numbers(cells: Cells) -> Reading:
    if not cells.values:
        return Reading("number", {"": np.empty(0)}, cells.codes)
    candidates = numbers.plain_numbers(cells.values)
    notes: tuple[str, ...] = ()
    if not candidates:
        cells = cells.distinct()
        parsed, unit = _numbers_in_one_unit(cells)
        candidates = numbers.readings_of(parsed)
        if not candidates:
            raise Misfit("number", cells, _minority_mark(parsed))
        if unit:
            notes = (f"read as numbers, without the unit {unit!r}",)
    return Reading("number", candidates, cells.codes, _example(cells, candidates), notes)


def _numbers_in_one_unit(cells: Cells) -> tuple[list[numbers.Number], str]:
    parsed = [numbers.parse_number(value) for value in cells.values]
    units = Counter(number.unit for number in parsed if number)
    unit = max(units, key=units.__getitem__, default="")
    if unit and not numbers.is_known_unit(unit) and len(parsed) <= 10:
        unit = ""  # "1 star" to "5 star" are categories
    allowed = {unit} if unit == "%" else {unit, ""}  # beside 5%, 0.05 and 5 are both plausible
    unfit = np.array([not number or number.unit not in allowed for number in parsed])
    if unfit.any():
        raise Misfit("number", cells, unfit)
    return [number for number in parsed if number], unit


def _minority_mark(parsed: list[numbers.Number]) -> np.ndarray:
    unfit = (np.array([mark not in number.spellings for number in parsed]) for mark in ".,")
    return min(unfit, key=np.sum)


def _as_dates(cells: Cells) -> Reading:
    if cells.values and not any(map(dates.iso_spellings, cells.values[:50])):
        raise Misfit("date", cells, np.ones(len(cells.values), bool))
    cells = cells.distinct()
    parsed = dates.parse_dates(cells.values)
    candidates = {order: values for order, values in parsed.items() if not values.hasnans}
    if not candidates:
        raise Misfit("date", cells, min((values.isna() for values in parsed.values()), key=np.sum))
    arrays = {order: values.array for order, values in candidates.items()}
    return Reading("date", arrays, cells.codes, _example(cells, candidates))


def _as_booleans(cells: Cells) -> Reading:
    cells = cells.distinct()
    words = np.array([value.lower() for value in cells.values], object)
    unfit = (words != "true") & (words != "false")
    if unfit.any():
        raise Misfit("boolean", cells, unfit)
    return Reading("boolean", {"": words == "true"}, cells.codes)


def _example(cells: Cells, candidates: dict[str, Any]) -> str:
    if len(candidates) < 2:
        return ""
    one, other = candidates.values()
    return cells.place(int(np.argmax(one != other)))


_PARSERS = {"number": _as_numbers, "date": _as_dates, "boolean": _as_booleans}
