"""A fitted Cover model: rules in the order in which they decide, and their part of a model file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opus._cover.grow import CoverRule
from opus._cover.rows import Conjunction, RowSets, TrainingRows
from opus._cover.values import binned_columns, with_cuts
from opus._learning.rule_fields import read_rule, rule_fields
from opus.data.frames import Frame
from opus.data.schema import Schema
from opus.data.weights import summable
from opus.modelfile.fields import Fields, pack_labels, plain
from opus.rules import Rule

PRIOR_ROWS = 2  # each rule's class counts are smoothed with so many rows in the overall proportions


@dataclass(frozen=True, eq=False)
class RuleList:
    """The arrays have one row per rule and a last one for the default."""

    schema: Schema
    classes: np.ndarray
    ordered: bool
    rules: tuple[Rule, ...]
    labels: np.ndarray  # positions in `classes`
    decided: np.ndarray  # by class, the weight of the training rows decided there
    probabilities: np.ndarray
    weighted: bool = False  # by `sample_weight`; class weights are in the probabilities alone
    target: int | None = None
    binned: bool | None = None  # whether the search left out cuts; in older models the schema tells

    def deciders(self, frame: Frame) -> np.ndarray:
        return RowSets(self.schema.encode(frame)).deciders([rule.conditions for rule in self.rules])

    def branches(self) -> tuple[list[tuple[Conjunction, Any]], Any]:
        """The arguments of the exporters."""
        return [(rule.conditions, rule.target) for rule in self.rules], self.default

    @property
    def default(self) -> Any:
        return plain(self.classes[self.labels[-1]])

    @property
    def n_conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def right(self) -> np.ndarray:
        """The weight of the training rows that each rule decides correctly."""
        return self.decided[np.arange(len(self.labels)), self.labels]

    def to_payload(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_dict(),
            "classes": pack_labels(self.classes),
            "ordered": self.ordered,
            "rules": [
                rule_fields(rule) | {"class": int(label)}
                for rule, label in zip(self.rules, self.labels, strict=False)
            ],
            "default": int(self.labels[-1]),
            "decided": self.decided,
            "probabilities": self.probabilities,
            "weighted": self.weighted,
            "target": self.target,
            "binned": self.binned,
        }

    @classmethod
    def from_payload(cls, fields: Fields) -> "RuleList":
        schema, classes = Schema.from_dict(fields.raw("schema")), fields.labels("classes")
        items, last = fields.children("rules"), len(classes) - 1
        labels = [item.integer("class", high=last) for item in items] + [fields.integer("default", high=last)]
        rules = [read_rule(item, plain(classes[k]), schema) for item, k in zip(items, labels, strict=False)]
        shape = (len(labels), len(classes))
        decided = fields.array("decided", np.float64, shape, low=0)
        probabilities = fields.array("probabilities", np.float64, shape, low=0, high=1)
        agree = np.allclose(probabilities.sum(axis=1), 1) and probabilities.argmax(axis=1).tolist() == labels
        fields.require(agree, "probabilities", "rows that sum to 1 and peak at their rule's class")
        ordered = fields.flag("ordered")
        weighted = not fields.is_null("weighted") and fields.flag("weighted")
        target = None if fields.is_null("target") else fields.integer("target", high=last)
        binned = None if fields.is_null("binned") else fields.flag("binned")
        arrays = np.array(labels), decided, probabilities
        return cls(schema, classes, ordered, tuple(rules), *arrays, weighted, target, binned)


def by_laplace(learned: Sequence[CoverRule], rows: TrainingRows) -> list[CoverRule]:
    """Best Laplace value on the whole training set first; among equals, in the order given."""

    def laplace(rule: CoverRule) -> float:
        counts = rows.by_class(rows.cover(rule.conditions))
        return (counts[rule.label] + 1) / (counts.sum() + rows.n_classes)

    return sorted(learned, key=laplace, reverse=True)


def assemble(
    learned: Sequence[CoverRule],
    rows: TrainingRows,
    classes: np.ndarray,
    ordered: bool,
    given: np.ndarray | None,
) -> RuleList:
    """Counts the training rows for the final rules. `given` are the user's weights of the rows alone."""
    shape = (len(learned) + 1, len(classes))
    conjunctions = [rule.conditions for rule in learned]
    cells = rows.deciders(conjunctions) * len(classes) + rows.labels
    weights = None if given is None else summable(given)
    decided, shown = (np.bincount(cells, w, math.prod(shape)).reshape(shape) for w in (rows.weights, weights))
    labels = np.array([*(rule.label for rule in learned), rows.default_label(conjunctions)])

    covered = [rows.by_class(rows.cover(rule.conditions)) for rule in learned]
    evidence = decided if ordered else np.array([*covered, decided[-1]])
    smoothed = evidence + PRIOR_ROWS * rows.totals / rows.totals.sum()
    probabilities = np.array([_peaked(*item) for item in zip(smoothed, labels, strict=True)])
    rules = [_rule(rule, rows, classes, weights) for rule in learned]
    conditions = [condition for each in conjunctions for condition in each]
    schema = with_cuts(rows.table.schema, conditions).reduced(conditions)
    arrays = labels, shown * 1.0, probabilities
    binned = bool(binned_columns(rows.table.schema))
    return RuleList(schema, classes, ordered, tuple(rules), *arrays, given is not None, rows.target, binned)


def _peaked(counts: np.ndarray, label: int) -> np.ndarray:
    """The counts as shares. Classes that match or beat the predicted one are levelled to just below it."""
    shares = counts / counts.sum()
    rivals = shares >= shares[label]
    if rivals.sum() > 1:
        shares[rivals] = shares[rivals].mean()
        shares[label] *= 1 + 1e-9
    return shares / shares.sum()


def _rule(learned: CoverRule, rows: TrainingRows, classes: np.ndarray, weights: np.ndarray | None) -> Rule:
    target = plain(classes[learned.label])
    rule = Rule(learned.conditions, target, learned.value, 0, 0, 0, 0, optimal=learned.optimal)
    return rule._scored(rows.unpack(rows.cover(learned.conditions)), rows.labels == learned.label, weights)
