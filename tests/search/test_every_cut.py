"""Chains of hundreds of cuts, where the separable bound prunes and the better half goes first."""

import os
from itertools import combinations

import numpy as np
import pytest

import opus
from opus._core import packing
from opus._solve import subtrees

N_CASES = int(os.environ.get("OPUS_RANDOM_CASES", 240)) // 6


def random_table(rng, n_rows, n_columns, n_values):
    X = rng.integers(0, n_values, (n_rows, n_columns)).astype(float)
    signal = rng.choice([0, 2, 6]) * X.sum(axis=1) / n_values + rng.normal(size=n_rows)
    X[rng.random(X.shape) < rng.choice([0, 0.1])] = np.nan
    weights = [
        np.ones(n_rows),
        rng.lognormal(0, 0.5, n_rows),
        rng.choice([0, 1e-12, 1, 3], n_rows) * rng.choice([1, 1e50]),
        np.where(rng.random(n_rows) < 0.01, 300.0, 1.0),
    ][rng.integers(4)]
    return X, signal, weights


def covers_of(column):
    values = np.unique(column[~np.isnan(column)])[:, None]
    return np.vstack([column <= values, column >= values, np.isnan(column), np.ones(len(column), bool)])


def sums_of_triples(covers, terms):
    for first, second, third in combinations(range(len(covers)), 3):
        yield np.array([(covers[second] * (terms * cover)) @ covers[third].T for cover in covers[first]])


@pytest.mark.parametrize("seed", range(N_CASES // 5))
def test_the_best_rule_is_no_worse_than_any_with_a_cut_of_each_column(seed):
    rng = np.random.default_rng(seed)
    X, signal, weights = random_table(rng, 250, 3, 80)
    y = signal if seed % 2 else signal > np.median(signal)
    covers = [covers_of(column).astype(float) for column in X.T]
    shares = weights / weights.sum()
    (values,) = sums_of_triples(covers, shares * (y - shares @ y))
    objective = opus.MeanShift(1) if seed % 2 else "wracc"
    result = opus.search(X, y, objective=objective, sample_weight=weights, max_bins=None, max_length=3)
    assert result.optimal
    assert result.rules[0].value / (weights.sum() if seed % 2 else 1) >= values.max() * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(N_CASES))
def test_it_agrees_with_a_bitset_for_each_cut(seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    monkeypatch.setattr(packing, "GRIDS", (pick(4, 16, 32), 2))
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", pick(10**8, 5000))
    length, n_values = pick((2, 400), (3, 70), (3, 70), (4, 36))
    X, signal, weights = random_table(rng, pick(150, 500), pick(2, 3), n_values)
    objective = pick("wracc", "wracc", "mean_shift", "mean_shift", opus.MeanShift(1), "binomial")
    y = signal > np.quantile(signal, pick(0.3, 0.8)) if objective in ("wracc", "binomial") else signal
    options = {
        "objective": objective,
        "sample_weight": weights,
        "max_bins": None,
        "max_length": length,
        "keep": pick("productive", "productive", "distinct", "all"),
        "min_support": pick(1, 1, 0.2),
        "top_k": pick(1, 1, 10),
    }
    found = opus.search(X, y, n_jobs=pick(1, 2), **options)
    expected = opus.search(X, y, strategy="depth_first", **options)
    assert found.optimal
    assert [rule.value for rule in found.rules] == pytest.approx([rule.value for rule in expected.rules])


def test_the_top_ten_do_not_climb_through_every_cut():
    x = np.arange(20_000.0)
    result = opus.search(x[:, None], x > 12_345, top_k=10, max_length=1, max_bins=None)
    assert result.stats.states < 1000
