"""Conditions on one column: in the user's own values, and as ranges of codes."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any

import numpy as np

from opus.data.columns import Categories, Column, quantities
from opus.data.cuts import thresholds
from opus.data.frames import as_frame, blame
from opus.data.schema import (
    CodeRange,
    CodeSet,
    NominalColumn,
    NumericColumn,
    OrderedColumn,
    Schema,
    SchemaColumn,
    TimeColumn,
)
from opus.data.sources import Frame
from opus.data.syntax import Comparison, Word, read_rule
from opus.data.values import (
    Name,
    Value,
    cut_from_json,
    listing,
    microseconds,
    name_text,
    nearest,
    on_first_day,
    plain_name,
    plain_value,
    set_text,
    sort_key,
    value_from_json,
    value_text,
    value_to_json,
)

OPERATORS = ("=", "!=", "<=", ">", "<", ">=", "is missing", "is not missing", "in", "not in")
CUTS = ("<=", ">", "<", ">=")  # a search makes only the first two
FROM_BELOW = (">", ">=")
_COMPARE = {"<=": np.less_equal, ">": np.greater, "<": np.less, ">=": np.greater_equal}
SETS = ("in", "not in")
NEGATIONS = ("!=", "not in", "is not missing")


@dataclass(frozen=True)
class Condition:
    """A test on one column, such as `Condition("age", ">", 30)`.

    `column` is a name, or a position for arrays. `operator` is "=", "!=", a cut ("<=", ">", "<", ">="),
    "in", "not in", "is missing" or "is not missing"; the last two take no `value`. "in" and "not in" take a
    collection of values, which is kept as a sorted tuple; None in it stands for the missing value. Otherwise
    a missing value satisfies "!=" and "not in", but not "=", "in" or a cut.

    A cut on an ordered category holds its levels, lowest first, in `order`. Without one, it takes the order
    of the column that it is tested on.
    """

    column: Name
    operator: str
    value: Any = None
    order: tuple[Value, ...] | None = field(default=None, kw_only=True, compare=False, repr=False)
    # Of a parsed condition: each value that was a bare word, with the text that it matches too.
    _words: tuple[tuple[Any, str], ...] = field(default=(), kw_only=True, compare=False, repr=False)
    # Of a condition in the text of a rule set: its line and character, for messages.
    _place: str = field(default="", kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise ValueError(f"unknown operator {self.operator!r}; choose from {listing(OPERATORS)}")
        value: Any = self._plain_set() if self.operator in SETS else plain_value(self.value)
        if self.operator.endswith("missing") != (value is None):
            need = "needs a value" if value is None else "takes no value"
            raise ValueError(f"{self.operator!r} on column {self.column!r} {need}")
        if self.order is not None:
            object.__setattr__(self, "order", self._plain_order(self.order, value))
        elif self.operator in CUTS:
            value = self._plain_cut(value)
        object.__setattr__(self, "column", plain_name(self.column))
        object.__setattr__(self, "value", value)

    def _plain_cut(self, value: Any) -> Any:
        if isinstance(value, bool):
            raise _not_a_cut(self)
        if isinstance(self.value, time):
            if self.value.tzinfo is not None:
                raise TypeError(f"{self.operator!r} on column {self.column!r} needs a time without a zone")
            return self.value
        if isinstance(self.value, datetime) and type(value) is date:
            return datetime(value.year, value.month, value.day)  # a column with times shows them
        return value

    def _plain_order(self, order: Iterable[Any], value: Any) -> tuple[Any, ...]:
        if self.operator not in CUTS:
            raise ValueError(f"{self.operator!r} on column {self.column!r} takes no order")
        # A search makes many conditions of one long order, which they share.
        if not (type(order) is tuple and set(map(type, order)) <= {str, int}):
            order = tuple(map(plain_value, order))
        levels = set(order)
        if len(levels) < len(order) or None in levels:
            raise ValueError(f"the order of column {self.column!r} must list each level once")
        if value not in levels:
            raise ValueError(f"column {self.column!r} has no level {value!r}; it has {listing(order)}")
        return order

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

    def _passing(self) -> tuple[Value, ...] | None:
        """The levels that pass a cut on an ordered category; None for any other condition."""
        if self.order is None:
            return None
        rank = self.order.index(self.value) + (self.operator in ("<=", ">"))
        return self.order[rank:] if self.operator in FROM_BELOW else self.order[:rank]

    def _settled(self, column: Column) -> "Condition":
        """With what only a column can tell: the order of its levels, and whether a bare word is text."""
        if not isinstance(column, Categories):
            return replace(self, _words=()) if self._words else self
        if self.operator in CUTS:
            order = None if self.order is not None else column.order()
            for level in (*dict(self._words).values(), plain_value(self.value)) if order else ():
                if order and level in order:
                    return Condition(self.column, self.operator, level, order=order)
            return self
        if not self._words:
            return self
        levels = set(column.levels) - {None}
        only_text = bool(levels) and all(isinstance(level, str) for level in levels)
        texts = {value: word for value, word in self._words if only_text or word in levels}
        members = [member if member in levels else texts.get(member, member) for member in self._members]
        if self.operator in SETS:
            members += [word for _, word in self._words if word in levels]
        return Condition(self.column, self.operator, members if self.operator in SETS else members[0])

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
        test = self._settled(column)
        if test.operator in CUTS and test.order is None:
            return test._passes_cut(column)
        passing, negate = test._passing(), test.operator in NEGATIONS
        found, members = column.as_categories(), set(test._members if passing is None else passing)
        listed = [(level in members) != negate for level in found.levels]
        return found.spread(listed, (None in members) != negate, bool)

    def _passes_cut(self, column: Column) -> np.ndarray:
        if isinstance(self.value, str):
            order = column.order() if isinstance(column, Categories) else None
            if order:
                raise ValueError(f"it has no level {self.value!r}; its levels are {listing(order)}")
            raise _not_a_cut(self)
        if isinstance(self.value, time):
            found, cut = column.as_categories().as_times(), on_first_day(self.value)
        else:
            found, cut = quantities(column, dates=isinstance(self.value, date)), self.value
        limit = thresholds([cut], found.values.dtype)[0]
        if not len(limit):  # the cut is below all that the column's type can hold
            return ~found.missing() & (self.operator in FROM_BELOW)
        # No value is on a cut that the type cannot hold, and the limit is the nearest below it.
        is_held = limit.item() == (microseconds(cut) if isinstance(cut, date) else cut)
        operator = self.operator if is_held else ">" if self.operator in FROM_BELOW else "<="
        passes = _COMPARE[operator](found.values, limit[0])
        if operator in ("<", ">=") and found.rounded is not None:
            passes ^= found.rounded & (found.values == limit[0])  # these lie just below the cut
        return passes if found.gaps is None else passes & ~found.gaps

    def _to_dict(self) -> dict[str, Any]:
        value = list(map(value_to_json, self.value)) if self.operator in SETS else value_to_json(self.value)
        fields = {"column": self.column, "operator": self.operator, "value": value}
        if self._words:
            fields["words"] = [[value_to_json(value), word] for value, word in self._words]
        return fields if self.order is None else fields | {"order": list(map(value_to_json, self.order))}

    @classmethod
    def _from_dict(cls, fields: Any) -> "Condition":
        match fields:
            case {"column": str() | int() as column, "operator": str(operator)} if type(column) is not bool:
                try:
                    value, order = _from_json(fields.get("value")), _from_json(fields.get("order"))
                    words = tuple(
                        (value_from_json(item), str(word)) for item, word in fields.get("words", ())
                    )
                    return cls(column, operator, value, order=order, _words=words)
                except (TypeError, OverflowError) as error:
                    raise ValueError(str(error)) from None
        raise ValueError(f"a condition needs a column and an operator, but is {fields!r:.60}")

    @classmethod
    def _from_test(cls, test: Comparison) -> "Condition":
        if test.operator in CUTS:
            (word,) = (word for word in test.operands if word is not None)
            cut = word.text if isinstance(word.cut, bool) else word.cut
            return cls(test.column.text, test.operator, cut, _words=((word.value, word.text),))
        values = [word and word.value for word in test.operands]
        words = tuple((word.value, word.other) for word in test.operands if word and word.value != word.other)
        value = values if test.operator in SETS else next(iter(values), None)
        return cls(test.column.text, test.operator, value, _words=words)


def _from_json(item: Any) -> Any:
    if isinstance(item, list):
        return [None if member is None else value_from_json(member) for member in item]
    return None if item is None else cut_from_json(item)


def _not_a_cut(condition: Condition) -> TypeError:
    return TypeError(f"{condition} needs a number or a date, a time of day or a level of an ordered category")


def _position(condition: Condition, frame: Frame) -> int:
    with blame(condition._place) if condition._place else nullcontext():
        return frame.position(condition.column)


def _subject(condition: Condition) -> str:
    return ": ".join(filter(None, [condition._place, f"column {condition.column!r}"]))


def settled(conditions: Iterable[Condition], X: Any) -> tuple[Condition, ...]:
    """The conditions in the names, types and orders of this table's columns."""
    frame = as_frame(X)

    def settle(condition: Condition) -> Condition:
        position = _position(condition, frame)
        if isinstance(condition.column, str):
            condition = replace(condition, column=frame.names[position])
        if not condition._words and not (condition.operator in CUTS and isinstance(condition.value, str)):
            return condition
        with blame(_subject(condition)):
            return condition._settled(frame.read(position))

    return tuple(map(settle, conditions))


