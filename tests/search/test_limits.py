"""Limits, and results that must not depend on how the work is done."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import opus
from opus import _bitset
from opus._solve import subtrees
from opus._solve.options import Options
from opus._solve.shared_budget import SharedBudget
from opus._util.memory import TooLargeError
from tests.search.cases import STRATEGIES, random_table, random_weights

ENDLESS = {"objective": "laplace", "max_length": None, "categorical": "all"}


def noise(n_rows=600, n_columns=30, n_values=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(0, n_values, (n_rows, n_columns)), rng.random(n_rows) < 0.5


def summary(result):
    return [(rule.conditions, rule.target, rule.value) for rule in result.rules]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("objective", ["max_consistent", "laplace", "wracc", "mean_shift"])
def test_a_state_limit_is_kept_and_leaves_a_valid_bound(strategy, objective):
    n_stopped = 0
    for seed in range(8):
        X, y, types = random_table(seed, n_columns=4, n_rows=100)
        shared = {**types, "objective": objective, "strategy": strategy, "max_length": [None, 4][seed % 2]}
        shared["sample_weight"] = random_weights(seed // 2, len(y))
        full = opus.search(X, y, **shared)
        for max_states in {1, 2, 7, *(full.stats.states * np.array([0.3, 0.6, 0.9, 1])).astype(int).tolist()}:
            result = opus.search(X, y, max_states=max_states, **shared)
            assert result.stats.states <= max_states
            assert result.upper_bound >= full.upper_bound >= max((r.value for r in result.rules), default=0)
            assert result.stop_reason == (None if result.optimal else "max_states")
            assert all(rule.optimal == result.optimal for rule in result.rules)
            assert not result.optimal or result.upper_bound == full.upper_bound
            n_stopped += not result.optimal
    assert n_stopped > 24


@pytest.mark.parametrize(("strategy", "n_jobs"), [("best_first", 1), ("auto", 1), ("auto", 2)])
def test_a_time_limit_returns_the_best_so_far(strategy, n_jobs):
    result = opus.search(*noise(), **ENDLESS, strategy=strategy, n_jobs=n_jobs, time_limit=0.3)
    assert (result.optimal, result.stop_reason) == (False, "time_limit")
    assert result.rules[0].value < result.upper_bound < 1
    assert all(best <= bound for _, best, bound in result.history)
    assert result.history[-1][1:] == (result.rules[0].value, result.upper_bound)


def test_a_stop_keeps_what_the_workers_have_found(monkeypatch):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 100)
    monkeypatch.setattr(subtrees, "SUBTREES", 0)
    X, y = noise()
    options = {
        **ENDLESS,
        "objective": "max_consistent",
        "conditions": "not_equal",
        "n_jobs": 2,
        "time_limit": 1,
    }
    result = opus.search(X, y, **options)
    before_sharing = result.history[0][1]
    assert result.stop_reason == "time_limit" and result.rules[0].value > before_sharing


def test_a_limit_leaves_no_class_or_round_without_a_rule():
    X, y = noise()
    result = opus.search(X, y, [False, True], top_k=3, max_overlap=0.3, max_length=6, max_states=400_000)
    assert sorted(rule.target for rule in result.rules) == [False] * 3 + [True] * 3
    assert not result.optimal and result.stats.states <= 400_000
    for a, b in itertools.combinations([rule.covers(X) for rule in result.rules if rule.target], 2):
        assert (a & b).sum() <= 0.3 * (a | b).sum()


def test_a_limit_that_does_not_strike_changes_nothing():
    X, y = noise(200, 5, 3)
    shared = {"target": [False, True], "top_k": 4, "max_overlap": 0.4}
    limited = opus.search(X, y, max_states=10**9, **shared)
    assert limited.optimal and all(rule.optimal for rule in limited.rules)
    assert summary(limited) == summary(opus.search(X, y, **shared))


def test_the_open_list_stops_at_the_memory_limit():
    result = opus.search(*noise(), **ENDLESS, strategy="best_first", memory_limit=2**20)
    assert result.stop_reason == "memory_limit" and result.upper_bound > result.rules[0].value


def test_endless_ties_stop_at_the_memory_limit():
    X, y = noise(50)
    result = opus.search(np.c_[X, y], y, objective="precision", keep="all", ties=True, memory_limit=2**20)
    assert result.stop_reason == "memory_limit" and {rule.value for rule in result.rules} == {1}


def test_bitsets_that_cannot_fit_are_refused():
    X = np.random.default_rng(0).random((5000, 2))
    options = {"max_bins": None, "memory_limit": 2**20}
    with pytest.raises(
        TooLargeError, match=r"19,996 conditions on 5,000 rows need 1\d\.\d+ MiB.*lower max_bins"
    ):
        opus.search(X, X[:, 0] > 0.5, max_length=None, **options)
    assert opus.search(X, X[:, 0] > 0.5, **options).optimal  # Short rules need few of them.


@pytest.mark.parametrize("objective", ["max_consistent", "laplace", "precision", "mean_shift"])
def test_ties_fall_the_same_way_for_any_n_jobs_and_row_order(monkeypatch, objective):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 3000)
    monkeypatch.setattr(subtrees, "SUBTREES", 30)
    for seed in range(8):
        X, y = noise(70, 7, 3, seed)
        weights = np.ones(70) if seed % 4 == 0 else random_weights(seed, 70)
        shared = {"objective": objective, "categorical": [0, 1, 2, 3]}
        shared |= {"max_length": 5, "top_k": 6} if seed % 3 == 0 else {"max_length": None}
        expected = opus.search(X, y, sample_weight=weights, **shared)
        assert summary(opus.search(X, y, sample_weight=weights, n_jobs=3, **shared)) == summary(expected)
        order = np.random.default_rng(seed).permutation(70)
        shuffled = opus.search(X[order], y[order], sample_weight=weights[order], **shared)
        assert (summary(shuffled), shuffled.stats.states) == (summary(expected), expected.stats.states)


def test_every_kernel_gives_the_same_rules_and_states():
    code = """
