"""Dataclasses and named tuples in a payload: written by their fields, and checked by their annotations."""

import math
from dataclasses import KW_ONLY, is_dataclass
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from opus.conditions import Condition
from opus.data.values import value_from_json, value_to_json
from opus.modelfile.fields import Fields, plain


def write_value(value: Any, *omitted: str) -> Any:
    """NaN is null. The fields that are `omitted` must be given to `read_record`."""
    if isinstance(value, Condition):
        return value._to_dict()
    if hints := _hints(type(value)):
        return {name: write_value(getattr(value, name)) for name in hints if name not in omitted}
    if isinstance(value, tuple | list):
        return list(map(write_value, value))
    value = plain(value)
    return None if isinstance(value, float) and math.isnan(value) else value_to_json(value)


def read_record(kind: Any, fields: Fields, **given: Any) -> Any:
    hints = {name: hint for name, hint in _hints(kind).items() if name not in given}
    return kind(**given, **{name: read_field(hint, fields, name) for name, hint in hints.items()})


def read_field(kind: Any, fields: Fields, name: str) -> Any:
    """`kind` is a record, tuple or dict, a Literal of text, or scalar types. An int is a count."""
    item, origin, arguments = fields.raw(name), get_origin(kind), get_args(kind)
    kinds = [other for other in arguments if other is not NoneType] if origin is UnionType else [kind]
    if item is None and (NoneType in arguments or kind is float):
        return math.nan if kind is float else None
    if origin is UnionType and len(kinds) == 1:
        return read_field(kinds[0], fields, name)
    if origin is Literal:
        return fields.text(name, arguments)
    if origin is tuple:
        items = {f"{name}[{index}]": part for index, part in enumerate(fields.items(name))}
        arguments = arguments[:1] * len(items) if arguments[-1] is ... else arguments
        fields.require(len(items) == len(arguments), name, f"a list of {len(arguments)}")
        parts = Fields(items, fields._where)
        return tuple(read_field(part, parts, key) for part, key in zip(arguments, items, strict=True))
    if origin is dict:
        return {key: read_field(arguments[1], fields.child(name), key) for key in fields.child(name).mapping}
    if kind is Condition:
        return Condition._from_dict(item)
    if _hints(kind):
        return read_record(kind, fields.child(name))
    if kind is int:
        return fields.integer(name)
    if kind is float and type(item) is int:
        return fields.number(name)
    try:
        value = value_from_json(item)
    except ValueError:
        value = None  # refused below, under the field's name
    fits = isinstance(value, tuple(kinds)) and (bool in kinds or not isinstance(value, bool))
    fields.require(fits, name, " or ".join(other.__name__ for other in kinds))
    return value


def _hints(kind: Any) -> dict[str, Any]:
    """Empty unless it is a record."""
    hints = get_type_hints(kind) if is_dataclass(kind) or hasattr(kind, "_fields") else {}
    return {
        name: hint for name, hint in hints.items() if hint is not KW_ONLY and get_origin(hint) is not ClassVar
    }
