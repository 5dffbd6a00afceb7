"""Folders of Parquet: the keys in their names, and the formats that only look like them."""

import datetime as dt
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import opus
from opus.readers.folders import keys_of

KEYS = {
    "day": [dt.date(2024, 1, 2), dt.date(2023, 5, 1), None],
    "moment": [dt.datetime(2024, 1, 2, 3, 4), dt.datetime(2024, 1, 2), None],
    "instant": [dt.datetime(2024, 1, 2, hour, tzinfo=dt.UTC) for hour in range(3)],
    "clock": [dt.time(9), dt.time(18, 30), None],
    "flag": [True, False, None],
    "float": [1.0, -2.5e-9, float("inf")],
    "price": [Decimal("1.10"), Decimal("2.00"), None],
    "big": [2**60 + 1, -3, None],
    "code": ["007", "10", None],
    "version": ["1.10", "1.2", "2"],
    "batch": ["12e3", "1", "2"],
    "escaped": ["a/b=c %20", "é +x", ""],
    "_year": [2020, 2021, 2020],
}


def values(table, name):
    return [
        None if pd.isna(value) else value for _, value in sorted(zip(table["row"], table[name], strict=True))
    ]


@pytest.mark.parametrize("writer", ["arrow", "duckdb"])
@pytest.mark.parametrize("key", KEYS)
def test_a_key_gives_what_the_flat_file_gives(tmp_path, key, writer):
    table, folder = pa.table({key: KEYS[key], "row": range(3)}), tmp_path / "parts"
    pq.write_table(table, tmp_path / "flat")
    if writer == "arrow":
        pq.write_to_dataset(table, folder, [key])
    else:
        duckdb.sql(f"""copy (from "table") to '{folder}' (format parquet, partition_by ("{key}"))""")
    flat = opus.read_table(tmp_path / "flat")
    for found in opus.read_table(folder), opus.scan(folder):
        assert values(found, key) == values(flat, key)
        assert found[key].dtype.kind == flat[key].dtype.kind


@pytest.mark.parametrize(
    "key",
    [
        ["1", "2"],
        ["true", "false"],
        [1.0, 2.0],
        pd.to_timedelta([1, 2], "h"),
    ],
)
def test_a_key_has_the_type_that_pandas_noted(tmp_path, key):
    table = pd.DataFrame({"row": [0, 1], "key": key})
    table.to_parquet(tmp_path, partition_cols=["key"])
    pd.testing.assert_frame_equal(opus.read_table(tmp_path).sort_values("row", ignore_index=True), table)


def test_null_is_a_gap_only_where_the_writer_meant_one(tmp_path):
    part = tmp_path / "key=NULL" / "0.parquet"
    assert keys_of(part, [], "DuckDB version v1.4.1 (build 1)")["key"] is None
    assert keys_of(part, [], "DuckDB version v1.5.0 (build 1)")["key"] == "NULL"


def test_a_part_without_the_key_is_named_and_a_hidden_one_passed_over(tmp_path):
    table = pa.table({"key": [1, 2], "row": [0, 1]})
    for folder in tmp_path, tmp_path / "_temporary":
        pq.write_to_dataset(table, folder, ["key"])
    assert len(opus.scan(tmp_path)) == 2
    pq.write_table(table.select(["row"]), tmp_path / "stray.parquet")
    with pytest.raises(ValueError, match=r"stray\.parquet does not match .* lacks 'key'"):
        opus.scan(tmp_path)


@pytest.mark.parametrize("where", ["lake", "lake/events", "lake/events/data/key=1"])
@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-5f3a.metadata.json", "Iceberg"),
        ("metadata/v2.gz.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_a_table_with_a_log_is_refused(tmp_path, mark, name, where):
    root = tmp_path / "lake" / "events"
    pq.write_to_dataset(pa.table({"key": [1], "row": [0]}), root / "data", ["key"])
    (root / mark).parent.mkdir()
    (root / mark).write_text("{}")
    for read in opus.read_table, opus.scan:
        with pytest.raises(ValueError, match=f"events is .*{name}.*: read it with"):
            read(tmp_path / where)
