"""Columns that are encoded and packed on threads give what one thread gives."""

import threading

import numpy as np
import pandas as pd
import pytest

import opus
from opus._core import packing
from opus._util import parallel
from opus.data import table


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setattr(parallel, "LONG_COLUMN", 100)
    rng, n_rows = np.random.default_rng(0), 3000
    X = pd.DataFrame({f"x{i}": rng.normal(size=n_rows) for i in range(8)})
    X.insert(1, "id", [f"row {i}" for i in range(n_rows)])
    X.insert(3, "listed", pd.Categorical(rng.integers(0, 300, n_rows)))
    X.insert(5, "constant", 1)
    X["text"] = rng.choice(["a", "b", None], n_rows)
    X["y"] = rng.random(n_rows) < np.where((X["x7"] > 0) & (X["text"] != "a"), 0.7, 0.2)
    return X[["y", *X.columns[:-1]]]


def test_threads_give_the_same_table_and_rules(data, monkeypatch):
    one, three = (table.fit_table(data, exclude="x2", n_jobs=n_jobs) for n_jobs in (1, 3))
    assert one.schema == three.schema
    assert np.array_equal(one.codes, three.codes)
    expected, seen = opus.search(data, "y", max_length=2, top_k=5), set()

    def watch(module, name):
        function = getattr(module, name)

        def watched(*arguments):
            seen.add((name, threading.current_thread() is threading.main_thread()))
            return function(*arguments)

        monkeypatch.setattr(module, name, watched)

    watch(packing, "pack_column")
    watch(table, "as_column")
    found = opus.search(data, "y", max_length=2, top_k=5, n_jobs=3)
    assert found.to_frame().equals(expected.to_frame())
    assert seen == {("pack_column", False), ("as_column", False)}


def test_the_first_bad_column_is_named_and_no_thread_is_left(data):
    before = threading.active_count()
    with pytest.raises(ValueError, match="x4"):
        opus.search(data.astype({"x4": complex, "x5": complex}), "y", n_jobs=3)
    assert threading.active_count() <= before


def test_a_time_limit_stops_the_packing_threads(data):
    before = threading.active_count()
    assert opus.search(data, "y", time_limit=1e-9, n_jobs=3).stop_reason == "time_limit"
    assert threading.active_count() <= before
