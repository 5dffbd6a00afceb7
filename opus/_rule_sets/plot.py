"""A rule set as a picture, with a bar for each rule."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from opus._output.plots import literal, new_axes
from opus._output.text import show_value
from opus._rule_sets.display import answers, score_names
from opus._rule_sets.model import CombinedRules

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 30


def plot(model: CombinedRules, ax: "Axes | None") -> "Axes":
    texts = [textwrap.fill(text, 70, max_lines=2, placeholder=" ...") for text in model.texts()]
    if model.is_sum:
        meaning = "points, for a slope at its far end" if any(model.slopes) else "points"
        if model.classes is not None and len(model.classes) == 2:
            meaning += f" (positive favours {show_value(model.classes[0 if model.scale else 1])})"
        return _values(model, texts[:-1], (model.values * model.spans[:, None])[:-1], meaning, ax)
    if model.classes is None:
        return _values(model, texts, model.values[:, None], "value", ax)
    texts = [f"{text} \u2192 {answer}" for text, answer in zip(texts, answers(model), strict=True)]
    if model.counts is None:
        if model.probabilities is None:
            raise ValueError("the rules have no figures to draw; evaluate(X, y) counts them")
        own = model.probabilities[np.arange(len(texts)), model.labels]
        return _values(model, texts, own[:, None], "probability of the rule's class", ax)
    return _decided(model, texts, np.column_stack([model.right, model.counts.sum(axis=1) - model.right]), ax)


def _decided(model: CombinedRules, texts: list[str], counts: np.ndarray, ax: "Axes | None") -> "Axes":
    if len(texts) > MOST_BARS:
        rest = slice(MOST_BARS - 2, -1)
        texts[rest] = [f"{len(texts[rest]):,} more rules"]
        counts = np.vstack([counts[: rest.start], counts[rest].sum(axis=0), counts[-1]])
    if ax is None:
        ax = new_axes((9.0, 1.4 + 0.33 * len(texts)))
    ax.barh(range(len(texts)), counts[:, 0], color="C0", label="right")
    ax.barh(range(len(texts)), counts[:, 1], left=counts[:, 0], color="C1", label="wrong")
    ax.set(xlabel="rows decided", xlim=(0, 1.05 * counts.sum(axis=1).max()))
    ax.legend(loc="best", fontsize="small")
    is_list = model.combine == "first"
    return _labelled(ax, texts, "Rules in the order in which they decide" if is_list else "Rules")


def _values(
    model: CombinedRules, texts: list[str], values: np.ndarray, meaning: str, ax: "Axes | None"
) -> "Axes":
    values = values[:MOST_BARS]
    if ax is None:
        ax = new_axes((9.0 + 0.1 * values.shape[1], 1.6 + 0.33 * len(values)))
    if values.shape[1] == 1 or not len(values):
        colors = ["C3" if (p < 0 if model.scale else p > 0) else "C0" for p in values[:, 0]]
        ax.barh(range(len(values)), values[:, 0], color=colors)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_xlabel(literal(meaning))
    else:
        limit, names = np.abs(values).max(), score_names(model)
        image = ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        ax.figure.colorbar(image, label=meaning)
        ax.set_xticks(range(len(names)), map(literal, names), rotation=90 * (sum(map(len, names)) > 30))
    heading = f"The first {MOST_BARS} of {len(model)} rules" if len(texts) > MOST_BARS else "Rules"
    return _labelled(ax, texts[:MOST_BARS], heading)


def _labelled(ax: "Axes", texts: list[str], heading: str) -> "Axes":
    ax.set_yticks(range(len(texts)), map(literal, texts), fontsize="small")
    ax.set_ylim(max(len(texts), 1) - 0.5, -0.5)
    ax.set_title(heading, fontsize="medium")
    return ax
