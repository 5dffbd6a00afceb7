"""What one column's texts mean: numbers, dates, booleans or text."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from opus.data.values import listing
from opus.readers.cells import Cells
from opus.readers.grid import Column, Kind, shorten
from opus.readers.values import dates, numbers

BLANKS = frozenset({"", "?"})
# Missing among numbers, dates and booleans; in a text column these are text like any other.
MISSING_WORDS = frozenset(
    spelling
    for word in (
        *("NA", "N/A", "n.a.", "NaN", "-NaN", "NaT", "None", "null", "<NA>", "<null>", "\\N"),
        *("-", "--", "\u2013", "\u2014", ".", "..", "...", "\u2026"),
        *(":", ": c", ": u", ": z", "[c]", "[u]", "[x]", "[z]"),  # statistical offices'
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    )
    for spelling in (word, word.lower(), word.upper(), word.title())
)
_FLAG = re.compile(r"(?<=\d)(?: [bdepsu]{1,3}| ?\[[^\]]{1,12}\]|\*+)$")  # provisional, estimated, see note
_DIGIT_OR_FLAG = re.compile(r"\d|true|false|inf|∞", re.IGNORECASE)
TEXT = pd.Index([""]).dtype  # object before pandas 3
_NOUNS = {"number": "a number", "date": "a date", "time": "a time of day", "boolean": "true or false"}


@dataclass(frozen=True)
class Reading:
    """A column's values under each convention that fits; the key "" means that none is involved."""

    kind: Kind
    candidates: dict[str, Any]  # an array of one value per distinct text
    codes: np.ndarray | None  # None if there is a value for each row
    example: str = ""  # the place of a value whose meaning depends on the convention
    notes: tuple[str, ...] = ()
    unit: str = ""


class Misfit(ValueError):
    """Some cells are not of the kind tried."""

    def __init__(self, kind: Kind, cells: Cells, unfit: np.ndarray) -> None:
        self.kind, self.cells, self.unfit = kind, cells, unfit
        self.first = int(np.argmax(unfit))
        counts = cells.counts()
        self.count = int(counts[unfit].sum())
        self.share = self.count / counts.sum()  # of the filled rows
        self.advice = f"missing={[cells.values[self.first]]} reads it as missing"
        super().__init__(f"{cells.place(self.first)} is not {_NOUNS[kind]}")

    def looks_like_a_slip(self) -> bool:
        """Tell a stray word among measurements from categories such as 2, 3, 4, 5more."""
        fitting = [value for value, unfit in zip(self.cells.values, self.unfit, strict=True) if not unfit]
        measured = len(fitting) > 20 or self.kind == "date" or any("." in v or "," in v for v in fitting)
        rare = self.share <= 0.02 or self.count == 1
        few = self.share < 0.25 and len(fitting) >= 3 and (rare or (measured and self.unfit.sum() <= 3))
        return few and self.kind != "time"  # 24:00 and durations are no slips


def read_declared(cells: Cells, column: Column) -> Reading:
    """Read a column as its file declares it."""
    if column.kind == "text":
        if column.nominal:
            return _as_categories(cells, column)
        return replace(as_text(cells), notes=column.notes)
    if column.date_format:
        parsed = dates.parse_declared(cells.values, column.date_format)
        if parsed.hasnans:
            raise Misfit("date", cells, parsed.isna())
        return Reading("date", {"": parsed.array}, cells.codes)
    assert column.kind
    reading = read_as(column.kind, cells)
    if "." in reading.candidates:  # formats that declare types write decimal points
        return replace(reading, candidates={"": reading.candidates["."]})
    return reading


def read_as(kind: Kind, cells: Cells) -> Reading:
    """Read a column whose kind is known."""
    if kind == "text":
        return as_text(cells)
    try:
        return _PARSERS[kind](cells.without(MISSING_WORDS))
    except Misfit as misfit:
        raise ValueError(f"{misfit}; {misfit.advice}") from None


def infer(cells: Cells) -> Reading:
    """Read a column as the kind that fits all of it, refusing one that is nearly numbers or dates."""
    filled = cells.without(MISSING_WORDS)
    if not cells.values:
        return _as_numbers(cells)
    if not filled.values or not _DIGIT_OR_FLAG.search("\0".join(filled.values[:200])):
        return as_text(cells)
    if numbers.has_code(filled.values):
        note = f"leading zeros make it text; numeric={[cells.name]} reads it as numbers"
        return replace(as_text(cells), notes=(note,) if numbers.plain_numbers(filled.values) else ())
    misfits = []
    for parser in _PARSERS.values():
        try:
            reading = parser(filled)
        except Misfit as misfit:
            misfits.append(misfit)
            continue
        if "".join(filled.values).isdigit() and reading.candidates[""].dtype == np.float64:
            return as_text(cells)  # beyond int64, they would lose digits
        return replace(reading, notes=(*reading.notes, *missing_note(cells.values)))
    return _text_despite(min(misfits, key=lambda misfit: misfit.share), cells)


def missing_note(values: list[str]) -> tuple[str, ...]:
    words = sorted(MISSING_WORDS.intersection(values))
    return (f"{listing(words)} read as missing",) if words else ()


def infer_categories(cells: Cells) -> Reading:
    """Read a column that the user calls nominal: numbers only if no two texts would merge."""
    filled = cells.without(MISSING_WORDS)
    values = numbers.plain_numbers(filled.values) if filled.values else {}
    found = values.get("", values.get("."))
    if found is None or len(values) > 1 or numbers.has_code(filled.values) or len(set(found)) < len(found):
        return as_text(cells)
    return Reading("number", {"": found}, filled.codes)


