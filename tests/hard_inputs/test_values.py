"""Values and types that break rule and tree learners."""

import copy
import json
import math
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import opus
from tests.support.learners import each_classifier, each_learner, each_learner_with_cuts, fit, scores

THRESHOLDS = {
    "tiny": np.array([-3e-9, -1e-9, 2e-9, 5e-9]),
    "scaled down": np.array([1.1, 1.2, 1.3, 1.4]) * 1e-12,
    "scaled up": np.array([1.1, 1.2, 1.3, 1.4]) * 1e12,
    "neighbours": np.array([0.1, 0.3, math.nextafter(0.3, 1), 0.7]),
    "past 2**53": np.array([1, 2**53, 2**53 + 1, 2**60]),
    "infinity above": np.array([-np.inf, 3.5, np.inf, np.inf]),
    "infinity below": np.array([-np.inf, -np.inf, -3.5, np.inf]),
    "float32": np.array([0.05, 0.1, 0.2, 0.3], dtype=np.float32),
    "float32 neighbours": np.array([0, 0.1, np.nextafter(*np.float32([0.1, 1])), 1], dtype=np.float32),
}


def in_sqlite(expression, X):
    """The value of a SQL expression in each row of a frame."""
    with closing(sqlite3.connect(":memory:")) as database:
        names = ", ".join('"{}"'.format(str(name).replace('"', '""')) for name in X.columns)
        database.execute(f"CREATE TABLE t ({names})")
        rows = zip(*(X[name].tolist() for name in X.columns), strict=True)
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * X.shape[1])})", rows)
        return [value for (value,) in database.execute(f"SELECT {expression} FROM t ORDER BY rowid")]


@pytest.mark.parametrize("case", THRESHOLDS)
def test_printed_sql_and_stored_rule_agree(case):
    X, y = pd.DataFrame({"x": THRESHOLDS[case]}), [0, 0, 1, 1]
    result = opus.search(X, y, 1)
    (condition,) = result.rules[0].conditions
    assert result.rules[0].covers(X).tolist() == y == in_sqlite(result.rules[0].to_sql("sqlite"), X)
    assert [eval(str(condition), {"x": x}) for x in X["x"].tolist()] == y
    json.loads(result.to_json(), parse_constant=pytest.fail)


@pytest.mark.parametrize("case", THRESHOLDS)
@each_classifier
def test_classifiers_separate_any_two_values(name, case, tmp_path):
    X, y = pd.DataFrame({"x": np.tile(THRESHOLDS[case], 5)}), [0, 0, 1, 1] * 5
    model = fit(name, X, y)
    model.save(tmp_path / "model.json")
    json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)
    assert model.predict(X).tolist() == y == opus.load(tmp_path / "model.json").predict(X).tolist()
    readable = model.archetype(X) if hasattr(model, "archetype") else model
    assert in_sqlite(readable.to_sql("sqlite"), X) == y


def test_a_fraction_of_support_is_not_rounded_up():
    y = np.arange(100) < 7  # 0.07 * 100 is a little over 7
    rule = opus.search({"x": y}, y, min_support=0.07).rules[0]
    assert (rule.pos, rule.neg) == (7, 0)


LABELS = {
    "text": np.array(["yes", "no"]),
    "signs": np.array([1, -1]),
    "gaps": np.array([10, 3]),
    "boolean": np.array([True, False]),
    "categorical": pd.Categorical(["b", "a"], categories=["unused", "b", "a"]),
}


@pytest.mark.parametrize("case", LABELS)
@each_classifier
def test_labels_come_back(name, case):
    X, y = [[0], [1]] * 10, LABELS[case][[0, 1] * 10]
    model = fit(name, X, y)
    assert repr(model.predict(X).tolist()) == repr(y.tolist())
    assert model.classes_.tolist() == sorted(LABELS[case].tolist())
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


@pytest.mark.parametrize("case", LABELS)
def test_the_target_comes_back(case):
    target = LABELS[case].tolist()[1]
    rule = opus.search([[0], [1]], LABELS[case], target).rules[0]
    assert rule.target == target and rule.covers([[0], [1]]).tolist() == [False, True]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@each_learner
def test_a_missing_label_names_the_rows(name, gap):
    with pytest.raises(ValueError, match=r"missing.* rows 1, 3"):
        fit(name, [[0], [1], [2], [3]], [1, gap, 0, gap])


