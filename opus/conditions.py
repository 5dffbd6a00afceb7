"""Conditions on one column: in the user's own values, and as ranges of codes."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from opus.data.columns import Column
from opus.data.frames import as_frame, blame
from opus.data.schema import CodeRange, CodeSet, NominalColumn, NumericColumn, Schema, SchemaColumn
from opus.data.values import (
    Name,
    Value,
    listing,
    name_text,
    plain_name,
    plain_value,
    set_text,
    sort_key,
    value_from_json,
    value_text,
    value_to_json,
)

OPERATORS = ("=", "!=", "<=", ">", "is missing", "is not missing", "in", "not in")
CUTS = ("<=", ">")
SETS = ("in", "not in")
NEGATIONS = ("!=", "not in", "is not missing")


@dataclass(frozen=True)
class Condition:
    """A test on one column, such as `Condition("age", ">", 30)`.

    `column` is a name, or a position for arrays. `operator` is "=", "!=", "<=", ">", "in", "not in",
    "is missing" or "is not missing"; the last two take no `value`. "in" and "not in" take a collection of
    values, which is kept as a sorted tuple; None in it stands for the missing value. Otherwise a missing
    value satisfies "!=" and "not in", but not "=", "in", "<=" or ">".
    """

    column: Name
    operator: str
    value: Any = None

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise ValueError(f"unknown operator {self.operator!r}; choose from {listing(OPERATORS)}")
        value: Any = self._plain_set() if self.operator in SETS else plain_value(self.value)
        if self.operator.endswith("missing") != (value is None):
            need = "needs a value" if value is None else "takes no value"
            raise ValueError(f"{self.operator!r} on column {self.column!r} {need}")
        if self.operator in ("<=", ">"):
            if isinstance(value, str | bool):
                raise TypeError(f"{self.operator!r} on column {self.column!r} needs a number or a date")
            if isinstance(self.value, datetime) and type(value) is date:
                value = datetime(value.year, value.month, value.day)  # a column with times shows them
        object.__setattr__(self, "column", plain_name(self.column))
        object.__setattr__(self, "value", value)

    def _plain_set(self) -> tuple[Value | None, ...]:
        subject = f"{self.operator!r} on column {self.column!r}"
        if isinstance(self.value, str | bytes) or not isinstance(self.value, Iterable):
            raise TypeError(f"{subject} needs a set or a list of values, not {self.value!r:.40}")
        members = {plain_value(member) for member in self.value}
        if not members:
            raise ValueError(f"{subject} needs at least one value")
        present = sorted((member for member in members if member is not None), key=sort_key)
        return (*present, None) if None in members else tuple(present)

    @property
    def _members(self) -> tuple[Value | None, ...]:
        """The values that any operator but a cut accepts or, if it is a negation, rejects."""
        return self.value if self.operator in SETS else (self.value,)

    def __str__(self) -> str:
        test = f"{name_text(self.column)} {self.operator}"
        if self.operator in SETS:
            return f"{test} {set_text(self.value)}"
        return test if self.value is None else f"{test} {value_text(self.value)}"

    def covers(self, X: Any) -> np.ndarray:
        """For each row of X, whether the condition holds."""
        return cover_of([self], X)

    def _holds(self, column: Column) -> np.ndarray:
        if self.value is None:
            return column.missing() == (self.operator == "is missing")
        if self.operator not in CUTS:
            found, members, negate = column.as_categories(), set(self._members), self.operator in NEGATIONS
            listed = [(level in members) != negate for level in found.levels]
            return found.spread(listed, (None in members) != negate, bool)
        # In a column of this one cut.
        alone = NumericColumn(self.column, (self.value,), True, True, isinstance(self.value, date))
        codes = np.empty(len(column), dtype=np.uint8)
        alone.encode(column, codes, training=True)
        return code_range(self, Schema((alone,))).holds(codes)

    def _to_dict(self) -> dict[str, Any]:
        value = list(map(value_to_json, self.value)) if self.operator in SETS else value_to_json(self.value)
        return {"column": self.column, "operator": self.operator, "value": value}

    @classmethod
    def _from_dict(cls, fields: Any) -> "Condition":
        match fields:
            case {"column": str() | int() as column, "operator": str(operator)} if type(column) is not bool:
                value = fields.get("value")
                try:
                    if isinstance(value, list) and operator in SETS:
                        return cls(column, operator, map(_from_json, value))
                    return cls(column, operator, _from_json(value))
                except (TypeError, OverflowError) as error:
                    raise ValueError(str(error)) from None
        raise ValueError(f"a condition needs a column and an operator, but is {fields!r:.60}")


def _from_json(item: Any) -> Value | None:
    return None if item is None else value_from_json(item)


def cover_of(conditions: Iterable[Condition], X: Any) -> np.ndarray:
    """The rows of X on which all the conditions hold."""
    return covers_of([conditions], X)[0]


def covers_of(conjunctions: Sequence[Iterable[Condition]], X: Any) -> np.ndarray:
    """A boolean array of conjunctions by rows. Each column is converted, and each condition tested, once."""
    frame = as_frame(X)
    users: dict[Name, dict[Condition, list[int]]] = {}
    for index, conditions in enumerate(conjunctions):
        for condition in conditions:
            users.setdefault(condition.column, {}).setdefault(condition, []).append(index)
    covers = np.ones((len(conjunctions), frame.n_rows), dtype=bool)
    for name, tests in users.items():
        position = frame.position(name)
        with blame(f"column {name!r}"):
            column = frame.read(position)
            for condition, indices in tests.items():
                covers[indices] &= condition._holds(column)
    return covers


def as_condition(condition: Any, schema: Schema) -> Condition:
    """From a Condition, a tuple of its fields, or text such as "age > 30"."""
    if isinstance(condition, str):
        condition = _parse(condition, schema)
    elif isinstance(condition, tuple | list) and len(condition) in (2, 3):
        condition = Condition(*condition)
    elif not isinstance(condition, Condition):
        raise TypeError(f'a condition is a Condition, a tuple or text such as "age > 30", not {condition!r}')
    column = schema.columns[schema.position(condition.column)]
    if isinstance(column, NominalColumn) and condition.value is not None:
        if condition.operator in ("<=", ">"):
            raise ValueError(f"{condition}: column {column.name!r} is nominal, so use = or !=")
        for member in condition._members:
            if member is not None and member not in column.values:
                raise _no_such_value(member, column)
    return Condition(column.name, condition.operator, condition.value)


def _no_such_value(value: Value, column: NominalColumn) -> ValueError:
    found = "it was left out as an identifier" if column.left_out else f"it has {listing(column.values)}"
    return ValueError(f"column {column.name!r} has no value {value!r}; {found}")


_TEST = re.compile(r"\s*(?:(!=|<=|>=|==|=|<|>)\s*(.+)|(is missing|is not missing))", re.DOTALL)


def _parse(text: str, schema: Schema) -> Condition:
    """Names may hold any character, so the text is matched against them, the longest first."""
    text = text.strip()
    spellings = [
        (spelling, column)
        for column in schema.columns
        for spelling in (str(column.name), name_text(column.name), repr(column.name), f'"{column.name}"')
    ]
    for spelling, column in sorted(spellings, key=lambda item: -len(item[0])):
        if text.startswith(spelling) and (test := _TEST.fullmatch(text, len(spelling))):
            operator, value, gap_test = test.groups()
            if gap_test:
                return Condition(column.name, gap_test)
            if operator in ("<", ">="):
                raise ValueError(f"cannot use {text!r}: cuts are written with <= or >")
            return Condition(column.name, "=" if operator == "==" else operator, _parse_value(value, column))
    raise ValueError(
        f"cannot read the condition {text!r}: write a column ({listing(schema.names)}), "
        f"an operator ({', '.join(OPERATORS)}) and a value"
    )


def _parse_value(text: str, column: SchemaColumn) -> Value:
    if isinstance(column, NominalColumn):
        for value in column.values:
            if text in (str(value), repr(value), f'"{value}"'):
                return value
        raise _no_such_value(text, column)
    readers: Any = (date.fromisoformat, datetime.fromisoformat) if column.dates else (int, float)
    for read in readers:
        try:
            return read(text)
        except ValueError:
            continue
    raise ValueError(f"column {column.name!r} needs {'a date' if column.dates else 'a number'}, not {text!r}")


def condition_of(codes: CodeRange | CodeSet, schema: Schema) -> Condition:
    """The condition that holds on these codes."""
    column = schema.columns[codes.column]
    if isinstance(codes, CodeSet):
        assert isinstance(column, NominalColumn)
        members = [column.values[code - 1] if code else None for code in codes.codes]
        return Condition(column.name, "not in" if codes.negate else "in", members)
    if codes.high == 0:
        return Condition(column.name, "is not missing" if codes.negate else "is missing")
    if isinstance(column, NominalColumn):
        return Condition(column.name, "!=" if codes.negate else "=", column.values[codes.low - 1])
    if codes.low == 1:
        return Condition(column.name, "<=", column.cuts[codes.high - 1])
    return Condition(column.name, ">", column.cuts[codes.low - 2])


def code_range(condition: Condition, schema: Schema) -> CodeRange | CodeSet:
    """The inverse of `condition_of`."""
    position, negate = schema.position(condition.column), condition.operator in NEGATIONS
    column = schema.columns[position]
    if condition.operator in SETS:
        if not isinstance(column, NominalColumn) or not column._codes.keys() >= set(condition.value):
            raise ValueError(f"the condition {condition} does not fit the values or cuts of its column")
        return CodeSet(position, tuple(sorted(column._codes[member] for member in condition.value)), negate)
    if condition.value is None:
        return CodeRange(position, 0, 0, negate)
    known = column.values if isinstance(column, NominalColumn) else column.cuts
    code = 1 + bisect_left(known, sort_key(condition.value), key=sort_key)
    found = code <= len(known) and sort_key(known[code - 1]) == sort_key(condition.value)
    if not found or isinstance(column, NominalColumn) != (condition.operator in ("=", "!=")):
        raise ValueError(f"the condition {condition} does not fit the values or cuts of its column")
    low, high = {"<=": (1, code), ">": (code + 1, len(known) + 1)}.get(condition.operator, (code, code))
    return CodeRange(position, low, high, negate)
