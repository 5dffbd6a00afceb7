"""What the causes so far explain: how the rows divide between the periods, and how their rates changed.

Each model has a common term, for a change that is the same everywhere, and a term for each cause.
It leaves each row a residual, so that a further cause is a rule with a high (sum of residuals)^2 / variance.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opus._changes.cubes import cell_variances
from opus._changes.totals import PeriodTotals
from opus._inference.effects import BINS, additive_residuals, binned
from opus.data.schema import EncodedTable

PRIOR_VARIANCE = 0.1  # of the factor by which a column's value differs from the others


class ModelTerms(NamedTuple):
    """Rows that the same causes cover are of one pattern."""

    pattern: np.ndarray  # by row
    design: np.ndarray  # by pattern: 1, and then whether each cause covers it

    @classmethod
    def of(cls, covers: Sequence[np.ndarray], n_rows: int) -> "ModelTerms":
        pattern, design = np.zeros(n_rows, np.intp), np.ones((1, 1))
        for cover in covers:
            occurs = np.bincount(pattern := 2 * pattern + cover, minlength=2 * len(design)) > 0
            design = np.c_[design.repeat(2, axis=0), np.arange(len(occurs)) % 2][occurs]
            pattern = (np.cumsum(occurs) - 1)[pattern]
        return cls(pattern, design)

    def sums(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if len(self.design) == 1:
            return values[rows].sum(keepdims=True)
        return np.bincount(self.pattern[rows], values[rows], len(self.design))

    def fitted(self, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """By pattern: the weighted least-squares fit to `sums / weights`."""
        return self.design @ np.linalg.lstsq((self.design.T * weights) @ self.design, sums @ self.design)[0]


@dataclass(frozen=True, eq=False)
class Residuals:
    terms: ModelTerms
    values: np.ndarray
    information: np.ndarray  # what a term of 1 would take from each residual
    variances: np.ndarray
    freedom: float = math.inf  # of those variances

    @cached_property
    def sums(self) -> list[np.ndarray]:
        """By pattern: of the information, the variances and the squares."""
        return [self.terms.sums(each) for each in (self.information, self.variances, self.values**2)]


@dataclass(frozen=True, eq=False)
class MixModel:
    """The log-odds that a row's denominator lies in the second period."""

    totals: PeriodTotals
    is_cube: bool

    def shares(self, terms: ModelTerms) -> np.ndarray:
        before, after = (terms.sums(np.abs(line)) for line in self.totals.denominators)
        log_odds = np.full(len(before), math.log(after.sum() / before.sum()))
        for _ in range(40):  # Newton's steps, held back for a value that is new or gone.
            shares = 1 / (1 + np.exp(-log_odds))
            step = terms.fitted((before + after) * shares * (1 - shares), after - (before + after) * shares)
            log_odds += step / max(np.abs(step).max() / 2, 1)
        return (1 / (1 + np.exp(-log_odds.clip(-20, 20))))[terms.pattern]

    def residuals(self, terms: ModelTerms) -> Residuals:
        before, after = np.abs(self.totals.denominators)
        shares, sizes = self.shares(terms), before + after
        values, information = after - sizes * shares, sizes * shares * (1 - shares)
        if self.is_cube:
            variances = cell_variances(values, information, terms.design.shape[1], are_counts(sizes))
            return Residuals(terms, values, information, *variances)
        return Residuals(terms, values, information, information * sizes)


