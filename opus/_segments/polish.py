"""Finishes a rule: each condition moves to its best place beside the others, must earn it, and is rounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from opus._segments.objective import KEEP, SegmentObjective, Selector, set_penalties
from opus._segments.remaining import RemainingRows
from opus._solve.sets import MOST_LISTED, RARE, shrunk_means
from opus._solve.thresholds import cut_between, quantities
from opus.conditions import CUTS
from opus.data.columns import Quantities
from opus.data.cuts import thresholds
from opus.data.schema import EncodedTable, NominalColumn, OrderedColumn, SchemaColumn, TimeColumn
from opus.data.sources import Frame
from opus.data.values import on_first_day

Z = 1.96
# The share of its score that a rule may lose to a rounder cut, however noisy the rows between.
MOST_LOST = 0.02
MOST_PASSES = 4
FEW_VALUES = 100  # Among so few, as among ages, every cut reads well.


class DistinctValues(NamedTuple):
    """All the values of a numeric column. Gap i lies between the distinct values i and i + 1."""

    distinct: np.ndarray
    codes: np.ndarray  # for each row 1 + the index of its value, or 0 if it is missing
    column: SchemaColumn
    found: Quantities

    @classmethod
    def of(cls, frame: Frame, table: EncodedTable, position: int) -> Self:
        column = table.schema.columns[position]
        found = quantities(column, frame.read(position))
        distinct, _ = found.tally()
        codes = found.bin(distinct, 1, np.empty(len(found), np.uint32))
        return cls(distinct, codes, column, found)

    def roundest(self, allowed: np.ndarray, best: int) -> tuple[Any, int] | None:
        """The roundest cut in an allowed gap, and that gap. The span closes in on `best` until one is."""
        low, high = np.flatnonzero(allowed)[[0, -1]]
        while (cut := cut_between(self.column, self.found, *self.distinct[[low, high + 1]])) is not None:
            moment = on_first_day(cut) if isinstance(self.column, TimeColumn) else cut
            limits, _ = thresholds([moment], self.distinct.dtype)
            gap = int(np.searchsorted(self.distinct, limits[0], "right")) - 1
            if allowed[gap]:
                return cut, gap
            low, high = (gap + 1, high) if gap < best else (low, gap - 1)
        return None


@dataclass(frozen=True)
class Polisher:
    rest: RemainingRows
    objective: SegmentObjective
    values: Callable[[int], DistinctValues]  # of the column at a position

    def finish(self, rule: list[Selector]) -> list[Selector]:
        """Empty if no condition earns its place. The result may break a limit that the rule broke before."""
        rule = self._settle(rule)
        while rule and (fewer := self._without_weakest(rule)) is not None:
            rule = fewer
        for rounding in (False, False, True) if len(rule) > 1 else (True,):
            for index in range(len(rule)):
                rule[index] = self._placed(rule[index], _others(rule, index), rounding)
        return rule

    def score(self, rule: list[Selector]) -> float:
        """Minus infinity for a rule that is not allowed."""
        excess, mass, size = self.rest.totals(self.rest.cover(rule))
        allowed = self.objective.allows(excess, mass, size)
        return float(self.objective.score(excess, mass, rule)) if allowed else -math.inf

    def _settle(self, rule: list[Selector]) -> list[Selector]:
        rule, score, n_settled = list(rule), self.score(rule), 0
        for step in range(MOST_PASSES * len(rule)):
            index = step % len(rule)
            selector, others = rule[index], _others(rule, index)
            if selector.condition.operator in CUTS:
                scores, _ = self._cut_scores(selector, others, self._sums(selector, others))
                if is_better := scores.max() > score + 1e-6:
                    code, score = 1 + int(scores.argmax()), scores.max()
                    selector = self.rest.cut(selector.position, selector.condition.operator, code)
            else:
                found = self._better_set(selector, others, score)
                is_better, (selector, score) = found is not None, found or (selector, score)
            rule[index], n_settled = selector, 1 if is_better else n_settled + 1
            if n_settled == len(rule):
                break
        return rule

    def _sums(self, selector: Selector, others: list[Selector]) -> np.ndarray:
        """The excess, mass and size at each code of the selector's column, where the others hold."""
        rest, position = self.rest, selector.position
        return rest.sums_by(rest.table.column(position), rest.n_codes(position), rest.cover(others))

    def _cut_scores(
        self, selector: Selector, others: list[Selector], by_code: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rule's score and mass with the cut above each code from 1."""
        below = np.cumsum(by_code[:, 1:], axis=1)
        sums = below[:, :-1] if selector.condition.operator == "<=" else below[:, -1:] - below[:, :-1]
        scores = self.objective.score(sums[0], sums[1], others, KEEP, self.objective.cost)
        return np.where(self.objective.allows(*sums), scores, -math.inf), sums[1]

    def _better_set(
        self, selector: Selector, others: list[Selector], score: float
    ) -> tuple[Selector, float] | None:
        """The best of the sets that list the highest values, or that shut out the lowest."""
        if not isinstance(self.rest.table.schema.columns[selector.position], NominalColumn):
            return None
        sums, best = self._sums(selector, others), None
        known = np.flatnonzero(sums[1] >= RARE)
        order = known[np.argsort(-shrunk_means(*sums[:2])[0][known], kind="stable")]
        for negate in (False, True) if len(order) else ():
            listed = (order[::-1] if negate else order)[:MOST_LISTED]
            inside = np.cumsum(sums[:, listed], axis=1)
            inside = sums.sum(axis=1, keepdims=True) - inside if negate else inside
            keep, extra = set_penalties(1 + np.arange(len(listed)), self.rest.n_values(selector.position))
            scores = self.objective.score(inside[0], inside[1], others, keep, extra + self.objective.cost)
            scores[~self.objective.allows(*inside)] = -math.inf
            if scores.max() > score + 1e-6:
                score = scores.max()
                best = self.rest.among(selector.position, listed[: 1 + scores.argmax()], negate), score
        return best

    def _without_weakest(self, rule: list[Selector]) -> list[Selector] | None:
        """None if every condition earns its place, or is all that keeps the segment within the budget.

        The score assumes one variance for all rows, and rewards whatever meets a limit. So a condition must
        also tell the segment from the rows that it alone shuts out, by their own variances.
        """
        rest, cover, score = self.rest, self.rest.cover(rule), self.score(rule)
        spare = []
        for index, selector in enumerate(rule):
            others = _others(rule, index)
            z = rest.sample.z_beyond(cover, rest.cover(others) & ~cover, rest.sign)
            lead = z - math.sqrt(self.objective.cost + selector.extra - self.objective.refund)
            if not others:
                return [] if lead < 0 else None
            if lead < 0 or self.score(others) >= score > -math.inf:
                spare.append((lead, index))
        shorter = (self._settle(_others(rule, index)) for _, index in sorted(spare))
        fitting = (rule for rule in shorter if self.objective.fits(*rest.totals(rest.cover(rule))[1:]))
        return next(fitting, None)

    def _placed(self, selector: Selector, others: list[Selector], rounding: bool) -> Selector:
        """The best cut among all the column's values, or the roundest that the data cannot tell from it."""
        rest, column = self.rest, self.rest.table.schema.columns[selector.position]
        if selector.condition.operator not in CUTS or isinstance(column, OrderedColumn):
            return selector
        values = self.values(selector.position)
        sums = rest.sums_by(values.codes, len(values.distinct) + 1, rest.cover(others))
        scores, masses = self._cut_scores(selector, others, sums)
        if (top := scores.max()) <= 0:
            return selector
        best, slack = int(scores.argmax()), 1e-9 * top
        if rounding and len(values.distinct) > FEW_VALUES:
            inside = rest.cover([selector, *others])
            means = (rest.sample.estimate(rows).parts[0] for rows in (inside, rest.cover(others) & ~inside))
            within, beyond = np.nan_to_num([m.variance * m.n_rows / rest.deviation**2 for m in means])
            spread = min(max(within, beyond), 4 * within)  # Without noise, no row is given up.
            # Moving a share s of the rows changes z^2 by a noise of 2 z sqrt(s).
            noise = 2 * np.sqrt(top * spread * abs(masses - masses[best]) / masses[best])
            slack += np.maximum(Z**2 * spread, np.minimum(Z * noise, MOST_LOST * top))
        if (found := values.roundest(scores >= top - slack, best)) is None:
            return selector
        cut, gap = found
        above = values.codes > gap + 1
        cover = above if selector.condition.operator == ">" else ~above & (values.codes > 0)
        return selector._replace(condition=replace(selector.condition, value=cut), cover=cover)


def _others(rule: list[Selector], index: int) -> list[Selector]:
    return rule[:index] + rule[index + 1 :]
