"""What a search returns."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

from opus._output import records, sql, tables
from opus.data.frames import with_outcome
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class SearchStats:
    """The states examined, the seconds of the search alone, and what each pruning rule removed."""

    states: int
    seconds: float
    pruned: dict[str, int]


@dataclass(frozen=True, repr=False)
class SearchResult:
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
    """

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

    def __repr__(self) -> str:
        return tables.result_text(self)

    def _repr_html_(self) -> str:
        return tables.result_html(self)
