import datetime as dt
import json
import math
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import opus
from benchmarks.segments import worlds


def draw(world, seed=0, n=9000):
    return world(np.random.default_rng(seed), n)


def columns(segment):
    return {condition.column for condition in segment.conditions}


@pytest.fixture(scope="module")
def shop():
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n),
            "job": rng.choice(np.array(["cook", "clerk", "retired", "student", "nurse", "judge", None]), n),
            "plan": rng.choice(["free", "paid", "team"], n),
            "arm": rng.choice(["a", "b", "c"], n),
        }
    )
    first, second = (table.age > 60) & table.job.isin(["retired", "student"]), table.plan == "free"
    table["churn"] = np.where(rng.random(n) < np.select([first, second], [0.85, 0.35], 0.05), "yes", "no")
    return table


@pytest.fixture(scope="module")
def found(shop):
    return opus.segments(shop, "churn")


def sql_numbers(found, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database)
        return [number or 0 for (number,) in database.execute(f"SELECT {found.to_sql('sqlite')} FROM t")]


def test_two_planted_segments_come_back_short_round_and_disjoint(shop, found):
    assert list(map(str, found)) == ["age > 60 and job in {retired, student}", "plan = free"]
    numbers = found.assign(shop)
    assert sql_numbers(found, shop) == numbers.tolist()
    assert [s.size for s in (found.rest, *found)] == (np.bincount(numbers) / len(shop)).tolist()
    for segment, truth in zip(found, (0.85, 0.35), strict=True):
        assert segment.interval[0] < truth < segment.interval[1] and segment.p_value < 1e-6
        assert segment.baseline == found.baseline < segment.estimate


def test_the_search_never_sees_the_rows_that_give_the_figures(shop, found):
    held_out = np.random.default_rng(0).permutation(len(shop))[:1800]
    y, numbers = (shop.churn == "yes").to_numpy(copy=True), found.assign(shop)[held_out]
    assert [s.estimate for s in found] == pytest.approx([y[held_out][numbers == i].mean() for i in (1, 2)])
    y[held_out] = np.roll(y[held_out], 1)
    nothing = opus.segments(shop, y, exclude="churn")
    assert not nothing and "The best candidate failed its test" in str(nothing)


def test_evaluate_recounts_every_figure(shop, found):
    other = shop[:1000]
    again, numbers, y = found.evaluate(other), found.assign(other), (other.churn == "yes").to_numpy()
    for number, segment in enumerate(again, 1):
        so_far = (numbers > 0) & (numbers <= number)
        assert (segment.n_rows, segment.n_tested) == ((numbers == number).sum(),) * 2
        assert (segment.estimate, segment.baseline) == pytest.approx((y[numbers == number].mean(), y.mean()))
        assert segment.cumulative_precision == pytest.approx(y[so_far].mean())
        assert segment.cumulative_recall == pytest.approx(y[so_far].sum() / y.sum())
    wider = other.job.isin(["retired", "student"])
    assert again[0].without[0] == pytest.approx((wider.mean(), y[wider].mean()))
    lacking = found.evaluate(shop[shop.age < 50])
    assert lacking[0].size == 0 and math.isnan(lacking[0].estimate) and lacking[0].p_value == 1
    assert "nan" not in str(lacking) + lacking._repr_html_()
    with pytest.raises(ValueError, match="the target is 'yes', but"):
        found.evaluate(other, y)


@pytest.mark.parametrize("name", list(worlds.PLANTED))
def test_a_planted_segment_has_exactly_its_columns(name):
    table, outcome, _, options, planted = draw(worlds.PLANTED[name])
    assert columns(opus.segments(table, outcome, **options)[0]) == planted


def test_noise_seldom_has_a_segment():
    draws = [draw(world, seed, 1500) for world in worlds.NOISE.values() for seed in range(4)]
    results = [opus.segments(d.table, d.outcome, max_length=2, **d.options) for d in draws]
    assert sum(map(bool, results)) <= 4
    empty = next(result for result in results if not result)
    assert str(empty).startswith("No segment stands out") and "No segment stands out" in empty._repr_html_()
    assert (
        not empty.assign(draws[0].table).any() and empty.to_sql("sqlite") == "NULL" and empty.to_frame().empty
    )


def test_both_directions():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    y = rng.normal(size=4000) + 2 * (X[:, 0] > 0.9) - (X[:, 2] <= 0.2)
    found = opus.segments(X, y, direction="both")
    assert [(str(s), s.direction) for s in found] == [("x0 > 0.9", "up"), ("x2 <= 0.2", "down")]
    assert found.assign(X[:50]).tolist() == np.select([X[:50, 0] > 0.9, X[:50, 2] <= 0.2], [1, 2]).tolist()


