import numpy as np
import pandas as pd
import pytest
from sklearn.utils import estimator_checks

from multitree import MultiTreeRegressor
from multitree._engine.descent import Descent
from multitree._engine.settings import SplitSettings
from multitree._engine.training import TrainingSet
from opus._util.parallel import stop_flag
from tests.multitree import oracles
from tests.support.engines import in_duckdb, in_python, in_sqlite


def table(seed, n_rows=60):
    X, y = oracles.random_table(seed, n_rows)
    return X, y + np.random.default_rng(seed).normal(0, 0.5, n_rows)


@estimator_checks.parametrize_with_checks([MultiTreeRegressor(n_descents=8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names():
    estimator_checks.check_dataframe_column_names_consistency("Regressor", MultiTreeRegressor(n_descents=2))


@pytest.mark.parametrize("seed", range(5))
def test_with_every_column_and_cut_a_descent_takes_the_least_squared_error(seed):
    X, y = table(seed, 40)
    model = MultiTreeRegressor(n_descents=1, max_features=None, random_splits=0).fit(X, y)
    nodes, gains = oracles.nodes_of(model, X), np.zeros(X.shape[1])

    def error(parts):
        return sum(len(part) * y[part].var() for part in parts)

    for node, (_, rows) in nodes.items():
        errors = list(map(error, oracles.two_way_splits(X, rows))) if len(rows) >= 4 else []
        splits = model._model.structure.splits_of(node)
        assert len(splits) == bool(errors)
        for split in splits:
            assert error(nodes[child][1] for child in split.children) == pytest.approx(min(errors))
            gains[split.column] += error([rows]) - min(errors)
    np.testing.assert_allclose(model.feature_importances_, gains / gains.sum(), atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 16, 17, 3000])
def test_every_way_of_summing_grows_the_same_tree(n_rows):
    """More codes than occur turn lanes into marks, and marks into sorting."""
    random = np.random.default_rng(n_rows)
    codes = np.array([random.integers(n, size=n_rows) for n in (3, 18, 250)], np.uint8)
    y, trees = codes[0] + (codes[2] > 99) + random.random(n_rows), []
    for dtype, n_codes in (np.uint8, [3, 18, 250]), (np.uint16, [999] * 3), (np.uint32, [70_000] * 3):
        data = TrainingSet(codes.astype(dtype), n_codes, [False] * 3, y, None, None)
        trees.append(Descent(data, SplitSettings(2, 0.5, 99, 2, 0), 5).run(stop_flag())[0].to_arrays())
    assert all(np.array_equal(tree[name], trees[0][name]) for tree in trees for name in tree)


@pytest.mark.parametrize("shrinkage", [0, 7.5])
@pytest.mark.parametrize("seed", range(3))
def test_predictions_follow_the_definition(seed, shrinkage):
    (X, y), weights = table(seed), np.random.default_rng(seed).integers(1, 4, 60)
    model = MultiTreeRegressor(n_descents=5, shrinkage=shrinkage).fit(X, y, weights)
    new = oracles.strangers(X, seed)
    np.testing.assert_allclose(model.predict(new), oracles.shrunk(model, X, y, weights, new), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_integer_weights_equal_repeated_rows_in_any_order(seed):
    (X, y), random = table(seed), np.random.default_rng(seed)
    weights = random.integers(4, size=60)
    repeated = random.permutation(np.repeat(np.arange(60), weights))
    weighted, plain = MultiTreeRegressor().fit(X, y, weights), MultiTreeRegressor(n_jobs=2)
    assert oracles.same_structure(weighted, plain.fit(X.iloc[repeated], y[repeated], groups=False))
    assert weighted.shrinkage_ == plain.shrinkage_


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e90, 0), (1, 1e9)])
def test_the_targets_unit_and_origin_do_not_matter(scale, shift):
    X, y = np.arange(200.0).reshape(-1, 1), np.arange(200) // 50
    model = MultiTreeRegressor(n_descents=4, shrinkage=0, min_samples_split=2).fit(X, y * scale + shift)
    for fitted in model, model.archetype(X):
        np.testing.assert_allclose((fitted.predict(X) - shift) / scale, y, atol=1e-5)


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, np.nan], "missing"), ([1, np.inf], "infinit"), ([1, 1e200], "rescale"), (["a", "b"], "number")],
)
def test_a_bad_target_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        MultiTreeRegressor().fit([[0], [1]], y)


