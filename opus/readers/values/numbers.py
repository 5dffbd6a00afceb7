"""Numbers as people write them.

A column is read under both decimal marks. It comes back under each mark that fits, or under the
key "" when the mark makes no difference.
"""

import io
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

_CURRENCY = r"US\$|R\$|[$€£¥₹₽₩]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD)"
_UNITS = re.compile(
    rf"{_CURRENCY}|%|‰|°[CF]?|℃|[kmµ]?g|[kcmµn]?m[²³23]?|[mc]?[lL]|lbs?|oz|ft|mi|ms|sec|min|h|hrs"
    r"|km/h|mph|[kM]?Wh?|[kMG]?Hz|[kKMGT]B|kcal|kr|zł|pcs"
)
_DECORATED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}) ?(?P<inner_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '][0-9]{3})*+)(?P<exponent>[eE][+-]?[0-9]+)?"
    r"(?P<end_sign>-?)(?P<unit> ?(?:[^\W\d]|[%‰°℃$€£¥₹₽₩])[^\s]{0,11})?"
)
_DIGITS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?"),
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans(
    {0xFF01 + i: 0x21 + i for i in range(94)}  # full-width forms
    | {0x2212: "-", 0x2013: "-", 0x2019: "'", 0xA0: " ", 0x202F: " ", 0x2009: " "}
)
_INFINITY = re.compile(r"([+-]?)(?:inf|infinity|∞)", re.IGNORECASE)

# These run over a whole column joined by NULs, with one before the first value and after the last.
_PLAIN = {mark: re.compile(rf"[0-9eE+\-\0{mark}]*+") for mark in ".,"}
_MAY_BE_THOUSANDS = re.compile(r"\0(?:[+-]?(?:[1-9]\d{0,2}[.,]\d{3}|\d++)\0)*+")
_CODE = re.compile(r"\0(0[0-9]+)\0")

# Older versions of pandas can be one bit off unless asked; from 3.1 on the argument is deprecated.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}

Readings = dict[str, np.ndarray]


class Number(NamedTuple):
    """One value in Python's spelling under each decimal mark that fits it."""

    spellings: dict[str, str]
    unit: str


def joined(values: list[str]) -> str:
    return "\0" + "\0".join(values) + "\0"


def find_code(values: list[str]) -> str | None:
    """A value such as 007, whose leading zero a number would lose."""
    match = _CODE.search(joined(values))
    return match[1] if match else None


def to_array(spellings: list[str]) -> np.ndarray:
    """int64 where all values are whole and fit, else float64; ValueError for any other text."""
    try:
        return np.fromiter(map(int, spellings), np.int64, len(spellings))
    except (ValueError, OverflowError):
        return np.fromiter(map(float, spellings), np.float64, len(spellings))


def plain_numbers(values: list[str]) -> Readings:
    """The quick path, for digits with at most a sign, one mark and an exponent; else empty."""
    text = joined(values)
    mark = "," if "," in text else "."
    if not _PLAIN[mark].fullmatch(text) or ",\0" in text:
        return {}
    try:
        numbers = to_array(values if mark == "." else text[1:-1].replace(",", ".").split("\0"))
    except ValueError:
        return {}
    if mark not in text:
        return {"": numbers}
    if _MAY_BE_THOUSANDS.fullmatch(text):
        other = "," if mark == "." else "."
        return {mark: numbers, other: to_array(text[1:-1].replace(mark, "").split("\0"))}
    return {mark: numbers}


def decimal_column(texts: str) -> np.ndarray | None:
    """The quickest path: decimals with a point, each followed by a NUL, parsed with no object per value.

    Blanks become NaN. None if the point could mark thousands, or if anything else needs a closer look.
    """
    text = "\0" + texts
    for blank in ("\0?\0", "\0\0"):
        if blank in text:  # twice, since neighbours share a NUL
            text = text.replace(blank, "\0 \0").replace(blank, "\0 \0")
    filled = text.replace(" \0", "")
    if " " in texts or not _PLAIN["."].fullmatch(filled) or _MAY_BE_THOUSANDS.fullmatch(filled):
        return None
    if "." not in filled or _CODE.search(filled):
        return None
    try:
        lines = io.BytesIO(text[1:].replace(" ", "nan").replace("\0", "\n").encode())
        return pd.read_csv(lines, header=None, dtype=np.float64, **_EXACT_FLOATS)[0].to_numpy()
    except ValueError:
        return None


def parse_number(value: str) -> Number | None:
    """Read thousands marks, accountants' negatives, typographic signs and a unit."""
    if not value.isascii():
        value = value.translate(_TYPOGRAPHY)
    bracketed = value.startswith("(") and value.endswith(")")
    match = _DECORATED.fullmatch(value[1:-1] if bracketed else value)
    if not match:
        infinite = _INFINITY.fullmatch(value)
        return Number(dict.fromkeys(".,", infinite[1] + "inf"), "") if infinite else None
    sign = "-" * bracketed + match["sign"] + (match["inner_sign"] or "") + match["end_sign"]
    unit = match["unit"] or ""
    if len(sign) > 1 or (unit and (match["currency"] or not (unit[0] == " " or _UNITS.fullmatch(unit)))):
        return None
    spellings = {
        mark: sign + match["digits"].translate(_TO_PYTHON[mark]) + (match["exponent"] or "")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(match["digits"])
    }
    return Number(spellings, match["currency"] or unit.strip()) if spellings else None


def is_known_unit(unit: str) -> bool:
    return bool(_UNITS.fullmatch(unit))


def readings_of(numbers: list[Number]) -> Readings:
    """The column under each decimal mark that fits all of it."""
    spellings = {
        mark: [number.spellings[mark] for number in numbers]
        for mark in ".,"
        if all(mark in number.spellings for number in numbers)
    }
    if len(spellings) == 2 and spellings["."] == spellings[","]:
        return {"": to_array(spellings["."])}
    return {mark: to_array(texts) for mark, texts in spellings.items()}
