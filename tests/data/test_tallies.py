"""Cutting without a sort, against cutting with one."""

import numpy as np
import pytest

from opus.data import _bins, tallies
from opus.data.columns import Quantities
from opus.data.table import fit_table

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tail": lambda rng, n: rng.lognormal(0, 6, n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < rng.choice([0.002, 0.1, 0.7])),
    "many heavy": lambda rng, n: np.where(rng.random(n) < 0.9, rng.zipf(1.3, n) % 40, rng.random(n) * 40),
    "few": lambda rng, n: rng.integers(0, rng.integers(1, 50), n) / 8,
    "clusters": lambda rng, n: rng.integers(0, 5, n) + 1e-9 * rng.integers(0, rng.integers(1, 30), n),
    "extremes": lambda rng, n: rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1e308, np.inf], n),
    "ascending": lambda rng, n: np.arange(n) * 1e-300,
    "beyond doubles": lambda rng, n: rng.integers(0, 3000, n) + 2**62,
    "unsigned": lambda rng, n: rng.integers(0, 2**64, n, dtype=np.uint64),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cuts_are_those_among_all_values(shape):
    rng, n_rows = np.random.default_rng(0), 2500
    for _ in range(60):
        values, absent = SHAPES[shape](rng, n_rows), rng.random(n_rows) < rng.choice([0, 0, 0.1, 0.995, 1])
        is_float = values.dtype.kind == "f"
        found = Quantities(np.where(absent, np.nan, values)) if is_float else Quantities(values, absent)
        weights = None if rng.random() < 0.5 else (rng.zipf(1.5, n_rows) % 10_000 - 1.0).clip(0)
        n_cuts = int(rng.choice([1, 2, 5, 12, 32, 39]))
        quick, full = (tally(found, weights, n_cuts) for tally in (tallies.quick_tally, tallies.full_tally))
        sides = [[each.distinct[gap : gap + 2].tolist() for gap in each.gaps] for each in (quick, full)]
        assert sides[0] == sides[1] and quick.has_missing == full.has_missing
        assert len(quick.distinct) <= len(full.distinct) <= quick.most_distinct


def test_most_of_a_column_stays_unsorted():
    found = Quantities(np.random.default_rng(0).normal(size=50_000))
    assert len(tallies.quick_tally(found, None, 32).distinct) < 10_000


def test_identifiers_are_still_told_by_all_their_values():
    rows = np.arange(5000.0)
    table = fit_table({"id": rows, "user_id": rows // 3, "order_id": np.append(rows[1:], 77.5)})
    assert [column.n_codes for column in table.schema.columns] == [1, 34, 34]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_grid_bins_as_a_search_does(shape):
    rng = np.random.default_rng(1)
    for n_limits in 4, 9, 32, 200:
        values, codes = SHAPES[shape](rng, 1500), np.empty(1500, np.uint8)
        limits = np.sort(rng.choice(values, n_limits))
        limits = np.unique(limits) if n_limits != 9 else limits
        if values.dtype.kind == "f":
            values[::7] = np.nan
        _bins.bin_values(values, limits, 2, codes)
        assert np.array_equal(codes, (2 + np.searchsorted(limits, values)) * (values == values))
