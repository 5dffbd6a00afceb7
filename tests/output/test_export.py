"""Exported SQL and Python select the rows that `covers` does."""

import datetime as dt
import itertools
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opus import Condition, Rule, RuleSet
from opus._core.operators import candidates
from opus._output.sql import sql_case
from opus.data.table import fit_table
from tests.support.engines import compiled, in_duckdb, in_python, in_sqlite

ENGINES = {in_sqlite: "sqlite", in_duckdb: "duckdb"}
ODD = [
    "a=b",
    "class",
    "2nd",
    "kg (net)",
    "größe",
    "o'clock",
    '"x"',
    "a\nb",
    "back\\",
    "'); --",
    '"""',
    "{0}%s?",
]
COLUMNS = {
    "text": [*ODD, "", "NULL", None],
    "booleans": pd.array([True, False, None], dtype="boolean"),
    "gaps": [7.0, np.nan, 7.5, -1.25, 0.1, 0.3],
    "tiny": [-3e-9, -1e-9, 2e-9, 5e-9, 1.1e-12, 1.2e-12],
    "neighbours": [np.nextafter(0.1, 0), 0.1, np.nextafter(0.1, 1), 1e22, np.nextafter(1e22, 2e22)],
    "infinities": [-np.inf, -1.0, 1e300, np.inf, np.nan],
    "float32": np.array(
        [0.1, np.nextafter(*np.float32([0.1, 1])), 0.05, 2**24, 2**24 + 2, np.nan], np.float32
    ),
    "big integers": pd.array([-(2**63), 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1, None], dtype="Int64"),
    "days": pd.to_datetime(["2020-01-01", "2020-01-02", "2021-06-30", None]),
    "date objects": [dt.date(2020, 1, 1), dt.date(2020, 1, 2), dt.date(1969, 6, 30), None],
    "times": pd.to_datetime(
        ["2020-01-01", "2020-01-01 00:00:00.5", "2020-01-01 12:30", None], format="ISO8601"
    ),
    "utc": pd.to_datetime(["2020-01-01 00:00", "2020-01-01 00:30", None], utc=True),
    "ordered": pd.Categorical(["low", "high", None, "o'k", "2"], ["low", "2", "unused", "o'k", "high"], True),
    "ordered numbers": pd.Categorical([1, 5, 7, None], ordered=True),
}


def rule_of(*conditions):
    return Rule(conditions, True, 0.0, 0, 0, 1, 1)


def every_condition(frame):
    """All that a search could use, with the columns read both as they are and as nominal."""
    sets = [
        candidates(fit_table(frame, categorical=kind, max_bins=None), twins=True) for kind in (None, "all")
    ]
    conditions = list(dict.fromkeys(found[i] for found in sets for i in range(len(found))))
    for name in frame:
        values = [c.value for c in conditions if c.column == name and c.operator == "="]
        for members in (values[:1], values[::2], [*values[1:3], None], [None]):
            conditions += [Condition(name, "in", members), Condition(name, "not in", members)]
    return conditions


def assert_python_agrees(rules, frame):
    for rule in rules:
        assert in_python(rule.to_python(), frame, "covers") == rule.covers(frame).tolist(), rule
        # Unlike `to_dict`, indexing gives NumPy's scalars and pandas' NA.
        cells = [{name: frame[name].array[i] for name in frame} for i in range(len(frame))]
        assert list(map(compiled(rule.to_python(), "covers"), cells)) == rule.covers(frame).tolist(), rule


def assert_all_agree(rules, frame, engines=(in_sqlite, in_duckdb)):
    assert rules
    assert_python_agrees(rules, frame)
    expected = ["".join(str(int(bit)) for bit in row) for row in np.array([r.covers(frame) for r in rules]).T]
    for engine in engines:
        bits = " || ".join(f"CASE WHEN {r.to_sql(ENGINES[engine])} THEN '1' ELSE '0' END" for r in rules)
        assert engine(bits, frame) == expected, engine.__name__


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_condition_and_pairs_of_them(kind):
    frame = pd.DataFrame({"c": COLUMNS[kind]})
    conditions = every_condition(frame)
    pairs = list(itertools.combinations(conditions, 2))
    rules = [rule_of(c) for c in conditions] + [rule_of(*pair) for pair in pairs[:: 1 + len(pairs) // 40]]
    assert_all_agree(rules, frame)


def test_cuts_that_no_level_passes():
    frame = pd.DataFrame({"c": COLUMNS["ordered"]})
    assert_all_agree([Rule.parse(text, table=frame) for text in ("c > high", "unused < c <= 2")], frame)


def test_odd_names_stay_names():
    frame = pd.DataFrame({name: [1.0, 2.0, np.nan] for name in [*ODD, 7]})
    tests = [("<=", 1.5), ("!=", 2), ("is missing",)]
    assert_all_agree([rule_of(Condition(name, *test)) for name in frame for test in tests], frame)


def test_a_cut_that_a_float32_value_rounds_from():
    frame = pd.DataFrame({"c": np.array([0.7, 0.8, 0.9], dtype=np.float32)})
    assert_all_agree([rule_of(Condition("c", "<=", cut)) for cut in (0.7, 0.8, 0.9)], frame)


def test_cuts_are_read_back_to_the_last_bit():
    numbers = [float(f"{x:.8g}") for x in np.random.default_rng(0).random(6_000) * 10]
    hard = [x for x in numbers if len(rule_of(Condition("c", "=", x)).to_sql("sqlite")) > 25]
    assert 0 < len(hard) < 60
    assert_all_agree([rule_of(Condition("c", "=", x)) for x in hard], pd.DataFrame({"c": hard}))


@settings(max_examples=25)
@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: not 0 < abs(x) < 1e-30), min_size=1, max_size=6))
def test_random_floats(values):
    frame = pd.DataFrame({"c": values})
    assert_all_agree([rule_of(c) for c in every_condition(frame)], frame)


