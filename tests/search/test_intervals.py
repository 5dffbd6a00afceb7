"""Intervals of cuts, cuts without a bitset and listed covers, against searches with a bitset for each."""

import os

import numpy as np
import pytest
from scipy import sparse

import opus
from opus._core import packing
from opus._solve import subtrees
from opus._strategies import block
from tests.search.cases import assert_matches, brute_force, random_outcome, random_weights
from tests.search.test_random_options import OBJECTIVES
from tests.support import oracle

N_CASES = int(os.environ.get("OPUS_RANDOM_CASES", 240))


def values(result):
    return [rule.value for rule in result.rules]


def random_search(seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    monkeypatch.setattr(packing, "GRIDS", (pick(2, 3, 8, 32), 2))
    monkeypatch.setattr(packing, "ROOMY", pick(0, 2**28, 2**28))
    monkeypatch.setattr(packing, "MANY_VALUES", pick(2, 256))
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", pick(10**8, 5000))
    monkeypatch.setattr(subtrees, "SUBTREES", 10)
    monkeypatch.setattr(block, "CACHE", pick(2**23, 2**11, 2**8))
    monkeypatch.setattr(block, "TILE", 1 + seed % 3)
    n_rows, n_columns = pick(30, 200, 1500), pick(2, 3, 4)
    X = rng.integers(0, [pick(3, 14, 40) for _ in range(n_columns)], (n_rows, n_columns)).astype(float)
    X[:, -1] = pick(X[:, -1], X[:, -1], X[:, 0] // 2 + rng.integers(0, 3, n_rows))
    signal = pick(0, 1, 4) * pick(X.sum(axis=1) / 20, (X[:, 0] > 1) * (X[:, 1] < 9)) + rng.normal(size=n_rows)
    X[rng.random(X.shape) < pick(0, 0, 0.1)] = np.nan
    if seed % 5 == 0:
        X = sparse.csr_array(np.where(rng.random(X.shape) < 0.15, X - pick(0, 5), 0))
    objective = pick(*OBJECTIVES, "wracc", "wracc")
    y, weights = random_outcome(rng, signal, objective)
    options = {
        "objective": objective,
        "categorical": pick(None, None, [0]),
        "max_bins": pick(None, 32),
        "max_length": pick(1, 2, 3, 3, 4, 5),
        "keep": pick("productive", "productive", "distinct", "all"),
        "min_support": pick(1, 1, 0.1),
        "sample_weight": weights,
        **pick({}, {}, {"top_k": 3}, {"top_k": 25}, {"top_k": 3, "max_overlap": pick(0, 0.3, 0.6)}),
    }
    return X, y, options, pick(1, 1, 2)


@pytest.mark.parametrize("part", range(3))
def test_random_searches_equal_depth_first_and_their_stops_leave_valid_bounds(monkeypatch, part):
    seeds, n_compared = range(part, N_CASES, 3), 0
    for seed in seeds:
        X, y, options, n_jobs = random_search(seed, monkeypatch)
        dense = X.toarray() if sparse.issparse(X) else X
        plain = opus.search(dense, y, strategy="depth_first", max_states=300_000, **options)
        if not plain.optimal:
            continue
        n_compared += 1
        fast = opus.search(X, y, n_jobs=n_jobs, **options)
        # After a tie between different rows, later rounds may rightly differ.
        pairs = zip(fast.rules, plain.rules, strict=False) if "max_overlap" in options else ()
        n_alike = [*((a.covers(dense) == b.covers(dense)).all() for a, b in pairs), False].index(False) + 1
        n_alike = n_alike if "max_overlap" in options else None
        assert fast.optimal and values(fast)[:n_alike] == values(plain)[:n_alike], seed
        if n_jobs > 1:
            assert fast.rules == opus.search(X, y, **options).rules, seed
        if seed % 4 == 0:
            assert fast.rules == opus.search(X, y, max_states=10**12, time_limit=1e4, **options).rules, seed
        cut = opus.search(X, y, max_states=1 + fast.stats.states * (seed % 9) // 9, **options)
        assert cut.upper_bound >= plain.upper_bound >= max(values(cut), default=-np.inf), seed
        if cut.proved_length and "max_overlap" not in options:
            short = opus.search(X, y, **options | {"max_length": cut.proved_length})
            assert all(a >= b for a, b in zip(values(cut), values(short), strict=False)), seed
    assert n_compared > len(seeds) / 2


@pytest.mark.parametrize("objective", ["wracc", "binomial", "laplace", "mean_shift"])
def test_cuts_between_rows_equal_brute_force(monkeypatch, objective):
    monkeypatch.setattr(packing, "ROOMY", 0)
    monkeypatch.setattr(block, "CACHE", 0)
    monkeypatch.setattr(block, "TILE", 1)
    for seed in range(8):
        monkeypatch.setattr(packing, "GRIDS", (3 if seed < 4 else 32, 3))  # Even rows, then uneven.
        rng = np.random.default_rng(seed)
        X, weights = rng.integers(0, 13, (90, 2)).astype(float), random_weights(seed, 90)
        y = X.sum(axis=1) + rng.normal(0, 4, 90)
        y = y if objective == "mean_shift" else y > 12
        score = (
            oracle.class_score(objective, y, weights)
            if y.dtype == bool
            else oracle.shift_score(y, 0.5, 1, weights)
        )
        shared = {"categorical": None, "max_length": 3, "sample_weight": weights}
        expected = brute_force(X, score, **shared)
        for top_k in 1, 5:
            result = opus.search(X, y, objective=objective, top_k=top_k, **shared)
            assert_matches(result, expected[:top_k], X, score)


@pytest.mark.parametrize("weighted", [False, True])
def test_counting_in_blocks_changes_no_rule_and_no_state(monkeypatch, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 12))
    y, weights = X[:, :3].sum(axis=1) + rng.normal(size=1000) > 0, rng.random(1000) if weighted else None
    plain = opus.search(X, y, top_k=5, sample_weight=weights)
    monkeypatch.setattr(block, "CACHE", 2**10)
    monkeypatch.setattr(block, "TILE", 3)
    blocked = opus.search(X, y, top_k=5, sample_weight=weights)
    assert (blocked.rules, blocked.stats.states) == (plain.rules, plain.stats.states)


def test_few_bitsets_go_to_the_cuts_that_matter(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 12))
    y = rng.random(5000) < np.where((X[:, :4] > -0.7).all(axis=1), 0.6, 0.15)
    plain = opus.search(X, y, top_k=10, max_bins=32)
    monkeypatch.setattr(packing, "ROOMY", 0)
    few = opus.search(X, y, top_k=10, max_bins=32)
    monkeypatch.setattr(packing, "GRIDS", (16, 16))
    even = opus.search(X, y, top_k=10, max_bins=32)
    assert values(few) == values(even) == values(plain)
    assert few.stats.states < 0.8 * even.stats.states


@pytest.mark.parametrize("seed", range(3))
def test_columns_of_many_values_are_counted_as_bitsets_would_be(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [300, 270, 20, 5], (6000, 4)).astype(float)
    y = X[:, 2] + 3 * (X[:, 0] % 7 == 0) + rng.normal(0, 6, 6000) > 10
    X[rng.random(X.shape) < 0.02] = np.nan
    options = {"categorical": [0, 1], "max_length": 3, "top_k": 1 + 2 * seed}
    listed = opus.search(X, y, **options)
    monkeypatch.setattr(packing, "MANY_VALUES", 1000)
    assert values(listed) == values(opus.search(X, y, **options))


@pytest.mark.parametrize("layout", ["by side", "alternating", "shuffled"])
def test_a_searcher_finds_the_same_values_however_the_cuts_are_listed(layout):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3, 300))
        below = (X[:, None] <= np.linspace(-1.5, 1.5, 9)[:, None]).reshape(-1, 300)
        covers = np.concatenate([below, ~below], axis=int(layout == "alternating")).reshape(-1, 300)
        covers = rng.permutation(covers) if layout == "shuffled" else covers
        g, h = X.sum(axis=0) + rng.normal(size=300), rng.random(300)
        found = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=3).run(weights=g, hessians=h)
        pairs = (covers[:, None] & covers).reshape(-1, 300)
        best = max(((pairs @ (g * third)) ** 2 / (pairs @ (h * third) + 1)).max() for third in covers)
        cover = covers[found.indices[0]].all(axis=0)
        assert (
            found.values[0]
            == pytest.approx(best)
            == pytest.approx(g[cover].sum() ** 2 / (h[cover].sum() + 1))
        )
