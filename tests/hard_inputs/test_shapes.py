"""Rows, columns and weights that break rule and tree learners."""

import numpy as np
import pandas as pd
import pytest

import opus
from opus.cli import main
from tests.support.learners import each_classifier, each_learner, fit, scores


def grid(n_rows, seed=0):
    """Few distinct rows, so most are repeated."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.integers(0, 5, n_rows) for name in "abc"})
    return X, ((X["a"] < 3) & (X["b"] > 1)).to_numpy(int)


def with_noise(y):
    return y ^ (np.arange(len(y)) % 9 == 4)


@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 129])
def test_counts_equal_a_recount(n_rows):
    X, y = grid(n_rows)
    y = with_noise(y)
    rules = opus.search(X, y, y[-1], top_k=5).rules + fit("cover", X, y).rules_
    assert rules or n_rows == 1
    for rule in rules + fit("cover-published", X, y).rules_:
        covered, positive = rule.covers(X), y == rule.target
        assert (rule.pos, rule.neg) == ((covered & positive).sum(), (covered & ~positive).sum())


@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 129])
@each_classifier
def test_every_row_is_learned(name, n_rows):
    X, y = grid(n_rows)
    X["a"], X["b"] = X["a"] < 3, X["b"] > 1
    assert fit(name, X[["a", "b"]], y).predict(X[["a", "b"]]).tolist() == y.tolist()


@each_learner
def test_arrays_are_paired_with_rows_by_position(name):
    X, y = grid(65)
    weights = 1 + np.arange(65) % 3
    expected = scores(fit(name, X, y, weights), X)
    for index in (np.arange(65)[::-1], np.arange(65) // 7):
        moved = X.set_index(index)
        model = fit(name, moved, y, pd.Series(weights, index=index))
        assert np.array_equal(scores(model, moved), expected)


@pytest.mark.parametrize("name", ["search", "cover", "cover-published"])
def test_rules_ignore_the_order_of_rows(name):
    X, y = grid(129)
    y, order = with_noise(y), np.random.default_rng(1).permutation(129)
    assert str(fit(name, X.iloc[order], y[order])) == str(fit(name, X, y))


@each_learner
def test_unequal_lengths_and_no_rows(name):
    with pytest.raises(ValueError, match=r"3 rows.* 2"):
        fit(name, [[0], [1], [2]], [0, 1])
    with pytest.raises(ValueError, match="no rows"):
        fit(name, np.empty((0, 2)), [])


@each_classifier
def test_estimators_refuse_other_columns(name):
    X, y = grid(40)
    model = fit(name, X, y)
    for other, message in (
        (X[["c", "b", "a"]], "same order"),
        (X[["a", "c"]], "now missing:\n- b"),
        (X.assign(d=1), "unseen at fit time:\n- d"),
        (X.to_numpy()[:, :2], "X has 2 features"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(other)
    with pytest.warns(UserWarning, match="feature names"):
        assert np.array_equal(model.predict(X.to_numpy()), model.predict(X))


@pytest.mark.parametrize("name", ["cover", "multitree"])
def test_the_command_line_aligns_columns_by_name(name, tmp_path, capsys):
    X, y = grid(80)
    model = fit(name, X, y)
    saved, rows, out = (str(tmp_path / file) for file in ("model.json", "rows.csv", "out.csv"))
    model.save(saved)
    X.assign(extra=1)[["extra", "c", "b", "a"]].to_csv(rows, index=False)
    assert main(["predict", saved, rows, "-o", out]) == 0
    assert pd.read_csv(out)["prediction"].tolist() == model.predict(X).tolist()
    X[["a", "c"]].to_csv(rows, index=False)
    assert main(["predict", saved, rows]) == 2
    assert "'b'" in capsys.readouterr().err


def test_one_bound_for_each_side():
    X, y = grid(300)
    expected = {opus.Condition("a", "<=", 2), opus.Condition("b", ">", 1)}
    assert set(opus.search(X, y, 1, max_length=5).rules[0].conditions) == expected
    for rule in opus.search(X, y, 1, max_length=5, top_k=30).rules + fit("cover", X, y).rules_:
        assert len({(c.column, c.operator) for c in rule.conditions}) == len(rule.conditions)


@pytest.mark.parametrize("top_k", [1, 10])
def test_copies_of_a_column_are_searched_at_once(top_k):
    X, _ = grid(300)
    copies, y = np.repeat(X[["a"]].to_numpy(), 60, axis=1), with_noise(X["a"].between(1, 3).to_numpy(int))
    result = opus.search(copies, y, 1, max_length=5, top_k=top_k, max_states=2_000_000)
    assert result.optimal and len(result.rules[0].conditions) == 2
    assert result.rules[0].value == opus.search(copies[:, :1], y, 1).rules[0].value


@each_classifier
def test_copies_of_a_column_are_learned(name):
    X, _ = grid(300)
    copies, y = np.repeat(X[["a"]].to_numpy(), 60, axis=1), X["a"].between(1, 3).tolist()
    assert fit(name, copies, y).predict(copies).tolist() == y


DEGENERATE = {
    "one class": ([[1, "a"], [2, "b"], [3, "a"]], ["only"] * 3),
    "one row": ([[1, "a"]], ["only"]),
    "constant": ([[1, "a"]] * 3, ["only", "rare", "only"]),
    "one constant column": ([[1.5]] * 3, ["only", "rare", "only"]),
    "all missing": ([[None, np.nan]] * 3, ["only", "rare", "only"]),
    "opposite labels": ([[1], [1], [2], [2]] * 3, ["only", "rare"] * 6),
}


@pytest.mark.parametrize("case", DEGENERATE)
@each_classifier
def test_a_default_only_model_says_what_it_predicts(name, case):
    X, y = DEGENERATE[case]
    model = fit(name, X, y)
    assert set(model.predict(X)) == {"only"} and "only" in str(model)
    assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
    assert not getattr(model, "rules_", None)


@pytest.mark.parametrize("case", DEGENERATE)
def test_a_degenerate_search_finds_nothing(case):
    result = opus.search(*DEGENERATE[case], "only", max_length=None)
    assert result.optimal and result.rules == [] and "no rule" in str(result).lower()


@each_learner
@pytest.mark.parametrize("seed", range(3))
def test_integer_weights_equal_repeated_rows(name, seed):
    X, y = grid(90, seed)
    y, weights = with_noise(y), np.random.default_rng(seed).integers(0, 4, 90)
    X.loc[weights == 0, "c"] = 9
    rows = np.repeat(np.arange(90), weights)
    weighted, repeated = fit(name, X, y, weights), fit(name, X.iloc[rows], y[rows])
    assert np.allclose(scores(weighted, X), scores(repeated, X))
    counts = [[(r.conditions, r.pos, r.neg) for r in getattr(m, "rules_", [])] for m in (weighted, repeated)]
    assert counts[0] == counts[1]


@each_learner
def test_rows_without_weight_have_no_say(name):
    X, y = grid(90)
    weights = np.arange(90) % 3 > 0
    flipped = np.where(weights, y, 1 - y)
    assert np.array_equal(scores(fit(name, X, flipped, weights), X), scores(fit(name, X, y, weights), X))


@pytest.mark.parametrize(("weights", "message"), [([1, -1], "negative"), ([0, 0], "zero"), ([1], "1 value")])
@each_learner
def test_bad_weights(name, weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.* {message}"):
        fit(name, [[0], [1]], [0, 1], weights)