class RateModel:
    """A row's rate changes by a multiple of its scale: its usual level for a factor, or 1 for an amount.

    As in Robinson's model, a residual is the product of the period's and the outcome's, each less what the
    columns predict. So a change of mix does not look like one of rate unless both predictions miss it.
    """

    def __init__(
        self, totals: PeriodTotals, shares: np.ndarray, levels: np.ndarray, scales: np.ndarray, is_cube: bool
    ) -> None:
        self.levels, sizes = levels, totals.denominators.sum(axis=0)
        errors = totals.numerators - totals.denominators * levels
        spread = np.abs(totals.denominators[1] * (1 - shares) ** 2 + totals.denominators[0] * shares**2)
        # Where the scale is negative, a factor moves the rate the other way.
        self.values = (errors[1] * (1 - shares) - errors[0] * shares) * np.where(scales < 0, -1, 1)
        self.information, self.masses = spread * np.abs(scales), np.abs(sizes * scales)
        self._counting = spread * levels if is_cube and counts_events(totals) else None
        self._variances = None
        if not is_cube:
            masses = np.abs(sizes) * (levels if levels.min() > 0 else 1)
            self._variances = _by_mass(errors.sum(axis=0) ** 2, masses) * ratio(spread, np.abs(sizes))

    def residuals(self, terms: ModelTerms) -> Residuals:
        fitted = terms.fitted(terms.sums(self.information), terms.sums(self.values))
        values = self.values - self.information * fitted[terms.pattern]
        if self._variances is not None:
            return Residuals(terms, values, self.information, self._variances)
        masses = self.information if self._counting is None else self._counting
        variances = cell_variances(values, masses, terms.design.shape[1], self._counting is not None)
        return Residuals(terms, values, self.information, *variances)


def rate_models(
    totals: PeriodTotals, table: EncodedTable, positions: list[int], shares: np.ndarray | None
) -> Iterator[RateModel]:
    """One for each way to change alike everywhere: by a factor, an amount, or in the odds.

    `shares` are the mix model's, and None for a cube, where each cell has its own.
    """
    numerators, denominators = totals.numerators, totals.denominators
    is_share = not totals.is_sum and bool(((numerators >= 0) & (numerators <= denominators)).all())
    if is_share and 2 * numerators.sum() > denominators.sum():  # Near 1, it is the failures that multiply.
        totals = replace(totals, numerators=denominators - numerators)
    elif numerators.max() <= 0:
        totals = replace(totals, numerators=-numerators)
    is_positive = bool(totals.numerators.min() >= 0 and totals.numerators.any() and denominators.min() >= 0)
    sizes, is_cube = denominators.sum(axis=0), shares is None
    shares = ratio(denominators[1], sizes) if shares is None else shares

    if is_cube:
        levels = ratio(totals.numerators.sum(axis=0), sizes)
    else:
        levels = _usual_levels(totals, table, positions, is_positive)
    scales = [levels, np.ones(len(levels))][:: 1 if is_positive else -1]
    if is_share:
        chances = levels.clip(0, 0.95)
        scales.append(chances * (1 - chances))
    return (RateModel(totals, shares, levels, each, is_cube) for each in scales)


def counts_events(totals: PeriodTotals) -> bool:
    return not totals.is_sum and are_counts(totals.numerators) and are_counts(totals.denominators)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom != 0)


def are_counts(values: np.ndarray) -> bool:
    return bool((values == np.floor(np.abs(values))).all())


def _by_mass(squares: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Expected squares, as the power of the mass that fits the lighter and the heavier rows."""
    used = masses > 0
    heavy = masses > 1.01 * masses.sum() / max(np.count_nonzero(used), 1)
    halves = [
        (squares @ rows / rows.sum(), masses @ rows / rows.sum())
        for rows in (used & ~heavy, heavy)
        if rows.any()
    ]
    power = 1.0
    if len(halves) == 2 and min(halves[0][0], halves[1][0]) > 0:
        power = np.clip(
            math.log(halves[1][0] / halves[0][0]) / math.log(halves[1][1] / halves[0][1]), 0.01, 2
        )
    shape = masses**power
    return shape * (squares @ used / max(shape.sum(), 1e-300))


def _usual_levels(
    totals: PeriodTotals, table: EncodedTable, positions: list[int], is_relative: bool
) -> np.ndarray:
    """Each row's rate over both periods, from the columns' main effects: factors, or else amounts."""
    numerators, sizes = totals.numerators.sum(axis=0), totals.denominators.sum(axis=0)
    columns = [binned(table, position, BINS) for position in positions]
    if not is_relative:
        rates = ratio(numerators, sizes)
        return rates - additive_residuals(columns, rates, np.abs(sizes))
    levels = np.full(len(sizes), numerators.sum() / sizes.sum())
    prior = np.sum((numerators - sizes * levels) ** 2) / numerators.sum() / PRIOR_VARIANCE + 1e-300
    for codes in columns:
        codes = codes.astype(np.intp)
        factors = (np.bincount(codes, numerators) + prior) / (np.bincount(codes, sizes * levels) + prior)
        levels *= factors[codes]
    return levels
