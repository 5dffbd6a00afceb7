"""An estimator's parameters in a model file."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from opus.data.values import plain_value, value_from_json, value_to_json
from opus.modelfile.fields import Fields, plain
from opus.objectives import FBeta, MEstimate

_OBJECTIVES = {"m_estimate": MEstimate, "f_beta": FBeta}


def write_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Code or state, such as a function or a RandomState, is left out, and loads as the default."""
    written: dict[str, Any] = {}
    objectives = {kind: name for name, kind in _OBJECTIVES.items()}
    for name, value in parameters.items():
        if type(value) in objectives:
            written[name] = {"objective": objectives[type(value)], "arguments": asdict(value)}
        elif isinstance(value, Mapping):
            written[name] = [
                {"class": value_to_json(plain_value(k)), "weight": plain(w)} for k, w in value.items()
            ]
        elif isinstance(plain(value), str | int | float | date | None):
            written[name] = value_to_json(plain(value))
        elif isinstance(value, Collection):
            written[name] = [value_to_json(plain_value(item)) for item in value]
    return written


def read_parameters(fields: Fields, names: list[str]) -> dict[str, Any]:
    return {name: _read(fields, name) for name in names if name in fields.mapping}


def _read(fields: Fields, name: str) -> Any:
    match fields.raw(name):
        case None:
            return None
        case {"objective": _}:
            call = fields.child(name)
            return _OBJECTIVES[call.text("objective", _OBJECTIVES)](**call.child("arguments").mapping)
        case list() if name == "class_weight":
            return {value_from_json(i.raw("class")): i.number("weight", 0) for i in fields.children(name)}
        case [{"class": _}, *_]:  # any other mapping, such as monotonic_cst
            return {value_from_json(i.raw("class")): i.raw("weight") for i in fields.children(name)}
        case list(items):
            return [value_from_json(item) for item in items]
    return value_from_json(fields.raw(name))
