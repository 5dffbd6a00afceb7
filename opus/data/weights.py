"""How many rows' worth of evidence weighted rows are. Pruning, penalties and smoothing all count rows."""

import math

import numpy as np

from opus.data.schema import EncodedTable

MOST_REPEATS = 5  # whole weights that average more than this may as well be a survey's


def exact_sum(values: np.ndarray) -> float:
    """Whatever the order of the rows. A buffer yields plain floats, much sooner than an array its scalars."""
    return math.fsum(np.ascontiguousarray(values, np.float64).data)


def as_counts(weights: np.ndarray | None, are_counts: bool = False) -> tuple[np.ndarray | None, float]:
    """The weights as numbers of rows, and how much of the user's weight one such row is.

    Small whole numbers are counts. Any others are scaled to add up to Kish's effective sample size.
    """
    if weights is None:
        return None, 1.0
    if are_counts or (_are_whole(weights) and weights.sum() <= MOST_REPEATS * np.count_nonzero(weights)):
        return weights, 1.0
    relative = weights / weights.max()
    unit = float(weights.max()) * exact_sum(relative**2) / exact_sum(relative)
    return summable(weights / unit), unit


def counts_and_costs(
    table: EncodedTable, labels: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """A classifier's sample weights as numbers of rows; or, if the class decides them, as class weights."""
    if weights is None or is_frequency_table(table, labels, weights):
        return weights, None
    counted, largest = weights > 0, np.zeros(labels.max() + 1)
    np.maximum.at(largest, labels, weights)
    if (weights == largest[labels])[counted].all() and np.ptp(weights[counted]):
        return None if counted.all() else counted * 1.0, weights
    return as_counts(weights)[0], None


def reweighted(counts: np.ndarray | None, factors: np.ndarray) -> np.ndarray:
    """Counts times class weights, scaled to their effective sample size, which is at most the counts' sum."""
    factors = factors / factors.max()
    weights = factors if counts is None else counts * factors
    return summable(weights * (exact_sum(weights) / exact_sum(weights * factors)))


def is_frequency_table(table: EncodedTable, y: np.ndarray, weights: np.ndarray | None) -> bool:
    """Whether the weights are the sizes of a `groupby` on every column and the outcome.

    Then they are whole, no row stands twice, and most of the weight is in rows that differ only in y.
    """
    if weights is None or not _are_whole(weights):
        return False
    cells = np.unique(table.codes, axis=1, return_inverse=True)[1].ravel()
    is_shared = np.bincount(cells)[cells] > 1
    return weights[is_shared].sum() > weights.sum() / 2 and len(np.unique(cells + 1j * y)) == len(y)


def summable(weights: np.ndarray) -> np.ndarray:
    """Rounded in their last bits, as the engine rounds them: sums are then exact in any order of the rows."""
    quantum = math.ldexp(1, math.frexp(max(1.37 * weights.sum(), 1e-250))[1] - 52)
    return np.maximum(np.rint(weights / quantum), weights > 0) * quantum


def _are_whole(weights: np.ndarray) -> bool:
    return not (weights % 1).any()
