"""A few short segments that really differ, with figures from rows that the search never saw."""

import time
from typing import Any

import numpy as np

from opus._inference.inputs import covariates, opened, with_groups
from opus._inference.outcome import OutcomeSpec
from opus._inference.splits import held_out_rows
from opus._segments.discover import Discovery
from opus._segments.errors import row_errors
from opus._segments.result import Segments
from opus._segments.segment import Method, Segment, figures_of
from opus._segments.settings import SegmentSettings
from opus._util.checks import check_count, check_number
from opus._util.parallel import check_n_jobs
from opus._util.progress import count_bar
from opus.data.sources import as_list

__all__ = ["Segment", "Segments", "row_errors", "segments"]


def segments(
    table: Any,
    outcome: Any,
    target: Any = None,
    *,
    direction: str = "up",
    between: tuple[Any, Any, Any] | None = None,
    groups: Any = None,
    top_k: int = 5,
    max_length: int = 3,
    min_size: float | None = None,
    max_size: float | None = None,
    min_rate: float | None = None,
    holdout: float = 0.3,
    alpha: float = 0.05,
    random_state: int | None = 0,
    exclude: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    time_limit: float | None = None,
    n_jobs: int | None = 1,
    progress: bool | None = None,
) -> Segments:
    """Find the few groups of rows whose outcome really differs, or say that none does.

    Each segment is the best on the rows that the earlier ones left, has only conditions that earn their
    place, and has passed a test on held-out rows, from which its figures come.

    Parameters
    ----------
    table : table
        A pandas, polars or Arrow frame, an array, or anything else that `opus.search` takes.
    outcome : a column's name, or one value per row
        Classes or numbers. Rows without one are left out. See also `opus.row_errors`.
    target : label
        The class sought: by default True, 1 or the rarer of two. A numeric outcome has none.
    direction : {"up", "down", "both"}
    between : (column, first, second)
        Seek where the outcome of the second group less that of the first is furthest from its overall value.
    groups : a column's name, one value per row, or False
        The customer, session or patient of each row. A group stays on one side of the split, and tests and
        intervals count groups. By default a repeated id, or rows that repeat, are noticed and a note says so.
        False takes rows as independent.
    top_k, max_length : int
        The most segments, and the most conditions in one. A range counts as two, and a set as one.
    min_size, max_size : rows, or a share below 1
        The least size of each segment, and the most of all together. By default a segment needs only the
        rows to pass its test.
    min_rate : float
        A floor on each segment's estimate.
    holdout : float
        The share of rows to hold out. With 0, or too few rows to spare, a permutation test stands in.
    alpha : float
        The level of each segment's test. The first segment to fail it ends the list.
    random_state : int or None
        The seed of the split.
    exclude, categorical : columns
        Those to leave out, and numeric ones to treat as nominal.
    sample_weight : a column's name, or one number per row
        Sampling weights. Sizes are then weights too.
    time_limit : float or None
        Seconds. Without one, each search has a fixed amount of work, which only wide tables use up. A search
        that is cut short offers its best rule so far, which is tested like any other.
    n_jobs, progress
        As for `opus.search`.
    """
    settings = SegmentSettings(direction, top_k, max_length, min_size, max_size, min_rate, holdout, alpha)
    check_count("random_state", random_state, 0, optional=True)
    check_number("time_limit", time_limit, optional=True)
    check_n_jobs(n_jobs)
    deadline = None if time_limit is None else time.perf_counter() + time_limit
    exclude = as_list(exclude)
    with opened(table, outcome, sample_weight, groups, exclude, progress) as given:
        frame, outcome, sample_weight, groups = given
        spec, sample = OutcomeSpec.of(frame, outcome, target, between, sample_weight)
        spec, sample = with_groups(frame, spec, sample, groups, exclude)
        rng, held_out = np.random.default_rng(random_state), None
        if settings.can_hold_out(sample):
            held_out = held_out_rows(sample.counted, holdout, rng, sample.groups)
        sizes = settings.sizes(sample)
        encoded, positions, notes = covariates(
            frame, spec, sample, exclude, categorical=categorical, progress=progress
        )
        search = Discovery(
            frame, encoded, positions, sample, held_out, settings, sizes, rng, n_jobs, deadline
        )
        with count_bar(progress, total=top_k, desc="segments") as show:
            confirmed, stop = search.run(show)

    tested = search.tested
    *found, rest = figures_of(confirmed, tested, spec)
    proved = not search.proposer.stop_reason
    timed_out = deadline is not None and (stop == "time_limit" or not proved)
    counts = sample.n_rows, search.seen.n_rows, tested.n_rows, len(positions)
    test: Any = "permutation" if held_out is None else "holdout"
    method = Method(test, *counts, rest.baseline, stop, proved, timed_out, tested.n_groups)
    if held_out is None and holdout:
        part = ", or a group in it," if sample.second is not None else ", or a class in it," * sample.is_rate
        cause = "there are too few groups" if tested.n_groups else f"the table{part} is too small"
        notes.append(f"{cause} to hold rows out, so a permutation test stands in")
    if not proved:
        notes.append("a limit cut a search short, so a better segment may have been missed (see time_limit)")
    return Segments(tuple(found), rest, tuple(notes), spec, settings, method)
