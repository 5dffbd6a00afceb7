"""Rules as the source of a Python function that needs nothing but the standard library."""

import keyword
import math
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from opus._output.text import grouped
from opus.conditions import SETS, Condition
from opus.data.values import plain_value
from opus.modelfile.fields import plain

# The helpers are nested, so that the function can be pasted anywhere beside others like it.
_READER = '''\
    """`row` is a dict by column name, or a list if the columns are numbered. None and NaN are missing."""

    def x(column):
        value, kind = row[column], type(row[column]).__name__.lower()
        if kind in ("nonetype", "natype") or value != value:
            return float("nan")  # for which only != holds
        if kind in ("float16", "float32", "decimal"):
            return float(value)
        if kind in ("bytes", "bytes_", "time"):
            return value.isoformat() if kind == "time" else value.decode()
        return value.total_seconds() if kind.startswith("timedelta") else value

'''
_CLOCK = '''\
    def when(value):
        """A date or its ISO text as microseconds since 1970, rounded up; UTC unless it has a zone."""
        import datetime as dt
        import re

        try:
            moment = dt.datetime.fromisoformat(str(value))
        except ValueError:
            return value
        epoch = dt.datetime(1970, 1, 1, tzinfo=moment.tzinfo and dt.timezone.utc)
        has_nanoseconds = bool(re.search(r"\\.\\d{6}0*[1-9]", str(value)))
        return (moment - epoch) // dt.timedelta(microseconds=1) + has_nanoseconds

'''


def python_function(
    branches: Sequence[tuple[Sequence[Condition], Any]], default: Any, name: str = "predict"
) -> str:
    """A function of a row: the label of the first (conditions, label) to cover it, else `default`."""
    body = []
    for conditions, label in branches:
        body += [f"if {_conjunction(conditions)}:", f"    return {_label(label)}"]
    used = (condition for conditions, _ in branches for condition in conditions)
    return _function(name, used, [*body, f"return {_label(default)}"])


def python_predicate(conditions: Sequence[Condition], name: str = "covers") -> str:
    """A function that tells whether a row meets every condition."""
    return _function(name, conditions, [f"return bool({_conjunction(conditions)})"])


def _function(name: str, conditions: Iterable[Condition], body: list[str]) -> str:
    if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"name must be a Python identifier, not {name!r}")
    helpers = _READER + (_CLOCK if _has_dates(conditions) else "")
    return f"def {name}(row):\n{helpers}" + "".join(f"    {line}\n" for line in body)


def _has_dates(conditions: Iterable[Condition]) -> bool:
    return any(isinstance(value, date) for condition in conditions for value in condition._members)


def _conjunction(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(_clause, grouped(conditions))) or "True"


def _clause(group: list[Condition]) -> str:
    cell, operator = f"x({group[0].column!r})", group[0].operator
    if group[0].value is None:
        return f"{cell} {'!=' if operator == 'is missing' else '=='} {cell}"
    members = [member for condition in group for member in condition._members]
    gap, values = cell, [_literal(member) for member in members if member is not None]
    if _has_dates(group):
        cell, *values = (f"when({term})" for term in (cell, *values))
    if operator in SETS:
        test = f"{cell} {operator} ({', '.join(values)}{',' * (len(values) == 1)})"
        if None not in members:
            return test
        return f"({gap} != {gap} or {test})" if operator == "in" else f"{gap} == {gap} and {test}"
    if len(group) == 1:
        return f"{cell} {'==' if operator == '=' else operator} {values[0]}"
    if operator == ">":
        return f"{values[0]} < {cell} <= {values[1]}"
    return f"{cell} not in ({', '.join(values)})"


def _label(label: Any) -> str:
    return _literal(plain(label) if type(plain(label)) is float else plain_value(label))


def _literal(value: Any) -> str:
    if isinstance(value, float) and math.isinf(value):
        return f'float("{value}")'
    return repr(str(value) if isinstance(value, date) else value)
