"""Draws the measured ratios beside their targets."""

from pathlib import Path

from benchmarks.report import Ratio


def draw(ratios: list[Ratio], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 0.4 * len(ratios) + 1), layout="constrained")
    ax, places = figure.subplots(), range(len(ratios))
    colours = ["#2b6a99" if ratio.speedup >= ratio.target else "#c8552b" for ratio in ratios]
    ax.barh(places, [ratio.speedup for ratio in ratios], color=colours, height=0.6)
    ax.scatter(
        [ratio.target for ratio in ratios], places, marker="|", s=250, color="black", label="target", zorder=3
    )
    for place, ratio in enumerate(ratios):
        ax.text(1.08 * max(ratio.speedup, ratio.target), place, f"{ratio.speedup:.3g}x", va="center", size=9)
    ax.set_yticks(places, [f"{ratio.work}\nagainst {ratio.against}" for ratio in ratios], size=8)
    ax.set(
        xscale="log", xlim=(0.2, 2 * max(ratio.speedup for ratio in ratios)), ylim=(len(ratios) - 0.4, -0.6)
    )
    ax.set_xlabel("times as fast (orange: short of the target)")
    ax.legend(loc="lower right")
    figure.savefig(path, dpi=110)
