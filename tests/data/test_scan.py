"""Parquet that stays on disk, against the same table in memory."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import opus
from opus.data import table as fitting
from opus.data.table import fit_table
from opus.readers import scans
from opus.readers.parts import Parts
from tests.support.large import events

TABLE = events()


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        TABLE[200 * number : 200 * (number + 1)].to_parquet(
            tmp_path / f"part-{number}.parquet", row_group_size=70
        )
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-0.parquet.crc").write_text("checksum")
    return tmp_path


@pytest.fixture
def reads(monkeypatch):
    """The columns that are read, in order."""
    read, batches = [], Parts.batches
    monkeypatch.setattr(
        Parts, "batches", lambda self, names, **k: read.extend(names) or batches(self, names, **k)
    )
    return read


def assert_same_codes(lazy, table):
    found, expected = fit_table(lazy), fit_table(table)
    assert found.schema == expected.schema and np.array_equal(found.codes, expected.codes)


@pytest.mark.parametrize("glance", [10, 30_000])
def test_the_codes_are_those_of_the_table_in_memory(folder, monkeypatch, glance):
    monkeypatch.setattr(fitting, "GLANCE", glance)
    monkeypatch.setattr(scans, "FEW_CELLS", 200 * glance)
    assert_same_codes(opus.scan(folder), TABLE)
    assert_same_codes(opus.scan(folder / "part-1.parquet"), TABLE[200:400])


@pytest.mark.parametrize("options", [{}, {"require": "visits > 10", "exclude": "day", "permutations": 3}])
def test_the_rules_are_those_of_the_table_in_memory(folder, options):
    X, options = TABLE.drop(columns=["label", "weight"]), {"top_k": 3, "max_length": 2, **options}
    expected = opus.search(X, TABLE["label"], "yes", sample_weight=TABLE["weight"], **options)
    for table in opus.scan(folder), TABLE:
        assert opus.search(table, "label", "yes", sample_weight="weight", **options).rules == expected.rules
    assert np.array_equal(expected.rules[0].covers(opus.scan(folder)), expected.rules[0].covers(X))


@pytest.mark.parametrize("keys_in_files", [False, True])
def test_partitions_give_columns(tmp_path, keys_in_files):
    table = TABLE[["amount", "weight", "plan"]]
    if keys_in_files:
        pl.from_pandas(table).write_parquet(tmp_path, partition_by=["weight", "plan"])
    else:
        pq.write_to_dataset(pa.Table.from_pandas(table), tmp_path, ["weight", "plan"])
    found, expected = fit_table(opus.scan(tmp_path)), fit_table(table)
    assert found.schema == expected.schema
    assert np.array_equal(found.codes[:, found.row_order()], expected.codes[:, expected.row_order()])


def test_parts_may_differ_where_one_type_holds_the_other(tmp_path):
    parts = [{"a": [1, 2], "b": [None, None]}, {"b": ["u", "v"], "a": [2.5, None]}, {"a": [], "b": []}]
    for number, part in enumerate(parts):
        pq.write_table(pa.table(part), tmp_path / f"{number}.parquet")
    assert_same_codes(opus.scan(tmp_path), {"a": [1, 2, 2.5, None], "b": [None, None, "u", "v"]})


def overwrite_a_page(path):
    data = bytearray(path.read_bytes())
    data[4:60] = bytes(56 * [255])
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "is not a Parquet file, or is damaged"),
        (lambda path: path.write_bytes(b""), "is not a Parquet file, or is damaged"),
        (overwrite_a_page, "is not a Parquet file, or is damaged"),
        (lambda path: TABLE.drop(columns="day").to_parquet(path), "does not match .*lacks 'day'"),
        (lambda path: TABLE.assign(more=1).to_parquet(path), "does not match .*also has 'more'"),
        (lambda path: TABLE.assign(amount="much").to_parquet(path), "does not match .*amount"),
    ],
)
def test_a_bad_part_is_named(folder, spoil, message):
    spoil(folder / "part-1.parquet")
    with pytest.raises(ValueError, match=f"part part-1.parquet {message}"):
        opus.search(opus.scan(folder), "label", "yes")


def test_a_part_that_changes_is_named(folder):
    lazy = opus.scan(folder)
    os.utime(folder / "part-2.parquet", (0, 0))
    with pytest.raises(ValueError, match=r"part-2\.parquet has changed"):
        opus.search(lazy, "label", "yes")


def test_what_is_no_table(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        opus.scan(tmp_path / "absent")
    with pytest.raises(ValueError, match="holds no Parquet file"):
        opus.scan(tmp_path)
    TABLE[:0].to_parquet(tmp_path / "empty.parquet")
    with pytest.raises(ValueError, match="X has no rows"):
        opus.search(opus.scan(tmp_path), "label", "yes")


def test_mistakes_cost_no_reading(folder, reads):
    lazy = opus.scan(folder)
    with pytest.raises(MemoryError, match=r"600 rows of 8 columns need .* KiB, but memory_limit is 1 KiB"):
        opus.search(lazy, "label", "yes", memory_limit=1024)
    with pytest.raises(ValueError, match="y: there is no column 'lable'"):
        opus.search(lazy, "lable", "yes")
    assert not reads
    with pytest.raises(ValueError, match="'maybe' does not occur"):
        opus.search(lazy, "label", "maybe")
    assert reads == ["label"]


def test_columns_are_read_no_more_than_needed(folder, reads):
    opus.search(opus.scan(folder), "label", "yes", exclude=["token", "day"], max_length=1)
    # The best rule's column is read again, for the thresholds between its stored cuts.
    assert sorted(reads) == sorted([*set(TABLE) - {"token", "day"}, "amount"])


def test_few_raw_columns_are_held(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "FEW_CELLS", 0)
    X = pd.DataFrame(np.random.default_rng(0).random((20_000, 40))).add_prefix("a")
    X.to_parquet(tmp_path / "wide.parquet", row_group_size=5000)
    lazy, held, convert = opus.scan(tmp_path), [pa.total_allocated_bytes()], scans.to_series
    monkeypatch.setattr(scans, "to_series", lambda *a: held.append(pa.total_allocated_bytes()) or convert(*a))
    tracemalloc.start()
    fit_table(lazy)
    peak = tracemalloc.get_traced_memory()[1] + max(held) - held[0]
    tracemalloc.stop()
    assert len(held) == 41 and peak < 3 * X.size


def test_each_phase_has_a_bar(folder, capsys):
    opus.search(opus.scan(folder, progress=True), "label", "yes", progress=True)
    shown = capsys.readouterr().err
    assert all(phase in shown for phase in ("checking", "encoding", "packing", "searching"))


def test_a_scan_is_narrowed_like_a_frame(folder):
    lazy, rows = opus.scan(folder, missing="free"), np.arange(600) % 3 == 1
    table = TABLE.assign(plan=TABLE["plan"].mask(TABLE["plan"] == "free"))
    assert_same_codes(lazy[["plan", "day"]][rows][::-2], table[["plan", "day"]][rows][::-2])
    assert lazy.drop("token").shape == (600, 8) and "600 rows in 3 files" in repr(lazy)
    assert lazy[rows].head(3)["token"].tolist() == ["t1", "t4", "t7"]
    assert lazy["label"].tolist() == TABLE["label"].tolist()
