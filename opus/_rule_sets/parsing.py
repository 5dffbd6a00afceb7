"""Reads the text of a rule set, as people type it and as `text.write` writes it."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from opus._rule_sets.figures import other_than
from opus._rule_sets.model import Slope
from opus._rule_sets.scale import PointScale
from opus.conditions import CUTS, Condition, settled
from opus.data.frames import as_frame
from opus.data.labels import encode_labels
from opus.data.syntax import QUOTED, Comparison, TextError, Word, read_comparisons, read_members, read_word
from opus.data.values import (
    Name,
    listing,
    nearest,
    plain_value,
    position_named,
    sort_key,
    value_to_json,
)
from opus.modelfile.fields import Fields
from opus.rules import Rule

_KINDS = ("sum", "sum, logistic", "sum, softmax", "first", "first, numeric", "any", "any, numeric")
_NAME = rf"{QUOTED}|[^\s:=<>](?:[^:=<>]*[^\s:=<>])?"
_HEAD = re.compile(rf"([^:]*)(?::\s*(?:({_NAME})(?:\s*==?\s*(.+))?)?)?")
_DECLARATION = re.compile(
    r"(?:(?P<key>classes|not text|columns|scale)(?:\s*\((?P<dtype>[\w\[\]]+)\))?"
    rf"|levels\s+(?P<column>{_NAME}))\s*:\s*",
    re.IGNORECASE,
)
_COMMENT = re.compile(rf"(?<![^\s{{,:=<>])(?:{QUOTED})|[=<>,{{]\s*#\S|(?<!\S)(#)")
_POINTS = re.compile(r"\s*([-+\u2212\u2013]?)\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?!\S)")
_SLOPE = re.compile(
    rf"per unit of\s+({_NAME})\s+(above|below)\s+(\S+?),?\s+(?:up|down) to\s+(\S+?)(?:,?\s+if\s+|\Z)",
    re.IGNORECASE,
)
_SCALE = re.compile(r"(\S+)\s+points at odds of\s+(\S+)\s+to 1,\s+(\S+)\s+more to double them", re.IGNORECASE)
_IF = re.compile(r"(?:(?:else\s+|el)?if\s+)?", re.IGNORECASE)
_ELSE = re.compile(r"(?:else|otherwise|default)(?:\s*:\s*|\s+)(?!\s|if\s|[!<>=])", re.IGNORECASE)
_VALUE = re.compile(rf"({QUOTED}|.+?)(?:\s+\(probabilities\s([^()]*)\)|\s+\(pos [^()]*\))?")
_OPPOSITES = [("no", "yes"), ("n", "y"), ("false", "true")]


def read(text: str, table: Any = None) -> dict[str, Any]:
    """The arguments of the rule set's constructor."""
    if not isinstance(text, str):
        raise TypeError(f"a rule set is parsed from text, not {text!r:.60}; opus.load reads a file")
    lines = _lines(text)
    if not lines:
        raise ValueError("the text is empty; a rule set starts with a line such as 'first: churn'")
    reader = _Reader(None if table is None else as_frame(table))
    head, *rest = lines
    with head.blamed():
        reader.read_head(head.text)
    for line in rest:
        if declaration := _DECLARATION.match(line.text):
            with line.blamed():
                reader.declare(declaration, line.text)
    with head.blamed():
        reader.settle_classes()
    for line in rest:
        if not _DECLARATION.match(line.text):
            with line.blamed():
                (reader.read_points if reader.combine == "sum" else reader.read_branch)(line)
    with lines[-1].blamed():
        return reader.arguments()


@dataclass(frozen=True)
class _TextLine:
    number: int
    indent: int
    text: str

    def place(self, start: int) -> str:
        return f"line {self.number}, character {self.indent + start + 1}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except TextError as error:
            raise ValueError(f"{self.place(error.start)}: {error.problem}") from None
        except (ValueError, TypeError, OverflowError) as error:
            is_placed = str(error).startswith(f"line {self.number},")
            raise ValueError(str(error) if is_placed else f"line {self.number}: {error}") from None


