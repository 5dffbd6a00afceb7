"""Everything that takes a table takes a scan and a Dask frame, with the same result."""

import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.model_selection import cross_val_score

import multitree
import opus
from tests.support.large import events

TABLE = events(300).drop(columns="token").fillna({"amount": 0})
LEARNERS = [
    opus.CoverClassifier(max_length=2, condition_cost=0.2),
    opus.RuleBoostClassifier(max_conditions=4, slopes=True),
    opus.RuleBoostRegressor(max_conditions=4),
    opus.RuleFeatures(2, max_length=2),
    multitree.MultiTreeClassifier(n_descents=3, random_state=0),
    multitree.MultiTreeRegressor(n_descents=3, random_state=0),
]


@pytest.fixture(params=["scan", "dask"])
def lazy(request, tmp_path):
    if request.param == "dask":
        return dd.from_pandas(TABLE, 3)
    TABLE.to_parquet(tmp_path / "events.parquet")
    return opus.scan(tmp_path)


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_learners(lazy, learner):
    outcome = "amount" if is_regressor(learner) else "label"
    X = TABLE.drop(columns=[outcome, "weight"])
    expected = clone(learner).fit(X, TABLE[outcome], TABLE["weight"])
    found = clone(learner).fit(lazy, outcome, "weight")
    use = "predict" if hasattr(learner, "predict") else "transform"
    assert str(found) == str(expected)
    assert np.array_equal(getattr(found, use)(lazy), getattr(expected, use)(X))
    if hasattr(learner, "archetype"):
        assert str(found.archetype(lazy)) == str(expected.archetype(X))


def test_segments(lazy):
    found, expected = (opus.segments(table, "label", top_k=2, exclude="weight") for table in (lazy, TABLE))
    assert len(expected) and str(found) == str(expected)


def test_a_scan_is_split_into_folds(tmp_path):
    TABLE.drop(columns="label").to_parquet(tmp_path / "events.parquet")
    tables = opus.scan(tmp_path), TABLE.drop(columns="label")
    found, expected = (
        cross_val_score(LEARNERS[0], X, TABLE["label"], cv=2, error_score="raise") for X in tables
    )
    assert found.tolist() == expected.tolist()
