"""Class labels, numeric targets and row weights."""

from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from opus.data.columns import Column
from opus.data.convert import as_column
from opus.data.frames import blame
from opus.data.values import TEXTUAL_TYPES, listing, sort_key


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes that occur, and for each row the index of its class."""
    found = _complete(y, "y").as_categories()
    classes = sorted(found.occurring(), key=sort_key)
    codes = {label: code for code, label in enumerate(classes)}
    per_level = [codes.get(level, 0) for level in found.levels]
    rows = found.spread(per_level, 0, np.intp)
    if _changes_when_plain(y):
        first = np.unique(rows, return_index=True)[1]
        originals = y.ravel() if isinstance(y, np.ndarray) else np.asarray(y, dtype=object).ravel()
        return np.array(list(originals[first]), dtype=object), rows
    return np.array(classes, dtype=_label_type(y, classes)), rows


def _changes_when_plain(y: Any) -> bool:
    """The text of an interval or the seconds of a duration equal no label: these go back as they came."""
    if not isinstance(y, list | tuple | np.ndarray) and not type(y).__module__.startswith("pandas"):
        return False
    if isinstance(dtype := getattr(y, "dtype", None), np.dtype) and dtype.kind != "O":
        return dtype.kind == "m"
    first = np.asarray(getattr(y, "iloc", y)[:1], dtype=object).ravel()
    changed = time | timedelta | datetime | bytes
    return any(type(label).__name__ in TEXTUAL_TYPES or isinstance(label, changed) for label in first)


def _label_type(y: Any, classes: list[Any]) -> Any:
    """Labels come back in the NumPy type they came in; text from elsewhere as Python strings."""
    dtype = getattr(y, "dtype", None)
    dtype = getattr(dtype, "numpy_dtype", dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufSM":
        return dtype
    if isinstance(y, np.ndarray) and y.dtype.kind == "U":
        return y.dtype
    return None if all(isinstance(label, int | float) and abs(label) < 2**63 for label in classes) else object


def numeric_target(y: Any) -> np.ndarray:
    return _finite_numbers(y, "a numeric target")


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """One float64 per row, or None. The result may be the caller's own array: never write to it."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, int | float | np.number):
        sample_weight = np.full(n_rows, sample_weight)
    weights = _finite_numbers(sample_weight, "sample_weight")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights):,} values, but X has {n_rows:,} rows")
    _refuse(weights < 0, "sample_weight is negative")
    if n_rows and not weights.any():
        raise ValueError("sample_weight is zero in every row: at least one weight must be positive")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("sample_weight is too large: its sum overflows")
    return weights


def check_amounts(amount: Any, n_rows: int) -> np.ndarray:
    """What each row is worth. As with weights, never write to the result."""
    amounts = _finite_numbers(amount, "amount")
    if len(amounts) != n_rows:
        raise ValueError(f"amount has {len(amounts):,} values, but X has {n_rows:,} rows")
    _refuse(amounts < 0, "amount is negative")
    return amounts


def _complete(items: Any, subject: str) -> Column:
    with blame(subject):
        column = as_column(items)
    _refuse(column.missing(), f"{subject} is missing (NaN or None)")
    return column


def _finite_numbers(items: Any, subject: str) -> np.ndarray:
    column = _complete(items, subject)
    try:
        found = column.as_quantities()
    except TypeError as error:
        raise ValueError(f"{subject} must be numeric: {error}") from None
    if found.dates:
        raise ValueError(f"{subject} must be numeric, but holds dates")
    numbers = found.values.astype(np.float64, copy=False)
    _refuse(np.isinf(numbers), f"{subject} is infinite")
    return numbers


def _refuse(rows: np.ndarray, problem: str) -> None:
    if rows.any():
        where = np.flatnonzero(rows).tolist()
        raise ValueError(f"{problem} in row{'s' * (len(where) > 1)} {listing(where)} (counting from 0)")
