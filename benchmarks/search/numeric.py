"""Numeric and wide tables, against the release."""

import functools
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import datasets, generated
from benchmarks.generated import Table
from benchmarks.report import Ratio, Skipped, geometric_mean, mebibytes
from benchmarks.search import baseline, growth, parallel
from benchmarks.search.arena import Arena, Race
from benchmarks.search.jobs import Job, require_agreement

SLOW = 0.1  # A mean is over the cases that take the release more seconds than this.
LEAST_NUMERIC_COLUMNS = 5
MEMORY_SLACK = 16 * 2**20
load = functools.cache(datasets.load)


def _tables(*folders: str) -> Iterator[tuple[str, functools.partial, str]]:
    """Each numeric set's name, loader and first class."""
    for folder in folders or ("numeric", "large", "smiles"):
        for name in datasets.available(folder):
            X, y = load(folder, name)
            if X.select_dtypes("number").shape[1] >= LEAST_NUMERIC_COLUMNS:
                yield name, functools.partial(load, folder, name), y.min()


def _quantity(data: functools.partial, column: str | None = None) -> Table:
    """A column, by default the first numeric one, as the outcome."""
    X, _ = data()
    column = column or X.select_dtypes("number").columns[0]
    X = X.dropna(subset=column)
    return X.drop(columns=column), X[column].astype(float)


def default_jobs() -> Iterator[Job]:
    for name, data, target in _tables():
        for case, options in {
            "WRAcc": {},
            "top 10": {"top_k": 10},
            "binomial": {"objective": "binomial"},
            "max_overlap": {"top_k": 3, "max_overlap": 0.5},
            "weights": {"sample_weight": np.random.default_rng(0).lognormal(0, 0.5, len(data()[1]))},
        }.items():
            yield Job(f"default cuts, {name}, {case}", data, {"target": target, **options})
        quantity = functools.partial(_quantity, data)
        yield Job(f"default cuts, {name}, mean shift", quantity, {"objective": "mean_shift"})


def _race_all(arena: Arena, jobs: Iterator[Job]) -> dict[str, Race]:
    races = {}
    for job in arena.pick(jobs):
        with arena.report.attempt(job.title):
            races[job.title] = race = arena.race(job)
            print(f"{job.title}: {race}", flush=True)
    return races


def _gain(arena: Arena, work: str, races: list[Race], target: float | None = None) -> None:
    """Judges the geometric mean of the speed-ups, which is only a bound if runs were stopped."""
    if not races:
        return
    mean = geometric_mean([race.speedup for race in races])
    ours, theirs = (sum(side.run.stopped for side in sides) for sides in zip(*races, strict=True))
    sign = "at most " if ours else "at least " if theirs else ""
    line = f"{work}: {'no bound from ' if ours and theirs else sign}{mean:.3g}x"
    if len(races) > 1:
        line += f", the geometric mean of {len(races)}"
    if ours or theirs:
        line += f" (the cap stopped {theirs} of the release's runs and {ours} of ours)"
    if target is None:
        print(line, flush=True)
        return
    arena.report.ratios.append(Ratio(work, "the release", mean, target))
    if ours if mean >= target else theirs:
        arena.report.leave_undecided(f"{line} (target {target:g}x); raise --cap")
    else:
        arena.report.check(f"{line} (target {target:g}x)", mean >= target)


def _slow(races: dict[str, Race], ending: str = "") -> list[Race]:
    return [race for title, race in races.items() if title.endswith(ending) and race.theirs.seconds > SLOW]


def default_cuts(arena: Arena) -> None:
    races = _race_all(arena, default_jobs())
    for case in dict.fromkeys(title.rsplit(", ", 1)[1] for title in races):
        _gain(arena, f"default cuts, {case}", _slow(races, case))
    _gain(arena, "default cuts", _slow(races), 10)


def every_cut(arena: Arena) -> None:
    jobs = [
        Job(f"every cut, {name}", data, {"target": target}, memory=True) for name, data, target in _tables()
    ]
    jobs.append(Job("every cut, 19,000 x 10", generated.correlated, {"target": "yes"}, memory=True))
    races = {}
    for job in arena.pick(jobs):
        with arena.report.attempt(job.title):
            races[job.title] = race = arena.race(job.varied(max_bins=None), narrower=job)
            peaks = " against ".join(mebibytes(side.run.peak) for side in race)
            arena.no_slower(f"{job.title}, against the release's 32 (peak {peaks})", race)
    _gain(arena, "every cut, against the release's 32", _slow(races), 1)
    for job in arena.pick([jobs[-1]._replace(title="memory by cuts, 19,000 x 10")]):
        sides = [(arena.ours, job.varied(max_bins=bins)) for bins in (32, None)]
        few, every = (side.run.peak for side in arena.measure(*sides, patience=0, cap=arena.cap))
        if math.isnan(few):
            raise Skipped("peak memory is read from /proc")
        peaks = f"{mebibytes(every)} for 19,000 cuts a column, and {mebibytes(few)} for 32"
        target = f"at most twice that plus {mebibytes(MEMORY_SLACK)}"
        arena.report.check(f"{job.title}: {peaks} (target: {target})", every <= 2 * few + MEMORY_SLACK)


def wide(arena: Arena) -> None:
    narrow, job = (growth.job(10**5, n_columns) for n_columns in (20, 200))
    for title, race in _race_all(arena, [job._replace(title=f"wide, {job.title}")]).items():
        _gain(arena, title, [race], 20)
        growth.check_columns(arena.report, *arena.measure((arena.ours, narrow)), race.ours)


