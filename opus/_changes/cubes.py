"""An aggregated table has a row for each cell and period, or day. Its cells are compared with themselves."""

import numpy as np

from opus._changes.totals import PeriodTotals
from opus.data.schema import EncodedTable

PAIRED = 0.6  # the least share of the rows whose cell occurs in both periods
FULL = 0.3  # the least share of the cells that have a row for every day; in raw rows such ties are rare
FEW_CELLS = 12  # Their spread tells less than their counts do.
MANY_CELLS = 50  # enough for quantiles
MEDIAN_SQUARE, UPPER_SQUARE = 0.455, 1.642  # the quantiles 0.5 and 0.8 of a squared normal deviate


def cell_totals(totals: PeriodTotals, table: EncodedTable, positions: list[int]) -> PeriodTotals | None:
    """Both periods of each cell on its first row; None if the table is no cube."""
    rows = np.flatnonzero(totals.present.any(axis=0))
    if not totals.may_be_cube or totals.groups is not None:
        return None
    keys = np.zeros(len(rows), np.uint64)
    for position in positions:  # A hash, which may wrap.
        keys = (keys + table.column(position)[rows]) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    if 2 * np.count_nonzero(np.diff(np.sort(keys)) == 0) < PAIRED * len(rows):
        return None
    _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.array([np.bincount(cells, line[rows]) for line in totals.present])
    if counts.sum(axis=0) @ counts.all(axis=0) < PAIRED * len(rows) or not all(map(_is_regular, counts)):
        return None
    if totals.is_sum and len(first) < FEW_CELLS and counts.max() > 1:  # The days tell more than the cells.
        return None

    def gathered(lines: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(rows[first][cells], line[rows], len(line)) for line in lines])

    present = np.tile(gathered(totals.present).any(axis=0), (2, 1))
    # In a sum, a cell that is absent has fallen to nothing.
    denominators = present * 1.0 if totals.is_sum else gathered(totals.denominators)
    return PeriodTotals(gathered(totals.numerators), denominators, present, totals.is_sum, True)


def _is_regular(counts: np.ndarray) -> bool:
    """Whether the cells have equally many rows, but for gaps and a few repeats."""
    counts = counts[counts > 0]
    n_days = np.quantile(counts, 0.98, method="higher")
    return bool(n_days == 1 or np.count_nonzero(counts == n_days) >= max(FULL * len(counts), 2))


def cell_variances(
    residuals: np.ndarray, masses: np.ndarray, n_terms: int, are_counts: bool
) -> tuple[np.ndarray, float]:
    """The variance of each cell's residual, and its degrees of freedom.

    It is that of counting, unless the cells spread further. It then grows as a power of the mass: the first
    for counting noise, the second for factors that vary by cell.
    """
    n_cells = np.count_nonzero(used := masses > 0)
    freedom, squares = float(n_cells - n_terms), residuals[used] ** 2 + (1e-6 * masses[used]) ** 2
    if are_counts and (
        n_cells < FEW_CELLS or (squares / masses[used]).sum() < freedom + 2 * abs(2 * freedom) ** 0.5
    ):
        return masses, np.inf
    if freedom < 1:
        return masses**2, 1
    powers = (1, 1.5, 2) if n_cells >= FEW_CELLS else (1.5,)
    power = min(powers, key=lambda power: np.log(squares / masses[used] ** power).var())
    scaled = squares / masses[used] ** power
    if n_cells < MANY_CELLS:
        scale = scaled.sum() / freedom
    else:  # Quantiles ignore a cause that is yet to be found, and tell as much as 37% of the cells would.
        scale = (np.quantile(scaled, [0.5, 0.8]) / (MEDIAN_SQUARE, UPPER_SQUARE)).max()
        freedom = 0.37 * freedom
    return np.maximum(scale * masses**power, masses * are_counts), freedom
