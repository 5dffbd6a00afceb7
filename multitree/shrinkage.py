"""Chooses by cross-validation how far a node's answer is shrunk towards its parent's.

Growing whole ensembles on the folds would triple the time. Instead each fold grows two small ones, with
answers a and b. They are independent given the rows, so (y - a)(y - b) has the expectation of the squared
error of an endless ensemble, however few their descents.
"""

import time
from collections.abc import Callable

import numpy as np

from multitree._engine.answers import average
from multitree._engine.descent import Descent
from multitree._engine.settings import SplitSettings
from multitree._structure import Structure
from multitree.growth import EncodedRows, GrowthState, mix
from multitree.model import blocks, node_table
from opus._inference.splits import group_folds
from opus._util.parallel import poll, workers
from opus.data.schema import EncodedTable

CANDIDATES = (0.0, 2.0, 5.0, 12.0, 30.0, 80.0, 200.0, 500.0)
_N_FOLDS = 4
_FEWEST_ROWS = 20
_MOST_CLASSES = 32  # shrinkage keeps a number for each node and class, which would dwarf the structure


def choose_shrinkage(
    rows: EncodedRows,
    groups: np.ndarray | None,
    settings: SplitSettings,
    growth: GrowthState,
    deadline: float,
    n_jobs: int | None,
    report: Callable[[int], object],
) -> float | None:
    """The least of the best candidates, on the folds that end before the deadline; None if none does."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    total = weights.sum()
    if total < _FEWEST_ROWS or (rows.n_classes or 0) > _MOST_CLASSES:
        return 0.0
    # Small tables need all the evidence that they have, and pay little for it.
    n_folds = int(min(max(1, 32_000 // total), _N_FOLDS))
    n_descents = int(min(max(1, 12_000 // total), 8))
    if groups is None:
        order = _order(rows)
        folds = [held_out(weights, order, fold) for fold in range(n_folds)]
    else:
        fold_of = group_folds(groups, _N_FOLDS, np.random.default_rng(growth.seed))
        folds = [weights * (fold_of == fold) for fold in range(n_folds)]
    losses = []
    with workers((rows, weights, folds, settings, growth.seed, n_descents), n_jobs) as pool:
        for future in [pool.submit(_losses, fold) for fold in range(n_folds)]:
            if not poll(pool, [future], lambda: report(growth.n_trees) or time.monotonic() >= deadline):
                break
            losses.append(future.result())
    if not losses:
        return None
    loss = np.sum(losses, axis=0)
    best = CANDIDATES[np.argmax(loss <= loss.min() + 1e-9 * abs(loss).max())]
    # Brier's score dislikes the caution of a little shrinkage, but accuracy rose by it on 9 tables of 13.
    return max(best, CANDIDATES[1]) if rows.n_classes else best


def _order(rows: EncodedRows) -> np.ndarray:
    """By y and then by a hash of the codes, so that neither the order of rows nor their repeats matter."""
    key = np.zeros(len(rows.y), np.uint64)
    for column in rows.table.codes:
        key = (key + column) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return np.lexsort([key, rows.y])


def held_out(weights: np.ndarray, order: np.ndarray, fold: int) -> np.ndarray:
    """The weight of each row in a fold. Rows are dealt round the folds, a whole weight as so many rows."""
    units = weights if (weights == weights.round()).all() else (weights > 0).astype(float)
    dealt = np.empty(len(weights))
    dealt[order] = np.diff((np.cumsum(units[order]) + fold) // _N_FOLDS, prepend=0)
    return dealt if units is weights else dealt * weights


def _losses(
    shared: tuple[EncodedRows, np.ndarray, list[np.ndarray], SplitSettings, int, int],
    fold: int,
    stop: np.ndarray,
) -> np.ndarray:
    """For each candidate, the squared error in one fold; for classes that is Brier's score."""
    (table, y, n_classes, _), weights, folds, settings, seed, n_descents = shared
    out = folds[fold]
    train, test, loss = np.flatnonzero(weights > out), np.flatnonzero(out), np.zeros(len(CANDIDATES))
    if not len(train):
        return loss
    left = (weights - out)[train]
    part = EncodedTable(table.schema, table.codes.take(train, axis=1))
    data = EncodedRows(part, y[train], n_classes, None if (left == 1).all() else left).training_set()
    pair = Structure(), Structure()
    for number in range(2 * n_descents):
        grown = Descent(data, settings, mix(seed, -1 - _N_FOLDS * number - fold)).run(stop)
        if grown is None:
            return loss
        pair[number % 2].merge(grown.tree)
    # One walk can serve all candidates where a node's answer is one number.
    for chosen in np.array_split(np.arange(len(CANDIDATES)), len(CANDIDATES) if n_classes else 1):
        tables = [np.hstack([node_table(each, n_classes, CANDIDATES[i]) for i in chosen]) for each in pair]
        for block in blocks(len(test), n_classes):
            rows = test[block]
            codes = table.codes.take(rows, axis=1)
            truth = y[rows, None] == np.arange(n_classes) if n_classes else y[rows, None]
            a, b = (average(s, codes, t, stop) - truth for s, t in zip(pair, tables, strict=True))
            errors = np.einsum("r,rk,rk->k", out[rows], a, b)
            loss[chosen] += errors.sum() if n_classes else errors
    return loss
