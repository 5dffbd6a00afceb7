"""Fits a schema to training rows and encodes them, one column at a time."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from opus.data.columns import Categories, Quantities
from opus.data.cuts import choose_gaps, write_cuts
from opus.data.frames import Frame, as_frame, blame
from opus.data.labels import check_weights
from opus.data.schema import EncodedTable, NominalColumn, NumericColumn, Schema, SchemaColumn, code_type
from opus.data.values import Name, plain_name, sort_key

__all__ = ["EncodedTable", "fit_table"]

# Text with up to FEW_VALUES distinct values is never an identifier; with over MANY_VALUES it always is.
FEW_VALUES = 50
MANY_VALUES = 10_000


def fit_table(
    X: Any, *, categorical: Any = None, max_bins: int | None = 32, weights: Any = None
) -> EncodedTable:
    """`max_bins` counts cuts. Rows of weight zero keep their place but shape nothing."""
    frame = as_frame(X)
    _check_size(frame, max_bins)
    everything = isinstance(categorical, str) and categorical == "all"
    named = set() if everything else {frame.position(plain_name(name)) for name in as_list(categorical)}
    weights = check_weights(weights, frame.n_rows)
    # Normalised weights must not make an ordinary column look as if each value had a row of its own.
    size = frame.n_rows if weights is None else round(float(np.maximum(weights, weights > 0).sum()))
    weights = None if weights is None else _summable(weights)

    codes = np.zeros((len(frame.names), frame.n_rows), dtype=np.uint8)
    columns: list[SchemaColumn] = []
    notes = []
    for index, name in enumerate(frame.names):
        with blame(f"column {name!r}"):
            found = frame.read(index)
            column: SchemaColumn
            if isinstance(found, Quantities) and not everything and index not in named:
                column = _fit_numeric(name, found, weights, max_bins)
            else:
                found = found.as_categories()
                column = _fit_nominal(name, found, weights)
                if index not in named and _is_identifier(column, size):
                    notes.append(
                        f"column {name!r} was left out: with {len(column.values):,} distinct values it "
                        "looks like an identifier (name it as categorical to keep it)"
                    )
                    columns.append(NominalColumn(name, (), has_missing=False))
                    continue
            codes = codes.astype(np.promote_types(codes.dtype, code_type(column)), copy=False)
            column.encode(found, codes[index], training=True)
            columns.append(column)
    return EncodedTable(Schema(tuple(columns), tuple(notes)), codes)


def as_list(names: Any) -> list[Any]:
    """An argument that takes None, one column or several."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str | Integral) else list(names)
    if any(isinstance(name, bool | np.bool_) for name in listed):
        raise TypeError("columns are given by name or position, not as True or False")
    return listed


def _check_size(frame: Frame, max_bins: Any) -> None:
    if max_bins is not None and (not isinstance(max_bins, Integral) or max_bins is True or int(max_bins) < 1):
        raise ValueError(f"max_bins must be a positive integer or None, not {max_bins!r}")
    if not frame.n_rows:
        raise ValueError("X has no rows")
    if not frame.names:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is required."
        )


def _summable(weights: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the weights, whose sums are exact and so ignore the order of rows."""
    exponent = 53 - math.frexp(weights.max())[1] - len(weights).bit_length()
    return np.maximum(np.rint(np.ldexp(weights, exponent)), weights > 0)


def _fit_nominal(name: Name, found: Categories, weights: np.ndarray | None) -> NominalColumn:
    used = np.zeros(len(found.levels) + 1, dtype=bool)
    used[found.index if weights is None else found.index[weights > 0]] = True
    values = {level for level, occurs in zip([*found.levels, None], used.tolist(), strict=True) if occurs}
    present = [value for value in values if value is not None]
    return NominalColumn(name, tuple(sorted(present, key=sort_key)), None in values)


def _is_identifier(column: NominalColumn, size: int) -> bool:
    count = len(column.values)
    return count > min(max(FEW_VALUES, size // 2), MANY_VALUES) and isinstance(column.values[-1], str)


def _fit_numeric(
    name: Name, found: Quantities, weights: np.ndarray | None, max_bins: int | None
) -> SchemaColumn:
    missing = found.missing()
    if weights is None:
        distinct, totals = np.unique(found.values[~missing], return_counts=True)
    else:
        counted = ~missing & (weights > 0)
        distinct, inverse = np.unique(found.values[counted], return_inverse=True)
        totals, missing = np.bincount(inverse, weights[counted]), missing & (weights > 0)
    if not len(distinct):
        return NominalColumn(name, (), has_missing=True)  # without a value, a dtype means nothing
    gaps = choose_gaps(totals.astype(np.float64), max_bins)
    cuts = write_cuts(distinct, gaps, dates=found.dates, utc=found.utc)
    return NumericColumn(name, cuts, bool(missing.any()), len(cuts) == len(distinct) - 1, found.dates)
