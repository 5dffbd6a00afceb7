import json
import operator
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from opus import Condition
from opus._core.operators import candidates
from opus.conditions import as_conditions, cover_of
from opus.data.table import fit_table

X = {
    "age": [30, None, 2**53 + 1, 2**53, -4],
    "a=b": [0.5, 1e-9, -np.inf, 0.25, 0.5],
    "kg (net)": ["x", " y", None, "", "a and b"],
    "": [True, False, True, True, False],
    7: [date(2020, 1, 3), date(2021, 5, 5), None, date(2021, 5, 9), date(2021, 5, 9)],
    "seen": [datetime(2020, 1, day, 9) for day in (1, 2, 3, 4, 5)],
    "same": ["c"] * 5,
}
TABLE = fit_table(X)
COMPARE = {"=": operator.eq, "!=": operator.ne, "<=": operator.le, ">": operator.gt}


def holds(condition, value):
    if condition.value is None:
        return (value is None) == (condition.operator == "is missing")
    if value is None:
        return condition.operator == "!="
    return COMPARE[condition.operator](value, condition.value)


@pytest.mark.parametrize("kinds", ["all", "equal", "not_equal"])
def test_codes_and_values_select_the_same_rows(kinds):
    found = candidates(TABLE, kinds, twins=True)
    for index, condition in enumerate(found):
        codes = TABLE.codes[found.column[index]]
        by_code = ((found.low[index] <= codes) & (codes <= found.high[index])) != found.negate[index]
        expected = [holds(condition, value) for value in X[condition.column]]
        assert by_code.tolist() == condition.covers(X).tolist() == expected


def test_text_and_json_give_the_condition_back():
    for condition in candidates(TABLE, twins=True):
        assert as_conditions(str(condition), TABLE.schema) == [condition]
        assert (
            Condition._from_dict(json.loads(json.dumps(condition._to_dict(), allow_nan=False))) == condition
        )


def test_order_and_groups():
    found = candidates(fit_table({"n": [1, 2, 3, None], "t": ["b", "a", None, "a"], "two": list("uvuv")}))
    groups = [
        [str(found[i]) for i in np.flatnonzero(found.group == group)] for group in np.unique(found.group)
    ]
    assert groups == [
        ["n <= 2", "n <= 1"],
        ["n > 1", "n > 2"],
        ["n is missing"],
        ["n is not missing"],
        ["t = a", "t = b", "t is missing"],
        ["t != a"],
        ["t != b"],
        ["t is not missing"],
        ["two = u", "two = v"],
    ]
    assert (np.diff(found.group) >= 0).all()


def test_exclude_and_directions():
    table = fit_table({"a": [1, 2], "b": [1, 2], "t": ["u", "v"]})
    assert [str(c) for c in candidates(table, exclude="t", directions={"a": ">", 1: "<="})] == [
        "a > 1",
        "b <= 1",
    ]
    assert len(candidates(table, exclude=["a", 1, "t"])) == 0
    for options, message in [
        ({"kinds": "some"}, "unknown conditions 'some'"),
        ({"exclude": ["c"]}, "no column 'c'"),
        ({"directions": {"a": "up"}}, "must be"),
        ({"directions": {"t": ">"}}, "'t' is nominal"),
    ]:
        with pytest.raises(ValueError, match=message):
            candidates(table, **options)


def test_a_conjunction_on_frames_and_arrays():
    frame = pd.DataFrame({"a": [1, 5, 9, 5], "b": ["u", "v", "v", "new"]})
    conditions = [Condition(0, ">", 2.5), Condition(1, "!=", "v"), Condition(0, "=", 5.0)]
    for table in (frame, frame.to_numpy()):
        assert cover_of(conditions, table).tolist() == [False, False, False, True]
        assert cover_of([], table).all()
    with pytest.raises(ValueError, match="no column 'c'"):
        Condition("c", "=", 1).covers(frame)
    with pytest.raises(TypeError, match="column 'b': expected numbers"):
        Condition("b", ">", 1).covers(frame)


def test_equal_conditions_are_equal_whatever_their_types():
    assert {Condition(np.int64(1), "<=", np.float32(2)), Condition(1, "<=", 2)} == {Condition(1, "<=", 2.0)}
    assert str(Condition(1, "<=", 2.0)) == "x1 <= 2"


@pytest.mark.parametrize(
    ("condition", "error", "message"),
    [
        ("aeg > 3", ValueError, "no column 'aeg' .did you mean 'age'"),
        ("age > old", ValueError, "needs a number"),
        ("age > 3 and age => 5", ValueError, "character 13: cannot read"),
        ("same = d", ValueError, "no value 'd'; it has 'c'"),
        (("same", "=", "d"), ValueError, "no value 'd'; it has 'c'"),
        (("same", ">", 1), ValueError, "nominal"),
        (("age", "~", 1), ValueError, "unknown operator"),
        (("age", ">"), ValueError, "needs a value"),
        (("age", "is missing", 1), ValueError, "takes no value"),
        (("age", ">", "3"), TypeError, "needs a number or a date"),
        (3, TypeError, "a condition is"),
    ],
)
def test_bad_conditions(condition, error, message):
    with pytest.raises(error, match=message):
        as_conditions(condition, TABLE.schema)
