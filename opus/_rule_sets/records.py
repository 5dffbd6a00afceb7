"""The figures of rules that are each counted alone: as records, and as the columns of a printed table."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from opus._output.records import csv_line
from opus._output.text import describe, show_number, show_share, show_value
from opus.data.targets import ClassTarget, MeanTarget
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd

_CLASS_COLUMNS = ("target", "value", "pos", "neg", "coverage", "precision", "recall")
_MEAN_COLUMNS = ("value", "size", "coverage", "mean", "std", "overall_mean")


def to_frame(rules: Sequence[Rule]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([record(rule) for rule in rules], columns=_columns(rules))


def to_csv(rules: Sequence[Rule]) -> str:
    lines = [_columns(rules), *(list(record(rule).values()) for rule in rules)]
    return "".join(map(csv_line, lines))


def _columns(rules: Sequence[Rule]) -> list[str]:
    figures = _MEAN_COLUMNS if rules and rules[0].mean is not None else _CLASS_COLUMNS
    interval = ("ci_low", "ci_high") if rules and rules[0]._has_interval else ()
    return ["rule", *figures, "lift", *interval, "p_value", "length", "optimal"]


def record(rule: Rule) -> dict[str, Any]:
    low, high = rule.confidence_interval() if rule._has_interval else (None, None)
    derived = {
        "rule": describe(rule.conditions),
        "size": rule.pos,
        "ci_low": low,
        "ci_high": high,
        "p_value": math.nan if rule.p_value is None else rule.p_value,
        "length": len(rule.conditions),
    }
    return {name: derived[name] if name in derived else getattr(rule, name) for name in _columns([rule])}


def _interval(rule: Rule) -> str:
    if rule.mean is not None:
        return " to ".join(map(show_number, rule.confidence_interval()))
    return "-".join(map(show_share, rule.confidence_interval())).replace("%-", "-")


_FIGURES: dict[str, Callable[[Rule], str]] = {
    "size": lambda rule: show_number(rule.pos),
    "pos": lambda rule: show_number(rule.pos),
    "neg": lambda rule: show_number(rule.neg),
    "coverage": lambda rule: show_share(rule.coverage),
    "precision": lambda rule: show_share(rule.precision),
    "mean": lambda rule: show_number(rule.mean),
    "95% CI": _interval,
    "recall": lambda rule: show_share(rule.recall),
    "lift": lambda rule: "-" if math.isnan(rule.lift) else f"{rule.lift:.2f}",
}


def shown_figures(rules: Sequence[Rule]) -> dict[str, list[str]]:
    """The table's columns by heading, all but the rule's text."""
    shown = {
        name: _FIGURES[name]
        for name in ((ClassTarget if rules[0].mean is None else MeanTarget).columns if rules else ())
        if name != "95% CI" or rules[0]._has_interval
    }
    if any(rule.p_value is not None for rule in rules):
        shown["p"] = lambda rule: show_number(rule.p_value, digits=2)

    columns = {"#": [str(i + 1) for i in range(len(rules))]}
    if has_several_classes(rules):
        columns["class"] = [show_value(rule.target) for rule in rules]
    if not all(math.isnan(rule.value) for rule in rules):
        columns["value"] = [show_number(rule.value) for rule in rules]
    return columns | {name: [show(rule) for rule in rules] for name, show in shown.items()}


def has_several_classes(rules: Sequence[Rule]) -> bool:
    return any(rule.target != rules[0].target for rule in rules)
