"""A structure as labelled boxes, which text, DOT and plots all draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from multitree._output.branches import Branch, branches
from multitree._structure import OpenSplit
from multitree.model import MeanModel, Model
from opus._output.text import show_number, show_share, show_value
from opus._util.checks import check_count
from opus._util.text import counted
from opus.data.values import name_text

MAX_BOXES = 20_000
_MAX_BRANCHES = 8


@dataclass(frozen=True)
class Box:
    """An outline lists each box before those under it, and right after its elder sibling's."""

    parent: int  # a place in the outline; -1 for the root
    depth: int
    kind: Literal["node", "leaf", "split", "more"]
    text: str
    answer: float = -1  # a leaf's class as an int, or its mean as a float


def outline_structure(model: Model | MeanModel, max_depth: int, max_splits: int) -> list[Box]:
    """The first `max_depth` levels of splits, with at most `max_splits` alternatives at a node."""
    check_count("max_depth", max_depth, 0)
    check_count("max_splits", max_splits, 1)
    boxes: list[Box] = []
    pending: list[tuple[int, Branch | OpenSplit | str | None]] = [(-1, None)]
    while pending:
        if len(boxes) == MAX_BOXES:
            raise ValueError(f"that would draw over {MAX_BOXES:,} boxes; lower max_depth or max_splits")
        parent, item = pending.pop()
        depth = boxes[parent].depth + 1 if boxes else 0
        below: list[Branch | OpenSplit | str] = []
        if isinstance(item, str):
            box = Box(parent, depth, "more", item)
        elif isinstance(item, OpenSplit):
            name = name_text(model.schema.columns[item.column].name)
            box = Box(parent, depth, "split", name + (f", weight {item.weight}" if item.weight > 1 else ""))
            below = [
                *branches(item, model.schema)[:_MAX_BRANCHES],
                *_more(len(item.children) - _MAX_BRANCHES),
            ]
        else:
            node = 0 if item is None else item.node
            splits = sorted(model.structure.splits_of(node), key=lambda split: -split.weight)
            box = _node_box(model, parent, depth, item, len(splits), expanded=depth < 2 * max_depth)
            if depth < 2 * max_depth:
                below = [*splits[:max_splits], *_more(len(splits) - max_splits)]
        pending += [(len(boxes), child) for child in reversed(below)]
        boxes.append(box)
    return boxes


def _more(n: int) -> list[str]:
    return [f"{n:,} more"] if n > 0 else []


def _node_box(
    model: Model | MeanModel, parent: int, depth: int, branch: Branch | None, n_splits: int, expanded: bool
) -> Box:
    node, title = (0, "all rows") if branch is None else (branch.node, str(branch))
    tallies = model.structure.class_weights(node, model.n_classes or 2)
    if isinstance(model, Model):
        (shown, answer), size = class_leaf(model, model.winner(tallies), tallies), show_number(tallies.sum())
    else:
        shown, answer = mean_leaf(model.answers[node, 0], tallies[0])
        size = f"{show_number(tallies[0])}, mean {show_number(tallies[1] / tallies[0])}"
    if not n_splits:
        return Box(parent, depth, "leaf", f"{title}: {shown}", answer)
    hidden = "" if expanded else f", {counted(n_splits, 'split')}"
    return Box(parent, depth, "node", f"{title} ({size}{hidden})")


def outline_tree(tree: Model | MeanModel, leaf: Callable[[int], tuple[str, float]]) -> list[Box]:
    """A single tree, whole. `leaf(node)` gives a leaf's text and answer."""
    boxes: list[Box] = []
    pending = [(-1, 0, "all rows")]
    while pending:
        parent, node, title = pending.pop()
        depth = boxes[parent].depth + 1 if boxes else 0
        if splits := tree.structure.splits_of(node):
            pending += [(len(boxes), b.node, str(b)) for b in reversed(branches(splits[0], tree.schema))]
            boxes.append(Box(parent, depth, "node", title))
        else:
            shown, answer = leaf(node)
            boxes.append(Box(parent, depth, "leaf", f"{title}: {shown}", answer))
    return boxes


def class_leaf(model: Model, label: int, weights: np.ndarray) -> tuple[str, float]:
    total = weights.sum()
    figures = f"{show_share(weights[label] / total)} of {show_number(total)}" if total else "no rows"
    return f"{show_value(model.classes[label])} ({figures})", label


def mean_leaf(mean: float, weight: float) -> tuple[str, float]:
    return f"{show_number(mean)} ({show_number(weight)} {'row' if weight == 1 else 'rows'})", float(mean)
