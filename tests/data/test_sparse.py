"""Sparse tables, against their dense copies."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import opus
from opus.data import frames
from opus.data.table import fit_table


def matrix(seed, dtype=float):
    """With gaps, both signs, stored zeros, an empty column and a full one."""
    rng = np.random.default_rng(seed)
    values = rng.choice([-3, -1.5, 1, 1, 2, 7, 30, 31, 32, np.nan if dtype is float else 5], (120, 25))
    dense = np.where(rng.random(values.shape) < np.r_[0, 1, [0.08] * 23], values, 0).astype(dtype)
    X = sparse.csc_array(dense)
    X.data[::9] = 0
    return X


@pytest.mark.parametrize("dtype", [float, np.int8, bool])
@pytest.mark.parametrize("options", [{}, {"max_bins": 2}, {"categorical": [2, 3], "exclude": 4}])
def test_the_codes_are_those_of_the_dense_table(dtype, options):
    for seed in range(4):
        X, rng = matrix(seed, dtype), np.random.default_rng(seed)
        weights = [None, rng.integers(0, 3, 120), rng.random(120), X[:, [5]].toarray()[:, 0] != 0][seed]
        found, expected = (fit_table(form, weights=weights, **options) for form in (X, X.toarray()))
        assert found.sparse is not None and found.nbytes < expected.nbytes
        assert found.schema == expected.schema and np.array_equal(found.codes, expected.codes)
        assert np.array_equal(
            found.row_order(X[:, [1]].toarray()[:, 0] > 1), expected.row_order(X.toarray()[:, 1] > 1)
        )
        other = matrix(seed + 9, dtype)
        assert np.array_equal(found.schema.encode(other).codes, found.schema.encode(other.toarray()).codes)


def test_repeated_entries_add_up_and_the_matrix_stays_as_it_was():
    X = sparse.csc_array(([1.0, 2.0, 4.0], [7, 3, 7], [0, 3]), shape=(50, 1))
    assert fit_table(X).schema == fit_table(X.toarray()).schema
    assert X.indices.tolist() == [7, 3, 7]


def test_sparse_columns_of_pandas_stay_sparse_and_keep_their_names(monkeypatch):
    monkeypatch.setattr(frames, "FEW_CELLS", 0)
    rng = np.random.default_rng(0)
    dense = pd.get_dummies(rng.integers(0, 40, 300), prefix="item")
    dense["price"] = np.where(rng.random(300) < 0.1, rng.random(300), np.nan)
    X = dense.astype({name: pd.SparseDtype(dtype) for name, dtype in dense.dtypes.items()})
    X["shop"] = dense["shop"] = rng.choice(["north", "south"], 300)
    found, expected = fit_table(X), fit_table(dense)
    assert found.sparse is not None
    assert found.schema == expected.schema and np.array_equal(found.codes, expected.codes)
    assert opus.search(X, "item_3", max_length=2).rules == opus.search(dense, "item_3", max_length=2).rules


@pytest.mark.parametrize("options", [{"top_k": 4}, {"permutations": 9}, {"require": "x1 > 0"}])
def test_the_rules_are_those_of_the_dense_table(options):
    X, y = matrix(0), np.random.default_rng(1).random(120) < 0.4
    found, expected = (opus.search(form, y, max_length=2, **options) for form in (X.tocsr(), X.toarray()))
    assert found.rules == expected.rules


def test_encoding_makes_no_dense_copy():
    X = sparse.random(200_000, 200, density=0.0005, format="csr", random_state=np.random.default_rng(0))
    tracemalloc.start()
    fit_table(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 200 / 20


def test_a_dense_copy_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr("opus._util.memory.default_limit", lambda: 2048)
    with pytest.raises(MemoryError, match=r"dense codes of 120 rows of 25 columns need 2\.93 KiB"):
        fit_table(matrix(0)).for_trees()
