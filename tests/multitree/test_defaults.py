"""What a fitted multi-tree keeps, and what does not sway it."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor
from multitree._engine.codes import recode, reduce
from multitree._engine.thresholds import with_best_cuts
from opus.data.frames import as_frame
from opus.data.table import fit_table
from tests.multitree import oracles
from tests.support.learners import scores

each_learner = pytest.mark.parametrize("learner", [MultiTreeClassifier, MultiTreeRegressor])


@each_learner
def test_files_and_pickles_hold_only_the_values_that_splits_name(learner, tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"email": [f"p{i}@example.com" for i in random.integers(60, size=600)]})
    X["plan"] = random.choice(["basic", "secret-1", "secret-2"], 600)
    X["salary"] = random.choice([123_450, 123_451, 123_452], 600)
    y = (X["plan"] == "basic") * 1
    model = learner(n_descents=2, max_features=None, random_splits=0, warm_start=True).fit(X, y)
    for each in model, model.archetype(X):
        each.save(path := tmp_path / "model.json")
        for held in path.read_bytes(), pickle.dumps(each), each.to_dot().encode():
            assert b"basic" in held and b"example.com" not in held and b"secret" not in held
        assert b"12345" not in path.read_bytes().partition(b'"structure"')[0]
        assert np.array_equal(scores(opus.load(path), X), scores(each, X))
    assert pickle.loads(pickle.dumps(model)).set_params(n_descents=4).fit(X, y).n_descents_ == 4


@pytest.mark.parametrize("growth", ["descents", "openings"])
@pytest.mark.parametrize("seed", range(4))
def test_a_reduced_schema_changes_no_prediction(growth, seed, monkeypatch):
    X, y = oracles.random_table(seed, 25)
    model = MultiTreeClassifier(growth=growth, n_descents=2, n_openings=2)
    reduced = copy.copy(model).fit(X, y)
    monkeypatch.setattr("multitree.ensemble.reduce", lambda structure, schema: schema)
    whole, new = model.fit(X, y), oracles.strangers(X, seed)
    assert np.array_equal(reduced.predict_proba(new), whole.predict_proba(new))
    structure, schema = copy.copy(whole._model.structure), whole._model.schema
    recode(structure, reduce(structure, schema), schema)
    np.testing.assert_equal(structure.to_arrays(), whole._model.structure.to_arrays())


@each_learner
@pytest.mark.parametrize("column", ["age", "salary"])
def test_a_step_is_cut_at_its_threshold(learner, column):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(1800, 8000, 3000) / 100, "salary": random.normal(47, 9, 3000)})
    y = (X[column] > 47).to_numpy() * 1
    tree = learner(n_descents=4).fit(X, y).archetype(X, max_leaves=2)
    assert tree.n_leaves_ == 2 and (tree.predict(X).round() == y).all()


@pytest.mark.parametrize("n_classes", [2, None])
def test_moved_cuts_and_codes_agree_in_dense_and_sparse_tables(n_classes):
    random = np.random.default_rng(0)
    X = random.random((8000, 2)) * (random.random((8000, 2)) < 0.15)
    y = ((X[:, 0] > 0.3123) & (X[:, 0] <= 0.7456)) * 1
    for frame in as_frame(X), as_frame(sparse.csc_array(X)):
        before = fit_table(frame, max_bins=20)
        table = with_best_cuts(before, frame, y, n_classes, None)
        assert np.array_equal(table.codes, table.schema.encode(X).codes)
        assert table.schema.columns[1] == before.schema.columns[1]
        assert pd.Series(y).groupby(table.codes[0]).nunique().max() == 1


@each_learner
def test_the_scale_of_survey_weights_decides_nothing(learner):
    X, y = oracles.random_table(0, 200)
    weights = np.random.default_rng(0).integers(800, 4000, 200)
    large, small = (learner(n_descents=4).fit(X, y, w) for w in (weights, weights / 2048))
    assert oracles.same_structure(large, small) and large.shrinkage_ == small.shrinkage_


def test_edits_are_refused():
    X, y = oracles.random_table(0, 60)
    model = MultiTreeClassifier(n_descents=2).fit(X, y)
    tree = model.archetype(X)
    for owner, name in (model, "classes_"), (model, "shrinkage_"), (tree, "classes_"), (tree, "rules_"):
        with pytest.raises(AttributeError):
            setattr(owner, name, getattr(owner, name))
    with pytest.raises(TypeError, match="read-only"):
        tree.rules_.pop()
    with pytest.raises(ValueError, match="read-only"):
        model.classes_[0] = 9


def test_rules_and_reasons_hold_for_blanks_and_unknown_levels():
    levels = ["s", "m", "l", "xl"]
    X = pd.DataFrame({"size": pd.Categorical(levels * 50, levels, ordered=True), "x": np.arange(200) % 7})
    tree = MultiTreeClassifier(n_descents=4).fit(X, (X["size"] > "m") & (X["x"] > 2)).archetype(X)
    for new in X.assign(x=np.nan), X.assign(size="huge"):
        decided = np.argmax([rule.covers(new) for rule in tree.rules_], axis=0)
        assert [tree.rules_[i].target for i in decided] == tree.predict(new).tolist()
    reasons = tree.explain(X.assign(x=np.nan))["reason"]
    assert (
        all("or missing" in reason for reason in reasons if "x " in reason)
        and reasons.str.contains("x ").any()
    )
