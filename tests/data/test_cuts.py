import math
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from opus.data import _bins
from opus.data.cuts import choose_gaps, shortest_decimal, thresholds
from opus.data.table import fit_table


def cuts_of(values, **options):
    return fit_table({"x": values}, **options).schema.columns[0].cuts


def digits(number):
    return len(Decimal(repr(number)).normalize().as_tuple().digits) if number else 0


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (29, 30, 29),
        (29, 31, 30),
        (3, 1000, 500),
        (0.1, 0.2, 0.1),
        (0.29, 0.31, 0.3),
        (5.1, 5.9, 5.5),
        (-1e-9, 2e-9, 0),
        (-3e-9, -1e-9, -2e-9),
        (-1, 0, -1),
        (1.2e300, 3e300, 2e300),
        (2**53, 2**53 + 1, 2**53),
        (2**53 + 1, 2**53 + 2, 2**53 + 1),
        (2**64 - 2, 2**64 - 1, 2**64 - 2),
        (-math.inf, math.inf, 0),
        (-math.inf, 0, -1),
        (7, math.inf, 10),
        (5e-324, 1e-323, 5e-324),
        (float(np.float32(0.1)), float(np.float32(0.2)), 0.15),
    ],
)
def test_known_cuts(low, high, cut):
    (found,) = cuts_of([low, high])
    assert found == cut and type(found) is type(cut)


def test_no_cut_fits_below_the_lowest_float():
    column = fit_table({"x": [-math.inf, -np.finfo(float).max, 1.0]}).schema.columns[0]
    assert column.cuts == (0,) and not column.all_cuts


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.booleans())
def test_a_cut_separates_any_two_floats(low, high, neighbours):
    high = math.nextafter(low, math.inf) if neighbours else high
    assume(low < high and high != -np.finfo(float).max)
    (cut,) = cuts_of(np.array([low, high]))
    assert math.isfinite(cut) and low <= cut < high and low <= float(repr(cut)) < high


@given(st.integers(-(2**63), 2**63 - 10_001), st.integers(1, 10_000))
def test_a_cut_separates_any_two_integers(low, gap):
    (cut,) = cuts_of(np.array([low, low + gap]))
    assert type(cut) is int and low <= cut < low + gap


@given(st.floats(width=32, allow_nan=False), st.floats(width=32, allow_nan=False))
def test_a_cut_separates_float32_in_either_precision(low, high):
    assume(low < high and math.isfinite(low) and math.isfinite(high))
    (cut,) = cuts_of(np.array([low, high], dtype=np.float32))
    assert low <= cut < high and np.float32(low) <= np.float32(cut) < np.float32(high)


def test_cuts_are_as_short_as_any_decimal_in_the_gap():
    rng = np.random.default_rng(0)
    for _ in range(200):
        low, high = sorted(rng.choice(np.arange(-3000, 3000), 2, replace=False).tolist())
        high = min(high, low + int(rng.choice([1, 3, 30, 3000])))
        exponent = rng.integers(-30, 30)
        grid = [float(f"{multiple}e{exponent}") for multiple in range(low, high + 1)]
        needs_double = float(np.float32(grid[-1])) != grid[-1] and abs(grid[-1]) < 2**53
        if needs_double or abs(grid[0]) > 2**64:
            fewest = min(map(digits, grid[:-1]))
            assert digits(cuts_of([grid[0], grid[-1]])[0]) == fewest
            assert digits(shortest_decimal(grid[0], grid[-1])) == fewest


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        ("2020-11-03", "2021-02-01", date(2021, 1, 1)),
        ("2020-03-09", "2020-04-02", date(2020, 4, 1)),
        ("2020-03-09", "2020-03-10", date(2020, 3, 9)),
        ("0001-01-02", "9999-12-31", date(5000, 1, 1)),
        ("2020-03-09T23:10", "2020-03-10T04:00", datetime(2020, 3, 10)),
        ("2020-03-09T08:10", "2020-03-09T09:30", datetime(2020, 3, 9, 9)),
        ("1960-03-09T08:10:00.000001", "1960-03-09T08:10:00.000002", datetime(1960, 3, 9, 8, 10, 0, 1)),
    ],
)
def test_dates_are_cut_at_the_roundest_moment(low, high, cut):
    assert cuts_of(np.array([low, high], dtype="datetime64[us]")) == (cut,)


@given(st.lists(st.sampled_from([1, 1, 1, 2, 7, 50, 4000]), min_size=1, max_size=60), st.integers(1, 40))
def test_no_cut_is_wasted(weights, n_cuts):
    gaps = list(choose_gaps(np.array(weights, dtype=np.uint32), n_cuts))
    assert len(gaps) == min(n_cuts, len(weights) - 1)
    assert gaps == sorted(set(gaps) & set(range(len(weights) - 1)))


def test_bins_are_even_without_ties():
    table = fit_table(np.random.default_rng(0).normal(size=(3300, 1)))
    assert np.bincount(table.codes[0]).tolist() == [0] + [100] * 33
    assert not table.schema.columns[0].all_cuts


def test_a_heavy_value_gets_its_own_bin_and_the_rest_stay_even():
    x = np.concatenate([np.arange(-80, 0), np.zeros(9000), np.arange(1, 241)])
    assert np.bincount(fit_table({"x": x}).codes[0]).tolist() == [0] + [10] * 8 + [9000] + [10] * 24


@pytest.mark.parametrize(("n_values", "max_bins"), [(1, 32), (33, 32), (300, None), (70_000, None)])
def test_every_cut_when_there_is_room(n_values, max_bins):
    table = fit_table({"x": np.arange(n_values)}, max_bins=max_bins)
    assert table.schema.columns[0].all_cuts
    assert table.codes.dtype == np.min_scalar_type(n_values)
    assert np.array_equal(table.codes[0], 1 + np.arange(n_values))


def test_capital_gain_gets_its_full_share(data):
    X, _ = data.load("large", "adult")
    cuts = cuts_of(X["capital-gain"])
    assert len(cuts) == 32 and cuts[0] == 0


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.uint64])
def test_binning_equals_exact_comparison(dtype):
    rng = np.random.default_rng(1)
    pool = [-1e30, -(2**63), -2.5, 0, 0.5, 0.75, 3, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1, 2**63, 1e30]
    for n_rows in [*range(18), 65]:
        cuts = [cut for cut in pool if rng.random() < 0.6]
        choices = np.array([0, 1, 3, 4, 2**53, 2**53 + 1, 2**53 + 4, 2**63 - 1]).astype(dtype)
        values = rng.choice(choices, n_rows)
        codes = np.empty(n_rows, dtype=np.uint8)
        _bins.bin_values(values, *thresholds(cuts, values.dtype), codes)
        assert codes.tolist() == [1 + sum(cut < value for cut in cuts) for value in values.tolist()]


@given(st.lists(st.sampled_from([-math.inf, -1.5, -0.0, 0.0, 2.0, math.inf, math.nan])))
def test_tally_equals_unique(values):
    ordered = np.sort(np.array(values, dtype=float))
    distinct, expected = np.unique(ordered[~np.isnan(ordered)], return_counts=True)
    counts = _bins.tally(ordered)
    assert np.array_equal(counts, expected) and np.array_equal(ordered[: len(counts)], distinct)