def test_between_gives_each_groups_figures_and_sizes_of_the_rows_compared(shop):
    rng = np.random.default_rng(1)
    y = rng.normal(shop.age / 10 + 2 * ((shop.arm == "b") & (shop.plan == "team")))
    y[::10] = np.nan
    found = opus.segments(shop, y, between=("arm", "a", "b"))
    (segment,) = found
    first, second = segment.groups
    counted = shop[~np.isnan(y) & (shop.arm != "c")]
    assert str(segment) == "plan = team" and segment.size == (counted.plan == "team").mean()
    assert (first.value, second.value, first.n_rows + second.n_rows) == ("a", "b", segment.n_tested)
    assert segment.estimate == second.estimate - first.estimate == pytest.approx(2, abs=0.5)
    assert f"of {first.n_rows}" in str(found)
    n_others = (~np.isnan(y) & (shop.arm == "c")).sum()
    assert found.notes == (f"left out 600 rows without an outcome and {n_others:,} rows in neither group",)


@pytest.mark.parametrize(
    ("min_rate", "max_size", "min_size"),
    [(0.6, None, 0.02), (None, 0.06, 0.02), (0.3, 900, 150), (None, None, 0.2)],
)
def test_floors_and_budgets_hold(shop, min_rate, max_size, min_size):
    found = opus.segments(shop, "churn", min_rate=min_rate, max_size=max_size, min_size=min_size)
    rows = [limit if limit > 1 else limit * len(shop) for limit in (min_size, max_size or len(shop))]
    counts = np.bincount(found.assign(shop))[1:]
    assert len(counts) and counts.min() >= rows[0] and counts.sum() <= rows[1]
    assert all(segment.estimate >= (min_rate or 0) for segment in found)
    assert ("cum. recall" in str(found)) == bool(min_rate or max_size)


def test_a_floor_that_no_rule_meets_is_named(shop):
    found = opus.segments(shop, "churn", min_rate=0.99)
    assert not found and "min_rate=0.99" in str(found)


def test_weights_undo_a_biased_sample(shop, found):
    sample = shop[(shop.churn == "yes") | (np.arange(len(shop)) % 2 == 0)]
    sample = sample.assign(w=np.where(sample.churn == "yes", 1e-3, 2e-3))
    weighted = opus.segments(sample, "churn", "yes", sample_weight="w")
    assert [columns(s) for s in weighted] == [columns(s) for s in found]
    assert weighted[1].interval[0] < 0.35 < weighted[1].interval[1]
    assert weighted[0].size == pytest.approx(sample.w[weighted.assign(sample) == 1].sum() / sample.w.sum())


def test_cuts_are_round_in_the_columns_own_values():
    rng, n = np.random.default_rng(0), 3000
    days, minutes, sizes = rng.integers(365, size=n), rng.integers(1440, size=n), rng.integers(5, size=n)
    gaps = rng.random(n) < 0.2
    for values, inside, cut in [
        (np.datetime64("2024-01-01") + days, days > 182, dt.date(2024, 7, 1)),
        ([f"{m // 60:02}:{m % 60:02}" for m in minutes], minutes > 1080, dt.time(18)),
        (pd.Categorical.from_codes(sizes, ["XS", "S", "M", "L", "XL"], ordered=True), sizes > 2, "M"),
        (np.where(gaps, np.nan, days), gaps, None),
        (minutes * 1e-12, minutes > 700, 7e-10),
    ]:
        table = pd.DataFrame({"x": values})
        (segment,) = found = opus.segments(table, rng.random(n) < 0.1 + 0.8 * inside, True)
        assert [condition.value for condition in segment.conditions] == [cut]
        assert found.assign(table).sum() == segment.n_rows


def test_a_small_table_falls_back_on_permutations(shop):
    found = opus.segments(shop[:250], "churn", top_k=1, max_length=2)
    assert columns(found[0]) == {"age", "job"} and found[0].p_value == 0.01
    assert found[0].n_tested == found[0].n_rows
    assert "too small to hold rows out" in found.notes[0] and "widened" in str(found)


def test_a_leak_is_named_and_the_outcomes_own_column_is_not_searched(shop, found):
    leaky = opus.segments(shop.assign(refund=(shop.churn == "yes") * shop.age), "churn")
    assert "'refund' all but determines the outcome" in leaky.notes[0] and not found.notes
    copied = opus.segments(shop, shop.churn)
    assert list(copied) == list(found) and "'churn' was left out" in copied.notes[0]
    assert columns(opus.segments(shop, shop.age > 50)[0]) == {"age"}


