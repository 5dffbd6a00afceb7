"""A cost for each condition: against brute force, and what "auto" keeps."""

import json
import pickle

import numpy as np
import pytest

import opus
from opus._strategies import choice
from tests.search.cases import STRATEGIES, brute_force, random_table, random_weights
from tests.support import oracle

OBJECTIVES = [*oracle.FORMULAS, "mean_shift"]


@pytest.fixture(params=["bitsets", "histograms"])
def method(request):
    before = choice.set_head_start(0) if request.param == "histograms" else None
    yield request.param
    if before is not None:
        choice.set_head_start(before)


def less(score, cost):
    return lambda cover, length: score(cover, length) - cost * length


def net_values(result):
    return [rule.value - result.condition_cost * len(rule.conditions) for rule in result.rules]


@pytest.mark.parametrize("seed", range(33))
def test_search_against_brute_force(seed, method):
    rng, objective = np.random.default_rng(seed), OBJECTIVES[seed % len(OBJECTIVES)]
    X, y, shared = random_table(seed, numeric=True, n_rows=70)
    weights = random_weights(seed, len(y))
    if objective == "mean_shift":
        y = y + rng.normal(size=len(y))
        score = oracle.shift_score(y, 0.5, 1, weights)
    else:
        score = oracle.class_score(objective, y, weights)
    shared |= {"max_length": 3, "sample_weight": weights}
    free = opus.search(X, y, objective=objective, **shared).rules
    cost = rng.choice([0.0137, 0.0713, 0.2311]) * (free[0].value if free else 1)
    shared["keep"] = str(rng.choice(["productive", "distinct", "all"]))
    expected = [rule.value for rule in brute_force(X, less(score, cost), **shared)]
    for strategy in STRATEGIES if method == "bitsets" else ["auto"]:
        for top_k in 1, 5:
            options = {"objective": objective, "top_k": top_k, "strategy": strategy, **shared}
            result = opus.search(X, y, condition_cost=cost, **options)
            assert result.optimal and net_values(result) == pytest.approx(expected[:top_k], abs=1e-9)
            assert [r.value for r in result.rules] == pytest.approx(
                [score(r.covers(X), 0) for r in result.rules]
            )
            assert not expected or result.upper_bound == pytest.approx(expected[0])


@pytest.mark.parametrize("seed", range(18))
def test_signed_weights_against_brute_force(seed, method):
    rng, n = np.random.default_rng(seed), 150
    X, y, shared = random_table(seed, n_values=4, numeric=True, n_rows=n)
    g, h = y - y.mean() + rng.normal(0, 0.5, n), rng.uniform(0.1, 1, n) if seed % 3 else None
    rows = rng.random(n) < 0.8

    def score(cover, length):
        total = g[cover & rows].sum()
        return total if h is None else total**2 / (h[cover & rows].sum() + 1)

    cost, top_k = rng.choice([0.113, 0.71, 2.37]), [1, 4][seed % 2]
    searcher = opus.Searcher.from_table(X, condition_cost=cost, top_k=top_k, **shared)
    found = searcher.run(weights=g, hessians=h, rows=rows)
    expected = [rule.value for rule in brute_force(X, less(score, cost), max_length=3, **shared)]
    assert net_values(found) == pytest.approx(expected[:top_k])
    assert found.values == pytest.approx([score(rule.covers(X), 0) for rule in found.rules])


def planted(seed, n=1500):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 8))
    return X, rng.random(n) < np.where((X[:, 0] > 0.4) & (X[:, 1] > 0.5), 0.7, 0.15)


@pytest.mark.parametrize("seed", range(6))
def test_required_conditions_pay_too(seed):
    X, y, shared = random_table(seed, n_columns=4, n_rows=90)
    score, required = oracle.class_score("wracc", y), opus.Condition(0, "=", 1.0)
    result = opus.search(X, y, require=required, max_length=3, condition_cost=0.004, top_k=3, **shared)
    rest = brute_force(
        X, less(score, 0.004), max_length=2, start=required.covers(X), allow=lambda c: c != required, **shared
    )
    assert net_values(result) == pytest.approx([rule.value - 0.004 for rule in rest[:3]])
    assert not rest or result.upper_bound == pytest.approx(rest[0].value - 0.004)


def test_moved_thresholds_keep_their_own_value():
    X, y = planted(0)
    on_cuts, moved = (opus.search(X, y, condition_cost=0.01, max_bins=bins) for bins in (32, "auto"))
    assert moved.rules[0].value == pytest.approx(oracle.class_score("wracc", y)(moved.rules[0].covers(X), 0))
    assert on_cuts.upper_bound < moved.upper_bound == pytest.approx(net_values(moved)[0])


def test_it_prunes_and_a_stopped_search_bounds_the_net_value():
    X, y = planted(1)
    free, priced = (opus.search(X, y, max_bins=32, condition_cost=cost) for cost in (0, 0.01))
    assert priced.stats.states < free.stats.states
    stopped = opus.search(X, y, max_bins=32, condition_cost=0.01, max_states=50)
    assert not stopped.optimal and stopped.upper_bound >= priced.upper_bound


def test_the_result_tells_and_keeps_its_cost(tmp_path):
    result = opus.search(*planted(0), condition_cost=0.01)
    assert "wracc less 0.01 per condition" in str(result)
    assert json.loads(result.to_json())["condition_cost"] == 0.01
    result.save(tmp_path / "found.json")
    assert opus.load(tmp_path / "found.json") == pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("objective", ["wracc", "binomial", "chi_square", "mean_shift"])
def test_auto_keeps_planted_conditions_and_no_others(objective):
    options = {"objective": objective, "condition_cost": "auto", "max_length": 3}
    results = [opus.search(*planted(seed), **options) for seed in range(10)]
    assert sum({c.column for c in each.rules[0].conditions} == {0, 1} for each in results) >= 9
    noise = [opus.search(planted(seed)[0], planted(seed + 10)[1], **options) for seed in range(10)]
    assert sum(bool(each.rules) for each in noise) <= 1


def test_auto_follows_each_run():
    X, y = planted(0)
    searcher, g = opus.Searcher.from_table(X, condition_cost="auto"), y - y.mean()
    assert searcher.run(y).condition_cost == opus.search(X, y, condition_cost="auto").condition_cost
    small, large = (searcher.run(weights=scale * g, hessians=np.ones(len(g))) for scale in (1, 10))
    assert large.condition_cost == pytest.approx(100 * small.condition_cost)
    assert {c.column for c in large.rules[0].conditions} == {0, 1}


@pytest.mark.parametrize("cost", [-1, np.nan, None, True, "high"])
def test_bad_costs_are_refused(cost):
    with pytest.raises(ValueError, match="condition_cost"):
        opus.search([[0], [1]], [0, 1], condition_cost=cost)
    with pytest.raises(ValueError, match="condition_cost"):
        opus.Searcher.from_table([[0], [1]], condition_cost=cost)
