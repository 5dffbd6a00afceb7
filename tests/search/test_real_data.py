"""The paper's results, and other known answers."""

import pytest

import opus
from benchmarks.papers import webb_tables
from tests.search.cases import STRATEGIES

CELLS = [(objective, name) for objective, table in webb_tables.PAPER.items() for name in table]


@pytest.mark.parametrize(("objective", "name"), CELLS)
def test_optimal_values_and_state_counts(data, objective, name):
    X, y = data.load("webb", name)
    for strategy in STRATEGIES:
        result = opus.search(
            X, y, list(y.unique()), objective=objective, strategy=strategy, **webb_tables.SETTING
        )
        assert result.optimal
        assert {rule.target: rule.value for rule in result.rules} == webb_tables.best_values(name, objective)
        if strategy == "best_first":
            assert result.stats.states == pytest.approx(webb_tables.PAPER[objective][name][0], rel=0.15)


def test_required_operator_inclusion_saves_most_of_wisconsin(data):
    with_it, without = (
        webb_tables.count_states("wisconsin", "max_consistent", rule) for rule in (None, "required")
    )
    assert with_it <= 0.45 * without


def test_each_rule_counts_what_it_prunes(data):
    X, y = data.load("webb", "wisconsin")
    for strategy in STRATEGIES:
        result = opus.search(
            X, y, "malignant", objective="max_consistent", strategy=strategy, **webb_tables.SETTING
        )
        idle = {name for name, count in result.stats.pruned.items() if not count}
        assert idle == (set() if strategy == "best_first" else {"relative_cover"})  # Tried at the start only.
        assert y[result.rules[0].covers(X)].tolist() == ["malignant"] * 159


@pytest.mark.parametrize("name", ["mushroom", "wisconsin"])
def test_the_runs_that_exhausted_the_papers_memory_end_cleanly(data, name):
    X, y = data.load("webb", name)
    pruning = ["negative_neutral", "relative_cover", "positive_neutral"]
    limits = {"strategy": "best_first", "pruning": pruning, "memory_limit": 2**20}
    result = opus.search(X, y, y.iloc[0], objective="laplace", **limits, **webb_tables.SETTING)
    assert result.stop_reason == "memory_limit"
    assert result.upper_bound >= webb_tables.best_values(name, "laplace")[y.iloc[0]] >= result.rules[0].value


def test_every_cut_of_adult(data):
    X, y = data.load("large", "adult")
    result = opus.search(X.select_dtypes("number"), y, ">50K", max_length=2, max_bins=None)
    covered, rich = (X["age"] >= 30) & (X["education-num"] >= 10), y == ">50K"
    assert result.optimal and not result.binned
    assert result.rules[0].value >= covered.mean() * (rich[covered].mean() - rich.mean()) - 1e-15
