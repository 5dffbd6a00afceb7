"""Whole calls on numeric tables, and the learners that are built on them."""

import functools
from collections.abc import Iterator

import numpy as np

from benchmarks import datasets
from benchmarks.report import Skipped
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job, require_agreement
from benchmarks.search.weighted import quantity

LEAST_NUMERIC_COLUMNS = 5
load = functools.cache(datasets.load)


def _tables(*folders: str) -> Iterator[tuple[str, str, functools.partial, str]]:
    """Each numeric set's folder, name, loader and first class."""
    for folder in folders:
        for name in datasets.available(folder):
            X, y = load(folder, name)
            if X.select_dtypes("number").shape[1] >= LEAST_NUMERIC_COLUMNS:
                yield folder, name, functools.partial(load, folder, name), y.min()


def jobs() -> Iterator[Job]:
    for folder, name, data, target in _tables("numeric", "large", "smiles"):
        for case, options in {
            "WRAcc": {},
            "top 10": {"top_k": 10},
            "binomial": {"objective": "binomial"},
            "max_overlap": {"top_k": 3, "max_overlap": 0.5},
            "weights": {"sample_weight": np.random.default_rng(0).lognormal(0, 0.5, len(data()[1]))},
        }.items():
            yield Job(f"{name}, {case}", data, {"target": target, **options})
        yield Job(
            f"{name}, mean shift", functools.partial(quantity, folder, name), {"objective": "mean_shift"}
        )
    exact = {"max_states": None, "max_length": 3, "max_rules": 5, "condition_cost": None}
    for _, name, data, target in _tables("numeric"):
        yield Job(f"{name}, default Cover", data, {}, "cover")
        yield Job(f"{name}, exact Cover", data, exact, "cover")
        options = {"target": target, "top_k": 5, "max_overlap": 0.5}
        yield Job(f"{name}, exact RuleFeatures", data, options, "features")


def _flights(arena: Arena) -> None:
    try:
        X, delay = datasets.flights()
    except ModuleNotFoundError as error:
        raise Skipped(error) from None
    job = Job("flights", lambda: (X, delay > 15), {"max_bins": 32})
    without = job._replace(data=lambda: (X.drop(columns="tailnum"), delay > 15))
    many, few = arena.measure((arena.ours, job), (arena.ours, without))
    require_agreement(job, many.run, few.run, wider=True)
    line = f"flights: {many} with tailnum and {few} without (target: a proof in 3x the time)"
    arena.report.check(line, many.run.proved and many.seconds <= 3 * few.seconds)


def run(arena: Arena) -> None:
    for _, name, data, target in _tables("numeric"):
        for job in arena.pick([Job(f"every cut, {name}", data, {"target": target, "max_bins": None})]):
            with arena.report.attempt(job.title):
                [timing] = arena.measure((arena.ours, job))
                arena.report.check(f"{job.title}: {timing} (target: a proof)", timing.run.proved)
    if arena.wants("flights, with tailnum"):
        _flights(arena)
