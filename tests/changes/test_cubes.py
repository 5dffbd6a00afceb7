"""Aggregated tables whose causes are known."""

import numpy as np
import pandas as pd
import pytest

import opus

BETWEEN = "period", 0, 1
pytestmark = pytest.mark.parametrize(("shape", "n_days"), [((4, 3), 1), ((6, 5, 4), 1), ((4, 3), 7)])


def cube(rng, shape, n_days):
    """The table, each row's usual size, and whether it is of `a = a1` in the second period."""
    sides = {name: [f"{name}{i}" for i in range(n)] for name, n in zip("abc", shape, strict=False)}
    cells = pd.MultiIndex.from_product(sides.values(), names=list(sides)).to_frame(index=False)
    table = pd.concat([cells.assign(period=period) for period in [0, 1] * n_days], ignore_index=True)
    sizes = np.tile(rng.lognormal(9, 0.7, len(cells)), 2 * n_days)
    return table, sizes, (table.a == "a1") * table.period


def named(found):
    return sorted((cause.kind, *map(str, cause.conditions)) for cause in found)


@pytest.mark.parametrize(("kind", "by_rate", "by_size"), [("rate", -0.4, 0), ("mix", 0, 1), (None, 0, 0)])
def test_counts(shape, n_days, kind, by_rate, by_size):
    rng = np.random.default_rng(0)
    table, sizes, hit = cube(rng, shape, n_days)
    table["views"] = rng.poisson(sizes * (1 + by_size * hit))
    table["clicks"] = rng.binomial(table.views, np.where(table.a == "a1", 0.15, 0.05) * (1 + by_rate * hit))
    found = opus.changes(table, "clicks", per="views", between=BETWEEN)
    assert named(found) == ([(kind, "a = a1")] if kind else [])


def test_two_causes_do_not_hide_each_other(shape, n_days):
    table, sizes, hit = cube(np.random.default_rng(0), shape, n_days)
    table["y"] = sizes * (1 - 0.4 * hit - 0.3 * (table.a == "a2") * table.period)
    found = opus.changes(table, "y", between=BETWEEN, total=True)
    assert named(found) == [("rate", "a = a1"), ("rate", "a = a2")]
    assert sum(cause.contribution for cause in found) == pytest.approx(found.change)


def test_growth_is_no_cause_and_absent_cells_are_one(shape, n_days):
    rng = np.random.default_rng(0)
    table, sizes, hit = cube(rng, shape, n_days)
    table["y"] = sizes * (1 + 0.1 * table.period) * rng.lognormal(0, 0.02, len(table))
    assert not opus.changes(table, "y", between=BETWEEN, total=True)
    assert named(opus.changes(table[hit == 0], "y", between=BETWEEN, total=True)) == [("mix", "a = a1")]
