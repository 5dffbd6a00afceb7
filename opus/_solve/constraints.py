"""The conditions that every rule must have, and the check that some rule can meet all constraints."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from opus._core.operators import Operators
from opus._output.text import describe
from opus._solve.prepared import PreparedSearch
from opus.conditions import CUTS, FROM_BELOW, OPERATORS, Condition, as_conditions, cover_of
from opus.data.schema import Schema
from opus.data.sources import as_list


def required_conditions(
    require: Any, schema: Schema, exclude: Any, directions: Mapping[Any, str] | None, max_length: int | None
) -> tuple[Condition, ...]:
    is_one = isinstance(require, str | Condition) or (
        isinstance(require, tuple) and len(require) > 1 and require[1] in OPERATORS
    )
    conditions = tuple(
        dict.fromkeys(
            c for item in ([require] if is_one else require or ()) for c in as_conditions(item, schema)
        )
    )
    excluded = {schema.position(name) for name in as_list(exclude)}
    sides = {schema.position(name): side for name, side in (directions or {}).items()}
    for condition in conditions:
        position = schema.position(condition.column)
        if position in excluded:
            raise ValueError(f"{condition} is required, but its column is excluded")
        if (side := _side(condition)) and sides.get(position, side) != side:
            raise ValueError(
                f"{condition} is required, but its column may be cut only with {sides[position]}"
            )
    if max_length is not None and len(conditions) > max_length:
        raise ValueError(f"{len(conditions)} conditions are required, but max_length is {max_length}")
    if len(excluded) == len(schema.columns):
        raise ValueError("every column is excluded, so there is nothing to search")
    return conditions


def _side(condition: Condition) -> str | None:
    """As `directions` names it; None if the condition is no cut."""
    return ">" if condition.operator in FROM_BELOW else "<=" if condition.operator in CUTS else None


def operators_beside(required: tuple[Condition, ...], candidates: Operators) -> list[int]:
    """The operators that can join the required conditions: no repeat, and no second cut on the same side."""

    def clashes(candidate: Condition) -> bool:
        return candidate in required or (
            candidate.operator in CUTS and (candidate.column, _side(candidate)) in taken
        )

    taken = {(condition.column, _side(condition)) for condition in required}
    touched = np.isin(candidates.column, [candidates.schema.position(column) for column, _ in taken])
    return [
        op for op, is_touched in enumerate(touched.tolist()) if not (is_touched and clashes(candidates[op]))
    ]


def constrained(
    search: PreparedSearch, required: tuple[Condition, ...] = (), X: Any = None
) -> PreparedSearch:
    """The search for rules that have the required conditions. Raises if there can be none."""
    if required:
        allowed = operators_beside(required, search.operators)
        search = replace(search, within=cover_of(required, X), n_required=len(required), allowed=allowed)
    first, everything = search.targets[0], np.ones(search.table.n_rows, bool)
    available = total = first.mass(everything)
    subject = "the table has"
    if search.within is not None:
        available, subject = first.mass(search.within), f"the required {describe(required)} covers"
        if not available:
            raise ValueError(f"{subject} no row")
        if not any(target.figures(search.within)["pos"] for target in search.targets):
            raise ValueError(f"{subject} no row of the target class")
    asked = search.options.min_support
    if asked != 1 and (support := asked * total if asked < 1 else asked) * (1 - 1e-12) > available:
        unit = "rows" if first.weights is None else "in weight"
        raise ValueError(f"min_support asks for {support:g} {unit}, but {subject} only {available:g}")
    return search
