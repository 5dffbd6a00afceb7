"""Small random tables, and the brute-force answer to a search of one."""

import numpy as np
import pytest

from opus import MeanShift
from opus._core.operators import candidates
from opus.data.table import fit_table
from tests.support import oracle

STRATEGIES = ["best_first", "depth_first", "auto"]


def random_table(seed, n_columns=3, n_values=3, numeric=False, n_rows=None):
    """Columns, the arguments that type them, and labels that depend on them a little."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or int(rng.choice([6, 12, 25, 64, 65, 140]))
    X = rng.integers(0, n_values, (n_rows, n_columns)).astype(float)
    y = (X[:, 0] > 0) & (X[:, 1] != 1) ^ (rng.random(n_rows) < rng.choice([0.05, 0.3]))
    y[:2] = True, False
    X[:, -1][rng.random(n_rows) < 0.15 * (seed % 3 == 0)] = np.nan
    return X, y, {"categorical": [0] if numeric else "all"}


def random_weights(seed, n_rows):
    """None, whole numbers with zeros, or reals so close that they share words."""
    rng = np.random.default_rng(seed + 1000)
    whole = rng.integers(0, 4, n_rows).astype(float)
    whole[:2] = 1
    return [None, whole, rng.lognormal(0, 0.3, n_rows), rng.lognormal(0, 2, n_rows)][seed % 4]


def random_outcome(rng, signal, objective):
    """Numbers or labels, as the objective needs, and weights that leave a positive row."""
    is_numeric = isinstance(objective, MeanShift)
    if is_numeric:
        y = signal.round(rng.choice([0, 5]))
    else:
        y = signal > np.quantile(signal, rng.choice([0.3, 0.6, 0.9]))
    weights = random_weights(int(rng.integers(400)), len(signal))
    if weights is not None and not is_numeric:
        weights[y.argmax()] = 1
    return y, weights


def brute_force(
    X,
    score,
    *,
    categorical,
    max_length,
    conditions="all",
    keep="productive",
    sample_weight=None,
    min_support=0,
    start=None,
    allow=lambda condition: True,
):
    table = fit_table(X, categorical=categorical, weights=sample_weight)
    offered = candidates(table, conditions, twins=keep == "all")
    ops = [op for op in range(len(offered)) if allow(offered[op])]
    covers = np.array([offered[op].covers(X) for op in ops]).reshape(len(ops), len(X))
    return oracle.all_rules(
        covers, score, max_length, keep, offered.group[ops], sample_weight, min_support, start
    )


def assert_matches(result, expected, X, score):
    """The values are brute force's, and each is really its rule's."""
    assert result.optimal and result.stop_reason is None
    assert [rule.value for rule in result.rules] == pytest.approx([rule.value for rule in expected], abs=1e-9)
    for rule in result.rules:
        assert rule.value == pytest.approx(score(rule.covers(X), len(rule.conditions)), abs=1e-9)
    assert len({frozenset(rule.conditions) for rule in result.rules}) == len(result.rules)
    if expected:
        assert result.upper_bound == result.rules[0].value
