"""The search alone, against a plain C++ bitset search built for this CPU."""

import functools
import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import opus
from benchmarks import datasets
from benchmarks.report import BUILD, Report, require_close, show

SOURCE = Path(os.environ.get("OPUS_BASELINE", datasets.DATA.parent / "baseline" / "plain_search.cpp"))
MISSING = f"no {SOURCE}: set OPUS_BASELINE to plain_search.cpp"
SWEEP_SECONDS = 3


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
        shared = {
            "target": self.target,
            "categorical": "all",
            "max_length": self.max_length,
            "progress": False,
        }
        if self.top_k is None:
            return {"objective": "max_consistent", "conditions": "not_equal", **shared}
        return {"conditions": "equal", "keep": "all", "top_k": self.top_k, **shared}


WISCONSIN = Case("webb", "wisconsin", "malignant")
SPLICE = Case("large", "splice", "IE")
CONNECT_4 = Case("large", "connect-4", "win", 10, 5)
load = functools.lru_cache(1)(datasets.load)


@functools.cache
def _program() -> Path:
    BUILD.mkdir(parents=True, exist_ok=True)
    program = BUILD / "plain_search"
    subprocess.run(["c++", "-O3", "-std=c++17", "-march=native", "-o", program, SOURCE], check=True)
    return program


def theirs(case: Case, timeout: float | None = None) -> dict[str, float] | None:
    path = datasets.path(case.folder, case.name)
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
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
        result = opus.search(X, y, **case.options())
        ours.append(result.stats.seconds)
        their_times += [theirs(case)["seconds"]] if repeat else []
    values = [rule.value for rule in result.rules] or [0]
    require_close(str(case), [result.optimal, values[0], values[-1]], [True, first["best"], first["kth"]])
    return min(ours), min(their_times)


def run(report: Report) -> None:
    if not SOURCE.exists():
        print(f"skipped: {MISSING}", file=sys.stderr)
        return
    for case, target in ((CONNECT_4, 40), (SPLICE, 3), (WISCONSIN, 2)):
        report.compare(str(case), "plain C++", *race(case, theirs(case), 3), target)
    X, y = load("large", "connect-4")
    result = opus.search(X, y, **Case("large", "connect-4", "win").options(), time_limit=60)
    (rule,) = result.rules
    require_close("connect-4", y[rule.covers(X)].eq("win").tolist(), [True] * rule.pos)
    found = f"{rule.pos} rows, bound {result.upper_bound:g}, in {show(result.stats.seconds)}"
    report.check(f"connect-4 win, maximum consistent: {found} (target: a proof)", result.optimal)


def _sweep_cases() -> Iterator[Case]:
    for folder in ("webb", "smiles", "large"):
        for name in datasets.names(folder):
            by_size = load(folder, name)[1].value_counts().index
            for target in dict.fromkeys([by_size[0], by_size[len(by_size) // 2]]):
                for goal in ((), (1, 2), (10, 3), (1, 5), (10, 5), (100, 4), (10, 10)):
                    yield Case(folder, name, target, *goal)


def sweep(report: Report) -> None:
    """Seven searches each for two classes of every set, kept where the baseline takes over 1 ms."""
    if not SOURCE.exists():
        print(f"skipped: {MISSING}", file=sys.stderr)
        return
    speedups, n_timeouts = {}, 0
    for case in _sweep_cases():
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
            report.compare(str(case), "plain C++", ours, their_time, 1)
    ratios, worst = np.array(list(speedups.values())), min(speedups, key=speedups.__getitem__)
    print(
        f"{len(ratios)} searches: {(ratios < 1).sum()} lost, median {np.median(ratios):.2f}x, least "
        f"{ratios.min():.2f}x ({worst}). On {n_timeouts} more the baseline ran past {SWEEP_SECONDS} s."
    )
