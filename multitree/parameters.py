"""Checks on the estimators' parameters, and what they stand for."""

import math
from numbers import Integral, Real
from types import ModuleType
from typing import Any

from numpy.random import RandomState

from multitree._engine.predict import FUSIONS
from multitree._engine.settings import SplitSettings
from multitree._engine.suspended import FORGETTINGS, SELECTIONS
from multitree.growth import UNLIMITED, GrowthLimits
from opus._util.checks import check_choice, check_count, check_number
from opus._util.memory import default_limit
from opus._util.parallel import check_n_jobs

Parameters = dict[str, Any]


def check_parameters(values: Parameters) -> None:
    """`categorical`, `max_bins` and `class_weight` are checked where they are used."""
    if "growth" in values:  # Only the classifier has these.
        check_choice("growth", values["growth"], ("descents", "openings"))
        check_choice("selection", values["selection"], SELECTIONS)
        check_choice("forgetting", values["forgetting"], FORGETTINGS)
        check_choice("fusion", values["fusion"], FUSIONS)
        check_count("n_openings", values["n_openings"], 0, optional=True)
    if values["shrinkage"] != "auto":
        check_number("shrinkage", values["shrinkage"])
    if values["n_descents"] != "auto":
        check_count("n_descents", values["n_descents"], optional=True)
    if values["min_samples_split"] != "auto":
        check_count("min_samples_split", values["min_samples_split"], 2)
    check_count("max_depth", values["max_depth"], optional=True)
    check_number("random_splits", values["random_splits"], 1)
    check_number("min_weight_fraction_leaf", values["min_weight_fraction_leaf"], 0.5)
    check_number("time_limit", values["time_limit"], optional=True)
    check_number("memory_limit", values["memory_limit"], optional=True)
    check_n_jobs(values["n_jobs"])
    columns_drawn(values["max_features"], 1)
    if not isinstance(values["random_state"], RandomState | ModuleType | None):
        check_count("random_state", values["random_state"], 0)
        check_number("random_state", values["random_state"], 2**32 - 1)
    count = _count_name(values)
    if values[count] is None and values["time_limit"] is None and values["memory_limit"] is None:
        raise ValueError(f"{count}=None needs a time_limit or a memory_limit")


def _count_name(values: Parameters) -> str:
    return f"n_{values.get('growth', 'descents')}"


def columns_drawn(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str) and max_features == "sqrt":
        return math.ceil(math.sqrt(n_columns))
    if isinstance(max_features, Real) and not isinstance(max_features, bool):
        if isinstance(max_features, Integral) and int(max_features) >= 1:
            return min(int(max_features), n_columns)
        if 0 < float(max_features) <= 1:
            return max(1, int(float(max_features) * n_columns))
    raise ValueError(
        f'max_features must be "sqrt", a number of columns, a share of them or None, not {max_features!r}'
    )


def settings_of(values: Parameters, n_columns: int, weight: float) -> SplitSettings:
    """`weight` is that of all rows."""
    min_node = values["min_samples_split"]
    return SplitSettings(
        max_features=columns_drawn(values["max_features"], n_columns),
        random_splits=values["random_splits"],
        max_depth=min(values["max_depth"] or UNLIMITED, UNLIMITED),
        min_node=min(max(2, weight // 10), 6) if min_node == "auto" else min_node,
        min_leaf=values["min_weight_fraction_leaf"] * weight,
    )


def limits_of(values: Parameters, weight: float, started: float) -> GrowthLimits:
    count, seconds, max_bytes = values[_count_name(values)], values["time_limit"], values["memory_limit"]
    if count == "auto":  # Small tables gain most from further descents, and pay least for them.
        count = min(max(32, 100_000 // weight), 128)
    first_tree = 1 if values.get("growth") == "openings" else 0
    n_trees = UNLIMITED if count is None else min(first_tree + int(count), UNLIMITED)
    deadline = math.inf if seconds is None else started + seconds
    # Vectors that double as they grow need three times their size for a moment.
    return GrowthLimits(
        n_trees, deadline, default_limit() // 3 if max_bytes is None else int(min(max_bytes, 2**62))
    )
