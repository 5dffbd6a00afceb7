"""The search by histograms against brute force, and against the bitsets where brute force is too slow."""

import numpy as np
import pandas as pd
import pytest

import opus
from opus._core.operators import candidates
from opus._solve import prepared, subtrees
from opus._strategies import choice
from opus.data.table import fit_table
from tests.search.cases import assert_matches, brute_force
from tests.support import oracle


@pytest.fixture(autouse=True)
def always_by_histograms():
    before = choice.set_head_start(0)
    yield
    choice.set_head_start(before)


def weights_of(kind, rng, n):
    return {
        "none": None,
        "mild": rng.lognormal(0, 0.5, n),
        "zeros": rng.integers(0, 3, n) * 1.0,
        "tiny": rng.lognormal(0, 1, n) * 1e-30,
        "huge": rng.lognormal(0, 1, n) * 1e30,
        "spread": np.where(rng.random(n) < 0.3, 1e-12, 1) * np.where(np.arange(n) == 5, 1e4, 1),
    }[kind]


KINDS = ["none", "mild", "zeros", "tiny", "huge", "spread"]


@pytest.mark.parametrize("seed", range(36))
def test_tables_against_brute_force(seed):
    rng, n = np.random.default_rng(seed), 90
    X = rng.integers(0, 3, (n, 3)).astype(float)
    X[rng.random(n) < 0.2 * (seed % 2), 1] = np.nan
    signal = (X[:, 0] > 0) & (X[:, 1] != 1) & (X[:, 2] < 2)
    weights, objective = (
        weights_of(KINDS[seed % 6], rng, n),
        ["mean_shift", "wracc", "binomial"][seed // 6 % 3],
    )
    if weights is not None:
        weights[:2] = weights.max()
    if objective == "mean_shift":
        y = np.round(signal + rng.normal(size=n), seed % 2 * 9)
        score = oracle.shift_score(y, 0.5, 1, None if weights is None else weights / weights.mean())
    else:
        y = np.r_[True, False, (signal ^ (rng.random(n) < 0.3))[2:]]
        score = oracle.class_score(objective, y, None if weights is None else weights / weights.mean())
    shared = {
        "categorical": [0],
        "max_length": 2 + seed % 5 % 3,
        "keep": ["productive", "distinct"][seed // 18],
    }
    unit = 1 if weights is None or objective == "wracc" else weights.mean() ** 0.5
    top_k = [1, 6][seed % 7 % 2]
    result = opus.search(X, y, objective=objective, sample_weight=weights, top_k=top_k, **shared)
    expected = brute_force(X, score, sample_weight=weights, **shared)[:top_k]
    assert result.optimal
    assert [rule.value / unit for rule in result.rules] == pytest.approx(
        [r.value for r in expected], abs=1e-8
    )
    if unit == 1:
        assert_matches(result, expected, X, score)


def mixed_table(seed, n=700):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.normal(size=n), "b": rng.lognormal(size=n).round(), "c": rng.integers(0, 2, n)}
    )
    X["d"] = rng.integers(0, 40 if seed % 3 else 5, n).astype(str)
    X["e"] = pd.Categorical.from_codes(rng.integers(-1, 4, n), list("wxyz"), ordered=True)
    X.loc[rng.random(n) < 0.1, "a"] = np.nan
    return rng, X, ((X["a"] > 0) & (X["b"] < 3)).to_numpy() * (seed % 2) + rng.normal(size=n)


