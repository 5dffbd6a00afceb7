"""Segments in words and figures, the same for a terminal, a notebook, the report and the plot."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from opus._output.report import EstimateRow, EstimateTable
from opus._output.text import clauses, show_number, show_p_value, show_share, show_value
from opus._segments.segment import Segment, SegmentList
from opus._util.text import counted
from opus.data.values import name_text

_SIDES = {"up": "above", "down": "below", "both": "above or below"}


def measure(found: SegmentList) -> str:
    """Such as "rate of churn = yes"."""
    spec = found._spec
    if spec.target is None:
        name = f"mean {spec.label}"
    else:
        name = f"rate of {spec.label} = {show_value(spec.target)}"
    if spec.between is None:
        return name
    column, first, second = spec.between
    return f"difference in {name} ({name_text(column)}: {show_value(second)} minus {show_value(first)})"


def _decimals(found: SegmentList) -> int:
    """Enough to show the narrowest interval's width to two digits."""
    widths = [high - low for low, high in (segment.interval for segment in (*found, found.rest))]
    return 1 - math.floor(math.log10(min((width for width in widths if 0 < width < math.inf), default=1e300)))


def show_level(found: SegmentList, value: float) -> str:
    if not value or not math.isfinite(value):
        return show_number(value) if found._spec.target is None else show_share(value)
    if found._spec.target is None:
        return show_number(value, min(max(3, _decimals(found) + math.ceil(math.log10(abs(value)))), 15))
    return show_share(value) if value >= 0.01 else f"{show_number(100 * value, 2)}%"


def show_gap(found: SegmentList, value: float) -> str:
    """A difference; of rates, in percentage points."""
    if found._spec.target is None or not math.isfinite(value):
        return "+" * (value > 0) + show_number(value, 3)
    return f"{100 * value:+.{max(_decimals(found) - 2, 1)}f} pts"


def show_estimate(found: SegmentList, value: float) -> str:
    return (show_level if found._spec.between is None else show_gap)(found, value)


def headline(found: SegmentList) -> str:
    side, overall = _SIDES[found._settings.direction], show_estimate(found, found.baseline)
    subject, what = counted(len(found), "segment"), measure(found)
    if found._method.test == "evaluated":
        return f"{subject} on other rows, where the {what} is {overall} overall"
    method, figure = found._method, f"the {what} is {show_estimate(found, found._method.overall)} overall."
    if found:
        subject = "Time ran out after " * method.timed_out + subject
        return f"{subject} where the {what} is {side} the overall {overall}"
    if method.timed_out or not method.proved:
        cause = "Time ran out" if method.timed_out else "The search reached its limit of work"
        return f"{cause} before a segment was found: {figure}"
    return f"No segment stands out: {figure}"


def columns(found: SegmentList) -> dict[str, list[str]]:
    """The table's columns by heading, without the rules: a cell for each segment, and one for the rest."""
    spec, settings = found._spec, found._settings
    is_rate = spec.target is not None

    def interval(segment: Segment) -> str:
        low, high = (show_estimate(found, end) for end in segment.interval)
        if is_rate and spec.between is None:
            return f"{low.removesuffix('%')}-{high}"
        return f"{low.removesuffix(' pts')} to {high.removesuffix(' pts')}"

    def group(index: int) -> Callable[[Segment], str]:
        return lambda s: f"{show_level(found, s.groups[index].estimate)} of {s.groups[index].n_rows:,}"

    shown: dict[str, Callable[[Segment], str]] = {"size": lambda segment: show_share(segment.size)}
    if spec.between is not None:
        for index, value in enumerate(spec.between[1:]):
            column = "" if isinstance(value, str) else f"{name_text(spec.between[0])} = "
            shown[f"in {column}{show_value(value)}"] = group(index)
    name = "difference" if spec.between else "rate" if is_rate else "mean"
    shown |= {name: lambda segment: show_estimate(found, segment.estimate), "95% CI": interval}
    if is_rate and spec.between is None:
        shown["lift"] = lambda segment: "-" if math.isnan(segment.lift) else f"{segment.lift:.2f}"
    shown["p"] = lambda segment: show_p_value(segment.p_value)
    if found._method.test == "holdout" and not all(math.isnan(s.observed) for s in found):
        shown["all rows"] = lambda segment: show_estimate(found, segment.observed)
    if settings.min_rate is not None or settings.max_size is not None:
        shown["cum. size"] = lambda segment: show_share(segment.cumulative_size)
        if name == "rate":
            shown["cum. precision"] = lambda segment: show_share(segment.cumulative_precision)
            shown["cum. recall"] = lambda segment: show_share(segment.cumulative_recall)
    table = {"#": [*map(str, range(1, len(found) + 1)), ""]}
    for heading, show in shown.items():
        is_blank = heading == "p" or heading.startswith("cum. ")
        table[heading] = [*map(show, found), "" if is_blank else show(found.rest)]
    return table


