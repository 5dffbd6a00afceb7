"""A search's result as a table, for a terminal and for a notebook."""

import math
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence

from opus._output.html import table_html
from opus._output.protocols import ResultLike, RuleLike
from opus._output.text import clauses, describe, show_number, show_share, show_value
from opus._util.text import aligned, counted
from opus.data.targets import ClassTarget, MeanTarget

_STOPS = {
    "time_limit": "stopped at the time limit",
    "max_states": "stopped at the limit on states",
    "memory_limit": "stopped at the memory limit",
    "interrupted": "was interrupted",
}
_MIN_RULE_WIDTH = 40


def result_text(result: ResultLike) -> str:
    rules = [clauses(rule.conditions) for rule in result.rules]
    table = ["", beside_rules(_figures(result.rules), rules, "rule"), ""] if rules else []
    return "\n".join([_headline(result), *table, *_footer(result)])


def result_html(result: ResultLike) -> str:
    figures, texts = _figures(result.rules), [describe(rule.conditions) for rule in result.rules]
    columns = {"#": figures.pop("#"), "rule": texts, **figures}
    rows = list(zip(*columns.values(), strict=True))
    return table_html(
        list(columns), rows, title=_headline(result), footer=_footer(result), left=("rule", "class")
    )


def beside_rules(columns: Mapping[str, Sequence[str]], rules: Sequence[Sequence[str]], heading: str) -> str:
    """One line per rule, figures first. On a terminal, long rules break between their clauses."""
    table = [list(columns), *zip(*columns.values(), strict=True)]
    lines = aligned(table, left=[1] if "class" in columns else [])
    header, *rows = (line.ljust(len(lines[0]) + 2) for line in lines)

    screen = shutil.get_terminal_size().columns if sys.stdout and sys.stdout.isatty() else sys.maxsize
    beside = screen - len(header) >= _MIN_RULE_WIDTH
    indent = " " * (len(header) if beside else 4)
    lines = [header + heading if beside else header.rstrip()]
    for row, rule in zip(rows, rules, strict=True):
        text = f"\n{indent}".join(_wrap(rule, screen - len(indent)))
        lines.append(row + text if beside else f"{row.rstrip()}\n{indent}{text}")
    return "\n".join(lines)


def _wrap(parts: Sequence[str], width: int) -> list[str]:
    lines = [parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(f" and {part}") <= width:
            lines[-1] += f" and {part}"
        else:
            lines.append(f"and {part}")
    return lines


def _interval(rule: RuleLike) -> str:
    if rule.mean is not None:
        return " to ".join(map(show_number, rule.confidence_interval()))
    return "-".join(map(show_share, rule.confidence_interval())).replace("%-", "-")


_FIGURES: dict[str, Callable[[RuleLike], str]] = {
    "size": lambda rule: show_number(rule.pos),
    "pos": lambda rule: show_number(rule.pos),
    "neg": lambda rule: show_number(rule.neg),
    "coverage": lambda rule: show_share(rule.coverage),
    "precision": lambda rule: show_share(rule.precision),
    "mean": lambda rule: show_number(rule.mean),
    "95% CI": _interval,
    "recall": lambda rule: show_share(rule.recall),
    "lift": lambda rule: "-" if math.isnan(rule.lift) else f"{rule.lift:.2f}",
}


def _figures(rules: Sequence[RuleLike]) -> dict[str, list[str]]:
    """The table's columns by heading, all but the rule's text."""
    shown = {
        name: _FIGURES[name]
        for name in ((ClassTarget if rules[0].mean is None else MeanTarget).columns if rules else ())
        if name != "95% CI" or rules[0]._has_interval
    }
    if any(rule.p_value is not None for rule in rules):
        shown["p"] = lambda rule: show_number(rule.p_value, digits=2)

    columns = {"#": [str(i + 1) for i in range(len(rules))]}
    if _has_several_classes(rules):
        columns["class"] = [show_value(rule.target) for rule in rules]
    if not all(math.isnan(rule.value) for rule in rules):
        columns["value"] = [show_number(rule.value) for rule in rules]
    return columns | {name: [show(rule) for rule in rules] for name, show in shown.items()}


def _has_several_classes(rules: Sequence[RuleLike]) -> bool:
    return any(rule.target != rules[0].target for rule in rules)


def _headline(result: ResultLike) -> str:
    rules = result.rules
    if not rules and result.evaluated:
        return "No rule to evaluate."
    if not rules:
        return "No rule beats the empty cover." if result.optimal else "No rule was found before the stop."
    first, count = rules[0], "Best rule" if len(rules) == 1 else f"Best {len(rules):,} rules"
    start = f"{count}{'' if result.optimal else ' so far'} by {result.objective}"
    if result.evaluated:
        start = f"{counted(len(rules), 'rule')} evaluated"
    total = first.total_pos + first.total_neg
    size = f"{show_number(total)} {'rows' if first.effective_size is None else 'weighted rows'}"
    if first.mean is not None:
        return f"{start}, in {size} with mean {show_number(first.overall_mean)}"
    if _has_several_classes(rules):
        return f"{start}, in {size}"
    return f"{start} for class {show_value(first.target)} ({show_number(first.total_pos)} of {size})"


def _footer(result: ResultLike) -> list[str]:
    states, seconds = result.stats.states, result.stats.seconds
    elapsed = f"{show_number(seconds, 3)} s" if seconds >= 1 else f"{show_number(seconds * 1000, 3)} ms"
    lines = [verdict(result)]
    if result.evaluated:
        return lines
    proved = [str(i) for i, rule in enumerate(result.rules, 1) if rule.optimal]
    if proved and not result.optimal:
        is_run = len(proved) > 5 and proved[-1] == str(len(proved))
        numbers = f"1 to {len(proved):,}" if is_run else ", ".join(proved)
        lines.append(f"Settled before the stop: rule{'s' * (len(proved) > 1)} {numbers}.")
    lines.append(f"Examined {counted(states, 'state')} in {elapsed}.")
    if any(rule.p_value is not None for rule in result.rules):
        lines.append("The p-values are corrected for the search.")
    if result.rules:
        lines.append("These figures describe these rows; for conclusions beyond them, use segments.")
    return lines + [f"Note: {note}" for note in result.notes]


def verdict(result: ResultLike) -> str:
    if result.evaluated:
        return "These figures hold if the search had not seen the rows."
    limit = result.max_length
    length = "any length" if limit is None else f"up to {counted(limit, 'condition')}"
    scope = f"among rules of {length}{', for the cuts tried' if result.binned else ''}"
    if result.optimal and result.refined:
        return (
            f"Proved: no rule of {length} on the cuts tried is better. "
            "Each threshold of the first is the best of all values, given its other conditions."
        )
    if result.optimal:
        return f"Proved optimal {scope}."
    stop = f"Not proved: the search {_STOPS.get(result.stop_reason or '', 'stopped early')}."
    if result.proved_length:
        stop += f" It has proved up to {counted(result.proved_length, 'condition')}."
    if not math.isfinite(result.upper_bound):
        return f"{stop} No upper bound is known."
    return f"{stop} Upper bound: {show_number(result.upper_bound, round_up=True)} {scope}."
