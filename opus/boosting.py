"""Weighted sums of rules, with a budget in conditions: for classes, and for numbers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from opus._boosting import display, export
from opus._boosting.assemble import assemble
from opus._boosting.fitting import logistic, softmax, squared
from opus._boosting.grow import BoostSettings, learn
from opus._boosting.model import RuleSum, Slope, n_scores, total, winners
from opus._boosting.rows import DistinctRows, Term, distinct_rows
from opus._boosting.thresholds import coarse_columns
from opus._learning.estimator import TableClassifier, TableModel, TableRegressor
from opus._learning.fitted import Fitted
from opus._output import records
from opus._util.checks import check_count, check_number
from opus.data.labels import check_weights
from opus.data.weights import as_counts, is_frequency_table
from opus.modelfile.fields import Fields
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class _RuleBoost(TableModel):
    max_conditions: int | str = "auto"
    slopes: bool = False
    max_length: int = 4
    l2: float | str = "auto"
    categorical: Any = None
    max_bins: int | None = 255
    max_states: int | str | None = "auto"
    progress: bool | None = None

    rules_ = Fitted[list[Rule]]()
    slopes_ = Fitted[list[Slope | None]]()
    weights_ = Fitted[np.ndarray]()
    intercept_ = Fitted[float | np.ndarray]()
    n_conditions_ = Fitted[int]()

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, then the `base` and the points of each rule, under its text.

        They add up to a regressor's prediction, to the log-odds of the second of two classes, or to the score
        of the predicted one among more. A classifier also gives that class's `probability`.
        """
        import pandas as pd

        model, frame = self._fitted(), self._predict_frame(X)
        amounts = np.array(list(model.amounts(frame)), np.float64).reshape(len(model.rules), frame.n_rows)
        scores = total(model.intercept, model.weights, amounts, frame.n_rows)
        shown = scores.argmax(axis=1)
        table = pd.DataFrame((amounts * model.weights[:, shown]).T + 0.0, columns=display.reasons(model))
        table.insert(0, "base", model.intercept[shown])
        if model.classes is not None:
            table.insert(0, "probability", _probabilities(scores, model.classes).max(axis=1))
        table.insert(0, "prediction", _predictions(scores, model.classes))
        return table.set_index(X.index) if isinstance(X, pd.DataFrame) else table

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule: its text, its points, and its figures on the training rows."""
        import pandas as pd

        model = self._fitted()
        names = ["points"] if len(model.intercept) == 1 else [f"points({label})" for label in model.classes]
        figures = records.to_frame(model.rules).drop(columns=["rule", "value", "p_value"])
        points = pd.DataFrame(model.weights, columns=names, copy=True)
        return pd.concat([pd.Series(display.reasons(model), name="rule"), points, figures], axis=1)

    def to_sql(self, dialect: str) -> str:
        """A SQL expression that gives what `predict` does. `dialect` is as in `Rule.to_sql`."""
        return export.to_sql(self._fitted(), dialect)

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that predicts one row."""
        return export.to_python(self._fitted(), name)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rule's points: as bars, or with more than two classes as a grid of colours."""
        return display.plot_model(self._fitted(), ax)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's total, or for a classifier the class that it favours."""
        return _predictions(self._scores(X), self._model.classes)

    def _scores(self, X: Any) -> np.ndarray:
        return self._fitted().scores(self._predict_frame(X))

    def _check_parameters(self) -> None:
        if self.max_conditions != "auto":
            check_count('max_conditions, unless "auto",', self.max_conditions)
        if self.max_states != "auto":
            check_count('max_states, unless "auto",', self.max_states, optional=True)
        if self.l2 != "auto":
            check_number('l2, unless "auto",', self.l2)
        check_count("max_length", self.max_length)
        check_count("max_classes_per_rule", getattr(self, "max_classes_per_rule", None), optional=True)
        if not isinstance(self.slopes, bool | np.bool_):
            raise ValueError(f"slopes must be True or False, not {self.slopes!r}")

    def _validates(self) -> bool:
        return self.max_conditions == "auto"

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        table, y, weights = self._training_data(X, y, sample_weight)
        classes = self.classes_ if is_classifier(self) else None
        given = check_weights(sample_weight, len(y))
        counts = given is None or as_counts(given, is_frequency_table(table, y, given))[0] is given
        arguments = table, y, weights, given, X if self.slopes else None, self._groups, counts
        rows = distinct_rows(*arguments)
        rows, centre, unit = rows.standardised() if classes is None else (rows, 0.0, 1.0)

        def with_values(terms: list[Term]) -> DistinctRows:
            if not (exact := coarse_columns(rows, terms, X)):
                return rows
            apart = distinct_rows(*arguments, exact)
            return apart if classes is not None else replace(apart, y=(apart.y - centre) / unit)

        loss = squared if classes is None else logistic if len(classes) == 2 else softmax
        settings = BoostSettings(loss, n_scores(classes), self.l2, self.max_length, self.max_states)
        most_classes = getattr(self, "max_classes_per_rule", None)
        fit, final, proved = learn(
            rows, with_values, settings, self.max_conditions, most_classes, self.progress
        )
        self._adopt(assemble(fit, final, proved, classes, centre, unit))

    def _adopt(self, model: RuleSum) -> None:
        if model.classes is not None:
            self.__dict__.update(classes_=model.classes)
        is_one = len(model.intercept) == 1
        self.__dict__.update(
            rules_=list(model.rules),
            slopes_=list(model.slopes),
            weights_=model.weights[:, 0] if is_one else model.weights,
            intercept_=float(model.intercept[0]) if is_one else model.intercept,
            n_conditions_=model.n_conditions,
        )
        self._model = model

    def _text(self) -> str:
        return display.model_text(self._model)

    def _html(self) -> str:
        return display.model_html(self._model)

    def _size(self) -> dict[str, int]:
        return {"rules": len(self.rules_), "conditions": self.n_conditions_}

    def _write(self) -> dict[str, Any]:
        return self._model.to_payload()

    def _read(self, fields: Fields) -> None:
        self._adopt(RuleSum.from_payload(fields, is_classifier(self)))


