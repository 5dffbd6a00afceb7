import distributed
import joblib
import numpy as np
import pandas as pd
import pytest

from multitree import MultiTreeClassifier
from multitree._engine.descent import Descent
from multitree._engine.settings import SplitSettings
from multitree._engine.training import TrainingSet
from opus._util.parallel import stop_flag
from tests.multitree import oracles

GROWTHS = pytest.mark.parametrize("growth", ["descents", "openings"])


def purity(y, parts):
    return sum((np.bincount(y[part]) ** 2).sum() / len(part) for part in parts)


def best_purity(X, y, rows):
    return max((purity(y, parts) for parts in oracles.two_way_splits(X, rows)), default=None)


@pytest.mark.parametrize("seed", range(8))
def test_with_every_column_and_cut_a_descent_takes_the_best_gini_split(seed):
    X, y = oracles.random_table(seed, n_rows=40)
    model = MultiTreeClassifier(n_descents=1, max_features=None, random_splits=0, min_samples_split=4).fit(
        X, y
    )
    nodes = oracles.nodes_of(model, X)
    for node, (_, rows) in nodes.items():
        best = best_purity(X, y, rows) if len(rows) >= 4 and len(set(y[rows])) > 1 else None
        found = [
            purity(y, [nodes[child][1] for child in split.children])
            for split in model._model.structure.splits_of(node)
        ]
        assert found == ([] if best is None else [pytest.approx(best)])


def descent(data):
    return Descent(data, SplitSettings(2, 0.5, 99, 2, 0), 5).run(stop_flag())[0].to_arrays()


@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 129, 3000])
def test_every_way_of_counting_grows_the_same_tree(n_rows):
    random = np.random.default_rng(n_rows)
    n_codes, nominal = [3, 6, 18, 60, 250], [True, False, True, False, False]
    codes = np.array([random.integers(n, size=n_rows) for n in n_codes], np.uint8)
    labels = (codes[0] + (codes[4] > 99) + (random.random(n_rows) < 0.2)) % 3
    singly = descent(TrainingSet(codes, n_codes, nominal, labels, 3, np.ones(n_rows)))
    for dtype, sizes in (
        (np.uint8, n_codes),  # lanes in large nodes
        (np.uint16, [*n_codes[:-1], 5000]),  # sorted codes in small nodes
        (np.uint32, [*n_codes[:-1], 70_000]),
    ):
        tree = descent(TrainingSet(codes.astype(dtype), sizes, nominal, labels, 3, None))
        assert all(np.array_equal(tree[name], singly[name]) for name in singly)


@pytest.mark.parametrize("fraction", [0, 0.1])
def test_shared_splits_weigh_as_many_as_the_descents_through_them(fraction):
    model = MultiTreeClassifier(n_descents=40, min_weight_fraction_leaf=fraction)
    structure, through = model.fit(*oracles.random_table(3, n_rows=80))._model.structure, {0: 40}
    for node in range(structure.n_nodes):
        splits = structure.splits_of(node)
        assert not splits or sum(split.weight for split in splits) == through[node]
        assert len({split[:3] for split in splits}) == len(splits)
        through |= {child: split.weight for split in splits for child in split.children}
    assert len(structure.splits_of(0)) < 40


@GROWTHS
def test_no_leaf_is_lighter_than_asked(growth):
    X, y = oracles.random_table(4, n_rows=80)
    model = MultiTreeClassifier(growth=growth, min_weight_fraction_leaf=0.1).fit(X, y)
    assert min(len(rows) for _, rows in oracles.nodes_of(model, X).values()) == 8


def test_depth_is_limited():
    X, y = oracles.random_table(4, n_rows=80)
    model = MultiTreeClassifier(max_depth=2).fit(X, y)
    assert max(depth for depth, _ in oracles.nodes_of(model, X).values()) == 2


@pytest.mark.parametrize("gaps_are", [0, 1])
def test_missing_numbers_go_to_the_better_side(gaps_are):
    X, y = np.array([1, 2, 3, 4, np.nan, np.nan]).reshape(-1, 1), [0, 0, 1, 1, gaps_are, gaps_are]
    model = MultiTreeClassifier(random_splits=0).fit(X, y)
    assert (model.n_splits_, model.score(X, y)) == (1, 1)


def test_what_training_never_saw_goes_with_the_heavier_side():
    y = [0] * 3 + [1] * 5
    for values, new in (("aaabbbbb", "c"), ("bbbaaaaa", "c"), (y, np.nan), ([1 - v for v in y], np.nan)):
        model = MultiTreeClassifier().fit(pd.DataFrame({"x": list(values)}), y)
        assert model.predict(pd.DataFrame({"x": [new]})) == 1


def test_the_seed_alone_decides_the_model():
    X, y = oracles.random_table(2, n_rows=300)
    one, two, other = (
        MultiTreeClassifier(n_jobs=n, random_state=s).fit(X, y) for n, s in ((1, 1), (2, 1), (1, 2))
    )
    assert oracles.same_structure(one, two)
    assert np.array_equal(one.feature_importances_, two.feature_importances_)
    assert not oracles.same_structure(one, other)


def test_a_cluster_grows_the_same_model(cluster):
    X, y = oracles.random_table(2, n_rows=300)
    weights = np.arange(300) % 3
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream(cluster) as stream:
        remote = MultiTreeClassifier(n_descents=40, n_jobs=2).fit(X, y, weights)
    assert stream.data
    assert oracles.same_structure(remote, MultiTreeClassifier(n_descents=40).fit(X, y, weights))


@GROWTHS
@pytest.mark.parametrize("seed", range(4))
def test_integer_weights_equal_repeated_rows(growth, seed):
    X, y = oracles.random_table(seed, n_rows=60)
    weights = np.random.default_rng(seed).integers(4, size=60)
    repeated = np.repeat(np.arange(60), weights)
    weighted = MultiTreeClassifier(growth=growth).fit(X, y, weights)
    assert oracles.same_structure(
        weighted, MultiTreeClassifier(growth=growth).fit(X.iloc[repeated], y[repeated])
    )


@GROWTHS
@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1e300])
def test_weights_of_any_scale_grow_whole_trees(growth, scale):
    X, y = oracles.random_table(4, n_rows=60)
    weights = scale * np.random.default_rng(0).uniform(0.5, 1.5, 60)
    model, plain = (MultiTreeClassifier(growth=growth).fit(X, y, w) for w in (weights, None))
    assert model.score(X, y) >= plain.score(X, y) - 0.1


@GROWTHS
def test_wildly_uneven_weights_give_probabilities(growth):
    X, y = oracles.random_table(4, n_rows=60)
    model = MultiTreeClassifier(growth=growth).fit(X, y, 10.0 ** np.linspace(-320, 300, 60))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.feature_importances_).all()


@GROWTHS
def test_class_weights_move_the_prediction(growth):
    X, y = [[0]] * 4, ["a", "a", "a", "b"]
    assert MultiTreeClassifier(growth=growth, class_weight={"b": 4}).fit(X, y).predict([[0]]) == "b"


@GROWTHS
def test_importances_find_the_column_that_matters(growth):
    X = np.random.default_rng(0).random((300, 4))
    X[:, 3] = 1
    importances = MultiTreeClassifier(growth=growth).fit(X, X[:, 1] > 0.5).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[1] > 0.7
    assert importances[3] == 0
