"""Pictures of a search: its rules in coverage space, and its progress."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opus._output.plots import literal, new_axes
from opus._output.text import describe, show_value
from opus.rules import Rule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LISTED = 12
_MARKERS = "osD^vph"
_SIDES = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (1, 0), (0, -1), (-1, 0)])


def plot_rules(rules: Sequence[Rule], ax: "Axes | None" = None) -> "Axes":
    """Draw numbered rules in coverage space, or by size and mean. A new figure also lists them."""
    own_figure = ax is None
    if ax is None:
        ax = new_axes((7.5, 4.5 + 0.17 * min(len(rules), _MAX_LISTED)))
    if not rules:
        ax.text(0.5, 0.5, "No rules", ha="center", va="center", transform=ax.transAxes)
        return ax

    targets = list(dict.fromkeys(rule.target for rule in rules))
    if rules[0].mean is not None:
        points = _mean_space(ax, rules)
    else:
        points = _coverage_space(ax, rules, as_shares=len(targets) > 1)
    for i, target in enumerate(targets):
        x, y = zip(*(p for p, rule in zip(points, rules, strict=True) if rule.target == target), strict=True)
        label = "rules" if target is None else literal(f"class {show_value(target)}")
        marker = _MARKERS[i % len(_MARKERS)]
        ax.scatter(x, y, color=f"C{i % 10}", marker=marker, label=label, zorder=3, clip_on=False, alpha=0.85)
    _number_points(ax, points[:_MAX_LISTED])
    ax.legend(loc="best", fontsize="small", ncols=1 + len(targets) // 10)
    if own_figure:
        _list_rules(ax, rules)
    return ax


def plot_progress(
    history: Sequence[Sequence[float]], objective: str, title: str, ax: "Axes | None"
) -> "Axes":
    """Draw the best value and the upper bound as they close in, for each of a result's searches in turn."""
    if ax is None:
        ax = new_axes()
    steps = np.array(history, dtype=float)
    steps[~np.isfinite(steps)] = np.nan
    seconds, best, bound = steps.T
    unit, time = ("seconds", seconds) if seconds[-1] >= 1 else ("milliseconds", seconds * 1000)

    ax.fill_between(time, best, bound, step="post", color="0.92", label="gap")
    ax.step(time, bound, where="post", color="C1", marker="o", markevery=[-1], label="upper bound")
    ax.step(time, best, where="post", color="C0", marker=".", markevery=[-1], label="best rule")
    ax.set_xlim(left=0)
    ax.set(xlabel=unit, ylabel=literal(objective))
    ax.set_title(textwrap.fill(title, 70), fontsize="medium")
    ax.legend(loc="best", fontsize="small")
    return ax


def _coverage_space(ax: "Axes", rules: Sequence[Rule], as_shares: bool) -> list[tuple[float, float]]:
    """Set the axes up and return each rule's point. Classes differ in size, so several need shares."""
    if as_shares:
        width = height = 100.0
        points = [(100 * r.neg / (r.total_neg or 1), 100 * r.pos / (r.total_pos or 1)) for r in rules]
    else:
        width, height = rules[0].total_neg or 1, rules[0].total_pos or 1
        points = [(rule.neg, rule.pos) for rule in rules]
    unit = " (%)" if as_shares else ""
    ax.plot([0, width], [0, height], color="0.6", linestyle="--", linewidth=1, label="chance")
    ax.set(xlabel=f"negatives covered{unit}", ylabel=f"positives covered{unit}")
    across, up = zip(*points, strict=True)
    # Rules without negatives are seen against a tenth of the chance line's run.
    ax.set(xlim=(0, _reach([*across, max(up) * width / height / 10], width)), ylim=(0, _reach(up, height)))
    ax.set_title("Coverage space: better rules lie to the top left", fontsize="medium", pad=16)
    return points


def _mean_space(ax: "Axes", rules: Sequence[Rule]) -> list[tuple[float, float]]:
    sizes = [rule.pos for rule in rules]
    if rules[0]._has_interval:
        low, high = np.array([rule.confidence_interval() for rule in rules]).T
        ax.vlines(sizes, low, high, color="C0", linewidth=1, alpha=0.5, label="95% interval")
    ax.axhline(rules[0].overall_mean or 0.0, color="0.6", linestyle="--", linewidth=1, label="overall mean")
    ax.set(xlabel="rows covered", ylabel="mean of the target", xlim=(0, _reach(sizes, rules[0].total_pos)))
    ax.set_title("Mean against size", fontsize="medium")
    return [(rule.pos, rule.mean or 0.0) for rule in rules]


def _number_points(ax: "Axes", points: Sequence[tuple[float, float]]) -> None:
    """Write each rule's number at the nearest free place, with a line to its point."""
    numbers: dict[tuple[float, float], list[str]] = {}
    for number, point in enumerate(points, 1):
        numbers.setdefault(point, []).append(str(number))
    ax.get_ylim()  # settles the limits
    in_points = ax.transData + ax.figure.dpi_scale_trans.inverted()
    places = 72 * in_points.transform(list(numbers))
    low, high = 72 * ax.figure.dpi_scale_trans.inverted().transform(ax.bbox.get_points())
    taken = [(place, np.array([4.0, 4.0])) for place in places]  # centres, and half sizes
    for (point, group), place in zip(numbers.items(), places, strict=True):
        text = ", ".join(group)
        half = np.array([2 + 2.6 * len(text), 6])
        offsets = [side * (half + reach) for reach in range(7, 70, 10) for side in _SIDES]
        free = (
            offset
            for offset in offsets
            if (low <= place + offset - half).all()
            and (place + offset + half <= high).all()
            and all((abs(place + offset - centre) >= half + other).any() for centre, other in taken)
        )
        offset = next(free, offsets[0])
        taken.append((place + offset, half))
        line = {"arrowstyle": "-", "color": "0.5", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small", "arrowprops": line}
        ax.annotate(text, point, xytext=offset, textcoords="offset points", **style)


def _reach(values: Sequence[float], total: float) -> float:
    """An axis goes only as far as the rules need, so that small ones are not lost in a corner."""
    return min(total, 1.4 * max(values)) or total


def _list_rules(ax: "Axes", rules: Sequence[Rule]) -> None:
    lines = [f"{i}. {describe(rule.conditions)}" for i, rule in enumerate(rules[:_MAX_LISTED], 1)]
    lines = [literal(line if len(line) <= 105 else f"{line[:102]}...") for line in lines]
    if len(rules) > _MAX_LISTED:
        lines.append(f"and {len(rules) - _MAX_LISTED:,} more")
    ax.annotate(
        "\n".join(lines),
        (0, 0),
        xycoords="axes fraction",
        xytext=(0, -42),
        textcoords="offset points",
        va="top",
        fontsize="small",
    )
