"""Wherever a search stops, no rule beats the bound that it reports."""

import numpy as np
import pytest

import opus
from opus._solve import prepared
from tests.search.cases import STRATEGIES, brute_force
from tests.support import oracle

CASES = [("wracc", 3), ("laplace", 3), ("max_consistent", None), ("mean_shift", 3)]


def case(objective, max_length):
    """The best rule is on the last columns, which a stop may leave unpacked."""
    rng = np.random.default_rng(1)
    X = rng.integers(0, 3, (60, 3))
    y = ((X[:, 2] > 0) & (X[:, 1] < 2) & (X[:, 0] < 2)) | (rng.random(60) < 0.1)
    if objective == "mean_shift":
        y = y + rng.normal(0, 0.3, 60)
    score = oracle.shift_score(y, 0.5, 1) if y.dtype == float else oracle.class_score(objective, y)
    return X, y, brute_force(X, score, categorical=None, max_length=max_length)[0].value


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("objective", "max_length"), CASES)
def test_at_every_check_of_the_budget(monkeypatch, strategy, objective, max_length):
    X, y, best = case(objective, max_length)
    make = prepared.Engine

    def stopping(*arguments, **options):
        (engine := make(*arguments, **options)).stop_at_check(n_checks)
        return engine

    monkeypatch.setattr(prepared, "Engine", stopping)
    for n_checks in range(1, 5000):  # noqa: B007 (`stopping` reads it)
        result = opus.search(X, y, objective=objective, max_length=max_length, strategy=strategy)
        assert result.upper_bound >= best - 1e-12
        if result.optimal:
            break
    assert n_checks > 3 and result.rules[0].value == pytest.approx(best)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("objective", "max_length"), CASES)
def test_when_there_was_no_time_to_pack_every_column(monkeypatch, strategy, objective, max_length):
    X, y, best = case(objective, max_length)
    packed = prepared.PreparedSearch.packed
    monkeypatch.setattr(prepared.PreparedSearch, "packed", lambda self, target, _: packed(self, target, 0))
    result = opus.search(X, y, objective=objective, max_length=max_length, strategy=strategy)
    assert result.stop_reason == "time_limit"
    assert min(bound for _, _, bound in result.history) >= result.upper_bound >= best - 1e-12
