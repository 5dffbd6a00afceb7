"""Gives the best rules of a search their best thresholds, as far as its constraints allow."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from opus._solve.preference import Context
from opus._solve.prepared import PreparedSearch
from opus._solve.records import Moved, RawRule
from opus._solve.shared_budget import SharedBudget
from opus._solve.thresholds import Thresholds


class Refinement:
    """Each target's best rule moves, and each under `max_overlap` or `ties`.

    The rest of a plain top k stay: they are often the best rule with other cuts, and would all become it.
    """

    def __init__(self, search: PreparedSearch, thresholds: Thresholds, budget: SharedBudget) -> None:
        self._search, self._thresholds, self._budget = search, thresholds, budget
        self.is_complete = True  # Until the time limit or Ctrl-C leaves a rule on its cuts.
        self._known: dict[Any, Moved | None] = {}  # By the target, and the rules' operators up to this one.

    def __call__(self, target: int, rules: Sequence[RawRule]) -> list[RawRule]:
        options, done = self._search.options, list[RawRule]()
        for rule in rules if options.in_rounds or options.ties else rules[:1]:
            earlier = done if options.in_rounds else []
            if (key := (target, *(each.ops for each in earlier), rule.ops)) not in self._known:
                self._known[key] = self._move_in_time(target, rule, earlier)
            done.append(rule._replace(moved=self._known[key]))
        if options.ties and not self.is_complete:
            return list(rules)
        if options.ties and (moves := [rule.moved for rule in done if rule.moved]):
            best = max(move.value for move in moves)
            return list({r.moved.conditions: r for r in done if r.moved and r.moved.value == best}.values())
        return [*done, *rules[len(done) :]]

    def _move_in_time(self, index: int, rule: RawRule, earlier: Sequence[RawRule]) -> Moved | None:
        try:
            if not self._is_late():
                moved = self._move(index, rule, earlier)
                if not self._is_late():
                    return moved
        except KeyboardInterrupt as error:
            self._budget.error = error
        self.is_complete = False
        return None

    def _is_late(self) -> bool:
        return self._budget.is_interrupted or time.perf_counter() > self._budget.end

    def _move(self, index: int, rule: RawRule, earlier: Sequence[RawRule]) -> Moved | None:
        search, target = self._search, self._search.targets[index]
        conditions = [search.operators[op] for op in rule.ops]
        if not any(map(self._thresholds.is_movable, conditions)):
            return None
        rows = target.rows()
        scorer = search.preference.scorer(Context(target.n_classes, search.n_required, rows.noise))
        better = self._thresholds.refine(
            conditions,
            rows,
            scorer,
            within=search.within,
            min_support=search.options.min_support,
            deadline=self._budget.end,
        )
        if better is None:
            return None
        cover = search.cover(()) & self._thresholds.cover(better[0])
        for other in map(search.rows_of, earlier):
            if target.mass(cover & other) / target.mass(cover | other) > (search.options.max_overlap or 0):
                return None
        return Moved(*better, np.packbits(cover).tobytes())
