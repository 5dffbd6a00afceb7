"""Finds the rules of each target of a search, within the limits that they share."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opus._solve.prepared import PreparedSearch
from opus._solve.records import RawRule
from opus._solve.shared_budget import SharedBudget
from opus._solve.subtrees import Round
from opus._util.parallel import configured_jobs, workers

# Under a limit, every rule is proved up to this length before any is proved further.
FIRST_LENGTH = 3

Refine = Callable[[int, Sequence[RawRule]], list[RawRule]]  # Of a target's rules.


def unchanged(target: int, rules: Sequence[RawRule]) -> list[RawRule]:
    return list(rules)


@dataclass(frozen=True)
class RawResult:
    found: list[RawRule]
    upper_bound: float
    stop_reason: str | None
    totals: tuple[float, float]  # Of the positives and of the negatives.
    proved_length: int = 0  # After a stop.


class _Rounds:
    """One target's rules: a single round of search, or under max_overlap one round per rule.

    The first `n_proved` rounds are exact. Those after them are the best that was found in a hurry.
    """

    def __init__(self, search: PreparedSearch, target: int, budget: SharedBudget, refine: Refine) -> None:
        self._search, self._target, self._budget, self._refine = search, target, budget, refine
        self._n_rounds = search.options.top_k if search.options.in_rounds else 1
        self._rounds: list[list[RawRule]] = []
        self._lengths: list[int] = []  # Up to which each round is proved.
        self._hints: list[RawRule] = []  # Rules that rested on an answer that was since improved.
        self._n_proved = 0
        self._upper_bound = math.inf
        self._stop_reason: str | None = None
        self._totals = (0.0, 0.0)
        self._copies: dict[int, list[int]] = {}
        self.states = 0

    def _is_complete(self, n_rounds: int) -> bool:
        return n_rounds == self._n_rounds or (n_rounds > 0 and not self._rounds[n_rounds - 1])

    def _run(self, index: int, get_pool: Callable[[], Any] | None, last_length: int | None) -> str | None:
        """Searches one round, and keeps its rules if they are proved or better. Returns why it stopped."""
        earlier = self._refine(self._target, [rules[0] for rules in self._rounds[:index]])
        before = self._budget.states
        hints = () if last_length is None else [*itertools.chain(*self._rounds[index:]), *self._hints]
        current = Round(self._search, self._target, earlier, self._budget, last_length, hints)
        rules, bound = current.run(get_pool)
        self._totals, self._copies = current.packed.problem.total[:2], current.packed.copies
        self.states += self._budget.states - before
        if index == 0:
            self._upper_bound = min(self._upper_bound, bound)
        is_final = last_length is None and current.stop_reason is None
        if index == len(self._rounds) or (
            rules != self._rounds[index] if is_final else _values(rules) > _values(self._rounds[index])
        ):
            self._hints = [*itertools.chain(*self._rounds[index + 1 :]), *self._hints][: 2 * self._n_rounds]
            self._rounds[index:], self._lengths[index:] = [rules], self._lengths[index : index + 1] or [0]
        self._lengths[index] = max(self._lengths[index], current.proved_length)
        self._n_proved += is_final  # Last, so that Ctrl-C cannot leave an old answer marked as proved.
        return current.stop_reason

    def _obstacle(self, *, heuristic: bool = False) -> str | None:
        """Why nothing more can be packed or searched. A call's first search always starts."""
        budget = self._budget
        return budget.exhausted(heuristic=heuristic) if budget.has_begun or budget.is_interrupted else None

    def heuristic_pass(self) -> None:
        """Fills the rounds that have no answer yet with a heuristic pass each."""
        while not self._is_complete(len(self._rounds)) and not self._obstacle(heuristic=True):
            self._run(len(self._rounds), None, 0)

    def prove_short_rules(self) -> None:
        index = 0
        while not self._is_complete(index) and not self._obstacle():
            self._run(index, None, FIRST_LENGTH)
            index += 1

    def prove(self, get_pool: Callable[[], Any] | None, n_rounds: float = math.inf) -> None:
        """Searches exactly until `n_rounds` are proved, or a limit strikes."""
        while (
            self._stop_reason is None and self._n_proved < n_rounds and not self._is_complete(self._n_proved)
        ):
            self._stop_reason = self._obstacle() or self._run(self._n_proved, get_pool, None)

    def result(self) -> RawResult:
        options = self._search.options
        found = [
            rule if rule.optimal == (i < self._n_proved) else rule._replace(optimal=not rule.optimal)
            for i, rules in enumerate(self._rounds)
            for rule in rules
        ]
        if self._copies and options.keep == "productive" and not (options.in_rounds or options.ties):
            found = _with_copies(found, self._copies, options.top_k)
        if not options.in_rounds:
            found.sort(key=lambda rule: (-rule.value, -rule.pos, len(rule.ops), rule.ops))
        upper_bound = max([self._upper_bound, *(rule.value for rule in found)])
        stop_reason = None if self._is_complete(self._n_proved) else self._stop_reason or "interrupted"
        lengths = self._lengths[self._n_proved :] if self._is_complete(len(self._rounds)) else [0]
        return RawResult(found, upper_bound, stop_reason, self._totals, min(lengths, default=0))


