"""A few rules that catch the most cases, or the most money, within a share of the rows."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from opus._alerts.learn import CURVE, AlertSettings, OrderedAlerts, held_out_curve, learn_alerts
from opus._boosting.rows import DistinctRows, distinct_rows
from opus._learning.estimator import TableClassifier, class_labels
from opus._learning.fitted import Fitted
from opus._learning.rule_model import RuleSetModel, text_columns
from opus._output.plots import new_axes
from opus._output.text import show_share
from opus._rule_sets import display, figures
from opus._util.checks import check_count
from opus._util.progress import count_bar
from opus.data.frames import with_outcome
from opus.data.labels import check_amounts, check_weights
from opus.data.sources import Frame
from opus.data.targets import class_targets
from opus.data.values import listing
from opus.data.weights import as_counts, is_frequency_table
from opus.modelfile.fields import Fields
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class AlertClassifier(TableClassifier, RuleSetModel):
    """Flags a row if any of a few rules covers it. The best come first, so a shorter list costs less.

    Parameters
    ----------
    budget : float
        The most that the rules flag, as a share of the training rows; but one row is always allowed.
    max_conditions : int
        The most conditions in all rules together.
    target : label, optional
        The class to catch. By default it is the rarer of two.
    max_length : int
        The most conditions in one rule.
    categorical, max_bins
        As in `opus.search`.
    progress : bool, optional
        None shows a bar on a terminal or in a notebook once a second has passed.

    Attributes
    ----------
    rule_set_ : RuleSet
        The model itself, to edit, evaluate or export.
    rules_ : list of Rule
        With their figures on the training rows.
    curve_ : DataFrame
        For each `budget` up to the given one, on held-out rows: the share `flagged`, the share of the cases
        or of their amount that is `caught`, and the `precision`.
    n_conditions_ : int
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _kind = "alerts"
    _rebuilt: ClassVar[tuple[str, ...]] = (*RuleSetModel._rebuilt, "_curve", "_by_amount")
    class_weight: ClassVar[None] = None

    budget: float = 0.02
    _: KW_ONLY
    max_conditions: int = 30
    target: Any = None
    max_length: int = 4
    categorical: Any = None
    max_bins: int | None = 255
    progress: bool | None = None

    classes_ = Fitted[np.ndarray]()

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, amount: Any = None, groups: Any = None
    ) -> Self:
        """Learn from the rows. All arguments after X may name its columns.

        `amount` is what each row is worth if it is a case; the rules then catch the most of it. They may test
        its column, unless that is 0 in all other rows and so gives the outcome away. `sample_weight` counts
        rows, for the budget too. Rows that share one of the `groups` are held out together.
        """
        with self._unless_it_fails():
            self._label = y if isinstance(y, str) else None
            name = amount if isinstance(amount, str) else getattr(amount, "name", None)
            if amount is not None:
                with with_outcome(X, None, amount=amount, keep=True) as (frame, _, _, values):
                    amount = check_amounts(values, frame.n_rows)
            options = {"groups": groups, "progress": self.progress}
            with with_outcome(X, y, sample_weight, **options) as (frame, y, sample_weight, self._groups):
                self._outcome_names = frame.taken
                self._fit_amounts(self._fit_frame(frame, y), y, sample_weight, amount, name)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, by the surest rule that covers the row. One below a half still flags."""
        return self._rule_set().predict_proba(self._checked(X))

    @property
    def curve_(self) -> "pd.DataFrame":
        import pandas as pd

        self._fitted()
        return pd.DataFrame(self._curve.copy(), columns=list(CURVE))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `curve_`: the catch against the share of rows flagged. `rule_set_.plot()` draws the rules."""
        from matplotlib.ticker import PercentFormatter

        curve, ax = self.curve_, ax or new_axes()
        flagged, caught = np.r_[0, curve["flagged"]], np.r_[0, curve["caught"]]
        ax.plot(flagged, caught, marker="o", label="the rules, best first")
        ax.plot(flagged, flagged, color="grey", linestyle="--", label="rows picked at random")
        ax.set(xlabel="rows flagged", ylabel=f"{self._catch()} caught", title="On held-out rows")
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend()
        return ax

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.classifier_tags.poor_score = False, True
        return tags

    def _check_parameters(self) -> None:
        if not isinstance(self.budget, Real) or not 0 < float(self.budget) < 1:
            raise ValueError(
                f"budget must be a share of the rows, above 0 and below 1, such as 0.02, not {self.budget!r}"
            )
        check_count("max_conditions", self.max_conditions)
        check_count("max_length", self.max_length)
        if np.ndim(self.target):
            raise ValueError(f"target must be one class, not {self.target!r}")

    def _validates(self) -> bool:
        return True

    def _fit_amounts(self, frame: Frame, y: Any, sample_weight: Any, amounts: Any, name: Any) -> None:
        given = check_weights(sample_weight, frame.n_rows)
        classes, labels = class_labels(y, frame.n_rows)
        is_case = labels == (code := self._sought(y, classes, labels, given))
        counted = np.ones(len(labels), bool) if given is None else given > 0
        self._by_amount = amounts is not None
        amounts = amounts if self._by_amount else np.ones(len(labels))
        if not amounts[is_case & counted].any():
            raise ValueError("amount is 0 in every case, so there is nothing to catch")
        amounts = amounts / amounts[counted].max()
        if not amounts[~is_case & counted].any():
            weights = None if given is None else given[is_case]
            amounts = np.where(is_case, amounts, np.average(amounts[is_case], weights=weights))
            if name is not None and name in frame.names:
                warnings.warn(f"column {name!r} is 0 except in the cases, so no rule uses it", stacklevel=3)
                frame, self._outcome_names = frame.without([name]), (*self._outcome_names, name)

        table, _, weights = self._training_data(frame, labels, given)
        weights = np.ones(len(labels)) if weights is None else weights
        counts = given is None or as_counts(given, is_frequency_table(table, labels, given))[0] is given
        arguments = table, is_case.astype(np.intp), weights
        rows = distinct_rows(*arguments, given, None, self._groups, counts)
        if self._by_amount:  # The same rows in the same order, with other sums.
            amounts = distinct_rows(*arguments, weights * amounts, None, self._groups).given / rows.weights
        rows = replace(rows, numbers=amounts[None, : len(rows.y)])
        settings = AlertSettings(float(self.budget), int(self.max_conditions), int(self.max_length))
        with count_bar(self.progress, bar_format="learning alerts: {n} folds done [{elapsed}]") as show:
            self._curve = held_out_curve(rows, settings, show)
            found = learn_alerts(rows, settings)
        rule_set = self._assemble(found, rows, classes, code, np.bincount(labels, given))
        rule_set = figures.counted(rule_set, figures.LabelledRows(frame, labels, given))
        rule_set = replace(rule_set, rules=tuple(replace(r, value=r.precision) for r in rule_set.rules))
        self._adopt(rule_set, text_columns(table.schema, rule_set))

    def _sought(self, y: Any, classes: np.ndarray, labels: np.ndarray, given: np.ndarray | None) -> int:
        totals = np.bincount(labels, given)
        if np.count_nonzero(totals) < 2:
            raise ValueError("y holds only one class, so there are no cases to tell from other rows")
        if self.target is not None:
            return class_targets(y, [self.target], len(labels), given)[0].code
        if len(classes) > 2:
            raise ValueError(
                "Only binary classification is supported, unless target names the class to catch; "
                f"y holds {listing(classes.tolist())}"
            )
        return int(totals[1] <= totals[0])

    def _assemble(
        self, found: OrderedAlerts, rows: DistinctRows, classes: np.ndarray, code: int, totals: np.ndarray
    ) -> RuleSet:
        """A flagged row always ranks above the rest and, if cases are counted, a rule above later ones."""
        rates, rest = found.chances[:-1], found.chances[-1]
        rates = rates if self._by_amount else np.minimum.accumulate(rates)
        chances = np.r_[np.maximum(rates, rest + 1e-3 * (1 - rest)), rest].round(6)
        others = np.where(np.arange(len(classes)) == code, 0, totals)
        probabilities = np.outer(1 - chances, others / others.sum()).round(9)
        probabilities[:, code] = chances
        return RuleSet(
            "any",
            tuple(Rule(tuple(map(rows.condition, ops))) for ops in found.rules),
            classes[[code] * len(rates) + [others.argmax()]],
            classes=classes,
            probabilities=probabilities,
            outcome=self._label,
        )

    def _catch(self) -> str:
        return "amount" if self._by_amount else "cases"

    def _footer(self) -> list[str]:
        counts = self.rule_set_.counts
        if not self.rules_ or counts is None:
            return ["No rule that fits the budget was worth its conditions."]
        lines = [f"They flag {display.share(counts[:-1].sum(), counts.sum())} of the training rows."]
        if len(self._curve):
            budget, flagged, caught, precision = map(show_share, self._curve[-1])
            lines.append(
                f"On held-out rows, rules learnt this way for a budget of {budget} flag {flagged}, "
                f"catch {caught} of the {self._catch()}, and are right on {precision}."
            )
        return lines

    def _write(self) -> dict[str, Any]:
        return super()._write() | {"curve": self._curve, "by_amount": self._by_amount}

    def _read(self, fields: Fields) -> None:
        fields.child("rule_set").text("combine", ["any"])
        self._curve = fields.array("curve", np.float64, (None, len(CURVE)), 0, 1)
        self._by_amount = fields.flag("by_amount")
        super()._read(fields)
