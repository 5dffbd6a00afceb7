"""Runs one search, which if it proves long is cut into subtrees that workers can share.

The result is defined by one thread taking the subtrees in order. Workers run ahead from the best rules of
earlier jobs. If those are not the rules settled by a job's turn it is run again, unless it ended with nothing
better than the settled ones: then it would have found nothing. So ties fall the same way for any `n_jobs`.
"""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opus._solve.options import UNLIMITED
from opus._solve.prepared import Packed, PreparedSearch
from opus._solve.records import RawRule, Subtree
from opus._solve.shared_budget import SharedBudget
from opus._util.parallel import poll

# The words to count before a search is cut up: a hundredth of a second or two.
WORDS_BEFORE_SPLIT = 8 * 10**7
SUBTREES = 256
LONGEST_JOB_SECONDS = 0.2
# After a stop, how long to wait for the workers' best rules.
GRACE_SECONDS = 0.1


class Job(NamedTuple):
    target: int
    earlier: Sequence[RawRule]
    rules: list[RawRule]
    subtrees: list[Subtree]
    n_sharing: int  # The jobs among which the memory is divided.
    seconds: float  # A job that starts late overruns, so at its own deadline the caller interrupts it.
    patience: float  # After so many seconds it hands back the subtrees that it has not begun.


class Report(NamedTuple):
    rules: list[RawRule]
    open_bound: float
    stop_reason: str | None
    states: int
    pruned: dict[str, int]
    n_done: int  # The subtrees that it speaks for.


def _bounds_from(subtrees: list[Subtree]) -> list[float]:
    """For each subtree, a bound on it and all that follow; then -inf."""
    bounds = [subtree.bound for subtree in reversed(subtrees)]
    return list(itertools.accumulate(bounds, max, initial=-math.inf))[::-1]