@dataclass(kw_only=True, eq=False, repr=False)
class RuleBoostRegressor(TableRegressor, _RuleBoost):
    """A scorecard for a number: a base, plus the points of each rule that covers a row. Print it to read it.

    Parameters
    ----------
    max_conditions : int or "auto"
        The most conditions in the whole model; a slope counts as one. "auto" is chosen by validation on the
        training rows, and is at most 100.
    slopes : bool
        Also allows terms whose points grow with a numeric column, alone or under a rule.
    max_length : int
        The most conditions in one rule.
    l2 : float or "auto"
        The ridge penalty on the weights. "auto" follows the noise in the training rows.
    categorical, max_bins
        As in `opus.search`.
    max_states : int, "auto" or None
        The budget of each search. "auto" is small, and searches a sample of the rows and cuts. None proves
        each round's best rule, which is far slower.
    progress : bool, optional
        None shows a bar on a terminal or in a notebook once a second has passed.

    Attributes
    ----------
    rules_ : list of Rule
        Most influential first, with their figures on the training rows. `value` is a rule's weight.
    weights_ : array of shape (rules,)
    intercept_ : float
    slopes_ : list
        For each rule None, or the (column, start, stop) over which its weight counts per unit.
    n_conditions_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _kind = "rule_boost_regressor"


@dataclass(kw_only=True, eq=False, repr=False)
class RuleBoostClassifier(TableClassifier, _RuleBoost):
    """A scorecard for classes: the points of the rules that cover a row add up to its log-odds.

    It has the parameters and attributes of `RuleBoostRegressor`, and those below. With more than two classes,
    `weights_` and `intercept_` have a column for each, and a rule's `target` is the one that it favours most.

    Parameters
    ----------
    max_conditions : int or "auto"
        The most conditions in the whole model. "auto" is chosen by validation, and is at most 100.
    max_classes_per_rule : int, optional
        With more than two classes, how many may get points from one rule.
    class_weight : dict or "balanced", optional
        The probabilities follow these weights; the printed counts do not.
    """

    _kind = "rule_boost_classifier"

    max_classes_per_rule: int | None = None
    class_weight: Any = None

    classes_ = Fitted[np.ndarray]()

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's total: the log-odds of the second of two classes, or a column for each of more."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return _probabilities(self._scores(X), self.classes_)


def _predictions(scores: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    return scores[:, 0] if classes is None else classes[winners(scores, classes)]


def _probabilities(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if len(classes) == 2:
        scores = np.c_[np.zeros(len(scores)), scores]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
