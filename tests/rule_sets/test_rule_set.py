"""Applying, editing, evaluating and refitting a rule set."""

import numpy as np
import pandas as pd
import pytest

from opus import RuleSet
from tests.rule_sets.cases import NEW, TEXTS, TRAIN, answers, customers, rule_set


def test_a_sum_adds_the_points_of_the_rules_that_cover_a_row():
    age = NEW.age
    expected = -1.2 + 0.85 * ((NEW.plan == "monthly") & (age <= 60)) - 0.4 * age.between(30, 49)
    expected += 0.03 * (age.clip(40, 70) - 40).fillna(0) * (NEW["size"] > "s")
    rules = rule_set("logistic")
    assert (len(rules), rules.n_conditions, set(rules.columns)) == (3, 6, {"age", "plan", "size"})
    assert rules.decision_function(NEW) == pytest.approx(expected.to_numpy())
    assert rules.predict_proba(NEW)[:, 1] == pytest.approx(1 / (1 + np.exp(-expected.to_numpy())))
    table = rules.explain(NEW[5:])
    assert table.iloc[:, 2:].sum(axis=1).to_dict() == pytest.approx(expected[5:].to_dict())


def test_the_first_rule_decides_and_among_any_the_surest():
    expected = np.select([NEW.age > 50, NEW.plan.isna()], [12.5, 3], 7)
    assert rule_set("means").predict(NEW[["plan", "age"]]).tolist() == expected.tolist()
    rules = rule_set("any")
    covers = np.array([rule.covers(NEW) for rule in rules.rules])
    flagged, best = covers.any(axis=0), (covers * rules.probabilities[:-1, [1]]).max(axis=0)
    assert rules.order != [0, 1, 2]
    assert ((rules.predict(NEW) == "yes") == flagged).all()
    assert (rules.predict_proba(NEW)[flagged, 1] == best[flagged]).all()


def test_edits_give_the_edited_model_and_leave_the_first():
    rules = rule_set("logistic")
    text, scores, covered = rules.to_text(), rules.decision_function(NEW), rules.rules[0].covers(NEW)
    assert rules.drop(0).decision_function(NEW) == pytest.approx(scores - 0.85 * covered)
    assert rules.with_value(0, 1).decision_function(NEW) == pytest.approx(scores + 0.15 * covered)
    assert rules.with_value("base", 0).decision_function(NEW) == pytest.approx(scores + 1.2)
    added = rules.add("size > m", 2)
    assert added.decision_function(NEW) == pytest.approx(scores + 2 * (NEW["size"] == "l").to_numpy())
    assert "\"size\" = 'l' THEN 2" in added.to_sql("duckdb")
    assert rules.round().values[:, 0].tolist() == [1, 0, 0.03, -1]
    assert len(rules.drop(0, 1, -1).refit(TRAIN)) == 0
    with pytest.raises(ValueError, match="read-only"):
        rules.values[0] = 1
    with pytest.raises(AttributeError):
        rules.rules = ()
    assert rules.to_text() == text


def test_edits_by_class():
    rules, young = rule_set("first"), (NEW.age <= 25).to_numpy()
    edited = rules.add("age <= 25", {"top": 0.75, "low": 0.25}, position=0)
    assert edited.predict(NEW).tolist() == np.where(young, "top", rules.predict(NEW)).tolist()
    assert edited.predict_proba(NEW)[young][0].tolist() == [0.25, 0, 0.75]
    assert edited.counts is None
    assert rules.add("if age is missing then top").predict(NEW)[NEW.age.isna()][0] == "top"
    assert rule_set("any").add("age is missing").rules[-1].target == "yes"
    assert rule_set("softmax").with_value(0, {"mid": 2}).values[0].tolist() == [0, 2, 0]
    numbered = RuleSet("first", [], [0]).add("x0 > 1", 5).evaluate(np.eye(2), [1, 2]).add("x1 > 0", 0.5)
    assert (numbered.columns, numbered.values.tolist()) == ((0, 1), [5, 0.5, 0])


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        ("logistic", lambda rules: rules.drop(3), "no rule at position 3"),
        ("logistic", lambda rules: rules.add("age > 1"), "points"),
        ("logistic", lambda rules: rules.add("age > 1", "yes"), "finite number"),
        ("softmax", lambda rules: rules.add("age > 1", 1), "by class"),
        ("first", lambda rules: rules.add("age > 1", "high"), "not one of the classes"),
        ("first", lambda rules: rules.with_value(0, {"low": 0.5}), "add up to 1"),
        ("any", lambda rules: rules.add("age > 1", "no"), "one value"),
        ("logistic", lambda rules: rules.evaluate(NEW, NEW.churn == "yes"), "y holds"),
        ("logistic", lambda rules: rules.refit(NEW[NEW.churn == "no"]), "every class"),
        ("logistic", lambda rules: rules.evaluate(NEW, ["yes"]), "400 rows"),
    ],
)
def test_mistakes_are_named(kind, edit, message):
    with pytest.raises((ValueError, IndexError), match=message):
        edit(rule_set(kind))