def test_a_constant_target_prints_what_it_predicts():
    model = MultiTreeRegressor().fit([[0], [1], [2]], [0.1] * 3)
    assert str(model).endswith("all rows: 0.1 (3 rows)")
    assert model.archetype([[5]]).fidelity_ == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_whole_ensemble_is_exported(seed):
    X, y = table(seed)
    model, new = MultiTreeRegressor(n_descents=12, shrinkage=seed).fit(X, y), oracles.strangers(X, seed)
    expected = pytest.approx(model.predict(new), abs=1e-12)
    assert in_python(model.to_python(), new) == expected
    assert in_sqlite(model.to_sql("sqlite"), new) == expected
    assert in_duckdb(model.to_sql("duckdb"), new) == expected


def test_whole_answers_do_not_overflow_in_sql():
    X = pd.DataFrame({"a": [0, 1] * 4})
    model = MultiTreeRegressor(n_descents=3, shrinkage=0).fit(X, X["a"] * 2e9)
    assert in_duckdb(model.to_sql("duckdb"), X[:2]) == [0, 2e9]


def test_the_archetype_knows_which_column_was_the_target():
    X, y = table(0)
    tree = MultiTreeRegressor(n_descents=2).fit(X.assign(y=y), "y").archetype(X, max_leaves=3)
    assert np.array_equal(tree.predict(X.assign(y=y)), tree.predict(X))


def test_too_large_an_export_is_refused(monkeypatch):
    monkeypatch.setattr("multitree._output.export.MAX_LEAVES", 11)
    X = np.arange(40).reshape(-1, 1)
    with pytest.raises(ValueError, match=r"12 leaves.*archetype"):
        MultiTreeRegressor(n_descents=3, max_depth=2, random_splits=0).fit(X, X[:, 0]).to_sql("sqlite")


def test_explain_gives_each_column_its_part():
    X = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 0, 1, 1] * 10, "c": 1}, index=range(5, 45))
    parts = MultiTreeRegressor(shrinkage=0).fit(X, 3 * X["a"] - 8 * X["b"]).explain(X)
    expected = {"prediction": 3.0 * X["a"] - 8 * X["b"], "base": -2.5, "a": 3 * X["a"] - 1.5}
    pd.testing.assert_frame_equal(parts, pd.DataFrame({**expected, "b": 4.0 - 8 * X["b"], "c": 0.0}))
    X, y = table(1)
    parts = MultiTreeRegressor(shrinkage=3).fit(X, y).explain(oracles.strangers(X, 0))
    np.testing.assert_allclose(parts.pop("prediction"), parts.sum(axis=1), atol=1e-12)


def test_a_warm_start_equals_one_fit():
    X, y = table(1)
    stepwise = MultiTreeRegressor(n_descents=3, warm_start=True).fit(X, y).set_params(n_descents=9).fit(X, y)
    assert np.array_equal(stepwise.predict(X), MultiTreeRegressor(n_descents=9).fit(X, y).predict(X))


def test_a_simple_concept_gives_its_own_tree():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(20, 60, 600), "job": random.choice(list("abc"), 600)})
    y = np.where(X["age"] > 40, 10 + 5 * (X["job"] == "b"), 0)
    tree = MultiTreeRegressor(n_descents=8).fit(X, y).archetype(X)
    assert sorted(set(tree.explain(X)["reason"])) == [
        "age <= 40",
        "age > 40 and job != b",
        "age > 40 and job = b",
    ]
    assert [rule.mean for rule in tree.rules_] == pytest.approx([0, 15, 10])


@pytest.mark.parametrize("seed", range(3))
def test_the_archetype_is_as_reported_and_exported(seed):
    X, y = table(seed, 120)
    model, new = MultiTreeRegressor(n_descents=8).fit(X, y), oracles.strangers(X, seed)
    tree = model.archetype(X, max_leaves=9)
    assert 2 < len(tree.rules_) == tree.n_leaves_ <= 9
    assert tree.fidelity_ == pytest.approx(tree.score(X, model.predict(X)))
    leaves = pd.Series(model.predict(X)).groupby(tree.explain(X)["rule"])
    figures = np.column_stack([leaves.size(), leaves.mean(), leaves.std(ddof=0)])
    np.testing.assert_allclose([(r.pos, r.mean, r.std) for r in tree.rules_], figures, atol=1e-7)
    assert in_python(tree.to_python(), new) == tree.predict(new).tolist()
    assert in_duckdb(tree.to_sql("duckdb"), new) == tree.predict(new).tolist()
    assert in_sqlite(tree.to_sql("sqlite"), new) == pytest.approx(tree.predict(new), rel=1e-15)
