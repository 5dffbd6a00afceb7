"""Outlines as text and as Graphviz DOT."""

from bisect import bisect_left
from collections.abc import Sequence

from multitree._output.outline import Box

# Light enough for black text.
CLASS_COLOURS = (
    "#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5",
)  # fmt: skip
MEAN_COLOURS = ("#92b8e0", "#b9d2ec", "#e1ebf6", "#fbe8d8", "#fac9a4", "#f8a870")  # from low to high
SPLIT_COLOUR = "#e4e4e4"


def colours(boxes: Sequence[Box]) -> list[str]:
    """A leaf has that of its class, or of its mean's rank among the leaves shown."""
    means = sorted(box.answer for box in boxes if box.kind == "leaf")

    def colour(box: Box) -> str:
        if box.kind != "leaf":
            return SPLIT_COLOUR if box.kind == "split" else "#ffffff"
        if isinstance(box.answer, int):
            return CLASS_COLOURS[box.answer % len(CLASS_COLOURS)]
        return MEAN_COLOURS[int((bisect_left(means, box.answer) + 0.5) / len(means) * len(MEAN_COLOURS))]

    return list(map(colour, boxes))


def text(boxes: Sequence[Box]) -> str:
    """One indented line per box."""
    lines = []
    for i, box in enumerate(boxes):
        lead = "... " if box.kind == "more" else ""
        if box.kind == "split":
            lead = "split on " if box.parent == i - 1 else "or on "
        lines.append("|  " * box.depth + lead + box.text)
    return "\n".join(lines)


def dot(boxes: Sequence[Box]) -> str:
    """Dashed edges lead to alternatives (OR), solid ones to the branches of a split (AND)."""
    lines = [
        "digraph multitree {",
        "  rankdir=LR; nodesep=0.1;",
        '  node [fontname="Helvetica", fontsize=11, height=0.25, style="filled,rounded", shape=box];',
        "  edge [arrowhead=none];",
    ]
    for i, (box, colour) in enumerate(zip(boxes, colours(boxes), strict=True)):
        shape = {"split": ", style=filled", "more": ", shape=plaintext"}.get(box.kind, "")
        lines.append(f'  n{i} [label="{_quoted(box.text)}", fillcolor="{colour}"{shape}];')
        if i:
            style = " [style=dashed]" if is_alternative(box, boxes) else ""
            lines.append(f"  n{box.parent} -> n{i}{style};")
    return "\n".join([*lines, "}", ""])


def is_alternative(box: Box, boxes: Sequence[Box]) -> bool:
    return box.kind == "split" or (box.kind == "more" and boxes[box.parent].kind == "node")


def _quoted(label: str) -> str:
    """Graphviz reads escapes and HTML entities inside quotes."""
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in label)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