def test_a_code_that_changed_its_type_is_refused():
    rules = RuleSet.parse("first, numeric\nif zip = '01' then 1\nelse 0")
    assert rules.predict({"zip": ["01", "1", None]}).tolist() == [1, 0, 0]
    with pytest.raises(TypeError, match="column 'zip': it holds numbers"):
        rules.predict({"zip": [1, 2]})


@pytest.mark.parametrize("kind", TEXTS)
def test_evaluate_counts_and_changes_no_answer(kind):
    rules = rule_set(kind)
    y, predicted = NEW[rules.outcome], rules.predict(NEW)
    held_out = rules.evaluate(NEW)
    fit = (
        1 - ((y - predicted) ** 2).mean() / y.var(ddof=0)
        if rules.classes is None
        else (y == predicted).mean()
    )
    assert held_out.quality == pytest.approx(fit)
    assert answers(held_out) == answers(rules)
    assert "the 400 rows" in str(held_out)
    assert len(held_out.to_frame()) == len(rules)
    weights = np.arange(400) % 3
    repeated, weighted = NEW.loc[NEW.index.repeat(weights)], rules.refit(NEW, sample_weight=weights)
    assert weighted.counts.tolist() == rules.refit(repeated).counts.tolist()
    assert weighted.decision_function(NEW) == pytest.approx(
        rules.refit(repeated).decision_function(NEW), abs=0.01
    )


def test_refit_finds_the_true_values():
    rules = "0 base\n1 age > 50\n1 plan = monthly"
    exact = RuleSet.parse(f"sum: spend\n{rules}").refit(TRAIN)
    assert exact.values[:, 0].tolist() == [6, 4.5, 5.5]
    odds = RuleSet.parse(f"sum, logistic: churn = yes\n{rules}").refit(customers(2, 20_000))
    assert odds.values[:, 0] == pytest.approx([2, 1.5, -1.5], abs=0.1)
    with pytest.raises(ValueError, match="flatter"):
        odds.rules[0].confidence_interval()
    means = rule_set("means").refit(TRAIN)
    assert means.values[0] == pytest.approx(TRAIN.spend[TRAIN.age > 50].mean())
    flipped = RuleSet.parse("first: churn\nif age > 50 then no\nelse yes").refit(TRAIN)
    assert flipped.values.tolist() == ["yes", "no"]


def test_the_class_that_the_text_does_not_name_comes_from_y():
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y": ["stay", "stay", "leave", "leave"]})
    rules = RuleSet.parse("sum, logistic: y = leave\n-1 base\n+2 x > 2")
    assert rules.evaluate(table).quality == 1
    assert rules.refit(table).predict(table).tolist() == table.y.tolist()


def test_users_text_stays_text_in_html():
    page = RuleSet.parse("first\nif '<b>' = '<i>' then '<u>'\nelse no")._repr_html_()
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    assert "&lt;u&gt;" in page


@pytest.mark.parametrize("kind", ["softmax", "first", "means"])
def test_plots_name_the_rules(kind):
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    rules = rule_set(kind)
    assert rules.plot(ax).get_yticklabels()[0].get_text().startswith(rules.texts()[0])
