"""Two threads, and a two-process Dask cluster, against one thread."""

import functools
import importlib.util
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import opus
from benchmarks import datasets
from benchmarks.report import Skipped, fastest, require, show
from benchmarks.search.arena import Arena
from benchmarks.search.baseline import SPLICE, Case
from benchmarks.search.jobs import Job
from benchmarks.search.worker import local_cluster

M_ESTIMATE = {"target": "yes", "objective": "m_estimate"}
PERMUTATIONS = {"target": "yes", "top_k": 10, "objective": "binomial", "permutations": 100, "max_length": 3}
BINOMIAL = {"target": "0", "objective": "binomial"}
# Title, folder, set and options.
LONG_SEARCHES = [
    ("twonorm, binomial, length 5", "numeric", "twonorm", BINOMIAL | {"max_length": 5}),
    ("ring, binomial, length 6", "numeric", "ring", BINOMIAL | {"max_length": 6}),
    ("letter E, maximum consistent", "large", "letter", Case("large", "letter", "E").options()),
    ("bank-marketing yes, m-estimate", "large", "bank-marketing", M_ESTIMATE),
    ("generated-mixed yes, m-estimate", "large", "generated-mixed", M_ESTIMATE),
]
CLUSTER_SEARCHES = [
    (str(SPLICE), "large", "splice", SPLICE.options()),
    *LONG_SEARCHES,
    ("bank-marketing, 100 permutations", "large", "bank-marketing", PERMUTATIONS),
    ("generated-mixed, 100 permutations", "large", "generated-mixed", PERMUTATIONS),
]


def _jobs(searches: list[tuple[str, str, str, dict]], cluster: bool) -> list[Job]:
    return [
        Job(
            title,
            functools.partial(datasets.load, folder, name),
            options | {"n_jobs": 2},
            clock="wall",
            cluster=cluster,
        )
        for title, folder, name, options in searches
        if name in datasets.available(folder)
    ]


def thread_jobs() -> list[Job]:
    return _jobs(LONG_SEARCHES, cluster=False)


def cluster_jobs() -> list[Job]:
    if not importlib.util.find_spec("distributed"):
        raise Skipped("it needs `pip install dask[distributed]`")
    return _jobs(CLUSTER_SEARCHES, cluster=True)


def race(arena: Arena, job: Job, where: str, target: float, patience: float = 15) -> None:
    sides = job.varied(n_jobs=1)._replace(cluster=False), job.varied(n_jobs=2)
    one, two = arena.measure(*((arena.ours, side) for side in sides), patience=patience)
    if one.run.stopped or two.run.stopped:
        raise Skipped("it ran past the cap")
    same = one.run.values == two.run.values and np.array_equal(one.run.covers, two.run.covers)
    require(one.run.proved and two.run.proved and same, f"{job.title}: the rules depend on n_jobs")
    arena.report.compare(f"{job.title}, two {where}", "one thread", two.seconds, one.seconds, target)


def threads(arena: Arena) -> None:
    jobs = arena.pick(thread_jobs())
    for job in jobs:
        with arena.report.attempt(job.title):
            race(arena, job, "threads", 1.7)
    if jobs:
        search = functools.partial(
            opus.search, *jobs[-1].data(), progress=False, **jobs[-1].varied(n_jobs=1).options
        )
        with ThreadPoolExecutor(2) as pool:
            calls = search, lambda: list(pool.map(lambda _: search(), range(2)))
            (one, _), (two, _) = fastest(*calls, repeats=3, wall=True)
        print(f"two separate searches side by side, the most that this machine allows: {2 * one / two:.2f}x")


def cluster(arena: Arena) -> None:
    jobs = arena.pick(cluster_jobs())
    for job in jobs:
        with arena.report.attempt(job.title):
            race(arena, job, "workers", 1.5)
    if jobs:
        with local_cluster() as client:
            [(seconds, _)] = fastest(
                lambda: client.gather(client.map(abs, range(200), pure=False)), wall=True
            )
        print(f"an empty job costs {show(seconds / 200)}")
