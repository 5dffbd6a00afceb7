"""Cuts on ordered categories and times of day."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import opus
from multitree import MultiTreeClassifier
from opus import Condition, Rule
from opus.data.schema import NominalColumn, OrderedColumn, Schema, TimeColumn
from opus.data.table import fit_table
from tests.support.engines import in_duckdb, in_python, in_sqlite

SIZES = ["XS", "S", "M", "L", "XL", "XXL"]
ROW = np.arange(144)
X = pd.DataFrame(
    {
        "size": pd.Categorical.from_codes(ROW * 5 % 7 - 1, SIZES, ordered=True),
        "at": [None if i % 31 == 0 else dt.time(i // 6, i % 6 * 10) for i in ROW],
    }
)
LARGE = (X["size"] > "M").to_numpy()
LATE = (ROW >= 108) & X["at"].notna().to_numpy()


def test_the_search_cuts_both_in_the_users_values():
    rule = opus.search(X, LARGE & LATE, max_bins=None).rules[0]
    assert str(rule.conditions[0]) == "size > M" and rule.conditions[1].value.hour in (17, 18)
    assert rule.covers(X).tolist() == (LARGE & LATE).tolist()


def test_every_library_gives_the_same_column():
    values = ["M", "XS", None, "XL"]
    series = pd.Series(pd.Categorical(values, SIZES, ordered=True))
    for column in (series, pa.array(series), pl.Series(values, dtype=pl.Enum(SIZES))):
        table = fit_table({"s": column})
        assert table.schema.columns == (OrderedColumn.of("s", tuple(SIZES), True),)
        assert table.codes.tolist() == [[3, 1, 0, 5]]
    times = [dt.time(9), None, dt.time(18, 30, 0, 5)]
    for column in (times, pa.array(times), pl.Series(times), ["09:00", None, "18:30:00.000005"]):
        assert fit_table({"t": column}).schema.columns == (TimeColumn("t", (dt.time(14),), True, True),)


def test_what_stays_nominal():
    backwards = pd.Categorical([1, 2, 3], [3, 2, 1], ordered=True)  # "> 2" would hold for 1
    table = {
        "backwards": backwards,
        "unordered": pd.Categorical(list("abc")),
        "text": ["09:00", "noon", "10:00"],
    }
    columns = fit_table(table).schema.columns + fit_table(X, categorical=["size", "at"]).schema.columns
    assert all(type(column) is NominalColumn for column in columns)


def test_levels_are_matched_by_value_and_one_outside_the_order_passes_no_cut():
    low, high = (Condition("size", operator, "M", order=SIZES) for operator in ("<=", ">"))
    for values in (
        ["S", "XL", "huge", None],
        pd.Categorical(["S", "XL", "huge", None], ["huge", "XL", "S"], True),
    ):
        assert low.covers({"size": values}).tolist() == [True, False, False, False]
        assert high.covers({"size": values}).tolist() == [False, True, False, False]


def test_a_cut_without_an_order_takes_the_tables():
    rule = Rule.parse("S < size <= L")
    assert rule.covers(X).tolist() == X["size"].isin(["M", "L"]).tolist()
    assert rule.evaluate(X, LARGE).to_sql("duckdb") == """"size" IN ('L', 'M')"""
    with pytest.raises(ValueError, match="needs the order"):
        rule.to_sql("duckdb")
    with pytest.raises(TypeError, match="level of an ordered category"):
        rule.covers(X.astype({"size": object}))
    with pytest.raises(ValueError, match="no level 'Q'"):
        Rule.parse("size > Q").covers(X)
    with pytest.raises(TypeError, match="expected times of day"):
        Rule.parse("size > 9:00").covers(X.astype({"size": object}))


@pytest.mark.parametrize(
    ("required", "n_rows"),
    [
        ("size = M", 21),
        ("size != M", 123),
        ("size > M", 61),
        (("size", ">", "M"), 61),
        ("size in {S, M}", 41),
        (("size", "not in", ["M", None]), 102),
        ("at = 09:00:00", 1),
        (("at", "!=", dt.time(9)), 143),
        ("at = 9:00", 1),
        ("at > 23:00", 5),
        (("at", ">", "23:00"), 5),
    ],
)
def test_required(required, n_rows):
    rule = opus.search(X, ROW != 1, require=required, max_length=1, objective="laplace", keep="all").rules[0]
    assert rule.pos + rule.neg == rule.covers(X).sum() == n_rows


@pytest.mark.parametrize("learner", ["cover", "archetype"])
def test_models_files_and_exports_agree_on_new_values(learner, tmp_path):
    y = np.where(X["size"].isna(), "none", np.where(LARGE ^ LATE, "a", "b"))
    if learner == "cover":
        model = opus.CoverClassifier(max_bins=None).fit(X, y)
    else:
        model = MultiTreeClassifier(random_state=0, max_bins=None).fit(X, y).archetype(X)
    assert (model.predict(X) == y).mean() > 0.95 and ":00" in model.to_sql("duckdb")
    model.save(tmp_path / "m.json")
    times = [None, *(dt.time(hour, minute, 7) for hour in range(24) for minute in (0, 55))]
    new = pd.DataFrame([(size, at) for size in [*SIZES, None] for at in times], columns=["size", "at"])
    expected = model.predict(new).tolist()
    assert opus.load(tmp_path / "m.json").predict(new).tolist() == expected
    assert in_python(model.to_python(), new) == expected
    assert in_sqlite(model.to_sql("sqlite"), new) == in_duckdb(model.to_sql("duckdb"), new) == expected


def test_a_damaged_schema_is_refused():
    fields = json.loads(json.dumps(fit_table(X).schema.to_dict()))
    assert Schema.from_dict(fields) == fit_table(X).schema
    size, at = fields["columns"]
    for column in (size | {"values": ["a", "a", "b"]}, at | {"cuts": at["cuts"][::-1]}, at | {"cuts": [1]}):
        with pytest.raises(ValueError, match="distinct"):
            Schema.from_dict({"columns": [column], "notes": []})
