"""Which row of a table a value belongs to, and which column a per-row argument was taken from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opus.data.columns import Column, Quantities
from opus.data.convert import as_column, is_a
from opus.data.sources import Frame
from opus.data.values import Name

_BY_POSITION = "or drop the index with `.to_numpy()` to pair the rows by position"


def index_of(values: Any) -> Any:
    return values.index if is_a(values, "pandas", "Series", "DataFrame") else None


def is_dask(values: Any) -> bool:
    return is_a(values, "dask.dataframe", "Series", "DataFrame")


def in_row_order(given: Mapping[str, Any], index: Any = None) -> dict[str, Any]:
    """Per-row arguments, by what an error calls them, in the order of the table that has this pandas index.

    Without one, nothing says which of two orders is the table's, so the arguments must agree.
    """
    found = {role: values.compute() if is_dask(values) else values for role, values in given.items()}
    labelled = [role for role, values in found.items() if index_of(values) is not None]
    for number, role in enumerate(labelled):
        if index is not None and (order := _order(found[role].index, index, role, "the table")) is not None:
            found[role] = found[role].iloc[order]
        if index is not None and is_dask(given[role]) and not found[role].index.equals(index):
            # Dask promises no order of rows, so positions cannot stand in for labels.
            raise ValueError(
                f"{role} is a Dask column with another index than the table's: "
                "make it a column of the table, and give its name"
            )
        for other in labelled[:number]:
            if _order(found[role].index, found[other].index, role, other) is not None:
                raise ValueError(
                    f"the index of {role} has the labels of {other}'s in another order: "
                    f"put both in the table's order with `.loc`, {_BY_POSITION}"
                )
    return found


def _order(own: Any, index: Any, role: str, other: str) -> np.ndarray | None:
    """For each label of `index` its position in `own`, or None if the rows pair by position."""
    if len(own) != len(index) or own.equals(index):  # callers report unequal lengths
        return None
    # 0, 1, 2, ... is what pandas gives rows that have lost their labels, so it may or may not name them.
    is_numbered = _is_numbered(own) or _is_numbered(index)
    shared = own.to_flat_index().isin(index.to_flat_index())
    if not shared.all() or not index.to_flat_index().isin(own.to_flat_index()).all():
        if is_numbered or not shared.any():
            return None
        problem = f"only some of the labels of {other}'s: select the same rows of both"
    elif not own.is_unique:
        problem = f"the labels of {other}'s in another order, and some repeat: give both a unique index"
    elif is_numbered:
        problem = (
            f"the labels of {other}'s in another order, but one of them is 0, 1, 2, ... and may have been "
            "reset: align them with `.loc`"
        )
    else:
        return own.to_flat_index().get_indexer(index.to_flat_index())
    raise ValueError(f"the index of {role} has {problem}, {_BY_POSITION}")


def _is_numbered(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def source_column(X: Any, frame: Frame, values: Any) -> Name | None:
    """The column that has the name and the values of a per-row argument. `X["age"] > 50` has only a name."""
    # A dictionary's arrays and lists know no name of their own. SciPy's dok format is a Mapping of cells.
    if isinstance(X, Mapping) and len(X) > 1 and not is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        for key, column in zip(frame.names, X.values(), strict=True):
            if column is values:
                return key
    columns: Any = getattr(values, "columns", ())
    if len(columns) == 1:
        name = columns[0]
    else:
        name = getattr(values, "_name" if is_a(values, "pyarrow", "ChunkedArray") else "name", None)
    if not isinstance(name, str | int | np.integer) or name not in frame.names:
        return None
    position = frame.names.index(name)
    try:
        return frame.names[position] if _are_equal(frame.read(position), as_column(values)) else None
    except (TypeError, ValueError):  # whoever reads them next says whose values are at fault
        return None


def _are_equal(one: Column, other: Column) -> bool:
    if not np.array_equal(gaps := one.missing(), other.missing()):
        return False
    if isinstance(one, Quantities) and isinstance(other, Quantities):
        return bool(((one.values == other.values) | gaps).all())
    one, other = one.as_categories(), other.as_categories()
    codes = {level: code for code, level in enumerate(one.levels)}
    rows = (c.spread([codes.get(level, -1) for level in c.levels], -1, np.int32) for c in (one, other))
    return bool((np.equal(*rows) | gaps).all())
