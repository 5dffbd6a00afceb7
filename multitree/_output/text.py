"""Outlines as text and as Graphviz DOT."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from multitree._output.outline import Box
from opus._util.text import counted

# Light enough for black text.
CLASS_COLOURS = (
    "#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5",
)  # fmt: skip
MEAN_COLOURS = ("#92b8e0", "#b9d2ec", "#e1ebf6", "#fbe8d8", "#fac9a4", "#f8a870")  # from low to high
SPLIT_COLOUR = "#e4e4e4"

_STOPS = {
    "time_limit": "Stopped at the time limit.",
    "memory_limit": "Stopped at the memory limit.",
    "exhausted": "No suspended split was left.",
    "interrupted": "Interrupted.",
}


def summary(
    made: tuple[int, str],
    sizes: Sequence[tuple[int, str]],
    n_trees: int,
    n_bytes: int,
    stop_reason: str | None,
) -> str:
    # Python refuses to write out very long integers, and a float cannot hold them.
    trees = counted(n_trees, "tree") if n_trees < 10**12 else f"about 10^{round(math.log10(n_trees))} trees"
    parts = ", ".join(counted(*size) for size in sizes)
    stop = f" {_STOPS[stop_reason]}" if stop_reason else ""
    return f"Multi-tree of {trees}, from {counted(*made)}.{stop}\n{parts}; {n_bytes:,} bytes."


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
