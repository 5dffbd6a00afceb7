"""Searches on a real two-process Dask cluster."""

import os

import joblib
import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import opus
from opus._solve import subtrees
from opus._util.parallel import ordered_map
from tests.search.test_limits import ENDLESS, noise
from tests.support.interrupts import ctrl_c_in_search


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 20_000)
    rng = np.random.default_rng(0)
    return rng.integers(0, 3, (300, 12)), rng.random(300) < 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "max_consistent", "max_length": None},
        {"top_k": 2, "max_overlap": 0.5, "target": [False, True]},
        {"max_length": 2, "top_k": 3, "permutations": 12},
    ],
)
def test_results_equal_one_threads(cluster, table, options):
    expected = opus.search(*table, **options)
    with joblib.parallel_config(backend="dask"):
        assert opus.search(*table, n_jobs=-1, **options).rules == expected.rules


def test_a_worker_that_dies_midway_changes_nothing(cluster, table, tmp_path):
    marker, client_pid = tmp_path / "died", os.getpid()

    def objective(pos, neg):
        if os.getpid() != client_pid and not marker.exists():
            marker.touch()
            os._exit(1)
        return pos - neg

    expected = opus.search(*table, objective=objective, max_length=3, top_k=3)
    with joblib.parallel_config(backend="dask"):
        assert (
            opus.search(*table, objective=objective, max_length=3, top_k=3, n_jobs=2).rules == expected.rules
        )
    assert marker.exists()
    cluster.wait_for_workers(2, timeout=120)


def test_limits_and_ctrl_c_end_a_search_on_the_cluster(cluster):
    X, y = noise()
    with joblib.parallel_config(backend="dask"):
        assert opus.search(X, y, **ENDLESS, n_jobs=2, time_limit=0.5).stop_reason == "time_limit"
        with ctrl_c_in_search(delay=1) as caught:
            opus.search(X, y, **ENDLESS, n_jobs=2, time_limit=60)
        assert caught.value.result.stop_reason == "interrupted"
        assert ordered_map(lambda shared, item, stop: item, None, range(4), 2) == [0, 1, 2, 3]


def test_folds_on_the_cluster_may_ask_for_workers_themselves(cluster, table):
    model = opus.CoverClassifier(max_length=2, condition_cost=0.2, n_jobs=2)
    expected = cross_val_score(model, *table, cv=2)
    with joblib.parallel_config(backend="dask"):
        assert cross_val_score(model, *table, cv=2, n_jobs=2).tolist() == expected.tolist()


def test_shared_data_reaches_each_worker_once(cluster):
    def identify(shared, item, stop):
        return os.getpid(), shared.setdefault("first item", item)

    with joblib.parallel_config(backend="dask"):
        copies = set(ordered_map(identify, {}, range(30), 2))
    pids = {pid for pid, _ in copies}
    assert len(copies) == len(pids) and os.getpid() not in pids


def test_an_error_on_a_worker_reaches_the_caller(cluster):
    with joblib.parallel_config(backend="dask"), pytest.raises(ZeroDivisionError):
        ordered_map(lambda shared, item, stop: shared / item, 1, [1, 0], 2)