def cover_of(conditions: Iterable[Condition], X: Any) -> np.ndarray:
    """The rows of X on which all the conditions hold."""
    return covers_of([conditions], X)[0]


def covers_of(conjunctions: Sequence[Iterable[Condition]], X: Any) -> np.ndarray:
    """A boolean array of conjunctions by rows. Each column is converted, and each condition tested, once."""
    frame = as_frame(X)
    users: dict[int, dict[Condition, list[int]]] = {}
    for index, conditions in enumerate(conjunctions):
        for condition in conditions:
            users.setdefault(_position(condition, frame), {}).setdefault(condition, []).append(index)

    def test(frame: Frame, position: int) -> list[np.ndarray]:
        with blame(f"column {next(iter(users[position])).column!r}"):
            column = frame.read(position)
        results = []
        for condition in users[position]:
            with blame(_subject(condition)):
                results.append(condition._holds(column))
        return results

    covers = np.ones((len(conjunctions), frame.n_rows), dtype=bool)
    for tests, results in zip(users.values(), frame.each(test, list(users)), strict=True):
        for indices, holds in zip(tests.values(), results, strict=True):
            for index in indices:
                covers[index] &= holds
    return covers


def as_conditions(given: Any, schema: Schema) -> list[Condition]:
    """From a Condition, a tuple of its fields, or text such as "30 < age <= 50 and job = cook"."""
    if isinstance(given, str):
        return [_in_schema(Condition._from_test(test), schema) for test in read_rule(given)[0]]
    if isinstance(given, tuple | list) and len(given) in (2, 3):
        given = Condition(*given)
    if not isinstance(given, Condition):
        raise TypeError(f'a condition is a Condition, a tuple or text such as "age > 30", not {given!r}')
    return [_in_schema(given, schema)]