def test_zones_and_unsigned_integers_outside_sqlite():
    frame = pd.DataFrame(
        {
            "local": pd.date_range("2020-10-25", periods=5, freq="h", tz="Europe/Berlin"),
            "unsigned": np.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], dtype=np.uint64),
        }
    )
    assert_all_agree([rule_of(c) for c in every_condition(frame)], frame, engines=[in_duckdb])


def test_python_reads_what_covers_reads():
    frame = pd.DataFrame(
        {
            "durations": pd.to_timedelta(["1s", "1.5s", None]),
            "nanoseconds": np.array([0, 1, "NaT"], dtype="datetime64[ns]"),
            "decimals": [Decimal("0.3"), Decimal("0.1"), None],
            "bytes": [b"a", b"b", None],
            "clock": [dt.time(1), dt.time(2, 30), None],
            "mixed": [dt.date(2020, 1, 1), "never", None],
            "bands": pd.cut([1, 25, 99], [-1, 19, 39, 60]),
            "intervals": pd.arrays.IntervalArray.from_breaks([0.5, 1, 2, 3]),
            "months": pd.PeriodIndex(["2020-01", "2021-05", None], freq="M"),
            "quarters": pd.Categorical(pd.PeriodIndex(["2020Q1", "2021Q3", None], freq="Q")),
            "uuids": [uuid.UUID(int=1), uuid.UUID(int=2), None],
            "fractions": [Fraction(1, 3), Fraction(2, 3), None],
            "no text": [b"\xff", b"\xfe", None],
            "short durations": pd.to_timedelta([1, 2, None]),
        }
    )
    assert_python_agrees([rule_of(c) for c in every_condition(frame)], frame)


@pytest.mark.parametrize("dtype", ["timedelta64[ms]", "datetime64[M]", "uint8", "longdouble", "S3"])
def test_python_reads_the_cells_of_arrays(dtype):
    X = np.ma.array(np.array([[1], [2], [200], [7]]).astype(dtype), mask=[0, 0, 0, 1])
    for condition in every_condition({0: X[:, 0]}):
        rule = rule_of(condition)
        assert list(map(compiled(rule.to_python(), "covers"), X)) == rule.covers(X).tolist(), rule


def test_python_takes_lists_for_numbered_columns():
    covers = compiled(rule_of(Condition(1, ">", 2), Condition(0, "!=", "a")).to_python("f"), "f")
    assert [covers(row) for row in (["b", 3], ["a", 3], [None, 3], ["b", None])] == [True, False, True, False]


@pytest.mark.parametrize(
    "labels", [["o'k", '"""\n', "é"], [-1, 3, 2**60], [True, False, True], [0.1, 2.0, 3.5]]
)
def test_the_first_branch_that_covers_decides(labels):
    frame = pd.DataFrame({"a": [1, 2, 3, np.nan]})
    first, second, default = np.array(labels)
    branches = [([Condition("a", "<=", 1)], first), ([Condition("a", "<=", 2)], second)]
    expected = [labels[0], labels[1], labels[2], labels[2]]
    for engine, dialect in ENGINES.items():
        assert engine(sql_case(branches, default, dialect), frame) == expected
        assert engine(sql_case([], default, dialect), frame) == [labels[2]] * 4
        assert engine(sql_case([([], first)], default, dialect), frame) == [labels[0]] * 4
    rules = [rule_of(*conditions) for conditions, _ in branches]
    predicted = in_python(RuleSet("first", rules, labels, classes=np.unique(labels)).to_python(), frame)
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in expected]


def test_sql_reads_as_one_would_write_it():
    tests = [("age", "<=", 50), ("job", "!=", "a"), ("age", ">", 30.5), ("job", "!=", "b"), ("sex", "=", "f")]
    assert rule_of(*(Condition(*test) for test in tests)).to_sql("postgres") == (
        """"age" > 30.5 AND "age" <= 50 AND ("job" IS NULL OR "job" NOT IN ('a', 'b')) AND "sex" = 'f'"""
    )


def test_what_cannot_be_quoted_is_refused():
    with pytest.raises(ValueError, match="NUL"):
        rule_of(Condition("a", "=", "x\0y")).to_sql("postgres")
    for name in ("f(): pass\ndef g", "class", 3):
        with pytest.raises(ValueError, match="identifier"):
            rule_of().to_python(name)
