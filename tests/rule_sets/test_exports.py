"""Exports and stored copies give the answers of the rule set itself."""

import pickle

import numpy as np
import pytest

import opus
from tests.rule_sets.cases import NEW, TEXTS, TRAIN, answers, rule_set
from tests.support.engines import in_duckdb, in_python, in_sqlite

ROWS = NEW[:60]


def exported(rules, output, **label):
    yield in_sqlite(rules.to_sql("sqlite", output, **label), ROWS)
    yield in_duckdb(rules.to_sql("duckdb", output, **label), ROWS)
    yield in_python(rules.to_python(output=output, **label), ROWS)


def close(values):
    return pytest.approx(values, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("kind", TEXTS)
def test_exports_equal_the_rule_set(kind):
    rules = rule_set(kind)
    scores, predicted = rules.decision_function(ROWS), rules.predict(ROWS).tolist()
    for found in exported(rules, "prediction"):
        assert found == (close(predicted) if rules.classes is None else predicted)
    expected = {"score": scores}
    if rules.classes is not None:
        shares = rules.predict_proba(ROWS)
        expected["probability"] = shares[:, 1] if scores.ndim == 1 else shares
        for found in exported(rules, "probability", label=rules.classes[0]):
            assert found == close(shares[:, 0].tolist())
    for output, numbers in expected.items():
        if numbers.ndim == 1:
            for found in exported(rules, output):
                assert all(isinstance(value, int | float) for value in found)
                assert found == close(numbers.tolist())
            continue
        assert np.array(in_python(rules.to_python(output=output), ROWS)) == close(numbers)
        for engine, dialect in ((in_sqlite, "sqlite"), (in_duckdb, "duckdb")):
            for label, column in zip(rules.classes, numbers.T, strict=True):
                inner = f'(SELECT "{output}({label})" FROM (SELECT {rules.to_sql(dialect, output)}))'
                assert engine(inner, ROWS) == close(column.tolist())


def test_what_cannot_be_exported_is_refused():
    with pytest.raises(ValueError, match="output must be one of"):
        rule_set("logistic").to_sql("duckdb", "proba")
    with pytest.raises(ValueError, match="no probability"):
        rule_set("linear").to_python(output="probability")
    with pytest.raises(ValueError, match="refit"):
        opus.RuleSet.parse(TEXTS["first"]).to_sql("duckdb", "probability")


@pytest.mark.parametrize("kind", TEXTS)
def test_text_pickles_and_files_answer_the_same(kind, tmp_path):
    for rules in (rule_set(kind), rule_set(kind).refit(TRAIN), rule_set(kind).evaluate(NEW)):
        rules.save(tmp_path / "rules.json")
        stored = opus.load(tmp_path / "rules.json"), pickle.loads(pickle.dumps(rules))
        for copy in (*stored, opus.RuleSet.parse(rules.to_text())):
            assert copy == rules
            assert answers(copy) == answers(rules)
        assert [str(copy) for copy in stored] == [str(rules)] * 2


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ("churn", {"target": "yes"}),
        ("risk", {"target": "top", "top_k": 3}),
        ("spend", {"objective": "mean_shift"}),
    ],
)
def test_a_result_is_saved_and_gives_a_rule_set(y, options, tmp_path):
    result = opus.search(TRAIN[["age", "plan", "size"]], TRAIN[y], max_length=2, **options)
    result.save(tmp_path / "result.json")
    loaded = opus.load(tmp_path / "result.json")
    assert (str(loaded), loaded.to_json(), loaded.history) == (str(result), result.to_json(), result.history)
    first, covered = result.rules[0], result.rules[0].covers(NEW)
    predicted = loaded.rule_set.predict(NEW)
    assert set(predicted[covered]) == {first.target or first.mean}
    assert loaded.rule_set.evaluate(NEW, y).rules[0].pos == first.evaluate(NEW, y).pos
    if y == "churn":
        assert set(predicted[~covered]) == {"no"}
        assert loaded.rule_set.predict_proba(TRAIN)[:, 1].mean() == pytest.approx((TRAIN[y] == "yes").mean())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("values", np.array([0, 7, 1])),
        ("probabilities", np.ones((3, 3))),
        ("combine", "all"),
        ("outcome", []),
    ],
)
def test_a_payload_is_checked(field, value):
    with pytest.raises(ValueError, match=field):
        opus.RuleSet._from_payload(rule_set("first")._to_payload() | {field: value})
