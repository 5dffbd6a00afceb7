"""A Cover model as a table, for a terminal and for a notebook."""

import math

from opus._cover.model import RuleList
from opus._output.tables import table_html
from opus._output.text import describe, show_number, show_share, show_value
from opus._util.text import aligned, counted
from opus.data.schema import NumericColumn

HEADER = ("#", "class", "rows", "right", "rule")
_LEFT = ("class", "rule")


def reasons(model: RuleList) -> list[str]:
    """The text of each rule, and last of the default."""
    return [*(describe(rule.conditions) for rule in model.rules), "otherwise" if model.rules else "always"]


def model_text(model: RuleList) -> str:
    lines = aligned([HEADER, *_cells(model)], [HEADER.index(name) for name in _LEFT])
    return "\n".join([_title(model), "", *lines, "", *_footer(model)])


def model_html(model: RuleList) -> str:
    return table_html(HEADER, _cells(model), title=_title(model), footer=_footer(model), left=_LEFT)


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


def _footer(model: RuleList) -> list[str]:
    total = model.decided.sum()
    lines = [f"Right on {_share(model.right.sum(), total)} of the {show_number(total)} training rows."]
    if model.rules:
        binned = any(isinstance(c, NumericColumn) and not c.all_cuts for c in model.schema.columns)
        proved = f"{sum(rule.optimal for rule in model.rules)} of {counted(len(model.rules), 'rule')}"
        lines.append(f"Proved optimal in their round{', for the cuts tried' if binned else ''}: {proved}.")
    return lines + [f"Note: {note}" for note in model.schema.notes]


def _share(part: float, whole: float) -> str:
    return show_share(part / whole if whole else math.nan)
