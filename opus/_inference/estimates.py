"""Estimates, intervals and tests for sets of rows. Nothing here assumes equal variances."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from opus._util.intervals import mean_interval, wilson_interval

PAIRED_GROUPS = 10


class SampleMean(NamedTuple):
    """The mean of some rows. Weights are those of a sample: scaling them changes nothing."""

    n_rows: int
    mean: float
    variance: float  # of the mean
    size: float  # the number of unweighted rows that would tell as much
    skew: float  # of the mean
    is_rate: bool
    pulls: np.ndarray | None = None  # what each group of rows adds to the mean's error

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray | None, is_rate: bool) -> Self:
        if not len(y):
            return cls(0, math.nan, math.nan, 0, 0, is_rate)
        shares = 1 / len(y) if weights is None else weights / weights.sum()
        size = len(y) if weights is None else 1 / float(np.sum(shares * shares))
        mean = float(np.clip(np.average(y, weights=weights), y.min(), y.max()))
        if not size > 1 + 1e-9:
            return cls(len(y), mean, math.nan, 1, 0, is_rate)
        pulls = (y - mean) * shares
        squares = pulls * pulls
        variance = float(np.sum(squares / (1 - shares)))  # A heavy row draws the mean to itself.
        if is_rate and variance and weights is not None:  # As Korn and Graubard's: weights may follow y.
            size = 1 + mean * (1 - mean) / variance
        skew = float(squares @ pulls) / variance**1.5 if variance > 1e-200 else 0.0
        return cls(len(y), mean, variance, size, skew, is_rate)

    @classmethod
    def of_groups(cls, y: np.ndarray, weights: Any, is_rate: bool, ids: np.ndarray, n_groups: int) -> Self:
        """Each group counts as one row, with its rows' mean and their weight."""
        alone = cls.of(y, weights, is_rate)
        mass = np.bincount(ids, weights, n_groups).astype(np.float64)
        sums = np.bincount(ids, y if weights is None else y * weights, n_groups)
        if (n_present := int(np.count_nonzero(present := mass > 0))) == 0:
            return alone._replace(pulls=mass)
        part = cls.of(sums[present] / mass[present], mass[present], is_rate)
        size = part.size
        if is_rate and n_present > 1:  # The variance of few groups is itself unsure (Korn and Graubard).
            from scipy.special import ndtri, stdtrit

            size = min(size * float(ndtri(0.975) / stdtrit(n_present - 1, 0.975)) ** 2, alone.size)
        pulls = (sums - alone.mean * mass) / mass.sum()
        return part._replace(n_rows=len(y), mean=alone.mean, size=size, pulls=pulls)

    def interval(self, level: float) -> tuple[float, float]:
        """Wilson's for a rate. For a mean Student's, stretched towards a long tail by Johnson's shift."""
        if self.is_rate:
            return wilson_interval(self.mean, self.size, level)
        if not self.size > 1:
            return -math.inf, math.inf
        # That of a mean of 0 with a standard error of 1 ends at Student's t.
        t, error = mean_interval(0, math.sqrt(self.size - 1), self.size, level)[1], math.sqrt(self.variance)
        shift = self.skew * (2 * t * t + 1) / 6
        return self.mean - (t - min(shift, 0)) * error, self.mean + (t + max(shift, 0)) * error


class SampleEstimate(NamedTuple):
    """A rate or a mean; with two parts, the second's less the first's."""

    parts: tuple[SampleMean, ...]

    @property
    def value(self) -> float:
        return self.parts[-1].mean - (self.parts[0].mean if len(self.parts) > 1 else 0)

    def interval(self, level: float) -> tuple[float, float]:
        """That of a difference combines the two parts' own, as Newcombe's does."""
        if len(self.parts) == 1:
            return self.parts[0].interval(level)
        (first, (low_1, high_1)), (second, (low_2, high_2)) = (
            (c.mean, c.interval(level)) for c in self.parts
        )
        below, above = math.hypot(second - low_2, high_1 - first), math.hypot(high_2 - second, first - low_1)
        shared = _shared(self.parts[1:], self.parts[:1])
        return self.value - below * shared, self.value + above * shared

    def z_above(self, other: "SampleEstimate") -> float:
        """How surely this figure exceeds that of other rows, as a normal deviate; -inf if it does not.

        Welch's test, but never bolder than the test that pools variances: a few rows of a long-tailed
        outcome often miss the tail, and then look both low and sure.
        """
        parts, gap = (*self.parts, *other.parts), self.value - other.value
        if not gap > 0 or not all(part.size > 1 for part in parts):
            return -math.inf
        shared = _shared(self.parts[-1:] + other.parts[:-1], other.parts[-1:] + self.parts[:-1])
        if len(parts) == 2 and parts[0].is_rate:  # Anscombe's transform gives every rate the same variance
            high, low = (math.asin(math.sqrt((c.mean * c.size + 3 / 8) / (c.size + 3 / 4))) for c in parts)
            return 2 * (high - low) / shared / math.sqrt(sum(1 / part.size for part in parts))
        from scipy.special import ndtri, stdtr

        own = sum(part.variance for part in parts)
        pooled = sum(
            (a.variance * a.size**2 + b.variance * b.size**2) / (a.size * b.size)
            for a, b in zip(self.parts, other.parts, strict=True)
        )
        if not own:
            return math.inf
        freedom = 1 / sum((part.variance / own) ** 2 / (part.size - 1) for part in parts)
        return -float(ndtri(stdtr(freedom, -gap / shared / math.sqrt(max(own, pooled)))))


