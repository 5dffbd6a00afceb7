"""`<` and `>=` select the same rows in `covers`, SQL and Python, and print as they were typed."""

import operator
import sqlite3
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pytest

import opus
from opus import Condition, Rule

BIG = 2**53
CASES = [
    ([1, 2, 3], [2, 2.5, 0, -(2**70), np.inf]),
    ([BIG, BIG + 1, BIG + 2], [BIG + 1]),
    ([-np.inf, 0.1, np.nextafter(0.1, 0), 1.5, float(BIG)], [0.1, BIG + 1, BIG]),
    ([date(2020, 1, 1), date(2020, 1, 2), date(2020, 1, 3)], [date(2020, 1, 2)]),
    (
        [datetime(2020, 1, 1, *t) for t in [(), (9, 29, 59), (9, 30), (9, 30, 0, 1)]],
        [datetime(2020, 1, 1, 9, 30)],
    ),
    ([time(0), time(9, 30), time(9, 30, 1)], [time(0), time(9, 30)]),
]


@pytest.mark.parametrize(("values", "cuts"), CASES)
@pytest.mark.parametrize(("sign", "compare"), [("<", operator.lt), (">=", operator.ge)])
def test_everywhere(values, cuts, sign, compare):
    column, database = [*values, None], sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a)")
    stored = [[value.isoformat() if isinstance(value, date | time) else value] for value in column]
    database.executemany("INSERT INTO t VALUES (?)", stored)
    for cut in cuts:
        rule, space = Rule.parse(f"a {sign} {cut}"), {}
        expected = [compare(float(value) if type(value) is np.float64 else value, cut) for value in values]
        exec(rule.to_python(), space)
        rows = database.execute(f"SELECT COALESCE({rule.to_sql('sqlite')}, 0) FROM t")
        assert rule.covers({"a": column}).tolist() == [*expected, False]
        assert [space["covers"]({"a": value}) for value in column] == [*expected, False]
        assert [bool(found) for (found,) in rows] == [*expected, False]
    database.close()


def test_the_last_nanosecond_of_a_day():
    X = pd.DataFrame({"a": pd.to_datetime(["2020-01-01 23:59:59.999999999", "2020-01-02 00:00:00.0"])})
    rule, space = Rule.parse("a < 2020-01-02"), {}
    exec(rule.to_python(), space)
    assert rule.covers(X).tolist() == [space["covers"]({"a": value}) for value in X.a] == [True, False]


def test_levels():
    X, order = {"a": ["S", "M", "L", None]}, ("S", "M", "L")
    assert Condition("a", "<", "M", order=order).covers(X).tolist() == [True, False, False, False]
    assert Condition("a", ">=", "M", order=order).covers(X).tolist() == [False, True, True, False]


@pytest.mark.parametrize("text", ["a < 3", "a >= 3", "1 <= a < 3", "1 < a < 3", "1 <= a <= 3", "1 < a <= 3"])
def test_printed_as_typed_and_required(text):
    assert str(Rule.parse(text)) == text
    X = {"a": np.arange(50) % 5}
    covered = Rule.parse(text).covers(X)
    assert opus.search(X, covered, require=text).rules[0].pos == covered.sum()
