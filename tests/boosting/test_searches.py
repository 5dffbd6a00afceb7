"""What a round's search proves, against brute force."""

import numpy as np
import pandas as pd
import pytest

from opus import RuleBoostRegressor
from opus._boosting import searches
from opus._boosting.fitting import Fit
from opus._boosting.rows import Term, distinct_rows
from opus.data.table import fit_table


def problem(seed, n_rows, max_bins):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"same": 1.0, "a": rng.normal(size=n_rows), "b": rng.choice([*"pqr", None], n_rows)})
    X["c"] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(0, 70, n_rows))
    X["d"] = pd.Categorical(rng.integers(0, 41, n_rows), ordered=True)
    rows = distinct_rows(fit_table(X, max_bins=max_bins), rng.normal(size=n_rows), None, None, None)
    hessians = rng.random((n_rows, 1)) * (rng.random((n_rows, 1)) < 0.9)
    return rows, Fit([Term()], np.zeros((1, 1)), 0, rows.y[:, None], hessians)


@pytest.mark.parametrize("max_states", ["auto", None])
@pytest.mark.parametrize(("seed", "n_rows", "max_bins"), [(0, 60, 255), (1, 9000, 40), (2, 700, 100)])
def test_the_best_pair_is_found_on_all_rows(seed, n_rows, max_bins, max_states):
    rows, fit = problem(seed, n_rows, max_bins)
    finder, g, h = searches.Searches(rows, 2, max_states), fit.gradients[:, 0], fit.hessians[:, 0]
    for l2 in (1e-3, 500):
        *_, best = finder.rules(fit, l2, np.zeros(5))
        covers = np.array([rows.mask(None), *map(rows.mask, finder._ops)], float)
        cover = np.all([rows.mask(op) for op in (None, *best.ops)], axis=0)
        gains = (covers * g @ covers.T) ** 2 / (covers * h @ covers.T + l2)
        assert g[cover].sum() ** 2 / (h[cover].sum() + l2) == pytest.approx(gains.max())
        assert (best in finder.proved) == (max_states is None)
    n_cuts = np.count_nonzero(rows.operators.column[finder._ops] == 1) // 2
    assert 16 <= n_cuts <= 32 if max_states else len(finder._ops) == len(rows.operators)


@pytest.mark.parametrize("limit", [None, ("MOST_ROWS", 100), ("MOST_COLUMNS", 3), ("MOST_BINS", 6)])
def test_a_rule_is_optimal_only_if_nothing_was_left_out(limit, monkeypatch):
    X = np.random.default_rng(0).integers(0, 2, (2000, 10))
    if limit:
        monkeypatch.setattr(searches, *limit)
    (rule,) = RuleBoostRegressor(max_conditions=2, max_length=2).fit(X, 1.0 * X[:, -1] * X[:, -2]).rules_
    assert np.array_equal(rule.covers(X), X[:, -2:].all(axis=1)) and rule.optimal == (limit is None)


def test_a_pair_is_found_that_neither_column_gives_away():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 12))
    model = RuleBoostRegressor(max_conditions=4).fit(
        X, np.sign(X[:, 4] * X[:, 9]) + 4 * rng.normal(size=len(X))
    )
    assert model.score(X, np.sign(X[:, 4] * X[:, 9])) > 0.85
