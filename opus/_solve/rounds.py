"""Finds the rules of each target of a study, within the limits that they share."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from opus._core.operators import ConditionSet
from opus._solve.ledger import Ledger
from opus._solve.options import Options
from opus._solve.preference import resolve
from opus._solve.study import Study
from opus._solve.subtrees import RawRule, Round
from opus._util.parallel import workers
from opus.data.table import EncodedTable


class Found(NamedTuple):
    indices: tuple[int, ...]
    value: float
    pos: float
    neg: float
    optimal: bool


@dataclass(frozen=True)
class Outcome:
    found: list[Found]
    upper_bound: float
    stop_reason: str | None
    states: int
    totals: tuple[float, float]

    @property
    def optimal(self) -> bool:
        return self.stop_reason is None


class _Quest:
    """One target's rules: a single round of search, or under max_overlap one round per rule.

    The first `n_proved` rounds are exact. Those after them are the best that was found in a hurry.
    """

    def __init__(self, study: Study, target: int, ledger: Ledger) -> None:
        self._study, self._target, self._ledger = study, target, ledger
        self._n_rounds = study.options.top_k if study.options.in_rounds else 1
        self._rounds: list[list[RawRule]] = []
        self._n_proved = 0
        self._upper_bound = math.inf
        self._stop_reason: str | None = None
        self._totals = (0.0, 0.0)
        self._copies: dict[int, list[int]] = {}
        self.states = 0

    def _is_complete(self, n_rounds: int) -> bool:
        return n_rounds == self._n_rounds or (n_rounds > 0 and not self._rounds[n_rounds - 1])

    def _run(
        self, index: int, get_pool: Callable[[], Any] | None, *, cursory: bool
    ) -> tuple[list[RawRule], str | None]:
        earlier, before = [rules[0][0] for rules in self._rounds[:index]], self._ledger.states
        search = Round(self._study, self._target, earlier, self._ledger, cursory=cursory)
        rules, bound = search.run(get_pool)
        packed = self._study.packed(self._target)
        self._totals, self._copies = packed.problem.total[:2], packed.copies
        self.states += self._ledger.states - before
        if index == 0:
            self._upper_bound = min(self._upper_bound, bound)
        return rules, search.stop_reason

    def sketch(self) -> None:
        """Fills the rounds that have no answer yet with a cursory search each."""
        while not self._is_complete(len(self._rounds)) and not self._ledger.is_interrupted:
            self._rounds.append(self._run(len(self._rounds), None, cursory=True)[0])

    def prove(self, get_pool: Callable[[], Any] | None, n_rounds: float = math.inf) -> None:
        """Searches exactly until `n_rounds` are proved, or a limit strikes."""
        while (
            self._stop_reason is None and self._n_proved < n_rounds and not self._is_complete(self._n_proved)
        ):
            index = self._n_proved
            if (self._rounds or self._ledger.is_interrupted) and (reason := self._ledger.exhausted()):
                self._stop_reason = reason
                break
            rules, self._stop_reason = self._run(index, get_pool, cursory=False)
            is_new = index == len(self._rounds)
            is_final = self._stop_reason is None
            if is_new or (
                rules != self._rounds[index] if is_final else _values(rules) > _values(self._rounds[index])
            ):
                self._rounds[index:] = [rules]  # Later rounds rested on the old answer.
            self._n_proved += is_final  # Last, so that Ctrl-C cannot leave an old answer marked as proved.

    def outcome(self) -> Outcome:
        options = self._study.options
        found = [
            Found(*rule[:4], i < self._n_proved) for i, rules in enumerate(self._rounds) for rule in rules
        ]
        if options.keep == "productive" and not (options.in_rounds or options.ties):
            found = _with_copies(found, self._copies, options.top_k)
        if not options.in_rounds:
            found.sort(key=lambda rule: (-rule.value, -rule.pos, len(rule.indices), rule.indices))
        upper_bound = max([self._upper_bound, *(rule.value for rule in found)])
        stop_reason = None if self._is_complete(self._n_proved) else self._stop_reason or "interrupted"
        return Outcome(found, upper_bound, stop_reason, self.states, self._totals)


def _values(rules: list[RawRule]) -> list[float]:
    return [rule[1] for rule in rules]


def _with_copies(found: list[Found], copies: dict[int, list[int]], top_k: int) -> list[Found]:
    """Each rule, followed by those that spell its cover with the operators that were merged away."""
    spellings = (
        rule._replace(indices=tuple(sorted(ops)))
        for rule in found
        for ops in itertools.product(*([op, *copies.get(op, ())] for op in rule.indices))
    )
    return list(itertools.islice(spellings, min(top_k, 2**31)))


def solve(study: Study, targets: Sequence[int], ledger: Ledger, n_jobs: int | None = 1) -> list[Outcome]:
    """An outcome per target. What interrupts the search is left in `ledger.error`."""
    quests = [_Quest(study, target, ledger) for target in targets]
    try:
        _pursue(quests, study, ledger, n_jobs)
    except KeyboardInterrupt as error:
        ledger.error = error
    return [quest.outcome() for quest in quests]


def _pursue(quests: list[_Quest], study: Study, ledger: Ledger, n_jobs: int | None) -> None:
    options = study.options
    is_limited = options.time_limit is not None or options.max_states is not None
    # Under a limit, one hard proof must not leave other targets or rounds without an answer. So cursory
    # answers come first, then each target's best rule, then the rest.
    hedged = is_limited and (len(quests) > 1 or options.in_rounds)
    for quest in quests if hedged else ():
        start = time.perf_counter()
        quest.sketch()
        if options.in_rounds:
            seconds, states = ledger.reserve
            ledger.reserve = max(seconds, time.perf_counter() - start), max(states, quest.states)
    with contextlib.ExitStack() as stack:
        open_pool = functools.cache(lambda: stack.enter_context(workers(study, n_jobs)))
        for n_rounds in (1, math.inf) if hedged else (math.inf,):
            for quest in quests:
                quest.prove(None if n_jobs in (None, 1) else open_pool, n_rounds)
                quest.sketch()


class ClassSearch:
    """Searches for one class's rules again and again, on bitsets that are built once."""

    def __init__(
        self,
        table: EncodedTable,
        conditions: ConditionSet,
        positive: np.ndarray,
        objective: Any,
        options: Options,
        *,
        rows: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        n_classes: int = 2,
    ) -> None:
        self._study = Study(
            table, conditions, positive, resolve(objective), options, n_classes, weights, rows
        )

    def find(self, remaining: np.ndarray, stop: np.ndarray | None = None, **changes: Any) -> Outcome:
        """The rules for the `remaining` rows; the totals, and so the prior, stay those of all rows.

        Setting `stop[0]` interrupts the search. `changes` replace options, for this call and later ones.
        """
        study = self._study
        study.options = replace(study.options, **changes)
        study.packed(1).problem.cover_only(remaining.view(np.uint8))
        ledger = Ledger(study.options, stop)
        (outcome,) = solve(study, [1], ledger)
        if ledger.error is not None:
            raise ledger.error
        return outcome