def _lines(text: str) -> list[_TextLine]:
    """Without comments and blank lines."""
    lines = []
    for number, whole in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        end = next((found.start() for found in _COMMENT.finditer(whole) if found[1]), len(whole))
        line = _TextLine(number, len(whole) - len(whole.lstrip()), whole[:end].strip())
        if line.text and whole[end + 1 : end + 2].strip() and not whole[:end].endswith(("  ", "\t")):
            problem = "put a space after the # of a comment, or quote the value that holds it"
            raise ValueError(f"{line.place(end - line.indent)}: {problem}")
        if line.text:
            lines.append(line)
    return lines


@dataclass
class _Reader:
    """Takes the first line, then the declarations, then the rules."""

    frame: Any
    combine: str = ""
    variant: str = ""
    outcome: Name | None = None
    target: Word | None = None
    classes: list[Any] | None = None  # a list that declares none has those that its rules give
    dtype: str | None = None
    by_position: bool = False
    scale: PointScale | None = None
    orders: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    not_text: set[str] = field(default_factory=set)
    rules: list[Rule] = field(default_factory=list)
    slopes: list[Slope | None] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    shares: list[list[float] | None] = field(default_factory=list)
    default: Any = None

    def read_head(self, text: str) -> None:
        found = _HEAD.fullmatch(text)
        kind = ", ".join(re.findall(r"[^\s,]+", found[1].lower())) if found else text
        if not found or kind not in _KINDS:
            raise TextError(
                f"cannot read {text!r:.60}{nearest(kind, _KINDS)}: the first line says how rules combine, "
                "as in 'first: risk', 'any: fraud = yes', 'sum: price' or 'sum, logistic: churn = yes'"
            )
        self.combine, _, self.variant = kind.partition(", ")
        self.outcome = found[2] and read_word(found[2], found.start(2)).text
        self.target = read_word(found[3], found.start(3)) if found[3] else None
        if self.target and (self.is_numeric or self.variant == "softmax"):
            raise TextError(f"'{kind}' names no class; 'sum, logistic', 'first' and 'any' do", found.start(3))

    @property
    def is_numeric(self) -> bool:
        return self.variant == ("" if self.combine == "sum" else "numeric")

    def declare(self, found: re.Match[str], text: str) -> None:
        start, key = found.end(), (found["key"] or "levels").lower()
        if key == "scale":
            self._read_scale(text, start)
            return
        words = [word for word in read_members(text[start:], start) if word]
        values = [word.value for word in words]
        if len(set(values)) < len(values):
            raise TextError("a value is listed twice", start)
        if key == "levels":
            self.orders[read_word(found["column"], found.start("column")).text] = tuple(values)
        elif key == "not text":
            self.not_text |= {word.text for word in words}
        elif key == "columns" and values == ["by position"]:
            self.by_position = True
        elif key == "classes" and not self.is_numeric and self.classes is None:
            self.classes, self.dtype = values, found["dtype"]
            self._labels()
        else:
            raise TextError(f"{text!r:.60} has no place in this rule set")

    def _read_scale(self, text: str, start: int) -> None:
        if self.variant != "logistic" or self.scale:
            raise TextError("only 'sum, logistic' has a scale, and only one")
        if not (found := _SCALE.fullmatch(text, start)):
            raise TextError(f"a scale reads '{PointScale(600, 50, 20)}'", start)
        self.scale = PointScale.checked([_number(found[i], found.start(i)) for i in (1, 2, 3)], "the scale")

    def settle_classes(self) -> None:
        """From their own line, or else from the table, or else from the class that the first line names."""
        if self.is_numeric:
            return
        if self.classes is None and self.frame is not None and self.outcome in self.frame.names:
            known = encode_labels(self.frame.series(self.frame.position(self.outcome)))[0]
            self.classes = [plain_value(label) for label in known] if len(known) > 1 else None
        if self.classes is None and self.target and self.combine == "sum":
            self.classes = [_opposite(self.target.value), self.target.value]
        if self.combine != "sum":
            return
        if self.classes is None:
            raise ValueError("name the class, as in 'sum, logistic: churn = yes', or add 'classes: a, b, c'")
        if (len(self.classes) == 2) != (self.variant == "logistic"):
            raise ValueError(f"logistic is for two classes, softmax for more; here {listing(self.classes)}")
        if self.target:  # the points are the log-odds of the second class
            target = self._label(self.target, 0)
            self.classes.sort(key=lambda label: label == target)

    def read_points(self, line: _TextLine) -> None:
        n_scores = len(self.classes) if self.classes and self.variant == "softmax" else 1
        points, start = [], 0
        for _ in range(n_scores):
            if not (found := _POINTS.match(line.text, start)):
                each = "its points" if n_scores == 1 else f"points for each of the {n_scores} classes"
                raise TextError(f"a line starts with {each}, as in '+0.85  age > 60'", start)
            sign = "" if found[1] in ("", "+") else "-"
            points.append(_number(f"{sign}{float(found[2] + (found[3] or ''))}", start))
            if self.scale and points[-1] % 1:
                raise TextError(f"points on a scale are whole numbers, not {points[-1]}", start)
            start = found.end()
        start = len(line.text) - len(line.text[start:].lstrip())
        if line.text[start:].lower() == "base":
            self._set_default(points)
            return
        slope = _SLOPE.match(line.text, start)
        if slope and self.scale:
            raise TextError("a slope's points are not whole, so a sum with a scale has none", start)
        if slope and slope.end() == len(line.text):
            conditions: tuple[Condition, ...] = ()
        else:
            conditions, end = self._conditions(line, slope.end() if slope else start)
            if end < len(line.text):
                raise TextError("a rule of a sum has points, and no 'then'", end + 1)
        self.slopes.append(slope and self._slope(slope))
        self._add(conditions, points)

    def _slope(self, found: re.Match[str]) -> Slope:
        column = self._column(read_word(found[1], found.start(1)))
        start, stop = (_number(found[i], found.start(i)) for i in (3, 4))
        if start != stop and (start < stop) != (found[2].lower() == "above"):
            raise TextError("a slope runs 'above 20, up to 60' or 'below 60, down to 20'", found.start(2))
        if self.frame is not None:
            try:
                column = self.frame.names[self.frame.position(column)]
            except ValueError as error:
                raise TextError(str(error), found.start(1)) from None
        return Slope(column, start, stop)

    def read_branch(self, line: _TextLine) -> None:
        text = line.text
        if otherwise := _ELSE.match(text):
            self._set_default(self._value(text, otherwise.end()))
            return
        if self.default is not None:
            raise TextError("no row gets past the 'else' above; put that line last")
        conditions, end = self._conditions(line, _IF.match(text).end())  # type: ignore[union-attr]
        if end < len(text):
            value = self._value(text, len(text) - len(text[end:].lstrip()[len("then") :].lstrip()))
        elif self.target:
            value = self._label(self.target, 0)
            self.shares.append(None)
        else:
            raise TextError("the rule lacks its value, as in 'if age > 60 then high'", end)
        if self.combine == "any" and self.values and value != self.values[0]:
            raise TextError(f"every rule of 'any' gives {self.values[0]!r}; use 'first' for several", end + 1)
        self._add(conditions, value)

    def _value(self, text: str, start: int) -> Any:
        found = _VALUE.fullmatch(text, start)
        assert found
        shares = found[2] and [_number(part.strip(), found.start(2)) for part in found[2].split(",")]
        if shares and len(shares) != len(self.classes or ()):
            raise TextError("give one probability for each class of the line 'classes: ...'", found.start(2))
        if shares and not (min(shares) >= 0 and math.isclose(sum(shares), 1, abs_tol=1e-6)):
            raise TextError("probabilities are not negative, and add up to 1", found.start(2))
        self.shares.append(shares or None)
        return _number(found[1], start) if self.is_numeric else self._label(read_word(found[1], start), start)

    def _label(self, word: Word, start: int) -> Any:
        if self.classes is None:
            return word.value
        for label in word.value, word.text:
            if label in self.classes:
                return self.classes[self.classes.index(label)]
        hint = nearest(word.text, self.classes)
        raise TextError(f"there is no class {word.text!r}{hint}; they are {listing(self.classes)}", start)

    def _conditions(self, line: _TextLine, start: int) -> tuple[tuple[Condition, ...], int]:
        tests, end = read_comparisons(line.text, start)
        conditions = tuple(replace(self._condition(test), _place=line.place(test.start)) for test in tests)
        return conditions if self.frame is None else settled(conditions, self.frame), end

    def _condition(self, test: Comparison) -> Condition:
        name, column = test.column.text, self._column(test.column)
        condition = replace(Condition._from_test(test), column=column)
        if test.operator not in CUTS:
            return replace(condition, _words=()) if name in self.not_text else condition
        (word,) = filter(None, test.operands)
        order = self.orders.get(name, ())
        for level in word.value, word.text:
            if level in order:
                return Condition(column, test.operator, level, order=order)
        if order and isinstance(condition.value, str):
            hint = nearest(word.text, order)
            raise TextError(f"column {name!r} has no level {word.text!r}{hint}", test.start)
        if isinstance(condition.value, str) and not word.quoted and re.match(r"[-+.]?\d", word.text):
            raise TextError(f"{word.text!r:.40} is no number, date or time; quote it if a level", test.start)
        return condition

    def _column(self, word: Word) -> Name:
        position = position_named(word.text) if self.by_position and not word.quoted else None
        return word.text if position is None else position

    def _add(self, conditions: tuple[Condition, ...], value: Any) -> None:
        self.rules.append(Rule(conditions))
        self.values.append(value)

    def _set_default(self, value: Any) -> None:
        if self.default is not None:
            raise TextError(f"there is a{' base' if self.combine == 'sum' else 'n else'} already")
        self.default = value

    def arguments(self) -> dict[str, Any]:
        values = [*self.values, self._implied_default() if self.default is None else self.default]
        given = {"combine": self.combine, "rules": self.rules, "outcome": self.outcome, "values": values}
        if self.combine == "sum":
            labels = None if self.is_numeric else self._labels()
            parts = {"classes": labels, "slopes": self.slopes, "scale": self.scale}
            return given | parts | {"values": np.array(values, float)}
        if self.is_numeric:
            return given | {"values": np.array(values)}
        if self.classes is None:
            named = {*values, *([self.target.value] if self.target else [])}
            self.classes = sorted(named, key=sort_key)
        labels = self._labels()
        places = [self.classes.index(value) for value in values]
        shares = np.eye(len(labels))[places]  # beside rules that state probabilities, the others are certain
        for line, stated in zip(shares, self.shares, strict=False):
            line[:] = stated or line
        probabilities = shares if any(self.shares) else None
        return given | {"values": labels[places], "classes": labels, "probabilities": probabilities}

    def _implied_default(self) -> Any:
        if self.combine == "sum":
            return [0.0] * (len(self.classes or ()) if self.variant == "softmax" else 1)
        if self.target:
            target = self._label(self.target, 0)
            others = [label for label in self.classes or [_opposite(target)] if label != target]
            if len(others) == 1 and set(self.values) <= {target}:
                return others[0]
        raise ValueError("a last line must say what the other rows get, as in 'else low'")

    def _labels(self) -> np.ndarray:
        assert self.classes is not None
        dtype = self.dtype or usual_dtype(self.classes)
        packed = {"dtype": dtype, "values": list(map(value_to_json, self.classes))}
        return Fields({"classes": packed}, "text").labels("classes")


def _number(text: str, start: int) -> int | float:
    """A float unless it is written as a whole number."""
    value = Word(text).value
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise TextError(f"expected a number such as 0.85, not {text!r:.40}", start)
    return value if text[1:].isdigit() or text.isdigit() else float(value)


def _opposite(label: Any) -> Any:
    """The other of two classes, where the text names only one."""
    if label in (0, 1):
        return type(label)(not label)
    for pair in _OPPOSITES:
        for case in str.lower, str.title, str.upper:
            if label in (spelled := [case(word) for word in pair]):
                return spelled[1 - spelled.index(label)]
    return other_than(label)


def usual_dtype(labels: list[Any]) -> str:
    """That of labels whose type the text does not state."""
    kinds = {type(label) for label in labels}
    return np.array(labels).dtype.name if kinds == {bool} or kinds <= {int, float} else "object"
