import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from multitree import MultiTreeClassifier
from multitree._engine.suspended import FORGETTINGS, SELECTIONS
from tests.multitree import oracles

published = MultiTreeClassifier.as_published


def first_tree(structure, nodes, node=0):
    if not (splits := structure.splits_of(node)):
        return nodes[node][1]
    return splits[0].column, [first_tree(structure, nodes, child) for child in splits[0].children]


def suspended(model, X, y):
    """Every split that is not open, as (node, column, branches) -> (depth, gain ratio, that of the first)."""
    structure, nodes, found = model._model.structure, oracles.nodes_of(model, X), {}
    for node, (depth, rows) in nodes.items():
        opened = [key_of(split, node, nodes) for split in structure.splits_of(node)]
        splits = oracles.candidate_splits(X, y, rows) if opened else []
        ratios = {(node, column, str(parts)): ratio for column, parts, _, ratio in splits}
        found |= {
            key: (depth, ratio, ratios[opened[0]]) for key, ratio in ratios.items() if key not in opened
        }
    return found


def key_of(split, node, nodes):
    return node, split.column, str([nodes[child][1] for child in split.children])


def open_one(model, X, y):
    """The key of the split that one more opening chooses."""
    index = model.n_splits_
    model.set_params(warm_start=True, n_openings=model.n_openings_ + 1).fit(X, y)
    structure = model._model.structure
    return key_of(structure.split(index), structure.to_arrays()["node"][index], oracles.nodes_of(model, X))


@pytest.mark.parametrize("seed", range(20))
def test_first_tree_equals_a_plain_gain_ratio_tree(seed):
    X, y = oracles.random_table(seed)
    model = published(n_openings=seed % 3).fit(X, y)
    expected = oracles.gain_ratio_tree(X, y, list(range(len(y))))
    assert first_tree(model._model.structure, oracles.nodes_of(model, X)) == expected


def test_zero_gain_splits_solve_exclusive_or():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert published(n_openings=0).fit(X, y).predict(X).tolist() == y


def rival_ratio(ratio, first):
    return ratio / first if first > 1e-9 else 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("selection", "priority"),
    [
        ("bottom", lambda depth, ratio, first: 10 * depth + ratio),
        ("topmost", lambda depth, ratio, first: -10 * depth + ratio),
        ("rival_absolute", lambda depth, ratio, first: ratio),
        ("rival_ratio", lambda depth, ratio, first: rival_ratio(ratio, first)),
        ("rival_ratio_depth", lambda depth, ratio, first: rival_ratio(ratio, first) + 1 / (depth + 1)),
    ],
)
def test_criterion_opens_its_best_suspended_split(selection, priority, seed):
    X, y = oracles.random_table(seed, n_rows=25)
    model = published(selection, n_openings=0).fit(X, y)
    for _ in range(4):
        waiting = {key: priority(*facts) for key, facts in suspended(model, X, y).items()}
        assert model.n_suspended_ == len(waiting)
        assert waiting[open_one(model, X, y)] == pytest.approx(max(waiting.values()))


@pytest.mark.parametrize(("selection", "power"), [("random", 0), ("random_depth", 1)])
def test_random_criteria_draw_with_the_stated_chances(selection, power):
    X, y = oracles.random_table(4, n_rows=40)
    first = published(n_openings=0).fit(X, y)
    nodes, chances = oracles.nodes_of(first, X), Counter()
    for depth, _, _ in suspended(first, X, y).values():
        chances[depth == 0] += 1 / (depth + 1) ** power
    models = [published(selection, random_state=seed, n_openings=1).fit(X, y) for seed in range(150)]
    at_root = [nodes[m._model.structure.to_arrays()["node"][first.n_splits_]][0] == 0 for m in models]
    assert np.mean(at_root) == pytest.approx(chances[True] / chances.total(), abs=0.1)


def test_discrepancy_passes_over_copies_of_an_open_split():
    a, b = list("xxxxyyyy"), list("pqpqpqpq")
    X, y = pd.DataFrame({"a": a, "copy": a, "b": b, "another": a}), a
    for seed in range(5):
        model = published("discrepancy", random_state=seed, n_openings=1).fit(X, y)
        assert [split.column for split in model._model.structure.splits_of(0)] == [0, 2]


@pytest.mark.parametrize(
    ("forgetting", "limit"),
    [
        ("none", lambda m, depth: m),
        ("constant", lambda m, depth: 5),
        ("log", lambda m, depth: max(2, math.ceil(math.log2(m + 1)))),
        ("log_depth", lambda m, depth: max(1, math.ceil(math.log2(m + 1) / (depth + 1)))),
    ],
)
def test_forgetting_stores_the_stated_number(forgetting, limit):
    X, y = oracles.random_table(4, n_rows=80)
    model = published(forgetting=forgetting, n_openings=0).fit(X, y)
    rejected = Counter((key[0], facts[0]) for key, facts in suspended(model, X, y).items())
    assert model.n_suspended_ == sum(min(m, limit(m, depth)) for (_, depth), m in rejected.items())
    assert model.n_bytes_ == model._model.structure.n_bytes + 24 * model.n_suspended_


@pytest.mark.parametrize("forgetting", FORGETTINGS)
@pytest.mark.parametrize("selection", SELECTIONS)
def test_no_split_is_opened_twice_and_every_leaf_is_final(selection, forgetting):
    X, y = oracles.random_table(7, n_rows=40)
    model = published(selection, forgetting, n_openings=12).fit(X, y)
    assert model.n_openings_ == 12
    structure, nodes = model._model.structure, oracles.nodes_of(model, X)
    assert sum(max(0, len(structure.splits_of(node)) - 1) for node in nodes) == 12
    for node, (_, rows) in nodes.items():
        keys = [key_of(split, node, nodes) for split in structure.splits_of(node)]
        assert len(set(keys)) == len(keys)
        assert keys or len(set(y[rows])) == 1 or not oracles.candidate_splits(X, y, rows)


@pytest.mark.parametrize("selection", ["random", "discrepancy"])
def test_running_out_of_splits_is_reported(selection):
    model = published(selection).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert (model.stop_reason_, model.n_openings_, model.n_suspended_, model.n_trees_) == (
        "exhausted",
        1,
        0,
        2,
    )


def test_log_forgetting_saves_most_of_the_memory(data):
    X, y = data.load("smiles", "19-segmentation")
    assert published(forgetting="log").fit(X, y).n_bytes_ <= 0.3 * published().fit(X, y).n_bytes_
