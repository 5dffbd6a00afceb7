"""Rules and rule sets in a model file."""

from typing import Any

import numpy as np

from opus._rule_sets.model import COMBINATIONS, CombinedRules, Slope, n_scores, winners
from opus._rule_sets.scale import PointScale
from opus.conditions import Condition
from opus.data.values import Name, plain_value, value_from_json, value_to_json
from opus.modelfile.annotated import read_field, write_value
from opus.modelfile.fields import ORIGINALS_KEY, Fields, pack_labels, plain
from opus.rules import Rule

_COUNTS = ("pos", "neg", "total_pos", "total_neg")
_MEANS = ("mean", "std", "overall_mean")
_OPTIONAL = ("effective_size", "p_value")


def rule_fields(rule: Rule) -> dict[str, Any]:
    """All but its class."""
    names = ("value", *_COUNTS, *_OPTIONAL, *_MEANS)
    figures = {name: write_value(figure) for name in names if (figure := getattr(rule, name)) is not None}
    return {"conditions": [c._to_dict() for c in rule.conditions], "optimal": bool(rule.optimal), **figures}


def read_rule(fields: Fields, target: Any) -> Rule:
    figures: dict[str, Any] = {
        **{name: fields.number(name, low=0) for name in _COUNTS},
        **{name: fields.number(name, low=0) for name in _OPTIONAL if not fields.is_null(name)},
        **{name: read_field(float, fields, name) for name in _MEANS if name in fields.mapping},
    }
    conditions = tuple(Condition._from_dict(item) for item in fields.items("conditions"))
    return Rule(
        conditions, target, read_field(float, fields, "value"), optimal=fields.flag("optimal"), **figures
    )


def write_rules(rules: Any) -> list[dict[str, Any]]:
    """Rules outside a rule set, each with its class."""
    labels = ({"target": value_to_json(plain_value(r.target)), ORIGINALS_KEY: r.target} for r in rules)
    return [rule_fields(rule) | label for rule, label in zip(rules, labels, strict=True)]


def read_rules(items: list[Fields]) -> list[Rule]:
    return [read_rule(item, _read_label(item)) for item in items]


def _read_label(fields: Fields) -> Any:
    stored = None if fields.is_null("target") else value_from_json(fields.raw("target"))
    return fields.mapping.get(ORIGINALS_KEY, stored)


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
        "quality": write_value(model.quality),
        "weighted": bool(model.weighted),
        **({"scale": model.scale._asdict()} if model.scale else {}),
    }


def read(fields: Fields) -> dict[str, Any]:
    """The arguments of a rule set, which checks that they fit together."""
    combine, items = fields.text("combine", COMBINATIONS), fields.children("rules")
    classes, lines = None if fields.is_null("classes") else fields.labels("classes"), len(items) + 1
    scale = None if fields.is_null("scale") else _read_scale(fields.child("scale"))
    if combine == "sum":
        values = fields.array("values", np.float64, (lines, n_scores(classes)))
        unscaled = scale.unscaled(values) if scale else values
        targets = [None] * lines if classes is None else classes[winners(unscaled, classes)]
    elif classes is None:
        values, targets = fields.raw("values"), [None] * lines
        fields.require(isinstance(values, np.ndarray), "values", "an array")
    else:
        values = targets = classes[fields.array("values", np.int64, (lines,), 0, len(classes) - 1)]
    arrays = (name for name in ("probabilities", "counts") if not fields.is_null(name))
    return {
        "combine": combine,
        "rules": [read_rule(item, plain(target)) for item, target in zip(items, targets, strict=False)],
        "values": values,
        "classes": classes,
        "slopes": [None if item.is_null("slope") else _read_slope(item.child("slope")) for item in items],
        "outcome": read_field(Name | None, fields, "outcome"),
        "quality": None if fields.is_null("quality") else read_field(float, fields, "quality"),
        "weighted": fields.flag("weighted"),
        "scale": scale,
        **{name: fields.array(name, np.float64, (lines, None), low=0) for name in arrays},
    }


def _read_scale(fields: Fields) -> PointScale:
    return PointScale.checked([fields.number(name) for name in PointScale._fields], "the scale")


def _read_slope(fields: Fields) -> Slope:
    return Slope(
        read_field(Name, fields, "column"), *(float(fields.number(end)) for end in ("start", "stop"))
    )
