"""A sum of rules as a scorecard, for a terminal and for a notebook, and as a picture."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from opus._boosting.model import RuleSum
from opus._output.plots import literal, new_axes
from opus._output.tables import table_html
from opus._output.text import describe, show_number, show_share, show_value
from opus._util.text import aligned, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COLUMNS = 6  # With more classes, each rule lists its points instead.
MOST_BARS = 30


def reasons(model: RuleSum) -> list[str]:
    """The text of each rule."""
    texts = []
    for rule, slope, _ in model.terms():
        test = describe(rule.conditions)
        texts.append(test if not slope else f"{slope}, if {test}" if rule.conditions else str(slope))
    return texts


def model_text(model: RuleSum) -> str:
    header, cells = _table(model)
    lines = aligned([header, *cells], [len(header) - 1])
    if _has_many_classes(model):
        indent = " " * lines[0].index("rule")
        listed = (textwrap.indent(_listed(model, line, 100), indent + "  ") for line in _points(model))
        lines[1:] = map("\n".join, zip(lines[1:], listed, strict=True))
    return "\n".join([*_title(model), "", *lines, "", *_footer(model)])


def model_html(model: RuleSum) -> str:
    header, cells = _table(model)
    left = ["rule"]
    if _has_many_classes(model):
        header, left = [*header, "points"], ["rule", "points"]
        cells = [
            [*row, _listed(model, line, np.inf)] for row, line in zip(cells, _points(model), strict=True)
        ]
    return table_html(header, cells, title=" ".join(_title(model)), footer=_footer(model), left=left)


def _has_many_classes(model: RuleSum) -> bool:
    return len(model.intercept) > MOST_COLUMNS


def _score_names(model: RuleSum) -> list[str]:
    return (
        ["points"] if model.classes is None or len(model.classes) == 2 else [*map(show_value, model.classes)]
    )


def _points(model: RuleSum) -> list[list[str]]:
    """The base, then each rule's weights. All but slopes have the same number of decimals."""
    base = model.intercept if model.classes is None else model.intercept.round(3) + 0.0
    lines = [
        [np.format_float_positional(w, 15, fractional=False, sign=True, trim=".") for w in line]
        for line in (base, *model.weights)
    ]
    plain = [line for line, slope in zip(lines, (None, *model.slopes), strict=True) if not slope]
    places = max(len(cell.partition(".")[2]) for line in plain for cell in line)
    return [
        [cell.ljust(cell.index(".") + 1 + places, "0").rstrip(".") if float(cell) else "0" for cell in line]
        for line in lines
    ]


def _listed(model: RuleSum, cells: list[str], width: float) -> str:
    pairs = sorted(zip(_score_names(model), cells, strict=True), key=lambda pair: -float(pair[1]))
    items = [f"{name} {cell}" for name, cell in pairs if cell != "0"]
    step = max(1, int(min(width / (2 + max(map(len, items), default=0)), len(items))))
    return ",\n".join(", ".join(items[i : i + step]) for i in range(0, len(items), step))


def _table(model: RuleSum) -> tuple[list[str], list[list[str]]]:
    shown = slice(0 if _has_many_classes(model) else None)
    columns = (
        ["", *map(str, range(1, len(model.rules) + 1))],
        _points(model),
        [show_number(size) for size in (model.n_rows, *(rule.pos + rule.neg for rule in model.rules))],
        ["base", *reasons(model)],
    )
    cells = [[number, *points[shown], *rest] for number, points, *rest in zip(*columns, strict=True)]
    return ["#", *_score_names(model)[shown], "rows", "rule"], cells


def _title(model: RuleSum) -> list[str]:
    size = f"{counted(len(model.rules), 'rule')} with {counted(model.n_conditions, 'condition')}"
    if model.classes is None:
        meaning = "The total is the prediction."
    elif len(model.classes) == 2:
        first, second = map(show_value, model.classes)
        meaning = f"The total is the log-odds of {second}: above 0 predicts {second}, and otherwise {first}."
    else:
        meaning = "The class with the highest total is predicted."
    return [f"A sum of {size}. A row gets the points of every rule that covers it.", meaning]


def _footer(model: RuleSum) -> list[str]:
    rows = f"the {show_number(model.n_rows)} training rows"
    if model.classes is None:
        lines = [f"R-squared is {model.quality:.3f} on {rows}."]
    else:
        lines = [f"Right on {show_share(model.quality)} of {rows}."]
    if proved := sum(rule.optimal for rule in model.rules):
        lines.append(f"Proved best in some round, for the cuts tried: {proved} of {len(model.rules)}.")
    if not model.rules:
        lines.append(
            'No rule was worth its conditions. A number for max_conditions is less cautious than "auto".'
        )
    return lines + [f"Note: {note}" for note in model.schema.notes]


def plot_model(model: RuleSum, ax: "Axes | None") -> "Axes":
    labels = [literal(textwrap.fill(text, 70, max_lines=2, placeholder=" ...")) for text in reasons(model)]
    reach = [abs(slope.stop - slope.start) if slope else 1 for slope in model.slopes]
    points, names = (model.weights.T * reach).T[:MOST_BARS], _score_names(model)
    if ax is None:
        ax = new_axes((9.0 + 0.1 * len(names), 1.6 + 0.33 * len(points)))
    meaning = "points, for a slope at its far end" if any(model.slopes) else "points"
    if len(names) == 1 or not len(points):
        ax.barh(range(len(points)), points[:, 0], color=["C3" if p > 0 else "C0" for p in points[:, 0]])
        ax.axvline(0, color="black", linewidth=0.8)
        towards = "" if model.classes is None else f" (positive favours {show_value(model.classes[-1])})"
        ax.set_xlabel(literal(meaning + towards))
    else:
        limit = np.abs(points).max()
        image = ax.imshow(points, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        ax.figure.colorbar(image, label=meaning)
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90 * (sum(map(len, names)) > 30))
    ax.set_yticks(range(len(points)), labels[:MOST_BARS], fontsize="small")
    ax.set_ylim(max(len(points), 1) - 0.5, -0.5)
    rules = f"The first {MOST_BARS} of {len(labels)} rules" if len(labels) > MOST_BARS else "Rules"
    ax.set_title(f"{rules}, most influential first", fontsize="medium")
    return ax
