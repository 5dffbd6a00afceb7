"""Weighted sums of rules, with a budget in conditions: for classes, and for numbers."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from opus._boosting.assemble import assemble
from opus._boosting.constraints import Monotone, own_rules, rule_text
from opus._boosting.fitting import logistic, softmax, squared
from opus._boosting.grow import AUTO_MOST, BoostSettings, learn
from opus._boosting.points import checked_scale
from opus._boosting.rows import DistinctRows, OwnCondition, Term, distinct_rows
from opus._boosting.thresholds import coarse_columns
from opus._learning.estimator import TableClassifier, TableRegressor
from opus._learning.fitted import Fitted
from opus._learning.rule_model import RuleSumModel, text_columns
from opus._rule_sets import display
from opus._rule_sets.model import Slope, n_scores
from opus._util.checks import check_count, check_number
from opus.conditions import covers_of
from opus.data.labels import check_weights
from opus.data.schema import Schema
from opus.data.sources import Frame
from opus.data.values import Name
from opus.data.weights import as_counts, is_frequency_table
from opus.modelfile.fields import Fields
from opus.modelfile.parameters import write_parameters
from opus.rule_set import RuleSet


@dataclass(kw_only=True, eq=False, repr=False)
class _RuleBoost(RuleSumModel):
    max_conditions: int | str = "auto"
    slopes: bool = False
    monotonic_cst: Any = None
    initial_rules: Any = None
    max_length: int = 4
    l2: float | str = "auto"
    categorical: Any = None
    max_bins: int | None = 255
    max_states: int | str | None = "auto"
    progress: bool | None = None

    slopes_ = Fitted[list[Slope | None]]()
    weights_ = Fitted[np.ndarray]()
    intercept_ = Fitted[float | np.ndarray]()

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
        scale = checked_scale(getattr(self, "points", None), classes, self.slopes)
        monotone = self._monotone(table.schema, X, classes)
        budget = AUTO_MOST if self.max_conditions == "auto" else int(self.max_conditions)
        rules, slots = own_rules(self.initial_rules, table.schema, monotone, budget), count()
        own = tuple(Term(tuple(OwnCondition(next(slots), each) for each in rule)) for rule in rules)
        covers = covers_of([[each] for rule in rules for each in rule], X) if rules else None
        given = check_weights(sample_weight, len(y))
        counts = given is None or as_counts(given, is_frequency_table(table, y, given))[0] is given
        arguments = table, y, weights, given, X if self.slopes else None, self._groups, counts
        distinct = partial(distinct_rows, *arguments, own_covers=covers, monotone=monotone)
        rows = distinct()
        rows, centre, unit = rows.standardised() if classes is None else (rows, 0.0, 1.0)

        def with_values(terms: list[Term]) -> DistinctRows:
            if not (exact := coarse_columns(rows, terms, X)):
                return rows
            apart = distinct(exact)
            return apart if classes is not None else replace(apart, y=(apart.y - centre) / unit)

        loss = squared if classes is None else logistic if len(classes) == 2 else softmax
        settings = BoostSettings(loss, n_scores(classes), self.l2, self.max_length, self.max_states, own)
        most_classes = getattr(self, "max_classes_per_rule", None)
        fit, final, proved = learn(
            rows, with_values, settings, self.max_conditions, most_classes, self.progress
        )
        rule_set = assemble(fit, final, proved, classes, centre, unit, self._label, scale)
        self._adopt(rule_set, text_columns(table.schema, rule_set))

    def _monotone(self, schema: Schema, frame: Frame, classes: np.ndarray | None) -> Monotone | None:
        if self.monotonic_cst is None:
            return None
        if not (monotone := Monotone(self.monotonic_cst, schema, frame)).directions:
            return None
        if classes is not None and len(classes) > 2:
            raise ValueError(
                f"monotonic_cst is for two classes or a number, but y has {len(classes)} classes"
            )
        return monotone

    def _adopt(self, rule_set: RuleSet, holds_text: dict[Name, bool]) -> None:
        points, base = rule_set.unscaled[:-1], rule_set.unscaled[-1]
        self.__dict__.update(
            slopes_=list(rule_set.slopes),
            weights_=points[:, 0] if len(base) == 1 else points,
            intercept_=float(base[0]) if len(base) == 1 else base,
        )
        super()._adopt(rule_set, holds_text)

    def _footer(self) -> list[str]:
        lines = display.footer(self.rule_set_)
        if proved := sum(rule.optimal for rule in self.rules_):
            lines.append(f"Proved best in some round, for the cuts tried: {proved} of {len(self.rules_)}.")
        if not self.rules_:
            lines.append(
                'No rule was worth its conditions. A number for max_conditions is less cautious than "auto".'
            )
        return lines

    def _to_payload(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        if self.initial_rules is not None:
            parameters["initial_rules"] = list(map(rule_text, self.initial_rules))
        if hasattr(self.monotonic_cst, "items"):
            parameters["monotonic_cst"] = dict(self.monotonic_cst.items()) or None
        self._fitted()
        return self._write_fit() | {"parameters": write_parameters(parameters)}

    def _read(self, fields: Fields) -> None:
        fields.child("rule_set").text("combine", ["sum"])
        super()._read(fields)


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
    monotonic_cst : dict or array, optional
        By column name, or for each column: 1 if the total must never fall as the column grows, -1 if it must
        never rise, 0 for neither. For ordered columns; not for more than two classes.
    initial_rules : list of text or Rule, optional
        Your own rules, such as "age < 21". They are kept as they are, get points, and count in the budget.
    max_length : int
        The most conditions in one rule.
    l2 : float or "auto"
        The ridge penalty on the points. "auto" follows the noise in the training rows.
    categorical, max_bins
        As in `opus.search`.
    max_states : int, "auto" or None
        The budget of each search. "auto" proves the best rule of up to two conditions, at up to 32 cuts of a
        column. None proves the best of up to `max_length` at every cut, which is far slower.
    progress : bool, optional
        None shows a bar on a terminal or in a notebook once a second has passed.

    Attributes
    ----------
    rule_set_ : RuleSet
        The model itself, to edit, evaluate or export.
    rules_ : list of Rule
        Most influential first, with their figures on the training rows. `value` is a rule's points.
    weights_ : array of shape (rules,)
        Each rule's points.
    intercept_ : float
    slopes_ : list
        For each rule None, or the (column, start, stop) over which its points count per unit.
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
    points : (points, odds, points to double), optional
        Whole points: (600, 50, 20) gives 600 at odds of 50 to 1 against the second class, and 20 more for
        each doubling. `total_points` gives each row's total; `decision_function`, `weights_` and
        `intercept_` stay in log-odds.
    max_classes_per_rule : int, optional
        With more than two classes, how many may get points from one rule.
    class_weight : dict or "balanced", optional
        The probabilities follow these weights; the printed counts do not.
    """

    _kind = "rule_boost_classifier"

    points: Any = None
    max_classes_per_rule: int | None = None
    class_weight: Any = None

    classes_ = Fitted[np.ndarray]()

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's total: the log-odds of the second of two classes, or a column for each of more."""
        return self._rule_set().decision_function(self._checked(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._rule_set().predict_proba(self._checked(X))
