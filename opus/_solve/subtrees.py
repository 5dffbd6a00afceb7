"""Runs one search, which if it proves long is cut into subtrees that workers can share.

The result is defined by one thread taking the subtrees in order. Workers run ahead from the best rules of
earlier jobs. If those are not the rules settled by a job's turn it is run again, unless it ended with nothing
better than the settled ones: then it would have found nothing. So ties fall the same way for any `n_jobs`.
"""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opus._solve.options import UNLIMITED
from opus._solve.prepared import PreparedSearch
from opus._solve.records import Found, Subtree
from opus._solve.spending import Spending
from opus._util.parallel import poll

# The words to count before a search is cut up: about a hundredth of a second.
WORDS_BEFORE_SPLIT = 4 * 10**7
SUBTREES = 256
# After a stop, how long to wait for the workers' best rules.
GRACE_SECONDS = 0.3


class Job(NamedTuple):
    target: int
    earlier: Sequence[Found]
    rules: list[Found]
    subtrees: list[Subtree]
    n_sharing: int  # The jobs among which the memory is divided.
    seconds: float  # A job that starts late overruns, so at its own deadline the caller interrupts it.


class Report(NamedTuple):
    rules: list[Found]
    open_bound: float
    stop_reason: str | None
    states: int
    pruned: dict[str, int]
    seconds: float


def _bounds_from(subtrees: list[Subtree]) -> list[float]:
    """For each subtree, a bound on it and all that follow; then -inf."""
    bounds = [subtree.bound for subtree in reversed(subtrees)]
    return list(itertools.accumulate(bounds, max, initial=-math.inf))[::-1]


def _work_before(subtrees: list[Subtree]) -> np.ndarray:
    """A guess at the share of the work that precedes each subtree, and then 1. High bounds take longest."""
    ranks = np.argsort(np.argsort([-subtree.bound for subtree in subtrees], kind="stable"))
    sizes = 1 / (ranks + 16)
    return np.cumsum([0, *sizes / sizes.sum()])


def _work(search: PreparedSearch, job: Job, stop: np.ndarray) -> Report:
    limits = job.seconds, UNLIMITED, stop
    engine = search.engine(
        search.packed(job.target), job.earlier, *limits, rules=job.rules, n_sharing=job.n_sharing
    )
    start = time.perf_counter()
    engine.run(job.subtrees)
    seconds = time.perf_counter() - start
    return Report(
        engine.rules(), engine.open_bound, engine.stop_reason, engine.states, engine.pruned, seconds
    )


