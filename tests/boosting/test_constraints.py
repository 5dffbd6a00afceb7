"""Monotone columns, and the user's own rules."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear

import opus
from opus._boosting.constraints import Monotone
from opus._boosting.fitting import refit, ridge, squared
from opus._boosting.rows import Term, distinct_rows
from opus.data.frames import as_frame
from opus.data.table import fit_table

GRADES = pd.CategoricalDtype(["low", "fair", "good", "top"], ordered=True)
SIZES = pd.CategoricalDtype(["small", "large"], ordered=True)
GRID = {
    "debt": [*np.linspace(-3, 3, 25), np.nan],
    "day": list(pd.date_range("2019-12-01", periods=6, freq="25D")),
    "grade": [*GRADES.categories, None],
    "size": list(SIZES.categories),
    "owner": [False, True],
    "job": ["cook", "clerk"],
}


def table(seed, n=500):
    """The outcome rises and falls with every column."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, [100, 4, 2, 2, 2], (n, 5))
    debt = rng.normal(size=n)
    X = pd.DataFrame(
        {
            "debt": np.where(rng.random(n) < 0.1, np.nan, debt),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(codes[:, 0], unit="D"),
            "grade": pd.Categorical.from_codes(np.where(rng.random(n) < 0.1, -1, codes[:, 1]), dtype=GRADES),
            "size": pd.Categorical.from_codes(codes[:, 2], dtype=SIZES),
            "owner": codes[:, 3] == 1,
            "job": np.array(GRID["job"])[codes[:, 4]],
        }
    )
    waves = np.sin(np.c_[2 * debt, codes * [0.06, 2, 2, 2, 2]] + rng.uniform(0, 6, 6))
    return X, waves.sum(axis=1) + 2 * (waves * np.roll(waves, 1, axis=1)).sum(axis=1) + rng.normal(size=n) / 3


def breaches(model, directions):
    grid = pd.DataFrame(itertools.product(*GRID.values()), columns=list(GRID))
    totals = getattr(model, "decision_function", model.predict)(grid.astype({"grade": GRADES, "size": SIZES}))
    totals = totals.reshape([len(values) for values in GRID.values()])
    return [
        name
        for axis, (name, values) in enumerate(GRID.items())
        if (directions.get(name, 0) * np.diff(totals.compress(pd.notna(values), axis), axis=axis) < 0).any()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_constraints_hold_on_every_row_of_a_grid(seed):
    X, y = table(seed)
    directions = dict(zip(X.columns[:5], np.random.default_rng(seed).choice([1, -1], 5), strict=True))
    options = {"max_conditions": 16, "max_bins": 16, "slopes": seed % 4 < 2, "initial_rules": ["debt < 0.1"]}
    model = opus.RuleBoostRegressor(**options)
    if seed % 2:
        model = opus.RuleBoostClassifier(points=(600, 50, 20) if seed % 4 == 3 else None, **options)
        y = y > np.median(y)
    assert breaches(model.fit(X, y), directions)
    assert not breaches(model.set_params(monotonic_cst=directions).fit(X, y), directions)
    assert 1 < model.n_conditions_ <= 16


def test_a_true_constraint_costs_nothing():
    X = np.random.default_rng(0).random((1000, 3))
    y = 2.0 * ((X[:, 0] > 0.3) & (X[:, 1] <= 0.6)) - (X[:, 2] > 0.5)
    assert opus.RuleBoostRegressor(max_conditions=3, monotonic_cst=[1, -1, -1]).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("seed", range(4))
def test_the_bounded_refit_is_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3))
    encoded, y = fit_table(X, max_bins=6), np.sin(2 * X).sum(axis=1)
    rows = distinct_rows(
        encoded, y, None, None, None, monotone=Monotone([1, -1, 0], encoded.schema, as_frame(X))
    )
    terms = [Term(), *(Term((op,)) for op in rng.choice(len(rows.operators), 15, replace=False).tolist())]
    signs, design = np.array(rows.signs(terms)), rows.design(terms).scores(np.eye(16))
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    system = np.r_[design, np.diag(ridge(16, 1) ** 0.5)], np.r_[rows.y, np.zeros(16)]
    fit = refit(rows, squared, 1, terms, rng.normal(size=(16, 1)), 0)
    assert fit.points[:, 0] == pytest.approx(lsq_linear(*system, bounds, method="bvls").x, abs=1e-4)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("budget", [5, 9, "auto"])
