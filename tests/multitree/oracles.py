"""Plain, recursive versions of what the compiled code does, and random tables to try them on."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd

from multitree import ensemble


def random_table(seed, n_rows=None, n_classes=None):
    """Nominal and numeric columns with gaps and ties, and a class that depends on them in part."""
    random = np.random.default_rng(seed)
    n_rows, n_classes = n_rows or int(random.integers(2, 90)), n_classes or int(random.integers(2, 5))
    columns = {}
    for i in range(random.integers(2, 6)):
        values = pd.Series(random.integers(random.choice([2, 3, 7, 30]), size=n_rows))
        values = values.map(lambda v: "abcdefg"[v % 7]) if random.random() < 0.5 else values / 4
        columns[f"c{i}"] = values.mask(random.random(n_rows) < random.choice([0, 0.2]))
    X = pd.DataFrame(columns)
    signal = pd.factorize(X["c0"])[0] + pd.factorize(X["c1"])[0] // 2
    return X, np.where(
        random.random(n_rows) < 0.3, random.integers(n_classes, size=n_rows), signal % n_classes
    )


def strangers(X, seed):
    """New combinations of X's cells, with numbers in between, new gaps and unseen categories."""
    random = np.random.default_rng(seed)
    columns = {}
    for name, column in X.items():
        drawn = pd.Series(random.choice(column.to_numpy(), 40)).astype(column.dtype)
        odd = drawn + 0.1 if column.dtype.kind == "f" else "unseen"
        columns[name] = drawn.mask(random.random(40) < 0.15, odd).mask(random.random(40) < 0.1)
    return pd.DataFrame(columns)


def trees_grown(monkeypatch):
    """A list that gains, for each later fit, the number of trees that it added."""
    grown = []

    def counting(grow):
        def counted(data, settings, growth, *rest):
            before = growth.n_trees
            stop_reason = grow(data, settings, growth, *rest)
            grown.append(growth.n_trees - before)
            return stop_reason

        return counted

    for name in ("descend", "open_splits"):
        monkeypatch.setattr(ensemble, name, counting(getattr(ensemble, name)))
    return grown


def entropy(counts):
    total = sum(counts)
    return -sum(n / total * math.log2(n / total) for n in counts)


def candidate_splits(X, y, rows):
    """Each published split of the rows as (column, branches, gain, gain ratio), from the raw values."""
    found = []
    for position, (_, column) in enumerate(X.items()):
        numeric = column.dtype.kind == "f"
        values = column.fillna(-math.inf if numeric else "").tolist()
        present = sorted({values[row] for row in rows})
        if numeric:
            divisions = [
                [[r for r in rows if values[r] <= v], [r for r in rows if values[r] > v]]
                for v in present[:-1]
            ]
        else:
            divisions = [[[r for r in rows if values[r] == v] for v in present]] * (len(present) > 1)
        for parts in divisions:
            after = sum(len(part) / len(rows) * entropy(Counter(y[part]).values()) for part in parts)
            gain = entropy(Counter(y[rows]).values()) - after
            found.append((position, parts, gain, gain / entropy([len(part) for part in parts])))
    return found


def gain_ratio_tree(X, y, rows):
    """A leaf is its rows; any other node is (column, subtrees)."""
    splits = candidate_splits(X, y, rows) if len(set(y[rows])) > 1 else []
    if not splits:
        return rows
    average = sum(split[2] for split in splits) / len(splits)
    eligible = [split for split in splits if split[2] >= average - 1e-9]
    best = max(split[3] for split in eligible)
    column, parts, _, _ = next(split for split in eligible if split[3] >= best - 1e-9)
    return column, [gain_ratio_tree(X, y, part) for part in parts]


def child_of(split, code):
    if split.codes is None:
        return split.children[0 if split.low <= code <= split.high else 1]
    return split.children[split.codes.index(code)] if code in split.codes else None


def divided(split, codes, rows):
    """Each child of the split, with the rows that go there."""
    taken = [child_of(split, code) for code in codes[split.column, rows].tolist()]
    return [(child, [r for r, c in zip(rows, taken, strict=True) if c == child]) for child in split.children]


def nodes_of(model, X):
    """The depth and the rows of every node."""
    structure, codes = model._model.structure, model._model.schema.encode(X).codes
    nodes = {0: (0, list(range(len(X))))}
    for node in range(structure.n_nodes):
        depth, rows = nodes[node]
        for split in structure.splits_of(node):
            nodes.update({child: (depth + 1, part) for child, part in divided(split, codes, rows)})
    return nodes


def fused(structure, counts, row, fusion, smoothing, node=0):
    """What a node returns for one encoded row. `counts` maps each node to its class counts."""
    lift = (lambda vector: 1 + vector) if fusion == "product" else (lambda vector: vector)
    splits = structure.splits_of(node)
    if not splits:
        return lift(counts[node] if smoothing is None else counts[node] / (counts[node].sum() + smoothing))
    answers = [
        lift(counts[node] / counts[node].sum())
        if (child := child_of(split, row[split.column])) is None
        else fused(structure, counts, row, fusion, smoothing, child)
        for split in splits
    ]
    if fusion == "mean":
        return np.average(answers, axis=0, weights=[split.weight for split in splits])
    return {"maximum": np.max, "sum": np.sum, "product": np.prod}[fusion](answers, axis=0)


def trees_in(structure, node=0, pruned=False):
    """Every tree below a node, as the tuple of its leaves."""
    splits = structure.splits_of(node)
    trees = [(node,)] if pruned or not splits else []
    for split in splits:
        below = [trees_in(structure, child, pruned) for child in split.children]
        trees += [sum(choice, ()) for choice in itertools.product(*below)]
    return trees


def same_structure(a, b):
    first, second = a._model.structure.to_arrays(), b._model.structure.to_arrays()
    return all(np.array_equal(first[name], second[name]) for name in first)


def two_way_splits(X, rows):
    """Each division of the rows that a descent may make, from the raw values."""
    masks, rows = [], np.array(rows)
    for _, column in X.iloc[rows].items():
        for value in column.dropna().unique():
            below = column <= value if column.dtype.kind == "f" else None
            masks += [column == value] if below is None else [below, below | column.isna()]
        masks.append(column.isna())
    return [(rows[mask], rows[~mask]) for mask in masks if mask.any() and not mask.all()]


def shrunk(model, X, y, weights, new):
    """The answers for new rows under shrinkage. For classes, y has a column for each."""
    structure, rows = model._model.structure, {node: rows for node, (_, rows) in nodes_of(model, X).items()}
    own = {node: np.average(y[part], axis=0, weights=weights[part]) for node, part in rows.items()}

    def answer(row, node, so_far):
        splits, n = structure.splits_of(node), weights[rows[node]].sum()
        below = [
            so_far
            if (child := child_of(split, row[split.column])) is None
            else answer(row, child, so_far + (own[child] - own[node]) * n / (n + model.shrinkage_))
            for split in splits
        ]
        return np.average(below, axis=0, weights=[split.weight for split in splits]) if splits else so_far

    return np.array([answer(row, 0, own[0]) for row in model._model.schema.encode(new).codes.T.tolist()])
