import csv
import io
import json
import math
import os
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

from opus import Condition, Rule, SearchResult
from opus._output.html import text_html
from opus._output.records import defuse
from opus.result import SearchStats
from tests.support.engines import in_sqlite

FIRST = Rule((Condition("age", ">", 30), Condition("job", "=", "clerk")), "yes", 0.1, 30, 10, 50, 150)
SECOND = Rule((Condition("age", "<=", math.inf),), "yes", 0.0125, 40, 110, 50, 150)
NUMERIC = Rule(FIRST.conditions, None, 10.0, 25, 0, 100, 0, mean=6.0, std=2.0, overall_mean=4.0)
PROVED = SearchResult(
    [FIRST, SECOND], True, 0.1, None, SearchStats(1234, 0.0123, {}), objective="wracc", max_length=4
)
STOPPED = replace(PROVED, optimal=False, upper_bound=0.15001, stop_reason="time_limit", max_length=None)


def test_a_proved_result_as_text():
    assert str(PROVED).splitlines() == [
        "Best 2 rules by wracc for class yes (50 of 200 rows)",
        "",
        "#   value  pos  neg  coverage  precision  recall  lift  rule",
        "1     0.1   30   10     20.0%      75.0%   60.0%  3.00  age > 30 and job = clerk",
        "2  0.0125   40  110     75.0%      26.7%   80.0%  1.07  age <= inf",
        "",
        "Proved optimal among rules of up to 4 conditions.",
        "Examined 1,234 states in 12.3 ms.",
        "These figures describe these rows; for conclusions beyond them, use segments.",
    ]


def test_a_whole_result_is_evaluated_rule_by_rule_and_claims_no_proof():
    table = {
        "age": [20, 40, 50, 60],
        "job": ["clerk", "clerk", "cook", "clerk"],
        "y": ["no", "yes", "yes", "no"],
    }
    again = PROVED.evaluate(table, "y")
    assert [(rule.pos, rule.neg) for rule in again.rules] == [(1, 1), (2, 2)]
    assert not again.optimal and PROVED.optimal and PROVED.rules[0].pos == 30
    for text in str(again), again._repr_html_():
        assert "2 rules evaluated for class yes (2 of 4 rows)" in text
        assert not any(word in text for word in ("roved", "value", "use segments", "Examined"))
        assert "95% CI" in text and "9.5-90.5%" in text
    intervals = again.to_frame()[["ci_low", "ci_high"]].itertuples(index=False, name=None)
    assert list(intervals) == [rule.confidence_interval() for rule in again.rules]
    assert '"upper_bound": null' in again.to_json()
    assert str(replace(PROVED, rules=[]).evaluate(table, "y")).startswith("No rule to evaluate")


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("time_limit", "time limit"),
        ("max_states", "states"),
        ("memory_limit", "memory"),
        ("interrupted", "interrupted"),
    ],
)
@pytest.mark.parametrize("rules", [[], [FIRST]])
def test_a_stopped_result_gives_reason_and_bound_and_never_says_optimal(reason, words, rules):
    result = replace(STOPPED, stop_reason=reason, rules=rules)
    for text in (str(result), result._repr_html_()):
        assert f"{words}" in text.split("Not proved")[1].split(".")[0]
        assert "Upper bound: 0.1501 among rules of any length" in text
        assert "optimal" not in text


@pytest.mark.parametrize("result", [PROVED, STOPPED])
def test_binning_limits_proof_and_bound(result):
    assert "cuts tried" not in str(result)
    assert "for the cuts tried." in str(replace(result, binned=True))


def test_what_else_the_text_tells():
    assert str(replace(PROVED, rules=[])).startswith("No rule beats the empty cover.")
    several = str(replace(PROVED, rules=[FIRST, replace(SECOND, target="no")]))
    assert "for class" not in several and "1  yes " in several and "2  no " in several
    assert "Settled before the stop: rule 2." in str(
        replace(STOPPED, rules=[FIRST, replace(SECOND, optimal=True)])
    )
    assert str(replace(PROVED, notes=("id was left out",))).endswith("Note: id was left out")
    tested = str(replace(PROVED, rules=[replace(FIRST, p_value=1 / 101)]))
    assert " 0.0099 " in tested and "corrected for the search" in tested
    numeric = str(replace(PROVED, rules=[NUMERIC]))
    assert "100 rows with mean 4" in numeric and "CI" not in numeric and "precision" not in numeric


@pytest.mark.parametrize("width", [80, 120])
def test_long_rules_break_between_conditions_on_a_terminal(monkeypatch, width):
    result = replace(
        PROVED, rules=[replace(FIRST, conditions=tuple(Condition(f"column {i}", "=", i) for i in range(9)))]
    )
    assert len(str(result).splitlines()) == 8
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setitem(os.environ, "COLUMNS", str(width))
    assert max(map(len, str(result).splitlines())) <= width
    assert all(f"column {i} = {i}" in str(result) for i in range(9))


def test_users_text_stays_text_in_html_and_on_the_terminal():
    odd = "<script>&\x1b[2J"
    result = replace(
        PROVED,
        rules=[replace(FIRST, conditions=(Condition(odd, "=", odd),), target=odd)],
        objective="<b>",
        notes=("<i>",),
    )
    assert "\x1b" not in str(result)
    for page in (result._repr_html_(), text_html("<script>&", title="<b>", footer=["<i>"])):
        tree = ElementTree.fromstring(page.replace("<br>", ""))
        assert not {"script", "b", "i"} & {element.tag for element in tree.iter()}
        assert "<script>&" in "".join(tree.itertext())


@pytest.mark.parametrize("rules", [[FIRST, SECOND], [NUMERIC], []])
def test_frame_csv_and_json_hold_the_same_records(rules):
    result = replace(STOPPED, rules=rules, upper_bound=math.inf)
    frame = result.to_frame()
    assert frame["value"].tolist() == [rule.value for rule in rules]
    assert not {"ci_low", "ci_high"} & set(frame)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.to_csv())), frame, check_dtype=False)

    document = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert (document["optimal"], document["stop_reason"], document["upper_bound"]) == (
        False,
        "time_limit",
        None,
    )
    conditions = [tuple(map(Condition._from_dict, record.pop("conditions"))) for record in document["rules"]]
    assert conditions == [rule.conditions for rule in rules]
    assert document["rules"] == frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "\r=1", "-1+1", "\uff1d1"])
def test_csv_holds_no_formula(text):
    rule = replace(FIRST, conditions=(Condition(text, "=", 1),), target=text, value=-1.5)
    (row,) = csv.DictReader(io.StringIO(replace(PROVED, rules=[rule]).to_csv(), newline=""))
    assert (row["target"], row["rule"][0], row["value"]) == (f"'{text}", "'", "-1.5")


def test_no_formula_starts_after_another_separator():
    assert defuse('a;=1+1;-2;b\t"@c\n+d') == "a;'=1+1;-2;b\t'\"@c\n'+d"


def test_numbers_and_ordinary_text_are_not_defused():
    cells = ["-1", "+2.5e3", "<=50K", "a=b", "", -1]
    assert list(map(defuse, cells)) == cells


def test_sql_numbers_the_first_rule_that_covers():
    frame = pd.DataFrame({"age": [40, 20, None], "job": "clerk"})
    assert in_sqlite(PROVED.to_sql("sqlite"), frame) == [1, 2, None]
