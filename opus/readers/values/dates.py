"""Dates as people write them, rewritten as ISO 8601 under each order of day and month."""

import re
from datetime import time

import numpy as np
import pandas as pd

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d{1,9})?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<gap>[-/])(?P<then>\d\d?)(?P=gap)(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<then>\d\d?)/(?P<year>\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /](?P<month>[a-z]{3,9})[.,]?[- /](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
ISO_COLUMN = re.compile(r"(?>(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?\0)+)", re.ASCII)
_CLOCK = re.compile(_TIME, re.IGNORECASE | re.ASCII)
_EITHER_CENTURY = range(40, 69)  # POSIX reads 69 as 1969, and 68 as 2068
_ZONE = re.compile(r"T.*[Z+-]")


def _match(value: str) -> re.Match[str] | None:
    return next(filter(None, (spelling.fullmatch(value) for spelling in _SPELLINGS)), None)


def lacks_century(value: str) -> bool:
    """A two-digit year that could as well be a birth's in the last century as a maturity's in this."""
    match = _match(value)
    return bool(match and len(match["year"]) == 2 and int(match["year"]) in _EITHER_CENTURY)


def lacks_zone(value: str) -> bool:
    match = _match(value)
    return bool(match and match["hour"] and not match["zone"])


def iso_spellings(value: str, first_year: int | None = None) -> tuple[str, str] | None:
    """`value` in ISO 8601 if the day comes first and if the month does; they need not be valid."""
    if not (match := _match(value)):
        return None
    parts = match.groupdict()
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        first_year = first_year or 1900 + _EITHER_CENTURY.stop
        year = first_year + (year - first_year) % 100
    if "first" in parts:
        first, then = int(parts["first"]), int(parts["then"])
        orders = [(then, first), (first, then)]
    else:
        name = parts["month"].lower()
        if not (name.isdigit() or name in _MONTHS):
            return None
        orders = [(int(_MONTHS.get(name, name)), int(parts["day"]))] * 2
    day_first, month_first = (f"{year:04}-{month:02}-{day:02}{_iso_time(parts)}" for month, day in orders)
    return day_first, month_first


def _iso_time(parts: dict[str, str]) -> str:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    zone = (parts["zone"] or "").upper().replace("UTC", "Z")
    return f"T{hour:02}:{parts['minute']}{(parts['second'] or '').replace(',', '.')}{zone}"


def parse_time(value: str) -> time | None:
    """A time of day, without a zone."""
    match = _CLOCK.fullmatch(" " + value)
    if not match or match["zone"] or match["hour"] == "24":  # Python 3.14 reads 24:00 as the day's start.
        return None
    try:
        return time.fromisoformat(_iso_time(match.groupdict()))
    except ValueError:
        return None


def parse_declared(values: list[str], date_format: str) -> pd.DatetimeIndex:
    """As Java reads ARFF's dates: SSS counts milliseconds, and yy lies at most 20 years ahead."""
    if ".%f" in date_format:
        values = [re.sub(r"(?<=\.)\d\d?(?![\d.])(?!.*\.)", lambda m: m[0].zfill(3), text) for text in values]
    parsed = to_dates(values, date_format, zoned="%z" in date_format.lower())
    if "%y" in date_format:
        latest = pd.Timestamp.now(parsed.tz) + pd.DateOffset(years=20)
        parsed = parsed.where(parsed <= latest, parsed - pd.DateOffset(years=100))
    return parsed


def parse_dates(values: list[str], first_year: int | None) -> dict[str, pd.DatetimeIndex]:
    """The values under each order, or under "" when it makes no difference; NaT where one is no date."""
    if ISO_COLUMN.fullmatch("\0".join(values) + "\0"):
        return {"": to_dates(values, "ISO8601")}
    pairs = [iso_spellings(value, first_year) or ("", "") for value in values]
    day_first, month_first = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    zoned = any(map(_ZONE.search, day_first))
    if day_first == month_first:
        return {"": to_dates(day_first, "ISO8601", zoned=zoned)}
    orders = {"dmy": day_first, "mdy": month_first}
    return {order: to_dates(texts, "ISO8601", zoned=zoned) for order, texts in orders.items()}


def to_dates(values: list[str], date_format: str, *, zoned: bool = False) -> pd.DatetimeIndex:
    """Times with a zone are given in UTC, since one column can hold only one zone."""
    return pd.to_datetime(np.array(values, object), format=date_format, errors="coerce", utc=zoned)
