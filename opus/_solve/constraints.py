"""The conditions that every rule must have, and the check that some rule can meet all constraints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opus._core.operators import ConditionSet
from opus._output.text import describe
from opus._solve.study import Study
from opus.conditions import OPERATORS, Condition, as_condition
from opus.data.schema import Schema
from opus.data.table import as_list


def required_conditions(
    require: Any, schema: Schema, exclude: Any, directions: Mapping[Any, str] | None, max_length: int | None
) -> tuple[Condition, ...]:
    is_one = isinstance(require, str | Condition) or (
        isinstance(require, tuple) and len(require) > 1 and require[1] in OPERATORS
    )
    conditions = tuple(
        dict.fromkeys(as_condition(item, schema) for item in ([require] if is_one else require or ()))
    )
    excluded = {schema.position(name) for name in as_list(exclude)}
    sides = {schema.position(name): side for name, side in (directions or {}).items()}
    for condition in conditions:
        position = schema.position(condition.column)
        if position in excluded:
            raise ValueError(f"{condition} is required, but its column is excluded")
        if (
            condition.operator in ("<=", ">")
            and sides.get(position, condition.operator) != condition.operator
        ):
            raise ValueError(
                f"{condition} is required, but its column may be cut only with {sides[position]}"
            )
    if max_length is not None and len(conditions) > max_length:
        raise ValueError(f"{len(conditions)} conditions are required, but max_length is {max_length}")
    if len(excluded) == len(schema.columns):
        raise ValueError("every column is excluded, so there is nothing to search")
    return conditions


def operators_beside(required: tuple[Condition, ...], candidates: ConditionSet) -> list[int]:
    """The operators that can join the required conditions: no repeat, and no second cut on the same side."""

    def clashes(candidate: Condition) -> bool:
        side = (candidate.column, candidate.operator)
        return candidate in required or (candidate.operator in ("<=", ">") and side in taken)

    taken = {(condition.column, condition.operator) for condition in required}
    touched = np.isin(candidates.column, [candidates.schema.position(column) for column, _ in taken])
    return [
        op for op, is_touched in enumerate(touched.tolist()) if not (is_touched and clashes(candidates[op]))
    ]


def check_satisfiable(study: Study, required: tuple[Condition, ...], targets: list[int]) -> None:
    weights = np.broadcast_to(1.0, len(study.y)) if study.weights is None else study.weights
    available = total = float(weights.sum())
    subject = "the table has"
    if study.within is not None:
        available, subject = float(weights[study.within].sum()), f"the required {describe(required)} covers"
        if not available:
            raise ValueError(f"{subject} no row")
        if not study.preference.sign and not np.isin(study.y[study.within & (weights > 0)], targets).any():
            raise ValueError(f"{subject} no row of the target class")
    if (support := study.options.support(total)) > available:
        unit = "rows" if study.weights is None else "in weight"
        raise ValueError(f"min_support asks for {support:g} {unit}, but {subject} only {available:g}")
