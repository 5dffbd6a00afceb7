"""Rules with an interval or a waterfall's step each: for a terminal, a notebook, a report and matplotlib."""

import math
import os
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from opus._output.html import render
from opus._output.plots import literal, new_axes
from opus._output.text import beside_rules, show_number
from opus._util.files import atomic_write
from opus._util.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PATCH = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
COLOURS = {"up": "#1f6fb2", "down": "#c8581b", "rest": "#858585", "level": "#4d5966"}


class EstimateRow(NamedTuple):
    clauses: list[str]
    estimate: float
    interval: tuple[float, float]  # in a waterfall, where the step starts and ends
    direction: str  # a key of COLOURS
    remark: str  # at the right of the plot


@dataclass(frozen=True)
class EstimateTable:
    """The last row stands for all the rows that no rule covers. Alone, it makes no table."""

    headline: str
    subject: str  # the heading of the rules
    rows: list[EstimateRow]
    columns: dict[str, list[str]]  # the figures by heading, "#" first
    footer: list[str]
    baseline: float
    show: Callable[[float], str]  # an estimate
    unit: Literal["", "%", "points"]  # with the last two, the axis is in hundredths
    from_zero: bool
    ends: tuple[EstimateRow, ...] = ()  # A waterfall has these two, for its levels before and after.

    def text(self) -> str:
        table = beside_rules(self.columns, [row.clauses for row in self.rows], self.subject)
        return "\n".join([self.headline, *(["", table, ""] if self.rows[:-1] else []), *self.footer])

    def html(self, template: str = "notebook.html.jinja", **more: Any) -> str:
        low, high, ticks = self._axis()

        def place(value: float) -> str:
            """Across the chart, with a margin for the labels at its ends."""
            share = 0 if math.isnan(value) else (value - low) / (high - low)
            return f"{8 + 84 * min(max(share, -0.09), 1.09):.1f}%"

        chart = {"ticks": ticks, "place": place, "colours": COLOURS}
        return render(template, **vars(self), **chart, **more, version=__version__)

    def report(self, path: str | os.PathLike[str], template: str, **more: Any) -> None:
        """One file that needs no other. `template` extends report.html.jinja, and may read `more`."""
        text = self.html(template, **more)
        with atomic_write(path) as stream:
            stream.write(text)

    def plot(self, ax: "Axes | None") -> "Axes":
        *rules, rest = self.rows
        labels = [f"#{i}   {_lines(row.clauses)}" for i, row in enumerate(rules, 1)]
        labels.append(_lines(rest.clauses) if rules else "all rows")
        if self.ends:
            labels = [_lines(self.ends[0].clauses), *labels, _lines(self.ends[1].clauses)]
        if ax is None:
            n_lines = max(text.count("\n") + 1 for text in labels)
            ax = new_axes((9.0, 1.5 + len(labels) * (0.27 + 0.16 * n_lines)))
        (self._draw_steps if self.ends else self._draw_intervals)(ax)
        beside: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center", "color": "0.35"}
        for y, row in enumerate(self.rows, bool(self.ends)):
            ax.text(1.01, y, row.remark, size="small", **beside)
        low, high, ticks = self._axis()
        ax.set_xticks(list(ticks), ticks.values())
        ax.set_xlim(low - (high - low) / 20, high + (high - low) / (7 if self.ends else 20))
        ax.set_yticks(range(len(labels)), map(literal, labels), size="small")
        ax.set_ylim(len(labels) - 0.5, -0.7)
        ax.tick_params(axis="y", length=0)
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.grid(axis="x", color="0.92")
        ax.set_axisbelow(True)
        ax.set_title(literal(textwrap.fill(self.headline, 84)), size="medium", weight="bold", loc="right")
        return ax

    def _draw_intervals(self, ax: "Axes") -> None:
        above: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "bbox": _PATCH}
        for y, row in enumerate(self.rows):
            ax.plot(row.interval, (y, y), color=COLOURS[row.direction], linewidth=2.5, solid_capstyle="butt")
            ax.plot(row.estimate, y, "o", color=COLOURS[row.direction], markersize=6)
            ax.annotate(self.show(row.estimate), (row.estimate, y), (0, 7), size="small", **above)
        ax.axvline(self.baseline, color="0.5", linestyle="--", linewidth=1, zorder=1)
        unit = "points, " * (self.unit == "points")
        ax.set_xlabel(f"estimate and 95% interval ({unit}dashed: overall)", size="small")

    def _draw_steps(self, ax: "Axes") -> None:
        right: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": "small"}
        for y, row in enumerate([self.ends[0], *self.rows, self.ends[1]]):
            (start, end), colour = row.interval, COLOURS[row.direction]
            ax.barh(y, end - start, 0.6, start, color=colour, edgecolor=colour, linewidth=1 + (start == end))
            text = row.remark if row.direction == "level" else self.show(row.estimate)
            ax.annotate(text, (max(start, end), y), (5, 0), **right)
            if y <= len(self.rows):
                ax.plot((end, end), (y + 0.3, y + 0.7), color="0.5", linewidth=1)

    def _axis(self) -> tuple[float, float, dict[float, str]]:
        """The ends of an axis for every interval and the baseline, and the text of each tick."""
        values = [self.baseline, *(value for row in self.rows for value in row.interval)]
        values += [row.estimate for row in self.ends or self.rows]
        values = [value for value in values if math.isfinite(value)] + [0.0] * self.from_zero
        low, high = min(values), max(values)
        high = high if high > low else low + (abs(low) or 1)
        rough = (high - low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough)
        ticks = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if not self.unit:
            return low, high, {tick: show_number(tick, 8) for tick in ticks}
        return low, high, {tick: show_number(100 * tick) + "%" * (self.unit == "%") for tick in ticks}


def _lines(clauses: list[str]) -> str:
    return "\nand ".join(textwrap.fill(part, 56, max_lines=2, placeholder=" ...") for part in clauses)
