"""The text of a rule set: what people type, and that what is written reads back exactly."""

import math
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pytest

from opus import Condition, Rule, RuleSet
from opus._rule_sets.model import Slope

PLAINEST = """\
sum, logistic: churn = yes
-1.20  base
+0.85  contract = monthly and tenure <= 12
-0.40  age > 60
"""
X = pd.DataFrame({"contract": ["monthly", "yearly", "monthly"], "tenure": [3, 3, 13], "age": [20, 70, 60]})


@pytest.mark.parametrize(
    "text",
    [
        PLAINEST,
        "\ufeff" + PLAINEST.replace("\n", "\r\n\r\n"),
        PLAINEST.replace("-", "\u2212").replace("monthly", "\u201cmonthly\u201d"),
        PLAINEST.replace("-", "\u2013 ").replace("monthly", "\u2018monthly\u2019"),
        "# it's a scorecard\n" + PLAINEST.replace("\n", " # 'why' # not\n").replace("  ", "\t"),
        "Sum Logistic : churn=yes\n .85 contract=monthly AND tenure<13\n-4e-1 age>=61\n-1.2 base",
    ],
)
def test_the_plainest_case_however_it_is_typed(text):
    rules = RuleSet.parse(text)
    assert rules.decision_function(X) == pytest.approx([-0.35, -1.6, -1.2])
    assert (rules.classes.tolist(), rules.outcome) == (["no", "yes"], "churn")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("first: risk\nif age >= 70 then high\nelse if tenure < 13 then mid\notherwise low", "mid high low"),
        ("any: fraud = yes\nage > 60\n12 < tenure <= 13", "no yes yes"),
        ("any: fraud = 1\nage > 60", "0 1 0"),
        ("any: status = gone\nage > 60\nelse kept", "kept gone kept"),
        ("first, numeric\nif age > 60 then 2.5\nelse 1", "1.0 2.5 1.0"),
        ("sum: price\n10 base\n0.5 per unit of age above 30, up to 65, if tenure < 5", "10.0 27.5 10.0"),
        ("sum, softmax\nclasses: a, b, c\n1 0 0 base\n0 0 2 60 <= age < 70", "a a c"),
        ("any: y = True\ncontract < yearly\nlevels contract: monthly, yearly", "True False True"),
        ("sum, logistic: churn = no\nclasses: no, yes\n1 age > 60", "yes no yes"),
    ],
)
def test_typed_rule_sets(text, expected):
    rules = RuleSet.parse(text)
    assert list(map(str, rules.predict(X))) == expected.split()
    assert RuleSet.parse(rules.to_text()).to_text() == rules.to_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tenure", "tenrue", r"line 3, character 31: there is no column 'tenrue' \(did you mean 'tenure'"),
        ("> 60", "=> 60", "line 4, character 8: cannot read"),
        ("> 60", "> 6O", "line 4, character 8: '6O' is no number"),
        ("> 60", "> old", "line 4, character 8: column 'age'"),
        ("+0.85", "0,85", "line 3, character 1: a line starts with its points"),
        ("logistic", "logistc", "line 1, character 1: .*did you mean 'sum, logistic'"),
        ("age > 60", "base", "line 4, character 1: there is a base already"),
        ("monthly", "monthly #2", "line 3, character 27: put a space after the #"),
        (" = yes", "", "line 1: name the class"),
        ("-1.20", "1e999", "line 2, character 1: expected a number"),
    ],
)
def test_a_mistake_gets_its_place(old, new, message):
    with pytest.raises((ValueError, TypeError), match=message):
        RuleSet.parse(PLAINEST.replace(old, new)).predict(X)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("first\nif age > 1 then a", "line 2: a last line"),
        ("first\nelse a\nif age > 1 then b", "line 3, character 1: no row gets past"),
        ("first\nclasses: low, high\nelse hihg", "line 3, character 6: .*did you mean 'high'"),
        ("any\nif age > 1 then a\nif age > 2 then b\nelse c", "line 3, .*use 'first'"),
        ("first\nclasses: a, b\nelse a (probabilities 0.5, 0.6)", "line 3, .*add up to 1"),
        ("any: y = 1\nAge > 1", "line 2, character 1: .*did you mean 'age'"),
        ("# nothing", "empty"),
    ],
)
def test_mistakes_in_lists(text, message):
    with pytest.raises(ValueError, match=message):
        RuleSet.parse(text, X)


