"""Tables of raw rows whose causes are known."""

import numpy as np
import pandas as pd
import pytest

import opus
from opus._changes import propose

N = 12_000
BETWEEN = "period", 0, 1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    table = pd.DataFrame(
        {name: rng.choice(list("pqrst")[:n], N) for name, n in {"a": 2, "b": 3, "c": 5}.items()}
    )
    return table.assign(x=rng.normal(size=N), period=rng.integers(2, size=N))


def named(found):
    return sorted((cause.kind, *sorted(map(str, cause.conditions))) for cause in found)


def level(rows):
    return np.where(rows.b == "p", 3.0, 1.0)


@pytest.mark.parametrize(
    "chance",
    [
        lambda level, after: 0.1 * level,
        lambda level, after: 0.1 * level * (1 + after),
        lambda level, after: 0.1 * level + 0.3 * after,
        lambda level, after: 1 - 0.05 * level * (1 + after),
    ],
    ids=["none", "factor", "amount", "failures"],
)
def test_a_change_that_is_alike_everywhere_has_no_cause(rows, rng, chance):
    y = rng.random(N) < chance(level(rows), rows.period)
    assert named(opus.changes(rows, y, between=BETWEEN)) == []


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rate_cause_contributes_what_a_groupby_gives(rows, rng, sign):
    inside = rows.c == "q"
    y = sign * rng.gamma(4, size=N) * level(rows) * (1 + inside * rows.period)
    found = opus.changes(rows, y, between=BETWEEN)
    assert named(found) == [("rate", "c = q")]
    before, after = y[inside].groupby(rows.period).mean()
    assert found[0].contribution == pytest.approx(
        (after - before) * inside.groupby(rows.period).mean().mean()
    )


def test_an_amount_in_one_segment_on_top_of_one_everywhere(rows, rng):
    y = 10 * level(rows) + rng.random(N) + rows.period * (3 + 5 * (rows.c == "q"))
    assert named(opus.changes(rows, y, between=BETWEEN)) == [("rate", "c = q")]


@pytest.mark.parametrize("values", ["pqrs", "pqr"])
def test_a_cause_on_most_rows_names_those_that_changed(rows, rng, values):
    inside = rows.c.isin(list(values))
    found = opus.changes(rows, rng.random(N) < 0.2 + 0.3 * inside * rows.period, between=BETWEEN)
    covers = [opus.conditions.cover_of(cause.conditions, rows) for cause in found]
    assert np.array_equal(np.any(covers, axis=0), inside)


def test_a_new_version_is_a_mix_cause(rows, rng):
    rows["version"] = np.where(rows.period * rng.random(N) > 0.3, "new", "old")
    found = opus.changes(rows, rng.random(N) < 0.05 * (1 + (rows.version == "new")), between=BETWEEN)
    assert named(found) == [("mix", "version = new")]


def test_only_the_shift_that_moves_the_metric_is_a_cause(rows, rng):
    for name in "plan", "harmless":
        rows[name] = np.where(rng.random(N) < 0.2 + 0.4 * rows.period, "monthly", "yearly")
    found = opus.changes(rows, rng.random(N) < np.where(rows.plan == "monthly", 0.45, 0.1), between=BETWEEN)
    assert named(found) == [("mix", "plan = monthly")]


def test_a_sum_falls_by_what_left_and_growth_is_no_cause(rows, rng):
    rows["y"] = rng.gamma(4, size=N)
    left = rows[(rows.c != "q") | (rows.period == 0)]
    found = opus.changes(left, "y", between=BETWEEN, total=True)
    assert named(found) == [("mix", "c = q")]
    assert found[0].contribution == pytest.approx(-left.y[left.c == "q"].sum(), rel=0.02)
    assert not opus.changes(rows.assign(period=(rng.random(N) < 0.7) * 1), "y", between=BETWEEN, total=True)


def test_a_third_condition_is_found_in_a_sample_of_a_large_table(rows, rng, monkeypatch):
    monkeypatch.setattr(propose, "MOST_WORK", 0)
    monkeypatch.setattr(propose, "MOST_ROWS", N // 2)
    inside = (rows.a == "p") & (rows.b == "q") & (rows.c == "r")
    found = opus.changes(rows, rng.normal(size=N) + 3 * inside * rows.period, between=BETWEEN)
    assert named(found) == [("rate", "a = p", "b = q", "c = r")]
    assert "sample" in str(found)
