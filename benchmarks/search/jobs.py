"""A call to measure, what came of it, and the checks of its answer."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.report import require, require_close


class Job(NamedTuple):
    title: str
    data: Callable[[], tuple[Any, Any]]
    options: dict[str, Any]
    kind: str = "search"  # One of worker.KINDS, which takes the data and options.
    clock: str = "cpu"  # The field of Run that counts as its time.
    cluster: bool = False
    memory: bool = False

    def varied(self, **options: Any) -> "Job":
        return self._replace(options=self.options | options)


class Run(NamedTuple):
    cpu: float
    wall: float
    stopped: bool  # By the cap, so that its times are lower bounds.
    peak: float  # Bytes beyond the input; NaN unless the job asks, and on Linux.
    values: Sequence[float] = ()
    covers: Sequence[np.ndarray] = ()  # Packed bits.
    proved: bool = False
    bound: float = math.inf
    states: int = 0
    search_seconds: float = math.nan
    text: Sequence[Any] = ()  # Of segments: the column and operator of each condition.


def recount(job: Job, y: Any, run: Run) -> None:
    """Computes each rule's value afresh from the rows that it covers, for the objectives of `_formula`."""
    if not run.values:
        return
    formulas = [_formula(job, rows) for rows in y] if job.kind == "searcher" else [_formula(job, y)]
    if formulas[0]:
        pairs = zip(itertools.cycle(formulas), run.covers)
        values = [value(np.unpackbits(cover, count=n_rows).view(bool)) for (value, n_rows), cover in pairs]
        require_close(f"{job.title}, recounted", run.values, values)


def _formula(job: Job, y: Any) -> tuple[Callable[[np.ndarray], float], int] | None:
    if job.kind == "searcher":
        g, h = y.get("weights"), y.get("hessians")
        if h is not None:
            return lambda cover: g[cover].sum() ** 2 / (h[cover].sum() + 1), len(g)
        if g is not None:
            return lambda cover: g[cover].sum(), len(g)
        y = y["positive"]
    y = np.asarray(y == job.options["target"] if "target" in job.options else y, float)
    w = job.options.get("sample_weight", np.ones(len(y)))
    excess = w * (y - np.average(y, weights=w))
    match job.options.get("objective", "wracc"):
        case "wracc":
            return lambda cover: excess[cover].sum() / w.sum(), len(y)
        case "binomial" | "mean_shift":
            return lambda cover: excess[cover].sum() / w[cover].sum() ** 0.5, len(y)
    return None


def require_agreement(job: Job, ours: Run, theirs: Run, *, wider: bool = False) -> None:
    """Neither side's best rule may beat the other's proof or bound, and two proofs give the same values.

    If `wider`, we searched more rules than they did, and may do better.
    """
    _require_bounded(f"{job.title}: the other run", theirs, ours)
    if wider:
        return
    _require_bounded(f"{job.title}: our run", ours, theirs)
    if ours.proved and theirs.proved:
        n_compared = None
        if job.options.get("max_overlap") is not None:
            # After a tie that the two break differently, the later rules must avoid different rows.
            pairs = enumerate(zip(ours.covers, theirs.covers, strict=False), 1)
            n_compared = next((i for i, (a, b) in pairs if not np.array_equal(a, b)), None)
        require_close(job.title, ours.values[:n_compared], theirs.values[:n_compared])


def _require_bounded(who: str, finder: Run, prover: Run) -> None:
    best = max(finder.values, default=-math.inf)
    bound = max(prover.values, default=-math.inf) if prover.proved else prover.bound
    holds = best <= bound or math.isclose(best, bound, rel_tol=1e-6)
    require(holds, f"{who} found a rule worth {best}, above the proved bound of {bound}")
