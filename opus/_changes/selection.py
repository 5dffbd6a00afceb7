"""Which terms each model needs, and which rows are the cause that a term stands for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, permutations

import numpy as np

from opus._changes.cubes import cell_totals
from opus._changes.evidence import corrected_p, evidence
from opus._changes.forward import SURE, ForwardSelection, FoundCause
from opus._changes.models import MixModel, RateModel, counts_events, rate_models, ratio
from opus._changes.propose import CauseSearch, parts
from opus._changes.totals import PeriodTotals, size_change
from opus.conditions import Condition
from opus.data.schema import EncodedTable, NominalColumn

LEAST_SHARE = 0.05  # of the change, or of the largest cause: what a cause must explain
OPPOSITES = {
    "=": "!=",
    "!=": "=",
    "<=": ">",
    ">": "<=",
    "is missing": "is not missing",
    "is not missing": "is missing",
}


def _overlap(causes: list[FoundCause]) -> bool:
    """Whether one of them shares most of its rows with another."""
    return any(2 * np.sum(a.cover & b.cover) > np.sum(a.cover) for a, b in permutations(causes, 2))


class CauseSelection:
    def __init__(
        self,
        search: CauseSearch,
        table: EncodedTable,
        positions: list[int],
        totals: PeriodTotals,
        max_length: int,
        alpha: float,
    ) -> None:
        self._search, self._table, self._positions = search, table, positions
        self._max_length = max_length
        cells = cell_totals(totals, table, positions)
        self.is_cube, self._totals = cells is not None, cells or totals
        self._forward = ForwardSelection(search, table, len(positions), totals.groups, self.is_cube, alpha)
        self._mix = MixModel(self._totals, self.is_cube)

    def shifts(self, most: int) -> list[FoundCause]:
        """The rules whose rows divide between the periods unlike the others, whatever their outcome."""
        if self.is_cube and self._totals.is_sum:
            return []
        found = list(islice(self._forward.admitted(self._mix.residuals), most))
        return [*map(self._resized_side, found[:1]), *found[1:]]

    def _resized_side(self, shift: FoundCause) -> FoundCause:
        """A condition and its opposite make one term. The cause is the one that changed more in size."""
        if len(shift.conditions) > 1:
            return shift
        rule = (self._opposite(shift.conditions[0]),)
        other = shift._replace(
            conditions=rule, cover=self._search.thresholds.cover(rule), effect=-shift.effect
        )
        sizes = np.abs(self._totals.denominators)
        if not self._totals.is_sum:  # One share gains what the other loses, so the plainer rule will do.
            if "!=" in (shift.conditions[0].operator, rule[0].operator):
                return shift if rule[0].operator == "!=" else other
            sizes /= sizes.sum(axis=1, keepdims=True)

        def growth(cause: FoundCause) -> float:
            before, after = sizes @ cause.cover
            return abs(after - before) / max(after + before, 1e-300)

        return max(shift, other, key=growth)

    def rate_causes(self, shifts: list[FoundCause], most: int) -> tuple[RateModel, list[FoundCause]]:
        """Where the other rows changed too, or causes overlap: the model that needs the fewest."""
        shares = None if self.is_cube else self._mix.shares(self._forward.terms(shifts))
        models = rate_models(self._totals, self._table, self._positions, shares)
        first = model = next(models)
        found = self._rate_terms(model, most if self.is_cube else 1)
        if found and not self.is_cube:
            if (bend := self._bend(model, found[0])) > SURE**2:
                second = next(models)  # Changing now spares the searches for terms that would mend the model.
                if self._bend(second, found[0]) < bend / 4:
                    model, second = second, model
                    best = self._forward.choice(
                        parts(found[0].conditions),
                        model.residuals,
                        model.residuals(self._forward.terms([])),
                        [],
                    )
                    found = [best] if best.p_value <= self._forward.alpha else []
                models = chain([second], models)
            found = self._rate_terms(model, most, found)
        while (self._is_shared(model, found) or _overlap(found)) and (other := next(models, None)):
            fewer = self._rate_terms(other, len(found))
            # In a cube, a model that fits badly widens the spread, and so finds nothing.
            fits = not self.is_cube or self._misfit(other, fewer) < 2 * self._misfit(model, found)
            is_enough = bool(fewer) or self._is_shared(model, found)
            if len(fewer) < len(found) and fits and is_enough and self._search.stop_reason != "time_limit":
                model, found = other, fewer
        return first, self._changed_sides(model, found)

    def _is_shared(self, model: RateModel, found: list[FoundCause]) -> bool:
        """Whether the rate moved the same way inside the causes and outside them."""
        if not found:
            return False
        inside = np.any([cause.cover for cause in found], axis=0)
        is_alike = (model.values @ inside) * (model.values @ ~inside) > 0
        return bool(is_alike) and all(self._has_moved(model, found, rows) for rows in (inside, ~inside))

    def _bend(self, model: RateModel, cause: FoundCause) -> float:
        """The z^2 of a further term for those of a cause's rows whose usual level is high."""
        high = cause.cover & (model.levels > model.levels[cause.cover].mean())
        return evidence(
            model.residuals(self._forward.terms([cause])), high, self._totals.groups, False
        ).z_squared

    def _misfit(self, model: RateModel, found: list[FoundCause]) -> float:
        return float(model.residuals(self._forward.terms(found)).variances.sum())

    def _rate_terms(self, model: RateModel, most: int, given: Sequence[FoundCause] = ()) -> list[FoundCause]:
        scale = 2 if self._totals.is_sum else self._totals.denominators.sum()
        least = LEAST_SHARE * abs(np.diff(self._totals.metric)[0] * scale)
        found = list(given)
        for cause in islice(self._forward.admitted(model.residuals, given), most - len(given)):
            if abs(cause.effect) * (model.masses @ cause.cover) < least:
                break
            found.append(cause)
        return found

    def _has_moved(
        self, model: RateModel, found: list[FoundCause], rows: np.ndarray, z: float = SURE
    ) -> bool:
        variance = model.residuals(self._forward.terms(found)).variances @ rows
        return bool((model.values @ rows) ** 2 > z**2 * variance)

    def _changed_sides(self, model: RateModel, found: list[FoundCause]) -> list[FoundCause]:
        """A term may mark the rows that stayed as they were. The cause is then all the others."""

        def moved(rows: np.ndarray) -> float:
            return abs(model.values @ rows) / max(model.information @ rows, 1e-300)

        if not found:
            return []
        others = ~np.any([cause.cover for cause in found], axis=0)
        causes, exempt = [], []
        for cause in found:
            has_moved = self._has_moved(model, found, cause.cover, 2)
            is_most = 2 * model.masses @ cause.cover > model.masses.sum()
            is_either = len(cause.conditions) == 1 and (
                is_most or self._opposite(cause.conditions[0]).operator == "="
            )
            if moved(cause.cover) < moved(others) * (1 if is_either or not has_moved else 0.25):
                exempt.append(cause)
            elif has_moved:
                causes.append(cause)
        if not exempt or (causes and not self._has_moved(model, found, others)):
            return causes
        single = [cause.conditions[0] for cause in exempt if len(cause.conditions) == 1]
        if single:
            rules = [tuple(map(self._opposite, single[: self._max_length]))]
        else:
            rules = [(self._opposite(condition),) for condition in exempt[0].conditions]
        cover = self._search.thresholds.cover
        return causes + [exempt[0]._replace(conditions=rule, cover=cover(rule)) for rule in rules]

    def _opposite(self, condition: Condition) -> Condition:
        column = self._table.schema.columns[self._table.schema.position(condition.column)]
        if condition.operator == "=" and isinstance(column, NominalColumn) and not column.has_missing:
            others = [value for value in column.values if value != condition.value]
            if len(others) == 1:
                return replace(condition, value=others[0])
        return replace(condition, operator=OPPOSITES[condition.operator])

    def moves_the_metric(self, cover: np.ndarray) -> bool:
        """More or fewer of some rows matter if their outcome is unusual; in a sum, also if not offset."""
        totals = self._totals
        if totals.is_sum and size_change(totals, cover) * size_change(totals, np.ones_like(cover)) > 0:
            return True
        others = ratio(*totals.within(~cover))
        others[totals.within(~cover)[1] == 0] = others.sum()
        errors = totals.numerators.sum(axis=0) - others @ totals.denominators
        sizes = totals.denominators.sum(axis=0)
        inside, outside = sizes @ cover, sizes @ ~cover
        if not inside or not outside:
            return bool(outside)
        gap = errors @ cover / inside
        if self.is_cube:  # Cells differ for real, so only counting is noise.
            counting = abs(others.mean()) * (1 / inside + 1 / outside) * counts_events(totals)
            return bool(gap**2 > SURE**2 * counting)
        variance = self._variance(np.where(cover, (errors - gap * sizes) / inside, -errors / outside))
        pooled = self._variance(errors * ~cover) * (sizes**2 @ cover) / (sizes**2 @ ~cover) / inside**2
        return bool(gap**2 > SURE**2 * max(variance, pooled))

    def _variance(self, pulls: np.ndarray) -> float:
        by_group = pulls if self._totals.groups is None else np.bincount(self._totals.groups, pulls)
        return float(by_group @ by_group)

    def is_beyond_chance(self, model: RateModel) -> bool:
        totals, residuals = self._totals, model.residuals(self._forward.terms([]))
        change, variance = np.diff(totals.metric)[0], float(residuals.variances.sum())
        if self.is_cube:
            change = model.values.sum()
        elif totals.is_sum:
            variance = self._variance(totals.numerators[1] - totals.numerators[0])
        else:
            errors = totals.numerators - np.array(totals.metric)[:, None] * totals.denominators
            variance = self._variance(np.array([-1, 1]) / totals.denominators.sum(axis=1) @ errors)
        z_squared = change**2 / variance if variance else math.inf if change else 0
        return corrected_p(z_squared, residuals.freedom, 0, 0) < 2 * self._forward.alpha
