"""What the causes so far explain: how the rows divide between the periods, and how their rates changed.

Each model has a common term, which stands for a change that is the same everywhere, and a term for each cause.
It leaves each row a residual, so that a further cause is a rule with a high (sum of residuals)^2 / variance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opus._changes.cubes import cell_variances
from opus._changes.totals import PeriodTotals
from opus._inference.effects import BINS, _binned, _residuals
from opus.data.schema import EncodedTable

PRIOR_VARIANCE = 0.1  # of the factor by which a column's value differs from the others


class Terms(NamedTuple):
    """Rows that the same causes cover are of one pattern."""

    pattern: np.ndarray  # by row
    design: np.ndarray  # by pattern: 1, and then whether each cause covers it

    @classmethod
    def of(cls, covers: Sequence[np.ndarray], n_rows: int) -> "Terms":
        pattern, design = np.zeros(n_rows, np.intp), np.ones((1, 1))
        for cover in covers:
            occurs = np.bincount(pattern := 2 * pattern + cover, minlength=2 * len(design)) > 0
            design = np.c_[design.repeat(2, axis=0), np.arange(len(occurs)) % 2][occurs]
            pattern = (np.cumsum(occurs) - 1)[pattern]
        return cls(pattern, design)

    def sums(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.pattern[rows], values[rows], len(self.design))

    def fitted(self, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """By pattern: the weighted least-squares fit to `sums / weights`."""
        return self.design @ np.linalg.lstsq((self.design.T * weights) @ self.design, sums @ self.design)[0]


class Residuals(NamedTuple):
    terms: Terms
    values: np.ndarray
    information: np.ndarray  # what a term of 1 would take from each residual
    variances: np.ndarray
    freedom: float = math.inf  # of those variances


@dataclass(frozen=True, eq=False)
class MixModel:
    """The log-odds that a row's denominator lies in the second period."""

    totals: PeriodTotals
    is_cube: bool

    def shares(self, terms: Terms) -> np.ndarray:
        before, after = (terms.sums(np.abs(line)) for line in self.totals.denominators)
        log_odds = np.full(len(before), math.log(after.sum() / before.sum()))
        for _ in range(
            40 if len(before) > 1 else 0
        ):  # Newton's steps, held back for a value that is new or gone.
            shares = 1 / (1 + np.exp(-log_odds))
            step = terms.fitted((before + after) * shares * (1 - shares), after - (before + after) * shares)
            log_odds += step / max(np.abs(step).max() / 2, 1)
        return (1 / (1 + np.exp(-log_odds.clip(-20, 20))))[terms.pattern]

    def residuals(self, terms: Terms) -> Residuals:
        before, after = np.abs(self.totals.denominators)
        shares, sizes = self.shares(terms), before + after
        values, information = after - sizes * shares, sizes * shares * (1 - shares)
        if self.is_cube:
            return Residuals(
                terms, values, information, *cell_variances(values, information, _are_counts(sizes))
            )
        return Residuals(terms, values, information, information * sizes)


class RateModel:
    """A row's rate changes by a share of its usual level; or unless `is_relative`, by an amount.

    As in Robinson's model, a residual is the product of the period's and the outcome's, each less what the
    columns predict. So a change of mix does not look like one of rate unless both predictions miss it.
    """

    def __init__(
        self, totals: PeriodTotals, shares: np.ndarray, levels: np.ndarray, is_relative: bool, is_cube: bool
    ):
        sizes, self.is_cube = totals.denominators.sum(axis=0), is_cube
        errors = totals.numerators - totals.denominators * levels
        scales = levels if is_relative else 1.0
        spread = totals.denominators[1] * (1 - shares) ** 2 + totals.denominators[0] * shares**2
        self.values, self.information = errors[1] * (1 - shares) - errors[0] * shares, np.abs(spread) * scales
        self.masses = np.abs(sizes) * scales
        self._are_counts = (
            is_relative and not totals.is_sum and all(map(_are_counts, (totals.numerators, sizes)))
        )
        if not is_cube:
            self._variances = _by_mass(errors.sum(axis=0) ** 2, self.masses) * np.abs(ratio(spread, sizes))

    def residuals(self, terms: Terms, *, has_common_term: bool = True) -> Residuals:
        fitted = terms.fitted(terms.sums(self.information), terms.sums(self.values)) * has_common_term
        values = self.values - self.information * fitted[terms.pattern]
        if self.is_cube:
            variances = cell_variances(values, self.information, self._are_counts)
            return Residuals(terms, values, self.information, *variances)
        return Residuals(terms, values, self.information, self._variances)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom != 0)


def _are_counts(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())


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


def usual_levels(
    totals: PeriodTotals, table: EncodedTable, positions: list[int], is_relative: bool
) -> np.ndarray:
    """Each row's rate over both periods, from the columns' main effects: factors, or else amounts."""
    numerators, sizes = totals.numerators.sum(axis=0), totals.denominators.sum(axis=0)
    columns = [_binned(table, position, BINS) for position in positions]
    if not is_relative:
        rates = ratio(numerators, sizes)
        return rates - _residuals(columns, rates, np.abs(sizes))
    levels = np.full(len(sizes), numerators.sum() / sizes.sum())
    prior = np.sum((numerators - sizes * levels) ** 2) / numerators.sum() / PRIOR_VARIANCE + 1e-300
    for codes in columns:
        codes = codes.astype(np.intp)
        levels *= ((np.bincount(codes, numerators) + prior) / (np.bincount(codes, sizes * levels) + prior))[
            codes
        ]
    return levels
