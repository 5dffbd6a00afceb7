"""Columns that number the rows are left out or flagged; measurements are not."""

import uuid

import numpy as np
import pandas as pd
import pytest

import opus
from multitree import MultiTreeClassifier
from opus.data.table import fit_table

ROWS = np.arange(1, 101)


def verdict(name, values, **options):
    schema = fit_table({name: values, "other": np.arange(len(values)) % 3}, **options).schema
    assert all(repr(name) in note for note in schema.notes)
    return "left out" if schema.columns[0].n_codes == 1 else "flagged" if schema.notes else "kept"


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        *((name, ROWS, "left out") for name in ("id", "PassengerId", "Unnamed: 0", "Sl. No.", "RowNumber")),
        ("customer_id", ROWS * 7919.0, "left out"),
        ("ID", ROWS[ROWS % 5 > 0], "left out"),
        ("key", pd.Categorical(ROWS), "left out"),
        ("key", [uuid.UUID(int=int(row)) for row in ROWS], "left out"),
        ("column_1", ROWS[ROWS % 5 > 0], "flagged"),
        ("patient", ROWS + 1000, "flagged"),
        ("x", ROWS, "kept"),
        ("dose", ROWS * 2, "kept"),
        ("week number", ROWS[:52], "kept"),
        ("name", [f"n{row}" for row in ROWS[:30]], "flagged"),
        ("built", ROWS + 1920, "kept"),
        ("x", ROWS / 10, "kept"),
        ("paid", ROWS * 7, "kept"),
        ("price index", ROWS * 7, "kept"),
        ("store_id", ROWS % 30, "kept"),
        ("id", ROWS[:10], "kept"),
        ("day", pd.date_range("2020-01-01", periods=100), "kept"),
    ],
)
def test_verdicts_ignore_the_order_of_rows(name, values, expected):
    shuffled = pd.Series(values).sample(frac=1, random_state=0)
    assert verdict(name, values) == verdict(name, shuffled) == expected


def test_class_weights_hide_nothing_and_naming_keeps():
    assert verdict("id", ROWS, weights=np.where(ROWS > 50, 0.6, 7.5)) == "left out"
    assert verdict("id", ROWS, categorical="id") == "kept"


@pytest.mark.filterwarnings("ignore:column 'id' was left out")
def test_no_learner_sees_the_identifier():
    X, y = pd.DataFrame({"id": ROWS, "x": ROWS % 5 + (ROWS > 50)}), ROWS > 50
    result = opus.search(X, y)
    assert "'id' was left out" in result.notes[0] and result.rules[0].conditions[0].column == "x"
    assert opus.search(X, y, require="id > 70").rules[0].pos == 30
    for model in (opus.CoverClassifier(), MultiTreeClassifier(random_state=0)):
        assert (model.fit(X, y).predict(X) == model.predict(X.assign(id=0))).all()
