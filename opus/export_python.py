"""Rules as the source of a Python function that needs no package."""

import keyword
import math
from collections.abc import Sequence
from typing import Any

from opus._payload import plain
from opus._text import grouped
from opus.conditions import Condition

# A missing value becomes NaN, for which only `!=` holds: just as for a condition.
_READER = '''\
    """`row[column]` gives a value: a dict, or a list for numbered columns. None and NaN are missing."""

    def x(column):
        value = row[column]
        if hasattr(value, "item"):
            value = value.item()
        try:
            return value if value is not None and value == value else float("nan")
        except TypeError:  # pandas.NA
            return float("nan")

'''


def python_function(
    branches: Sequence[tuple[Sequence[Condition], Any]], default: Any, name: str = "predict"
) -> str:
    """A function of a row: the label of the first (conditions, label) to cover it, else `default`."""
    lines = []
    for conditions, label in branches:
        lines += [f"if {_conjunction(conditions)}:", f"    return {_literal(label)}"]
    return _module(name, [*lines, f"return {_literal(default)}"])


def python_predicate(conditions: Sequence[Condition], name: str = "covers") -> str:
    """A function that tells whether a row meets every condition."""
    return _module(name, [f"return {_conjunction(conditions)}"])


def _module(name: str, body: list[str]) -> str:
    if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"name must be a Python identifier, not {name!r}")
    return f"def {name}(row):\n{_READER}" + "".join(f"    {line}\n" for line in body)


def _conjunction(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(_clause, grouped(conditions))) or "True"


def _clause(group: list[Condition]) -> str:
    cell, operator = f"x({_literal(group[0].column)})", group[0].operator
    if operator in ("is missing", "is not missing"):
        return f"{cell} {'!=' if operator == 'is missing' else '=='} {cell}"
    values = [_literal(condition.value) for condition in group]
    if len(group) == 1:
        return f"{cell} {'==' if operator == '=' else operator} {values[0]}"
    if operator == ">":
        return f"{values[0]} < {cell} <= {values[1]}"
    return f"{cell} not in ({', '.join(values)})"


def _literal(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)
