"""Real weights on tables tall enough that bands are joined, and tilted sums go without planes."""

import numpy as np
import pytest

import opus
from opus._core import packing
from tests.search.cases import brute_force
from tests.search.test_histograms import KINDS, weights_of
from tests.support import oracle

# Past the longest rule that histograms prove, so that the bitsets have the last word.
SHARED = {"categorical": [0], "max_length": 5}


def table(rng, n):
    X = rng.integers(0, 3, (n, 3)).astype(float)
    X[rng.random(n) < 0.1, 1] = np.nan
    return X, (X[:, 0] > 0) & (X[:, 1] != 1)


CASES = [(kind, objective, 1000) for kind in KINDS for objective in ("wracc", "mean_shift")]


@pytest.mark.parametrize(("kind", "objective", "n"), [*CASES, ("none", "mean_shift", 17000)])
def test_productive_rules_equal_brute_force(kind, objective, n):
    rng = np.random.default_rng(KINDS.index(kind))
    (X, signal), weights = table(rng, n), weights_of(kind, rng, n)
    relative = None if weights is None else weights / weights.mean()
    if objective == "mean_shift":
        y = np.round(0.1 * signal + rng.standard_t(3, n), 2)
        score, unit = oracle.shift_score(y, 0.5, 1, relative), 1 if weights is None else weights.mean() ** 0.5
    else:
        y = rng.random(n) < 0.45 + 0.1 * signal
        score, unit = oracle.class_score(objective, y, relative), 1
    result = opus.search(X, y, objective=objective, sample_weight=weights, top_k=12, **SHARED)
    expected = brute_force(X, score, sample_weight=weights, **SHARED)[:12]
    assert result.optimal
    assert [rule.value / unit for rule in result.rules] == pytest.approx(
        [rule.value for rule in expected], abs=1e-8
    )


def test_the_order_of_the_rows_changes_no_state():
    rng = np.random.default_rng(0)
    (X, signal), order = table(rng, 3000), rng.permutation(3000)
    y, weights = signal ^ (rng.random(3000) < 0.4), rng.lognormal(0, 1, 3000)
    one, other = (
        opus.search(X[rows], y[rows], sample_weight=weights[rows], top_k=5, **SHARED)
        for rows in (slice(None), order)
    )
    assert [rule.conditions for rule in one.rules] == [rule.conditions for rule in other.rules]
    assert one.stats.states == other.stats.states


def test_an_objective_never_sees_more_than_the_totals():
    def objective(pos, neg):
        assert max(pos / total_pos, neg / total_neg) <= 1 + 1e-9
        return pos / total_pos - neg / total_neg

    rng = np.random.default_rng(0)
    X, signal = table(rng, 2000)
    y, weights = signal ^ (rng.random(2000) < 0.3), rng.lognormal(0, 1, 2000)
    total_pos, total_neg = weights[y].sum(), weights[~y].sum()
    assert opus.search(X, y, objective=objective, sample_weight=weights, top_k=5, **SHARED).optimal


@pytest.mark.parametrize("objective", ["wracc", "mean_shift"])
def test_lists_are_weighed_as_bitsets_would_be(monkeypatch, objective):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(0, [270, 4, 3], (3000, 3)), rng.uniform(0.1, 1, 3000)
    y = (X[:, 0] % 7 == 0) + (X[:, 1] > 0) + rng.normal(size=3000)
    y = y > 1 if objective == "wracc" else y
    options = {"objective": objective, "sample_weight": weights, "top_k": 3, **SHARED}
    listed = opus.search(X, y, **options)
    monkeypatch.setattr(packing, "MANY_VALUES", 1000)
    packed = opus.search(X, y, **options)
    assert [rule.value for rule in listed.rules] == [rule.value for rule in packed.rules]
    assert listed.stats.states < 2 * packed.stats.states