import numpy as np, opus
rng = np.random.default_rng(0)
X, y = rng.integers(0, 4, (3000, 5)), rng.random(3000) < 0.5
for weights in None, rng.random(3000):
    for objective, max_length in ("max_consistent", None), ("mean_shift", 4):
        result = opus.search(X, y, objective=objective, max_length=max_length, sample_weight=weights)
        print([(rule.conditions, rule.value) for rule in result.rules], result.stats.states)
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "OPUS_KERNEL": name})
        for name in _bitset.available_kernels()
    }
    assert len(outputs) == 1 and b"Condition" in outputs.pop()


def test_a_wide_table_is_searched_as_far_as_memory_allows():
    X = np.random.default_rng(0).random((100, 400))
    result = opus.search(X, X[:, -1] > 0.5, max_length=1, memory_limit=2**20)
    whole = opus.search(X, X[:, -1] > 0.5, max_length=1)
    assert (result.stop_reason, result.proved_length, result.rules[0].optimal) == ("memory_limit", 0, False)
    assert result.rules[0].value < whole.rules[0].value <= result.upper_bound


def test_a_deadline_that_passes_while_packing_leaves_a_bound_on_all_columns():
    X = np.random.default_rng(0).random((100, 400))
    result = opus.search(X, X[:, -1] > 0.5, time_limit=1e-9)
    assert result.stop_reason == "time_limit"
    assert result.upper_bound >= opus.search(X, X[:, -1] > 0.5).rules[0].value


def test_rules_that_there_is_no_time_to_count_are_left_out_and_said_to_be(monkeypatch):
    X, y = noise(100, 4)
    whole = opus.search(X, y, [False, True], top_k=30)
    monkeypatch.setattr(SharedBudget, "time_to_report", lambda self: -1)
    result = opus.search(X, y, [False, True], top_k=30)
    assert (result.optimal, result.stop_reason, len(result.rules)) == (False, "time_limit", 2)
    assert [r for r in result.rules if r.target] == [r for r in whole.rules if r.target][:1]
    assert "the last 58 rules" in str(result)


