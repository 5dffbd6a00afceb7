"""Finds the archetype.

The ensemble labels real and invented rows, and the tree inside it that agrees best is taken out. That tree's
splits were chosen to be diverse, not few, so it is then improved: alternatives are opened at its nodes, and
the best tree is taken out again.
"""

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import norm
from sklearn.utils import check_random_state

from multitree._engine.agreement import Agreement
from multitree._engine.codes import reduce
from multitree._engine.descent import Descent
from multitree._engine.settings import SplitSettings
from multitree._structure import SPLIT_FIELDS, Structure, from_arrays
from multitree.growth import EncodedRows
from multitree.model import MeanModel, Model
from opus._util.checks import check_count, check_number
from opus._util.parallel import stop_flag
from opus.data.schema import EncodedTable, Schema

_MAX_REAL = 50_000  # more rows than this hardly change a small tree
_N_INVENTED = 10_000
_REPLACED_SHARE = 0.25
# Each round opens this many descents at every node down to _MAX_DEPTH, drawing this share of the columns.
_N_ROUNDS = 3
_N_DESCENTS = 4
_MAX_DEPTH = 12
_COLUMN_SHARE = 0.5


class _PseudoLabelled(NamedTuple):
    """Encoded rows, the real ones first, with the ensemble's labels."""

    codes: np.ndarray
    labels: np.ndarray
    n_classes: int | None  # None where the labels are numbers
    n_real: int

    def figures(self, tree: Structure) -> np.ndarray:
        """For each node the rows of each class, or else the rows, their sum and their sum of squares."""
        table = np.zeros((tree.n_nodes, self.n_classes or 3))
        Agreement(tree, *self, table)
        return table


def extract_classes(
    model: Model, codes: np.ndarray, fusion: str, max_leaves: int | None, penalty: float, random_state: Any
) -> tuple[Model, np.ndarray]:
    """The tree, and for each of its nodes how the ensemble labels the rows of `codes` there."""
    label = partial(model.labels, fusion=fusion)
    tree, sample = _extract(model, codes, label, max_leaves, penalty, random_state)
    counts = sample.figures(tree)
    tree = _with_tallies(tree, counts, counts > 0)
    figures = (
        _PseudoLabelled(codes, label(codes), model.n_classes, codes.shape[1]).figures(tree).astype(np.int32)
    )
    return Model(reduce(tree, model.schema), tree, classes=model.classes, smoothing=None), figures


def extract_means(
    model: MeanModel, codes: np.ndarray, max_leaves: int | None, penalty: float, random_state: Any
) -> tuple[MeanModel, np.ndarray]:
    """The tree, and for each node its rows of `codes` and the spread of the ensemble's answers there."""
    tree, _ = _extract(
        model, codes, lambda rows: _standardised(model.predict(rows))[0], max_leaves, penalty, random_state
    )
    answers, centre, scale = _standardised(model.predict(codes))
    sizes, sums, squares = _PseudoLabelled(codes, answers, None, len(answers)).figures(tree).T
    means = sums / sizes
    tallies = np.column_stack([sizes, sizes * (centre + scale * means)])
    tree = _with_tallies(tree, tallies, np.ones(tallies.shape, bool))
    spreads = scale * np.sqrt(np.maximum(squares / sizes - means**2, 0))
    return MeanModel(reduce(tree, model.schema), tree), np.column_stack([sizes, spreads])


def _standardised(numbers: np.ndarray) -> tuple[np.ndarray, float, float]:
    centre = numbers[0] + (numbers - numbers[0]).mean()  # exact if all are equal
    scale = norm(numbers - centre) / math.sqrt(len(numbers))  # tiny numbers' squares would vanish
    return (numbers - centre) / (scale or 1), centre, scale


def _extract(
    model: Model | MeanModel,
    codes: np.ndarray,
    label: Callable[[np.ndarray], np.ndarray],
    max_leaves: int | None,
    penalty: float,
    random_state: Any,
) -> tuple[Structure, _PseudoLabelled]:
    """The tree, without tallies, and the rows on which it was chosen."""
    check_count("max_leaves", max_leaves, 1, optional=True)
    check_number("leaf_penalty", penalty)
    if not codes.shape[1]:
        raise ValueError("X has no rows")
    random = check_random_state(random_state)
    real = codes.take(random.permutation(codes.shape[1])[:_MAX_REAL], axis=1)
    rows = np.hstack([real, _invent(real, random)])
    sample = _PseudoLabelled(rows, label(rows), model.n_classes, real.shape[1])
    value, tree = _best_tree(model.structure, sample, max_leaves, penalty)
    for _ in range(_N_ROUNDS):
        widened = _with_alternatives(tree, sample, model.schema, random)
        rival_value, rival = _best_tree(widened, sample, max_leaves, penalty)
        if rival_value > value:
            value, tree = rival_value, rival
    return tree, sample