def test_the_same_segments_from_every_kind_of_table(shop, found):
    polars = pytest.importorskip("polars")
    before = shop.copy()
    for table in polars.from_pandas(shop), shop.astype({"job": "category"}), shop.to_dict("list"):
        assert list(opus.segments(table, "churn", n_jobs=2)) == list(found)
    assert shop.equals(before)


def test_a_time_limit_is_the_first_thing_said_and_leaves_a_plain_segment():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(2000, 30)), rng.normal(size=2000)
    found = opus.segments(X, noise + 2 * (X[:, 20] > 0), time_limit=0)
    assert str(found).startswith("Time ran out after 1 segment") and columns(found[0]) == {20}
    nothing = str(opus.segments(X, noise, time_limit=0))
    assert nothing.startswith("Time ran out before") and "stands out" not in nothing


def test_text_and_python_give_the_numbers_of_assign(shop):
    found = opus.segments(shop, "churn")
    expected = np.zeros(len(shop), int)
    for number, segment in reversed(list(enumerate(found, 1))):
        expected[opus.Rule.parse(str(segment), shop).covers(shop)] = number
    assert len(found) > 1 and (found.assign(shop) == expected).all()
    assert (opus.RuleSet.parse(found.to_text()).predict(shop) == expected).all()
    exec(found.to_python(), names := {})
    assert [names["segment"](row) for row in shop[:500].to_dict("records")] == expected[:500].tolist()


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("method", {"stop": "tired"}, "model.method.stop must be one of"),
        ("method", {"n_rows": -1}, "model.method.n_rows must be an integer"),
        ("method", {"proved": 1}, "model.method.proved must be bool"),
        ("spec", {"outcome": True}, "model.spec.outcome must be str or int"),
        ("spec", {"between": ["arm", "a"]}, "model.spec.between must be a list of 3"),
        ("spec", {"between": ["arm", "a", "b"]}, "groups must be those of between"),
    ],
)
def test_a_payload_is_checked(shop, part, change, message):
    payload = opus.segments(shop, "churn", top_k=1)._to_payload()
    with pytest.raises(ValueError, match=message):
        opus.Segments._from_payload(payload | {part: payload[part] | change})


@pytest.mark.parametrize("options", [{}, {"between": ("arm", "a", "b"), "max_size": np.int64(3000)}])
def test_files_and_pickles_keep_everything(shop, options, tmp_path):
    table = shop.assign(churn=shop.churn.where(shop.arm != "a", "no")) if options else shop
    found = opus.segments(table, "churn", **options)
    found.save(tmp_path / "found.json")
    for copy in opus.load(tmp_path / "found.json"), pickle.loads(pickle.dumps(found)):
        assert found and str(copy) == str(found) and copy._repr_html_() == found._repr_html_()
        assert copy.to_json() == found.to_json() and str(copy.evaluate(table)) == str(found.evaluate(table))
    assert json.loads(found.to_json())["segments"][0]["estimate"] == found.to_frame().estimate[1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(churn="no"), {}, "'churn' never varies: it is always no"),
        (lambda t: t.assign(churn=2.5), {}, "never varies"),
        (lambda t: t.assign(churn=None), {}, "missing in every row"),
        (lambda t: t.assign(churn=t.plan), {}, "3 classes: choose with target="),
        (lambda t: t.assign(churn=t.age * np.inf), {}, "inf"),
        (lambda t: t[:15], {}, "too few rows: 15"),
        (lambda t: t[:0], {}, "too few rows"),
        (lambda t: t[:24], {"between": ("arm", "a", "b")}, "too few rows"),
        (lambda t: t[["churn"]], {}, "no column to search"),
        (None, {"target": "maybe"}, "'maybe' does not occur"),
        (None, {"between": ("arm", "a", "z")}, "the group 'z' does not occur in column 'arm'"),
        (None, {"between": ("arm", "a", "a")}, "two different groups"),
        (None, {"between": "arm"}, "between must be"),
        (None, {"between": ("churn", "no", "yes")}, "must be different columns"),
        (None, {"min_rate": 1.5}, "no segment can reach min_rate=1.5"),
        (None, {"min_rate": 0.9, "min_size": 0.5}, "no segment can reach min_rate=0.9"),
        (None, {"min_rate": 0.1, "direction": "down"}, "min_rate is a floor"),
        (None, {"min_size": 7000}, "min_size=7000 leaves no rows"),
        (None, {"min_size": 0.3, "max_size": 0.1}, "max_size=0.1 allows 600 rows"),
        (None, {"groups": "plan"}, "too few groups: there are 3"),
        (None, {"groups": "job"}, "groups is missing in rows"),
        (None, {"groups": "nope"}, "groups: there is no column 'nope'"),
        (None, {"groups": [1, 2]}, "groups has 2 values"),
        (None, {"holdout": 1}, "holdout must be"),
        (None, {"alpha": 0}, "alpha must be"),
        (None, {"exclude": "nope"}, "no column 'nope'"),
    ],
)
def test_bad_input_names_its_cause(shop, change, options, message):
    with pytest.raises(ValueError, match=message):
        opus.segments(change(shop) if change else shop, "churn", **options)


