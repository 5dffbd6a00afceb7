import numpy as np
import pandas as pd
import pytest

from multitree import MultiTreeClassifier, model
from multitree._engine.predict import FUSIONS
from tests.multitree import oracles


def small_model(growth, **parameters):
    return MultiTreeClassifier(growth=growth, n_descents=6, n_openings=8, selection="topmost", **parameters)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("growth", ["descents", "openings"])
def test_fusion_equals_a_plain_recursive_evaluation(growth, seed):
    X, y = oracles.random_table(seed)
    fitted = small_model(growth, shrinkage=0).fit(X, y)
    labels, unseen = np.searchsorted(fitted.classes_, y), oracles.strangers(X, seed)
    counts = {
        node: np.bincount(labels[rows], minlength=len(fitted.classes_)).astype(float)
        for node, (_, rows) in oracles.nodes_of(fitted, X).items()
    }
    rows, smoothing = fitted._model.schema.encode(unseen).codes.T, 2 if growth == "descents" else None
    for fusion in FUSIONS:
        scores = np.array(
            [oracles.fused(fitted._model.structure, counts, r, fusion, smoothing) for r in rows]
        )
        found = fitted.set_params(fusion=fusion).predict_proba(unseen)
        np.testing.assert_allclose(found, scores / scores.sum(axis=1, keepdims=True), rtol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("growth", ["descents", "openings"])
def test_tree_count_equals_an_enumeration(growth, seed):
    fitted = small_model(growth).fit(*oracles.random_table(seed, n_rows=20))
    assert fitted.n_trees_ == len(oracles.trees_in(fitted._model.structure))


@pytest.mark.filterwarnings("ignore:y holds")
def test_tree_count_is_exact_beyond_64_bits():
    groups = np.repeat(np.arange(70), 2)
    y = np.arange(140)
    X = pd.DataFrame({"group": groups, "a": y % 2, "b": y % 2})
    fitted = MultiTreeClassifier.as_published("bottom", categorical="all", n_openings=70).fit(X, y)
    assert fitted.n_trees_ == 2**70
    assert "about 10^21 trees" in str(fitted)


@pytest.mark.parametrize("commoner", ["a", "b"])
def test_a_tie_goes_to_the_commoner_class(commoner):
    fitted = MultiTreeClassifier.as_published().fit([[0], [0], [1]], ["a", "b", commoner])
    assert fitted.predict([[0]]) == commoner
    assert fitted.predict_proba([[0]])[0] == pytest.approx([0.5, 0.5])


def test_an_empty_branch_returns_its_parents_proportions():
    fitted = MultiTreeClassifier.as_published().fit(pd.DataFrame({"x": list("pqqq")}), [0, 1, 1, 1])
    assert fitted.predict_proba(pd.DataFrame({"x": ["r", None]})).tolist() == [[0.25, 0.75]] * 2


def test_blocks_and_threads_change_nothing(monkeypatch):
    X, y = oracles.random_table(1, n_rows=80)
    fitted = MultiTreeClassifier().fit(X, y)
    whole = fitted.predict_proba(X)
    monkeypatch.setattr(model, "BLOCK_ROWS", 7)
    assert np.array_equal(fitted.set_params(n_jobs=2).predict_proba(X), whole)
    assert fitted.predict_proba(X[:0]).shape == (0, len(fitted.classes_))


def test_a_very_deep_tree_needs_no_recursion():
    X, y = np.arange(2500).reshape(-1, 1), np.arange(2500) % 2
    fitted = MultiTreeClassifier.as_published(forgetting="log", n_openings=0).fit(X, y)
    assert fitted.n_splits_ == 2499
    assert fitted.score(X, y) == 1
    tree = fitted.archetype(X, max_leaves=None, leaf_penalty=0)
    assert tree.n_leaves_ == len(tree.rules_) == 2500
    assert str(tree).count(": ") == 2500
