"""The pickles of the first two releases, which held their objects as they were, as payloads of format 2.

An old object arrives as a holder or under today's class of its name, so only its stored fields are read.
"""

import zlib
from typing import Any

import numpy as np

from opus.data.values import plain_value, value_to_json
from opus.modelfile.fields import pack_labels

VERSION = 2
Payload = dict[str, Any]

# What an estimator stored of its fit, and today's payload gives again.
_FITTED = (
    *("_model", "_counts", "_growth", "_grown_with", "_column_names", "_outcome_names", "n_features_in_"),
    *("feature_names_in_", "classes_", "rules_", "default_class_", "n_conditions_", "slopes_", "weights_"),
    *("intercept_", "n_leaves_", "fidelity_", "feature_importances_", "n_descents_", "n_openings_"),
    *("stop_reason_", "n_nodes_", "n_splits_", "n_suspended_", "n_bytes_"),
)
_RULE_FIGURES = ("value", "pos", "neg", "total_pos", "total_neg", "optimal", "effective_size")
_MEANS = ("mean", "std", "overall_mean")
_SUSPENDED_SPLIT = np.dtype(
    [("priority", "<f8"), ("node", "<i4"), ("column", "<i4"), ("cut", "<i4"), ("gain", "<f4")]
)


def estimator(kind: str, state: dict[str, Any]) -> tuple[dict[str, Any], Payload | None]:
    """The attributes that are no part of the fit, and the payload if there was a fit."""
    others = {name: value for name, value in state.items() if name not in _FITTED}
    if kind == "multitree":
        others.setdefault("shrinkage", 0.0)
    if kind == "rule_features" and "rules_" in state:
        rules = [
            _rule(rule) | {"target": value_to_json(plain_value(rule.target))} for rule in state["rules_"]
        ]
        payload = {"rules": rules, "columns": state["_column_names"]}  # as in format 3: they had no file
    elif "_model" in state:
        payload = _MODELS[kind](vars(state["_model"]), state)
    else:
        return others, None
    return others, payload | {"outcome_columns": state.get("_outcome_names", ())}


def _cover(model: dict[str, Any], state: dict[str, Any]) -> Payload:
    *labels, default = model["labels"].tolist()
    return {
        **{name: model[name] for name in ("ordered", "decided", "probabilities")},
        "schema": _schema(model["schema"]),
        "classes": pack_labels(model["classes"]),
        "rules": [_rule(rule) | {"class": label} for rule, label in zip(model["rules"], labels, strict=True)],
        "default": default,
        "weighted": model.get("weighted", False),
        "target": model.get("target"),
    }


def _rule_sum(model: dict[str, Any], state: dict[str, Any]) -> Payload:
    slopes = (
        slope and dict(zip(("column", "start", "stop"), slope, strict=True)) for slope in model["slopes"]
    )
    return {
        **{name: model[name] for name in ("weights", "intercept", "quality")},
        "schema": _schema(model["schema"]),
        "classes": None if model["classes"] is None else pack_labels(model["classes"]),
        "rules": [_rule(rule) | {"slope": slope} for rule, slope in zip(model["rules"], slopes, strict=True)],
        "rows": model["n_rows"],
    }


def _tree(model: dict[str, Any]) -> Payload:
    structure = model["structure"]
    payload = {
        "schema": _schema(model["schema"]),
        "structure": structure.arguments[0] if hasattr(structure, "arguments") else structure.to_arrays(),
        "shrinkage": model.get("shrinkage", 0.0),
    }
    if "classes" in model:
        payload |= {"classes": pack_labels(model["classes"]), "smoothing": model["smoothing"]}
    return payload


def _archetype(model: dict[str, Any], state: dict[str, Any]) -> Payload:
    return _tree(model) | {"rows": state["_counts"]}


def _multitree(model: dict[str, Any], state: dict[str, Any]) -> Payload:
    names = ("feature_importances", "n_descents", "n_openings", "stop_reason")
    payload = _tree(model) | {name: state[f"{name}_"] for name in names}
    if state.get("_growth") is None:
        return payload
    growth, (shaping, (schema, _, checksums)) = vars(state["_growth"]), state["_grown_with"]
    payload["warm_start"] = {
        **{name: growth.get(name) for name in ("seed", "gains", "n_trees", "shrinkage")},
        "shaping": shaping,
        "schema_checksum": zlib.crc32(repr(_schema(schema)["columns"]).encode()),
        "checksums": checksums,
        "best_cuts": False,
        "suspended": None if growth["suspended"] is None else _suspended(growth["suspended"]),
    }
    return payload


def _suspended(old: Any) -> Payload:
    now, content = old.state
    splits = np.frombuffer(content, _SUSPENDED_SPLIT)
    payload = dict(zip(("selection", "forgetting", "state"), old.arguments, strict=True))
    return payload | {"now": now} | {name: splits[name].copy() for name in splits.dtype.fields or ()}


def _schema(schema: Any) -> Payload:
    return {"columns": [_column(column) for column in schema.columns], "notes": list(schema.notes)}


def _column(column: Any) -> Payload:
    """The order of the keys counts in a warm start's checksum."""
    kind, fields = type(column).__name__.removesuffix("Column").lower(), vars(column)
    payload = {"name": fields["name"], "has_missing": fields["has_missing"]}
    if kind in ("nominal", "ordered"):
        return payload | {"type": kind, "values": list(map(value_to_json, fields["values"]))}
    kind, cuts = "date" if fields["dates"] else kind, list(map(value_to_json, fields["cuts"]))
    return payload | {"type": kind, "cuts": cuts, "all_cuts": fields["all_cuts"]}


def _rule(rule: Any) -> Payload:
    names = (*_RULE_FIGURES, *(() if rule.mean is None else _MEANS))
    return {"conditions": list(map(_condition, rule.conditions))} | {
        name: getattr(rule, name) for name in names
    }


def _condition(condition: Any) -> Payload:
    value, order = condition.value, vars(condition).get("order")
    value = list(map(value_to_json, value)) if isinstance(value, tuple) else value_to_json(value)
    payload = {"column": condition.column, "operator": condition.operator, "value": value}
    return payload if order is None else payload | {"order": list(map(value_to_json, order))}


def segments(state: dict[str, Any]) -> Payload:
    question = _fields(state["_question"])
    between = question["between"] and [question["between"][0], *map(value_to_json, question["between"][1:])]
    return {
        "segments": list(map(_segment, state["_segments"])),
        "rest": _segment(state["rest"]),
        "notes": state["notes"],
        "question": question | {"target": value_to_json(question["target"]), "between": between},
        "settings": _fields(state["_settings"]),
        "method": _fields(state["_method"]),
    }


def _fields(old: Any) -> Payload:
    return {name: value for name, value in vars(old).items() if name != "arguments"}


def _segment(segment: Any) -> Payload:
    fields = _fields(segment)
    fields["low"], fields["high"] = fields.pop("interval")
    return {name: _finite(value) for name, value in fields.items()} | {
        "conditions": list(map(_condition, fields["conditions"])),
        "groups": [{"n_rows": n_rows, "estimate": _finite(mean)} for _, n_rows, mean in fields["groups"]],
        "without": [{"size": size, "estimate": _finite(mean)} for size, mean in fields["without"]],
    }


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not np.isfinite(value) else value


_MODELS = {
    "cover": _cover,
    "rule_boost_classifier": _rule_sum,
    "rule_boost_regressor": _rule_sum,
    "multitree": _multitree,
    "multitree_regressor": _multitree,
    "archetype": _archetype,
    "archetype_regressor": _archetype,
}