def outliers(arena: Arena) -> None:
    if "bank-marketing" in datasets.names("large"):
        data = functools.partial(_quantity, functools.partial(load, "large", "bank-marketing"), "balance")
        job = Job("outliers, bank-marketing, mean of balance", data, {"objective": "mean_shift", "top_k": 10})
        for title, race in _race_all(arena, [job]).items():
            _gain(arena, title, [race], 5)
    elif arena.wants("outliers, bank-marketing, mean of balance"):
        raise Skipped("it needs bank-marketing, from OPUS_DATA")


def flights(arena: Arena) -> None:
    if not arena.wants("flights, with tailnum"):
        return
    try:
        X, delay = datasets.flights()
    except ModuleNotFoundError as error:
        raise Skipped(error) from None
    jobs = [
        Job("flights, with tailnum", lambda: (X, delay > 15), {}),
        Job("flights, without tailnum", lambda: (X.drop(columns="tailnum"), delay > 15), {}),
    ]
    races = [arena.race(job) for job in jobs]
    for job, race in zip(jobs, races, strict=True):
        print(f"{job.title}: {race}", flush=True)
    many, few = (race.ours for race in races)
    require_agreement(jobs[0], many.run, few.run, wider=True)
    cost = many.seconds / few.seconds
    if (many.run.stopped and cost <= 3) or few.run.stopped:
        arena.report.leave_undecided(
            "flights: the cap stopped us (target: a proof in 3x the time); raise --cap"
        )
    else:
        line = f"flights: {many} with tailnum and {few} without, {cost:.2f}x (target: a proof in 3x the time)"
        arena.report.check(line, many.run.proved and cost <= 3)


def nominal(arena: Arena) -> None:
    """The sections baseline and sweep, with and without --release, have the other nominal cases."""
    cases = [case for case in baseline.CLOSE_RACES if case.is_available() and arena.wants(f"nominal, {case}")]
    for case in cases:
        with arena.report.attempt(str(case)):
            times = baseline.race(case, baseline.theirs(case), 5)
            arena.report.compare(f"nominal, {case}", "plain C++", *times, 1)
    cases += [case for case in baseline.targets() if case not in cases]
    arena.beside_release("nominal", [case.job()._replace(title=f"nominal, {case}") for case in cases])


def threads(arena: Arena) -> None:
    """Each search is made longer until one thread needs over a second."""
    for name, data, target in _tables("numeric"):
        job = Job(f"threads, {name}", data, {"target": target, "objective": "binomial"}, clock="wall")
        if len(data()[1]) < 5000 or not arena.wants(job.title):
            continue
        for length in range(3, 8):
            longer = job.varied(max_length=length)._replace(title=f"{job.title}, binomial, length {length}")
            [alone] = arena.measure((arena.ours, longer), patience=0, cap=arena.cap)
            if alone.seconds > 1:
                break
        if alone.run.stopped or alone.seconds <= 1:
            arena.report.skip(f"{job.title}: no length up to 7 takes between 1 s and the cap")
        else:
            with arena.report.attempt(job.title):
                parallel.race(arena, longer, "threads", 1.7, patience=3)


def _gradients(data: functools.partial, target: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Both sides of 31 cuts of each column, and the logistic loss's derivatives under a weak model."""
    X, y = data()
    cuts = [(column.to_numpy(), np.unique(column.quantile(np.arange(1, 32) / 32))) for _, column in X.items()]
    below = np.concatenate([column <= cut[:, None] for column, cut in cuts])
    positive = (y == target).to_numpy(float)
    p = 0.5 * positive.mean() + 0.5 * pd.Series(positive).groupby(below[len(below) // 2]).transform("mean")
    p = p.to_numpy() * np.random.default_rng(0).uniform(0.8, 1, len(y))
    return np.concatenate([below, ~below]), {"weights": positive - p, "hessians": p * (1 - p)}


def _learner_jobs() -> Iterator[Job]:
    exact = {"max_states": None, "max_length": 3, "max_rules": 5, "condition_cost": None}
    for name, data, target in _tables("numeric"):
        yield Job(f"learners, {name}, default Cover", data, {}, "cover")
        yield Job(f"learners, {name}, exact Cover", data, exact, "cover")
        options = {"target": target, "top_k": 5, "max_overlap": 0.5}
        yield Job(f"learners, {name}, exact RuleFeatures", data, options, "features")
        gradients = functools.partial(_gradients, data, target)
        yield Job(f"learners, {name}, Searcher on gradients", gradients, {"max_length": 3}, "searcher")


def learners(arena: Arena) -> None:
    races = _race_all(arena, _learner_jobs())
    for title, race in races.items():
        ours, theirs = (side.run.accuracy for side in race)
        if ours is not None and theirs is not None:
            line = f"{title}: {ours:.1%} of its rows right, against {theirs:.1%} (target: within 2 points)"
            arena.report.check(line, ours >= theirs - 0.02)
    for case in dict.fromkeys(title.rsplit(", ", 1)[1] for title in races):
        _gain(arena, f"learners, {case}", _slow(races, case), 1.1)


def run(arena: Arena) -> None:
    arena.require_release()
    for part in (default_cuts, every_cut, wide, outliers, flights, nominal, threads, learners):
        with arena.report.attempt(f"numeric, {part.__name__}"):
            part(arena)
