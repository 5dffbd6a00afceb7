"""The distinct values of a numeric column, as far as its cuts depend on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opus.data import _bins
from opus.data.columns import Quantities
from opus.data.cuts import choose_gaps

FEWEST_ROWS = 2000  # fewer are as soon sorted
MOST_BUCKETS = 8192  # their figures stay in the second-level cache


class ValueCounts(NamedTuple):
    distinct: np.ndarray  # ascending, among rows of positive weight; some that border no gap may be absent
    gaps: Sequence[int]  # where to cut
    has_missing: bool
    most_distinct: int  # `len(distinct)` if none is absent, and else an upper bound


def full_tally(found: Quantities, weights: np.ndarray | None, n_cuts: int | None) -> ValueCounts:
    distinct, totals, has_missing = _totals(found, weights)
    return ValueCounts(distinct, choose_gaps(totals, n_cuts), has_missing, len(distinct))


def _totals(found: Quantities, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, bool]:
    distinct, totals = found.tally()
    if weights is None:
        return distinct, totals, int(totals.sum()) < len(found)
    index = found.bin(distinct, 1, np.empty(len(found), dtype=np.uint32))
    totals = np.bincount(index, weights, 1 + len(distinct))
    return distinct[totals[1:] > 0], totals[1:][totals[1:] > 0], bool(totals[0])


def quick_tally(found: Quantities, weights: np.ndarray | None, n_cuts: int | None) -> ValueCounts:
    """The cuts of `full_tally`, without sorting the column.

    Rows fall into buckets of equal width, and a bucket of several values counts as its lowest. Those beside a
    chosen gap are then sorted, and the gaps chosen again, until none borders such a lump. `choose_gaps` sees
    no more of the remaining lumps than their weight, so it would choose the same among all values.
    """
    n_buckets = min(len(found) // 8, MOST_BUCKETS)
    if len(found) < FEWEST_ROWS or n_cuts is None or n_buckets < 8 * n_cuts:
        return full_tally(found, weights, n_cuts)
    buckets = np.empty(len(found), np.uint16)
    distinct, totals, lumps, most_distinct, has_missing = _bins.fill_buckets(
        found.values, None if found.gaps is None else found.gaps.view(np.uint8), weights, n_buckets, buckets
    )
    while True:
        gaps = choose_gaps(totals, n_cuts)
        if (rows := _bins.take_lumps(lumps, gaps, buckets, n_buckets)) is None:
            return ValueCounts(distinct, gaps, has_missing, most_distinct if lumps.any() else len(distinct))
        values, sums, _ = _totals(Quantities(found.values[rows]), None if weights is None else weights[rows])
        distinct, totals, lumps = _bins.splice(distinct, totals, lumps, values, sums.astype(np.float64))
