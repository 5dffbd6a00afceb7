"""Whole points on a scale: what they mean, and that everything made from them keeps it."""

import itertools
import pickle
import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, roc_auc_score

import opus
from opus._rule_sets.scale import PointScale

SCALE = (600, 50, 20)
TEXT = """sum, logistic: bad = yes
classes: no, yes
scale: 600 points at odds of 4 to 1, 20 more to double them
+600  base
-40   debt > 5
+20   age > 40
-1    home = rent
"""


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.uniform(0, 10, 1500).round(1), "age": rng.integers(18, 80, 1500)})
    X["home"] = rng.choice(["own", "rent"], len(X))
    risk = 0.5 * X["debt"] - 0.05 * X["age"] + (X["home"] == "rent") - 1.5
    X.loc[::50, "debt"] = np.nan
    return X, np.where(rng.logistic(size=len(X)) < risk, "yes", "no")


@pytest.fixture(scope="module")
def model(loans):
    return opus.RuleBoostClassifier(max_conditions=12, points=SCALE).fit(*loans)


def test_a_typed_scorecard_means_what_its_scale_says():
    rules = opus.RuleSet.parse(TEXT)
    X = pd.DataFrame({"debt": [0, 0, 9, 9], "age": [20, 50, 20, 20], "home": ["own"] * 3 + ["rent"]})
    assert rules.total_points(X).tolist() == [600, 620, 560, 559]
    assert rules.predict_proba(X)[:3, 1] == pytest.approx([1 / 5, 1 / 9, 1 / 2])
    assert rules.predict(X).tolist() == ["no", "no", "no", "yes"]
    assert [rule.target for rule in rules.rules] == ["yes", "no", "yes"]
    assert rules.to_text() == TEXT
    assert "600 means odds of 4 to 1 against class yes" in str(rules) and "Below 560 predicts yes" in str(
        rules
    )
    explained = rules.explain(X)
    assert explained["prediction"].tolist() == rules.predict(X).tolist()
    assert explained.iloc[:, 2:].sum(axis=1).tolist() == [600, 620, 560, 559]


def test_the_estimator_keeps_to_log_odds(model, loans):
    X, y = loans
    totals, risk = model.total_points(X), model.predict_proba(X)[:, 1]
    assert totals.dtype == np.int64
    assert (1 - risk) / risk == pytest.approx(50 * 2 ** ((totals - 600) / 20))
    covered = np.column_stack([rule.covers(X) for rule in model.rules_])
    assert model.decision_function(X) == pytest.approx(np.log(risk / (1 - risk)))
    assert model.decision_function(X) == pytest.approx(model.intercept_ + covered @ model.weights_)
    assert np.array_equal(totals, model.rule_set_.default + covered @ [rule.value for rule in model.rules_])
    assert model.rule_set_.quality == pytest.approx(model.score(X, y))
    plain = opus.RuleBoostClassifier(max_conditions=12).fit(X, y)
    assert get_scorer("roc_auc")(model, X, y) > roc_auc_score(y, plain.decision_function(X)) - 0.002
    assert np.abs(risk - plain.predict_proba(X)[:, 1]).max() < 0.02


def test_a_coarse_scale_keeps_constraints_and_own_rules(loans):
    signs, own = {"debt": 1, "age": -1}, "debt > 9.8"
    model = opus.RuleBoostClassifier(
        max_conditions=15, points=(20, 1, 1), monotonic_cst=signs, initial_rules=[own]
    ).fit(*loans)
    assert own in model.rule_set_.texts()
    cells = itertools.product(np.arange(0, 10.1, 0.25), range(18, 80), ["own", "rent"])
    totals = model.total_points(pd.DataFrame(cells, columns=["debt", "age", "home"])).reshape(41, 62, 2)
    assert (
        np.ptp(totals) > 2 and (np.diff(totals, axis=0) <= 0).all() and (np.diff(totals, axis=1) >= 0).all()
    )


