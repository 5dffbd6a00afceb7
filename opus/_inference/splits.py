"""Held-out rows and shuffles. A group stays together."""

import numpy as np


def held_out_rows(
    counted: np.ndarray, share: float, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """A mask of this share of the counted rows, or of their groups."""
    if groups is not None:
        return counted & held_out_rows(np.bincount(groups, counted) > 0, share, rng)[groups]
    rows, held_out = np.flatnonzero(counted), np.zeros(len(counted), bool)
    held_out[rng.permutation(rows)[: round(share * len(rows))]] = True
    return held_out


def group_folds(groups: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """For each row its fold. The folds have equal numbers of groups."""
    distinct, ids = np.unique(groups, return_inverse=True)
    return (rng.permutation(len(distinct)) % n_folds)[ids]


def shuffled(y: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None = None) -> np.ndarray:
    """The outcomes in a random order. A group takes those of one other group, again if they are too few."""
    if groups is None:
        return rng.permutation(y)
    _, ids, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order, starts = np.lexsort([rng.random(len(y)), ids]), np.cumsum(sizes) - sizes
    donors = rng.permutation(len(sizes))[ids]
    return y[order[starts[donors] + np.argsort(order) % sizes[donors]]]
