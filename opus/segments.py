"""A few short segments that really differ, with figures from rows that the search never saw."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from opus._inference.groups import Groups, find_groups
from opus._inference.splits import held_out_rows
from opus._segments.discover import Discovery
from opus._segments.effects import deciding
from opus._segments.errors import row_errors
from opus._segments.figures import LEVEL, Method, Segment, figures_of
from opus._segments.found import Segments
from opus._segments.question import Question, opened
from opus._segments.settings import Settings
from opus._util.checks import check_count, check_number
from opus._util.parallel import check_n_jobs
from opus._util.progress import count_bar
from opus.data.frames import as_list
from opus.data.table import fit_table

__all__ = ["Segment", "Segments", "row_errors", "segments"]

MAX_BINS = 253  # the most whose codes fit a byte
LEAK, DECIDES = 0.9, 0.8  # the share of the variance, of the outcome and of between's groups, in one column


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
    settings = Settings(direction, top_k, max_length, min_size, max_size, min_rate, holdout, alpha)
    check_count("random_state", random_state, 0, optional=True)
    check_number("time_limit", time_limit, optional=True)
    check_n_jobs(n_jobs)
    deadline = None if time_limit is None else time.perf_counter() + time_limit
    scope = {"exclude": (exclude := as_list(exclude)), "progress": progress}
    with opened(table, outcome, sample_weight, groups, **scope) as (frame, outcome, sample_weight, groups):
        if not frame.n_rows:
            raise ValueError("too few rows: the table has none")
        question, sample = Question.ask(frame, outcome, target, between, sample_weight)
        unused = frame.positions(exclude) | question.roles(frame)
        if grouping := find_groups(frame, sample.y, groups, exclude=unused, counted=sample.counted):
            question, sample = replace(question, groups=grouping.column), replace(sample, groups=grouping.ids)
            unused |= question.roles(frame)
        rng, held_out = np.random.default_rng(random_state), None
        if settings.can_hold_out(sample):
            held_out = held_out_rows(sample.counted, holdout, rng, sample.groups)
        sizes = settings.sizes(sample)
        positions = [position for position in range(len(frame.names)) if position not in unused]
        if not positions:
            raise ValueError("the table has no column to search, besides the outcome and those excluded")
        encoded = fit_table(
            frame,
            categorical=categorical,
            max_bins=MAX_BINS,
            weights=None if sample.counted.all() else sample.counted * 1.0,
            exclude=[frame.names[position] for position in unused],
            progress=progress,
        )
        dividing = []
        if sample.second is not None:
            dividing = deciding(encoded, positions, sample.second * 1.0, sample.counted, DECIDES)
            positions = [position for position in positions if position not in dividing]
        search = Discovery(
            frame, encoded, positions, sample, held_out, settings, sizes, rng, n_jobs, deadline
        )
        with count_bar(progress, total=top_k, desc="segments") as show:
            findings, stop = search.run(show)

    tested = sample if held_out is None else sample.part(held_out)
    # Without held-out rows, an interval must hold for all the rules that the search could have chosen.
    levels = [1 - max((1 - LEVEL) * math.exp(-f.cost / 2), 1e-12) for f in findings if held_out is None]
    rules = [{term.condition: term.cover for term in finding.terms} for finding in findings]
    *plain, rest = figures_of(rules, tested, question, levels)
    found = tuple(
        replace(segment, p_value=finding.p_value, direction="up" if finding.sign > 0 else "down")
        for segment, finding in zip(plain, findings, strict=True)
    )
    n_searched, n_tested = (int(np.count_nonzero(part.counted)) for part in (search.seen, tested))
    test, proved = "permutation" if held_out is None else "holdout", not search.proposer.stop_reason
    timed_out = deadline is not None and (stop == "time_limit" or not proved)
    n_rows, n_groups = int(np.count_nonzero(sample.counted)), tested.count(tested.counted) if grouping else 0
    method = Method(
        test, n_rows, n_searched, n_tested, len(positions), rest.baseline, stop, proved, timed_out, n_groups
    )
    notes = _notes(search, method, grouping, dividing, frame.positions(exclude))
    return Segments(found, rest, notes, question, settings, method)


def _notes(
    search: Discovery, method: Method, grouping: Groups | None, dividing: list[int], excluded: set[int]
) -> tuple[str, ...]:
    sample, names = search.sample, search.frame.names
    # Notes go into reports and files, which must not quote a column's values.
    notes = [note.partition(" such as ")[0] for note in search.table.schema.notes]
    notes += [grouping.note] if grouping and grouping.note else []
    for name in search.frame.taken:
        if name in names and names.index(name) not in excluded:
            notes.append(
                f"column {name!r} was left out, since it was given as the outcome, weights or groups"
            )
    for position in dividing:
        notes.append(
            f"column {names[position]!r} was left out, since it all but decides the groups of between"
        )
    notes += sample.notes
    for position in deciding(search.table, search.positions, sample.y, sample.counted, LEAK):
        notes.append(
            f"column {names[position]!r} all but determines the outcome: if that is a leak, exclude it"
        )
    if method.test == "permutation" and search.settings.holdout:
        part = ", or a group in it," if sample.second is not None else ", or a class in it," * sample.is_rate
        cause = "there are too few groups" if grouping else f"the table{part} is too small"
        notes.append(f"{cause} to hold rows out, so a permutation test stands in")
    if not method.proved:
        notes.append("a limit cut a search short, so a better segment may have been missed (see time_limit)")
    return tuple(notes)
