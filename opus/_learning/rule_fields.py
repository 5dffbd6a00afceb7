"""A learner's rule in a model file."""

from typing import Any

from opus.conditions import Condition, code_range
from opus.data.schema import Schema
from opus.modelfile.fields import Fields
from opus.rules import Rule

_COUNTS = ("pos", "neg", "total_pos", "total_neg")
_MEANS = ("mean", "std", "overall_mean")


def rule_fields(rule: Rule) -> dict[str, Any]:
    """All but its class."""
    names = ("value", *_COUNTS, "optimal", "effective_size", *(() if rule.mean is None else _MEANS))
    conditions = [condition._to_dict() for condition in rule.conditions]
    return {"conditions": conditions, **{name: getattr(rule, name) for name in names}}


def read_rule(fields: Fields, target: Any, schema: Schema) -> Rule:
    """A `target` of None stands for a numeric one."""
    conditions = tuple(Condition._from_dict(item) for item in fields.items("conditions"))
    for condition in conditions:
        fields.require(condition.column in schema.names, "conditions", "on columns of the schema")
        code_range(condition, schema)
    return Rule(
        conditions,
        target,
        fields.number("value"),
        *(fields.number(name, low=0) for name in _COUNTS),
        optimal=fields.flag("optimal"),
        effective_size=None if fields.is_null("effective_size") else fields.number("effective_size", low=0),
        **{name: fields.number(name) for name in _MEANS if target is None},
    )
