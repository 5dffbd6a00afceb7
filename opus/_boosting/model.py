"""A fitted sum of rules, in the user's own columns and units, and its part of a model file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opus._boosting.rows import numbers_of
from opus._learning.rule_fields import read_rule, rule_fields
from opus.conditions import code_range
from opus.data.frames import Frame
from opus.data.schema import Schema
from opus.data.values import Name, name_text
from opus.modelfile.fields import Fields, pack_labels, plain
from opus.rules import Rule


class Slope(NamedTuple):
    """How far a column's value lies from `start` towards `stop`, and no further. A missing value gives 0."""

    column: Name
    start: float
    stop: float

    def amounts(self, values: np.ndarray) -> np.ndarray:
        low, high = sorted((self.start, self.stop))
        return np.nan_to_num(np.abs(values.clip(low, high) - self.start))

    def __str__(self) -> str:
        side, way = ("above", "up") if self.stop > self.start else ("below", "down")
        return f"per unit of {name_text(self.column)} {side} {self.start:.15g}, {way} to {self.stop:.15g}"


@dataclass(frozen=True, eq=False)
class RuleSum:
    """Two classes share one score, which favours the second. More have one each, as has a regressor."""

    schema: Schema
    classes: np.ndarray | None
    rules: tuple[Rule, ...]
    slopes: tuple[Slope | None, ...]
    weights: np.ndarray  # by rule and score
    intercept: np.ndarray
    n_rows: float  # in training
    quality: float  # there: the accuracy, or R squared

    @property
    def n_conditions(self) -> int:
        return sum(len(rule.conditions) + (slope is not None) for rule, slope, _ in self.terms())

    def terms(self) -> Iterator[tuple[Rule, Slope | None, list[float]]]:
        return zip(self.rules, self.slopes, self.weights.tolist(), strict=True)

    def amounts(self, frame: Frame) -> Iterator[np.ndarray]:
        """For each rule, what its weights are multiplied by in each row."""
        table = self.schema.encode(frame)
        sloped = {slope.column for slope in self.slopes if slope}
        numbers = {name: numbers_of(frame, self.schema.position(name)) for name in sloped}
        for rule, slope, _ in self.terms():
            covered = np.ones(table.n_rows, bool)
            for condition in rule.conditions:
                covered &= table.cover(code_range(condition, self.schema))
            yield covered * slope.amounts(numbers[slope.column]) if slope else covered

    def scores(self, frame: Frame) -> np.ndarray:
        return total(self.intercept, self.weights, self.amounts(frame), frame.n_rows)

    def to_payload(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_dict(),
            "classes": None if self.classes is None else pack_labels(self.classes),
            "rules": [rule_fields(r) | {"slope": slope and slope._asdict()} for r, slope, _ in self.terms()],
            "weights": self.weights,
            "intercept": self.intercept,
            "rows": self.n_rows,
            "quality": self.quality,
        }

    @classmethod
    def from_payload(cls, fields: Fields, has_classes: bool) -> "RuleSum":
        schema, items = Schema.from_dict(fields.raw("schema")), fields.children("rules")
        classes = fields.labels("classes") if has_classes else None
        weights = fields.array("weights", np.float64, (len(items), n_scores(classes)))
        rules = (read_rule(i, favoured(classes, w), schema) for i, w in zip(items, weights, strict=True))
        slopes = (None if i.is_null("slope") else _read_slope(i.child("slope"), schema) for i in items)
        intercept = fields.array("intercept", np.float64, (n_scores(classes),))
        figures = fields.number("rows", low=0), fields.number("quality", -math.inf, 1)
        return cls(schema, classes, tuple(rules), tuple(slopes), weights, intercept, *figures)


def total(intercept: np.ndarray, weights: np.ndarray, amounts: Any, n_rows: int) -> np.ndarray:
    """The scores by row, added up in the order of the exports."""
    scores = np.repeat(intercept[:, None], n_rows, axis=1)
    for line, amount in zip(weights, amounts, strict=True):
        amount = amount.astype(np.float64, copy=False)
        for k in np.flatnonzero(line):
            scores[k] += line[k] * amount
    return scores.T


def n_scores(classes: np.ndarray | None) -> int:
    return 1 if classes is None or len(classes) == 2 else len(classes)


def winners(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The position of the class that each line of scores favours."""
    return (scores[..., 0] > 0).astype(np.intp) if len(classes) == 2 else scores.argmax(axis=-1)


def favoured(classes: np.ndarray | None, weights: np.ndarray) -> Any:
    return None if classes is None else plain(classes[winners(weights, classes)])


def _read_slope(fields: Fields, schema: Schema) -> Slope:
    names = [column.name for column in schema.columns if column.is_number]
    fields.require(fields.raw("column") in names, "column", "a numeric column of the schema")
    return Slope(fields.raw("column"), float(fields.number("start")), float(fields.number("stop")))
