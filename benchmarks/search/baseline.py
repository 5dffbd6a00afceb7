"""The search alone, against a plain C++ bitset search built for this CPU."""

import functools
import gzip
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import opus
from benchmarks import datasets, generated
from benchmarks.report import compile_for_this_cpu, require_close, show
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job

SWEEP_SECONDS = 3
SWEEP_GOALS = (), (1, 2), (10, 3), (1, 5), (10, 5), (100, 4), (10, 10)
load = functools.lru_cache(1)(datasets.load)


class Case(NamedTuple):
    """The top_k by WRAcc over `A = v`; without one, the maximum consistent rule over `A != v`."""

    folder: str
    name: str
    target: str
    top_k: int | None = None
    max_length: int | None = None

    def __str__(self) -> str:
        goal = "maximum consistent" if self.top_k is None else f"top {self.top_k}, length {self.max_length}"
        return f"{self.name} {self.target}, {goal}"

    def options(self) -> dict[str, Any]:
        shared = {"target": self.target, "categorical": "all", "max_length": self.max_length}
        if self.top_k is None:
            return {"objective": "max_consistent", "conditions": "not_equal", **shared}
        return {"conditions": "equal", "keep": "all", "top_k": self.top_k, **shared}

    def is_available(self) -> bool:
        return self.name == QUARTILES or self.name in datasets.available(self.folder)

    def job(self, clock: str = "cpu") -> Job:
        return Job(str(self), functools.partial(load, self.folder, self.name), self.options(), clock=clock)


WISCONSIN = Case("webb", "wisconsin", "malignant")
SPLICE = Case("large", "splice", "IE")
CONNECT_4 = Case("large", "connect-4", "win", 10, 5)
QUARTILES = "generated-quartiles"  # It is measured with the real sets too.
TARGETS = {
    CONNECT_4: 40,
    SPLICE: 3,
    WISCONSIN: 2,
    Case("large", "generated-boards", "yes", 10, 5): 1,
    Case("webb", "generated-tic-tac-toe", "positive"): 1,
}
# Where our bounds, warm start and compaction save least.
CLOSE_RACES = [
    Case("large", "shuttle", "Fpv.Open"),
    Case("large", "poker", "0", 100, 4),
    Case("large", "splice", "N", 100, 4),
    Case("large", "poker", "0", 10, 5),
    Case("large", QUARTILES, "yes", 100, 10),
]


def targets() -> dict[Case, int]:
    return {case: target for case, target in TARGETS.items() if case.is_available()}


@functools.cache
def _program() -> Path:
    return compile_for_this_cpu(
        "c++", Path(__file__).with_name("plain_search.cpp"), "plain_search", "-std=c++17"
    )


@functools.lru_cache(1)
def _csv(folder: str, name: str) -> bytes:
    if name in generated.STAND_INS[folder]:
        X, y = load(folder, name)
        return X.assign(label=y).to_csv(index=False).encode()
    path = datasets.path(folder, name)
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def theirs(case: Case, timeout: float | None = None) -> dict[str, float] | None:
    text = _csv(case.folder, case.name)
    goal = (
        ["consistent", case.target]
        if case.top_k is None
        else ["wracc", case.target, case.top_k, case.max_length]
    )
    try:
        return json.loads(subprocess.check_output([_program(), *map(str, goal)], input=text, timeout=timeout))
    except subprocess.TimeoutExpired:
        return None


def race(case: Case, first: dict[str, float], repeats: int) -> tuple[float, float]:
    """Our best time and the baseline's, given its first run."""
    X, y = load(case.folder, case.name)
    ours, their_times = [], [first["seconds"]]
    for repeat in range(repeats):
        result = opus.search(X, y, progress=False, **case.options())
        ours.append(result.stats.seconds)
        their_times += [theirs(case)["seconds"]] if repeat else []
    values = [rule.value for rule in result.rules] or [0]
    require_close(str(case), [result.optimal, values[0], values[-1]], [True, first["best"], first["kth"]])
    return min(ours), min(their_times)


def jobs() -> list[Job]:
    return [case.job("search_seconds") for case in targets()]


def run(arena: Arena) -> None:
    report = arena.report
    for case, target in targets().items():
        if arena.wants(str(case)):
            report.compare(str(case), "plain C++", *race(case, theirs(case), 3), target)
    hard = Case("large", "connect-4", "win")
    if not (hard.is_available() and arena.wants(str(hard))):
        return
    X, y = load("large", "connect-4")
    result = opus.search(X, y, **hard.options(), time_limit=60, progress=False)
    (rule,) = result.rules
    require_close("connect-4", y[rule.covers(X)].eq("win").tolist(), [True] * rule.pos)
    found = f"{rule.pos} rows, bound {result.upper_bound:g}, in {show(result.stats.seconds)}"
    report.check(f"connect-4 win, maximum consistent: {found} (target: a proof)", result.optimal)


def _sweep_cases() -> Iterator[Case]:
    for folder in ("webb", "smiles", "large"):
        for name in datasets.available(folder):
            by_size = load(folder, name)[1].value_counts().index
            for target in dict.fromkeys([by_size[0], by_size[len(by_size) // 2]]):
                for goal in SWEEP_GOALS:
                    yield Case(folder, name, target, *goal)


def sweep_jobs() -> Iterator[Job]:
    return (case.job("search_seconds") for case in _sweep_cases())


def sweep(arena: Arena) -> None:
    """Seven searches each for two classes of every set, kept where the baseline takes over 1 ms."""
    speedups, n_timeouts = {}, 0
    for case in _sweep_cases():
        if not arena.wants(str(case)):
            continue
        first = theirs(case, SWEEP_SECONDS)
        n_timeouts += first is None
        if first is None or first["seconds"] <= 1e-3:
            continue
        ours, their_time = race(case, first, 1)
        if their_time < 2 * ours:  # Close enough for noise to matter.
            ours, their_time = race(case, first, 5)
        if their_time > 1e-3:
            speedups[case] = their_time / ours
        if 1e-3 < their_time < ours:
            arena.report.compare(str(case), "plain C++", ours, their_time, 1)
    if not speedups:
        print("No search took the baseline between 1 ms and its limit.")
        return
    ratios, worst = np.array(list(speedups.values())), min(speedups, key=speedups.__getitem__)
    print(
        f"{len(ratios)} searches: {(ratios < 1).sum()} lost, median {np.median(ratios):.2f}x, least "
        f"{ratios.min():.2f}x ({worst}). On {n_timeouts} more the baseline ran past {SWEEP_SECONDS} s."
    )
