"""Every sort of model survives its file and pickle, and its exports predict as it does."""

import pickle

import numpy as np
import pytest

import opus
from tests.modelfiles.samples import ALL_SORTS, fitted, lasting_lines, new_rows, table
from tests.support.engines import in_duckdb, in_python, in_sqlite
from tests.support.learners import scores


def assert_same(copy, model):
    X = new_rows()
    assert type(copy) is type(model)
    assert lasting_lines(str(copy)) == lasting_lines(str(model))
    assert copy.predict(X).dtype == model.predict(X).dtype
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    np.testing.assert_array_equal(scores(copy, X), scores(model, X))


@pytest.mark.parametrize("sort", ALL_SORTS)
def test_a_loaded_model_is_the_saved_one(sort, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    fitted(sort).save(first)
    loaded = opus.load(first)
    assert_same(loaded, fitted(sort))
    loaded.save(second)
    assert second.read_bytes() == first.read_bytes()


@pytest.mark.parametrize("sort", ALL_SORTS)
def test_pickle(sort):
    assert_same(pickle.loads(pickle.dumps(fitted(sort))), fitted(sort))


@pytest.mark.parametrize("sort", ["cover", "cover-ordered", "archetype"])
def test_exports_reproduce_predict(sort):
    model = fitted(sort)
    for X in (table(0, 200)[0], new_rows()):
        expected = model.predict(X).tolist()
        assert len(set(expected)) == 3
        assert in_sqlite(model.to_sql("sqlite"), X) == expected
        assert in_duckdb(model.to_sql("duckdb"), X) == expected
        assert in_python(model.to_python(), X) == expected