@pytest.mark.parametrize("seed", range(30))
def test_wider_columns_against_the_bitsets(seed):
    rng, X, y = mixed_table(seed)
    objective = ["mean_shift", "wracc", "laplace", "m_estimate", opus.MeanShift(1)][seed % 5]
    options = {
        "objective": objective,
        "sample_weight": weights_of(KINDS[seed // 5], rng, len(y)),
        "max_bins": [6, 40][seed % 4 == 0],
        "max_length": 3 + (seed % 3 == 0 and seed % 4 > 0),
        "top_k": [1, 5][seed % 4 == 1],
        "min_support": [1, 0.1][seed % 7 < 2],
        "require": ["c > 0"] * (seed % 11 == 1),
    }
    y = y if seed % 5 in (0, 4) else y > 0.5
    found, expected = (opus.search(X, y, strategy=each, **options) for each in ("auto", "depth_first"))
    assert [rule.value for rule in found.rules] == pytest.approx(
        [rule.value for rule in expected.rules], 1e-12, 0
    )


@pytest.mark.parametrize("seed", range(24))
def test_a_searcher_against_brute_force(seed):
    rng, n = np.random.default_rng(seed), 1500
    below = [column <= np.linspace(-1, 1, 5)[:, None] for column in rng.normal(size=(3, n))]
    covers = np.concatenate([*below, ~below[0], ~below[1][:3], rng.random((2, n)) < 0.3])
    matrix, length = opus.BitMatrix.from_bool(covers), 2 + seed % 2
    searcher = opus.Searcher(matrix, max_length=length, l2=seed % 3)
    for kind in KINDS[seed % 5 + 1], "mild":
        g = weights_of(kind, rng, n) * rng.choice([-1, 1], n)
        h, rows = rng.random(n) * (rng.random(n) < 0.9), rng.random(n) < [0.7, 2][seed % 4 // 2]
        sums = [(g * rows, h * rows)]
        for _ in range(length - 1):
            sums = [pair for own in sums for pair in zip(own[0] * covers, own[1] * covers, strict=True)]
        G, H = (np.array(each) @ covers.T for each in zip(*sums, strict=True))
        gains = np.divide(G**2, H + seed % 3, out=np.zeros_like(G), where=H + seed % 3 > 0)
        best_gain = max(gains.max(), (g @ rows) ** 2 / (h @ rows + seed % 3))
        assert searcher.run(weights=g, rows=rows).values == pytest.approx([max(G.max(), g @ rows)], 1e-9, 0)
        if seed % 3:
            assert searcher.run(weights=g, hessians=h, rows=rows).values == pytest.approx(
                [best_gain], 1e-9, 0
            )


@pytest.mark.parametrize("seed", range(6))
def test_a_nearly_perfect_rule_is_not_lost_to_the_chord(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (400, 5))
    y = 3.0 * (X[:, :4] > 0).all(1) * (X[:, 0] > seed % 3) + rng.normal(0, 0.2, 400)
    options = {"objective": "mean_shift", "top_k": 4, "sample_weight": weights_of(KINDS[seed], rng, 400)}
    found, expected = (opus.search(X, y, strategy=each, **options).rules for each in ("auto", "depth_first"))
    assert [rule.value for rule in found] == [rule.value for rule in expected]


def test_a_searcher_sees_that_its_matrix_changed():
    rng = np.random.default_rng(0)
    words, g = rng.integers(0, 2**63, (40, 30)).astype(np.uint64), rng.normal(size=1900)
    searcher = opus.Searcher(opus.BitMatrix(words, 1900), max_length=2)
    before = searcher.run(weights=g).values
    words[:] = words[:, ::-1].copy()
    fresh = opus.Searcher(opus.BitMatrix(words.copy(), 1900), max_length=2).run(weights=g).values
    assert searcher.run(weights=g).values == fresh != before


def test_threads_and_row_order_change_nothing(monkeypatch):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 20_000)
    rng, X, y = mixed_table(3)
    options, order = {"objective": "mean_shift", "max_bins": 8, "top_k": 4}, rng.permutation(len(y))
    rules = [rule.conditions for rule in opus.search(X, y.round(), **options).rules]
    assert [
        r.conditions for r in opus.search(X.iloc[order], y.round()[order], n_jobs=2, **options).rules
    ] == rules


def test_a_stop_at_any_check_leaves_a_true_bound(monkeypatch):
    _, X, y = mixed_table(3)
    options, make = {"objective": "mean_shift", "max_bins": 8}, prepared.Engine
    best = opus.search(X, y, **options).rules[0].value

    def stopping(*arguments, **keywords):
        (engine := make(*arguments, **keywords)).stop_at_check(n_checks)
        return engine

    monkeypatch.setattr(prepared, "Engine", stopping)
    n_checks = 1
    while not (result := opus.search(X, y, **options)).optimal:
        assert result.upper_bound >= best
        n_checks += 1 + n_checks // 10
    assert n_checks > 50 and result.rules[0].value == best


@pytest.mark.parametrize("share", [1e-4, 3e-3, 0.04])
@pytest.mark.parametrize("seed", range(6))
def test_whichever_the_sample_chooses(share, seed):
    choice.set_head_start(share)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 6))
    y = X.sum(1) * (seed % 3) + rng.normal(size=1200)
    options = {"objective": "mean_shift"} if seed < 3 else {"objective": "binomial", "y": y > 0}
    options = {"y": y, "max_bins": 7, "top_k": 2, **options}
    found, expected = (opus.search(X, strategy=each, **options).rules for each in ("auto", "depth_first"))
    assert [rule.value for rule in found] == [rule.value for rule in expected]


@pytest.mark.parametrize("seed", range(6))
def test_a_searcher_of_a_table_and_of_its_matrix_agree_with_the_bitsets(seed):
    rng, X, g = mixed_table(seed)
    table = fit_table(X, max_bins=5)
    operators, h = candidates(table), rng.random(len(g))
    matrix = opus.BitMatrix.from_bool([operators[op].covers(X) for op in range(len(operators))])
    options = {"max_length": 2 + seed % 3 // 2}
    searchers = opus.Searcher._of_operators(table, operators, **options), opus.Searcher(matrix, **options)
    by_bitsets = opus.Searcher(matrix, keep="all", **options)
    for given in (
        {"weights": g},
        {"weights": g, "hessians": h},
        {"positive": g > 0, "weights": h},
        {"positive": g > 0},
    ):
        assert [each.run(**given).values for each in searchers] == [by_bitsets.run(**given).values] * 2
