"""pytest-benchmark: whole searches under each strategy, and the one that must not lose to plain C++."""

import pytest

import opus
from benchmarks import datasets
from benchmarks.papers import webb_tables
from benchmarks.search import baseline

pytestmark = pytest.mark.skipif(not datasets.DATA.is_dir(), reason=datasets.MISSING)


@pytest.mark.parametrize("strategy", ["best_first", "depth_first"])
@pytest.mark.parametrize("objective", ["max_consistent", "laplace"])
@pytest.mark.parametrize("name", ["mushroom", "primary-tumor", "wisconsin"])
@pytest.mark.benchmark(max_time=0.3)
def test_every_class(benchmark, name, objective, strategy):
    X, y = datasets.load("webb", name)
    benchmark.group = f"{name}, {objective}"
    result = benchmark(
        opus.search, X, y, list(y.unique()), objective=objective, strategy=strategy, **webb_tables.SETTING
    )
    assert {rule.target: rule.value for rule in result.rules} == webb_tables.best_values(name, objective)


def test_auto_is_no_slower_than_the_baseline_on_wisconsin():
    ours, theirs = baseline.race(baseline.WISCONSIN, baseline.theirs(baseline.WISCONSIN), repeats=5)
    assert ours <= theirs
