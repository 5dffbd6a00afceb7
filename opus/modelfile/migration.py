"""Payloads of earlier formats, brought up to today's. Nothing else in the source knows those formats.

The steps work on plain values. A file may hold anything, and today's reader checks what they return.
"""

from typing import Any

import numpy as np

Payload = dict[str, Any]


def migrated(kind: str, version: int, payload: Payload) -> Payload:
    try:
        for step in _STEPS[version - 1 :]:
            payload = step(kind, payload)
    except (LookupError, AttributeError) as error:
        raise ValueError(f"model is not a {kind} of format {version} ({error!r})") from None
    return payload


def _from_1(kind: str, payload: Payload) -> Payload:
    if kind == "multitree":
        parameters = {"shrinkage": 0.0} | payload["parameters"]
        if isinstance(pairs := parameters.get("class_weight"), list):
            parameters["class_weight"] = [{"class": label, "weight": weight} for label, weight in pairs]
        payload = payload | {"parameters": parameters}
    return {"weighted": False, "target": None, "shrinkage": 0.0} | payload


def _from_2(kind: str, payload: Payload) -> Payload:
    if kind == "segments":
        return _segments(payload)
    if kind == "rule_features":
        return payload
    columns = payload["schema"]["columns"]
    payload = {"outcome_columns": [], "columns": [column["name"] for column in columns]} | payload
    if kind == "cover":
        binned = any(not column.get("all_cuts", True) for column in columns)
        return payload | {"rule_set": _rule_list(payload), "nominal": _nominal(payload), "binned": binned}
    if kind.startswith("rule_boost"):
        return payload | {"rule_set": _rule_sum(payload), "nominal": _nominal(payload)}
    return payload


def _rule_list(old: Payload) -> Payload:
    labels, counts = np.array([*(rule["class"] for rule in old["rules"]), old["default"]]), old["decided"]
    return {
        **{name: old[name] for name in ("classes", "rules", "probabilities")},
        "combine": "first",
        "values": labels,
        "outcome": None,
        "counts": counts,
        "quality": min(1.0, float(counts[np.arange(len(labels)), labels].sum() / counts.sum())),
        "weighted": old["weighted"] or bool((counts % 1).any()),
    }


def _rule_sum(old: Payload) -> Payload:
    covered = [rule["pos"] + rule["neg"] for rule in old["rules"]]
    return {
        **{name: old[name] for name in ("classes", "rules", "quality")},
        "combine": "sum",
        "values": np.vstack([old["weights"], old["intercept"]]),
        "probabilities": None,
        "outcome": None,
        "counts": np.array([*covered, old["rows"]], np.float64)[:, None],
        "weighted": False,
    }


def _nominal(old: Payload) -> list[Payload]:
    """The columns in use that held only text, or no text."""
    used = {condition["column"] for rule in old["rules"] for condition in rule["conditions"]}
    texts = {c["name"]: {isinstance(v, str) for v in c.get("values", ())} for c in old["schema"]["columns"]}
    return [
        {"column": name, "text": any(are)} for name, are in texts.items() if name in used and len(are) == 1
    ]


def _segments(old: Payload) -> Payload:
    spec, items = {"groups": None} | old["question"], old["segments"]
    counts = dict.fromkeys(("pos", "neg", "total_pos", "total_neg"), 0)
    uncounted = counts | {"value": None, "optimal": False, "effective_size": None}
    rule_set = {
        **dict.fromkeys(("classes", "probabilities", "outcome", "counts", "quality")),
        "combine": "first",
        "rules": [uncounted | {"conditions": item["conditions"]} for item in items],
        "values": np.array([*range(1, len(items) + 1), 0]),
        "weighted": False,
    }
    return old | {
        "rule_set": rule_set,
        "figures": [_figures(item, (spec["between"] or [])[1:]) for item in (*items, old["rest"])],
        "spec": spec,
        "method": {"timed_out": False, "n_groups": 0} | old["method"],
    }


def _figures(old: Payload, values: list[Any]) -> Payload:
    ends = {-1: old["low"], 1: old["high"]}
    interval = [{"infinity": sign} if end is None else end for sign, end in ends.items()]
    groups = [{"value": value} | group for value, group in zip(values, old["groups"], strict=True)]
    return {"observed": None} | old | {"interval": interval, "groups": groups}


_STEPS = (_from_1, _from_2)
