"""Every library and dtype gives the same schema and codes."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from opus.data.table import fit_table

NOON = datetime(2021, 5, 5, 12)
COLUMNS = {
    "integers": ([3, None, -1, 2**53 + 1, 2**53, 3], ["Int64", "int64[pyarrow]"]),
    "small": ([3, None, 1, 200, 3, 0], ["float64", "float32", "UInt8", "UInt64", "Float64", "Sparse[float]"]),
    "floats": ([0.5, None, -np.inf, 2.25, 0.5, 7.0], ["float64", "float16", "Float32", "double[pyarrow]"]),
    "text": (["b", None, "", "größe", "b", "NA"], ["string[python]", "string[pyarrow]", "category"]),
    "flags": ([True, None, False, True, True, False], ["boolean", "bool[pyarrow]", "category"]),
    "dates": (
        [date(2020, 1, 3), None, date(1950, 5, 5), date(2021, 5, 9), date(2020, 1, 3), date(2020, 1, 4)],
        ["datetime64[s]", "datetime64[ns]", "date32[pyarrow]", "period[D]"],
    ),
    "times": ([NOON, None, datetime(2021, 5, 5), NOON + timedelta(seconds=1)], ["datetime64[ms]"]),
    "zoned": (
        [NOON.replace(tzinfo=UTC), None, datetime(2020, 1, 1, tzinfo=UTC)],
        ["datetime64[ns, Asia/Tokyo]"],
    ),
    "durations": ([timedelta(seconds=1.5), None, timedelta(days=2)], ["timedelta64[ns]"]),
    "decimals": ([Decimal("1.10"), None, Decimal("2.50")], ["float64"]),
    "clock": ([time(9), None, time(17, 30)], []),
    "empty": ([None, None], ["float64", "Int64", "string", "boolean", "category", "datetime64[s]"]),
}


def assert_same(table, expected):
    assert repr(table.schema) == repr(expected.schema)
    assert table.codes.dtype == expected.codes.dtype and np.array_equal(table.codes, expected.codes)


@pytest.mark.parametrize("categorical", [None, "all"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_libraries_and_dtypes_agree(kind, categorical):
    values, dtypes = COLUMNS[kind]
    expected = fit_table({"x": values}, categorical=categorical)
    assert expected.codes[0, 1] == 0 and expected.schema.columns[0].has_missing
    forms = [pd.DataFrame({"x": pd.Series(values, dtype=dtype)}) for dtype in [object, *dtypes]]
    forms += [pl.DataFrame({"x": values}), pa.table({"x": values}), pa.record_batch({"x": values})]
    for X in forms:
        assert_same(fit_table(X, categorical=categorical), expected)
        assert_same(expected.schema.encode(X), expected)


def test_nan_is_missing_in_polars_and_arrow():
    values = [1.0, float("nan"), None, 2.0]
    for X in (pl.DataFrame({"x": values}), pa.table({"x": values})):
        assert fit_table(X).codes.tolist() == [[1, 0, 0, 2]]


TEXTS = st.text("ab\0é", max_size=3) | st.builds(
    lambda n, end: "x" * n + end, st.integers(6, 18), st.text("ab")
)


@settings(max_examples=40)
@given(st.lists(st.none() | TEXTS, min_size=2, max_size=40), st.data())
def test_text_is_numbered_as_a_dictionary_would(values, data):
    split = data.draw(st.integers(0, len(values)))
    levels = sorted(set(values) - {None})
    expected = [0 if value is None else 1 + levels.index(value) for value in values]
    arrays = [pa.array(values, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
    forms = [pa.chunked_array([array[:split], array[split:]]) for array in arrays]
    forms.append(pa.chunked_array([part.dictionary_encode() for part in forms[0].chunks]))
    forms += [values, pl.Series(values, dtype=pl.Enum(levels)), pl.Series(values, dtype=pl.Categorical)]
    for column in forms:
        table = fit_table({"x": column})
        assert table.schema.columns[0].values == tuple(levels) and table.codes[0].tolist() == expected


@pytest.mark.parametrize("form", [list, np.array, pa.array, lambda values: np.array(values, dtype="S")])
def test_many_levels(form):
    numbers = np.random.default_rng(0).permutation(np.arange(6000) % 3000)
    table = fit_table({"x": form([f"customer {number:04}" for number in numbers])}, categorical="x")
    assert np.array_equal(table.codes[0], numbers + 1)


def test_arrays_lists_and_sparse_matrices_agree():
    X = np.random.default_rng(0).integers(0, 4, (20, 3))
    doubled = sparse.coo_array(X / 2)
    doubled = sparse.coo_array((np.tile(doubled.data, 2), (np.tile(doubled.row, 2), np.tile(doubled.col, 2))))
    unaligned = np.frombuffer(b"\0" + X.tobytes("F"), X.dtype, offset=1).reshape(X.shape, order="F")
    forms = [
        X.tolist(),
        [tuple(row) for row in X],
        X.astype(">i2"),
        X.astype(np.longdouble),
        X.astype(object),
    ]
    forms += [sparse.csr_matrix(X), sparse.lil_array(X), doubled, unaligned, pd.DataFrame(X), np.ma.array(X)]
    for form in forms:
        assert_same(fit_table(form), fit_table(X))


def test_masked_entries_are_missing():
    for values in ([1, 2, 3], [1.0, 2.0, 3.0], ["a", "b", "c"]):
        assert fit_table(np.ma.array(values, mask=[0, 1, 0])[:, None]).codes.tolist() == [[1, 0, 2]]


def test_rows_of_mixed_types_keep_them():
    rows = [(1.5, "a"), (2, "b"), (10, "a")]
    number, text = fit_table(rows).schema.columns
    assert number.cuts == (1.7, 6) and text.values == ("a", "b")
    assert fit_table(np.array(rows, dtype=[("n", "f8"), ("t", "U1")])).schema.names == ("n", "t")


@pytest.mark.parametrize(
    "values",
    [[1, "1", 2.0, None, date(2020, 1, 1)], [True, 1, 0.0, False], [True, 1.0, "a"], [10**30, 1, 2.5]],
)
def test_mixed_objects_do_not_depend_on_order(values):
    assert repr(fit_table({"x": values}).schema) == repr(fit_table({"x": values[::-1]}).schema)


def test_intervals_are_nominal_text():
    X = pd.DataFrame({"x": pd.cut([1, 7, np.nan], [0, 5, 10])})
    assert fit_table(X).schema.columns[0].values == ("(0, 5]", "(5, 10]")


def test_nanoseconds_after_a_cut_are_above_it():
    schema = fit_table({"x": [date(2020, 1, 1), date(2020, 1, 2)]}).schema
    moments = pd.Series(pd.to_datetime(["2020-01-01 00:00:00.000000000", "2020-01-01 00:00:00.000000001"]))
    for column in (moments, moments.astype(object), list(moments.to_numpy())):
        assert schema.encode({"x": column}).codes.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "no rows"),
        (pd.DataFrame({"a": []}), ValueError, "no rows"),
        (np.empty((3, 0)), ValueError, "no columns"),
        ([1, 2, 3], ValueError, "Reshape your data"),
        (pd.Series([1, 2]), ValueError, "Reshape your data"),
        (np.zeros((2, 2, 2)), ValueError, r"shape \(2, 2, 2\)"),
        ([[1, 2], [3]], ValueError, "unequal lengths"),
        ({"a": [1], "b": [1, 2]}, ValueError, "unequal lengths"),
        ({"a": 1}, TypeError, "column 'a'"),
        (None, TypeError, "not NoneType"),
        ("data.csv", TypeError, "read_table"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "duplicate column names: 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), ValueError, "duplicate column names: 'a'"),
        (pd.DataFrame({"a": [1j]}), ValueError, "column 'a': Complex"),
        (pd.DataFrame({"a": [[1], [2]]}), TypeError, "column 'a'.* not list"),
        (pl.DataFrame({"a": [[1], [2]]}), TypeError, "column 'a'.* not list"),
        ({"a": [10**400, 1]}, ValueError, "column 'a'.* too large"),
        ({"a": np.array(["20000", "30000"], dtype="datetime64[Y]")}, ValueError, "column 'a'"),
    ],
)
def test_bad_tables(X, error, message):
    with pytest.raises(error, match=message):
        fit_table(X)
