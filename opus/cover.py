"""Cover: a classifier made of rules, each found by exact search."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from opus._core.operators import candidates
from opus._cover import text
from opus._cover.cost import Validation
from opus._cover.grow import Covering, CoverRule, grow
from opus._cover.model import RuleList, assemble, by_laplace
from opus._cover.plot import plot_model
from opus._cover.prune import Pruning, prune
from opus._cover.rows import TrainingRows
from opus._cover.values import ColumnValues, binned_columns
from opus._learning.estimator import TableClassifier
from opus._learning.fitted import Fitted
from opus._output import python, records, sql
from opus._solve.preference import resolve
from opus._solve.thresholds import Thresholds
from opus._util.checks import check_count, check_number
from opus.data.labels import check_weights
from opus.data.values import listing, plain_value
from opus.data.weights import counts_and_costs
from opus.modelfile.fields import Fields
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class CoverClassifier(TableClassifier):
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

    classes_ = Fitted[np.ndarray]()
    rules_ = Fitted[list[Rule]]()
    default_class_ = Fitted[Any]()
    n_conditions_ = Fitted[int]()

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

    def predict(self, X: Any) -> np.ndarray:
        """The class of the first of `rules_` that covers each row, else `default_class_`."""
        deciders = self._deciders(X)
        return self.classes_[self._model.labels[deciders]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The smoothed class shares of the deciding rule's training rows, in the order of `classes_`."""
        deciders = self._deciders(X)
        return self._model.probabilities[deciders]

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, its `probability`, and the rule that decided it.

        `rule` is a position in `rules_`, or -1 for the default; `reason` is its text.
        """
        import pandas as pd

        deciders = self._deciders(X)
        model = self._model
        columns = {
            "prediction": self.classes_[model.labels[deciders]],
            "probability": model.probabilities.max(axis=1)[deciders],
            "rule": np.where(deciders < len(model.rules), deciders, -1),
            "reason": np.array(text.reasons(model), dtype=object)[deciders],
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule. `decided` and `right` count the training rows that no earlier rule covers."""
        model = self._fitted()
        frame = records.to_frame(model.rules).drop(columns="p_value")
        return frame.assign(decided=model.decided.sum(axis=1)[:-1], right=model.right[:-1])

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression that gives what `predict` does. `dialect` is as in `Rule.to_sql`."""
        branches, default = self._fitted().branches()
        return sql.sql_case(branches, default, dialect)

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that predicts one row."""
        branches, default = self._fitted().branches()
        return python.python_function(branches, default, name=name)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each rule: the training rows that it decides, right and wrong."""
        return plot_model(self._fitted(), ax)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        table, labels, weights = self._training_data(X, y, sample_weight)
        given = check_weights(sample_weight, len(labels))
        counts, costs = counts_and_costs(table, labels, given)
        binned = binned_columns(table.schema) if self.max_bins == "auto" else []
        values: Any = ColumnValues(X, binned)
        thresholds = Thresholds(values, table) if binned else None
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
        self._adopt(assemble(self._learn(rows, every_rule), rows, self.classes_, bool(self.ordered), given))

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

    def _adopt(self, model: RuleList) -> None:
        self.__dict__.update(
            classes_=model.classes,
            rules_=list(model.rules),
            default_class_=model.default,
            n_conditions_=model.n_conditions,
        )
        self._model = model

    def _deciders(self, X: Any) -> np.ndarray:
        return self._fitted().deciders(self._predict_frame(X))

    def _text(self) -> str:
        return text.model_text(self._model, self.class_weight is not None)

    def _html(self) -> str:
        return text.model_html(self._model, self.class_weight is not None)

    def _size(self) -> dict[str, int]:
        return {"rules": len(self.rules_), "conditions": self.n_conditions_}

    def _write(self) -> dict[str, Any]:
        return self._model.to_payload()

    def _read(self, fields: Fields) -> None:
        self._adopt(RuleList.from_payload(fields))