def _shared(added: tuple[SampleMean, ...], subtracted: tuple[SampleMean, ...]) -> float:
    """The standard error of a contrast, over what it would be if no group had rows in two of its parts."""
    pulls = [
        sign * part.pulls
        for sign, parts in ((1, added), (-1, subtracted))
        for part in parts
        if part.pulls is not None
    ]
    if not (apart := sum(float(some @ some) for some in pulls)) > 0:
        return 1
    # Pairing shrinks the error, but a few groups may agree by accident.
    least = 1e-4 if min(map(np.count_nonzero, pulls)) >= PAIRED_GROUPS else 1
    return math.sqrt(max(float(np.sum(np.sum(pulls, axis=0) ** 2)) / apart, least))


def p_value(z: float) -> float:
    """One-sided."""
    return math.erfc(z / math.sqrt(2)) / 2


@dataclass(frozen=True, eq=False)
class OutcomeSample:
    """A table's outcomes. Only the `counted` rows have one."""

    y: np.ndarray
    weights: np.ndarray | None
    counted: np.ndarray
    is_rate: bool
    second: np.ndarray | None = None  # whether a row is of the second of two groups
    notes: tuple[str, ...] = ()  # how many rows do not count, and why
    groups: np.ndarray | None = None  # for each row its group; rows of one group are not independent
    group_notes: tuple[str, ...] = ()  # if the groups were noticed rather than given
    whole: np.ndarray | None = None  # the rows that sizes are shares of, if `counted` is only a part of them

    def part(self, rows: np.ndarray) -> Self:
        """Figures come from these rows alone. Sizes stay those of the whole."""
        return replace(self, counted=self.counted & rows, whole=self.sized)

    @property
    def sized(self) -> np.ndarray:
        return self.counted if self.whole is None else self.whole

    @property
    def n_rows(self) -> int:
        return int(np.count_nonzero(self.counted))

    @property
    def n_groups(self) -> int:
        """0 if the rows are independent."""
        return 0 if self.groups is None else self.count(self.counted)

    def count(self, rows: np.ndarray) -> int:
        """Of the counted rows within a mask, or of their groups."""
        rows = rows & self.counted
        return int(np.count_nonzero(rows if self.groups is None else np.bincount(self.groups[rows])))

    def estimate(self, rows: np.ndarray) -> SampleEstimate:
        """Of the counted rows within a mask."""
        rows = rows & self.counted
        parts = [rows] if self.second is None else [rows & ~self.second, rows & self.second]
        return SampleEstimate(tuple(map(self._part, map(np.flatnonzero, parts))))

    def _part(self, rows: np.ndarray) -> SampleMean:
        y, weights = self.y[rows], None if self.weights is None else self.weights[rows]
        if self.groups is None:
            return SampleMean.of(y, weights, self.is_rate)
        return SampleMean.of_groups(y, weights, self.is_rate, self.groups[rows], int(self.groups.max()) + 1)

    def z_beyond(self, inside: np.ndarray, outside: np.ndarray, sign: int) -> float:
        first, second = self.estimate(inside), self.estimate(outside)
        return first.z_above(second) if sign > 0 else second.z_above(first)

    def p_beyond(self, inside: np.ndarray, left: np.ndarray, sign: int) -> float:
        """The larger p-value of two: against all other rows, and against those that no earlier rule took."""
        rivals = [~inside] if left.all() else [~inside, left & ~inside]
        return p_value(min(self.z_beyond(inside, others, sign) for others in rivals))

    def mass(self, rows: np.ndarray) -> float:
        return int(np.count_nonzero(rows)) if self.weights is None else float(self.weights @ rows)

    def share(self, rows: np.ndarray) -> float:
        """Of all the rows that have an outcome."""
        return self.mass(rows & self.sized) / self.mass(self.sized)
