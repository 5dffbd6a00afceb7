import json
import pickle
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from opus.data import table as table_module
from opus.data.labels import check_weights, encode_labels, numeric_target
from opus.data.schema import NominalColumn, Schema
from opus.data.table import fit_table


def mixed(rng, n_rows):
    return pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows)),
            "ties": rng.geometric(0.2, n_rows) * (rng.random(n_rows) < 0.5),
            "text": rng.choice(np.array([*"abcdefghij", None]), n_rows),
            "id": [f"row {row}" for row in range(n_rows)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )


@pytest.mark.parametrize("seed", range(20))
def test_integer_weights_equal_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    X = mixed(rng, rng.integers(10, 150))
    weights = rng.integers(0, rng.integers(2, 6), len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    max_bins = rng.integers(1, 12)
    weighted = fit_table(X, weights=weights, max_bins=max_bins)
    repeated = fit_table(X.iloc[rows], max_bins=max_bins)
    assert weighted.schema == repeated.schema
    assert np.array_equal(weighted.codes[:, rows], repeated.codes)
    assert (weighted.codes.max(axis=1) < [column.n_codes for column in weighted.schema.columns]).all()


@pytest.mark.parametrize("seed", range(10))
def test_row_order_shapes_nothing(seed):
    rng = np.random.default_rng(seed)
    X, order, weights = mixed(rng, 120), rng.permutation(120), rng.choice([0.1, 0.2, 0.3], 120)
    for first, second in ((None, None), (weights, weights[order])):
        table = fit_table(X, weights=first, max_bins=5)
        shuffled = fit_table(X.iloc[order], weights=second, max_bins=5)
        assert table.schema == shuffled.schema and np.array_equal(table.codes[:, order], shuffled.codes)


def test_categorical_takes_names_positions_or_all():
    X = pd.DataFrame({"a": [1.0, 2.5], "b": [1, 2], "c": [3, 4]})
    for categorical, expected in (
        (None, ""),
        ("b", "b"),
        (["a", 2], "ac"),
        (np.array([1]), "b"),
        ("all", "abc"),
    ):
        columns = fit_table(X, categorical=categorical).schema.columns
        assert "".join(column.name for column in columns if isinstance(column, NominalColumn)) == expected
    assert repr(columns[0].values) == "(1, 2.5)"
    with pytest.raises(ValueError, match="no column 'd'; the columns are 'a', 'b', 'c'"):
        fit_table(X, categorical=["d"])
    with pytest.raises(TypeError, match="True or False"):
        fit_table(X, categorical=[True, False, False])


@pytest.mark.parametrize("max_bins", [0, -1, 2.5, "all", True])
def test_bad_max_bins(max_bins):
    with pytest.raises(ValueError, match="max_bins"):
        fit_table([[1]], max_bins=max_bins)


@pytest.mark.parametrize(
    ("n_values", "n_rows", "options", "left_out"),
    [
        (50, 50, {}, False),
        (51, 51, {}, True),
        (200, 400, {}, False),
        (200, 400, {"weights": np.full(400, 1 / 400)}, False),
        (201, 400, {}, True),
        (400, 400, {"categorical": "x"}, False),
        (400, 400, {"categorical": "all"}, True),
        (10_001, 30_000, {}, True),
    ],
)
def test_identifiers(n_values, n_rows, options, left_out):
    table = fit_table({"x": [f"v{row % n_values}" for row in range(n_rows)]}, **options)
    assert table.schema.columns[0].n_codes == (1 if left_out else n_values + 1)
    assert ["'x'" in note for note in table.schema.notes] == [True] * left_out
    assert table.codes.any() != left_out
    assert table.schema.encode({"x": ["new"]}).codes.any() != left_out


def test_a_glance_at_the_first_rows_changes_nothing(monkeypatch):
    X = mixed(np.random.default_rng(0), 2000).set_index(np.arange(2000)[::-1] / 2)
    monkeypatch.setattr(table_module, "MANY_VALUES", 60)
    weights = np.arange(2000) > 1950
    expected = [fit_table(X).schema, fit_table(X, weights=weights).schema]
    monkeypatch.setattr(table_module, "GLANCE", 180)
    assert [fit_table(X).schema, fit_table(X, weights=weights).schema] == expected
    assert [schema.columns[schema.position("id")].n_codes for schema in expected] == [1, 50]


def test_a_mixture_of_numbers_and_text_gets_a_note():
    X = {"x": [1.5, "?", 3]}
    assert fit_table(X).schema.notes == (
        "column 'x' is taken as nominal: it mixes values such as 1.5 and '?'",
    )
    assert fit_table(X, categorical="x").schema.notes == ()


def test_the_unseen_code_fits_the_dtype():
    schema = fit_table({"x": np.arange(255)}, categorical="all").schema
    assert schema.encode({"x": [254, 999, None]}).codes.tolist() == [[255, 256, 0]]


def test_encode_aligns_by_name_or_position():
    table = fit_table({"a": [1, 2], "b": ["u", "v"]})
    for X in ({"b": ["u", "v"], "extra": [0, 0], "a": [1, 2]}, [[1, "u"], [2, "v"]]):
        assert np.array_equal(table.schema.encode(X).codes, table.codes)
    assert table.schema.encode(pd.DataFrame({"a": [], "b": []})).n_rows == 0
    with pytest.raises(ValueError, match="lacks these columns: 'a'"):
        table.schema.encode({"b": ["u"], "c": [1]})
    with pytest.raises(ValueError, match="3 columns, but 2"):
        table.schema.encode([[1, "u", 0]])


def test_a_changed_type_is_never_silent():
    schema = fit_table({"a": [1, 2], "b": ["1", "2"]}).schema
    with pytest.raises(TypeError, match="column 'a': expected numbers, but found 'n/a'"):
        schema.encode({"a": [1, "n/a"], "b": ["1", "2"]})
    with pytest.raises(TypeError, match="column 'a': expected numbers, not dates"):
        schema.encode({"a": [date(2020, 1, 1)], "b": ["1"]})
    with pytest.raises(TypeError, match="column 'b': it held values such as '1' in training and now holds 1"):
        schema.encode({"a": [1], "b": [1]})


def test_a_mixed_column_takes_either_type_though_its_schema_keeps_one():
    schema = fit_table({"doors": [2, 3, "more"]}).schema
    schema = replace(schema, columns=(replace(schema.columns[0], values=("more",), all_values=False),))
    assert type(schema).from_dict(schema.to_dict()).encode({"doors": [2]}).n_rows == 1


def test_schema_survives_json_and_pickle():
    X = {
        0: [-np.inf, 0.1, 2**60, np.inf],
        "nominal": [np.inf, "1", 1, date(2020, 1, 1)],
        "flag": [True, False, None, True],
        "time": [datetime(2020, 1, day, 8, tzinfo=UTC) for day in range(1, 5)],
    }
    table = fit_table(X)
    text = json.dumps(table.schema.to_dict(), allow_nan=False)
    for schema in (Schema.from_dict(json.loads(text)), pickle.loads(pickle.dumps(table.schema))):
        assert repr(schema) == repr(table.schema) and np.array_equal(schema.encode(X).codes, table.codes)


@pytest.mark.parametrize(
    "damage",
    [
        {"cuts": [2, 1]},
        {"cuts": [1, 1.0]},
        {"cuts": ["1"]},
        {"cuts": [None]},
        {"cuts": [True]},
        {"cuts": [float("nan")]},
        {"cuts": [10**400]},
        {"cuts": [{"infinity": 1}]},
        {"cuts": [{"date": "2020-01-01"}]},
        {"type": "date"},
        {"type": "date", "cuts": [{"date": "yesterday"}]},
        {"type": "nominal"},
        {"type": "nominal", "values": ["b", "a"]},
        {"name": None},
        {"name": "b"},
        {"has_missing": 1},
    ],
)
def test_a_damaged_schema_is_refused(damage):
    fields = fit_table({"a": [1, 2], "b": [1, 2]}).schema.to_dict()
    fields["columns"][0].update(damage)
    with pytest.raises(ValueError, match="schema"):
        Schema.from_dict(fields)


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "b"],
        np.array(["b", "a", "b"]),
        np.array([10, 3, 10], dtype=np.int8),
        np.array([1.0, -1.0, 1.0]),
        [True, False, True],
        pd.Series([2**63 + 1, 2, 2**63 + 1], dtype="UInt64"),
        pd.Categorical(["b", "a", "b"], categories=["z", "b", "a"]),
        pd.Series(["b", 1, "b"]),
        pd.DataFrame({"y": ["b", "a", "b"]})["y"],
    ],
)
def test_labels_come_back_as_they_were(y):
    classes, codes = encode_labels(y)
    assert codes.tolist() == [1, 0, 1] and len(classes) == 2
    assert repr(classes[codes].tolist()) == repr(y if isinstance(y, list) else y.tolist())


def test_bad_labels_and_targets():
    with pytest.raises(ValueError, match=r"y is missing .* in rows 1, 3"):
        encode_labels(["a", None, "b", np.nan])
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        encode_labels(np.eye(2))
    with pytest.raises(ValueError, match=r"must be numeric.* 'a'"):
        numeric_target(["a", "b"])
    with pytest.raises(ValueError, match="infinite in row 1"):
        numeric_target([1, np.inf])
    assert numeric_target([True, False]).tolist() == [1.0, 0.0]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative in row 1"),
        ([0, 0], "zero in every row"),
        ([1, np.nan], "missing"),
        ([1, 1, 1], "3 values, but X has 2 rows"),
        (["a", "b"], "numeric"),
        ([1e308, 1e308], "overflows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        check_weights(weights, 2)


def test_intervals_as_labels_come_back():
    y = pd.cut(range(30), [-1, 4, 14, 30])
    classes, codes = encode_labels(y)
    assert list(classes[codes]) == list(y)