def _batch_size(n_subtrees: int, n_batches: int, packed: Packed) -> int:
    """Siblings that are searched in one call share their reads of the matrix, which long rows make dear."""
    return max(n_subtrees // n_batches, min(packed.problem.n_words // 256, 16), 1)


def _work(search: PreparedSearch, job: Job, stop: np.ndarray) -> Report:
    limits = job.seconds, UNLIMITED, stop
    packed = search.packed(job.target)
    engine = search.engine(packed, job.earlier, *limits, rules=job.rules, n_sharing=job.n_sharing)
    end, n_done, n_subtrees = time.thread_time() + job.patience, 0, len(job.subtrees)
    while n_done < n_subtrees and not (n_done and (engine.stop_reason or time.thread_time() > end)):
        batch = job.subtrees[n_done : n_done + _batch_size(n_subtrees, 8, packed)]
        engine.run(batch)
        n_done += len(batch)
    open_bound = engine.open_bound
    if engine.stop_reason:
        open_bound, n_done = max(open_bound, _bounds_from(job.subtrees[n_done:])[0]), n_subtrees
    return Report(engine.rules(), open_bound, engine.stop_reason, engine.states, engine.pruned, n_done)


class Round:
    """One search: for all of a target's rules, or for the one after the `earlier` ones."""

    def __init__(
        self,
        search: PreparedSearch,
        target: int,
        earlier: Sequence[RawRule],
        budget: SharedBudget,
        last_length: int | None = None,
        hints: Sequence[RawRule] = (),
    ) -> None:
        """With `last_length`, a heuristic pass: it proves no longer rules, and starts from the `hints`."""
        self._search, self._target, self._earlier, self._budget = search, target, earlier, budget
        self._last_length, self._heuristic = last_length, last_length is not None
        self.packed = search.packed(target, budget.deadline)
        limits = budget.remaining_after_packing(heuristic=last_length == 0)
        self._engine = search.engine(self.packed, earlier, *limits, budget.flag, heuristic=self._heuristic)
        self._engine.suggest(hints)
        self._start = time.perf_counter()
        self._pending_bound: float | None = None  # Of the subtrees not yet settled.
        self._open_bound = -math.inf  # Of what stops left of the settled jobs.
        self._jobs: dict[int, tuple[Job, Any]] = {}  # By their first subtree, with their futures.
        self._reports: dict[int, tuple[Job, Report]] = {}  # Of finished jobs that await their turn.
        self.stop_reason: str | None = None
        self.proved_length = 0

    def run(self, get_pool: Callable[[], Any] | None) -> tuple[list[RawRule], float]:
        """The rules, and an upper bound."""
        engine, budget = self._engine, self._budget
        try:
            self._explore(get_pool)
        except KeyboardInterrupt as error:
            budget.error, self.stop_reason = error, "interrupted"
        if (self._jobs or self._reports) and get_pool is not None:
            self._salvage(get_pool())
        self.stop_reason = self.stop_reason or engine.stop_reason or self.packed.stop_reason
        self.proved_length = 0 if self.packed.stop_reason else engine.proved_length
        rules = engine.rules(simplified=True)
        if budget.is_interrupted and self.stop_reason is not None:
            self.stop_reason = "interrupted"
        self._observe()
        budget.charge(engine.states, engine.pruned)
        budget.seconds += time.perf_counter() - self._start
        return rules, max(engine.best, self._bound())

    def _explore(self, get_pool: Callable[[], Any] | None) -> None:
        options = self._search.options
        if options.max_states is not None:  # It is spent in one order, by one thread.
            get_pool = None
        whole = (
            self._heuristic or self.packed.stop_reason or (options.max_states and not options.uses_intervals)
        )
        pause_after = None if whole else WORDS_BEFORE_SPLIT // (self.packed.problem.n_words + 32)
        run = self._engine.run
        if subtrees := run(pause_after=pause_after, on_tick=self._observe, last_length=self._last_length):
            self._finish(subtrees, get_pool)
        elif not self.packed.stop_reason:
            self._pending_bound = -math.inf

    def _bound(self) -> float:
        """On the states not yet examined."""
        if (pending := self._pending_bound) is None:
            pending = self._engine.horizon(self.packed.stop_reason is not None)
        return max(pending, self._open_bound, self._engine.open_bound)

    def _observe(self) -> None:
        engine = self._engine
        if not self._heuristic:
            self._budget.observe(time.perf_counter() - self._start, engine.states, engine.best, self._bound())

    def _is_running(self) -> bool:
        return self.stop_reason is None and self._engine.stop_reason is None

    def _finish(self, subtrees: list[Subtree], get_pool: Callable[[], Any] | None) -> None:
        self._pending_bound = _bounds_from(subtrees)[0]
        self._engine.prove_short_rules()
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
        size = _batch_size(len(subtrees), 64, self.packed)  # Between batches, the bound is renewed.
        for first in range(0, len(subtrees), size):
            if not self._is_running():
                break
            self._engine.run(subtrees[first : first + size], on_tick=self._observe)
            self._pending_bound = bounds[min(first + size, len(subtrees))]

    def _split(self, subtrees: list[Subtree], wanted: int) -> list[Subtree]:
        """Expands the subtrees with the highest bounds, which tend to be largest, until there are enough."""
        engine, max_length = self._engine, self._search.options.max_length or UNLIMITED

        def urgency(subtree: Subtree) -> float:
            return subtree.bound if subtree.children and max_length - len(subtree.path) > 3 else -math.inf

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
        """Bounds do not foretell the work: a sixteenth of the subtrees may hold 80% of it. So a job that
        proves long hands back its remainder, which is cut finer.
        """
        budget, jobs, reports, turn = self._budget, self._jobs, self._reports, 0
        waiting: list[tuple[int, int]] = []  # A heap of ranges of subtrees.
        # Long rows make small jobs dear: on 100,000, jobs of 0.02 s added 40% to the work, and of 0.2 s, 10%.
        patience = max(2 * pool.job_seconds, min(self.packed.problem.n_words / 8000, LONGEST_JOB_SECONDS))

        def queue(start: int, stop: int, size: int) -> None:
            for first in range(start, stop, size := max(size, 1)):
                heapq.heappush(waiting, (first, min(first + size, stop)))

        queue(0, len(subtrees), len(subtrees) // (8 * pool.size))
        while turn < len(subtrees) and self.stop_reason is None:
            for first in [first for first, (_, future) in jobs.items() if future.done()]:
                job, future = jobs.pop(first)
                reports[first] = job, (report := future.result())
                size = min(report.n_done // 2, (len(job.subtrees) - report.n_done) // pool.size)
                queue(first + report.n_done, first + len(job.subtrees), size)
            if turn in reports:
                job, report = reports.pop(turn)
                if self._settle(job.rules, report):
                    turn += report.n_done
                    self._pending_bound = bounds[turn]
                else:
                    queue(turn, turn + report.n_done, report.n_done)
            elif waiting and (len(jobs) < 2 * pool.size or waiting[0][0] == turn):
                first, stop = heapq.heappop(waiting)
                rules = self._engine.rules() if first == turn else self._latest_rules()
                limits = pool.size, budget.remaining()[0], patience
                job = Job(self._target, self._earlier, rules, subtrees[first:stop], *limits)
                jobs[first] = job, pool.submit(_work, job)
            else:
                pool.wait([future for _, future in jobs.values()])
                self._observe()
                self.stop_reason = budget.exhausted()

    def _latest_rules(self) -> list[RawRule]:
        """The best guess at the rules that will be settled by the turn of a job that starts now."""
        finished = [report.rules for _, report in self._reports.values()]
        return max(
            [self._engine.rules(), *finished], key=lambda rules: (len(rules), [r.value for r in rules[::-1]])
        )

    def _salvage(self, pool: Any) -> None:
        """After a stop the order no longer matters, so whatever the jobs under way have found is welcome."""
        if self._budget.exhausted():
            pool.interrupt()
        futures, end = [future for _, future in self._jobs.values()], time.perf_counter() + GRACE_SECONDS
        for future in futures:
            poll(pool, [future], lambda: time.perf_counter() > end)
        reports = [report for _, report in self._reports.values()]
        for report in reports + [future.result() for future in futures if future.done()]:
            self._budget.charge(report.states, report.pruned)
            self._engine.adopt(self._engine.rules() + report.rules)

    def _settle(self, started_from: list[RawRule], report: Report) -> bool:
        """Takes a job's rules in its turn. Returns False if it must be run again."""
        self._budget.charge(report.states, report.pruned)
        settled = self._engine.rules()
        if started_from == settled:
            self._engine.adopt(report.rules)
        elif any(self._engine.admits(rule) for rule in set(report.rules) - set(settled)):
            return False
        self._open_bound = max(self._open_bound, report.open_bound)
        self.stop_reason = report.stop_reason
        return True
