"""Rule.parse reads whatever a rule prints."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opus
from opus import Condition, Rule
from opus._output.text import describe
from tests.output.test_export import COLUMNS, every_condition
from tests.support.engines import in_duckdb, in_python, in_sqlite

PIECES = [
    " ",
    " and",
    " then",
    " is",
    " missing",
    " not",
    " in",
    "if ",
    "true",
    "<missing>",
    "\n",
    *"ab<>=!{},'\"\\(",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
CONDITIONS = st.one_of(
    st.builds(
        Condition,
        TEXTS,
        st.sampled_from(["=", "<=", ">"]),
        TEXTS | st.integers() | st.floats(allow_nan=False),
    ),
    st.builds(Condition, TEXTS, st.sampled_from(["is missing", "is not missing"])),
    st.builds(Condition, TEXTS, st.sampled_from(["in", "not in"]), st.sets(TEXTS | st.none(), min_size=1)),
)


@settings(max_examples=400)
@given(st.lists(CONDITIONS, max_size=3), TEXTS)
def test_any_names_and_values_come_back(conditions, target):
    assert set(Rule.parse(describe(conditions)).conditions) == set(conditions)
    parsed = Rule.parse(str(Rule(tuple(conditions), target, 0.5, 1200, 2, 3000, 4)))
    assert (set(parsed.conditions), parsed.target) == (set(conditions), target)


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_type_selects_the_same_rows(kind):
    frame = pd.DataFrame({"c": COLUMNS[kind]})
    for condition in every_condition(frame):
        expected = condition.covers(frame).tolist()
        assert Rule.parse(str(condition)).covers(frame).tolist() == expected, condition
        assert Rule.parse(str(condition), table=frame).conditions == (condition,)


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("age>60 AND job == 'a b'", [("age", ">", 60), ("job", "=", "a b")]),
        ("30<age<=50.5", [("age", ">", 30), ("age", "<=", 50.5)]),
        ("-1 < mean radius <= 1e3", [("mean radius", ">", -1), ("mean radius", "<=", 1000)]),
        ("job not in {b,a , <missing>}", [("job", "not in", ["a", "b", None])]),
        ("income = <=50K and code = 007", [("income", "=", "<=50K"), ("code", "=", "007")]),
        ("at > 9:30 and on <= 2020-02-01", [("at", ">", dt.time(9, 30)), ("on", "<=", dt.date(2020, 2, 1))]),
        ("on > '2020-02-01'", [("on", ">", dt.date(2020, 2, 1))]),
        ("at > 00:00", [("at", ">", dt.time())]),
        ("time in hospital > 3", [("time in hospital", ">", 3)]),
        ("true", []),
    ],
)
def test_as_people_type_them(text, conditions):
    assert Rule.parse(text).conditions == tuple(Condition(*fields) for fields in conditions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read"),
        ("age", "cannot read the condition 'age'"),
        ("a > 1 and b", "cannot read the condition 'b'"),
        ("a > 1 and", "cannot read"),
        ("a = x or b = y", "'and'"),
        ("a > 1 or b > 2", "'and'"),
        ("a in {}", "cannot read"),
        ("a in {x, y", "cannot read"),
        ("a = 'x", "cannot read"),
        ("1 <= age > 3", "low < column <= high"),
        ("a = 1 then b", "starts with 'if'"),
    ],
)
def test_what_is_no_rule(text, message):
    with pytest.raises(ValueError, match=message):
        Rule.parse(text)


@pytest.mark.parametrize("text", ["n = 2", "n != 2", "n in {2, 4}", "n not in {4, <missing>}"])
@pytest.mark.parametrize("values", [[2, 4, 5, None], ["2", "4", "more", None]])
def test_a_bare_number_matches_a_number_or_its_text(text, values):
    rule, frame = Rule.parse(text), pd.DataFrame({"n": values})
    expected = rule.covers({"n": [2, 4, 5, None]}).tolist()
    assert rule.covers(frame).tolist() == in_python(rule.to_python(), frame, "covers") == expected
    for engine, dialect in (in_sqlite, "sqlite"), (in_duckdb, "duckdb"):
        assert list(map(bool, engine(rule.to_sql(dialect), frame))) == expected
    assert not Rule.parse("n = '2'").covers({"n": [2]}).any()


@pytest.mark.parametrize("values", [["09:30", "10:00"], [dt.time(9, 30), dt.time(10)]])
def test_a_time_without_seconds_matches_text_and_times(values):
    rule, frame = Rule.parse("at = 09:30"), pd.DataFrame({"at": values})
    assert rule.covers(frame).tolist() == in_python(rule.to_python(), frame, "covers") == [True, False]
    assert in_duckdb(rule.to_sql("duckdb"), frame) == in_sqlite(rule.to_sql("sqlite"), frame) == [True, False]


def test_positions_are_read_as_they_print():
    X = np.array([[0, 1], [0, 5]])
    rule = Rule.parse("x1 > 2")
    assert rule.covers(X).tolist() == rule.covers({"x1": [1, 5]}).tolist() == [False, True]
    namespace = {}
    exec(rule.to_python(), namespace)
    assert [namespace["covers"](row) for row in ([0, 1], {"x1": 5})] == [False, True]
    assert rule.evaluate(X, [0, 1]).conditions == (Condition(1, ">", 2),)


def test_evaluate_finds_the_class():
    X, rule = {"a": [1, 2, 3, 4]}, Rule.parse("a > 2")
    assert str(rule) == "a > 2" and math.isnan(rule.precision)
    assert str(rule.evaluate(X, [True, True, True, False])) == "if a > 2 then True  (pos 1, neg 1)"
    assert str(rule.evaluate(X, ["y", "y", "y", "n"])) == "if a > 2 then n  (pos 1, neg 1)"
    assert rule.evaluate(X, [1, 2, 3, 5]).mean == 4
    assert Rule.parse("a > 2", "y").evaluate(X, list("xyyz")).pos == 1
    assert Rule.parse("if a > 2 then 3").evaluate(X, list("1233")).pos == 2
    with pytest.raises(ValueError, match="name the rule's class"):
        rule.evaluate(X, list("xyyz"))
    for y, objective in (([0, 0, 1, 1], "wracc"), ([0, 0, 1, 1], "mean_shift")):
        found = opus.search(X, y, objective=objective).rules[0]
        assert str(Rule.parse(str(found)).evaluate(X, y)) == str(found)
