"""What a search sees of a difference between two groups, and of a column that gives the outcome away."""

from dataclasses import replace

import numpy as np

from opus._inference.estimates import OutcomeSample
from opus.data.schema import EncodedTable, NumericColumn

BINS = 16


def as_effects(table: EncodedTable, positions: list[int], sample: OutcomeSample) -> OutcomeSample:
    """One number per row, whose mean over a set of rows estimates the difference between the groups there.

    It is the product of the row's group and its outcome, each less what the columns' main effects predict
    (Robinson's). That removes most of the noise, and keeps a change in the mix of rows from looking like a
    change in their outcomes.
    """
    assert sample.second is not None
    rows = np.flatnonzero(sample.counted)
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    columns = [binned(table, position, BINS)[rows] for position in positions]
    group, y = (
        additive_residuals(columns, values[rows], weights) for values in (sample.second * 1.0, sample.y)
    )
    spread = max(np.average(group**2, weights=weights), 1e-12)
    common = np.average(group * y, weights=weights) / spread
    effects = np.zeros(len(sample.y))
    effects[rows] = sample.estimate(sample.counted).value + group * (y - common * group) / spread
    return replace(sample, y=effects, is_rate=False, second=None)


def binned(table: EncodedTable, position: int, n_bins: int) -> np.ndarray:
    column, codes = table.schema.columns[position], table.column(position)
    if not isinstance(column, NumericColumn) or column.n_codes <= n_bins:
        return codes
    return np.ceil(np.arange(column.n_codes) * (n_bins / (column.n_codes - 1))).astype(np.uint16).take(codes)


def additive_residuals(columns: list[np.ndarray], values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """After two rounds of backfitting, each column's means shrunk as James and Stein's are."""
    residuals = values - np.average(values, weights=weights)
    for codes in columns * 2:
        means, explained, noise = _one_way(codes, residuals, weights)
        if explained > 2 * noise:
            residuals = residuals - (1 - noise / explained) * means[codes]
    return residuals


def _one_way(codes: np.ndarray, centred: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The mean at each code, the sum of squares that they explain, and what noise alone would."""
    codes, weighted = codes.astype(np.intp), centred * weights
    mass, sums = np.bincount(codes, weights), np.bincount(codes, weighted)
    means = sums / np.maximum(mass, 1e-300)
    explained, n_means = float(means @ sums), np.count_nonzero(mass)
    if n_means == len(codes):
        return means, explained, explained
    unexplained = max(float(centred @ weighted) - explained, 0)
    return means, explained, unexplained * (n_means - 1) / (len(codes) - n_means)


def within_groups(sample: OutcomeSample, left: np.ndarray) -> OutcomeSample | None:
    """The outcomes less their group's mean; None if no group's vary.

    Where groups differ much, only this shows what tells the rows of one group apart.
    """
    assert sample.groups is not None
    weights = (left & sample.counted) * (1.0 if sample.weights is None else sample.weights)
    mass, sums = np.bincount(sample.groups, weights), np.bincount(sample.groups, weights * sample.y)
    centred = sample.y - (sums / np.maximum(mass, 1e-300))[sample.groups]
    mean = sums.sum() / mass.sum()
    if not weights @ centred**2 > 1e-9 * (weights @ (sample.y - mean) ** 2):
        return None
    return replace(sample, y=centred + mean, is_rate=False, groups=None)


def deciding(
    table: EncodedTable, positions: list[int], values: np.ndarray, counted: np.ndarray, share: float
) -> list[int]:
    """The columns that alone explain this share of the values' variance."""
    rows = np.flatnonzero(counted)
    weights, centred = np.ones(len(rows)), values[rows] - values[rows].mean()
    n_bins = max(len(rows) // 15, 4)
    fits = (_one_way(binned(table, position, n_bins)[rows], centred, weights) for position in positions)
    needed = share * float(centred**2 @ weights)
    return [
        position for position, (_, fit, noise) in zip(positions, fits, strict=True) if fit - noise > needed
    ]
