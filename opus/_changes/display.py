"""A change and its causes in words and figures, for a terminal, a notebook, the report and the plot."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from opus._changes.cause import Cause, CauseList
from opus._output.report import EstimateRow, EstimateTable
from opus._output.text import clauses, show_number, show_p_value, show_share, show_value
from opus._util.text import counted
from opus.data.values import name_text

FIELDS = (
    *("cause", "kind", "contribution", "p_value"),
    *(f"{figure}_{period}" for figure in ("n_rows", "size", "rate") for period in ("before", "after")),
)


def record(cause: Cause) -> dict[str, Any]:
    """A row of `to_frame`."""
    figures = cause.contribution, cause.p_value, *cause.n_rows, *cause.sizes, *cause.rates
    return dict(zip(FIELDS, (str(cause), cause.kind, *figures), strict=True))


def measure(found: CauseList) -> str:
    """Such as "rate of churn = yes"."""
    spec = found._spec
    if spec.per is not None:
        return f"ratio of {spec.label} to {name_text(spec.per)}"
    if spec.is_rate:
        return f"rate of {spec.label}" + f" = {show_value(spec.target)}" * (spec.target is not True)
    return f"{'sum' if spec.total else 'mean'} of {spec.label}"


def _scale(found: CauseList) -> float:
    """The largest step of the waterfall."""
    return max(map(abs, [found.change, *(cause.contribution for cause in found)]))


def show_level(found: CauseList, value: float, sign: str = "") -> str:
    """To three digits of the largest step, or two in points, unless that step is next to nothing."""
    points = found._spec.is_rate
    scale = max(_scale(found) or abs(found.before), 1e-4 * abs(found.before)) * (100 if points else 1) or 1
    decimals = max(2 - points - math.floor(math.log10(scale)), int(points))
    if decimals > 9 or scale > 1e15:
        return f"{value:{sign}.4g}" if not points else f"{100 * value:{sign}.4g}" + "%" * (not sign)
    return f"{value * (100 if points else 1):{sign}z,.{decimals}f}" + "%" * (points and not sign)


def _has_shares(found: CauseList) -> bool:
    """Shares of a change mean little if it is chance, or what is left of larger parts that cancel."""
    parts = sum(abs(cause.contribution) for cause in found) + abs(found.rest)
    return found._method.is_beyond_chance and parts < 3 * abs(found.change)


def headline(found: CauseList) -> str:
    before, after = show_level(found, found.before), show_level(found, found.after)
    step = show_level(found, found.change, "+") + " points" * found._spec.is_rate
    moved = f"{'rose' if found.change > 0 else 'fell'} from {before} to {after} ({step})"
    fact = f"The {measure(found)} {f'stayed at {after}' if before == after else moved}."
    if found._method.stop_reason == "time_limit":
        return f"Time ran out {f'after {_causes(found)}' if found else 'before a cause was found'}. {fact}"
    return f"{fact} {_verdict(found)}"


def _causes(found: CauseList) -> str:
    return counted(len(found), "cause")


def _verdict(found: CauseList) -> str:
    method, amounts = found._method, [cause.contribution for cause in found]
    if not found:
        if method.stop_reason:
            return "The search reached its limit of work before a cause was found."
        if method.is_beyond_chance:
            return "It changed everywhere alike: no cause stands out."
        return "That is nothing beyond chance, and no cause stands out."
    subject, s = _causes(found), "s" * (len(found) == 1)
    share = sum(amounts) / found.change if _has_shares(found) else math.nan
    if 0 < share < 1.2:
        return f"{subject} explain{s} {f'{share:.0%}' if share < 0.995 else 'all'} of it."
    if share > 1:
        return f"{subject} explain{s} more than all of it: the other rows moved the other way."
    if min(amounts) < 0 < max(amounts):
        return f"{subject} pull in opposite directions."
    step = show_level(found, sum(amounts), "+") + " points" * found._spec.is_rate
    offset = ", and the other rows the other way" * (sum(amounts) * found.rest < 0)
    return f"{subject} moved it by {step}{offset}."


def _kind(cause: Cause) -> str:
    if cause.kind == "mix" and not all(cause.sizes):
        return "mix, new" if cause.sizes[1] else "mix, gone"
    return cause.kind


def columns(found: CauseList) -> dict[str, list[str]]:
    """The table's columns by heading, without the rules: a cell for each cause, and one for the rest."""
    spec, amounts = found._spec, [*(cause.contribution for cause in found), found.rest]
    table = {"#": [*map(str, range(1, len(found) + 1)), ""]}
    table["points" if found._spec.is_rate else "change"] = [show_level(found, x, "+") for x in amounts]
    if _has_shares(found):
        table["share"] = [f"{amount / found.change:z.0%}" for amount in amounts]
    table["kind"] = [*map(_kind, found), ""]

    def add(name: str, pairs: list[Any], show: Callable[[float], str]) -> None:
        cells = [(show(first), show(second)) for first, second in pairs]
        width = max((len(second) for _, second in cells), default=0)
        table[f"{name} before, after"] = [*(f"{first} -> {second:>{width}}" for first, second in cells), ""]

    def show_rate(rate: float) -> str:
        if not spec.is_rate:
            return show_number(rate)
        return f"{show_number(100 * rate, 2)}%" if 0 < rate < 0.01 else show_share(rate)

    if spec.total and found._method.is_cube:
        sums = [[n and n * rate for n, rate in zip(c.sizes, c.rates, strict=True)] for c in found]
        add("sum", sums, show_number)
    else:
        sizes, rates = [cause.sizes for cause in found], [cause.rates for cause in found]
        add(
            "rows" if spec.per is None else f"% of {name_text(spec.per)}",
            sizes,
            show_number if spec.total else show_share,
        )
        add("rate" if spec.is_rate else "mean" if spec.per is None else "ratio", rates, show_rate)
    table["p"] = [*(show_p_value(cause.p_value) for cause in found), ""]
    return table


