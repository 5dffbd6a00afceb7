"""Rules as standard SQL, for tables whose missing values are NULL."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time
from fractions import Fraction
from typing import Any

from opus._output.text import grouped
from opus.conditions import NEGATIONS, Condition
from opus.data.values import plain_value


def sql_condition(conditions: Sequence[Condition]) -> str:
    """The conjunction, for a WHERE clause."""
    return " AND ".join(map(_clause, grouped(conditions))) or "1 = 1"


def sql_case(branches: Sequence[tuple[Sequence[Condition], Any]], default: Any) -> str:
    """An expression that gives the label of the first (conditions, label) to cover a row, else `default`."""
    if not branches:
        return _literal(default)
    lines = [f"  WHEN {sql_condition(conditions)} THEN {_literal(label)}" for conditions, label in branches]
    return "\n".join(["CASE", *lines, f"  ELSE {_literal(default)}", "END"])


def _clause(group: list[Condition]) -> str:
    column, operator = _quote(str(group[0].column), '"'), group[0].operator
    if operator == "is missing":
        return f"{column} IS NULL"
    if operator == "is not missing":
        return f"{column} IS NOT NULL"
    if operator in ("<=", ">"):
        return " AND ".join(f"{column} {c.operator} {_literal(_with_time(c.value))}" for c in group)

    members = [member for condition in group for member in condition._members]
    values = list(dict.fromkeys(_literal(v) for m in members if m is not None for v in (m, _with_time(m))))
    negate = operator in NEGATIONS
    if not values:
        return f"{column} IS NOT NULL" if negate else f"{column} IS NULL"
    if len(values) == 1:
        test = f"{column} {'<>' if negate else '='} {values[0]}"
    else:
        test = f"{column} {'NOT IN' if negate else 'IN'} ({', '.join(values)})"
    return f"({column} IS NULL OR {test})" if (None in members) != negate else test


def _with_time(value: Any) -> Any:
    """SQLite compares dates as text, and a day may be stored with or without its midnight.

    A cut written with the time sorts rightly against both; a test of equality lists both.
    """
    return datetime.combine(value, time()) if type(value) is date else value


def _literal(value: Any) -> str:
    value = value if isinstance(value, date) else plain_value(value)
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    return _double(value) if isinstance(value, float) else _quote(str(value), "'")


def _double(number: float) -> str:
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    text = repr(number)
    error = abs(Fraction(text) - Fraction(number)) / Fraction(math.ulp(number))
    if error > 0.498:
        # SQLite 3.40 rounds twice, and misreads a decimal that lies almost midway between two doubles.
        return f"{number:.17e}"
    # Without an exponent the literal is a DECIMAL, which DuckDB rounds to the type of a FLOAT column.
    return text if "e" in text or (error == 0 and len(text) <= 7) else f"{text}e0"


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot quote {text!r}, which holds a NUL character")
    return mark + text.replace(mark, mark * 2) + mark