def test_own_rules_stay_as_typed(n_classes, budget):
    X, y = table(0, 150)
    own = ["debt < 0.123456", "grade >= good and job = cook", "debt > 99", "day >= 2020-02-03"]
    kind = opus.RuleBoostClassifier if n_classes else opus.RuleBoostRegressor
    model = kind(max_conditions=budget, max_bins=4, initial_rules=[*own[:3], opus.Rule.parse(own[3])])
    model.fit(X, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    rules = {" and ".join(map(str, rule.conditions)): rule for rule in model.rules_}
    for text in own:
        assert rules[text].pos + rules[text].neg == opus.Rule.parse(text).covers(X).sum()
    assert budget == "auto" or model.n_conditions_ <= budget


def test_an_own_rule_gets_its_points_unless_they_break_a_constraint():
    X = pd.DataFrame({"age": np.arange(400) / 5})
    model = opus.RuleBoostRegressor(max_conditions=3, max_bins=2, initial_rules=["age < 21"])
    y = 3.0 * (X.age < 21)
    assert model.fit(X, y).weights_ == pytest.approx([3], abs=0.01)
    assert model.set_params(monotonic_cst={"age": 1}).fit(X, y).weights_.tolist() == [0]


@pytest.mark.parametrize("constraint", [{"debt": np.int64(-1), "day": 1}, np.array([-1, 1, 0, 0, 0, 0])])
def test_the_parameters_are_saved(constraint, tmp_path):
    X, y = table(1, 200)
    options = {"monotonic_cst": constraint, "initial_rules": [opus.Rule.parse("debt < 1"), "job = cook"]}
    model = opus.RuleBoostClassifier(max_conditions=5, points=(600, 50, 20), **options).fit(X, y > 0)
    model.save(tmp_path / "model.json")
    for copy in opus.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.to_text() == model.to_text() == copy.fit(X, y > 0).to_text()


@pytest.mark.parametrize(
    ("constraint", "own", "message"),
    [
        ({"job": 1}, None, "monotonic_cst.*'job' is nominal"),
        ({"dept": 1}, None, "monotonic_cst.*no column 'dept'.*did you mean 'debt'"),
        ({"debt": 2}, None, "'debt' needs 1, 0 or -1, not 2"),
        ([1, 0], None, "2 values, but X has 6 columns"),
        ("debt", None, "expected a dictionary"),
        ({"debt": 1}, ["0 < debt < 1"], "0 < debt < 1.*break monotonic_cst on 'debt'"),
        ({"grade": 1}, ["grade = fair"], "break monotonic_cst on 'grade'"),
        ({"debt": 1, "grade": -1}, ["debt > 0 and grade > fair"], "on 'debt' or 'grade'"),
        (None, ["0 < debt < 1", "1 < debt < 2"], "4 conditions, but max_conditions allows 3"),
        (None, ["dept < 1"], "initial_rules.*did you mean 'debt'"),
        (None, ["debt < 1", "debt < 1"], "given twice"),
        (None, "debt < 1", "must be a list"),
    ],
)
def test_errors_name_their_cause(constraint, own, message):
    with pytest.raises((ValueError, TypeError), match=message):
        opus.RuleBoostRegressor(max_conditions=3, monotonic_cst=constraint, initial_rules=own).fit(
            *table(0, 50)
        )


def test_constraints_refuse_three_classes():
    with pytest.raises(ValueError, match=r"monotonic_cst.*3 classes"):
        opus.RuleBoostClassifier(monotonic_cst={"debt": 1}).fit(table(0, 60)[0], np.arange(60) % 3)
