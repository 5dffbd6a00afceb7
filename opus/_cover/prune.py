"""Pruning a finished list of rules, in which the first rule that covers a row decides it.

With E the weight of the misclassified training rows and K the classes, pruning lowers

    K * sqrt(1 + 2 E / K) + condition_cost * conditions

so a condition must save `condition_cost * sqrt(1 + 2 E / K)` errors. The root is about the chance variation
in the errors between two classes: clean data keeps its rare exceptions, and noisy data only its broad rules.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from heapq import nsmallest
from operator import and_, itemgetter
from typing import NamedTuple

from opus._cover.grow import CoverRule
from opus._cover.rows import TrainingRows

# Pruning depends on the class that uncovered rows fall to. More than the 3 commonest gained nothing.
DEFAULTS_TRIED = 3
SHORT_LIST = 64  # Under a cap, a longer list loses several rules or conditions in each pass.

Gain = Callable[[int], float]


class Pruning(NamedTuple):
    condition_cost: float
    shorten: bool  # whether single conditions may go, or only whole rules
    max_rules: float  # infinite without a cap, as is the next
    max_conditions: float


def prune(rules: Sequence[CoverRule], rows: TrainingRows, pruning: Pruning) -> list[CoverRule]:
    """What is left of the rules, in the same order."""
    members = cache(rows.of_class)
    # The default's own rules can shield the others, which makes those shorter; but the list can also be
    # simpler without them. Pruning one step at a time does not get from the one form to the other.
    lists = [
        _List(list(start), default, rows, members, pruning)
        for default in rows.defaults[:DEFAULTS_TRIED].tolist()
        for start in dict.fromkeys([tuple(rule for rule in rules if rule.label != default), tuple(rules)])
    ]
    for candidate in lists:
        candidate.prune()
    return min(lists, key=lambda candidate: (candidate.cost(), len(candidate.rules))).rules


@dataclass
class _List:
    rules: list[CoverRule]
    default: int
    rows: TrainingRows
    members: Callable[[int], int]  # the rows of a class
    pruning: Pruning

    def prune(self) -> None:
        # At half the price first, so that weak rules go before the middling ones that they overlap.
        self._sweep(self._price() / 2)
        self._settle()
        while len(self.rules) > self.pruning.max_rules:
            self._give_up(len(self.rules) - self.pruning.max_rules, whole_rule=True)
        while self._n_conditions() > self.pruning.max_conditions:
            self._give_up(self._n_conditions() - self.pruning.max_conditions, whole_rule=False)

    def cost(self) -> float:
        return self.rows.n_classes * self._noise() + self.pruning.condition_cost * self._n_conditions()

    def _n_conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    def _price(self) -> float:
        return self.pruning.condition_cost * self._noise()

    def _noise(self) -> float:
        right = self.members(self.default)
        for rule in reversed(self.rules):
            right = self._right_with(rule, right)
        return math.sqrt(1 + 2 * self.rows.weight(self.rows.all ^ right) / self.rows.n_classes)

    def _right_with(self, rule: CoverRule, right: int) -> int:
        """The rows that are classified correctly once `rule` stands before a list that gets `right` so."""
        return right ^ (self.rows.cover(rule.conditions) & (right ^ self.members(rule.label)))

    def _settle(self) -> None:
        # It ends: a sweep only removes, and the best default changes only with the rules.
        while self._sweep(self._price()) or self._adopt_best_default():
            pass

    def _adopt_best_default(self) -> bool:
        before, self.default = self.default, self.rows.default_label(rule.conditions for rule in self.rules)
        return self.default != before

    def _sweep(self, price: float) -> bool:
        """Removes each condition and rule that does not save its price in errors. True if any went."""
        before = list(self.rules)
        for position, gain in self._gains():
            rule = self.rules[position]
            worth = gain(self.rows.cover(rule.conditions))
            while (shorter := self._shortenings(rule, gain)) and worth - max(shorter) <= price:
                worth = max(shorter)
                rule = rule.without(shorter.index(worth))
            self.rules[position : position + 1] = [rule] if worth > price * len(rule.conditions) else []
        return self.rules != before

    def _give_up(self, excess: float, whole_rule: bool) -> None:
        """Removes the rule that saves the fewest errors, or whatever saves the fewest per condition.

        A long list loses a share of its excess at once, so that the time does not grow with its square.
        """
        options: list[tuple[float, int, list[CoverRule]]] = []
        for position, gain in self._gains():
            rule = self.rules[position]
            worth = gain(self.rows.cover(rule.conditions))
            own: list[tuple[float, int, list[CoverRule]]]
            own = [(worth if whole_rule else worth / max(1, len(rule.conditions)), position, [])]
            shorter = [] if whole_rule else self._shortenings(rule, gain)
            own += [(worth - rest, position, [rule.without(i)]) for i, rest in enumerate(shorter)]
            options.append(min(own, key=itemgetter(0)))
        n_changes = max(1, int(min(excess, len(self.rules) - SHORT_LIST)) // 4)
        changes = {position: left for _, position, left in nsmallest(n_changes, options, itemgetter(0))}
        self.rules = [left for i, rule in enumerate(self.rules) for left in changes.get(i, [rule])]
        self._settle()

    def _shortenings(self, rule: CoverRule, gain: Gain) -> list[float]:
        """The rule's gain without each of its conditions in turn; none if it may not be shortened."""
        if not self.pruning.shorten or len(rule.conditions) < 2:
            return []
        covers = list(map(self.rows.of_condition, rule.conditions))
        return [gain(reduce(and_, covers[:i] + covers[i + 1 :])) for i in range(len(covers))]

    def _gains(self) -> Iterator[tuple[int, Gain]]:
        """From the last rule to the first: the errors that a cover would save in that rule's place.

        The caller may replace or delete the rule at the position just given. That changes neither the
        rows that reach the earlier rules nor their positions.
        """
        reaching = [self.rows.all]
        for rule in self.rules[:-1]:
            reaching.append(reaching[-1] & ~self.rows.cover(rule.conditions))
        right = self.members(self.default)
        for position in reversed(range(len(self.rules))):
            members, length = self.members(self.rules[position].label), len(self.rules)
            changed = reaching[position] & (members ^ right)
            yield position, partial(self._gain, changed & members, changed & right)
            if len(self.rules) == length:
                right = self._right_with(self.rules[position], right)

    def _gain(self, fixed: int, broken: int, cover: int) -> float:
        return self.rows.weight(cover & fixed) - self.rows.weight(cover & broken)
