"""How the default search grows with rows and columns."""

import functools
import math

from benchmarks import generated
from benchmarks.report import Report, Skipped, mebibytes, require
from benchmarks.search.arena import Arena, Timing
from benchmarks.search.jobs import Job

SIZES = [(10**6, 20), (10**7, 20), (10**5, 20), (10**5, 200), (10**6, 200)]
# Of each four columns of `generated.mixed`, two have both sides of 32 cuts, and two have 4 and 12 values.
CONDITIONS_PER_COLUMN = 2 * (32 + 32 + 4 + 12) / 4


def job(n_rows: int, n_columns: int) -> Job:
    data = functools.partial(generated.mixed, n_rows, n_columns)
    return Job(f"{n_rows:,} x {n_columns}", data, {"top_k": 10}, memory=True)


def jobs() -> list[Job]:
    return [job(*size) for size in SIZES]


def _measure(arena: Arena, n_rows: int, n_columns: int) -> Timing:
    [timing] = arena.measure((arena.ours, job(n_rows, n_columns)), cap=6 * arena.cap)
    run, title = timing.run, job(n_rows, n_columns).title
    if math.isnan(run.peak):
        raise Skipped("peak memory is read from /proc")
    require(run.proved or run.stopped, f"{title}: the search gave up")
    proof = "proved" if run.proved else f"best {max(run.values, default=0):.4f}, bound {run.bound:.4f}"
    limit = n_rows * n_columns * (2 * CONDITIONS_PER_COLUMN / 8 + 1)  # Twice the bitsets, and the codes.
    memory = f"peak {mebibytes(run.peak)} (target {mebibytes(limit)})"
    arena.report.check(f"{title}: {timing}, {run.states:,} states, {proof}, {memory}", run.peak < limit)
    return timing


def _growth(what: str, small: Timing, large: Timing) -> tuple[str, float, float]:
    time, memory = large.seconds / small.seconds, large.run.peak / small.run.peak
    return (
        f"10x {what}: {'over ' if large.run.stopped else ''}{time:.1f}x time, {memory:.1f}x memory",
        time,
        memory,
    )


def _check_columns(report: Report, narrow: Timing, wide: Timing) -> None:
    line, time, _ = _growth("columns", narrow, wide)
    line += " (target: a proof in 30x the time)"
    if wide.run.stopped and time <= 30:
        report.leave_undecided(f"{line}; raise --cap")
    else:
        report.check(line, wide.run.proved and time <= 30)


def run(arena: Arena) -> None:
    found = {size: _measure(arena, *size) for size in SIZES if arena.wants(job(*size).title)}
    small, large, narrow, wide, largest = map(found.get, SIZES)
    if largest:
        line = f"{job(*SIZES[-1]).title}: {largest} (target: a proof in 60 s)"
        arena.report.check(line, largest.run.proved and largest.seconds <= 60)
    if small and large:
        line, time, memory = _growth("rows", small, large)
        arena.report.check(f"{line} (target 12x)", large.run.proved and max(time, memory) <= 12)
    if narrow and wide:
        _check_columns(arena.report, narrow, wide)
