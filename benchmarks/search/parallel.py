"""Two threads, and a two-process Dask cluster, against one thread."""

import functools
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

import opus
from benchmarks import datasets
from benchmarks.report import Report, fastest, show
from benchmarks.search.baseline import SPLICE, Case
from opus._solve import subtrees

# Each takes one thread over a second.
LONG_SEARCHES = {
    "letter E, maximum consistent": ("letter", Case("large", "letter", "E").options()),
    "bank-marketing yes, m-estimate": ("bank-marketing", {"target": "yes", "objective": "m_estimate"}),
}
PERMUTATION_TEST = {
    "target": "yes",
    "top_k": 10,
    "objective": "binomial",
    "permutations": 100,
    "max_length": 3,
}


def _race(report: Report, work: str, name: str, options: dict, where: str, target: float) -> None:
    X, y = datasets.load("large", name)
    options = {**options, "progress": False}
    (one, alone), (two, shared) = fastest(
        lambda: opus.search(X, y, **options),
        lambda: opus.search(X, y, n_jobs=2, **options),
        repeats=5,
        wall=True,
    )
    if not (alone.optimal and alone.rules == shared.rules):
        raise AssertionError(f"{work}: the rules depend on n_jobs")
    report.compare(f"{work}, two {where}", "one thread", two, one, target)


def threads(report: Report) -> None:
    for work, (name, options) in LONG_SEARCHES.items():
        _race(report, work, name, options, "threads", 1.7)
    name, options = LONG_SEARCHES["bank-marketing yes, m-estimate"]
    search = functools.partial(opus.search, *datasets.load("large", name), **options)
    with ThreadPoolExecutor(2) as pool:
        (one, _), (two, _) = fastest(
            search, lambda: list(pool.map(lambda _: search(), range(2))), repeats=3, wall=True
        )
    print(f"two separate searches side by side, the most that this machine allows: {2 * one / two:.2f}x")


def _job_sizes(name: str, options: dict) -> np.ndarray:
    """The seconds that each subtree of a search takes one thread."""
    search_each, seconds = subtrees._search_each, []

    def timed(engine, batch):
        for subtree in batch:
            start = time.perf_counter()
            search_each(engine, [subtree])
            seconds.append(time.perf_counter() - start)
        return -np.inf

    subtrees._search_each = timed
    try:
        opus.search(*datasets.load("large", name), **options)
    finally:
        subtrees._search_each = search_each
    return np.array(seconds)


def cluster(report: Report) -> None:
    from distributed import Client, LocalCluster

    searches = {str(SPLICE): ("splice", SPLICE.options()), **LONG_SEARCHES}
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as local, Client(local) as client, joblib.parallel_config(backend="dask"):
        for work, (name, options) in searches.items():
            _race(report, work, name, options, "workers", 1.5)
        _race(report, "bank-marketing, 100 permutations", "bank-marketing", PERMUTATION_TEST, "workers", 1.5)
        [(seconds, _)] = fastest(lambda: client.gather(client.map(abs, range(200), pure=False)), wall=True)
        print(f"an empty job costs {show(seconds / 200)}")
    for work, (name, options) in searches.items():
        sizes = _job_sizes(name, options)
        print(f"{work}: {len(sizes)} subtrees, {show(sizes.sum())} in all, the largest {show(sizes.max())}")
