"""Finishes a rule: each condition moves to its best place beside the others, must earn it, and is rounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from opus._segments.merit import KEEP, Merit, Term, set_terms
from opus._segments.scene import Scene
from opus._segments.values import Values
from opus._solve.sets import MOST_LISTED, RARE, shrunk_means
from opus.conditions import CUTS
from opus.data.schema import NominalColumn, OrderedColumn

Z = 1.96
MOST_LOST = (
    0.02  # The share of its worth that a rule may lose to a rounder cut, however noisy the rows between.
)
MOST_PASSES = 4
FEW_VALUES = 100  # Among so few, as among ages, every cut reads well.


@dataclass(frozen=True)
class Polisher:
    scene: Scene
    merit: Merit
    values: Callable[[int], Values]  # of the column at a position

    def finish(self, terms: list[Term]) -> list[Term]:
        """Empty if no condition earns its place. The result may break a limit that the rule broke before."""
        terms = self._settle(terms)
        while terms and (fewer := self._without_weakest(terms)) is not None:
            terms = fewer
        for rounding in (False, False, True) if len(terms) > 1 else (True,):
            for index in range(len(terms)):
                terms[index] = self._placed(terms[index], _others(terms, index), rounding)
        return terms

    def worth(self, terms: list[Term]) -> float:
        """Minus infinity for a rule that is not allowed."""
        excess, mass, size = self.scene.totals(self.scene.cover(terms))
        allowed = self.merit.allows(excess, mass, size)
        return float(self.merit.worth(excess, mass, terms)) if allowed else -math.inf

    def _settle(self, terms: list[Term]) -> list[Term]:
        terms, worth, n_settled = list(terms), self.worth(terms), 0
        for step in range(MOST_PASSES * len(terms)):
            index = step % len(terms)
            term, others = terms[index], _others(terms, index)
            if term.condition.operator in CUTS:
                worths, _ = self._cut_worths(term, others, self._sums(term, others))
                if is_better := worths.max() > worth + 1e-6:
                    term = self.scene.cut(term.position, term.condition.operator, 1 + int(worths.argmax()))
                    worth = worths.max()
            else:
                found = self._better_set(term, others, worth)
                is_better, (term, worth) = found is not None, found or (term, worth)
            terms[index], n_settled = term, 1 if is_better else n_settled + 1
            if n_settled == len(terms):
                break
        return terms

    def _sums(self, term: Term, others: list[Term]) -> np.ndarray:
        """The excess, mass and size at each code of the term's column, where the others hold."""
        scene, position = self.scene, term.position
        return scene.sums_by(scene.table.column(position), scene.n_codes(position), scene.cover(others))

    def _cut_worths(
        self, term: Term, others: list[Term], by_code: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rule's worth and mass with the cut above each code from 1."""
        below = np.cumsum(by_code[:, 1:], axis=1)
        sums = below[:, :-1] if term.condition.operator == "<=" else below[:, -1:] - below[:, :-1]
        worths = self.merit.worth(sums[0], sums[1], others, KEEP, self.merit.cost)
        return np.where(self.merit.allows(*sums), worths, -math.inf), sums[1]

    def _better_set(self, term: Term, others: list[Term], worth: float) -> tuple[Term, float] | None:
        """The best of the sets that list the highest values, or that shut out the lowest."""
        if not isinstance(self.scene.table.schema.columns[term.position], NominalColumn):
            return None
        sums, best = self._sums(term, others), None
        known = np.flatnonzero(sums[1] >= RARE)
        order = known[np.argsort(-shrunk_means(*sums[:2])[0][known], kind="stable")]
        for negate in (False, True) if len(order) else ():
            listed = (order[::-1] if negate else order)[:MOST_LISTED]
            inside = np.cumsum(sums[:, listed], axis=1)
            inside = sums.sum(axis=1, keepdims=True) - inside if negate else inside
            keep, extra = set_terms(1 + np.arange(len(listed)), self.scene.n_values(term.position))
            worths = self.merit.worth(inside[0], inside[1], others, keep, extra + self.merit.cost)
            worths[~self.merit.allows(*inside)] = -math.inf
            if worths.max() > worth + 1e-6:
                worth = worths.max()
                best = self.scene.among(term.position, listed[: 1 + worths.argmax()], negate), worth
        return best

    def _without_weakest(self, terms: list[Term]) -> list[Term] | None:
        """None if every condition earns its place, or is all that keeps the segment within the budget.

        The worth assumes one variance for all rows, and rewards whatever meets a limit. So a condition must
        also tell the segment from the rows that it alone shuts out, by their own variances.
        """
        scene, cover, worth = self.scene, self.scene.cover(terms), self.worth(terms)
        spare = []
        for index, term in enumerate(terms):
            others = _others(terms, index)
            z = scene.sample.z_beyond(cover, scene.cover(others) & ~cover, scene.sign)
            lead = z - math.sqrt(self.merit.cost + term.extra - self.merit.refund)
            if not others:
                return [] if lead < 0 else None
            if lead < 0 or self.worth(others) >= worth > -math.inf:
                spare.append((lead, index))
        shorter = (self._settle(_others(terms, index)) for _, index in sorted(spare))
        return next((rule for rule in shorter if self.merit.fits(*scene.totals(scene.cover(rule))[1:])), None)

    def _placed(self, term: Term, others: list[Term], rounding: bool) -> Term:
        """The best cut among all the column's values, or the roundest that the data cannot tell from it."""
        scene, column = self.scene, self.scene.table.schema.columns[term.position]
        if term.condition.operator not in CUTS or isinstance(column, OrderedColumn):
            return term
        values = self.values(term.position)
        sums = scene.sums_by(values.codes, len(values.distinct) + 1, scene.cover(others))
        worths, masses = self._cut_worths(term, others, sums)
        if (top := worths.max()) <= 0:
            return term
        best, slack = int(worths.argmax()), 1e-9 * top
        if rounding and len(values.distinct) > FEW_VALUES:
            inside = scene.cover([term, *others])
            cells = (scene.sample.figure(rows).cells[0] for rows in (inside, scene.cover(others) & ~inside))
            within, beyond = np.nan_to_num(
                [cell.variance * cell.n_rows / scene.deviation**2 for cell in cells]
            )
            spread = min(max(within, beyond), 4 * within)  # Without noise, no row is given up.
            # Moving a share s of the rows changes z^2 by a noise of 2 z sqrt(s).
            noise = 2 * np.sqrt(top * spread * abs(masses - masses[best]) / masses[best])
            slack += np.maximum(Z**2 * spread, np.minimum(Z * noise, MOST_LOST * top))
        if (found := values.roundest(worths >= top - slack, best)) is None:
            return term
        cut, gap = found
        above = values.codes > gap + 1
        cover = above if term.condition.operator == ">" else ~above & (values.codes > 0)
        return term._replace(condition=replace(term.condition, value=cut), cover=cover)


def _others(terms: list[Term], index: int) -> list[Term]:
    return terms[:index] + terms[index + 1 :]
