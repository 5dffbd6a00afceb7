"""Outlines as pictures. Trees run from left to right, so that a long condition needs no more height."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from multitree._output.outline import Box
from multitree._output.text import colours, is_alternative
from opus._output.plots import literal, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The layout counts characters of a fixed-width font across, and lines down.
_FONT_POINTS = 8.0
_CHARACTER_EMS = 0.61
_LINE_EMS = 2.1
_GAP = 4
_MAX_TEXT = 90
_MAX_INCHES = 60


def draw(boxes: Sequence[Box], title: str, ax: "Axes | None") -> "Axes":
    """A new figure is sized to the tree; on given axes the text shrinks to fit."""
    texts = [_shortened(box.text) for box in boxes]
    lefts, rows = _place(boxes, texts)
    width = max(left + len(text) for left, text in zip(lefts, texts, strict=True)) + 2
    height = max(rows) + 1
    across, down = width * _CHARACTER_EMS / 72, height * _LINE_EMS / 72  # inches per point of font
    if ax is None:
        size = max(7.0, across * _FONT_POINTS + 0.3), down * _FONT_POINTS + 1.0
        ax = new_axes((min(size[0], _MAX_INCHES), min(size[1], _MAX_INCHES)))
    ax.set_axis_off()
    ax.set_title(literal(title), fontsize="medium", loc="left")
    if any(box.kind == "split" for box in boxes):
        _explain_edges(ax)
    points = _fit(ax, across, down, width, height)

    for i, (box, colour) in enumerate(zip(boxes, colours(boxes), strict=True)):
        if i:
            start, corner = lefts[box.parent] + len(texts[box.parent]), lefts[i] - _GAP / 2
            x, y = [start, corner, corner, lefts[i]], [rows[box.parent]] * 2 + [rows[i]] * 2
            style = "--" if is_alternative(box, boxes) else "-"
            ax.plot(x, y, color="0.35", linewidth=0.8, linestyle=style, zorder=1)
        frame = {
            "boxstyle": "square,pad=0.3" if box.kind == "split" else "round,pad=0.3",
            "facecolor": colour,
            "edgecolor": "none" if box.kind == "more" else "0.35",
            "linewidth": 0.6,
        }
        label = ax.text(lefts[i], rows[i], literal(texts[i]), size=points, family="monospace", va="center")
        label.set(bbox=frame, in_layout=False)
    return ax


def _shortened(text: str) -> str:
    """The end stays, since a leaf names its class there."""
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2 - 3]}...{text[-_MAX_TEXT // 2 :]}"


def _place(boxes: Sequence[Box], texts: Sequence[str]) -> tuple[list[int], list[float]]:
    """A box without children has a row of its own; any other sits midway between its first and last."""
    lefts = [1] * len(boxes)
    children: list[list[int]] = [[] for _ in boxes]
    for i, box in enumerate(boxes[1:], 1):
        lefts[i] = lefts[box.parent] + len(texts[box.parent]) + _GAP
        children[box.parent].append(i)
    rows, free_row = [0.0] * len(boxes), children.count([])
    for i in reversed(range(len(boxes))):
        if children[i]:
            rows[i] = (rows[children[i][0]] + rows[children[i][-1]]) / 2
        else:
            rows[i] = free_row = free_row - 1
    return lefts, rows


def _explain_edges(ax: "Axes") -> None:
    ax.plot([], [], "--", color="0.35", linewidth=0.8, label="OR: a node's alternative splits")
    ax.plot([], [], color="0.35", linewidth=0.8, label="AND: a split's branches (training rows)")
    ax.legend(loc="upper left", bbox_to_anchor=(0, 0), ncols=2, fontsize="small", frameon=False)


def _fit(ax: "Axes", across: float, down: float, width: int, height: float) -> float:
    """The size of font that fits the axes, with their limits set so that one unit is one character."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    room = ax.get_window_extent()
    points = min(1.25 * _FONT_POINTS, room.width / figure.dpi / across, room.height / figure.dpi / down)
    ax.set(xlim=(0, width * room.width / figure.dpi / (across * points)), ylim=(height - 0.5, -0.5))
    return points
