"""Segments in words and figures, the same for a terminal, a notebook, the report and the plot."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opus._output.tables import beside_rules
from opus._output.text import clauses, show_number, show_share, show_value
from opus._segments.figures import Segment
from opus._util.text import counted
from opus.data.values import name_text

if TYPE_CHECKING:
    from opus._segments.found import Segments

_SIDES = {"up": "above", "down": "below", "both": "above or below"}


def measure(found: "Segments") -> str:
    """Such as "rate of churn = yes"."""
    question = found._question
    if question.target is None:
        name = f"mean {question.label}"
    else:
        name = f"rate of {question.label} = {show_value(question.target)}"
    if question.between is None:
        return name
    column, first, second = question.between
    return f"difference in {name} ({name_text(column)}: {show_value(second)} minus {show_value(first)})"


def _decimals(found: "Segments") -> int:
    """Enough to show the narrowest interval's width to two digits."""
    widths = [high - low for low, high in (segment.interval for segment in (*found, found.rest))]
    return 1 - math.floor(math.log10(min((width for width in widths if 0 < width < math.inf), default=1e300)))


def show_level(found: "Segments", value: float) -> str:
    if not value or not math.isfinite(value):
        return show_number(value) if found._question.target is None else show_share(value)
    if found._question.target is None:
        return show_number(value, min(max(3, _decimals(found) + math.ceil(math.log10(abs(value)))), 15))
    return show_share(value) if value >= 0.01 else f"{show_number(100 * value, 2)}%"


def show_gap(found: "Segments", value: float) -> str:
    """A difference; of rates, in percentage points."""
    if found._question.target is None or not math.isfinite(value):
        return "+" * (value > 0) + show_number(value, 3)
    return f"{100 * value:+.{max(_decimals(found) - 2, 1)}f} pts"


def show_estimate(found: "Segments", value: float) -> str:
    return (show_level if found._question.between is None else show_gap)(found, value)


def headline(found: "Segments") -> str:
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


def columns(found: "Segments") -> dict[str, list[str]]:
    """The table's columns by heading, without the rules: a cell for each segment, and one for the rest."""
    question, settings = found._question, found._settings
    is_rate = question.target is not None

    def interval(segment: Segment) -> str:
        low, high = (show_estimate(found, end) for end in segment.interval)
        if is_rate and question.between is None:
            return f"{low.removesuffix('%')}-{high}"
        return f"{low.removesuffix(' pts')} to {high.removesuffix(' pts')}"

    def group(index: int) -> Callable[[Segment], str]:
        return lambda s: f"{show_level(found, s.groups[index].estimate)} of {s.groups[index].n_rows:,}"

    shown: dict[str, Callable[[Segment], str]] = {"size": lambda segment: show_share(segment.size)}
    if question.between is not None:
        for index, value in enumerate(question.between[1:]):
            column = "" if isinstance(value, str) else f"{name_text(question.between[0])} = "
            shown[f"in {column}{show_value(value)}"] = group(index)
    name = "difference" if question.between else "rate" if is_rate else "mean"
    shown |= {name: lambda segment: show_estimate(found, segment.estimate), "95% CI": interval}
    if is_rate and question.between is None:
        shown["lift"] = lambda segment: "-" if math.isnan(segment.lift) else f"{segment.lift:.2f}"
    shown["p"] = lambda segment: "<0.001" if segment.p_value < 0.001 else f"{segment.p_value:.3f}"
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


def footer(found: "Segments") -> list[str]:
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


def _stop(found: "Segments") -> str:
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


def text(found: "Segments") -> str:
    rules = [*(clauses(segment.conditions) for segment in found), [str(found.rest)]]
    table = ["", beside_rules(columns(found), rules, "segment"), ""] if found else []
    return "\n".join([headline(found), *table, *footer(found)])


def record(found: "Segments", segment: Segment) -> dict[str, Any]:
    """A row of `to_frame`."""
    cells = {"segment": str(segment)}
    cells |= {name: getattr(segment, name) for name in ("size", "n_rows", "estimate", "baseline")}
    figures = dict(zip(("ci_low", "ci_high"), segment.interval, strict=True))
    for order, group in zip(("first", "second"), segment.groups, strict=False):
        figures |= {f"{order}_rows": group.n_rows, f"{order}_estimate": group.estimate}
    names = ["p_value", "n_tested", "cumulative_size"]
    if found._question.between is None:
        names = ["lift", *names]
        if found._question.target is not None:
            names += ["cumulative_precision", "cumulative_recall"]
    return {**cells, **figures, **{name: getattr(segment, name) for name in [*names, "observed"]}}
