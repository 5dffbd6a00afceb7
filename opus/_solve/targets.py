"""Reads a search's `y` and `target`."""

from typing import Any

import numpy as np

from opus._solve.preference import Preference
from opus.data.labels import encode_labels, numeric_target
from opus.data.values import listing

# Objectives multiply up to four sums of weights, which must neither overflow nor vanish.
SMALLEST_TOTAL, LARGEST_TOTAL = 1e-70, 1e70


def read_target(
    y: Any, target: Any, preference: Preference, n_rows: int, weights: np.ndarray | None
) -> tuple[np.ndarray, dict[int, Any], int]:
    """Each row's class code or number; the label of each code sought; and how many classes occur."""
    if weights is not None and not SMALLEST_TOTAL <= weights.sum() <= LARGEST_TOTAL:
        raise ValueError(f"sample_weight sums to {weights.sum():g}; rescale it to within 1e-70 and 1e70")
    if preference.sign:
        if target is not None:
            raise ValueError(
                f"{preference.name} describes a numeric y, so it takes no target, but got {target!r}"
            )
        values = numeric_target(y)
        _check_length(values, n_rows)
        if (largest := np.abs(values).max()) > LARGEST_TOTAL or 0 < largest < SMALLEST_TOTAL:
            raise ValueError(f"y reaches {largest:g}; rescale it to within 1e-70 and 1e70")
        return values, {0: None}, 0
    classes, codes = encode_labels(y)
    _check_length(codes, n_rows)
    totals = np.bincount(codes, weights)
    occurring = {label: code for code, label in enumerate(classes.tolist()) if totals[code] > 0}
    labels = {}
    for label in _sought(target, list(occurring)):
        if label not in occurring:
            raise ValueError(
                f"the target {label!r} does not occur; the classes are {listing(list(occurring))}"
            )
        code = occurring[label]
        labels[code] = classes.tolist()[code]
        preference.check(float(totals[code]), float(totals.sum() - totals[code]))
    return codes.astype(np.min_scalar_type(len(classes))), labels, len(occurring)


def _check_length(values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(values):,}")


def _sought(target: Any, classes: list[Any]) -> list[Any]:
    if target is None:
        if not set(classes) <= {0, 1}:
            raise ValueError(
                f"name the class sought in target, among {listing(classes)}; "
                'or, if y is a quantity, use objective="mean_shift"'
            )
        return [True]
    if np.ndim(target) == 0:
        return [target]
    if not len(target):
        raise ValueError(f"target is empty; the classes are {listing(classes)}")
    return list(target)