def people(n_rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "member": rng.choice(np.array([True, False, None]), n_rows),
            "visits": rng.choice([0, 1, 2, 5, np.nan], n_rows),
            "spend": rng.choice([0.25, 1.5, 9.75, np.nan], n_rows),
            "city": pd.Series(rng.choice(np.array(["Oslo", "Lima", "Pune", None]), n_rows), dtype=object),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9, n_rows) * 70, "D"),
        }
    )
    y = ((X["city"] == "Oslo") & (X["joined"] > "2020-06-01")) | (X["member"].isna() & (X["spend"] > 1))
    return X, (y ^ (rng.random(n_rows) < 0.05)).to_numpy(int)


@each_learner
def test_one_model_from_all_dtypes(name):
    X, y = people()
    model = fit(name, X, y)
    nullable = X.astype({"member": "boolean", "visits": "Int64", "spend": "Float64", "city": "string"})
    arrow = pa.Table.from_pandas(nullable)
    forms = [nullable, X.astype({"city": "category", "spend": "float32"}), X.astype(object)]
    for form in [*forms, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(arrow)]:
        before = copy.deepcopy(form)
        other = fit(name, form, y)
        assert str(other) == str(model)
        assert np.array_equal(scores(other, X), scores(model, form))
        assert form.equals(before)


@each_learner
def test_one_model_from_all_layouts(name):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (80, 4)).astype(float)
    y, weights = (X[:, 0] + X[:, 1] > 4).astype(int), rng.integers(1, 3, 80).astype(float)
    expected = scores(fit(name, X.copy(), y.copy(), weights.copy()), X)
    for arrange in (np.array, np.asfortranarray, lambda array: np.repeat(array[::-1], 2, axis=0)[::-2]):
        arrays = [arrange(array) for array in (X, y, weights)]
        for array in arrays:
            array.flags.writeable = False
        assert np.array_equal(scores(fit(name, *arrays), arrays[0]), expected)


@each_learner
def test_categories_are_matched_by_value(name):
    X, y = people()
    model = fit(name, X.astype({"city": "category"}), y)
    X = X[:12].assign(city=["Pune", "Oslo", "Rome", None] * 3)
    expected = scores(model, X)
    reordered = X.astype({"city": pd.CategoricalDtype(["Rome", "Pune", "Oslo"])})
    assert np.array_equal(scores(model, reordered), expected)
    assert np.array_equal(scores(model, X.replace({"city": {"Rome": "Kyiv"}})), expected)
    for row in range(len(X)):
        alone = pd.DataFrame([X.iloc[row].to_dict()]).astype({"city": "category"})
        assert np.array_equal(scores(model, alone), expected[row : row + 1])


@pytest.mark.parametrize("name", ["search", "cover", "multitree"])
def test_an_identifier_gets_no_bitsets(name, recwarn):
    y = np.arange(100_000) % 2
    X = pd.DataFrame({"customer": np.arange(100_000).astype(str), "flag": y == 1})
    tracemalloc.start()
    try:
        model = opus.search(X, y, 1) if name == "search" else fit(name, X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # a bitset for each value would take 1,250 MB
    assert "'customer' was left out" in " ".join([str(model), *(str(note.message) for note in recwarn)])


@each_learner_with_cuts
def test_missing_is_a_signal(name):
    X, y = np.array([[7], [np.nan]] * 10), [0, 1] * 10
    assert fit(name, X, y).predict(X).tolist() == y


def test_the_rule_is_missing():
    rule = opus.search({"x": [7, np.nan, 7, np.nan]}, [0, 1, 0, 1], 1).rules[0]
    assert rule.conditions == (opus.Condition("x", "is missing"),)


@pytest.mark.parametrize("column", ["a=b", "class", "2nd", "kg (net)", "größe", "o'clock", '"x"', "", 5])
@each_learner
def test_names_are_opaque(name, column):
    X, y = pd.DataFrame({column: ["it's", "no"] * 10}), [1, 0] * 10
    model = fit(name, X, y)
    assert model.predict(X).tolist() == y
    if name == "search":
        model = model.rules_[0]
    elif hasattr(model, "archetype"):
        model = model.archetype(X)
    assert str(column) in str(model) and in_sqlite(model.to_sql("sqlite"), X) == y
    namespace = {}
    exec(model.to_python(name="decide"), namespace)
    assert [namespace["decide"](row) for row in X.to_dict("records")] == y


@each_learner
def test_two_names_alike(name):
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        fit(name, pd.DataFrame([[0, 1], [1, 0]], columns=["a", "a"]), [0, 1])
