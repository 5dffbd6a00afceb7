"""What a Parquet file or an Arrow table declares means the same on every path."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import opus
from opus.data.table import fit_table
from tests.support.engines import in_python

LEVELS = ["low", "mid", "high"]


def readings(path):
    """Of a folder with one part."""
    (part,) = path.iterdir()
    return [opus.read_table(path), opus.read_table(part), opus.scan(path), opus.scan(part)]


@pytest.mark.parametrize(
    ("zone", "noted", "expected"), [(None, False, "UTC"), ("Asia/Tokyo", True, "UTC"), (None, True, "None")]
)
def test_int96_is_utc_unless_the_file_says_otherwise(tmp_path, zone, noted, expected):
    table = pa.table({"at": pa.array([3600 * 10**6], pa.timestamp("us", zone))})
    pq.write_table(table, tmp_path / "0", use_deprecated_int96_timestamps=True, store_schema=noted)
    for found in readings(tmp_path):
        assert (str(found["at"].dt.tz), found["at"][0].time()) == (expected, dt.time(1))


def test_extension_types(tmp_path):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2024-01", None, "2023-05"], freq="M")})
    frame = frame.assign(range=pd.interval_range(0, 3))
    table = pa.table(frame).append_column("flag", pa.array([1, 0, 1], pa.int8()).cast(pa.bool8()))
    pq.write_table(table, tmp_path / "0")
    expected = fit_table(frame.assign(flag=[True, False, True]))
    for found in map(fit_table, [*readings(tmp_path), table]):
        assert repr(found.schema) == repr(expected.schema) and (found.codes == expected.codes).all()
    if hasattr(pl, "Extension"):
        assert fit_table(pl.read_parquet(tmp_path / "0")).schema == expected.schema
    bands = frame[["range"]].astype(pd.CategoricalDtype(frame["range"], ordered=True))
    assert fit_table(pa.table(bands)).schema == fit_table(bands).schema


def test_periods_in_a_process_where_pandas_has_not_met_arrow(tmp_path):
    pd.DataFrame({"month": pd.period_range("2021-01", periods=2, freq="M")}).to_parquet(tmp_path / "0")
    code = (
        "import sys, opus, pyarrow.parquet as pq; from opus.data.table import fit_table;"
        "table = pq.ParquetFile(sys.argv[1]).read();"
        "assert all(fit_table(X).schema.columns[0].dates for X in (table, opus.scan(sys.argv[1])))"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "0"], check=True)


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ([["low", "high"], LEVELS, ["mid"]], LEVELS),
        ([["low", "high"], ["low", "mid"]], None),
        ([LEVELS, LEVELS[::-1]], None),
    ],
)
def test_parts_take_only_an_order_that_one_declares(tmp_path, orders, expected):
    parts = [pa.table(pd.DataFrame({"risk": pd.Categorical(order, order, True)})) for order in orders]
    for number, part in enumerate(parts):
        pq.write_table(part, tmp_path / str(number))
    rows = [level for order in orders for level in order]
    lazy = opus.scan(tmp_path)
    for X in opus.read_table(tmp_path), lazy, lazy[list(range(len(rows)))], pa.concat_tables(parts):
        table = fit_table(X)
        (column,) = table.schema.columns
        assert (list(column.values) if hasattr(column, "cuts") else None) == expected
        assert [column.values[code - 1] for code in table.codes[0]] == rows


def test_an_order_that_was_not_stored_is_not_taken_from_the_rows(tmp_path):
    frame = pd.DataFrame({"risk": pd.Categorical(["high", "low", "mid"], LEVELS, True)})
    frame.to_parquet(tmp_path / "0", use_dictionary=False)
    assert not any(found["risk"].cat.ordered for found in readings(tmp_path))


@pytest.mark.parametrize(("first", "scale"), [(10**17, 0), (10**17, 10), (2**63, 0), (10**30, 0)])
def test_whole_decimals_keep_every_digit(tmp_path, first, scale):
    accounts = [*(Decimal(first + row % 3) for row in range(30)), None]
    late = [account == first + 1 for account in accounts]
    table = pa.table({"account": pa.array(accounts, pa.decimal128(38, scale))})
    pq.write_table(table, tmp_path / "0")
    integers = {"account": [account and int(account) for account in accounts]}
    rule = opus.search(integers, late, categorical="account").rules[0]
    pandas = [
        table.to_pandas(),
        table.to_pandas().astype("category"),
        table.to_pandas(types_mapper=pd.ArrowDtype),
    ]
    for X in *readings(tmp_path), *pandas, table, pl.from_arrow(table), opus.scan(tmp_path, missing=[first]):
        assert rule.covers(X).tolist() == late
    assert in_python(rule.to_python(), pandas[0], "covers") == late


def test_parts_are_refused_where_floats_would_lose_digits(tmp_path):
    pq.write_table(pa.table({"a": [0.5]}), tmp_path / "0")
    for number, message in (2**60 + 1, "part 1 does not fit"), (Decimal(2**60 + 1), "decimals in column 'a'"):
        pq.write_table(pa.table({"a": [number]}), tmp_path / "1")
        with pytest.raises(ValueError, match=message):
            opus.read_table(tmp_path)