class Round:
    """One search: for all of a target's rules, or for the one after the `earlier` ones."""

    def __init__(
        self,
        search: PreparedSearch,
        target: int,
        earlier: Sequence[Found],
        spending: Spending,
        last_length: int | None = None,
        hints: Sequence[Found] = (),
    ) -> None:
        """With `last_length` it is a sketch, which proves no longer rules and starts from the `hints`."""
        self._search, self._target, self._earlier, self._spending = search, target, earlier, spending
        self._last_length, self._sketch = last_length, last_length is not None
        self.packed = search.packed(target, spending.deadline)
        limits = spending.allowance_after_packing(sketch=last_length == 0)
        self._engine = search.engine(self.packed, earlier, *limits, spending.flag, sketch=self._sketch)
        self._engine.suggest(hints)
        self._start = time.perf_counter()
        self._pending_bound: float | None = None  # Of the subtrees not yet settled.
        self._open_bound = -math.inf  # Of what stops left of the settled jobs.
        self._jobs: dict[int, tuple[Job, Any]] = {}  # By their first subtree, with their futures.
        self._reports: dict[Any, Report] = {}  # Dask would fetch one each time.
        self._job_seconds = 1e-9  # Of the settled jobs.
        self.stop_reason: str | None = None
        self.proved_length = 0

    def run(self, get_pool: Callable[[], Any] | None) -> tuple[list[Found], float]:
        """The rules, and an upper bound."""
        engine, spending = self._engine, self._spending
        try:
            self._explore(get_pool)
        except KeyboardInterrupt as error:
            spending.error, self.stop_reason = error, "interrupted"
        if self._jobs and get_pool is not None:
            self._salvage(get_pool())
        self.stop_reason = self.stop_reason or engine.stop_reason
        if self.packed.deadline is None:
            self.proved_length = engine.proved_length
        else:
            self.stop_reason = self.stop_reason or "time_limit"
        rules = engine.rules(simplified=True)
        if spending.is_interrupted and self.stop_reason is not None:
            self.stop_reason = "interrupted"
        self._observe()
        spending.charge(engine.states, engine.pruned)
        spending.seconds += time.perf_counter() - self._start
        return rules, max(engine.best, self._bound())

    def _explore(self, get_pool: Callable[[], Any] | None) -> None:
        # A budget in states is spent in one order, by one thread.
        whole = (
            self._sketch or self._search.options.max_states is not None or self.packed.deadline is not None
        )
        pause_after = None if whole else WORDS_BEFORE_SPLIT // (self.packed.problem.n_words + 32)
        run = self._engine.run
        if subtrees := run(pause_after=pause_after, on_tick=self._observe, last_length=self._last_length):
            self._finish(subtrees, get_pool)
        elif self.packed.deadline is None:
            self._pending_bound = -math.inf

    def _bound(self) -> float:
        """On the states not yet examined."""
        pending = self._engine.horizon if self._pending_bound is None else self._pending_bound
        return max(pending, self._open_bound, self._engine.open_bound)

    def _observe(self) -> None:
        engine = self._engine
        if not self._sketch:
            self._spending.observe(
                time.perf_counter() - self._start, engine.states, engine.best, self._bound()
            )

    def _report_of(self, future: Any) -> Report:
        if future not in self._reports:
            self._reports[future] = future.result()
        return self._reports[future]

    def _is_running(self) -> bool:
        return self.stop_reason is None and self._engine.stop_reason is None

    def _finish(self, subtrees: list[Subtree], get_pool: Callable[[], Any] | None) -> None:
        subtrees = self._split(subtrees, SUBTREES // 4)
        if len(subtrees) >= SUBTREES // 4:  # Otherwise the search is nearly over, or its rules are short.
            self._engine.improve(self._engine.states)  # A better rule now also saves running jobs twice.
        # Long rules make uneven subtrees: one took a quarter of the time among 256, and 3% among 1,024.
        is_long = (self._search.options.max_length or UNLIMITED) > 5
        subtrees = self._split(subtrees, 4 * SUBTREES if is_long else SUBTREES)
        bounds = _bounds_from(subtrees)
        self._pending_bound = bounds[0]
        # Ties are found in every subtree, so nearly every job would have to be run twice.
        if get_pool is not None and not self._search.options.ties and self._is_running():
            self._share(get_pool(), subtrees, bounds)
            return
        size = max(len(subtrees) // 64, 1)  # Between batches, the bound is renewed.
        for first in range(0, len(subtrees), size):
            if not self._is_running():
                break
            self._engine.run(subtrees[first : first + size], on_tick=self._observe)
            self._pending_bound = bounds[min(first + size, len(subtrees))]

    def _split(self, subtrees: list[Subtree], wanted: int) -> list[Subtree]:
        """Expands the subtrees with the highest bounds, which tend to be largest, until there are enough."""
        engine, max_length = self._engine, self._search.options.max_length or UNLIMITED

        def urgency(subtree: Subtree) -> float:
            return subtree.bound if max_length - len(subtree.path) > 3 else -math.inf

        urgencies = list(map(urgency, subtrees))
        for _ in range(2 * wanted):
            if not 0 < len(subtrees) < wanted or not self._is_running():
                break
            i = urgencies.index(max(urgencies))
            if urgencies[i] == -math.inf:
                break
            subtrees[i : i + 1] = parts = engine.run([subtrees[i]], pause_after=1, on_tick=self._observe)
            urgencies[i : i + 1] = map(urgency, parts)
        return subtrees

    def _share(self, pool: Any, subtrees: list[Subtree], bounds: list[float]) -> None:
        engine, spending, jobs = self._engine, self._spending, self._jobs
        turn, n_started = 0, 0
        work = _work_before(subtrees)

        def start(first: int, size: int, rules: list[Found]) -> int:
            part, seconds = subtrees[first : first + size], spending.allowance()[0]
            job = Job(self._target, self._earlier, rules, part, pool.size, seconds)
            jobs[first] = job, pool.submit(_work, job)
            return len(job.subtrees)

        while turn < len(subtrees) and self.stop_reason is None:
            running = [future for _, future in jobs.values() if not future.done()]
            if turn in jobs and jobs[turn][1].done():
                job, future = jobs.pop(turn)
                self._report_of(future)
                if self._settle(job.rules, self._reports.pop(future)):
                    turn += len(job.subtrees)
                    self._pending_bound = bounds[turn]
                else:
                    start(turn, len(job.subtrees), engine.rules())
            elif n_started < len(subtrees) and len(running) < 2 * pool.size:
                # A job should outweigh its overhead, but be cheap to run again, and leave others their share.
                affordable = pool.job_seconds * work[turn] / self._job_seconds if turn else 1 / 32
                end = np.searchsorted(work, work[n_started] + min(affordable, 1 / (8 * pool.size)))
                size = max(int(end) - 1 - n_started, 1)
                n_started += start(n_started, size, self._latest_rules())
            else:
                pool.wait(running)
                self._observe()
                self.stop_reason = spending.exhausted()

    def _latest_rules(self) -> list[Found]:
        """The best guess at the rules that will be settled by the turn of a job that starts now."""
        finished = [self._report_of(future).rules for _, future in self._jobs.values() if future.done()]
        return max(
            [self._engine.rules(), *finished], key=lambda rules: (len(rules), [r.value for r in rules[::-1]])
        )

    def _salvage(self, pool: Any) -> None:
        """After a stop the order no longer matters, so whatever the jobs under way have found is welcome."""
        if self._spending.exhausted():
            pool.interrupt()
        futures, end = [future for _, future in self._jobs.values()], time.perf_counter() + GRACE_SECONDS
        for future in futures:
            poll(pool, [future], lambda: time.perf_counter() > end)
        for report in [self._report_of(future) for future in futures if future.done()]:
            self._spending.charge(report.states, report.pruned)
            self._engine.adopt(self._engine.rules() + report.rules)

    def _settle(self, started_from: list[Found], report: Report) -> bool:
        """Takes a job's findings in its turn. Returns False if it must be run again."""
        self._spending.charge(report.states, report.pruned)
        settled = self._engine.rules()
        if started_from == settled:
            self._engine.adopt(report.rules)
        elif any(self._engine.admits(rule) for rule in set(report.rules) - set(settled)):
            return False
        self._open_bound = max(self._open_bound, report.open_bound)
        self._job_seconds += report.seconds
        self.stop_reason = report.stop_reason
        return True
