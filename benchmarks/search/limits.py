"""How long a search runs on after `time_limit` or Ctrl-C, and whether its bound is then true."""

import functools
import itertools
import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import opus
from benchmarks import generated
from benchmarks.report import require, show
from benchmarks.search.arena import Arena
from opus._solve import results

OVERRUN = 0.2
LIMIT, CTRL_C = 1.0, 0.4  # They differ, so that they strike in different phases.


def _noise(n_rows: int, n_columns: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(1).normal(size=(n_rows, n_columns))).add_prefix("x")


def _names(n_rows: int, n_columns: int, n_values: int) -> pd.DataFrame:
    codes = np.random.default_rng(1).integers(0, n_values, (n_rows, n_columns))
    return pd.DataFrame(codes).add_prefix("x").astype("category")


TABLES = {
    "wide": functools.partial(_noise, 300, 5000),
    "tall": lambda: generated.mixed(10**6, 12)[0],
    "noise": functools.partial(_noise, 20_000, 30),
    "many values": functools.partial(_names, 50_000, 6, 3000),
}
CONSISTENT = {"objective": "max_consistent", "max_length": None}
SEARCHES: dict[str, dict[str, Any]] = {
    "default": {},
    "consistent": CONSISTENT,
    "consistent, best first": CONSISTENT | {"strategy": "best_first"},
    "consistent, ties": CONSISTENT | {"ties": True, "max_length": 6},
    "laplace, long rules": {"objective": "laplace", "max_length": None, "top_k": 10},
    "best first": {"objective": "laplace", "strategy": "best_first"},
    "depth first": {"objective": "binomial", "strategy": "depth_first"},
    "function": {"objective": lambda pos, neg: (pos + 1) / (pos + neg + 2)},
    "top 100,000": {"top_k": 100_000, "keep": "all"},
    "distinct": {"top_k": 10_000, "keep": "distinct", "objective": "chi_square"},
    "max_overlap": {"top_k": 20, "max_overlap": 0.3, "max_length": 2},
    "weights": {"top_k": 1000, "sample_weight": True},
    "mean shift": {"objective": "mean_shift", "top_k": 10},
    "every cut": {"max_bins": None, "objective": "information_gain"},
    "classes": {"target": list(range(20)), "top_k": 10},
    "threads": {"objective": "binomial", "max_length": 6, "n_jobs": 2},
}


@contextmanager
def _stopwatch(interrupts: bool) -> Iterator[Callable[[], None]]:
    """Yields the function that starts it, and then holds the overrun in that function's `seconds`.

    It leaves out the share of the time in which other programs had the processor.
    """

    def start() -> None:
        start.at = time.perf_counter(), time.process_time()
        signal.setitimer(signal.ITIMER_REAL, CTRL_C if interrupts else 0)

    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        yield start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    wall, cpu = time.perf_counter() - start.at[0], time.process_time() - start.at[1]
    start.seconds = max(wall - (CTRL_C if interrupts else LIMIT), 0) * min(cpu / wall, 1)


def _search(X: pd.DataFrame, options: dict[str, Any], interrupts: bool) -> tuple[float, float, float]:
    """The overrun, the best value and the bound. The limit starts once the table is encoded."""
    rng, budget = np.random.default_rng(0), results.SharedBudget
    y = rng.normal(size=len(X))
    if options.get("objective") != "mean_shift":
        y = rng.integers(0, len(options["target"]), len(X)) if "target" in options else y > 0
    if "sample_weight" in options:
        options = options | {"sample_weight": rng.lognormal(0, 0.5, len(X))}
    with (
        _stopwatch(interrupts) as start,
        mock.patch.object(results, "SharedBudget", lambda *a, **k: start() or budget(*a, **k)),
    ):
        try:
            result = opus.search(X, y, time_limit=None if interrupts else LIMIT, progress=False, **options)
        except KeyboardInterrupt as interrupt:
            result = getattr(interrupt, "result", None)
    if result is None:  # Ctrl-C came after the search.
        return start.seconds, -math.inf, math.inf
    best = max((rule.value for rule in result.rules if not result.refined), default=-math.inf)
    return start.seconds, best, result.upper_bound


def _searcher(rows: dict[str, np.ndarray], interrupts: bool) -> tuple[float, float, float]:
    covers = generated.both_sides(_noise(len(rows["weights"]), 40), 15)
    limit = None if interrupts else LIMIT
    searcher, found = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=4, time_limit=limit), None
    with _stopwatch(interrupts) as start:
        try:
            start()
            found = searcher.run(**rows)
        except KeyboardInterrupt:
            pass
    if found is None:
        return start.seconds, -math.inf, math.inf
    return start.seconds, max(found.values, default=-math.inf), found.upper_bound


def _calls() -> Iterator[tuple[str, Callable[[bool], tuple[float, float, float]]]]:
    table = functools.lru_cache(1)(lambda name: TABLES[name]())
    for name, (case, options) in itertools.product(TABLES, SEARCHES.items()):
        yield f"{name}, {case}", lambda how, n=name, o=options: _search(table(n), o, how)
    rows = {"weights": np.random.default_rng(0).normal(size=100_000)}
    yield "Searcher, signed weights", functools.partial(_searcher, rows)
    yield "Searcher, gradients", functools.partial(_searcher, rows | {"hessians": np.full(100_000, 0.25)})


def run(arena: Arena) -> None:
    for title, call in _calls():
        if arena.wants(title):
            with arena.report.attempt(title):
                overruns, bests, bounds = zip(call(False), call(True), strict=True)
                holds = max(bests) <= min(bounds) * (1 + 1e-9)
                require(holds, f"{title}: a rule worth {max(bests)}, above the bound of {min(bounds)}")
                line = f"{title}: {show(overruns[0])} past the limit, {show(overruns[1])} past Ctrl-C"
                arena.report.check(f"{line} (target {show(OVERRUN)})", max(overruns) <= OVERRUN)
