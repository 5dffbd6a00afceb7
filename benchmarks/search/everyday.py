"""What users run most: the default search for ten rules, from a DataFrame."""

import functools
from collections.abc import Iterator

import numpy as np

from benchmarks import datasets
from benchmarks.report import show
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job
from benchmarks.search.weighted import quantity

CLASSES = {
    "adult": ">50K",
    "bank-marketing": "yes",
    "letter": "H",
    "shuttle": "High",
    "generated-mixed": "yes",
}
QUANTITIES = [
    ("adult", "hours-per-week"),
    ("bank-marketing", "age"),
    ("bank-marketing", "balance"),
    ("generated-mixed", "c0"),
]
load = functools.cache(functools.partial(datasets.load, "large"))


def jobs() -> Iterator[Job]:
    available = datasets.available("large")
    for name, target in CLASSES.items():
        if name in available:
            job = Job(f"{name} {target}", functools.partial(load, name), {"target": target, "top_k": 10})
            yield job
            weights = np.random.default_rng(0).lognormal(0, 0.5, len(load(name)[1]))
            yield job.varied(sample_weight=weights)._replace(title=f"{job.title}, weighted")
    for name, column in QUANTITIES:
        if name in available:
            data = functools.partial(quantity, "large", name, column)
            yield Job(f"{name}, mean of {column}", data, {"objective": "mean_shift", "top_k": 10})


def run(arena: Arena) -> None:
    for job in arena.pick(jobs()):
        with arena.report.attempt(job.title):
            [timing] = arena.measure((arena.ours, job), patience=3)
            details = f"{show(timing.run.search_seconds)} of search, {timing.run.states:,} states"
            line = f"{job.title}: {timing} ({details}; target: a proof in 1 s)"
            arena.report.check(line, timing.run.proved and timing.seconds <= 1)
