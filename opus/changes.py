"""Why a rate, mean, sum or ratio changed between two periods: a few causes that add up to the change."""

import time
from typing import Any

from opus._changes.cause import Cause
from opus._changes.discover import explain
from opus._changes.inputs import read_columns, read_metric
from opus._changes.result import Changes
from opus._inference.inputs import check_alpha, opened
from opus._util.checks import check_count, check_number
from opus.data.sources import as_list

__all__ = ["Cause", "Changes", "changes"]


def changes(
    table: Any,
    outcome: Any,
    target: Any = None,
    *,
    between: tuple[Any, Any, Any],
    per: Any = None,
    total: bool = False,
    groups: Any = None,
    top_k: int = 5,
    max_length: int = 3,
    alpha: float = 0.05,
    exclude: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Changes:
    """Find the few causes of a change between two periods, or say that there are none.

    A cause is a rule whose rows behave differently (rate), or have become more or fewer (mix). The causes'
    contributions and the rest add up to the change.

    Parameters
    ----------
    table : table
        Rows, or a cube with one row for each cell and period: anything that `opus.segments` takes.
    outcome : a column's name, or one value per row
        Classes have a rate, and numbers a mean. Rows without one are left out.
    target : label
        The class whose rate is taken: by default True, 1 or the rarer of two labels.
    between : (column, before, after)
        Each period is a value, or a range (first, last) with both ends included. On a column of dates,
        "2024-05" or "2024-05-01" is that whole month or day, in the column's time zone.
    per : a column's name, or one number per row
        Explain the sum of the outcome divided by the sum of this.
    total : bool
        Explain the sum of the outcome.
    groups : a column's name, one value per row, or False
        The customer, session or patient of each row; tests then count groups. By default a repeated id is
        noticed and a note says so; its values with 100 rows and 1% of all can still be causes.
    top_k, max_length : int
        The most causes, and the most conditions in one.
    alpha : float
        The level of the causes' tests, which allow for the search.
    exclude, categorical, sample_weight, time_limit, progress
        As for `opus.segments`.
    """
    check_count("top_k", top_k)
    check_count("max_length", max_length)
    check_number("time_limit", time_limit, optional=True)
    check_alpha(alpha)
    if total not in (True, False):
        raise ValueError(f"total must be True or False, not {total!r:.40}")
    if total and per is not None:
        raise ValueError("per= asks for a ratio and total=True for a sum: give only one of them")
    deadline = None if time_limit is None else time.perf_counter() + time_limit
    exclude = as_list(exclude)
    with opened(table, outcome, sample_weight, groups, exclude, progress, per=per) as given:
        frame, outcome, sample_weight, groups, per = given
        rows = read_metric(frame, outcome, target, between, per, bool(total), sample_weight)
        encoded, positions, totals, notes = read_columns(
            frame, rows, groups, exclude, categorical=categorical, progress=progress
        )
        explanation = explain(
            frame,
            encoded,
            positions,
            totals,
            top_k=top_k,
            max_length=max_length,
            alpha=alpha,
            deadline=deadline,
        )
    return Changes.of(rows.spec, totals, explanation, notes)
