"""How `opus.changes` reads its periods, its metric and its columns."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import opus
from opus._changes.periods import read_periods
from opus.data.frames import as_frame

HOURS = pd.Series(pd.date_range("2024-04-29", "2024-07-02", freq="h"))
ZONED = HOURS.dt.tz_localize("America/New_York")
AB = "period", "a", "b"


def rows_of(column, before, after):
    return read_periods(as_frame({"when": column}), ("when", before, after))[2]


@pytest.fixture
def orders():
    rng, n = np.random.default_rng(0), 3000
    return pd.DataFrame(
        {
            "period": np.repeat(["a", "b"], n // 2),
            "shop": rng.choice(list("pqrs"), n),
            "paid": (rng.random(n) < 0.8) * 1,
            "margin": rng.normal(1, 3, n),
            "views": rng.integers(-1, 5, n),
        }
    )


DATES = {
    "timestamps": HOURS,
    "nanoseconds": HOURS.astype("datetime64[ns]"),
    "zoned": ZONED,
    "zoned objects": ZONED.astype(object),
    "zoned Arrow": pa.array(ZONED),
    "dates": HOURS.dt.date,
    "categories": HOURS.dt.normalize().astype("category"),
    "periods": HOURS.dt.to_period("D"),
    "text": HOURS.astype(str),
    "text with offsets": ZONED.astype(str),
}


@pytest.mark.parametrize("column", DATES.values(), ids=DATES)
def test_a_month_or_a_day_is_the_whole_of_it(column):
    months = [HOURS.dt.month == 5, HOURS.dt.month == 6]
    assert np.array_equal(rows_of(column, "2024-05", pd.Period("2024-06")), months)
    ranges = ("2024-05-01", "2024-05-31"), (date(2024, 6, 1), date(2024, 6, 30))
    assert np.array_equal(rows_of(column, *ranges), months)
    assert rows_of(column, "2024-05-31", np.datetime64("2024-06-01")).sum(axis=1).tolist() == [24, 24]


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ([9, 10, 11, None], (9, 10), 11),
        ([9, 10, 11, None], ("9", "10"), "11"),
        (["W09", "W10", "W11", None], ("W09", "W10"), "W11"),
        (pd.Categorical(["Jan", "Feb", "Mar", None], ["Jan", "Feb", "Mar"], True), ("Jan", "Feb"), "Mar"),
        (["2024-04", "2024-05", "2024-06", None], ("2024-01", "2024-05"), "2024-06"),
        (pd.to_datetime(["2023-01-01", "2023-12-31", "2024-01-01", None]), 2023, "2024Q1"),
        ([False, False, True, None], False, "true"),
    ],
)
def test_a_range_includes_both_ends(column, before, after):
    assert rows_of(column, before, after).tolist() == [[1, 1, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("column", "before", "after", "message"),
    [
        (HOURS, "2023-05", "2024-06", "2023-05 has no rows: column 'when' runs from 2024-04-29"),
        (HOURS, "2024-05", ("2024-05-31", "2024-06"), "overlap"),
        (HOURS, ("2024-05-09", "2024-05-01"), "2024-06", "ends before it starts"),
        (HOURS, "05/06/2024", "2024-06", "holds dates"),
        (HOURS, "2024-05-01T00:00Z", "2024-06", "has a time zone"),
        ([1, 5], (1, 3), (3, 5), "overlap"),
        ([1, 5], "May", 5, "holds numbers"),
        ([1, 5], (1, 2, 3), 5, "a value, or a range"),
        (["a", "b"], "a", "c", "c has no rows: column 'when' has 'a', 'b'"),
        (["2024-05-01", "2024-06-01", "soon"], "2024-05", "2024-06", "but also 'soon'"),
        (["a", "b"], "a", "a", "overlap"),
        (["W9", "W10", "W11"], ("W9", "W10"), "W11", "no order"),
    ],
)
def test_bad_periods(column, before, after, message):
    with pytest.raises(ValueError, match=message):
        rows_of(column, before, after)


def test_each_metric_is_that_of_a_groupby(orders):
    orders = orders.assign(price=orders.paid * 5 + 10, flag=orders.paid > 0, one=1, w=orders.views + 1.5)
    sums = orders.assign(weighted=orders.margin * orders.w).groupby("period").sum(numeric_only=True)
    for outcome, options, expected in [
        ("paid", {}, sums.paid / sums.one),
        ("flag", {}, sums.paid / sums.one),
        ("paid", {"target": 0}, 1 - sums.paid / sums.one),
        ("price", {}, sums.price / sums.one),
        ("price", {"total": True}, sums.price),
        ("one", {"total": True}, sums.one),
        ("flag", {"total": True}, sums.paid),
        ("margin", {"per": "views"}, sums.margin / sums.views),
        (orders.margin, {"per": orders.views.to_numpy()}, sums.margin / sums.views),
        ("margin", {"sample_weight": "w"}, sums.weighted / sums.w),
    ]:
        found = opus.changes(orders, outcome, between=AB, max_length=1, **options)
        assert [found.before, found.after] == pytest.approx(expected.tolist())


def test_bad_metrics(orders):
    for outcome, options, message in [
        ("shop", {}, "4 classes"),
        ("shop", {"total": True}, "holds text"),
        ("paid", {"per": "views", "total": True}, "only one"),
        ("paid", {"per": np.resize([1, -1], len(orders))}, "sums to zero in the period a"),
        (orders.margin.where(orders.period == "a"), {}, "period b .* only rows without an outcome"),
        ("period", {}, "different columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            opus.changes(orders, outcome, between=AB, **options)


def test_rows_left_out_are_counted_and_a_scan_agrees(orders, tmp_path):
    orders.loc[:4, "period"], orders.loc[3:6, "margin"] = "c", np.nan
    orders.loc[(orders.period == "b") & (orders.shop == "q"), "margin"] += 5
    found = opus.changes(orders, "margin", between=AB)
    assert found.notes == ("left out 5 rows in neither period and 2 rows without an outcome",)
    assert np.array_equal(found[0].covers(orders), orders.shop == "q")
    orders.to_parquet(tmp_path / "orders.parquet")
    assert str(opus.changes(opus.scan(tmp_path / "orders.parquet"), "margin", between=AB)) == str(found)


@pytest.mark.parametrize("n_after", [1500, 100])
def test_a_running_number_is_no_cause_but_a_new_version_is(orders, n_after):
    orders, rng = orders[: 1500 + n_after].copy(), np.random.default_rng(1)
    is_new = (orders.period == "b") & (rng.random(len(orders)) < 0.7)
    orders["ticket"] = 7 * orders.index
    orders["sent"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(orders.index, "h")
    orders["version"], orders["margin"] = np.where(is_new, "v2", "v1"), orders.margin + 4 * is_new
    found = opus.changes(orders, "margin", between=AB)
    assert [note.split("'")[1] for note in found.notes if "decides the period" in note] == ["ticket", "sent"]
    assert [cause.kind for cause in found] == ["mix"]
    assert np.array_equal(found[0].covers(orders), is_new)


def test_a_large_customer_is_a_cause_and_small_ones_are_groups():
    rng = np.random.default_rng(0)
    ids, period = rng.integers(0, 300, 8000), rng.choice(["a", "b"], 8000)
    spend = rng.gamma(4, 1, 300)[ids] + rng.random(8000)
    table = pd.DataFrame({"customer": [f"c{i}" for i in ids], "period": period, "spend": spend})
    table["shop"] = rng.choice(list("pq"), 8000)
    assert "repeated id" in opus.changes(table, "spend", between=AB, total=True).notes[0]
    table = pd.concat([table, table[period == "a"][:600].assign(customer="large")])
    found = opus.changes(table, "spend", between=AB, total=True)
    assert np.array_equal(found[0].covers(table), table.customer == "large")


@pytest.mark.parametrize("ids", [[f"c{i}" for i in range(200)], list(range(200))], ids=["text", "numbers"])
def test_a_cube_keeps_its_one_dimension(ids):
    rng = np.random.default_rng(0)
    cube = pd.DataFrame({"customer_id": ids * 2, "period": np.repeat(["a", "b"], 200)})
    cube["revenue"] = np.tile(rng.gamma(4, 25, 200), 2) * rng.normal(1, 0.02, 400)
    cube.loc[0, "revenue"] = 5000
    found = opus.changes(cube.drop(200), "revenue", between=AB, total=True)
    assert found.notes == ()
    assert found[0].contribution == pytest.approx(-5000, rel=0.05)
