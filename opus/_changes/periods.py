"""The rows of two periods, each a value or a range of a column of dates, numbers or labels."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from opus._inference.outcome import column_of, named, values_of
from opus._output.text import show_value
from opus.data.columns import Categories, Column, Quantities
from opus.data.convert import is_a
from opus.data.sources import Frame
from opus.data.syntax import Word, values_named
from opus.data.values import Name, Value, is_missing, listing, microseconds, plain_value

_ISO = re.compile(r"\d{4}(-?Q[1-4]|-\d\d(-\d\d([ T]\d\d(:\d\d(:\d\d(\.\d+)?)?)?)?)?)?")
_OFFSET = re.compile(r"(?<=:\d\d)(\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$")


@dataclass(frozen=True)
class ChangeSpec:
    """What was compared, in the user's words.

    ``label`` names the outcome and ``per`` a ratio's denominator. ``target`` is the value whose
    rate is taken, and None unless ``is_rate``. ``total`` marks a sum. A metric that is none of
    these is a mean. ``before`` and ``after`` are the texts of the periods of ``column``.
    """

    label: str
    target: Value | None
    per: Name | None
    total: bool
    is_rate: bool
    column: Name
    before: str
    after: str


def read_periods(frame: Frame, between: Any) -> tuple[Name, list[str], np.ndarray]:
    """The column, each period's text, and a line for each that says which rows are in it."""
    is_triple = isinstance(between, tuple | list) and len(between) == 3
    if not is_triple or (name := named(frame, between[0])) is None:
        raise ValueError(f"between must be a column's name and two periods, not {between!r:.60}")
    periods = [_ends(period) for period in between[1:]]
    texts = [" to ".join(dict.fromkeys(map(_text, ends))) for ends in periods]
    column = column_of(frame, name, subject := f"column {name!r}")
    scale = _scale(frame, name, column, [end for ends in periods for end in ends])
    limits, rows = [], []
    for (first, last), text in zip(periods, texts, strict=True):
        if first is not last and not scale.is_ordered:
            raise ValueError(
                f"the period {text} is a range, but the labels of {subject} have no order: "
                "make it a column of dates, numbers or ordered categories"
            )
        limits.append((low := scale.span(first)[0], high := scale.span(last)[1]))
        if low > high:
            raise ValueError(f"the period {text} ends before it starts")
        rows.append((scale.keys.values >= low) & (scale.keys.values <= high) & ~scale.keys.missing())
    if max(low for low, _ in limits) <= min(high for _, high in limits):
        raise ValueError(f"the periods {texts[0]} and {texts[1]} overlap: a row can be in only one")
    for text, inside in zip(texts, rows, strict=True):
        if not inside.any():
            values = values_of(column)
            extent = f"runs from {show_value(values[0])} to {show_value(values[-1])}"
            raise ValueError(f"the period {text} has no rows: {subject} {extent}")
    return name, texts, np.array(rows)


def _ends(period: Any) -> tuple[Any, Any]:
    ends = tuple(period) if isinstance(period, tuple | list) else (period, period)
    if len(ends) != 2 or any(np.ndim(end) or plain_value(end) is None for end in ends):
        raise ValueError(f"a period is a value, or a range (first, last), not {period!r:.60}")
    return ends


def _text(end: Any) -> str:
    is_zoned = getattr(end, "tzinfo", None) is not None
    return str(end) if is_zoned or isinstance(end, np.datetime64) else show_value(end)


class _Numbers:
    """A key for each row, and the least and greatest key that a period's value stands for."""

    is_ordered = True

    def __init__(self, name: Name, keys: Quantities) -> None:
        self.name, self.keys = name, keys

    def span(self, end: Any) -> tuple[Any, Any]:
        value = Word(end).value if isinstance(end, str) else plain_value(end)
        if not isinstance(value, int | float):
            raise ValueError(f"column {self.name!r} holds numbers, so {_text(end)} is no period of it")
        return value, value


