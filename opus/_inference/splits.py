"""Held-out rows. A group stays on one side."""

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