def as_text(cells: Cells) -> Reading:
    return Reading("text", {"": pd.array(cells.values, TEXT)}, cells.codes)


def _text_despite(misfit: Misfit, cells: Cells) -> Reading:
    if misfit.looks_like_a_slip():
        raise ValueError(
            f"{misfit}, unlike most of the column; correct it, or {misfit.advice}, "
            f"and categorical={[cells.name]} reads the column as text"
        )
    if misfit.share >= 0.5:
        return as_text(cells)
    line = cells.lines[np.argmax(misfit.cells.codes == misfit.first)]
    word = shorten(misfit.cells.values[misfit.first])
    return replace(as_text(cells), notes=(f"read as text because of {word} on line {line}",))


def _as_categories(cells: Cells, column: Column) -> Reading:
    categories = dict.fromkeys(column.values or sorted(cells.values))
    undeclared = [value for value in cells.values if value not in categories]
    if undeclared and not column.other_values_allowed:
        place = cells.place(cells.values.index(undeclared[0]))
        raise ValueError(f"{place} is not among the declared values {listing(list(categories))}")
    notes = (f"kept the undeclared {listing(sorted(undeclared))}",) if undeclared else ()
    values = pd.Categorical(cells.values, [*categories, *undeclared], column.ordered and not undeclared)
    return Reading("text", {"": values}, cells.codes, notes=notes)


def _as_numbers(cells: Cells) -> Reading:
    if not cells.values:
        return Reading("number", {"": np.empty(0)}, cells.codes)
    if candidates := numbers.plain_numbers(cells.values):
        return Reading("number", candidates, cells.codes, _example(cells, candidates))
    _check_start("number", cells, numbers.parse_number)
    notes: tuple[str, ...] = ()
    flagged = [value for value in cells.values if _FLAG.search(value)]
    if 0 < len(flagged) < len(cells.values) > 10:
        notes = (f"read as numbers, without flags such as that of {shorten(flagged[0])}",)
        cells = cells.respelled([_FLAG.sub("", value) for value in cells.values])
    parsed, unit = _numbers_in_one_unit(cells)
    if not (candidates := numbers.readings_of(parsed)):
        unfit = (np.array([mark not in number.spellings for number in parsed]) for mark in ".,")
        raise Misfit("number", cells, min(unfit, key=np.sum))
    notes += (f"read as numbers, without the unit {unit!r}",) if unit else ()
    return Reading("number", candidates, cells.codes, _example(cells, candidates), notes, unit)


def _check_start(kind: Kind, cells: Cells, parse: Callable[[str], object]) -> None:
    """Spare a column of another kind the parsing of all its values."""
    if cells.values and all(parse(value) is None for value in cells.values[:50]):
        raise Misfit(kind, cells, np.ones(len(cells.values), bool))


def _numbers_in_one_unit(cells: Cells) -> tuple[list[numbers.Number], str]:
    parsed = [numbers.parse_number(value) for value in cells.values]
    units = Counter(number.unit for number in parsed if number)
    unit = max(units, key=units.__getitem__, default="")
    if unit and not numbers.UNITS.fullmatch(unit) and len(parsed) <= 10:
        unit = ""  # "1 star" to "5 star" are categories
    # Beside 5%, 0.05 and 5 are both plausible; an unknown word may be a scale or a sign, as in 5 M and 5 CR.
    allowed = {unit, ""} if unit != "%" and numbers.UNITS.fullmatch(unit) else {unit}
    unfit = np.array([not number or number.unit not in allowed for number in parsed])
    if unfit.any():
        raise Misfit("number", cells, unfit)
    return [number for number in parsed if number], unit


def _as_dates(cells: Cells) -> Reading:
    _check_start("date", cells, dates.iso_spellings)
    parsed = dates.parse_dates(cells.values, cells.first_year)
    if not (candidates := {order: values.array for order, values in parsed.items() if not values.hasnans}):
        raise Misfit("date", cells, min((values.isna() for values in parsed.values()), key=np.sum))
    moments = next(iter(candidates.values()))
    if cells.first_year is None and moments.max().year >= 2040:
        advice = "give the earliest year that it can mean, such as first_year=1930 or first_year=2000"
        _refuse_any(cells, dates.lacks_century, f"could be in either century; {advice}")
    if moments.tz is not None:
        advice = f"add it, or categorical={[cells.name]} reads the column as text"
        _refuse_any(cells, dates.lacks_zone, f"has no time zone, unlike others in the column; {advice}")
    return Reading("date", candidates, cells.codes, _example(cells, candidates))


def _refuse_any(cells: Cells, is_open: Callable[[str], bool], message: str) -> None:
    for index, value in enumerate(cells.values):
        if is_open(value):
            raise ValueError(f"{cells.place(index)} {message}")


def _as_times(cells: Cells) -> Reading:
    _check_start("time", cells, dates.parse_time)
    times = np.array(list(map(dates.parse_time, cells.values)), object)
    if (unfit := pd.isna(times)).any():
        raise Misfit("time", cells, unfit)
    return Reading("time", {"": times}, cells.codes)


def _as_booleans(cells: Cells) -> Reading:
    words = np.array([value.lower() for value in cells.values], object)
    if (unfit := (words != "true") & (words != "false")).any():
        raise Misfit("boolean", cells, unfit)
    return Reading("boolean", {"": words == "true"}, cells.codes)


def _example(cells: Cells, candidates: dict[str, Any]) -> str:
    return cells.place(int(np.argmax(np.not_equal(*candidates.values())))) if len(candidates) > 1 else ""


_PARSERS = {"number": _as_numbers, "date": _as_dates, "time": _as_times, "boolean": _as_booleans}
