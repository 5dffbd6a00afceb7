"""What a search returns."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from opus._output import records, sql, tables
from opus._rule_sets import payload
from opus._rule_sets.figures import other_than
from opus.data.frames import with_outcome
from opus.data.values import plain_value, sort_key, value_from_json, value_to_json
from opus.modelfile import Stored
from opus.modelfile.fields import Fields, plain
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_FLAGS = ("optimal", "binned", "evaluated", "refined")
_AS_THEY_ARE = ("stop_reason", "objective", "max_length", "proved_length")
_STEP = ("seconds", "best", "bound")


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
        No rule within the search's constraints has a higher value.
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
        return records.to_json(self)

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression: the number, from 1, of the first rule that covers a row, else NULL."""
        return sql.sql_case([(rule.conditions, i) for i, rule in enumerate(self.rules, 1)], None, dialect)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rules in coverage space; for a numeric target, their means against their sizes."""
        from opus._output import plots

        return plots.plot_rules(self.rules, ax)

    def plot_progress(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the best value and the upper bound over time."""
        from opus._output import plots

        return plots.plot_progress(self, ax)

    def _to_payload(self) -> dict[str, Any]:
        return {
            **{name: plain(getattr(self, name)) for name in (*_FLAGS, *_AS_THEY_ARE)},
            "rules": payload.write_rules(self.rules),
            "upper_bound": payload.write_figure(self.upper_bound),
            "states": plain(self.stats.states),
            "seconds": plain(self.stats.seconds),
            "pruned": {name: plain(count) for name, count in self.stats.pruned.items()},
            "notes": list(self.notes),
            "history": [
                dict(zip(_STEP, map(payload.write_figure, step), strict=True)) for step in self.history
            ],
            "classes": list(map(value_to_json, self.classes)),
        }

    @classmethod
    def _from_payload(cls, mapping: dict[str, Any]) -> Self:
        fields = Fields(mapping)
        pruned = {name: fields.child("pruned").integer(name) for name in fields.child("pruned").mapping}
        parts: dict[str, Any] = {
            "rules": payload.read_rules(fields.children("rules")),
            "upper_bound": payload.read_figure(fields, "upper_bound"),
            "stop_reason": None if fields.is_null("stop_reason") else fields.text("stop_reason"),
            "stats": SearchStats(fields.integer("states"), fields.number("seconds", low=0), pruned),
            "objective": fields.text("objective"),
            "notes": tuple(map(str, fields.items("notes"))),
            "history": tuple(
                tuple(payload.read_figure(step, name) for name in _STEP)
                for step in fields.children("history")
            ),
            "max_length": None if fields.is_null("max_length") else fields.integer("max_length"),
            "proved_length": fields.integer("proved_length"),
            "classes": tuple(map(value_from_json, fields.items("classes"))),
        }
        return cls(**parts, **{name: fields.flag(name) for name in _FLAGS})  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return tables.result_text(self)

    def _repr_html_(self) -> str:
        return tables.result_html(self)


def _label_order(label: Any) -> Any:
    value: Any = plain_value(label)
    return sort_key(value)
