"""Rules as standard SQL, for tables whose missing values are NULL."""

from collections.abc import Sequence
from typing import Any

from opus._payload import plain
from opus._text import grouped
from opus.conditions import Condition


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
    column, operator = _identifier(group[0].column), group[0].operator
    if operator == "is missing":
        return f"{column} IS NULL"
    if operator == "is not missing":
        return f"{column} IS NOT NULL"
    if operator != "!=":
        return " AND ".join(f"{column} {c.operator} {_literal(c.value)}" for c in group)
    values = ", ".join(_literal(c.value) for c in group)
    test = f"<> {values}" if len(group) == 1 else f"NOT IN ({values})"
    return f"({column} IS NULL OR {column} {test})"


def _identifier(column: Any) -> str:
    return _quote(str(column), '"')


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot quote {text!r}, which holds a NUL character")
    return mark + text.replace(mark, mark * 2) + mark


def _literal(value: Any) -> str:
    value = plain(value)
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return repr(value)
    return _quote(str(value), "'")
