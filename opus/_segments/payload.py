"""Segments in a model file."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from opus._output.text import grouped
from opus._segments.figures import Group, Method, Segment, Without
from opus._segments.question import Question
from opus._segments.settings import Settings
from opus.conditions import Condition
from opus.data.values import value_from_json, value_to_json
from opus.modelfile.fields import Fields

if TYPE_CHECKING:
    from opus._segments.found import Segments

STOPS = ("top_k", "max_size", "time_limit", "search", "test", "min_rate")
_FIGURES = (
    *("size", "estimate", "baseline", "p_value"),
    *("cumulative_size", "cumulative_precision", "cumulative_recall"),
)


def write(found: "Segments") -> dict[str, Any]:
    question = found._question
    between = question.between and [question.between[0], *map(value_to_json, question.between[1:])]
    return {
        "segments": [_write_segment(segment) for segment in found],
        "rest": _write_segment(found.rest),
        "notes": found.notes,
        "question": asdict(question) | {"target": value_to_json(question.target), "between": between},
        "settings": asdict(found._settings),
        "method": asdict(found._method),
    }


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _write_segment(segment: Segment) -> dict[str, Any]:
    return {
        "conditions": [condition._to_dict() for condition in segment.conditions],
        **{name: _number(getattr(segment, name)) for name in _FIGURES},
        **{name: getattr(segment, name) for name in ("n_rows", "n_tested", "direction")},
        "observed": _number(segment.observed),
        **dict(zip(("low", "high"), map(_number, segment.interval), strict=True)),
        "groups": [{"n_rows": group.n_rows, "estimate": _number(group.estimate)} for group in segment.groups],
        "without": [{"size": part.size, "estimate": _number(part.estimate)} for part in segment.without],
    }


def read(payload: dict[str, Any]) -> tuple[Any, ...]:
    """The fields of Segments, each checked."""
    fields = Fields(payload)
    question, given, method = (
        _read_question(fields.child("question")),
        *map(fields.child, ("settings", "method")),
    )
    notes = fields.items("notes")
    fields.require(all(isinstance(note, str) for note in notes), "notes", "a list of text")
    return (
        tuple(_read_segment(item, question) for item in fields.children("segments")),
        _read_segment(fields.child("rest"), question),
        tuple(notes),
        question,
        Settings(*map(given.raw, Settings.__dataclass_fields__)),
        Method(
            method.text("test", ("holdout", "permutation", "evaluated")),
            method.integer("n_rows"),
            method.integer("n_searched"),
            method.integer("n_tested"),
            method.integer("n_columns"),
            method.number("overall"),
            method.text("stop", STOPS),
            method.flag("proved"),
            not method.is_null("timed_out") and method.flag("timed_out"),
            0 if method.is_null("n_groups") else method.integer("n_groups"),
        ),
    )


def _read_question(fields: Fields) -> Question:
    for name in "outcome", "weights", "groups":
        fields.require(fields.is_null(name) or type(fields.raw(name)) in (str, int), name, "a column or null")
    between = None
    if not fields.is_null("between"):
        items = fields.items("between")
        fields.require(len(items) == 3 and type(items[0]) in (str, int), "between", "a column and two values")
        between = items[0], value_from_json(items[1]), value_from_json(items[2])
    target = None if fields.is_null("target") else value_from_json(fields.raw("target"))
    groups = None if fields.is_null("groups") else fields.raw("groups")
    return Question(
        fields.raw("outcome"), fields.text("label"), target, between, fields.raw("weights"), groups
    )


def _figure(fields: Fields, name: str, absent: float = math.nan) -> float:
    return absent if fields.raw(name) is None else fields.number(name)


def _read_segment(fields: Fields, question: Question) -> Segment:
    conditions = tuple(map(Condition._from_dict, fields.items("conditions")))
    values, groups = question.between[1:] if question.between else (), fields.children("groups")
    without = fields.children("without")
    fields.require(len(groups) == len(values), "groups", "one for each group of between")
    fields.require(len(without) == len(grouped(conditions)), "without", "one for each clause")
    return Segment(
        conditions=conditions,
        observed=math.nan if fields.is_null("observed") else fields.number("observed"),
        n_rows=fields.integer("n_rows"),
        n_tested=fields.integer("n_tested"),
        direction=fields.text("direction", ("up", "down")),
        interval=(_figure(fields, "low", -math.inf), _figure(fields, "high", math.inf)),
        groups=tuple(
            Group(value, group.integer("n_rows"), _figure(group, "estimate"))
            for value, group in zip(values, groups, strict=True)
        ),
        without=tuple(Without(part.number("size", 0), _figure(part, "estimate")) for part in without),
        **{name: _figure(fields, name) for name in _FIGURES},
    )