def test_rounding_keeps_signs_and_beats_rounding_each_alone():
    rng, scale, errors = np.random.default_rng(0), PointScale(0, 1, 1), []
    for _ in range(100):
        design = np.c_[rng.normal(size=(200, 1)) + rng.normal(size=(200, 8)) > 0, np.ones(200)]
        weights, kept = rng.normal(size=9), rng.random(8) < 0.2
        exact, whole = -weights * scale.factor, scale.rounded(weights, design.T @ design, kept)
        assert (whole[:-1] * exact[:-1] >= 0).all() and whole[:-1][kept].all()
        errors.append([np.mean((design @ (each - exact)) ** 2) for each in (whole, exact.round())])
    together, alone = np.mean(errors, axis=0)
    assert together < 0.75 * alone


def test_copies_and_edits_keep_the_scale(model, loans, tmp_path):
    (X, y), rules = loans, model.rule_set_
    model.save(tmp_path / "model.opus")
    rules.save(tmp_path / "rules.opus")
    copies = [opus.load(tmp_path / f"{name}.opus") for name in ("model", "rules")]
    assert tuple(copies[0].points) == SCALE
    copies += [
        *pickle.loads(pickle.dumps([model, rules])),
        opus.RuleSet.parse(rules.to_text()),
        rules.round(),
    ]
    for copy in copies:
        assert np.array_equal(copy.total_points(X), model.total_points(X))
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert [rule.target for rule in copies[1].rules] == [rule.target for rule in rules.rules]
    refitted = rules.refit(X, y)
    assert np.abs(refitted.predict_proba(X) - rules.predict_proba(X)).mean() < 0.03
    for edited in (
        refitted,
        rules.drop(0),
        rules.with_value("base", 500),
        rules.round(-1),
        rules.evaluate(X, y),
    ):
        assert edited.scale == SCALE
    added = rules.add("age > 60", 7).total_points(X) - rules.total_points(X)
    assert np.array_equal(added, 7 * (X["age"] > 60))


@pytest.mark.parametrize("language", ["sqlite", "duckdb", "python"])
def test_exports_agree(model, loans, language):
    X = loans[0][:300]

    def exported(rules, output, label=None):
        if language == "python":
            exec(rules.to_python(output=output, label=label), names := {})
            return [names["predict"](row) for row in X.to_dict("records")]
        return [
            row[0] for row in run(f"SELECT {rules.to_sql(language, output, label=label)} FROM t").fetchall()
        ]

    if language == "sqlite":
        X.to_sql("t", database := sqlite3.connect(":memory:"))
    elif language == "duckdb":
        (database := pytest.importorskip("duckdb").connect()).register("t", X)
    run = None if language == "python" else database.execute
    typed = opus.RuleSet.parse(TEXT)  # Some rows are at even odds.
    for rules in model, typed, typed.with_value(0, -90_000):
        scores = exported(rules, "score")
        assert scores == rules.total_points(X).tolist() and {type(score) for score in scores} == {int}
        assert exported(rules, "prediction") == rules.predict(X).tolist()
        for label, expected in zip(["no", None], rules.predict_proba(X).T, strict=True):
            assert exported(rules, "probability", label) == pytest.approx(expected, abs=1e-12)
    if run:
        database.close()


@pytest.mark.parametrize(
    "points", [600, "600", (600, 50), (600, 0, 20), (600, 50, -20), (600, np.nan, 20), (1e9, 50, 20), True]
)
def test_a_bad_scale_is_named(loans, points):
    with pytest.raises(ValueError, match=r"^points "):
        opus.RuleBoostClassifier(points=points).fit(*loans)


def test_what_cannot_be_whole_is_refused(loans):
    X, y = loans
    with pytest.raises(ValueError, match="y has 3 classes"):
        opus.RuleBoostClassifier(points=SCALE).fit(X, np.arange(len(y)) % 3)
    with pytest.raises(ValueError, match="slopes=True"):
        opus.RuleBoostClassifier(points=SCALE, slopes=True).fit(X, y)
    with pytest.raises(ValueError, match=r"whole numbers, not 0\.5"):
        opus.RuleSet.parse(TEXT).add("age > 60", 0.5)
    for text, problem in [
        (TEXT + "+0.5 age > 60", "line 8.*whole"),
        (TEXT + "+1 per unit of age above 1, up to 9", "line 8.*slope"),
        (TEXT.replace("points at", "at"), "line 3.*a scale reads"),
        ("sum: price\n" + TEXT.splitlines()[2], "line 2.*only 'sum, logistic'"),
    ]:
        with pytest.raises(ValueError, match=problem):
            opus.RuleSet.parse(text)