WORDS = [
    *("a", "2", "007", "True", "1e3", "2020-01-01", "9:30", "", " ", "base", "true", "if x", "else", "x1"),
    *(
        "a and b",
        "a then",
        "and",
        "then",
        "#",
        "a #b",
        "a, b",
        "{",
        "a = b",
        "<missing>",
        "O'Neil",
        '"',
        "\\",
    ),
    *("\u22121", "\u201cq\u201d", "a\nb", "\u2028", "b (probabilities 1)", "per unit of", "n above 1", "é"),
    *("a not", "in", "is missing", "classes:", "(x)", "a!", "-", "+1", "1 2", "inf", "a\u00a0b"),
]
CLASSES = [
    *(np.array([0, 1], dtype) for dtype in (bool, np.int8, np.int64, np.float32, object)),
    np.array(["1", "2", "3"]),
    np.array([1, "1"], object),
    np.array([b"a", b"b"]),
    np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    None,
]
ORDERED = {
    "float": [0.1, 1 / 3, -1e-300, 1e22, math.inf],
    "whole": [-1, 0, 2**53 + 1],
    "date": [date(2020, 1, 1), date(2021, 5, 6)],
    "moment": [datetime(2020, 1, 1), datetime(2020, 1, 1, 9, 30, 0, 5)],
    "time": [time(0), time(9, 30)],
}


def random_case(rng):
    def pick(items, n=None):
        return [items[i] for i in rng.permutation(len(items))[:n]] if n else items[rng.integers(len(items))]

    pools = ORDERED | {"level": pick(WORDS, 4), "text": pick(WORDS, 4), "mixed": [2, "2", 0.5, "True"]}
    names = dict(zip(pools, range(8) if rng.random() < 0.2 else pick(WORDS, 8), strict=True))
    table = {names[kind]: [pick([*pool, None]) for _ in range(30)] for kind, pool in pools.items()}

    def condition():
        kind = pick(list(pools))
        operator = pick(["=", "!=", "in", "not in", "is missing"] + ["<", "<=", ">", ">="] * 2)
        if operator == "is missing":
            return Condition(names[kind], operator)
        if operator[0] in "<>" and kind not in ("text", "mixed"):
            order = tuple(pools[kind]) if kind == "level" else None
            return Condition(names[kind], operator, pick(pools[kind]), order=order)
        if "in" in operator:
            return Condition(names[kind], operator, pick([*pools[kind], None], 2))
        return Condition(names[kind], pick(["=", "!="]), pick(pools[kind]))

    n, combine = rng.integers(5), pick(["first", "any", "sum"])
    rules = [
        Rule(tuple(condition() for _ in range(rng.integers(4))), None, math.nan, 0, 0, 0, 0) for _ in range(n)
    ]
    classes = pick([*CLASSES, *(np.array(pick(WORDS, k), object) for k in (2, 2, 3, 3))])
    more = {"classes": classes, "outcome": pick([None, *WORDS])}
    lines = [0] * n + [1] if combine == "any" else rng.integers(2, size=n + 1)
    if combine == "sum":
        values = rng.normal(size=(n + 1, 3 if classes is not None and len(classes) == 3 else 1)).round(
            pick([2, 20])
        )
        more["slopes"] = [pick([None, Slope(names["float"], *rng.normal(size=2).tolist())]) for _ in rules]
    elif classes is None:
        values = pick([np.array([3, -4]), np.array([3.0, 1e-7]), np.array([1.0, 2.0])])[lines]
    else:
        values = classes[lines]
        more["probabilities"] = pick([None, rng.dirichlet(np.ones(len(classes)), n + 1)])
    return RuleSet(combine, rules, values, **more), table


def test_what_is_written_reads_back_exactly():
    for seed in range(150):
        rules, table = random_case(np.random.default_rng(seed))
        text = rules.to_text()
        again = RuleSet.parse(text)
        assert [rule.conditions for rule in again.rules] == [rule.conditions for rule in rules.rules], text
        assert again.to_text() == text
        has_scores = rules.is_sum or rules.probabilities is not None
        for method in ["predict", "decision_function"][: 1 + has_scores]:
            first, second = (getattr(each, method)(table) for each in (rules, again))
            assert first.dtype == second.dtype and first.tolist() == second.tolist(), text