def _in_schema(condition: Condition, schema: Schema) -> Condition:
    column = schema.columns[schema.position(condition.column)]
    condition = replace(condition, column=column.name)
    if isinstance(column, NominalColumn | OrderedColumn) and column.values:
        levels = Categories(np.empty(0, np.int32), list(column.values), isinstance(column, OrderedColumn))
        condition = condition._settled(levels)
    elif isinstance(column, TimeColumn) and condition.operator in CUTS and isinstance(condition.value, str):
        condition = replace(condition, value=Word(condition.value).cut)
    _check_fit(condition, column)
    return replace(condition, _words=()) if type(column) is NumericColumn else condition


def _check_fit(condition: Condition, column: SchemaColumn) -> None:
    texts = [member for member in condition._members if isinstance(member, str)]
    is_cut = condition.operator in CUTS
    if not isinstance(column, NominalColumn | OrderedColumn):
        if texts and not isinstance(column, TimeColumn) and (condition._words or not is_cut):
            need = "a date" if column.dates else "a number"
            raise ValueError(f"column {column.name!r} needs {need}, not {texts[0]!r}")
        if texts and is_cut:
            raise _not_a_cut(condition)
        return
    if column.left_out and not texts:
        return  # a condition on row numbers is tested on the table itself
    if is_cut and isinstance(column, NominalColumn):
        raise ValueError(f"{condition}: column {column.name!r} is nominal, so use = or !=")
    for value in condition._members:
        if value not in column._codes:
            has = "was left out as an identifier" if column.left_out else f"has {listing(column.values)}"
            hint = nearest(value, column.values) if isinstance(value, str) else ""
            raise ValueError(f"column {column.name!r} has no value {value!r}{hint}; it {has}")