def footer(found: SegmentList) -> list[str]:
    method, lines = found._method, []
    rows, tested = f"{method.n_rows:,} rows", f"{method.n_tested:,}"
    groups = f", in {counted(method.n_groups, 'group')}," * bool(method.n_groups)
    whole = '"size" and "all rows" are' if "all rows" in columns(found) else "Sizes are"
    sources = {
        "holdout": f"{whole} of {rows}; "
        f"the other figures are from {tested}{groups} that the search never saw.",
        "evaluated": f"Sizes are of {rows}; the other figures are from the {tested}{groups} that count.",
        "permutation": "No rows were held out: estimates flatter, and intervals are widened for the search.",
    }
    if found:
        lines += ["A row belongs to the first segment that covers it.", sources[method.test]]
    if method.test != "evaluated" and (reason := _stop(found)):
        lines.append(reason)
    return lines + [f"Note: {note}" for note in found.notes]


def _stop(found: SegmentList) -> str:
    settings, method = found._settings, found._method
    floor = "" if settings.min_rate is None else f"min_rate={settings.min_rate:g}"
    budget = "" if settings.max_size is None else f"max_size={settings.max_size:g}"
    limits = " and ".join(filter(None, [floor, budget]))
    candidate = "The next candidate" if found else "The best candidate"
    where = "the permutation test" if method.test == "permutation" else "its test on the held-out rows"
    if method.stop == "search" and not method.proved:
        return "A higher time_limit may find more." if found else "A higher time_limit may find one."
    return {
        "top_k": f"There may be more than top_k={settings.top_k}." if settings.top_k > 1 else "",
        "max_size": f"What is left of {budget} is too little for another.",
        "time_limit": "The time limit ended the search.",
        "search": f"No {'other ' * bool(found)}rule of up to {counted(settings.max_length, 'condition')} "
        f"{f'meets {limits} and ' * bool(limits)}stands out from chance.",
        "test": f"{candidate} failed {where}.",
        "min_rate": f"{candidate} fell short of {floor} on the held-out rows.",
    }[method.stop]


def estimate_table(found: SegmentList) -> EstimateTable:
    rows = [
        EstimateRow(
            clauses(s.conditions), s.estimate, s.interval, s.direction, f"{show_share(s.size)} of rows"
        )
        for s in (*found, found.rest)
    ]
    rows[-1] = rows[-1]._replace(clauses=[str(found.rest)], direction="rest")
    is_rate, is_gap = found._spec.target is not None, found._spec.between is not None
    return EstimateTable(
        headline(found),
        "segment",
        rows,
        columns(found),
        footer(found),
        found.baseline,
        partial(show_estimate, found),
        unit=("points" if is_gap else "%") if is_rate else "",
        from_zero=is_rate or is_gap,
    )


def record(found: SegmentList, segment: Segment) -> dict[str, Any]:
    """A row of `to_frame`."""
    cells = {"segment": str(segment)}
    cells |= {name: getattr(segment, name) for name in ("size", "n_rows", "estimate", "baseline")}
    figures = dict(zip(("ci_low", "ci_high"), segment.interval, strict=True))
    for order, group in zip(("first", "second"), segment.groups, strict=False):
        figures |= {f"{order}_rows": group.n_rows, f"{order}_estimate": group.estimate}
    names = ["p_value", "n_tested", "cumulative_size"]
    if found._spec.between is None:
        names = ["lift", *names]
        if found._spec.target is not None:
            names += ["cumulative_precision", "cumulative_recall"]
    return {**cells, **figures, **{name: getattr(segment, name) for name in [*names, "observed"]}}
