"""Where a numeric column is cut, and the shortest way to write each cut."""

import heapq
import math
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from opus.data import _bins
from opus.data.values import DAY, Cut, microseconds, moment, plain_number

_LARGEST = float(np.finfo(np.float64).max)
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def choose_gaps(weights: np.ndarray, n_cuts: int | None) -> Sequence[int]:
    """The gaps to cut, given the weight of each distinct value; gap i lies between values i and i + 1.

    A value that would fill a bin alone gets its own, and the others share the remaining cuts evenly.
    """
    if n_cuts is None or len(weights) <= n_cuts + 1:
        return range(len(weights) - 1)
    total = int(weights.sum())
    if weights.max() < total / (n_cuts + 1):
        return _bins.even_gaps(weights, total, n_cuts)
    around = (gap for value in _heavy_values(weights, n_cuts + 1) for gap in (value - 1, value))
    gaps = sorted([gap for gap in dict.fromkeys(around) if 0 <= gap < len(weights) - 1][:n_cuts])
    starts = [0, *(gap + 1 for gap in gaps)]
    runs = [weights[start:stop] for start, stop in pairwise([*starts, len(weights)])]
    totals = np.add.reduceat(weights, starts, dtype=weights.dtype).tolist()
    shares = _apportion(totals, [len(run) - 1 for run in runs], n_cuts - len(gaps))
    for start, run, total, share in zip(starts, runs, totals, shares, strict=True):
        if share:
            gaps += [start + gap for gap in _bins.even_gaps(run, total, share)]
    return sorted(gaps)


def _heavy_values(weights: np.ndarray, n_bins: int) -> list[int]:
    """Heaviest first. Setting one aside makes the other bins lighter, so that more may qualify."""
    total, heavy = int(weights.sum()), np.empty(0, dtype=np.intp)
    while True:
        rest, n_shared = total - int(weights[heavy].sum()), n_bins - len(heavy)
        found = np.flatnonzero(weights >= rest / n_shared)
        if len(found) <= len(heavy) or len(found) >= n_bins:
            return sorted(heavy.tolist(), key=lambda value: -int(weights[value]))
        heavy = found


def _apportion(totals: list[float], room: list[int], n_cuts: int) -> list[int]:
    """Each cut goes to the run whose bins are heaviest, among those with a gap to spare."""
    if len(totals) == 1:
        return [n_cuts]
    shares = [0] * len(totals)
    queue = sorted((-total, run) for run, total in enumerate(totals) if room[run])
    for _ in range(n_cuts):
        _, run = heapq.heappop(queue)
        shares[run] += 1
        if shares[run] < room[run]:
            heapq.heappush(queue, (-totals[run] / (shares[run] + 1), run))
    return shares


def shortest_decimal(low: float, high: float) -> int | float:
    """The roundest t with `low <= t < high`; of several, the nearest to the middle.

    Where both ends fit a narrower float, t also stays below `high` when rounded to that type, as NumPy
    and databases round it to compare it with such a column.
    """
    if low <= 0 < high:
        return 0
    if low == -math.inf:
        low = max(min(2.0 * high, -1.0), -_LARGEST)
        return shortest_decimal(low, high) if low < high else -math.inf
    if high == math.inf:
        high = min(2.0 * low, _LARGEST)
        return shortest_decimal(low, high) if low < high else low
    middle = (Fraction(low) + Fraction(high)) / 2
    coarsest = math.floor(math.log10(max(-low, high))) + 1
    for exponent in range(min(coarsest, math.floor(math.log10(high - low)) + 2), coarsest - 22, -1):
        step = Fraction(10) ** exponent
        nearest = math.ceil(middle / step - Fraction(1, 2))
        for multiple in (nearest, nearest - 1):
            cut = _as_number(multiple * step)
            if _separates(cut, low, high):
                return cut
    return plain_number(low) if isinstance(low, float) else low


def _as_number(decimal: Fraction) -> int | float:
    if decimal.denominator == 1 and -(2**63) <= decimal < 2**64:
        return int(decimal)
    return plain_number(float(decimal)) if abs(decimal) <= _LARGEST else math.inf


def _separates(cut: float, low: float, high: float) -> bool:
    if not low <= cut < high:
        return False
    if max(-low, high) <= _LARGEST_SINGLE and _single(low) == low and _single(high) == high:
        return _single(cut) < high
    return float(cut) < high or float(low) != low or float(high) != high


def _single(number: float) -> float:
    return float(np.float32(number))


def roundest_moment(low: int, high: int) -> int:
    """The start of a year, else of a month, a day, an hour and so on, with `low <= t < high`."""
    middle = (low + high) // 2
    for around in _round_moments(middle, by_calendar=(low - 1) // DAY < (high - 1) // DAY):
        inside = [count for count in around if low <= count < high]
        if inside:
            return min(inside, key=lambda count: abs(count - middle))
    return middle


def _round_moments(count: int, by_calendar: bool) -> Iterator[list[int]]:
    """For each unit, coarsest first, its starts just before and just after `count`."""
    for unit in ("Y", "M") if by_calendar else ():
        start = np.datetime64(count, "us").astype(f"datetime64[{unit}]")
        yield (start + np.arange(2).astype(f"m8[{unit}]")).astype("M8[us]").astype(np.int64).tolist()
    for step in (DAY, DAY // 24, 60_000_000, 1_000_000, 1000):
        yield [count - count % step, count - count % step + step]


def write_cuts(distinct: np.ndarray, gaps: Sequence[int], *, dates: bool, utc: bool) -> tuple[Cut, ...]:
    """One cut in each of these gaps between the sorted distinct values."""
    if dates:
        timed = bool((distinct % DAY).any())
        counts = (roundest_moment(*distinct[gap : gap + 2].tolist()) for gap in gaps)
        return tuple(moment(count, utc=utc, timed=timed) for count in counts)
    cuts = [
        shortest_decimal(*distinct[gap : gap + 2].tolist()) if cut is None else cut
        for gap, cut in zip(gaps, _bins.ordinary_cuts(distinct, gaps), strict=True)
    ]
    # No finite number lies between minus infinity and the lowest float.
    return tuple(cuts[1:] if cuts[:1] == [-math.inf] else cuts)


def thresholds(cuts: Sequence[Any], dtype: np.dtype) -> tuple[np.ndarray, int]:
    """The cuts rounded down to a dtype, which keeps `x <= cut` exact for every x of that dtype.

    Cuts below all values of the dtype are left out; the second result is the lowest code that remains.
    """
    if dtype.kind == "f" and cuts and not isinstance(cuts[0], date) and max(-cuts[0], cuts[-1]) < 2**53:
        return np.array(cuts, dtype=dtype), 1
    numbers = [microseconds(cut) if isinstance(cut, date) else cut for cut in cuts]
    if dtype.kind == "f":
        rounded = [float(n) if float(n) <= n else math.nextafter(float(n), -math.inf) for n in numbers]
        return np.array(rounded, dtype=dtype), 1
    limits = np.iinfo(dtype)
    lowest, highest = limits.min, limits.max
    floors = [math.floor(min(number, highest)) for number in numbers if number >= lowest]
    return np.array(floors, dtype=dtype), 1 + len(numbers) - len(floors)
