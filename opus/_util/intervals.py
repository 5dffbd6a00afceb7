"""Confidence intervals for a share and for a mean."""

import math
from statistics import NormalDist


def wilson_interval(share: float, size: float, level: float) -> tuple[float, float]:
    """Wilson's score interval, which stays inside [0, 1] and keeps its width at a share of 0 or 1."""
    if not size > 0 or math.isnan(share):
        return 0.0, 1.0
    k = NormalDist().inv_cdf((1 + level) / 2) ** 2 / size
    centre = (share + k / 2) / (1 + k)
    half = math.sqrt(k * share * (1 - share) + k * k / 4) / (1 + k)
    # Rounding must not leave the share outside its own interval.
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def mean_interval(mean: float, std: float, size: float, level: float) -> tuple[float, float]:
    """Student's interval; `std` has ddof=0. One row or none says nothing about the mean."""
    from scipy.special import stdtrit

    if not size > 1:
        return -math.inf, math.inf
    half = float(stdtrit(size - 1, (1 + level) / 2)) * std / math.sqrt(size - 1)
    return mean - half, mean + half