def periods(found: CauseList) -> list[str]:
    """Such as "month = 5", for before and after."""
    return [f"{name_text(found._spec.column)} = {text}" for text in (found._spec.before, found._spec.after)]


def footer(found: CauseList) -> list[str]:
    method, kinds = found._method, {cause.kind for cause in found}
    sides = [f"{text} ({counted(n, 'row')})" for text, n in zip(periods(found), method.n_rows, strict=True)]
    lines = [f"Before: {sides[0]}. After: {sides[1]}."]
    meanings = {"rate": "such rows behave differently", "mix": "there are more or fewer such rows"}
    if found:
        lines.append(" ".join(f'"{kind}": {text}.' for kind, text in meanings.items() if kind in kinds))
        if len(kinds) < len(found):
            lines.append("A row that two causes of a kind cover contributes to the one with fewer rows.")
        lines.append("These are associations in the table, not proof of what made the change.")
    if method.is_cube:
        hidden = " A change in the number of rows behind a cell shows as one of rate." * found._spec.total
        lines.append(f"The table was read as a cube, with one row for each cell and period.{hidden}")
    if method.stop_reason:
        limit = "time limit" if method.stop_reason == "time_limit" else "limit of work"
        lines.append(f"The {limit} cut the search short: there may be other causes, or better rules.")
    elif method.proved_length:
        length = counted(method.proved_length, "condition")
        longer = any(len(cause.conditions) > method.proved_length for cause in found)
        lines.append(
            f"Each search was exact over rules of up to {length}{'; longer ones extend those' * longer}."
        )
    else:
        lines.append("Rules were searched on a sample and tested on all rows, so none is proved the best.")
    if method.has_more:
        lines.append(f"There are more causes than top_k={len(found)}; they count among the other rows.")
    return lines + [f"Note: {note}" for note in found.notes]


def waterfall(found: CauseList) -> EstimateTable:
    amounts = [*(cause.contribution for cause in found), found.rest]
    levels = list(itertools.accumulate(amounts, initial=found.before))
    steps = list(itertools.pairwise(levels))
    rows = [
        EstimateRow(
            clauses(c.conditions), c.contribution, step, "up" if c.contribution > 0 else "down", _kind(c)
        )
        for c, step in zip(found, steps, strict=False)
    ]
    rows.append(EstimateRow(["all other rows" if found else "all rows"], found.rest, steps[-1], "rest", ""))
    # Bars from zero would leave small steps no room, and bars from elsewhere would mislead: those are marks.
    from_zero = max(levels) - min(levels) >= 0.15 * max(map(abs, levels))
    ends = [
        EstimateRow([text], level, (0 if from_zero else level, level), "level", show_level(found, level))
        for text, level in zip(periods(found), (found.before, found.after), strict=True)
    ]
    show, unit = partial(show_level, found, sign="+"), found._spec.is_rate
    words = headline(found), "cause", rows, columns(found), footer(found)
    return EstimateTable(*words, found.before, show, "%" if unit else "", from_zero, tuple(ends))