def _invent(codes: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Copies of rows with some cells taken from others, which show what the ensemble does between rows."""
    n_rows = codes.shape[1]
    invented = codes.take(random.randint(n_rows, size=_N_INVENTED), axis=1)
    for column, source in zip(invented, codes, strict=True):
        replaced = random.rand(_N_INVENTED) < _REPLACED_SHARE
        column[replaced] = source[random.randint(n_rows, size=replaced.sum())]
    return invented


def _with_alternatives(
    tree: Structure, sample: _PseudoLabelled, schema: Schema, random: np.random.RandomState
) -> Structure:
    """A copy of a two-way tree, with short descents on the ensemble's labels opened at its upper nodes."""
    n_codes = np.array([column.n_codes for column in schema.columns])
    seen = (sample.codes < n_codes[:, None]).all(axis=0)  # growth has no place for an unseen value
    settings = SplitSettings(
        math.ceil(_COLUMN_SHARE * len(n_codes)), random_splits=0, max_depth=8, min_node=8, min_leaf=0
    )
    structure, stop = copy(tree), stop_flag()
    pending = [(0, 0, np.flatnonzero(seen))]
    while pending:
        node, depth, rows = pending.pop()
        if not len(rows) or depth > _MAX_DEPTH:
            continue
        table = EncodedTable(schema, sample.codes.take(rows, axis=1))
        data = EncodedRows(table, sample.labels[rows], sample.n_classes, None).training_set()
        for seed in random.randint(2**31 - 1, size=_N_DESCENTS):
            if grown := Descent(data, settings, seed).run(stop):
                structure.merge(grown.tree, node)
        for split in tree.splits_of(node):
            first = (split.low <= table.codes[split.column]) & (table.codes[split.column] <= split.high)
            pending += zip(split.children, [depth + 1] * 2, (rows[first], rows[~first]), strict=True)
    return structure


def _best_tree(
    structure: Structure, sample: _PseudoLabelled, max_leaves: int | None, penalty: float
) -> tuple[float, Structure]:
    """The best tree inside a structure and its penalised agreement. The tree has no tallies yet."""
    agreement = Agreement(structure, *sample)
    best = agreement.best_tree(penalty)
    if max_leaves is not None and best.n_leaves > max_leaves:
        # Leaves only fall as the penalty rises, and at one per row a single leaf is left.
        low, high = penalty, float(len(sample.labels))
        while high - low > 0.01:
            middle = (low + high) / 2
            low, high = (middle, high) if agreement.best_tree(middle).n_leaves > max_leaves else (low, middle)
        best = agreement.best_tree(high)
    return best.agreeing - penalty * best.n_leaves, _two_way_tree(structure, best.chosen, agreement.sizes)


def _two_way_tree(structure: Structure, chosen: np.ndarray, sizes: memoryview) -> Structure:
    """Copy the chosen splits. A multiway split becomes a chain that leaves its heaviest value for last."""
    splits: list[tuple[int, ...]] = []

    def add(node: int, column: int, low: int, high: int) -> tuple[int, int]:
        splits.append((node, column, low, high, 2, 1))
        return 2 * len(splits) - 1, 2 * len(splits)

    pending = [(0, 0)]
    while pending:
        source, node = pending.pop()
        if chosen[source] < 0:
            continue
        split = structure.split(chosen[source])
        if split.codes is None:
            pending += zip(split.children, add(node, split.column, split.low, split.high), strict=True)
            continue
        ranked = sorted(
            (sizes[child], child, code) for child, code in zip(split.children, split.codes, strict=True)
        )
        for size, child, code in ranked[:-1]:
            if size:
                branch, node = add(node, split.column, code, code)
                pending.append((child, branch))
        pending.append((ranked[-1][1], node))

    columns = np.array(splits, np.int32).reshape(-1, len(SPLIT_FIELDS)).T
    bare, empty = np.zeros(2 * len(splits) + 1, np.int32), np.zeros(0, np.int32)
    nodes: dict[str, np.ndarray] = {"code": bare, "n_tallies": bare, "label": empty, "count": np.zeros(0)}
    return from_arrays({**dict(zip(SPLIT_FIELDS, columns, strict=True)), **nodes})


def _with_tallies(tree: Structure, counts: np.ndarray, kept: np.ndarray) -> Structure:
    nodes, labels = np.nonzero(kept)
    tallies = {
        "n_tallies": np.count_nonzero(kept, axis=1).astype(np.int32),
        "label": labels.astype(np.int32),
        "count": counts[nodes, labels],
    }
    return from_arrays({**tree.to_arrays(), **tallies})
