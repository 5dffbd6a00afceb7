"""Many values, classes, rows and threads."""

import copy
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor
from tests.multitree import oracles
from tests.support.engines import in_python
from tests.support.learners import scores

each_learner = pytest.mark.parametrize("learner", [MultiTreeClassifier, MultiTreeRegressor])


@each_learner
def test_very_many_values_are_not_peeled_one_by_one(learner, tmp_path):
    codes = np.arange(6000) % 600
    X, y = pd.DataFrame({"zip": [f"z{code}" for code in codes]}), codes % 3 // 2
    model = learner(n_descents=2, shrinkage=0).fit(X, y)
    assert max(depth for depth, _ in oracles.nodes_of(model, X).values()) == 33
    assert model.score(X, y) == 1
    new = pd.DataFrame({"zip": ["unseen", None, *X["zip"][:600]]})
    model.save(tmp_path / "model.json")
    assert np.array_equal(scores(opus.load(tmp_path / "model.json"), new), scores(model, new))
    if learner is MultiTreeRegressor:
        assert in_python(model.to_python(), new) == pytest.approx(model.predict(new))
        assert model.predict(new)[0] == pytest.approx((200 - 32) / (600 - 32))


def test_labels_need_no_table_of_all_scores(monkeypatch):
    monkeypatch.setattr("multitree.model._BLOCK_SCORES", 2**14)
    X = np.random.default_rng(0).random((10_000, 1))
    model = MultiTreeClassifier(n_descents=1).fit(X, (X[:, 0] * 100).astype(int))
    for method, copies in (model.predict, 0.2), (model.predict_proba, 1.2):
        tracemalloc.start()
        method(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < copies * 10_000 * 100 * 8


@each_learner
def test_blocks_and_threads_change_nothing_whatever_joblib_prefers(learner, monkeypatch):
    X, y = oracles.random_table(1, 100)
    model = learner(n_descents=4).fit(X, y)
    expected = scores(model, X)
    monkeypatch.setattr("multitree.model.BLOCK_ROWS", 7)
    with joblib.parallel_config(prefer="processes"):
        for n_jobs in 1, 2:
            assert np.array_equal(scores(model.set_params(n_jobs=n_jobs), X), expected)


@pytest.mark.parametrize("growth", ["descents", "openings"])
def test_a_warm_start_never_changes_a_structure_that_another_thread_may_be_reading(growth):
    X, y = oracles.random_table(1, 100)
    model = MultiTreeClassifier(growth=growth, n_descents=2, n_openings=2, warm_start=True).fit(X, y)
    reader, before = copy.copy(model), copy.deepcopy(model)
    model.set_params(n_descents=9, n_openings=9).fit(X, y)
    assert oracles.same_structure(reader, before) and model.n_nodes_ > before.n_nodes_
