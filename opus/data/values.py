"""Single names and values: their plain Python form, their order, their text and their JSON."""

import difflib
import math
import numbers
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

Name = str | int
Value = str | bool | int | float | date
Cut = Any  # a number, a date, a time of day, or a level of an ordered category

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
DAY = 86_400_000_000  # in microseconds
MISSING = "<missing>"  # as a member of a printed set

_MOST_DIGITS = 76  # of Arrow's widest decimal
_NEEDS_QUOTES = re.compile(
    r"""^$|^[\s'"\u201c\u2018\u201e]|\s$|[=<>]\s|\s[=<>]|\s(and|is|then)\s|\s(and|then)$|\sin\s*\{""",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?")
# Kept as their text. Known by name, since none of their modules need be loaded.
TEXTUAL_TYPES = ("Interval", "Period", "UUID")


def plain_name(name: Any) -> Name:
    return int(name) if isinstance(name, numbers.Integral) else str(name)


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return isinstance(value, numbers.Number | date | np.datetime64) and bool(value != value)


def plain_value(value: Any) -> Value | None:
    """The one spelling of a value that does not depend on its dtype: 2.0 is 2, and missing is None."""
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, timedelta | np.timedelta64):
        return plain_number(float(np.timedelta64(value) / np.timedelta64(1, "s")))
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal) and value.adjusted() < _MOST_DIGITS and value.is_finite():
        return int(value) if value == int(value) else plain_number(float(value))
    if isinstance(value, numbers.Real | Decimal):
        return plain_number(float(value))
    if isinstance(value, date | np.datetime64):
        return moment(microseconds(value), utc=getattr(value, "tzinfo", None) is not None)
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, time):
        return value.isoformat()
    if type(value).__name__ in TEXTUAL_TYPES:
        return str(value)
    raise TypeError(
        f"each argument must be a string, a number, a boolean or a date, not {type(value).__name__}"
    )


def plain_number(number: float) -> int | float:
    return int(number) if number.is_integer() and -(2.0**63) <= number < 2.0**64 else number


def microseconds(value: date | np.datetime64) -> int:
    """Since 1970, in UTC if there is a time zone. Rounding up keeps `value <= cut` exact for nanoseconds."""
    if isinstance(value, np.datetime64):
        floor = value.astype("datetime64[us]")
        return int(floor.astype(np.int64)) + int(floor < value)
    if not isinstance(value, datetime):
        return (value - EPOCH.date()).days * DAY
    return -(((EPOCH if value.tzinfo is None else EPOCH.replace(tzinfo=UTC)) - value) // MICROSECOND)


def moment(count: int, *, utc: bool = False, timed: bool = False) -> date:
    """The inverse of `microseconds`. A midnight without a time zone is a date, unless `timed`."""
    value = EPOCH + count * MICROSECOND
    if utc:
        return value.replace(tzinfo=UTC)
    return value if timed or count % DAY else value.date()


def clock(value: Any) -> time | None:
    """The time of day that plain text such as "18:30" or "18:30:00" stands for, if any."""
    return time.fromisoformat(value) if isinstance(value, str) and _CLOCK.fullmatch(value) else None


def on_first_day(value: time) -> datetime:
    """Times of day are cut and compared as moments of 1970-01-01."""
    return datetime.combine(EPOCH, value)


def sort_key(value: Value) -> tuple[int, Any]:
    """Numbers, then dates, then text."""
    if isinstance(value, str):
        return 2, value
    return (1, microseconds(value)) if isinstance(value, date) else (0, value)


def name_text(name: Name) -> str:
    """A column as rules print it: position 3 is x3."""
    if not isinstance(name, str):
        return f"x{name}"
    return repr(name) if name.lower().endswith(" not") else value_text(name)  # "not in" may follow


def position_named(name: Name) -> int | None:
    """The inverse of `name_text` for a position."""
    return int(name[1:]) if isinstance(name, str) and re.fullmatch("x(0|[1-9][0-9]{0,8})", name) else None


def value_text(value: Value | None) -> str:
    """A value as rules print it, quoted only where it could be misread."""
    if isinstance(value, str) and (_NEEDS_QUOTES.search(value) or not value.isprintable()):
        return repr(value)
    return str(value)


def set_text(members: Iterable[Value | None]) -> str:
    """A set as rules print it; None is the missing value."""

    def text(member: Value | None) -> str:
        if isinstance(member, str) and (member == MISSING or set(member) & set(",{}")):
            return repr(member)
        return MISSING if member is None else value_text(member)

    return f"{{{', '.join(map(text, members))}}}"


def value_to_json(value: Value | time | None) -> Any:
    if isinstance(value, time):
        return {"time": value.isoformat()}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, float) and math.isinf(value):
        return {"infinity": 1 if value > 0 else -1}
    return value


def value_from_json(item: Any) -> Value:
    match item:
        case str() | int():
            return item
        case float() if math.isfinite(item):
            return item
        case {"date": str(text)}:
            return date.fromisoformat(text)
        case {"datetime": str(text)}:
            return datetime.fromisoformat(text)
        case {"infinity": (1 | -1) as sign}:
            return sign * math.inf
    raise ValueError(f"not a value that a column can hold: {item!r:.60}")


def cut_from_json(item: Any) -> Cut:
    match item:
        case {"time": text} if clock(text) is not None:
            return clock(text)
    return value_from_json(item)


def nearest(name: Any, names: Iterable[Any]) -> str:
    """For a message: " (did you mean 'age'?)", or nothing if no name is close."""
    known = {str(other).casefold(): other for other in names}
    close = difflib.get_close_matches(str(name).casefold(), known, n=1)
    return f" (did you mean {known[close[0]]!r}?)" if close else ""


def no_column(name: Any, names: Sequence[Name]) -> ValueError:
    return ValueError(f"there is no column {name!r}{nearest(name, names)}; the columns are {listing(names)}")


def listing(items: Any, limit: int = 8, show: Callable[[Any], str] = "{!r:.40}".format) -> str:
    """The first few items, for a message."""
    shown = ", ".join(map(show, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