def condition_of(codes: CodeRange | CodeSet, schema: Schema) -> Condition:
    """The condition that holds on these codes."""
    column = schema.columns[codes.column]
    if isinstance(codes, CodeSet):
        assert isinstance(column, NominalColumn | OrderedColumn)
        members = [column.values[code - 1] if code else None for code in codes.codes]
        return Condition(column.name, "not in" if codes.negate else "in", members)
    if codes.high == 0:
        return Condition(column.name, "is not missing" if codes.negate else "is missing")
    if isinstance(column, NominalColumn) or (isinstance(column, OrderedColumn) and codes.low == codes.high):
        return Condition(column.name, "!=" if codes.negate else "=", column.values[codes.low - 1])
    order = column.values if isinstance(column, OrderedColumn) else None
    if codes.low == 1:
        return Condition(column.name, "<=", column.cuts[codes.high - 1], order=order)
    return Condition(column.name, ">", column.cuts[codes.low - 2], order=order)


def code_range(condition: Condition, schema: Schema) -> CodeRange | CodeSet:
    """The inverse of `condition_of`."""
    position, negate = schema.position(condition.column), condition.operator in NEGATIONS
    column = schema.columns[position]
    if condition.value is None:
        return CodeRange(position, 0, 0, negate)
    codes = _codes(condition, column)
    if codes is None:
        raise ValueError(f"the condition {condition} does not fit the values or cuts of its column")
    if condition.operator in SETS:
        return CodeSet(position, tuple(sorted(codes)), negate)
    (code,) = codes
    low, high = {"<=": (1, code), ">": (code + 1, column.n_codes - 1)}.get(condition.operator, (code, code))
    return CodeRange(position, low, high, negate)


def _codes(condition: Condition, column: SchemaColumn) -> list[int] | None:
    """The code of each of the condition's values, or the highest below its cut; None if there is none."""
    is_cut, value = condition.operator in CUTS, condition.value
    if condition.operator in ("<", ">="):
        return None
    if isinstance(column, NominalColumn | OrderedColumn):
        if is_cut and not (isinstance(column, OrderedColumn) and condition.order == column.values):
            return None
        known = column._codes.keys() >= set(condition._members)
        return [column._codes[member] for member in condition._members] if known else None
    if not is_cut or condition.order is not None or isinstance(column, TimeColumn) != isinstance(value, time):
        return None
    below = bisect_left(column.cuts, sort_key(value), key=sort_key)
    return (
        [below + 1] if below < len(column.cuts) and sort_key(column.cuts[below]) == sort_key(value) else None
    )
