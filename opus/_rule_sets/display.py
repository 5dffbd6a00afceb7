"""A rule set as a table, for a terminal and for a notebook."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from opus._output.html import table_html
from opus._output.text import show_number, show_share, show_value
from opus._rule_sets.model import CombinedRules
from opus._util.text import aligned, counted

MOST_COLUMNS = 6  # With more classes, each rule of a sum lists its points instead.


def text(model: CombinedRules, above: Sequence[str], below: Sequence[str]) -> str:
    header, cells = _table(model)
    lines = aligned([header, *cells], [len(header) - 1, *([1] if _has_labels(model) else [])])
    if _has_many_classes(model):
        indent = " " * lines[0].index("rule")
        listed = (textwrap.indent(_listed(model, line, 100), indent + "  ") for line in _points(model))
        lines[1:] = map("\n".join, zip(lines[1:], listed, strict=True))
    return "\n".join([*above, "", *lines, *(["", *below] if below else [])])


def html(model: CombinedRules, above: Sequence[str], below: Sequence[str]) -> str:
    header, cells = _table(model)
    left = ["class", "rule"]
    if _has_many_classes(model):
        header, left = [*header, "points"], ["rule", "points"]
        cells = [
            [*row, _listed(model, line, np.inf)] for row, line in zip(cells, _points(model), strict=True)
        ]
    return table_html(header, cells, title=" ".join(above), footer=below, left=left)


def title(model: CombinedRules) -> list[str]:
    size = f"{counted(len(model), 'rule')} with {counted(model.n_conditions, 'condition')}"
    if model.is_sum:
        meaning = _meaning(model).split("\n")
        return [f"A sum of {size}. A row gets the points of every rule that covers it.", *meaning]
    if not model.rules:
        return [f"No rules: every row is predicted as {answers(model)[-1]}."]
    if model.combine == "any":
        return [f"A set of {size}. A row that any of them covers is predicted as {answers(model)[0]}."]
    return [f"An ordered list of {size}. The first rule that covers a row decides it."]


def footer(model: CombinedRules, rows: str = "training rows") -> list[str]:
    """How well it fits the rows that it was counted on."""
    if model.counts is None or (model.quality is None and not _has_labels(model)):
        return []
    size = model.counts[-1, 0] if model.is_sum else model.counts.sum()
    rows = f"the {show_number(size)} {rows}{', counted by their weights' if model.weighted else ''}"
    if model.classes is None:
        return [f"R-squared is {model.quality:.3f} on {rows}."]
    right = share(model.right.sum(), size) if model.quality is None else show_share(model.quality)
    return [f"Right on {right} of {rows}."]


def share(part: float, whole: float) -> str:
    return show_share(part / whole if whole else math.nan)


def answers(model: CombinedRules) -> list[str]:
    """What each rule of a list, and its default, predicts."""
    return [show_number(value) if model.classes is None else show_value(value) for value in model.values]


def score_names(model: CombinedRules) -> list[str]:
    return (
        ["points"] if model.classes is None or len(model.classes) == 2 else [*map(show_value, model.classes)]
    )


def _meaning(model: CombinedRules) -> str:
    if model.classes is None:
        return "The total is the prediction."
    if len(model.classes) == 2:
        first, second = map(show_value, model.classes)
        if scale := model.scale:
            return (
                f"A total of {scale.points} means odds of {scale.odds} to 1 against class {second}, "
                f"and every {scale.to_double} more double them.\n"
                f"Below {scale.cutoff} predicts {second}, and otherwise {first}."
            )
        return f"The total is the log-odds of {second}: above 0 predicts {second}, and otherwise {first}."
    return "The class with the highest total is predicted."


def _has_labels(model: CombinedRules) -> bool:
    return model.classes is not None and not model.is_sum


def _has_many_classes(model: CombinedRules) -> bool:
    return model.is_sum and model.values.shape[1] > MOST_COLUMNS


def _table(model: CombinedRules) -> tuple[list[str], list[list[str]]]:
    """A sum begins with its base; a list ends with its default."""
    columns = [("#", [*map(str, range(1, len(model) + 1)), ""])]
    if not model.is_sum:
        columns.append(("value" if model.classes is None else "class", answers(model)))
    elif not _has_many_classes(model):
        base, *points = _points(model)
        columns += zip(score_names(model), map(list, zip(*points, base, strict=True)), strict=True)
    if model.counts is not None:
        sizes = model.counts.sum(axis=1)
        columns.append(("rows", [*map(show_number, sizes)]))
        if _has_labels(model):
            columns.append(("right", [*map(share, model.right, sizes)]))
    elif model.probabilities is not None:
        own = model.probabilities[np.arange(len(model) + 1), model.labels]
        columns.append(("probability", [*map(show_share, own)]))
    header, cells = zip(*columns, ("rule", model.texts()), strict=True)
    *rows, last = map(list, zip(*cells, strict=True))
    return list(header), [last, *rows] if model.is_sum else [*rows, last]


def _points(model: CombinedRules) -> list[list[str]]:
    """The base, then each rule's points. All but slopes have the same number of decimals."""
    base = model.values[-1] if model.classes is None else model.values[-1].round(3) + 0.0
    lines = [
        [np.format_float_positional(w, 15, fractional=False, sign=True, trim=".") for w in line]
        for line in (base, *model.values[:-1])
    ]
    plain = [line for line, slope in zip(lines, (None, *model.slopes), strict=True) if not slope]
    places = max(len(cell.partition(".")[2]) for line in plain for cell in line)
    return [
        [cell.ljust(cell.index(".") + 1 + places, "0").rstrip(".") if float(cell) else "0" for cell in line]
        for line in lines
    ]


def _listed(model: CombinedRules, cells: list[str], width: float) -> str:
    pairs = sorted(zip(score_names(model), cells, strict=True), key=lambda pair: -float(pair[1]))
    items = [f"{name} {cell}" for name, cell in pairs if cell != "0"]
    step = max(1, int(min(width / (2 + max(map(len, items), default=0)), len(items))))
    return ",\n".join(", ".join(items[i : i + step]) for i in range(0, len(items), step))