def _values(rules: list[RawRule]) -> list[float]:
    return [rule.value for rule in rules]


def _with_copies(found: list[RawRule], copies: dict[int, list[int]], top_k: int) -> list[RawRule]:
    """Each rule, followed by those that spell its cover with the operators that were merged away."""
    spellings = (
        rule._replace(ops=tuple(sorted(ops)))
        for rule in found
        for ops in itertools.product(*([op, *copies.get(op, ())] for op in rule.ops))
    )
    return list(itertools.islice(spellings, min(top_k, 2**31)))


def solve(search: PreparedSearch, n_jobs: int | None = 1, stop: np.ndarray | None = None) -> list[RawResult]:
    """A result per target. Setting `stop[0]` interrupts the search."""
    budget = SharedBudget(search.options, stop)
    results = solve_within(search, budget, n_jobs)
    if budget.error is not None:
        raise budget.error
    return results


def solve_within(
    search: PreparedSearch, budget: SharedBudget, n_jobs: int | None, refine: Refine = unchanged
) -> list[RawResult]:
    """As `solve`, but Ctrl-C is left in `budget.error`, so that the rules so far come back.

    Under `max_overlap` a rule is compared with the earlier ones as `refine` leaves them.
    """
    search.share_packing(n_jobs)
    per_target = [_Rounds(search, target, budget, refine) for target in range(len(search.targets))]
    try:
        _pursue(per_target, search, budget, n_jobs)
    except KeyboardInterrupt as error:
        budget.error = error
    return [rounds.result() for rounds in per_target]


def _pursue(
    per_target: list[_Rounds], search: PreparedSearch, budget: SharedBudget, n_jobs: int | None
) -> None:
    options = search.options
    # Under a limit, one hard proof must not leave other targets or rounds without an answer. So heuristic
    # passes come first, then short rules, then each target's best rule, then the rest.
    in_stages = options.is_limited and (len(per_target) > 1 or options.in_rounds)
    for rounds in per_target if in_stages else ():
        start = time.perf_counter()
        rounds.heuristic_pass()
        if options.in_rounds:
            seconds, states = budget.reserve
            budget.reserve = max(seconds, time.perf_counter() - start), max(states, rounds.states)
    if in_stages and (options.max_length or math.inf) > FIRST_LENGTH + search.n_required:
        for rounds in per_target:
            rounds.prove_short_rules()
            rounds.heuristic_pass()
    with contextlib.ExitStack() as stack:
        open_pool = functools.cache(lambda: stack.enter_context(workers(search, n_jobs)))
        for n_rounds in (1, math.inf) if in_stages else (math.inf,):
            for rounds in per_target:
                rounds.prove(None if configured_jobs(n_jobs) == 1 else open_pool, n_rounds)
                rounds.heuristic_pass()
