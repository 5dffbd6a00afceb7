"""Rules as SQL, for tables whose missing values are NULL.

The clauses are those that all databases share. What differs between them is in `dialects`.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

from opus._output.dialects import as_text, check_dialect, exact_literal, exact_text, sql_column, sql_literal
from opus._output.text import grouped, without_orders
from opus.conditions import CUTS, NEGATIONS, Condition
from opus.data.values import clock


def sql_condition(conditions: Sequence[Condition], dialect: str) -> str:
    """The conjunction, for a WHERE clause."""
    dialect = check_dialect(dialect)
    return " AND ".join(_clause(group, dialect) for group in grouped(without_orders(conditions))) or "1 = 1"


def sql_case(branches: Sequence[tuple[Sequence[Condition], Any]], default: Any, dialect: str) -> str:
    """An expression that gives the label of the first (conditions, label) to cover a row, else `default`."""
    if not branches:
        return sql_literal(default, dialect)
    lines = [
        f"  WHEN {sql_condition(conditions, dialect)} THEN {sql_literal(label, dialect)}"
        for conditions, label in branches
    ]
    return "\n".join(["CASE", *lines, f"  ELSE {sql_literal(default, dialect)}", "END"])


def _clause(group: list[Condition], dialect: str) -> str:
    column, operator = sql_column(group[0].column, dialect), group[0].operator
    members = [member for condition in group for member in condition._members]
    present, negate = [member for member in members if member is not None], operator in NEGATIONS
    if not present:
        return f"{column} IS NOT NULL" if negate else f"{column} IS NULL"
    cell = column
    if dialect == "sqlite" and all(isinstance(member, date) for member in present):
        cell = f"REPLACE({column}, 'T', ' ')"
    if operator in CUTS:
        return " AND ".join(f"{cell} {c.operator} {sql_literal(_cut(c, dialect), dialect)}" for c in group)

    if any(isinstance(member, str) and clock(member) is None for member in present):
        cell = exact_text(column, dialect)
    stored = [form for member in _typed(present, group, dialect) for form in _forms(member, dialect)]
    values = list(dict.fromkeys(exact_literal(value, dialect) for value in stored))
    if len(values) == 1:
        test = f"{cell} {'<>' if negate else '='} {values[0]}"
    else:
        test = f"{cell} {'NOT IN' if negate else 'IN'} ({', '.join(values)})"
    return f"({column} IS NULL OR {test})" if (None in members) != negate else test


def _typed(members: list[Any], group: list[Condition], dialect: str) -> list[Any]:
    """A parsed `2` may be text. As '2' it matches either, since databases convert it to the column's type."""
    words = dict(pair for condition in group for pair in condition._words)
    if dialect == "sqlite" or any(clock(word) for word in words.values()):
        return [*members, *words.values()]
    if not any(isinstance(member, str) for member in members):
        numbers = {value: word for value, word in words.items() if type(value) in (int, float)}
        words = {} if dialect == "bigquery" else numbers
    return [words.get(member, member) for member in members]


def _cut(condition: Condition, dialect: str) -> Any:
    """SQLite compares dates and times as text, so there a cut is the longest or the shortest spelling."""
    value = condition.value
    if dialect != "sqlite" or not isinstance(value, date | time):
        return value
    if condition.operator in ("<=", ">"):
        return as_text(value)
    naive = value.replace(tzinfo=None) if isinstance(value, datetime) else value
    return re.sub(r"( 00:00:00|:00)?\.0+$|0+$", "", as_text(naive))


def _forms(value: Any, dialect: str) -> list[Any]:
    """The spellings in which SQLite may hold a value."""
    if dialect != "sqlite":
        return [value]
    if isinstance(value, date):
        # SQLAlchemy stores six decimals, and no zone.
        naive = value.replace(tzinfo=None) if isinstance(value, datetime) else value
        return [value, as_text(value, "auto"), as_text(naive, "auto"), as_text(naive)]
    found = clock(value)
    return [value] if found is None else [value, as_text(found)]
