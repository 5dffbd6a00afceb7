"""What the user lays down for a sum of rules: monotone columns, and rules of their own.

A term is a product of factors that are never negative. If all its factors on constrained columns move the
way that its points need, then the term is monotone in each of them, and so is a sum of such terms.
"""

from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from opus.conditions import CUTS, FROM_BELOW, Condition, as_conditions
from opus.data.columns import Categories
from opus.data.frames import blame
from opus.data.schema import NominalColumn, OrderedColumn, Schema
from opus.data.sources import Frame
from opus.data.values import Name
from opus.rules import Rule

BARRED = 2  # in place of a sign of 1, -1 or 0 (either): no points would keep the constraints


def joint_sign(signs: Iterable[int]) -> int:
    """The sign that a term's points need, from those that its factors need."""
    needed = set(signs) - {0}
    return BARRED if len(needed) > 1 else next(iter(needed), 0)


class Monotone:
    """The parameter `monotonic_cst`, checked against a table."""

    def __init__(self, given: Any, schema: Schema, frame: Frame) -> None:
        self.directions: dict[int, int] = {}  # by position, without the zeros
        self._levels: dict[Name, Categories] = {}
        self._schema = schema
        with blame("monotonic_cst"):
            for name, direction in _by_column(given, schema.names):
                position = schema.position(name)
                if not isinstance(direction, Real) or direction not in (1, 0, -1):
                    raise ValueError(f"column {name!r} needs 1, 0 or -1, not {direction!r:.40}")
                if direction:
                    self.directions[position] = 1 if direction == 1 else -1
                    self._find_levels(position, frame)

    def _find_levels(self, position: int, frame: Frame) -> None:
        column = self._schema.columns[position]
        if isinstance(column, OrderedColumn):
            order = column.values
        elif isinstance(column, NominalColumn) and column.values:
            # Booleans are coded as nominal, as is an ordered category with too few levels for a cut.
            order = frame.read(position).as_categories().order() or ()
            if all(isinstance(value, bool) for value in column.values):
                order = False, True
            if not order or (len(order) > 2 and len(column.values) > 1):
                raise ValueError(
                    f"column {column.name!r} is nominal, so it has no direction; "
                    "give it as numbers or as an ordered category"
                )
        else:
            return
        self._levels[column.name] = Categories(np.arange(len(order), dtype=np.int32), list(order), True)

    def sign(self, condition: Condition) -> int:
        """That which the points of a rule with this condition need. A missing value is outside the order."""
        direction = self.directions.get(self._schema.position(condition.column), 0)
        if not direction or condition.value is None:
            return 0
        if condition.column in self._levels:
            steps = np.diff(condition._holds(self._levels[condition.column]).astype(int))
            return joint_sign((direction * steps).tolist())
        if condition.operator not in CUTS:
            return BARRED
        return direction if condition.operator in FROM_BELOW else -direction


def _by_column(given: Any, names: tuple[Name, ...]) -> Iterable[tuple[Any, Any]]:
    if hasattr(given, "items"):
        return given.items()
    if isinstance(given, str) or not isinstance(given, Collection):
        raise TypeError(f'expected a dictionary such as {{"debt": 1}}, or a list, not {given!r:.40}')
    if len(given) != len(names):
        raise ValueError(f"it has {len(given):,} values, but X has {len(names):,} columns")
    return zip(names, given, strict=True)


def own_rules(
    given: Any, schema: Schema, monotone: Monotone | None, budget: int
) -> list[tuple[Condition, ...]]:
    """The parameter `initial_rules`, checked against a table, its constraints and the budget."""
    if given is None:
        return []
    if isinstance(given, str | Mapping) or not isinstance(given, Collection):
        raise TypeError(f'initial_rules must be a list such as ["age < 21"], not {given!r:.60}')
    rules: list[tuple[Condition, ...]] = []
    for rule in given:
        with blame(f"initial_rules: {rule_text(rule)!r}"):
            parts = rule.conditions if isinstance(rule, Rule) else [rule]
            conditions = tuple(condition for part in parts for condition in as_conditions(part, schema))
            if not conditions:
                raise ValueError("it has no condition, and the base covers every row already")
            if set(conditions) in map(set, rules):
                raise ValueError("it is given twice")
            if monotone and joint_sign(map(monotone.sign, conditions)) == BARRED:
                names = dict.fromkeys(repr(each.column) for each in conditions if monotone.sign(each))
                raise ValueError(
                    f"any points for it would break monotonic_cst on {' or '.join(names)}; "
                    "its conditions on constrained columns must be cuts that all push the total the same way"
                )
        rules.append(conditions)
    if (size := sum(map(len, rules))) > budget:
        raise ValueError(f"initial_rules have {size} conditions, but max_conditions allows {budget}")
    return rules


def rule_text(rule: Any) -> str:
    return " and ".join(map(str, rule.conditions)) if isinstance(rule, Rule) else str(rule)
