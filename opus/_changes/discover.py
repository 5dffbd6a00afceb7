"""Finds the causes one at a time: those of mix, and then, given them, those of rate.

Each is the best rule for what the earlier ones leave unexplained, so a column that only echoes a cause fades.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from opus._changes.cubes import cell_totals
from opus._changes.evidence import corrected_p, evidence, log_choices
from opus._changes.models import MixModel, RateModel, Residuals, Terms, ratio, usual_levels
from opus._changes.propose import CauseSearch, Conjunction
from opus._changes.totals import PeriodTotals, contributions, size_change
from opus.data.schema import EncodedTable
from opus.data.sources import Frame

KEEP = 0.95  # On a large table every condition is significant, so each must also add this much to z^2.
LEAST_SHARE = 0.05  # of the change, or of the largest cause: what a cause must explain
SURE = 3.3  # in standard errors: how far a mix cause's outcome must be from that of the other rows
OPPOSITES = {
    "=": "!=",
    "!=": "=",
    "<=": ">",
    ">": "<=",
    "is missing": "is not missing",
    "is not missing": "is missing",
}


class FoundCause(NamedTuple):
    conditions: Conjunction
    cover: np.ndarray
    p_value: float  # corrected for the search
    effect: float  # its term in the model
    kind: Literal["rate", "mix"] = "rate"
    contribution: float = math.nan


class Explanation(NamedTuple):
    causes: list[FoundCause]  # the largest contribution first
    is_beyond_chance: bool  # of the change as a whole
    has_more: bool  # whether top_k left a cause out
    is_cube: bool
    proved_length: int
    stop_reason: str | None


def explain(
    frame: Frame,
    table: EncodedTable,
    positions: list[int],
    totals: PeriodTotals,
    *,
    top_k: int,
    max_length: int,
    alpha: float,
    deadline: float | None,
) -> Explanation:
    sizes = np.abs(totals.denominators).sum(axis=0) + np.abs(totals.numerators).sum(axis=0) * totals.is_sum
    search = CauseSearch(frame, table, positions, sizes, max_length, deadline)
    finder = _Finder(search, table, positions, totals, alpha / 2)  # half for each kind
    shifts = [] if finder.is_cube and totals.is_sum else finder.shifts(2 * top_k + 2)
    mixes = [shift._replace(kind="mix") for shift in shifts if finder.moves_the_metric(shift.cover)]
    model, rates = finder.rate_causes(shifts, top_k + 1)
    for cause in rates:  # In a cube of sums, a value that is new or gone is found by its rate.
        if not (totals.present @ cause.cover).all():
            mixes.append(cause._replace(kind="mix"))
    causes = _material(totals, mixes, [cause for cause in rates if (totals.present @ cause.cover).all()])
    listed = _with_contributions(totals, causes[:top_k])
    is_real = finder.is_beyond_chance(model)
    return Explanation(
        listed, is_real, len(causes) > top_k, finder.is_cube, search.proved_length, search.stop_reason
    )


def _with_contributions(totals: PeriodTotals, causes: list[FoundCause]) -> list[FoundCause]:
    mixes, rates = ([cause for cause in causes if cause.kind == kind] for kind in ("mix", "rate"))
    amounts = contributions(totals, [cause.cover for cause in mixes], [cause.cover for cause in rates])
    found = (
        cause._replace(contribution=amount) for cause, amount in zip(mixes + rates, amounts, strict=True)
    )
    return sorted(found, key=lambda cause: -abs(cause.contribution))


def _material(totals: PeriodTotals, mixes: list[FoundCause], rates: list[FoundCause]) -> list[FoundCause]:
    # A cause inside another comes first, or it would have no rows of its own.
    causes = _with_contributions(
        totals, sorted(mixes + rates, key=lambda cause: np.count_nonzero(cause.cover))
    )
    largest = max([abs(np.diff(totals.metric)[0]), *(abs(cause.contribution) for cause in causes)])
    return [cause for cause in causes if abs(cause.contribution) > LEAST_SHARE * largest]


class _Finder:
    def __init__(
        self,
        search: CauseSearch,
        table: EncodedTable,
        positions: list[int],
        totals: PeriodTotals,
        alpha: float,
    ) -> None:
        self._search, self._table, self._positions, self._alpha = search, table, positions, alpha
        cells = cell_totals(totals, table, positions)
        self.is_cube, self._totals = cells is not None, cells or totals
        self._mix = MixModel(self._totals, self.is_cube)

    def _terms(self, causes: Iterable[FoundCause]) -> Terms:
        return Terms.of([cause.cover for cause in causes], self._table.n_rows)

    def shifts(self, most: int) -> list[FoundCause]:
        """The rules whose rows divide between the periods unlike the others, whatever their outcome."""
        found: list[FoundCause] = []
        while len(found) < most and (shift := self._next(self._mix.residuals, found)):
            found.append(shift)
        return found

    def rate_causes(self, shifts: list[FoundCause], most: int) -> tuple[RateModel, list[FoundCause]]:
        """A change is the same everywhere if it is so as a factor, or as an amount."""
        totals = self._totals
        is_relative = bool(totals.numerators.min() >= 0 and totals.denominators.min() >= 0)
        model = self._rate_model(shifts, is_relative)
        found: list[FoundCause] = []
        while len(found) < most and (cause := self._next(model.residuals, found, model)):
            scale = 1 if totals.is_sum else totals.denominators.sum()
            excess = abs(cause.effect) * (model.masses @ cause.cover) / scale / (1 + totals.is_sum)
            if excess < LEAST_SHARE * abs(np.diff(totals.metric)[0]):
                break
            if not found and is_relative and self._is_shared(model, cause):
                by_amount = self._rate_model(shifts, False)
                if self._next(by_amount.residuals, []) is None:
                    return by_amount, []
            found.append(cause if found else self._changed_side(model, cause))
        return model, found

    def _rate_model(self, shifts: list[FoundCause], is_relative: bool) -> RateModel:
        totals, sizes = self._totals, self._totals.denominators.sum(axis=0)
        if self.is_cube:
            shares, levels = ratio(totals.denominators[1], sizes), ratio(totals.numerators.sum(axis=0), sizes)
        else:
            shares = self._mix.shares(self._terms(shifts))
            levels = usual_levels(totals, self._table, self._positions, is_relative)
        return RateModel(totals, shares, levels, is_relative, self.is_cube)

    def _is_shared(self, model: RateModel, cause: FoundCause) -> bool:
        """Whether the rate moved the same way inside the cause and, beyond chance, outside it."""
        inside, outside = model.values @ cause.cover, model.values @ ~cause.cover
        variance = model.residuals(self._terms([cause])).variances @ ~cause.cover
        return bool(inside * outside > 0 and outside**2 > SURE**2 * variance)

    def _changed_side(self, model: RateModel, cause: FoundCause) -> FoundCause:
        """One condition and its opposite make the same model. The cause is the one whose rate moved further."""
        first = cause.conditions[0]
        if len(cause.conditions) > 1 or first.operator not in OPPOSITES:
            return cause
        opposite = (replace(first, operator=OPPOSITES[first.operator]),)
        column = self._table.schema.columns[self._table.schema.position(first.column)]
        if first.operator == "=" and column.n_codes == 3 and not column.has_missing:
            opposite = (replace(first, value=next(v for v in column.values if v != first.value)),)  # type: ignore[union-attr]
        covers = cause.cover, self._search.thresholds.cover(opposite)
        own, other = (abs(model.values @ rows) / max(model.information @ rows, 1e-300) for rows in covers)
        return cause._replace(conditions=opposite, cover=covers[1]) if other > own else cause

    def _next(
        self, fit: Callable[[Terms], Residuals], found: list[FoundCause], rates: RateModel | None = None
    ) -> FoundCause | None:
        """The best further cause, if it passes its test."""
        if self._search.stop_reason == "time_limit":
            return None
        residuals = fit(self._terms(found))
        # An outlier's own square keeps it from outranking a cause.
        variances = residuals.variances if self.is_cube else (residuals.variances + residuals.values**2) / 2

        def judged(rule: Conjunction) -> tuple[float, FoundCause]:
            cause, tested = FoundCause(rule, self._search.thresholds.cover(rule), 1, 0), residuals
            if self.is_cube:  # The cause itself widens the spread between cells, so that is taken without it.
                after = fit(self._terms([*found, cause]))
                tested = residuals._replace(variances=after.variances, freedom=after.freedom)
            z_squared, effect = evidence(tested, cause.cover, self._totals.groups, self.is_cube)
            choices = log_choices(rule, self._table.schema, len(self._positions))
            p_value = corrected_p(z_squared, tested.freedom, choices, len(rule))
            return z_squared * KEEP ** len(rule) - 2 * choices, cause._replace(p_value=p_value, effect=effect)

        options = list(map(judged, self._search.rules(residuals, variances)))
        if not options or (best := max(options, key=lambda option: option[0])[1]).p_value > self._alpha:
            return None
        moved = self._search.refined(best.conditions, residuals, variances)
        return best._replace(conditions=moved, cover=self._search.thresholds.cover(moved))

    def moves_the_metric(self, cover: np.ndarray) -> bool:
        """More or fewer of some rows matter if their outcome is unusual; or in a sum, if nothing offsets them."""
        totals = self._totals
        if totals.is_sum and size_change(totals, cover) * size_change(totals, np.ones_like(cover)) > 0:
            return True
        others = ratio(*totals.within(~cover))
        others[totals.within(~cover)[1] == 0] = others.sum()
        errors = totals.numerators.sum(axis=0) - others @ totals.denominators
        sizes = totals.denominators.sum(axis=0)
        inside, outside = sizes @ cover, sizes @ ~cover
        if self.is_cube or not inside or not outside:  # Cells differ for real, so only the amount counts.
            return bool(outside)
        gap = errors @ cover / inside
        variance = self._variance(np.where(cover, (errors - gap * sizes) / inside, -errors / outside))
        pooled = self._variance(errors * ~cover) * (sizes**2 @ cover) / (sizes**2 @ ~cover) / inside**2
        return bool(gap**2 > SURE**2 * max(variance, pooled))

    def _variance(self, pulls: np.ndarray) -> float:
        by_group = pulls if self._totals.groups is None else np.bincount(self._totals.groups, pulls)
        return float(by_group @ by_group)

    def is_beyond_chance(self, model: RateModel) -> bool:
        totals, residuals = self._totals, model.residuals(self._terms([]))
        change, variance = np.diff(totals.metric)[0], float(residuals.variances.sum())
        if self.is_cube:
            change = model.values.sum()
        elif totals.is_sum:
            variance = self._variance(totals.numerators[1] - totals.numerators[0])
        else:
            errors = totals.numerators - np.array(totals.metric)[:, None] * totals.denominators
            variance = self._variance(np.array([-1, 1]) / totals.denominators.sum(axis=1) @ errors)
        z_squared = change**2 / variance if variance else math.inf if change else 0
        return corrected_p(z_squared, residuals.freedom, 0, 0) < 2 * self._alpha
