"""Conditions and figures as people read them."""

import math
import shutil
import sys
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from typing import Any

from opus._util.text import aligned
from opus.conditions import CUTS, FROM_BELOW, Condition
from opus.data.values import name_text, plain_value, set_text, value_text

_MIN_RULE_WIDTH = 40


def describe(conditions: Sequence[Condition]) -> str:
    """A conjunction as one line."""
    return " and ".join(clauses(conditions))


def clauses(conditions: Sequence[Condition]) -> list[str]:
    """The parts of a conjunction: two cuts on a column make one range, several `!=` one `not in`."""
    return [_clause(group) for group in grouped(conditions)] or ["true"]


def grouped(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """The conditions in order, but with each column's `!=` together, and its lower cut before its upper."""
    groups: dict[Any, list[Condition]] = {}
    for i, condition in enumerate(conditions):
        key: Any = i
        if condition.operator == "!=":
            key = (condition.column, "not in")
        elif condition.operator in CUTS:
            key = (condition.column, "range")
            if _is_upper(condition) in map(_is_upper, groups.get(key, ())):
                key = i
        groups.setdefault(key, []).append(condition)
    return [sorted(group, key=_is_upper) for group in groups.values()]


def _is_upper(condition: Condition) -> bool:
    return condition.operator not in FROM_BELOW


def without_orders(conditions: Sequence[Condition]) -> list[Condition]:
    """For code that knows no order of levels: cuts on an ordered category become the levels that pass."""
    plain: list[Condition] = []
    for group in grouped(conditions):
        for condition in group:
            if condition.operator in CUTS and isinstance(condition.value, str) and condition.order is None:
                raise ValueError(
                    f"{condition} needs the order of the column's levels: give Rule.parse a table in which "
                    "the column is an ordered category, or give Condition an order"
                )
        plain += [condition for condition in group if condition.order is None]
        sides = [set(levels) for condition in group if (levels := condition._passing()) is not None]
        if sides and (passing := set.intersection(*sides)):
            plain.append(Condition(group[0].column, "in", passing))
        elif sides:  # no row passes
            plain += [Condition(group[0].column, test) for test in ("is missing", "is not missing")]
    return plain


def _clause(group: list[Condition]) -> str:
    first = group[0]
    if len(group) == 1:
        return str(first)
    if first.operator in FROM_BELOW:
        return f"{value_text(first.value)} {first.operator.replace('>', '<')} {group[1]}"
    return f"{name_text(first.column)} not in {set_text(c.value for c in group)}"


def show_value(value: Any) -> str:
    """A class label or a column's value, quoted only where it could be misread."""
    return value_text(plain_value(value))


def show_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def show_number(number: float | None, digits: int = 4, round_up: bool = False) -> str:
    """A figure to `digits` significant digits, but with its whole part in full. Bounds round up."""
    if number is None or math.isnan(number):
        return "-"
    if math.isinf(number):
        return str(float(number))
    exact = Decimal(repr(float(number)))
    ordinary = -5 <= exact.adjusted() < 15
    precision = max(digits, exact.adjusted() + 1) if ordinary else digits
    rounded = Context(precision, ROUND_CEILING if round_up else ROUND_HALF_EVEN).normalize(exact)
    return format(rounded, ",f" if ordinary else "e") if rounded else "0"


def show_share(share: float) -> str:
    """A percentage, which reads 0.0% or 100.0% only if it is exactly that."""
    if math.isnan(share):
        return "-"
    if 0 < share < 0.0005:
        return f"{show_number(100 * share, digits=1)}%"
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def beside_rules(columns: Mapping[str, Sequence[str]], rules: Sequence[Sequence[str]], heading: str) -> str:
    """One line per rule, figures first. On a terminal, long rules break between their clauses."""
    table = [list(columns), *zip(*columns.values(), strict=True)]
    lines = aligned(table, left=[1] if "class" in columns else [])
    header, *rows = (line.ljust(len(lines[0]) + 2) for line in lines)

    screen = shutil.get_terminal_size().columns if sys.stdout and sys.stdout.isatty() else sys.maxsize
    beside = screen - len(header) >= _MIN_RULE_WIDTH
    indent = " " * (len(header) if beside else 4)
    lines = [header + heading if beside else header.rstrip()]
    for row, rule in zip(rows, rules, strict=True):
        text = f"\n{indent}".join(_wrap(rule, screen - len(indent)))
        lines.append(row + text if beside else f"{row.rstrip()}\n{indent}{text}")
    return "\n".join(lines)


def _wrap(parts: Sequence[str], width: int) -> list[str]:
    lines = [parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(f" and {part}") <= width:
            lines[-1] += f" and {part}"
        else:
            lines.append(f"and {part}")
    return lines