def test_a_stop_names_the_column_with_most_conditions():
    X, y = noise(2000, 3)
    table = {"a": X[:, 0], "b": X[:, 1], "shop": (np.arange(2000) % 300).astype(str)}
    assert "column shop gives 600 conditions" in str(opus.search(table, y, max_states=1000))
    assert not opus.search(X, y, max_states=10).notes


def test_a_stopped_search_proves_shorter_rules_first():
    X, y = noise(600, 20, 30)
    short = opus.search(X, y, max_length=2)
    result = opus.search(X, y, max_length=5, max_states=20 * short.stats.states)
    assert not result.optimal and result.proved_length >= 2
    assert result.rules[0].value >= short.rules[0].value and "It has proved up to" in str(result)


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7, 1.1])
def test_a_rule_that_just_meets_min_support_is_kept(weight):
    inside = np.arange(400) < 40
    for support in 0.1, float(np.nextafter(40 * weight, 0)):
        result = opus.search({"x": inside}, inside, sample_weight=np.full(400, weight), min_support=support)
        assert result.rules[0].covers({"x": inside}).tolist() == inside.tolist()


def test_two_huge_values_hide_no_shift_of_the_mean():
    inside = np.arange(200_000) < 9
    y = np.r_[inside[:-2] * 5.0, 1e12, -1e12]
    [rule] = opus.search({"x": inside}, y, objective="mean_shift").rules
    assert rule.value == pytest.approx(15, rel=1e-3)


def test_a_stopped_searcher_ranks_its_rules_best_first():
    rng = np.random.default_rng(6)
    matrix, positive = opus.BitMatrix.from_bool(rng.random((12, 10)) < 0.7), rng.random(10) < 0.5
    options = {"objective": opus.MEstimate(m=2, length_penalty=0.1), "top_k": 20, "keep": "distinct"}
    for max_states in range(20, 200, 3):
        values = opus.Searcher(matrix, max_length=None, max_states=max_states, **options).run(positive).values
        assert values and values == sorted(values, reverse=True)


@pytest.mark.unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
def test_running_out_of_memory_is_a_memory_error():
    code = """
import resource, numpy as np, opus, psutil
rng = np.random.default_rng(0)
covers, g = opus.BitMatrix.from_bool(rng.random((20, 200_000)) < 0.7), rng.normal(size=200_000)
h, searcher = abs(g), opus.Searcher
for room in range(0, 2**26, 2**19):
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + room, -1))
    try:
        searcher(covers, max_length=2).run(weights=g, hessians=h)
        print("done")
        break
    except MemoryError:
        print("refused")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
"""
    environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536"}  # Freed blocks are then no room.
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()
    assert printed[0] == "refused" and printed[-1] == "done"


def test_the_bar_shows_the_best_value_and_the_gap(capsys):
    opus.search(*noise(), **ENDLESS, time_limit=0.6, progress=True)
    shown = capsys.readouterr()
    assert shown.out == "" and "best 0.9" in shown.err and "gap" in shown.err


def test_thresholds_stay_on_their_cuts_once_the_time_is_up(monkeypatch):
    X = np.random.default_rng(0).random((2000, 2))
    on_cuts, moved = (opus.search(X, X[:, 0] > 0.4321, max_bins=bins) for bins in (32, "auto"))
    monkeypatch.setattr("opus._solve.refinement.Refinement._is_late", lambda self: True)
    late = opus.search(X, X[:, 0] > 0.4321)
    assert summary(late) == summary(on_cuts) != summary(moved) and moved.refined and not late.refined


def test_a_long_limit_earns_no_more_time_beyond_it():
    budget = SharedBudget(Options(time_limit=600), closing=30)
    assert budget.end - budget.deadline == pytest.approx(30, abs=0.1)
    budget.end = budget.deadline = 0
    assert budget.remaining_after_packing(heuristic=False)[0] + budget.time_to_report() < 0.2
