"""Conditions on one column: in the user's own values, and as ranges of codes for the search."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from opus.data.columns import Column
from opus.data.frames import as_frame, blame
from opus.data.schema import EncodedTable, NominalColumn, NumericColumn, Schema, SchemaColumn
from opus.data.table import as_list
from opus.data.values import (
    Name,
    Value,
    listing,
    name_text,
    plain_name,
    plain_value,
    value_from_json,
    value_text,
    value_to_json,
)

OPERATORS = ("=", "!=", "<=", ">", "is missing", "is not missing")
KINDS = ("all", "equal", "not_equal")


@dataclass(frozen=True)
class Condition:
    """A test on one column, such as `Condition("age", ">", 30)`.

    `column` is a name, or a position for arrays. `operator` is "=", "!=", "<=", ">", "is missing" or
    "is not missing"; the last two take no `value`. A missing value satisfies "!=", but not "=", "<=" or ">".
    """

    column: Name
    operator: str
    value: Any = None

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise ValueError(f"unknown operator {self.operator!r}; choose from {listing(OPERATORS)}")
        value = plain_value(self.value)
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

    def __str__(self) -> str:
        test = f"{name_text(self.column)} {self.operator}"
        return test if self.value is None else f"{test} {value_text(self.value)}"

    def covers(self, X: Any) -> np.ndarray:
        """For each row of X, whether the condition holds."""
        return cover_of([self], X)

    def _holds(self, column: Column) -> np.ndarray:
        if self.value is None:
            return column.missing() == (self.operator == "is missing")
        codes = np.empty(len(column), dtype=np.uint8)
        if self.operator in ("=", "!="):
            NominalColumn(self.column, (self.value,), True).encode(column, codes, training=True)
        else:
            NumericColumn(self.column, (self.value,), True, True, isinstance(self.value, date)).encode(
                column, codes
            )
        return codes != 1 if self.operator == "!=" else codes == (2 if self.operator == ">" else 1)

    def _to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "operator": self.operator, "value": value_to_json(self.value)}

    @classmethod
    def _from_dict(cls, fields: Any) -> "Condition":
        match fields:
            case {"column": str() | int() as column, "operator": str(operator)} if type(column) is not bool:
                value = fields.get("value")
                try:
                    return cls(column, operator, None if value is None else value_from_json(value))
                except (TypeError, OverflowError) as error:
                    raise ValueError(str(error)) from None
        raise ValueError(f"a condition needs a column and an operator, but is {fields!r:.60}")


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
        if condition.value not in column.values:
            raise _no_such_value(condition.value, column)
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


@dataclass(frozen=True, eq=False)
class ConditionSet:
    """Condition i holds iff `(low[i] <= code <= high[i]) != negate[i]` for the code in `column[i]`.

    Consecutive conditions share a `group` iff a rule can use only one of them.
    """

    schema: Schema
    column: np.ndarray  # int32, as are the next three
    low: np.ndarray
    high: np.ndarray
    group: np.ndarray
    negate: np.ndarray  # uint8

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, index: int) -> Condition:
        column = self.schema.columns[self.column[index]]
        low, high, negate = int(self.low[index]), int(self.high[index]), self.negate[index]
        if high == 0:
            return Condition(column.name, "is not missing" if negate else "is missing")
        if isinstance(column, NominalColumn):
            return Condition(column.name, "!=" if negate else "=", column.values[low - 1])
        if low == 1:
            return Condition(column.name, "<=", column.cuts[high - 1])
        return Condition(column.name, ">", column.cuts[low - 2])


def candidates(
    table: EncodedTable,
    kinds: str = "all",
    *,
    exclude: Any = (),
    directions: Mapping[Any, str] | None = None,
    twins: bool = False,
) -> ConditionSet:
    """Every condition worth trying, column by column.

    A nominal column gives its `=` conditions, then its `!=`, each by value with missing last. A numeric one
    gives its `<=` cuts, then its `>` cuts, each loosest first, then its tests for missing. With two values
    each `!=` is the twin of an `=`, and `kinds="all"` leaves it out unless `twins` is set.
    """
    if kinds not in KINDS:
        raise ValueError(f"unknown conditions {kinds!r}; choose from {listing(KINDS)}")
    schema = table.schema
    excluded = {schema.position(name) for name in as_list(exclude)}
    sides = _check_directions(directions or {}, schema)
    blocks: list[tuple[int, Block]] = []
    for index, column in enumerate(schema.columns):
        if index in excluded:
            continue
        if isinstance(column, NominalColumn):
            blocks += [(index, block) for block in _nominal_blocks(column, kinds, twins)]
        else:
            blocks += [(index, block) for block in _numeric_blocks(column, sides.get(index))]
    return _join(schema, [(index, block) for index, block in blocks if len(block[0])])


Block = tuple[np.ndarray, np.ndarray, bool, bool]  # low, high, negated, all in one group


def _check_directions(directions: Mapping[Any, str], schema: Schema) -> dict[int, str]:
    if not isinstance(directions, Mapping):
        raise TypeError(f'directions must map columns to "<=" or ">", but is {directions!r}')
    for name, side in directions.items():
        if side not in ("<=", ">"):
            raise ValueError(f'the direction of column {name!r} must be "<=" or ">", not {side!r}')
        column = schema.columns[schema.position(name)]
        if isinstance(column, NominalColumn) and column.values:
            raise ValueError(f"column {name!r} is nominal, so it has no direction")
    return {schema.position(name): side for name, side in directions.items()}


def _nominal_blocks(column: NominalColumn, kinds: str, twins: bool) -> list[Block]:
    codes = np.arange(1, column.n_codes + column.has_missing) % column.n_codes
    blocks = [] if kinds == "not_equal" else [(codes, codes, False, True)]
    if kinds == "not_equal" or (kinds == "all" and (twins or len(codes) > 2)):
        blocks.append((codes, codes, True, False))
    return blocks


def _numeric_blocks(column: NumericColumn, side: str | None) -> list[Block]:
    steps = np.arange(1, len(column.cuts) + 1)
    blocks = []
    if side != ">":
        blocks.append((np.ones_like(steps), steps[::-1], False, True))
    if side != "<=":
        blocks.append((steps + 1, np.full_like(steps, len(steps) + 1), False, True))
    if column.has_missing:
        zero = np.zeros(1, dtype=steps.dtype)
        blocks += [(zero, zero, False, False), (zero, zero, True, False)]
    return blocks


def _join(schema: Schema, blocks: list[tuple[int, Block]]) -> ConditionSet:
    sizes = np.array([len(block[0]) for _, block in blocks], dtype=np.intp)
    low, high = (np.concatenate([sizes[:0], *(block[end] for _, block in blocks)]) for end in (0, 1))
    column = np.repeat([index for index, _ in blocks], sizes)
    negate = np.repeat([block[2] for _, block in blocks], sizes)
    starts_group = np.repeat([not block[3] for _, block in blocks], sizes).astype(bool)
    starts_group[np.cumsum(sizes) - sizes] = True
    group = np.cumsum(starts_group) - 1
    column, low, high, group = (array.astype(np.int32) for array in (column, low, high, group))
    return ConditionSet(schema, column, low, high, group, negate.astype(np.uint8))
