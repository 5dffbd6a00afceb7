"""Rules and rule sets in a model file."""

import math
from typing import Any

import numpy as np

from opus._rule_sets.model import COMBINATIONS, CombinedRules, Slope, n_scores, winners
from opus.conditions import Condition
from opus.data.values import plain_value, value_from_json, value_to_json
from opus.modelfile.fields import ORIGINALS_KEY, Fields, pack_labels, plain
from opus.rules import Rule

_COUNTS = ("pos", "neg", "total_pos", "total_neg")
_MEANS = ("mean", "std", "overall_mean")
_OPTIONAL = ("effective_size", "p_value")


def write_figure(number: float) -> Any:
    """NaN is null."""
    return None if math.isnan(number) else value_to_json(plain(number))


def read_figure(fields: Fields, name: str) -> float:
    number: Any = math.nan if fields.raw(name) is None else value_from_json(fields.raw(name))
    fields.require(type(number) in (int, float), name, "a number")
    return number


def rule_fields(rule: Rule) -> dict[str, Any]:
    """All but its class."""
    names = ("value", *_COUNTS, *_OPTIONAL, *_MEANS)
    figures = {name: write_figure(figure) for name in names if (figure := getattr(rule, name)) is not None}
    return {"conditions": [c._to_dict() for c in rule.conditions], "optimal": bool(rule.optimal), **figures}


def read_rule(fields: Fields, target: Any) -> Rule:
    figures: dict[str, Any] = {
        **{name: fields.number(name, low=0) for name in _COUNTS},
        **{name: fields.number(name, low=0) for name in _OPTIONAL if not fields.is_null(name)},
        **{name: read_figure(fields, name) for name in _MEANS if name in fields.mapping},
    }
    conditions = tuple(Condition._from_dict(item) for item in fields.items("conditions"))
    return Rule(conditions, target, read_figure(fields, "value"), optimal=fields.flag("optimal"), **figures)


def write_label(label: Any) -> dict[str, Any]:
    return {"target": value_to_json(plain_value(label)), ORIGINALS_KEY: label}


def read_label(fields: Fields) -> Any:
    stored = None if fields.is_null("target") else value_from_json(fields.raw("target"))
    return fields.mapping.get(ORIGINALS_KEY, stored)


def write_rules(rules: Any) -> list[dict[str, Any]]:
    """Rules outside a rule set, each with its class."""
    return [rule_fields(rule) | write_label(rule.target) for rule in rules]


def read_rules(items: list[Fields]) -> list[Rule]:
    return [read_rule(item, read_label(item)) for item in items]


def write(model: CombinedRules) -> dict[str, Any]:
    pairs = zip(model.rules, model.slopes, strict=True)
    return {
        "combine": model.combine,
        "classes": None if model.classes is None else pack_labels(model.classes),
        "rules": [rule_fields(rule) | ({"slope": slope._asdict()} if slope else {}) for rule, slope in pairs],
        "values": model.values if model.is_sum or model.classes is None else model.labels,
        "probabilities": model.probabilities,
        "outcome": model.outcome,
        "counts": model.counts,
        "quality": None if model.quality is None else write_figure(model.quality),
        "weighted": bool(model.weighted),
    }


def read(fields: Fields) -> dict[str, Any]:
    """The arguments of a rule set, which checks that they fit together."""
    combine, items = fields.text("combine", COMBINATIONS), fields.children("rules")
    classes, lines = None if fields.is_null("classes") else fields.labels("classes"), len(items) + 1
    if combine == "sum":
        values = fields.array("values", np.float64, (lines, n_scores(classes)))
        targets = [None] * lines if classes is None else classes[winners(values, classes)]
    elif classes is None:
        values, targets = fields.raw("values"), [None] * lines
        fields.require(isinstance(values, np.ndarray), "values", "an array")
    else:
        values = targets = classes[fields.array("values", np.int64, (lines,), 0, len(classes) - 1)]
    outcome = fields.raw("outcome")
    fields.require(outcome is None or type(outcome) in (str, int), "outcome", "a column's name")
    arrays = (name for name in ("probabilities", "counts") if not fields.is_null(name))
    return {
        "combine": combine,
        "rules": [read_rule(item, plain(target)) for item, target in zip(items, targets, strict=False)],
        "values": values,
        "classes": classes,
        "slopes": [None if item.is_null("slope") else _read_slope(item.child("slope")) for item in items],
        "outcome": outcome,
        "quality": None if fields.is_null("quality") else read_figure(fields, "quality"),
        "weighted": fields.flag("weighted"),
        **{name: fields.array(name, np.float64, (lines, None), low=0) for name in arrays},
    }


def _read_slope(fields: Fields) -> Slope:
    fields.require(type(fields.raw("column")) in (str, int), "column", "a column's name")
    return Slope(fields.raw("column"), float(fields.number("start")), float(fields.number("stop")))
