"""A Cover model as a table, for a terminal and for a notebook."""

import math

import numpy as np

from opus._cover.model import RuleList
from opus._cover.values import binned_columns
from opus._output.tables import table_html
from opus._output.text import describe, show_number, show_share, show_value
from opus._util.text import aligned, counted

HEADER = ("#", "class", "rows", "right", "rule")
_LEFT = ("class", "rule")
RARE = 0.5  # of an equal share of the rows


def reasons(model: RuleList) -> list[str]:
    """The text of each rule, and last of the default."""
    return [*(describe(rule.conditions) for rule in model.rules), "otherwise" if model.rules else "always"]


def model_text(model: RuleList, has_class_weights: bool) -> str:
    lines = aligned([HEADER, *_cells(model)], [HEADER.index(name) for name in _LEFT])
    return "\n".join([_title(model), "", *lines, "", *_footer(model, has_class_weights)])


def model_html(model: RuleList, has_class_weights: bool) -> str:
    return table_html(
        HEADER, _cells(model), title=_title(model), footer=_footer(model, has_class_weights), left=_LEFT
    )


def _cells(model: RuleList) -> list[tuple[str, ...]]:
    numbers = [*map(str, range(1, len(model.rules) + 1)), ""]
    sizes = model.decided.sum(axis=1)
    columns = (
        numbers,
        [show_value(label) for label in model.classes[model.labels]],
        map(show_number, sizes),
        [_share(right, size) for right, size in zip(model.right, sizes, strict=True)],
        reasons(model),
    )
    return list(zip(*columns, strict=True))


def _title(model: RuleList) -> str:
    if not model.rules:
        return f"No rules: every row is predicted as {show_value(model.default)}."
    size = f"{counted(len(model.rules), 'rule')} with {counted(model.n_conditions, 'condition')}"
    if model.ordered:
        return f"An ordered list of {size}. The first rule that covers a row decides it."
    return f"An unordered set of {size}, most reliable first. Where they disagree, that one decides."


def _footer(model: RuleList, has_class_weights: bool) -> list[str]:
    total = model.decided.sum()
    lines = [f"Right on {_share(model.right.sum(), total)} of the {show_number(total)} training rows."]
    if model.weighted or (model.decided % 1).any():  # older files also counted rows by their class weights
        lines[0] = lines[0].replace("rows.", "rows, counted by their weights.")
    lines += _on_one_class(model, has_class_weights)
    if model.rules:
        binned = binned_columns(model.schema) if model.binned is None else model.binned
        proved = f"{sum(rule.optimal for rule in model.rules)} of {counted(len(model.rules), 'rule')}"
        lines.append(f"Proved optimal in their round{', for the cuts tried' if binned else ''}: {proved}.")
    return lines + [f"Note: {note}" for note in model.schema.notes]


def _on_one_class(model: RuleList, has_class_weights: bool) -> list[str]:
    """How the target or a rare class fares, which accuracy hides; and what to try if it has no rule."""
    totals = model.decided.sum(axis=0)
    label = int(np.where(totals > 0, totals, np.inf).argmin()) if model.target is None else model.target
    is_rare = totals[label] < RARE * totals.sum() / np.count_nonzero(totals)
    name, is_described = show_value(model.classes[label]), label in model.labels[:-1]
    named, lines = model.decided[model.labels == label].sum(axis=0), []
    is_neglected = is_rare and not has_class_weights and named[label] < totals[label] / 4
    if named.any() and (model.target is not None or is_neglected or (is_rare and has_class_weights)):
        lines.append(
            f"Finds {_share(named[label], totals[label])} of the {show_number(totals[label])} rows of class "
            f"{name}, and is right on {_share(named[label], named.sum())} of the rows that it puts there."
        )
    if is_neglected:
        lines.append(
            f'Class {name} is rare. To find more of it, make it the target and set class_weight="balanced" '
            "(--target, --class-weight)."
        )
    elif not model.rules and np.count_nonzero(totals) > 1:
        lines.append(
            "No rule did better than chance. RuleBoostClassifier (--learner boost) finds weaker effects."
        )
    elif is_rare and has_class_weights and not is_described:
        lines.append(f"No rule describes class {name}. To get such rules, make it the target (--target).")
    return lines


def _share(part: float, whole: float) -> str:
    return show_share(part / whole if whole else math.nan)
