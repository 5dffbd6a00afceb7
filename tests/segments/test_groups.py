import numpy as np
import pandas as pd
import pytest
from scipy import stats

import opus
from opus._inference.estimates import OutcomeSample, p_value
from opus._inference.groups import find_groups
from opus._inference.splits import group_folds, held_out_rows, shuffled
from opus.data.frames import as_frame


def orders(seed=0, n=200, rows_each=10):
    """Each customer has one outcome, which nothing explains."""
    rng = np.random.default_rng(seed)
    customers = {
        "age": rng.integers(18, 80, n),
        "income": rng.random(n),
        "region": rng.choice(list("NESW"), n),
    }
    ids = rng.permutation(np.arange(n * rows_each) % n)
    table = pd.DataFrame(customers).iloc[ids].reset_index(drop=True)
    table["amount"], table["hour"] = rng.lognormal(3, 1, len(ids)).round(2), rng.integers(24, size=len(ids))
    return table, (rng.random(n) < 0.3)[ids], ids


def noticed(table, y):
    return find_groups(as_frame(table), np.asarray(y))


@pytest.mark.parametrize(
    ("name", "kind"), [("customer_id", int), ("CustomerNo", str), ("k", str), (None, None)]
)
def test_repeated_customers_are_noticed(name, kind):
    table, y, ids = orders()
    found = noticed(table.assign(**{name: ids.astype(kind)}) if name else table, y)
    assert found.column == name and (found.ids == pd.factorize(ids)[0]).all() and "200 groups" in found.note


def test_ordinary_tables_have_no_groups():
    flights, rng, n = opus.datasets.flights(), np.random.default_rng(0), 3000
    assert noticed(flights.drop(columns=["late", "delay"]), flights.late == "yes") is None
    factors = pd.DataFrame(rng.integers(4, size=(n, 4)))
    assert noticed(factors, factors.sum(axis=1) % 2) is None
    age, customer = rng.integers(18, 80, n), rng.integers(100, size=n)
    table = pd.DataFrame(
        {"age": age, "born": 2024 - age, "decade": age // 10, "customer": customer.astype(str)}
    )
    assert noticed(table, age > 47) is None
    assert noticed(table, customer % 3 == 0) is None
    assert noticed(table.assign(user_id=rng.integers(500, size=n)), rng.random(n)) is None


def test_amounts_that_repeat_by_accident_hide_no_customers():
    table, y, ids = orders(n=300, rows_each=20)
    amounts = np.random.default_rng(1).lognormal(3, 1, (6, len(y))).round(2)
    found = noticed(table.assign(**{f"amount{i}": column for i, column in enumerate(amounts)}), y)
    assert (found.ids == pd.factorize(ids)[0]).all()


@pytest.mark.parametrize("seed", range(8))
def test_readings_that_decide_the_outcome_are_no_groups(seed):
    """As in the shuttle data: sensors repeat together, and most values of one show a single class."""
    rng, n = np.random.default_rng(seed), 30_000
    a, b = rng.integers(40, size=(2, n))
    table = pd.DataFrame({"a": a, "b": b, "sum": a + b, "gap": a - b, "noise": rng.integers(60, size=n)})
    odd = rng.random((40, 40))[a, b] < 0.01
    assert noticed(table, ((a > 35) & (b > 35)) | ((a < 4) & (b < 20)) | odd) is None


def test_repeated_customers_are_no_evidence():
    draws = [orders(seed) for seed in range(6)]
    assert sum(bool(opus.segments(table, y)) for table, y, _ in draws) <= 1
    table, y, _ = draws[0]
    assert opus.segments(table, y, groups=False, top_k=1)


def test_groups_by_name_by_value_and_from_a_file(tmp_path):
    table, y, ids = orders()
    table = table.assign(y=y | (table.region == "N"), who=ids)
    found = opus.segments(table, "y", groups="who")
    assert list(map(str, found)) == ["region = N"] and "from 600, in 60 groups," in str(found)
    assert list(opus.segments(table, "y", groups=table.who)) == list(found)
    found.save(tmp_path / "found.json")
    again, alone = opus.load(tmp_path / "found.json").evaluate(table), found.evaluate(table, groups=False)
    assert not again.notes and np.ptp(again.rest.interval) > 3 * np.ptp(alone.rest.interval)


def test_splits_and_shuffles_keep_groups_whole():
    _, y, ids = orders()
    rng = np.random.default_rng(0)
    held_out, mixed = held_out_rows(np.ones(len(y), bool), 0.3, rng, ids), shuffled(y, rng, ids)
    for values in held_out, mixed, group_folds(ids, 5, rng):
        assert pd.Series(values).groupby(ids).nunique().max() == 1
    assert held_out.mean() == 0.3 and mixed.sum() == y.sum() and (mixed != y).any()


def test_copies_of_rows_change_no_interval():
    y, ids = np.random.default_rng(0).normal(size=50), np.arange(350) % 50
    once = OutcomeSample(y, None, np.ones(50, bool), False)
    copied = OutcomeSample(y[ids], None, np.ones(350, bool), False, groups=ids)
    assert copied.estimate(copied.counted).interval(0.95) == pytest.approx(
        once.estimate(once.counted).interval(0.95)
    )


def test_groups_on_both_sides_get_about_the_paired_test():
    rng, ids, later = np.random.default_rng(0), np.arange(400) % 200, np.arange(400) >= 200
    y = 2 * rng.normal(size=200)[ids] + rng.normal(size=400) + 0.2 * later
    z = OutcomeSample(y, None, np.ones(400, bool), False, groups=ids).z_beyond(later, ~later, 1)
    assert p_value(z) == pytest.approx(
        stats.ttest_rel(y[later], y[~later], alternative="greater").pvalue, rel=0.2
    )
