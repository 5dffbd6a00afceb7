"""Rules as the source of a Python function that needs nothing but the standard library."""

import keyword
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, time
from typing import Any

from opus._output.text import grouped, without_orders
from opus.conditions import CUTS, NEGATIONS, Condition
from opus.data.values import plain_value, position_named
from opus.modelfile.fields import plain

# The helpers are nested, so that the function can be pasted anywhere beside others like it.
_READER = '''\
    """`row` is a dict by column name, or a list if the columns are numbered. None and NaN are missing."""

    def x(column, dated=False):
        value = row[column]
        kind = type(value).__name__.lower()
        if kind in ("nonetype", "natype", "maskedconstant") or value != value:
            return float("nan")  # for which only != holds
        if kind == "decimal" and value.adjusted() < 76 and value.is_finite() and value == int(value):
            return int(value)
        if kind in ("float16", "float32", "float64", "longdouble", "decimal", "fraction"):
            return float(value)
        if kind in ("bytes", "bytes_"):
            return value.decode("utf-8", "backslashreplace")
        if kind in ("time", "interval", "period", "uuid"):
            return value.to_timestamp() if dated and kind == "period" else str(value)
        if kind == "timedelta64":
            return float(value / type(value)(1, "s"))
        if kind == "timedelta":
            return value / type(value)(seconds=1)
        return int(value) if kind.startswith(("int", "uint")) else value

'''
_TIME = '''\
    def clock(value):
        """A time of day or its ISO text, in microseconds."""
        import datetime as dt

        if value != value:
            return value
        t = dt.time.fromisoformat(value)
        return ((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond

'''
_CLOCK = '''\
    def when(value, up=True):
        """A date or its ISO text as microseconds since 1970, rounded up or down; UTC unless it has a zone."""
        import datetime as dt
        import re

        if type(value).__name__ == "datetime64" and len(str(value)) < 10:
            value = value.astype("datetime64[D]")
        try:
            moment = dt.datetime.fromisoformat(str(value))
        except ValueError:
            return value
        epoch = dt.datetime(1970, 1, 1, tzinfo=moment.tzinfo and dt.timezone.utc)
        has_nanoseconds = bool(re.search(r"\\.\\d{6}0*[1-9]", str(value)))
        return (moment - epoch) // dt.timedelta(microseconds=1) + (up and has_nanoseconds)

'''
# A parsed rule cannot tell the name x3 from the position 3.
_BY_PRINTED_NAME = 'row[column] if hasattr(row, "keys") or type(column) is int else row[int(column[1:])]'


def python_source(name: str, conditions: Iterable[Condition], body: list[str]) -> str:
    """A function of a row with these lines, and the helpers that the tests of these conditions call."""
    if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"name must be a Python identifier, not {name!r}")
    conditions = list(conditions)
    values = [value for condition in conditions for value in condition.order or condition._members]
    helpers = _READER
    if any(position_named(condition.column) is not None for condition in conditions):
        helpers = helpers.replace("row[column]", _BY_PRINTED_NAME)
    for kind, helper in ((date, _CLOCK), (time, _TIME)):
        if any(isinstance(value, kind) for value in values):
            helpers += helper
    return f"def {name}(row):\n{helpers}" + "".join(f"    {line}\n" for line in body)


def python_test(conditions: Sequence[Condition]) -> str:
    """The conjunction as an expression, for the body of `python_source`."""
    return " and ".join(map(_clause, grouped(without_orders(conditions)))) or "True"


def _clause(group: list[Condition]) -> str:
    column, operator = group[0].column, group[0].operator
    cell = gap = f"x({column!r})"
    if group[0].value is None:
        return f"{cell} {'!=' if operator == 'is missing' else '=='} {cell}"
    members = [member for condition in group for member in condition._members]
    if operator not in CUTS:
        members += [word for condition in group for _, word in condition._words]
        members = list(dict.fromkeys(spelling for member in members for spelling in _spellings(member)))
    values = [_literal(member) for member in members if member is not None]
    if any(isinstance(member, date) for member in members):
        rounding = {", up=False" if condition.operator in ("<", ">=") else "" for condition in group}
        if len(rounding) > 1:
            return " and ".join(_clause([condition]) for condition in group)
        cell, values = f"when(x({column!r}, dated=True){rounding.pop()})", [f"when({v})" for v in values]
    elif isinstance(members[0], time):
        cell, *values = (f"clock({term})" for term in (cell, *values))
    if operator in CUTS and len(group) == 1:
        return f"{cell} {operator} {values[0]}"
    if operator in CUTS:
        return f"{values[0]} {operator.replace('>', '<')} {cell} {group[1].operator} {values[1]}"
    negate = operator in NEGATIONS
    if len(values) == 1:
        test = f"{cell} {'!=' if negate else '=='} {values[0]}"
    else:
        test = f"{cell} {'not in' if negate else 'in'} ({', '.join(values)})"
    if None not in members:
        return test
    return f"{gap} == {gap} and {test}" if negate else f"({gap} != {gap} or {test})"


def _spellings(member: Any) -> list[Any]:
    """pandas gives an interval of integers the ends of floats when it hands out a column that has gaps.

    A whole number beyond 64 bits is known by its text.
    """
    if isinstance(member, str) and re.fullmatch("-?[1-9][0-9]{18,75}", member):
        return [member, int(member)]
    if isinstance(member, str) and re.fullmatch(r"[(\[]-?\d+, -?\d+[)\]]", member):
        return [member, re.sub(r"\d+", r"\g<0>.0", member)]
    return [member]


def python_label(label: Any) -> str:
    return _literal(plain(label) if type(plain(label)) is float else plain_value(label))


def _literal(value: Any) -> str:
    if isinstance(value, float) and math.isinf(value):
        return f'float("{value}")'
    return repr(str(value) if isinstance(value, date | time) else value)
