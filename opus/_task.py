"""Finds the rules of each target of a study, within the limits that they share."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from opus._ledger import Ledger
from opus._options import Options
from opus._parallel import workers
from opus._preference import resolve
from opus._study import Study
from opus._subtrees import RawRule, Round
from opus.conditions import ConditionSet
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


def find_rules(
    table: EncodedTable,
    conditions: ConditionSet,
    positive: np.ndarray,
    objective: Any,
    options: Options,
    *,
    rows: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    n_classes: int = 2,
    stop: np.ndarray | None = None,
) -> Outcome:
    """One class's rules among the given rows, on this thread. Setting `stop[0]` interrupts it."""
    study = Study(table, conditions, positive, resolve(objective), options, n_classes, weights, rows)
    ledger = Ledger(options, stop)
    (outcome,) = solve(study, [1], ledger)
    if ledger.error is not None:
        raise ledger.error
    return outcome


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


def solve(study: Study, targets: Sequence[int], ledger: Ledger, n_jobs: int | None = 1) -> list[Outcome]:
    """An outcome per target. What interrupts the search is left in `ledger.error`."""
    options = study.options
    is_limited = options.time_limit is not None or options.max_states is not None
    outcomes: dict[int, Outcome] = {}
    if is_limited and (len(targets) > 1 or options.in_rounds):
        # A cursory answer for everything comes first, so that one hard proof cannot use up the limit.
        for target in targets:
            start = time.perf_counter()
            outcomes[target] = _solve_target(study, target, ledger, None, cursory=True)
            if options.in_rounds:
                seconds, states = ledger.reserve
                ledger.reserve = (
                    max(seconds, time.perf_counter() - start),
                    max(states, outcomes[target].states),
                )
    with contextlib.ExitStack() as stack:
        get_pool = functools.cache(lambda: stack.enter_context(workers(study, n_jobs)))
        for target in targets:
            cursory = outcomes.get(target)
            if cursory is not None and (reason := ledger.exhausted()):
                outcomes[target] = replace(cursory, stop_reason=reason)
            else:
                exact = _solve_target(study, target, ledger, None if n_jobs in (None, 1) else get_pool)
                outcomes[target] = exact if cursory is None else _better(exact, cursory)
    return [outcomes[target] for target in targets]


def _better(exact: Outcome, cursory: Outcome) -> Outcome:
    if exact.optimal or [rule.value for rule in exact.found] >= [rule.value for rule in cursory.found]:
        return exact
    return replace(exact, found=cursory.found)


def _solve_target(
    study: Study, target: int, ledger: Ledger, get_pool: Callable[[], Any] | None, *, cursory: bool = False
) -> Outcome:
    options, packed, states_before = study.options, study.packed(target), ledger.states
    found: list[Found] = []
    upper_bound, stop_reason = math.inf, None
    for _ in range(options.top_k if options.in_rounds else 1):
        search = Round(study, target, [rule.indices for rule in found], ledger, cursory=cursory)
        if ledger.error is not None:
            ledger.reserve = (math.inf, 0)
        rules, bound = search.run(get_pool)
        upper_bound = upper_bound if found else bound
        stop_reason = stop_reason or ("interrupted" if ledger.error else search.stop_reason)
        if options.keep == "productive" and not (options.in_rounds or options.ties):
            rules = list(_with_copies(rules, packed.copies, options))
        found += [Found(*rule[:4], stop_reason is None) for rule in rules]
        cursory = stop_reason is not None
        if not rules or stop_reason == "interrupted":
            break
    # Simplification, and rounds that were cut short, can put a better rule after a worse.
    found.sort(
        key=lambda rule: (-rule.value, -rule.pos, len(rule.indices), rule.indices * (not options.in_rounds))
    )
    upper_bound = max([upper_bound, *(rule.value for rule in found)])
    return Outcome(found, upper_bound, stop_reason, ledger.states - states_before, packed.problem.total[:2])


def _with_copies(rules: list[RawRule], copies: dict[int, list[int]], options: Options) -> Iterator[RawRule]:
    """Each rule, followed by those that spell the same covers with the operators that were merged away."""
    spellings = (
        (tuple(sorted(ops)), *rule[1:])
        for rule in rules
        for ops in itertools.product(*([op, *copies.get(op, ())] for op in rule[0]))
    )
    return itertools.islice(spellings, options.top_k)
