"""Forward selection of the terms of each model: a search proposes a rule, and a test admits it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from opus._changes.evidence import corrected_p, evidence, log_choices
from opus._changes.models import ModelTerms, Residuals, ratio
from opus._changes.propose import CONDITION_COST, CauseSearch, Conjunction
from opus.data.schema import EncodedTable

Fit = Callable[[ModelTerms], Residuals]

KEEP = 0.95  # On a large table every condition is significant, so each must also add this much to z^2.
SURE = 3.3  # in standard errors: for what is tested once, and not searched for
LOOK_AHEAD = 2  # In a cube, further causes widen the spread that the first is judged by.


class FoundCause(NamedTuple):
    conditions: Conjunction
    cover: np.ndarray
    p_value: float  # corrected for the search
    effect: float  # its term in the model
    kind: Literal["rate", "mix"] = "rate"
    contribution: float = math.nan


@dataclass(frozen=True, eq=False)
class ForwardSelection:
    search: CauseSearch
    table: EncodedTable
    n_columns: int
    groups: np.ndarray | None
    is_cube: bool
    alpha: float

    def terms(self, causes: Iterable[FoundCause]) -> ModelTerms:
        return ModelTerms.of([cause.cover for cause in causes], self.table.n_rows)

    def admitted(self, fit: Fit, given: Sequence[FoundCause] = ()) -> Iterator[FoundCause]:
        found = list(given)
        doubted: list[FoundCause] = []
        while len(doubted) <= LOOK_AHEAD * self.is_cube and (best := self._best(fit, found + doubted)):
            if best.p_value > self.alpha:
                doubted.append(best)
                continue
            together = [*doubted, best]
            for cause in together:
                if doubted:
                    others = [each for each in found + together if each is not cause]
                    cause = self._judged(cause.conditions, fit, fit(self.terms(others)), others)[1]
                if cause.p_value <= self.alpha:
                    yield cause
            found, doubted = found + together, []

    def _best(self, fit: Fit, found: list[FoundCause]) -> FoundCause | None:
        """The best further rule; with its best thresholds, if it passes its test."""
        if self.search.stop_reason == "time_limit":
            return None
        residuals = fit(self.terms(found))
        if self.is_cube:  # A cause widens the spread between cells, and must not hide behind it.
            squares = ratio(residuals.values**2, residuals.variances)
            variances = residuals.variances * min(squares.sum() / (8 * CONDITION_COST), 1)
        else:  # An outlier's own square keeps it from outranking a cause.
            variances = (residuals.variances + residuals.values**2) / 2
        if not variances.any():
            return None
        if not (rules := list(self.search.rules(residuals, variances))):
            return None
        best = self.choice(rules, fit, residuals, found)
        if best.p_value > self.alpha:
            return best
        moved = self.search.refined(best.conditions, residuals, variances)
        return best._replace(conditions=moved, cover=self.search.thresholds.cover(moved))

    def choice(
        self, rules: Iterable[Conjunction], fit: Fit, residuals: Residuals, found: list[FoundCause]
    ) -> FoundCause:
        options = sorted((self._judged(rule, fit, residuals, found) for rule in rules), key=lambda o: -o[0])
        best = options[0][1]
        while best.p_value <= self.alpha and self._is_two(best, fit, found):
            best = next(cause for _, cause in options if len(cause.conditions) < len(best.conditions))
        return best

    def _is_two(self, cause: FoundCause, fit: Fit, found: list[FoundCause]) -> bool:
        """Whether its rows are only where two causes meet: its parts add more to it than it does to them."""

        def z_squared(residuals: Residuals, cover: np.ndarray) -> float:
            return evidence(residuals, cover, self.groups, self.is_cube).z_squared

        if len(rule := cause.conditions) == 1:
            return False
        given, cover = fit(self.terms([*found, cause])), self.search.thresholds.cover
        for at in range(len(rule)):
            sides = [cover(rule[at : at + 1]), cover(rule[:at] + rule[at + 1 :])]
            if (gain := max(z_squared(given, side) for side in sides)) > SURE**2:
                apart = ModelTerms.of([*(each.cover for each in found), *sides], self.table.n_rows)
                if z_squared(fit(apart), cause.cover) < gain:
                    return True
        return False

    def _judged(
        self, rule: Conjunction, fit: Fit, residuals: Residuals, found: list[FoundCause]
    ) -> tuple[float, FoundCause]:
        """Its merit, and the cause that it would be."""
        cause = FoundCause(rule, self.search.thresholds.cover(rule), 1, 0)
        if self.is_cube:  # The spread between cells is taken without the cause.
            after = fit(self.terms([*found, cause]))
            residuals = replace(residuals, variances=after.variances, freedom=after.freedom)
        z_squared, effect = evidence(residuals, cause.cover, self.groups, self.is_cube)
        choices = log_choices(rule, self.table.schema, self.n_columns)
        p_value = corrected_p(z_squared, residuals.freedom, choices, len(rule))
        return z_squared * KEEP ** len(rule) - 2 * choices, cause._replace(p_value=p_value, effect=effect)
