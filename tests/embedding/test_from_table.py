"""A Searcher of a table."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import opus


def people(n=300):
    rng = np.random.default_rng(0)
    columns = {"age": rng.uniform(18, 80, n), "job": rng.choice(list("abc"), n), "id": rng.permutation(n)}
    X = pd.DataFrame(columns, index=[f"p{i}" for i in range(n)])
    X.iloc[::17, 0] = np.nan
    return X, ((X["age"] > 40) & (X["job"] != "a")) ^ (rng.random(n) < 0.2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "laplace", "min_support": 0.1, "max_bins": None, "max_length": 2},
        {"exclude": "id", "directions": {"age": "<="}, "top_k": 3},
        {"categorical": ["id"], "conditions": "equal", "condition_cost": "auto"},
    ],
)
def test_it_finds_what_search_finds(options):
    X, y = people()
    expected = opus.search(X, y, **{"max_length": 3, "max_bins": 32, **options})
    assert opus.Searcher.from_table(X, **options).run(y).rules == expected.rules


def test_rules_count_the_rows_of_their_own_run():
    X, y = people()
    searcher, rows = opus.Searcher.from_table(X), np.arange(len(X)) % 3 > 0
    g, w = y.to_numpy() - 0.5, np.linspace(1, 2, len(X))
    by_sum, by_class = searcher.run(weights=g, rows=rows), searcher.run(y, rows, w)
    kept, before = rows.copy(), g.copy()
    g[:], rows[:] = 0, False
    cover = by_sum.rules[0].covers(X) & kept
    assert (by_sum.rules[0].pos, by_sum.rules[0].total_pos) == (cover.sum(), kept.sum())
    assert by_sum.rules[0].value == pytest.approx(before[cover].sum())
    assert by_class.rules[0].neg == pytest.approx(w[by_class.rules[0].covers(X) & kept & ~y].sum())


def test_a_series_is_aligned_or_refused():
    X, y = people()
    searcher = opus.Searcher.from_table(X)
    assert searcher.run(y[::-1]).rules == searcher.run(y.to_numpy()).rules
    g, h = y - 0.5, y + 1.0
    assert searcher.run(weights=g, hessians=h[::-1]).rules == searcher.run(weights=g, hessians=h).rules
    with pytest.raises(ValueError, match="another order"):
        opus.Searcher.from_table(X.reset_index(drop=True)).run(y.reset_index(drop=True)[::-1])


def test_a_pickled_result_holds_rules_and_no_rows():
    X, y = people(5000)
    found = opus.Searcher.from_table(X).run(y)
    assert len(data := pickle.dumps(found)) < 2000 and pickle.loads(data).rules == found.rules


def test_a_matrix_has_no_rules():
    with pytest.raises(AttributeError, match="from_table"):
        _ = opus.Searcher(opus.BitMatrix.from_bool([[1, 0]])).run([True, False]).rules


def test_signatures():
    own, of_table = (inspect.signature(f).parameters for f in (opus.Searcher, opus.Searcher.from_table))
    assert own.keys() - of_table.keys() == {"matrix"} and of_table["max_bins"].default == 32
    assert "hessians" in inspect.signature(opus.Searcher.run).parameters
