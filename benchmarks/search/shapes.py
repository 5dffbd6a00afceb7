"""Tall and wide tables, every cut and short searches, against the release."""

import functools
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import datasets, generated
from benchmarks.generated import Table
from benchmarks.report import Skipped, mebibytes, require, show
from benchmarks.search import baseline, growth
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job

MEMORY_SLACK = 16 * 2**20
SEGMENTS_SECONDS = 3


def _one_segment() -> Table:
    """Most of the work is the proof that there is no second one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20_000, 100)).round(4)).add_prefix("c")
    return X, 1.5 * (X["c60"] > 0.3) + rng.normal(size=len(X))


def size_jobs() -> list[Job]:
    return [growth.job(3 * 10**6, 20), growth.job(10**5, 200)]


def sizes(arena: Arena) -> None:
    arena.beside_release("tall and wide", size_jobs())
    for job in arena.pick([Job("segments of a mean, 20,000 x 100", _one_segment, {}, "segments")]):
        race = arena.race(job, cap=4 * arena.cap)
        if not any(side.run.stopped for side in race):
            require(race.ours.run.text == race.theirs.run.text, f"{job.title}: the segments differ")
        line = f"{job.title}: {race} (target {show(SEGMENTS_SECONDS)})"
        arena.report.check(line, race.ours.seconds <= SEGMENTS_SECONDS)


def cut_jobs() -> Iterator[Job]:
    yield Job("every cut, 19,000 x 10", generated.correlated, {"target": "yes", "max_bins": None})
    name = datasets.or_stand_in("numeric", "ring")
    data = functools.partial(datasets.load, "numeric", name)
    yield Job(f"every cut, {name}", data, {"target": data()[1].max(), "max_bins": None})


def _one_step(n_rows: int) -> Table:
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.integers(0, 4, n_rows)})
    return X.assign(c=rng.choice(list("xyz"), n_rows)), (X["a"] > 0.5) + rng.normal(size=n_rows)


def cuts(arena: Arena) -> None:
    arena.gain("every cut", cut_jobs(), 3)
    if arena.wants(title := "every cut, top 10 of a mean"):
        options = {"objective": "mean_shift", "top_k": 10, "max_length": 2, "max_bins": None}
        jobs = [Job(title, functools.partial(_one_step, n_rows), options) for n_rows in (9000, 90_000)]
        small, large = arena.measure(*((arena.ours, job) for job in jobs))
        most = 30 * max(small.seconds, 0.02)
        line = f"{title}: {small} on 9,000 rows, {large} on 90,000 (target: a proof in {show(most)})"
        arena.report.check(line, large.run.proved and large.seconds <= most)
    for job in arena.pick([next(cut_jobs())._replace(title="memory by cuts, 19,000 x 10", memory=True)]):
        sides = [(arena.ours, job.varied(max_bins=bins)) for bins in (32, None)]
        few, every = (side.run.peak for side in arena.measure(*sides, patience=0))
        if math.isnan(few):
            raise Skipped("peak memory is read from /proc")
        peaks = f"{mebibytes(every)} for 19,000 cuts a column, and {mebibytes(few)} for 32"
        target = f"at most twice that plus {mebibytes(MEMORY_SLACK)}"
        arena.report.check(f"{job.title}: {peaks} (target: {target})", every <= 2 * few + MEMORY_SLACK)


def _categories() -> Table:
    X, y = generated.quartiles()
    return X.astype("category"), y == "yes"


def short_jobs() -> list[Job]:
    quartiles = Job("quartiles, top 10", _categories, {"top_k": 10, "keep": "all", "conditions": "equal"})
    return [quartiles, *(case.job() for case in baseline.CLOSE_RACES if case.is_available())]


def short(arena: Arena) -> None:
    for case in baseline.CLOSE_RACES:
        if case.is_available() and arena.wants(str(case)):
            with arena.report.attempt(str(case)):
                arena.report.compare(
                    str(case), "plain C++", *baseline.race(case, baseline.theirs(case), 5), 1
                )
    arena.beside_release("short", short_jobs())
