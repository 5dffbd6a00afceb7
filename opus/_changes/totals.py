"""A metric's numerator and denominator in each period, by row; and how its change divides among causes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class PeriodTotals:
    """Each array has a line for each period, before and after. A row that does not count has zeros.

    A mean or a rate has each row's weight as its denominator, and so has a sum.
    """

    numerators: np.ndarray
    denominators: np.ndarray
    present: np.ndarray  # whether a row counts, and in which period
    is_sum: bool
    may_be_cube: bool  # whether a row could stand for many: it has a denominator or a weight, or is summed
    groups: np.ndarray | None = None

    def within(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numerator and the denominator of some rows, in each period."""
        return self.numerators @ rows, self.denominators @ rows

    @property
    def metric(self) -> tuple[float, float]:
        """Before and after."""
        before, after = self.numerators.sum(axis=1) / (1 if self.is_sum else self.denominators.sum(axis=1))
        return float(before), float(after)


def contributions(
    totals: PeriodTotals, mixes: Sequence[np.ndarray], rates: Sequence[np.ndarray]
) -> list[float]:
    """Those of the mix causes with these rows, and then of the rate causes.

    Of the causes of one kind, the first that covers a row has it.

    Midpoints leave no cross term. A mix cause moves the metric by its change of share, times how far its
    rate is from that of the other rows. A rate cause does by its change of rate, times its share, within each
    part of the mix. In a sum, sizes take the place of shares.
    """
    n_rows = totals.present.shape[1]
    shape = 1 + len(mixes), 1 + len(rates)
    cells = _first_cover(mixes, n_rows) * shape[1] + _first_cover(rates, n_rows)
    numerators, sizes = (
        np.array([np.bincount(cells, line, shape[0] * shape[1]).reshape(shape) for line in lines])
        for lines in (totals.numerators, totals.denominators)
    )
    whole = np.ones(2) if totals.is_sum else sizes.sum(axis=(1, 2))
    shares = sizes / whole[:, None, None]
    by_rate = (shares.mean(axis=0) * np.diff(_rates(numerators, sizes), axis=0)[0]).sum(axis=0)
    growth = np.diff(shares.sum(axis=2), axis=0)[0]
    level = _rates(numerators.sum(axis=2), sizes.sum(axis=2)).mean(axis=0)
    displaced = _displaced(totals, cells < shape[1], growth[1:]) if totals.is_sum else 1
    return [*(growth[1:] * (level[1:] - displaced * level[0])).tolist(), *by_rate[1:].tolist()]


def _first_cover(covers: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """From 1, or 0 for none."""
    numbers = np.zeros(n_rows, np.intp)
    for number in range(len(covers), 0, -1):
        numbers[covers[number - 1]] = number
    return numbers


def _rates(numerators: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A part that is absent from a period has there the rate that it has in the other."""
    rates = np.divide(numerators, sizes, out=np.zeros(sizes.shape), where=sizes != 0)
    return np.where(sizes != 0, rates, rates[::-1])


def size_change(totals: PeriodTotals, rows: np.ndarray) -> float:
    """How much more there is of these rows; 0 if that is within chance."""
    by_row = (totals.denominators[1] - totals.denominators[0]) * rows
    by_group = by_row if totals.groups is None else np.bincount(totals.groups, by_row)
    return float(by_row.sum()) if by_row.sum() ** 2 > 9 * (by_group @ by_group) else 0.0


def _displaced(totals: PeriodTotals, others: np.ndarray, growth: np.ndarray) -> float:
    """The share of the causes' further rows that only took the place of others, as a new version does."""
    return float(np.clip(-size_change(totals, others) / growth.sum(), 0, 1)) if growth.sum() else 0.0
