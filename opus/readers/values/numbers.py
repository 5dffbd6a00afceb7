"""Numbers as people write them.

A column is read under both decimal marks. It comes back under each mark that fits, or under the
key "" when the mark makes no difference.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

_SYMBOL = "[$£¥฿\u20a0-\u20c0]"
_CURRENCY = (
    rf"(?:US|AU?|CA?|HK|MX|NT|NZ|R|S)\$|{_SYMBOL}|(?:kr|Rs|Fr)\.?|zł|Kč|Ft|lei"
    "|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|AED"
)
UNITS = re.compile(
    rf"{_CURRENCY}|%|‰|°[CF]?|℃|[kmµ]?g|[kcmµn]?m[²³23]?|[mc]?[lL]|lbs?|oz|ft|mi|ms|sec|min|h|hrs"
    r"|km/h|mph|[kM]?Wh?|[kMG]?Hz|[kKMGT]B|kcal|pcs"
)
_DECORATED = re.compile(
    rf"(?P<sign>[+-]?) *+(?:(?P<currency>{_CURRENCY}) *+)?(?P<inner_sign>[-(]?) *+"
    r"(?P<digits>[.,]?[0-9](?>(?:[0-9.,]|[ '][0-9]{3})*))(?P<exponent>[eE][+-]?[0-9]+)?"
    rf"(?P<end_sign>(?: *+[-)])?)(?P<unit> *+(?:[^\W\d]|[%‰°℃]|{_SYMBOL})[^\s]{{0,11}})?"
)
_ZERO_AMOUNT = re.compile(rf"({_CURRENCY}) *+[-\u2014]{{1,2}}|[-\u2014] *+({_CURRENCY})")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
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
_MAY_BE_THOUSANDS = re.compile(r"\0(?>(?:[+-]?(?:[1-9]\d{0,2}[.,]\d{3}|\d++)\0)*)")

Readings = dict[str, np.ndarray]


class Number(NamedTuple):
    """One value in Python's spelling under each decimal mark that fits it."""

    spellings: dict[str, str]
    unit: str


def joined(values: list[str]) -> str:
    return "\0" + "\0".join(values) + "\0"


def has_code(values: list[str]) -> bool:
    """A value such as 007, whose leading zero a number would lose."""
    return bool(re.search(r"\x000[0-9]+\0", joined(values)))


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


def spelled_numbers(texts: Collection[str], decimal: str = ".") -> list[int | float]:
    """The numbers among `texts`."""
    spellings = [number.spellings for text in texts if (number := parse_number(text))]
    return [to_array([ways.get(decimal) or min(ways.values())]).item() for ways in spellings]


def parse_number(value: str) -> Number | None:
    """Read thousands marks, accountants' negatives and zeros, typographic signs and a unit."""
    if not value.isascii():
        value = value.translate(_TYPOGRAPHY)
    bracketed = value.startswith("(") and value.endswith(")")
    match = _DECORATED.fullmatch(value[1:-1].strip() if bracketed else value)
    if not match:
        if zero := _ZERO_AMOUNT.fullmatch(value):
            return Number(dict.fromkeys(".,", "0"), zero[1] or zero[2])
        infinite = _INFINITY.fullmatch(value)
        return Number(dict.fromkeys(".,", infinite[1] + "inf"), "") if infinite else None
    sign = _SIGNS.get("()" * bracketed + match["sign"] + match["inner_sign"] + match["end_sign"].strip())
    unit = match["unit"] or ""
    if sign is None or (unit and (match["currency"] or not (unit[0] == " " or UNITS.fullmatch(unit)))):
        return None
    spellings = {
        mark: sign + match["digits"].translate(_TO_PYTHON[mark]) + (match["exponent"] or "")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(match["digits"])
    }
    return Number(spellings, match["currency"] or unit.strip()) if spellings else None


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
