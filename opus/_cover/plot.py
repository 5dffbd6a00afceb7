"""A Cover model as a picture: one bar per rule, for the training rows that it decides."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from opus._cover.model import RuleList
from opus._cover.text import reasons
from opus._output.plots import literal, new_axes
from opus._output.text import show_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 30


def plot_model(model: RuleList, ax: "Axes | None") -> "Axes":
    labels = [
        literal(f"{textwrap.fill(reason, 70, max_lines=2, placeholder=' ...')} \u2192 {show_value(label)}")
        for reason, label in zip(reasons(model), model.classes[model.labels], strict=True)
    ]
    counts = np.column_stack([model.right, model.decided.sum(axis=1) - model.right])
    if len(labels) > MOST_BARS:
        rest = slice(MOST_BARS - 2, -1)
        labels[rest] = [f"{len(labels[rest]):,} more rules"]
        counts = np.vstack([counts[: rest.start], counts[rest].sum(axis=0), counts[-1]])
    if ax is None:
        ax = new_axes((9.0, 1.4 + 0.33 * len(labels)))
    positions = np.arange(len(labels))
    ax.barh(positions, counts[:, 0], color="C0", label="right")
    ax.barh(positions, counts[:, 1], left=counts[:, 0], color="C1", label="wrong")
    ax.set_yticks(positions, labels, fontsize="small")
    ax.set(
        xlabel="training rows decided",
        xlim=(0, 1.05 * counts.sum(axis=1).max()),
        ylim=(len(labels) - 0.5, -0.5),
    )
    ax.set_title("Rules in the order in which they decide", fontsize="medium")
    ax.legend(loc="best", fontsize="small")
    return ax
