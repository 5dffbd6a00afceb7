"""Where a numeric column is cut, and the shortest way to write each cut."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from fractions import Fraction
from typing import Any

import numpy as np

from opus.data.values import DAY, Cut, microseconds, moment, plain_number

_LARGEST = float(np.finfo(np.float64).max)
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def choose_gaps(weights: np.ndarray, n_cuts: int | None) -> np.ndarray:
    """The gaps to cut, given the weight of each distinct value; gap i lies between values i and i + 1.

    A value that would fill a bin alone gets its own, and the others share the remaining cuts evenly.
    """
    if n_cuts is None or len(weights) <= n_cuts + 1:
        return np.arange(len(weights) - 1)
    forced = _gaps_around_heavy_values(weights, n_cuts)
    runs = np.split(weights, forced + 1)
    starts = [0, *(forced + 1).tolist()]
    shares = _apportion(runs, n_cuts - len(forced))
    free = [start + _quantiles(run, n) for start, run, n in zip(starts, runs, shares, strict=True) if n]
    return np.sort(np.concatenate([forced, *free]))


def _gaps_around_heavy_values(weights: np.ndarray, n_cuts: int) -> np.ndarray:
    floor = np.partition(weights, -n_cuts)[-n_cuts]
    above = np.flatnonzero(weights > floor)
    rest, gaps = float(weights.sum()), {}
    for rank, value in enumerate(above[np.argsort(-weights[above], kind="stable")].tolist()):
        if weights[value] * (n_cuts + 1 - rank) < rest:
            break
        rest -= weights[value]
        gaps.update({gap: None for gap in (value - 1, value) if 0 <= gap < len(weights) - 1})
    return np.array(sorted(list(gaps)[:n_cuts]), dtype=np.intp)


def _apportion(runs: list[np.ndarray], n_cuts: int) -> list[int]:
    """Each cut goes to the run whose bins are heaviest."""
    if len(runs) == 1:
        return [n_cuts]
    bins = [run.sum() / np.arange(1, min(len(run), n_cuts + 1)) for run in runs]
    owners = np.repeat(np.arange(len(runs)), [len(sizes) for sizes in bins])
    heaviest = np.argsort(-np.concatenate(bins), kind="stable")[:n_cuts]
    return np.bincount(owners[heaviest], minlength=len(runs)).tolist()


def _quantiles(weights: np.ndarray, n_cuts: int) -> np.ndarray:
    """The gaps nearest to equal shares of the weight, pushed apart where they coincide."""
    below = np.cumsum(weights)
    steps = np.arange(n_cuts)
    targets = (steps + 1.0) * below[-1] / (n_cuts + 1)
    gaps = np.searchsorted(below, targets)
    gaps -= below[gaps] - targets > weights[gaps] / 2
    return np.clip(np.maximum.accumulate(gaps - steps), 0, len(weights) - 1 - n_cuts) + steps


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
    for unit in ("Y", "M", "D", "h", "m", "s", "ms"):
        start = np.datetime64(middle, "us").astype(f"datetime64[{unit}]")
        around = np.array([start, start + 1]).astype("datetime64[us]").astype(np.int64).tolist()
        inside = [count for count in around if low <= count < high]
        if inside:
            return min(inside, key=lambda count: abs(count - middle))
    return middle


def write_cuts(distinct: np.ndarray, gaps: np.ndarray, *, dates: bool, utc: bool) -> tuple[Cut, ...]:
    """One cut in each of these gaps between the sorted distinct values."""
    pairs = zip(distinct[gaps].tolist(), distinct[gaps + 1].tolist(), strict=True)
    if dates:
        timed = bool((distinct % DAY).any())
        return tuple(moment(roundest_moment(*pair), utc=utc, timed=timed) for pair in pairs)
    # No finite number lies between minus infinity and the lowest float.
    return tuple(cut for pair in pairs if (cut := shortest_decimal(*pair)) != -math.inf)


def thresholds(cuts: Sequence[Any], dtype: np.dtype) -> tuple[np.ndarray, int]:
    """The cuts rounded down to a dtype, which keeps `x <= cut` exact for every x of that dtype.

    The cuts below all values of the dtype are left out, and counted in the second result.
    """
    numbers = [microseconds(cut) if isinstance(cut, date | datetime) else cut for cut in cuts]
    if dtype.kind == "f":
        rounded = [float(n) if float(n) <= n else math.nextafter(float(n), -math.inf) for n in numbers]
        return np.array(rounded, dtype=dtype), 0
    limits = np.iinfo(dtype)
    lowest, highest = limits.min, limits.max
    floors = [math.floor(min(number, highest)) for number in numbers if number >= lowest]
    return np.array(floors, dtype=dtype), len(numbers) - len(floors)
