"""Several rules and how they combine: the model that every rule learner hands out."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from opus._rule_sets import display, export, figures, payload, plot
from opus._rule_sets.model import CombinedRules, positions, softmax, winners
from opus.conditions import CUTS, Condition
from opus.data.columns import Categories
from opus.data.frames import with_outcome
from opus.data.values import position_named
from opus.modelfile import Stored
from opus.modelfile.fields import Fields
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class RuleSet(CombinedRules, Stored):
    """Rules in order, a value for each, and how they combine. It never changes: an edit gives a new one.

    Take one from a learner's `rule_set_`, or write one for `RuleSet.parse`. Each array below has a line for
    each rule, and a last one for the default or base.

    Attributes
    ----------
    combine : str
        "first": the first rule that covers a row decides it. "any": all rules give one value, and the surest
        gives the probability. "sum": a row gets the base and the points of every rule that covers it.
    rules : tuple of Rule
    values : array
        Labels or numbers. For a sum, points by score: the number, the log-odds of the second of two classes,
        or one score for each of more.
    classes : array or None
        None if the outcome is a number.
    probabilities : array or None
        By class, unless it is a sum. `refit` estimates them.
    slopes : tuple
        For each rule None, or the (column, start, stop) over which its points count per unit.
    outcome : str or None
        The column that `evaluate` and `refit` read by default.
    counts : array or None
        The rows that each rule decides, by class; in a sum, those that it covers. An edit drops them.
    quality : float or None
        The accuracy, or R squared, on those rows.
    weighted : bool
        Whether the counts are sums of weights.
    scale : (points, odds, to_double) or None
        With it, the values of a sum are whole points, of which more speak against the second class.
    """

    _kind = "rule_set"

    @classmethod
    def parse(cls, text: str, table: Any = None) -> Self:
        """A rule set from its text. `table` checks the columns' names, and settles their types and orders."""
        from opus._rule_sets.parsing import read

        parsed = cls(**read(text, table))
        return parsed._uncounted(range(len(parsed)))

    def to_text(self) -> str:
        """The text from which `parse` makes a rule set with exactly the same predictions."""
        from opus._rule_sets.text import write

        return write(self)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or number. X needs only `columns`."""
        if not self.is_sum:
            return self.values[self.deciders(X)]
        scores = self.scores(X)
        return scores[:, 0] if self.classes is None else self.classes[winners(scores, self.classes)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes`."""
        if self.classes is None:
            raise ValueError("the rules predict a number, so they have no probability")
        return softmax(self.scores(X), self.classes) if self.is_sum else self.shares[self.deciders(X)]

    def decision_function(self, X: Any) -> np.ndarray:
        """A sum's totals, or else the probabilities: of the second of two classes, or of each of more.

        On a `scale` it gives the log-odds that the totals stand for; `total_points` gives the totals.
        """
        if self.classes is None:
            return self.predict(X)
        scores = self.scores(X) if self.is_sum else self.predict_proba(X)
        return scores[:, -1] if len(self.classes) == 2 else scores

    def total_points(self, X: Any) -> np.ndarray:
        """Each row's total of a sum's printed points: whole numbers on a `scale`."""
        if not self.is_sum:
            raise ValueError("only a sum has points; decision_function(X) gives a list's score")
        totals = self._totals(X).astype(np.int64 if self.scale else np.float64, copy=False)
        return totals[:, 0] if totals.shape[1] == 1 else totals

    def reasons(self, X: Any, top: int = 3, *, best: Any = None) -> "pd.DataFrame":
        """For each row, the `top` rules of a sum that cost it most: `reason_1`, `cost_1`, `reason_2`, ...

        A cost is in points, against the best that the rule gives any row. A favourable rule that does not
        cover the row reads "not met: ...". `best` is the class to wish for, by default the first of the two;
        for a number it is "high", the default, or "low". Where reasons run out they are missing, and cost 0.
        """
        from opus._rule_sets import frames

        return frames.reasons(self, X, top, best)

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, its `probability` if it is a class, and why.

        A list gives the deciding `rule` as a position, or -1 for the default, and its text as `reason`.
        A sum gives the `base` and each rule's points, which add up to the score of the prediction.
        """
        from opus._rule_sets import frames

        return frames.explain(self, X)

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """The same model with its figures taken on these rows: print it, or see `quality` and `to_frame`.

        `y` and `sample_weight` may name columns of X; `y` defaults to `outcome`.
        """
        with with_outcome(X, self._y(y), sample_weight, keep=True) as given:
            return figures.counted(*figures.matched(self, *given))

    def refit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """The same conditions, with the points, means or probabilities that fit these rows.

        A rule of a "first" list then predicts its most probable class. The arguments are `evaluate`'s.
        """
        with with_outcome(X, self._y(y), sample_weight, keep=True) as given:
            return figures.refitted(*figures.matched(self, *given))

    def _y(self, y: Any) -> Any:
        if y is None and not isinstance(self.outcome, str):
            raise ValueError("give y, as values or as a column's name: the rule set names no outcome")
        return self.outcome if y is None else y

    def drop(self, *indices: int) -> Self:
        """Without the rules at these positions, which count from 0."""
        dropped = {self._position(index) for index in indices}
        return self._lines([i for i in range(len(self) + 1) if i not in dropped])

    def add(self, rule: str | Rule, value: Any = None, *, position: int | None = None) -> Self:
        """With a further rule, such as "age > 60": the last, or at `position`. See `with_value`."""
        rule = rule if isinstance(rule, Rule) else Rule.parse(rule)
        if value is None and not self.is_sum:
            value = self.values[0] if self.combine == "any" and self.rules else rule.target
        if value is None:
            raise ValueError(
                f"give the rule's {'points' if self.is_sum else 'value'}, as in add(rule, value)"
            )
        rule = replace(rule, conditions=tuple(map(self._in_own_terms, rule.conditions)))
        lines = list(range(len(self)))
        at = len(self) if position is None or position == len(self) else self._position(position)
        lines.insert(at, len(self))
        return self._lines([*lines, len(self)], (at, rule, value))

    def _in_own_terms(self, condition: Condition) -> Condition:
        """With what the other rules know and text does not tell: numbered columns, and orders of levels."""
        position = position_named(condition.column)
        if position is not None and any(isinstance(name, int) for name in self.columns):
            condition = replace(condition, column=position)
        for other in (other for rule in self.rules for other in rule.conditions):
            if other.column == condition.column and other.order and condition.operator in CUTS:
                return condition._settled(Categories(np.empty(0, np.int32), list(other.order), True))
        return condition

    def with_value(self, index: int | str, value: Any) -> Self:
        """With another value for the rule at this position, or for the "base" or "default".

        In a sum it is points: a number, or with more than two classes a dict by class. In a list it is a
        number, a class (of which the rule is then certain), or a dict of each class's probability.
        """
        at = len(self) if index in ("base", "default") else self._position(index)
        return self._lines(range(len(self) + 1), (at, (*self.rules, None)[at], value))

    def round(self, decimals: int = 0) -> Self:
        """With points or numbers rounded; a slope's, so that its far end has as many decimals."""
        if self.classes is not None and not self.is_sum:
            raise ValueError("the rules give classes, so they have no points or numbers to round")
        lines = zip(self.values, self.spans, strict=True)
        values = np.array([line.round(decimals + math.ceil(math.log10(far))) + 0 for line, far in lines])
        return replace(self, values=values, counts=None, quality=None)._uncounted(range(len(self)))

    def _position(self, index: Any) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no rule at position {index}: the {len(self)} rules count from 0")
        return int(index % len(self))

    def _lines(self, lines: Sequence[int], change: tuple[int, Rule | None, Any] | None = None) -> Self:
        """Of these lines, the default's last; `change` gives one of them a rule and a value."""
        rules, slopes = ([(*each, None)[i] for i in lines] for each in (self.rules, self.slopes))
        values = [self.values[i] for i in lines]
        shares = None if self.probabilities is None else self.probabilities[list(lines)]
        if change:
            at, rules[at], value = change
            values[at], line = self._value(value)
            if line is not None and (shares is not None or line.max() < 1):
                shares = np.eye(len(line))[self.labels[list(lines)]] if shares is None else shares
                shares[at] = line
        parts: dict[str, Any] = {"rules": rules[:-1], "slopes": slopes[:-1], "values": values}
        edited = replace(self, **parts, probabilities=shares, counts=None, quality=None)
        return edited._uncounted([change[0]] if change else [])

    def _value(self, value: Any) -> tuple[Any, np.ndarray | None]:
        """A user's value as a line of `values`, and for a class its probabilities."""
        if self.classes is None or (self.is_sum and len(self.classes) == 2):
            if not isinstance(value, int | float | np.number) or not math.isfinite(value):
                raise ValueError(f"the value must be a finite number, not {value!r}")
            return [value] if self.is_sum else value, None
        line = np.zeros(len(self.classes))
        if isinstance(value, Mapping):
            line[positions(value, self.classes)] = list(value.values())
        elif not self.is_sum:
            line[positions([value], self.classes)] = 1
        elif np.shape(value) == line.shape:
            line[:] = value
        else:
            raise ValueError(f"give points by class, as in {{{self.targets[0]!r}: 0.5}}, not {value!r}")
        return (line, None) if self.is_sum else (self.classes[line.argmax()], line)

    def _uncounted(self, changed: Sequence[int]) -> Self:
        """These rules with the class of their value, and without figures, which were for another value."""
        rules, targets = list(self.rules), self.targets
        for i in set(changed) - {len(self)}:
            rules[i] = Rule(rules[i].conditions, targets[i])
        return replace(self, rules=tuple(rules))

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule: its text, value and figures. `decided` and `right` omit earlier rules' rows."""
        from opus._rule_sets import frames

        return frames.to_frame(self)

    def to_sql(self, dialect: str, output: str = "prediction", *, label: Any = None) -> str:
        """A SQL expression for the "prediction", "score" or "probability". `dialect` is as in `Rule.to_sql`.

        A score is what `decision_function` gives. It and a probability are those of the class `label`, or
        else of the second of two classes. With more they make a list of named columns, one for each.
        On a `scale`, the score is what `total_points` gives.
        """
        return export.to_sql(self, dialect, output, label)

    def to_python(self, name: str = "predict", output: str = "prediction", *, label: Any = None) -> str:
        """The source of a function without dependencies, which gives for one row what `to_sql` does."""
        return export.to_python(self, name, output, label)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rule's points, or the rows that it decides."""
        return plot.plot(self, ax)

    def __eq__(self, other: object) -> bool:
        """Whether they are the same model, whatever rows they were counted on."""
        return isinstance(other, RuleSet) and self.to_text() == other.to_text()

    def __hash__(self) -> int:
        return hash(self.to_text())

    def _text(self, title: Sequence[str] | None = None, footer: Sequence[str] | None = None) -> str:
        return display.text(self, title or display.title(self), footer or display.footer(self, "rows"))

    def _html(self, title: Sequence[str] | None = None, footer: Sequence[str] | None = None) -> str:
        return display.html(self, title or display.title(self), footer or display.footer(self, "rows"))

    __repr__, _repr_html_ = _text, _html

    def _to_payload(self) -> dict[str, Any]:
        return payload.write(self)

    @classmethod
    def _from_payload(cls, fields: dict[str, Any] | Fields) -> Self:
        return cls(**payload.read(fields if isinstance(fields, Fields) else Fields(fields)))
