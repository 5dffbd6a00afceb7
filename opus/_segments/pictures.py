"""Each segment's estimate and interval against the baseline: in HTML, and with matplotlib."""

import math
import textwrap
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from opus._output.plots import literal, new_axes
from opus._output.text import clauses, show_number, show_share
from opus._segments import display
from opus._util.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.axes import Axes

    from opus._segments.found import Segments

_PATCH = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
COLOURS = {"up": "#1f6fb2", "down": "#c8581b", "rest": "#858585"}


def _scale(found: "Segments") -> tuple[float, float, list[float]]:
    """The ends of an axis for every interval and the baseline (for rates and gaps also 0), and its ticks."""
    values = [found.baseline, *(v for s in (*found, found.rest) for v in (s.estimate, *s.interval))]
    has_zero = found._question.target is not None or found._question.between is not None
    values = [value for value in values if math.isfinite(value)] + [0.0] * has_zero
    low, high = min(values), max(values)
    high = high if high > low else low + (abs(low) or 1)
    rough = (high - low) / 5
    unit = 10.0 ** math.floor(math.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    return low, high, [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _tick_text(found: "Segments", value: float) -> str:
    if found._question.target is None:
        return show_number(value, 8)
    return show_number(100 * value) + "%" * (found._question.between is None)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("opus._segments", "templates")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def page(template: str, found: "Segments", **more: Any) -> str:
    low, high, ticks = _scale(found)

    def place(value: float) -> str:
        """Across the chart, with a margin for the labels at its ends."""
        share = 0 if math.isnan(value) else (value - low) / (high - low)
        return f"{8 + 84 * min(max(share, -0.09), 1.09):.1f}%"

    wording = {name: getattr(display, name)(found) for name in ("headline", "measure", "columns", "footer")}
    return (
        _environment()
        .get_template(template)
        .render(
            found=found,
            question=found._question,
            settings=found._settings,
            method=found._method,
            ticks={place(tick): _tick_text(found, tick) for tick in ticks},
            place=place,
            colours=COLOURS,
            clauses=clauses,
            share=show_share,
            estimate=partial(display.show_estimate, found),
            gap=partial(display.show_gap, found),
            version=__version__,
            **wording,
            **more,
        )
    )


def plot(found: "Segments", ax: "Axes | None") -> "Axes":
    rows = [*found, found.rest]
    labels = [_label(f"#{i}   ", clauses(segment.conditions)) for i, segment in enumerate(found, 1)]
    labels.append(str(found.rest) if found else "all rows")
    if ax is None:
        ax = new_axes((9.0, 1.5 + len(rows) * (0.27 + 0.16 * max(text.count("\n") + 1 for text in labels))))
    for y, segment in enumerate(rows):
        colour = COLOURS["rest" if segment is found.rest else segment.direction]
        ax.plot(segment.interval, (y, y), color=colour, linewidth=2.5, solid_capstyle="butt")
        ax.plot(segment.estimate, y, "o", color=colour, markersize=6)
        figure = display.show_estimate(found, segment.estimate)
        ax.annotate(
            figure,
            (segment.estimate, y),
            (0, 7),
            textcoords="offset points",
            ha="center",
            size="small",
            bbox=_PATCH,
        )
        size = f"{show_share(segment.size)} of rows"
        ax.text(1.01, y, size, transform=ax.get_yaxis_transform(), va="center", size="small", color="0.35")
    ax.axvline(found.baseline, color="0.5", linestyle="--", linewidth=1, zorder=1)
    low, high, ticks = _scale(found)
    ax.set_xticks(ticks, [_tick_text(found, tick) for tick in ticks])
    ax.set_xlim(low - (high - low) / 20, high + (high - low) / 20)
    ax.set_yticks(range(len(rows)), map(literal, labels), size="small")
    ax.set_ylim(len(rows) - 0.5, -0.7)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)
    unit = "points, " * (found._question.between is not None and found._question.target is not None)
    ax.set_xlabel(f"estimate and 95% interval ({unit}dashed: overall)", size="small")
    ax.set_title(
        literal(textwrap.fill(display.headline(found), 84)), size="medium", weight="bold", loc="right"
    )
    return ax


def _label(number: str, parts: list[str]) -> str:
    """A line for each clause."""
    return number + "\nand ".join(textwrap.fill(part, 56, max_lines=2, placeholder=" ...") for part in parts)
