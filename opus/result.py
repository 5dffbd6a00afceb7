"""What a search returns."""

import json
import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from opus._output.html import table_html
from opus._output.records import json_value, with_conditions
from opus._output.sql import sql_case
from opus._output.text import beside_rules, clauses, describe, show_number, show_value
from opus._rule_sets import records, search_plots
from opus._rule_sets.figures import other_than
from opus._rule_sets.payload import read_rules, write_rules
from opus._util.text import counted
from opus.data.frames import with_outcome
from opus.data.values import plain_value, sort_key, value_from_json
from opus.modelfile import Stored
from opus.modelfile.annotated import read_record, write_value
from opus.modelfile.fields import Fields, plain
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_STOPS = {
    "time_limit": "stopped at the time limit",
    "max_states": "stopped at the limit on states",
    "memory_limit": "stopped at the memory limit",
    "interrupted": "was interrupted",
}


@dataclass(frozen=True)
class SearchStats:
    """The states examined, the seconds of the search alone, and what each pruning rule removed."""

    states: int
    seconds: float
    pruned: dict[str, int]


@dataclass(frozen=True, repr=False)
class SearchResult(Stored):
    """The rules that a search found, and what it proved about them. Print it for a table.

    Attributes
    ----------
    rules : list of Rule
        Best first; of several classes if every class was searched. Empty if nothing beats the empty cover.
    optimal : bool
        Whether the search ran to its proof.
    upper_bound : float
        No rule within the search's constraints has a higher value, less `condition_cost` for each condition.
    stop_reason : str or None
        None if the search finished, else "time_limit", "max_states", "memory_limit" or "interrupted".
    stats : SearchStats
    objective : str
        The name of what was maximised.
    notes : tuple of str
        What to know about the data, such as a column that was left out.
    history : tuple of (seconds, best value, upper bound)
        The search's progress.
    binned : bool
        Whether some possible cuts were left out, so that proof and bound hold for the cuts tried.
    max_length : int or None
        The length limit for which they hold.
    proved_length : int
        After a stop: no rule of up to this many conditions was missed. 0 if the search finished.
    evaluated : bool
        Whether the figures come from `evaluate`, and not from the rows that were searched.
    refined : bool
        Whether the best rule's thresholds were then moved to the best of all values, so that it may beat
        every rule on the cuts tried.
    classes : tuple
        Those of y; empty for a numeric target.
    condition_cost : float
        What each condition was charged. The rules' order, the proof, the bound and the history are net of
        it; a rule's `value` is not.
    """

    _kind = "search_result"

    rules: list[Rule]
    optimal: bool
    upper_bound: float
    stop_reason: str | None
    stats: SearchStats
    _: KW_ONLY
    objective: str
    notes: tuple[str, ...] = ()
    history: tuple[tuple[float, float, float], ...] = ()
    binned: bool = False
    max_length: int | None = None
    proved_length: int = 0
    evaluated: bool = False
    refined: bool = False
    classes: tuple[Any, ...] = ()
    condition_cost: float = 0.0

    @property
    def rule_set(self) -> RuleSet:
        """The rules as a list, in which the first that covers a row gives it its class or mean.

        Other rows get the overall mean, the other class ("not X" if there are several), or the largest one
        if the rules describe more than one. A single rule has probabilities; `refit` gives them to more.
        """
        if not self.rules:
            raise ValueError("the search found no rule, so it has no rule set")
        first, targets = self.rules[0], [rule.target for rule in self.rules]
        if first.mean is not None:
            return RuleSet(
                "first", (*self.rules,), np.array([*(r.mean for r in self.rules), first.overall_mean])
            )
        others = [label for label in self.classes if label not in map(plain_value, targets)]
        if len(set(targets)) > 1:
            default = max(self.rules, key=lambda rule: rule.total_pos).target
        else:
            default = others[0] if len(others) == 1 else other_than(first.target)
        is_binary = len(set(targets)) == 1 and len(others) != 1
        labels = (
            [default, first.target] if is_binary else sorted({*targets, default, *others}, key=_label_order)
        )
        dtype = None if all(isinstance(label, int | float) for label in labels) else object
        values, classes = np.array([*targets, default], dtype), np.array(labels, dtype)
        rule_set = RuleSet("first", (*self.rules,), values, classes=classes)
        if len(self.rules) > 1 or len(classes) > 2:
            return rule_set
        own = np.array([first.pos, first.total_pos - first.pos])
        sizes = own + np.array([first.neg, first.total_neg - first.neg])
        rates = np.divide(own, sizes, np.zeros(2), where=sizes > 0).clip(0, 1)[:, None]
        return replace(rule_set, probabilities=np.where(classes == first.target, rates, 1 - rates))

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> "SearchResult":
        """The same rules, in the same order, with every figure taken on other rows. See `Rule.evaluate`.

        Each rule counts all the rows that it covers, whether or not an earlier one covers them too.
        """
        with with_outcome(X, y, sample_weight, keep=True) as given:
            rules = [rule._evaluated(*given) for rule in self.rules]
        return replace(self, rules=rules, optimal=False, upper_bound=math.nan, evaluated=True)

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule, with its text and figures."""
        return records.to_frame(self.rules)

    def to_csv(self) -> str:
        """The rows of `to_frame` as CSV text, in which no cell reads as a spreadsheet formula."""
        return records.to_csv(self.rules)

    def to_json(self) -> str:
        """The rules, their conditions and what was proved, as strict JSON."""
        document = {
            "objective": self.objective,
            **self._cost(),
            "optimal": bool(self.optimal),
            "upper_bound": json_value(self.upper_bound),
            "stop_reason": self.stop_reason,
            "binned": bool(self.binned),
            "refined": bool(self.refined),
            "max_length": plain(self.max_length),
            "states": plain(self.stats.states),
            "seconds": plain(self.stats.seconds),
            "notes": list(self.notes),
            "rules": [with_conditions(records.record(rule), rule.conditions) for rule in self.rules],
        }
        return json.dumps(document, indent=2, allow_nan=False)

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression: the number, from 1, of the first rule that covers a row, else NULL."""
        return sql_case([(rule.conditions, i) for i, rule in enumerate(self.rules, 1)], None, dialect)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rules in coverage space; for a numeric target, their means against their sizes."""
        return search_plots.plot_rules(self.rules, ax)

    def plot_progress(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the best value and the upper bound over time."""
        values = (rule.value - self.condition_cost * len(rule.conditions) for rule in self.rules)
        final = next(values, math.nan)
        history = self.history or [(self.stats.seconds, final, self.upper_bound)]
        return search_plots.plot_progress(history, self.objective, verdict(self), ax)

    def _cost(self) -> dict[str, float]:
        return {"condition_cost": self.condition_cost} if self.condition_cost else {}

    def _to_payload(self) -> dict[str, Any]:
        return {
            **write_value(self, "rules", "condition_cost"),
            **self._cost(),
            "rules": write_rules(self.rules),
        }

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        fields = Fields(payload)
        classes = tuple(map(value_from_json, fields.items("classes")))
        cost = fields.number("condition_cost") if "condition_cost" in fields.mapping else 0.0
        rules = read_rules(fields.children("rules"))
        return read_record(cls, fields, rules=rules, classes=classes, condition_cost=cost)

    def __repr__(self) -> str:
        rules = [clauses(rule.conditions) for rule in self.rules]
        table = ["", beside_rules(records.shown_figures(self.rules), rules, "rule"), ""] if rules else []
        return "\n".join([_headline(self), *table, *_footer(self)])

    def _repr_html_(self) -> str:
        figures, texts = records.shown_figures(self.rules), [describe(r.conditions) for r in self.rules]
        columns = {"#": figures.pop("#"), "rule": texts, **figures}
        rows = list(zip(*columns.values(), strict=True))
        return table_html(
            list(columns), rows, title=_headline(self), footer=_footer(self), left=("rule", "class")
        )


def _label_order(label: Any) -> Any:
    value: Any = plain_value(label)
    return sort_key(value)


def _headline(result: SearchResult) -> str:
    rules = result.rules
    if not rules and result.evaluated:
        return "No rule to evaluate."
    if not rules and result.optimal and result.condition_cost:
        return "No rule is worth the cost of its conditions."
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
    if records.has_several_classes(rules):
        return f"{start}, in {size}"
    return f"{start} for class {show_value(first.target)} ({show_number(first.total_pos)} of {size})"


def _footer(result: SearchResult) -> list[str]:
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


def verdict(result: SearchResult) -> str:
    if result.evaluated:
        return "These figures hold if the search had not seen the rows."
    if not result.condition_cost:
        return _proof(result)
    cost = show_number(result.condition_cost)
    return f"Rules are ranked and bounded by {result.objective} less {cost} per condition. {_proof(result)}"


def _proof(result: SearchResult) -> str:
    limit = result.max_length
    length = "any length" if limit is None else f"up to {counted(limit, 'condition')}"
    scope = f"among rules of {length}{', for the cuts tried' if result.binned else ''}"
    if result.optimal and result.refined and result.rules:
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
