"""Tells columns that name or number the rows from those that describe them.

Only a column's name and its distinct values count, never the order of its rows.
"""

import re
from typing import Any

import numpy as np

from opus.data.values import Name

# Up to FEW_VALUES distinct categories are never left out; over MANY_VALUES always are.
FEW_VALUES = 50
MANY_VALUES = 10_000
FEW_ROWS = 20  # among fewer, a measurement may well never repeat
YEARS = range(1500, 2201)

_KEY_WORDS = {"id", "uid", "identifier", "rowid"}
_SCALES = {"x", "y", "z", "t", "age", "time", "year", "month", "week", "day", "hour", "minute", "step"}
_COUNTER = re.compile(
    r"unnamed \d+|(row|record|line|case|obs|observation|sample|serial|sl|sr|s)? ?"
    r"(index|idx|key|no|nr|num|number|names?)?"
)


class Identifiers:
    """Each verdict is whether to leave the column out, and a note if there is anything to say."""

    def __init__(self, n_rows: int, size: int, n_columns: int) -> None:
        """`size` counts each row as its weight says, but at least once; `n_rows` only for whole weights."""
        self.n_rows, self.n_columns = n_rows, n_columns
        self.most_values = min(max(FEW_VALUES, size // 2), MANY_VALUES)

    def among_categories(self, name: Name, values: set[Any]) -> tuple[bool, str | None]:
        n_values = len(values) - (None in values)
        if n_values > self.most_values:
            kind = "text" if any(type(value) is str for value in values) else "a category"
            return True, (
                f"column {name!r} was left out: {kind} with over {self.most_values:,} distinct values looks "
                "like an identifier (name it as categorical to keep it, or convert it if it holds numbers or "
                "dates)"
            )
        if FEW_ROWS <= n_values == self.n_rows and self.n_columns > 1:
            return False, f"column {name!r} has another value in every row: if it is an identifier, drop it"
        return False, None

    def among_numbers(self, name: Name, distinct: np.ndarray) -> tuple[bool, str | None]:
        """Values alone cannot tell row numbers from a grid of x values, so only a name leaves a column out.

        Two in five numbers may be absent, as they are in a training set drawn from a numbered table.
        """
        if len(distinct) < FEW_ROWS or 2 * len(distinct) <= self.n_rows or self.n_columns == 1:
            return False, None
        low, high = distinct[0].item(), distinct[-1].item()
        words = _words(name)
        is_key = bool(words) and not _KEY_WORDS.isdisjoint((words[0], words[-1]))
        counts = len(distinct) == self.n_rows and 0.6 * (high - low) < len(distinct)
        if not (is_key or counts) or (distinct.dtype.kind == "f" and (np.floor(distinct) != distinct).any()):
            return False, None
        is_named = is_key or (bool(words) and bool(_COUNTER.fullmatch(" ".join(words))))
        if is_named:
            return True, (
                f"column {name!r} was left out: by its name and its {len(distinct):,} distinct whole numbers "
                "it is an identifier (rename it to keep it as a number)"
            )
        if not _SCALES.isdisjoint(words) or (int(low) in YEARS and int(high) in YEARS):
            return False, None
        return False, (
            f"column {name!r} seems to number the rows: if it is an identifier, drop it, "
            "or rules on it will not hold for new rows"
        )


def _words(name: Name) -> list[str]:
    """PassengerId, passenger_id and "Passenger ID" are the same two words."""
    if not isinstance(name, str):
        return []
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
