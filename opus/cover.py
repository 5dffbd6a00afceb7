"""Cover: a classifier made of rules, each found by exact search."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from opus._core.operators import candidates
from opus._cover.assemble import assemble, by_laplace
from opus._cover.cost import Validation
from opus._cover.grow import Covering, CoverRule, grow
from opus._cover.prune import Pruning, prune
from opus._cover.rows import ColumnValues, TrainingRows
from opus._cover.text import Remarks
from opus._learning.estimator import TableClassifier
from opus._learning.fitted import Fitted
from opus._learning.rule_model import RuleSetModel, text_columns
from opus._solve.preference import resolve
from opus._solve.thresholds import Thresholds, binned_columns
from opus._util.checks import check_count, check_number
from opus.data.labels import check_weights
from opus.data.values import Name, listing, plain_value
from opus.data.weights import counts_and_costs
from opus.modelfile.fields import Fields
from opus.rule_set import RuleSet


@dataclass(kw_only=True, eq=False, repr=False)
class CoverClassifier(TableClassifier, RuleSetModel):
    """A small list of rules. Print a fitted model to read it.

    For each class, Cover searches for the best rule for the rows of that class not yet covered, again and
    again. The rules of all classes are sorted by reliability, and then pruned together.

    Parameters
    ----------
    target : optional
        The one class to describe, such as a rare one; other rows fall to the default. None learns rules
        for every class.
    objective : str, Objective or function, optional
        What each search maximises, as in `opus.search`. None is an m-estimate with a length penalty.
    conditions, categorical, max_bins, max_length
        As in `opus.search`.
    min_positives : float or "auto"
        The rows of its class, not yet covered, that a rule must cover. "auto" is 1% of them, and at
        least 2.
    ordered : bool
        True gives a list in which a rule may rely on those before it, so pruning can shorten rules. False
        gives a set of rules that each hold on their own, exactly as the search found them.
    condition_cost : float, "auto" or None
        How hard to prune: a condition must save so many times the chance variation in the training errors.
        0.5 gives a compact model, and None keeps every rule. "auto" is 0.2, or on a small table 0.5 if
        cross-validation prefers that; it keeps no rule if the list does no better than chance.
    max_rules, max_conditions : int, optional
        Caps on the whole model. Pruning goes on until they are met.
    class_weight : dict or "balanced", optional
        Makes errors on a class count more. Probabilities follow these weights; the rules' counts do not,
        and each rule must pass a significance test on the rows themselves.
    max_states : int, "auto" or None
        The budget of each search, after which it gives its best rule so far. "auto" is smaller for larger
        tables; None always runs to a proof.
    n_jobs : int
        Classes are learned side by side, on threads or on a Dask cluster. The model is the same.
    progress : bool, optional
        None shows a bar on a terminal or in a notebook once a second has passed.

    Attributes
    ----------
    rule_set_ : RuleSet
        The model itself, to edit, evaluate or export.
    rules_ : list of Rule
        In the order in which they decide. Their counts are for the whole training set. `value` is what
        the search gave the rule in its round; `optimal` says that it was proved best there and has not
        been shortened since.
    default_class_
        The class of rows that no rule covers.
    n_conditions_ : int
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _kind = "cover"
    _rebuilt = (*RuleSetModel._rebuilt, "_remarks")

    classes_ = Fitted[np.ndarray]()
    default_class_ = Fitted[Any]()

    target: Any = None
    objective: Any = None
    conditions: str = "all"
    categorical: Any = None
    max_bins: int | str | None = "auto"
    max_length: int | None = 6
    min_positives: float | str = "auto"
    ordered: bool = True
    condition_cost: float | str | None = "auto"
    max_rules: int | None = None
    max_conditions: int | None = None
    class_weight: Any = None
    max_states: int | str | None = "auto"
    n_jobs: int | None = 1
    progress: bool | None = None

    @classmethod
    def as_published(cls, objective: Any = "laplace", **parameters: Any) -> Self:
        """Webb's Cover: nominal columns, `A != v`, any length, every search exact, and no pruning.

        The paper's objectives are "laplace" and "max_consistent". Other keywords override its settings.
        """
        published: dict[str, Any] = {
            "conditions": "not_equal",
            "categorical": "all",
            "max_length": None,
            "min_positives": 0,
            "ordered": False,
            "condition_cost": None,
            "max_states": None,
        }
        return cls(objective=objective, **(published | parameters))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The smoothed class shares of the deciding rule's training rows, in the order of `classes_`."""
        return self._rule_set().predict_proba(self._checked(X))

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        table, labels, weights = self._training_data(X, y, sample_weight)
        given = check_weights(sample_weight, len(labels))
        counts, costs = counts_and_costs(table, labels, given)
        binned = binned_columns(table.schema)
        values: Any = ColumnValues(X, binned)
        thresholds = Thresholds(values, table) if binned and self.max_bins == "auto" else None
        rows = TrainingRows(
            table,
            labels,
            weights,
            self._target_code(),
            counts=counts,
            groups=self._groups,
            thresholds=thresholds,
        )
        # The price of a condition is the chance variation of rows that are independent and cost the same.
        every_rule = any(each is not None for each in (self.class_weight, costs, self._groups))
        learned, ordered = self._learn(rows, every_rule), bool(self.ordered)
        rule_set = assemble(learned, rows, self.classes_, ordered, given, self._label)
        self._remarks = Remarks(ordered, rows.target, bool(binned))
        self._adopt(rule_set, text_columns(table.schema, rule_set))

    def _validates(self) -> bool:
        return self.condition_cost is not None

    def _target_code(self) -> int | None:
        if self.target is None:
            return None
        labels = [plain_value(label) for label in self.classes_]
        if np.ndim(self.target) or plain_value(self.target) not in labels:
            raise ValueError(f"target must be one of the classes {listing(labels)}, not {self.target!r}")
        return labels.index(plain_value(self.target))

    def _check_parameters(self) -> None:
        for name in ("max_length", "max_rules", "max_conditions"):
            check_count(name, getattr(self, name), optional=True)
        if self.max_states != "auto":
            check_count("max_states", self.max_states, optional=True)
        if self.min_positives != "auto":
            check_number("min_positives", self.min_positives)
        if self.condition_cost != "auto":
            check_number("condition_cost", self.condition_cost, optional=True)
        if not isinstance(self.ordered, bool | np.bool_):
            raise ValueError(f"ordered must be True or False, not {self.ordered!r}")
        if self.objective is not None and resolve(self.objective).sign:
            raise ValueError("the objective mean_shift is for a numeric target, but Cover learns classes")

    def _learn(self, rows: TrainingRows, every_rule: bool) -> list[CoverRule]:
        """`every_rule` says that each rule, and not only the list as a whole, must be significant."""
        lengths = [limit for limit in (self.max_length, self.max_conditions) if limit is not None]
        covering = Covering(
            rows,
            candidates(rows.table, self.conditions),
            self.objective,
            min(lengths, default=None),
            self.min_positives,
            self.max_states,
        )
        learned = by_laplace(grow(covering, self.n_jobs, self.progress), rows)
        if not any(rule.conditions for rule in learned):
            return []  # the default says the same
        caps = (self.max_rules or math.inf, self.max_conditions or math.inf)
        cost: Any = self.condition_cost
        if cost is None and len(learned) <= caps[0] and sum(len(r.conditions) for r in learned) <= caps[1]:
            return learned
        validation = Validation(learned, covering, self.ordered, self.progress)
        pruning = Pruning(validation.cost() if cost == "auto" else cost or 0, self.ordered, *caps)
        if cost == "auto" or (cost and every_rule):
            return validation.pruned(pruning, every_rule)
        return prune(learned, rows, pruning)

    def _adopt(self, rule_set: RuleSet, holds_text: dict[Name, bool]) -> None:
        self.__dict__.update(default_class_=rule_set.default)
        super()._adopt(rule_set, holds_text)

    def _title(self) -> list[str]:
        return self._remarks.title(self.rule_set_)

    def _footer(self) -> list[str]:
        return self._remarks.footer(self.rule_set_, self.class_weight is not None)

    def _write(self) -> dict[str, Any]:
        return super()._write() | self._remarks._asdict()

    def _read(self, fields: Fields) -> None:
        super()._read(fields)
        rule_set = self.rule_set_
        is_list = rule_set.combine == "first" and rule_set.counts is not None
        fields.require(is_list, "rule_set", "a list of rules with their counts")
        agree = (rule_set.shares.argmax(axis=1) == rule_set.labels).all()
        fields.require(agree, "rule_set", "rules that predict their likeliest class")
        target = None if fields.is_null("target") else fields.integer("target", high=len(self.classes_) - 1)
        self._remarks = Remarks(fields.flag("ordered"), target, fields.flag("binned"))