def test_bank_marketing_shows_earlier_success(data):
    found = opus.segments(*data.load("large", "bank-marketing"))
    assert any(opus.Condition("poutcome", "=", "success") in segment.conditions for segment in found)


def test_figures_have_the_digits_that_tell_them_apart():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    found = opus.segments({"x": x}, 500 + rng.normal(0.1 * (x > 0.5), 0.1))
    assert f"{found[0].estimate:.3f}".rstrip("0") in str(found).split()


def test_the_womens_mail_works_on_buyers_of_womens_goods(data):
    between = ("treatment", "No E-Mail", "Womens E-Mail")
    assert list(map(str, opus.segments(*data.load("work", "hillstrom"), between=between))) == ["womens > 0"]


def test_figures_are_those_of_a_groupby(shop):
    table = shop.assign(
        churn=(shop.churn == "yes").astype(float).mask((shop.plan == "free") & (shop.age < 40))
    )
    found, known = opus.segments(table, "churn"), table.dropna(subset="churn")
    grouped, everything = known.groupby(found.assign(known)).churn, [found.rest, *found]
    assert [s.n_rows for s in everything] == grouped.size().tolist()
    assert [s.observed for s in everything] == pytest.approx(grouped.mean().tolist())
    assert sum(s.size * s.observed for s in everything) == pytest.approx(found.baseline)
    assert str(found).splitlines()[0].endswith(f"churn = 1 is above the overall {known.churn.mean():.1%}")
    assert found[0].lift == pytest.approx(found[0].estimate / known.churn.mean())


def test_the_scale_of_weights_changes_nothing(shop):
    weights = np.random.default_rng(0).integers(800, 4000, len(shop))
    large, small = (
        opus.segments(shop, "churn", sample_weight=w) for w in (weights, weights / weights.mean())
    )
    assert large and str(large) == str(small)


def test_a_date_that_the_periods_were_cut_from_is_left_out():
    rng, n = np.random.default_rng(0), 6000
    day, device = rng.integers(60, size=n), rng.choice(["ios", "android", "web"], n)
    table = {"day": np.datetime64("2024-01-01") + day, "device": device, "late": day >= 37}
    crash = rng.random(n) < 0.05 + 0.3 * (day >= 37) * (device == "ios")
    found = opus.segments(table, crash, between=("late", False, True))
    assert list(map(str, found)) == ["device = ios"] and "'day' was left out" in found.notes[0]


@pytest.mark.parametrize("options", [{}, {"min_rate": 0.5}, {"max_size": 0.01}])
def test_a_small_sure_segment_is_found(options):
    rng, n = np.random.default_rng(0), 20_000
    table = pd.DataFrame({"country": rng.choice(list("abcdefghij"), n), "hour": rng.integers(24, size=n)})
    fraud = rng.random(n) < np.where((table.country == "a") & (table.hour <= 1), 0.8, 0.005)
    assert list(map(str, opus.segments(table, fraud, **options))) == ["country = a and hour <= 1"]


def test_without_noise_every_threshold_is_exact():
    rng, n = np.random.default_rng(0), 4000
    table = pd.DataFrame({"age": rng.integers(18, 80, n), "debt": rng.integers(600, size=n) / 100})
    assert str(opus.segments(table[:500], table.age[:500].to_numpy() > 47)[0]) == "age > 47"
    for limit in 2.99, 3.01, 4.13:
        y = ((table.age > 47) & (table.debt <= limit)).to_numpy()
        found = opus.segments(table, y)
        searched = np.random.default_rng(0).permutation(n)[1200:]
        assert len(found) == 1 and (found.assign(table) == y)[searched].all()


def test_files_and_reports_quote_no_value_that_the_segments_do_not(shop, tmp_path):
    found = opus.segments(
        shop.assign(mail=np.resize(np.array([7, "ann@example.org"], object), len(shop))), "churn"
    )
    found.save(tmp_path / "found.json")
    found.report(tmp_path / "found.html")
    assert "'mail' is taken as nominal" in found.notes[0]
    for content in pickle.dumps(found), *(path.read_bytes() for path in tmp_path.iterdir()):
        assert b"retired" in content and b"ann@" not in content and b"judge" not in content