class _Dates(_Numbers):
    def __init__(self, name: Name, keys: Quantities, zone: Any) -> None:
        super().__init__(name, keys)
        self.zone = zone

    def span(self, end: Any) -> tuple[int, int]:
        """A year, month, day or hour is the whole of it, by the clocks of the column's time zone."""
        import pandas as pd

        try:
            if isinstance(end, datetime) or _OFFSET.search(str(end)):
                stop = (start := pd.Timestamp(end)) + pd.Timedelta(microseconds=1)
            elif isinstance(end, pd.Period) or _ISO.fullmatch(str(end)):
                whole = end if isinstance(end, pd.Period) else pd.Period(str(end))
                start, stop = whole.start_time, (whole + 1).start_time
            else:
                raise ValueError
        except ValueError:
            raise ValueError(
                f"column {self.name!r} holds dates, so {_text(end)} is no period of it: "
                "write one such as 2024-05 or 2024-05-31"
            ) from None
        if start.tzinfo is None:
            start, stop = (at.tz_localize(self.zone, True, "shift_forward") for at in (start, stop))
        elif self.zone is None:
            raise ValueError(f"the period {end} has a time zone, but column {self.name!r} has none")
        return microseconds(start), microseconds(stop) - 1


class _Labels(_Numbers):
    def __init__(self, name: Name, column: Categories) -> None:
        self.levels = column.order() or values_of(column)
        ranks = {level: rank for rank, level in enumerate(self.levels)}
        keys = column.spread([ranks.get(level) for level in column.levels], None, np.float64)  # type: ignore[arg-type]
        super().__init__(name, Quantities(keys))
        # Labels that differ only in their digits, as 2024-W09 and 2024-W10 do, sort as their numbers.
        self.is_ordered = column.ordered or len({re.sub(r"\d", "0", str(level)) for level in ranks}) == 1

    def span(self, end: Any) -> tuple[int, int]:
        value: Any = plain_value(end)
        if len(meant := [value] if value in self.levels else values_named(str(value), self.levels)) != 1:
            known = listing(self.levels)
            raise ValueError(f"the period {_text(end)} has no rows: column {self.name!r} has {known}")
        return (rank := self.levels.index(meant[0])), rank


def _scale(frame: Frame, name: Name, column: Column, ends: list[Any]) -> _Numbers:
    if isinstance(column, Categories):
        values = column.occurring() - {None}
        if all(isinstance(value, str) for value in values) and (found := _iso_dates(name, column, ends)):
            return found
        if {type(value) for value in values} - {int, float} and {type(v) for v in values} - {date, datetime}:
            return _Labels(name, column)
    keys = column.as_quantities()
    if not keys.dates:
        return _Numbers(name, keys)
    return _Dates(name, keys, _zone(frame.series(frame.position(name))) if keys.utc else None)


def _iso_dates(name: Name, column: Categories, ends: list[Any]) -> _Dates | None:
    """Text has the day that is written in it, whatever its offset, unless the periods have time zones too."""
    used = column.occurring()
    texts = [level if level in used else None for level in column.levels]
    if not any(re.match(r"\d{4}-\d\d", str(text)) for text in texts):
        return None
    import pandas as pd

    if not (is_zoned := any(_OFFSET.search(str(end)) for end in ends)):
        texts = [text and _OFFSET.sub(r"\1", str(text)) for text in texts]
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).as_unit("us")
    if strays := [texts[at] for at in np.flatnonzero(moments.isna()) if texts[at] is not None]:
        if moments.isna().all() or all(str(end) in used for end in ends):
            return None
        raise ValueError(f"column {name!r} holds dates, but also {listing(strays)}: correct or blank those")
    keys = Quantities(moments.asi8[column.index], column.missing(), dates=True)
    return _Dates(name, keys, "UTC" if is_zoned else None)


def _zone(series: Any) -> Any:
    """That of a column's first timestamp."""
    values = (value.as_py() if is_a(value, "pyarrow", "Scalar") else value for value in series)
    return next(value.tzinfo for value in values if not is_missing(value))
