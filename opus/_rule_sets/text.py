"""Writes a rule set as text that `parsing.read` reads. docs/rule-sets.md describes it.

Reading what was written gives the same conditions and values, exactly. So text is quoted wherever it could
be taken for anything else, and what conditions leave unsaid stands in lines of its own.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from opus._rule_sets.model import CombinedRules
from opus._rule_sets.parsing import usual_dtype
from opus.conditions import CUTS, FROM_BELOW, SETS, Condition
from opus.data.syntax import Word
from opus.data.values import MISSING, Name, plain_value, position_named, value_text
from opus.modelfile.fields import pack_labels

_MISREAD = re.compile(
    r"""[#:,{}'"=<>\u2018-\u201e]|\((probabilities|pos)\s|\s(above|below|in|is|not)(\s|$)"""
    r"|^(if|per unit of|and|then|is|in|not)(\s|$)",
    re.IGNORECASE,
)


def write(rules: CombinedRules) -> str:
    conditions = [condition for rule in rules.rules for condition in rule.conditions]
    lines = [_head(rules), *_declarations(rules, conditions)]
    bodies = [" and ".join(_clauses(rule.conditions)) or "true" for rule in rules.rules]
    lines += _sum_lines(rules, bodies) if rules.combine == "sum" else _list_lines(rules, bodies)
    return "\n".join(lines) + "\n"


def _head(rules: CombinedRules) -> str:
    outcome = "" if rules.outcome is None else f": {_name(rules.outcome)}"
    if rules.classes is None:
        return f"sum{outcome}" if rules.combine == "sum" else f"{rules.combine}, numeric{outcome}"
    if rules.combine != "sum":
        return rules.combine + outcome
    if len(rules.classes) != 2:
        return f"sum, softmax{outcome}"
    return f"sum, logistic{outcome and f'{outcome} = {_literal(rules.classes[1])}'}"


def _declarations(rules: CombinedRules, conditions: list[Condition]) -> Iterator[str]:
    if rules.classes is not None:
        labels, dtype = [plain_value(label) for label in rules.classes], pack_labels(rules.classes)["dtype"]
        note = "" if dtype == usual_dtype(labels) else f" ({dtype})"
        yield f"classes{note}: {', '.join(map(_literal, labels))}"
    if rules.scale:
        yield f"scale: {rules.scale}"
    if any(isinstance(name, int) for name in rules.columns):
        yield "columns: by position"
    orders: dict[Name, Any] = {}
    for condition in conditions:
        if condition.order and orders.setdefault(condition.column, condition.order) != condition.order:
            raise ValueError(f"the rules order the levels of column {condition.column!r} in two ways")
    for column, order in orders.items():
        yield f"levels {_name(column)}: {', '.join(map(_literal, order))}"
    # A typed 2 also matches the text "2", and a learned one does not.
    typed = {
        _name(condition.column): None
        for condition in conditions
        if condition.operator not in CUTS and not condition._words
        if any(not isinstance(member, str | None) for member in condition._members)
    }
    if typed:
        yield f"not text: {', '.join(typed)}"


def _sum_lines(rules: CombinedRules, bodies: list[str]) -> list[str]:
    for i, slope in enumerate(rules.slopes):
        if slope is not None:
            side, way = ("above", "up") if slope.stop > slope.start else ("below", "down")
            ends = f"{side} {_literal(slope.start)}, {way} to {_literal(slope.stop)}"
            where = f", if {bodies[i]}" if rules.rules[i].conditions else ""
            bodies[i] = f"per unit of {_name(slope.column)} {ends}{where}"
    show = "{:+.0f}".format if rules.scale else _points
    points = [[show(number + 0.0) for number in row] for row in rules.values.tolist()]
    width = max(len(cell) for row in points for cell in row)
    *lines, base = (
        "  ".join([*(cell.ljust(width) for cell in row), body])
        for row, body in zip(points, [*bodies, "base"], strict=True)
    )
    return [base, *lines]


def _points(number: float) -> str:
    return f"{number:+.2f}" if abs(number) < 1e15 and round(number, 2) == number else f"{number:+}"


def _list_lines(rules: CombinedRules, bodies: list[str]) -> list[str]:
    values = map(repr, rules.values.tolist()) if rules.classes is None else map(_literal, rules.values)
    starts = [*(f"if {body} then" for body in bodies), "else"]
    lines = [f"{start} {value}" for start, value in zip(starts, values, strict=True)]
    if rules.probabilities is None:
        return lines
    shares = (", ".join(map(repr, row)) for row in rules.probabilities.tolist())
    return [f"{line}  (probabilities {row})" for line, row in zip(lines, shares, strict=True)]


def _clauses(conditions: Sequence[Condition]) -> list[str]:
    """Unlike the printed rule, this keeps the conditions' number and order."""
    clauses: list[str] = []
    low = None  # the last clause, if it may open a range
    for condition in conditions:
        clause = f"{_name(condition.column)} {condition.operator} {_operand(condition)}".rstrip()
        if low and low.column == condition.column and condition.operator in ("<", "<="):
            clauses[-1] = f"{_operand(low)} {low.operator.replace('>', '<')} {clause}"
        else:
            clauses.append(clause)
        low = condition if condition.operator in FROM_BELOW else None
    return clauses


def _operand(condition: Condition) -> str:
    if condition.value is None:
        return ""
    if condition.operator in CUTS:
        return _literal(condition.value) if isinstance(condition.value, str) else str(condition.value)
    typed = {value: value if isinstance(value, str) else word for value, word in condition._words}
    members = ", ".join(typed.get(member) or _literal(member) for member in condition._members)
    return f"{{{members}}}" if condition.operator in SETS else members


def _literal(value: Any) -> str:
    value = plain_value(value)
    if isinstance(value, str) and (_MISREAD.search(value) or Word(value).value != value):
        return repr(value)
    return MISSING if value is None else value_text(value)


def _name(name: Name) -> str:
    if isinstance(name, int):
        return f"x{name}"
    return _literal(name) if position_named(name) is None else repr(name)
