"""An aggregated table has one row for each cell and period. Its cells are compared with themselves."""

import numpy as np

from opus._changes.totals import PeriodTotals
from opus.data.schema import EncodedTable

PAIRED = 0.6  # the least share of the rows whose cell occurs in both periods
GLANCE = 5000
FEW_CELLS = 12  # Their spread tells less than their counts do.
MEDIAN_SQUARE, UPPER_SQUARE = 0.455, 1.642  # the quantiles 0.5 and 0.8 of a squared normal deviate


def cell_totals(totals: PeriodTotals, table: EncodedTable, positions: list[int]) -> PeriodTotals | None:
    """Both periods of each cell on its first row; None if the table is no cube."""
    rows = np.flatnonzero(totals.present.any(axis=0))
    if not totals.may_be_cube or totals.groups is not None:
        return None
    for some in rows[:GLANCE], rows:
        keys = np.zeros(len(some), np.uint64)
        for position in positions:  # A hash, which may wrap.
            keys = (keys + table.column(position)[some]) * np.uint64(0x9E3779B97F4A7C15)
            keys ^= keys >> np.uint64(32)
        ordered = np.sort(2 * keys + totals.present[1, some])
        if (ordered[1:] == ordered[:-1]).any():
            return None
    if 2 * np.count_nonzero(np.diff(ordered >> np.uint64(1)) == 0) < PAIRED * len(rows):
        return None
    _, first, cells = np.unique(keys, return_index=True, return_inverse=True)

    def gathered(lines: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(rows[first][cells], line[rows], len(line)) for line in lines])

    present = np.tile(gathered(totals.present).any(axis=0), (2, 1))
    # In a sum, a cell that is absent has fallen to nothing.
    denominators = present * 1.0 if totals.is_sum else gathered(totals.denominators)
    return PeriodTotals(gathered(totals.numerators), denominators, present, totals.is_sum, True)


def cell_variances(residuals: np.ndarray, masses: np.ndarray, are_counts: bool) -> tuple[np.ndarray, float]:
    """The variance of each cell's residual, from the spread between cells; and its degrees of freedom.

    It grows as a power of the mass: the first for counting noise, the second for factors that vary by cell.
    Quantiles ignore the cells of a cause that is yet to be found.
    """
    if (n_cells := np.count_nonzero(used := masses > 0)) < (FEW_CELLS if are_counts else 1):
        return masses, np.inf
    squares = residuals[used] ** 2 + (1e-6 * masses[used]) ** 2
    powers = (1, 1.5, 2) if n_cells >= FEW_CELLS else (1.5,)
    power = min(powers, key=lambda power: np.log(squares / masses[used] ** power).var())
    quantiles = np.quantile(squares / masses[used] ** power, [0.5, 0.8 if n_cells >= 50 else 0.5])
    variances = (quantiles / (MEDIAN_SQUARE, UPPER_SQUARE)).max() * masses**power
    # A median tells as much as 37% of the cells would through their mean.
    return np.maximum(variances, masses * are_counts), max(0.37 * n_cells, 1)
