"""Checks on the classifier's parameters, and what they stand for."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from multitree._predict import FUSIONS
from multitree._suspended import FORGETTINGS, SELECTIONS
from opus._parallel import check_n_jobs

MOST = 2**31 - 2


def check_parameters(values: dict[str, Any]) -> None:
    """`categorical`, `max_bins`, `class_weight` and `random_state` are checked where they are used."""
    for name, choices in (
        ("growth", ("descents", "openings")),
        ("selection", SELECTIONS),
        ("forgetting", FORGETTINGS),
        ("fusion", FUSIONS),
    ):
        check_choice(name, values[name], choices)
    check_count("n_descents", values["n_descents"], 1, optional=True)
    check_count("n_openings", values["n_openings"], 0, optional=True)
    check_count("min_samples_split", values["min_samples_split"], 2)
    check_count("max_depth", values["max_depth"], 1, optional=True)
    for name, unit in (("time_limit", "seconds"), ("memory_limit", "bytes")):
        if values[name] is not None and not (is_number(values[name]) and values[name] > 0):
            raise ValueError(f"{name} must be a positive number of {unit} or None, not {values[name]!r}")
    count = f"n_{values['growth']}"
    if values[count] is None and values["time_limit"] is None and values["memory_limit"] is None:
        raise ValueError(f"{count}=None needs a time_limit or a memory_limit")
    columns_drawn(values["max_features"], 1)
    check_n_jobs(values["n_jobs"])


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(map(repr, choices))}")


def check_count(name: str, value: Any, least: int, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if not (is_number(value) and isinstance(value, Integral) and int(value) >= least):
        raise ValueError(
            f"{name} must be an integer of at least {least}{' or None' * optional}, not {value!r}"
        )


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def columns_drawn(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str) and max_features == "sqrt":
        return math.ceil(math.sqrt(n_columns))
    if is_number(max_features) and isinstance(max_features, Integral) and int(max_features) >= 1:
        return min(int(max_features), n_columns)
    if is_number(max_features) and 0 < max_features <= 1:
        return max(1, int(max_features * n_columns))
    raise ValueError(
        f'max_features must be "sqrt", a number of columns, a share of them or None, not {max_features!r}'
    )
