"""Timing, and the record of which targets were met."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BUILD = Path(__file__).resolve().parents[1] / "build" / "benchmarks"


class Ratio(NamedTuple):
    work: str
    against: str
    speedup: float
    target: float


class Report:
    def __init__(self) -> None:
        self.ratios: list[Ratio] = []
        self.missed: list[str] = []

    def compare(self, work: str, against: str, ours: float, theirs: float, target: float) -> None:
        self.ratios.append(Ratio(work, against, theirs / ours, target))
        times = f"{show(ours)} against {show(theirs)} for {against}"
        self.check(f"{work}: {times}, {theirs / ours:.3g}x (target {target:g}x)", theirs / ours >= target)

    def check(self, line: str, met: bool) -> None:
        print(line + "  MISSED" * (not met), flush=True)
        if not met:
            self.missed.append(line)

    def summarise(self) -> None:
        print(f"\n## targets missed: {len(self.missed)}", *self.missed, sep="\n")


def show(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def fastest(*calls: Callable[[], Any], repeats: int = 5) -> list[tuple[float, Any]]:
    """Each call's shortest wall time and its answer. The calls take turns, so that noise hits all alike."""
    best: list[tuple[float, Any]] = [(np.inf, None)] * len(calls)
    for _ in range(repeats):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            answer = call()
            best[i] = min(best[i][0], time.perf_counter() - start), answer
    return best


def require_close(work: str, ours: Any, theirs: Any) -> None:
    if np.shape(ours) != np.shape(theirs) or not np.allclose(ours, theirs, rtol=1e-6, atol=1e-12):
        raise AssertionError(f"{work}: we found {ours}, against {theirs}")
