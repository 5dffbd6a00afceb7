"""Finds the archetype: the ensemble labels real and invented rows, and the tree that agrees best is kept."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from multitree._extract import Agreement
from multitree._structure import SPLIT_FIELDS, Structure, from_arrays
from multitree.growth import Budget, Growth, SplitRule, descend, training_set
from multitree.model import Model
from opus._checks import check_count, check_number
from opus.data.schema import EncodedTable

_N_INVENTED = 2000
_REPLACED_SHARE = 0.25
_N_DESCENTS = 32
_MAX_DEPTH = 12
_FEATURES = 0.5


def extract(
    model: Model, fusion: str, table: EncodedTable, max_leaves: int | None, penalty: float, random_state: Any
) -> tuple[Model, np.ndarray]:
    """The tree, and for each of its nodes how the ensemble labels the table's rows there."""
    check_count("max_leaves", max_leaves, 1, optional=True)
    check_number("leaf_penalty", penalty)
    if not table.n_rows:
        raise ValueError("X has no rows")
    random, n_classes = check_random_state(random_state), len(model.classes)
    codes = np.concatenate([table.codes, _invent(table.codes, random)], axis=1)
    labels = model.probabilities(codes, fusion).argmax(axis=1).astype(np.int32)

    imitation = _imitate(EncodedTable(table.schema, codes), labels, n_classes, random)
    found = [
        _best_tree(s, codes, labels, n_classes, max_leaves, penalty) for s in (model.structure, imitation)
    ]
    tree = max(found, key=lambda pair: pair[0])[1]
    tree = _with_tallies(tree, _class_counts(tree, codes, labels, n_classes))
    counts = _class_counts(tree, table.codes, labels[: table.n_rows], n_classes)
    return replace(model, structure=tree, smoothing=None), counts


def _invent(codes: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Copies of rows with some cells taken from others, which show what the ensemble does between rows."""
    shape = (len(codes), _N_INVENTED)
    own, other = random.randint(codes.shape[1], size=_N_INVENTED), random.randint(codes.shape[1], size=shape)
    return np.take_along_axis(codes, np.where(random.rand(*shape) < _REPLACED_SHARE, other, own), axis=1)


def _imitate(
    table: EncodedTable, labels: np.ndarray, n_classes: int, random: np.random.RandomState
) -> Structure:
    """More candidates: descents on the ensemble's labels, greedier than those that made it diverse."""
    columns = table.schema.columns
    seen = (table.codes < np.array([column.n_codes for column in columns])[:, None]).all(axis=0)
    growth = Growth(random.randint(2**31), np.zeros(len(columns)))
    if seen.any():
        data = training_set(EncodedTable(table.schema, table.codes[:, seen]), labels[seen], n_classes, None)
        rule = SplitRule(max(1, round(_FEATURES * len(columns))), 0, _MAX_DEPTH, 8, 0)
        descend(data, rule, growth, Budget(_N_DESCENTS), 1, lambda _: None)
    return growth.structure


def _best_tree(
    structure: Structure,
    codes: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    max_leaves: int | None,
    penalty: float,
) -> tuple[float, Structure]:
    """The best tree inside a structure and its penalised agreement. The tree has no tallies yet."""
    agreement = Agreement(structure)
    agreement.count(codes, labels, n_classes)
    best = agreement.best_tree(penalty)
    if max_leaves is not None and best[2] > max_leaves:
        # Leaves only fall as the penalty rises, and at one per row a single leaf is left.
        low, high = penalty, float(len(labels))
        while high - low > 0.01:
            middle = (low + high) / 2
            low, high = (middle, high) if agreement.best_tree(middle)[2] > max_leaves else (low, middle)
        best = agreement.best_tree(high)
    chosen, agreeing, n_leaves = best
    return agreeing - min(penalty, len(labels)) * n_leaves, _two_way_tree(structure, chosen, agreement.sizes)


def _two_way_tree(structure: Structure, chosen: np.ndarray, sizes: np.ndarray) -> Structure:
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


def _class_counts(tree: Structure, codes: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    counts = np.zeros((tree.n_nodes, n_classes), np.int32)
    Agreement(tree).count(codes, labels, n_classes, counts)
    return counts


def _with_tallies(tree: Structure, counts: np.ndarray) -> Structure:
    nodes, labels = np.nonzero(counts)
    tallies = {
        "n_tallies": np.count_nonzero(counts, axis=1).astype(np.int32),
        "label": labels.astype(np.int32),
        "count": counts[nodes, labels].astype(np.float64),
    }
    return from_arrays({**tree.to_arrays(), **tallies})
