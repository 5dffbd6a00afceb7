"""A few short segments that really differ, with figures from rows that the search never saw."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from opus._segments.discover import Discovery
from opus._segments.effects import leaks
from opus._segments.errors import row_errors
from opus._segments.figures import LEVEL, Method, Segment, figures_of
from opus._segments.found import Segments
from opus._segments.inference import Sample
from opus._segments.question import Question, opened
from opus._segments.settings import Settings
from opus._util.checks import check_count, check_number
from opus._util.parallel import check_n_jobs
from opus._util.progress import count_bar
from opus.data.frames import Frame, as_list
from opus.data.table import fit_table

__all__ = ["Segment", "Segments", "row_errors", "segments"]

MAX_BINS = 253  # the most whose codes fit a byte


def segments(
    table: Any,
    outcome: Any,
    target: Any = None,
    *,
    direction: str = "up",
    between: tuple[Any, Any, Any] | None = None,
    top_k: int = 5,
    max_length: int = 3,
    min_size: float = 0.02,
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
    top_k, max_length : int
        The most segments, and the most conditions in one. A range counts as two, and a set as one.
    min_size, max_size : rows, or a share below 1
        The least size of each segment, and the most of all together.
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
    with opened(table, outcome, sample_weight, **scope) as (frame, outcome, sample_weight):
        if not frame.n_rows:
            raise ValueError("too few rows: the table has none")
        question, sample = Question.ask(frame, outcome, target, between, sample_weight)
        rng = np.random.default_rng(random_state)
        held_out = _split(sample, holdout, rng) if settings.can_hold_out(sample) else None
        sizes = settings.sizes(sample)
        source = _own_column(frame, outcome)
        roles = [question.outcome, question.weights, question.group_column, source]
        unused = frame.positions(exclude) | frame.positions([name for name in roles if name is not None])
        positions = [position for position in range(len(frame.names)) if position not in unused]
        if not positions:
            raise ValueError("the table has no column to search, besides the outcome and those excluded")
        encoded = fit_table(
            frame,
            categorical=categorical,
            max_bins=MAX_BINS,
            exclude=[frame.names[position] for position in unused],
            progress=progress,
        )
        search = Discovery(
            frame, encoded, positions, sample, held_out, settings, sizes, rng, n_jobs, deadline
        )
        with count_bar(progress, total=top_k, desc="segments") as show:
            findings, stop = search.run(show)

    tested = sample if held_out is None else replace(sample, counted=held_out)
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
    overall = sample.figure(sample.counted).value
    method = Method(test, frame.n_rows, n_searched, n_tested, len(positions), overall, stop, proved)
    notes = _notes(search, method, None if source in exclude else source)
    return Segments(found, rest, notes, question, settings, method)


def _split(sample: Sample, share: float, rng: np.random.Generator) -> np.ndarray:
    rows, held_out = np.flatnonzero(sample.counted), np.zeros(len(sample.y), bool)
    held_out[rng.permutation(rows)[: round(share * len(rows))]] = True
    return held_out


def _own_column(frame: Frame, outcome: Any) -> str | None:
    """The column that the outcome was taken or made from, as in `segments(table, table["delay"] > 15)`."""
    name = getattr(outcome, "name", None)
    return name if isinstance(name, str) and name in frame.names else None


def _notes(search: Discovery, method: Method, source: str | None) -> tuple[str, ...]:
    notes = list(search.table.schema.notes)
    if source is not None:
        notes.append(f"column {source!r} was left out, since the outcome has its name")
    if search.sample.left_out:
        notes.append(f"left out {' and '.join(search.sample.left_out)}")
    for position in leaks(search.table, search.positions, search.sample):
        name = search.frame.names[position]
        notes.append(f"column {name!r} all but determines the outcome: if that is a leak, exclude it")
    if method.test == "permutation" and search.settings.holdout:
        sample = search.sample
        part = ", or a group in it," if sample.second is not None else ", or a class in it," * sample.is_rate
        notes.append(f"the table{part} is too small to hold rows out, so a permutation test stands in")
    if not method.proved:
        notes.append("a limit cut a search short, so a better segment may have been missed (see time_limit)")
    return tuple(notes)
