"""Cover: a classifier made of rules, each found by exact search."""

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from opus import modelfile
from opus._core.operators import candidates
from opus._cover import text
from opus._cover.cost import choose_cost
from opus._cover.grow import Covering, Learned, grow
from opus._cover.model import RuleList, assemble, by_laplace
from opus._cover.plot import plot_model
from opus._cover.prune import Pruning, prune
from opus._cover.rows import TrainingRows
from opus._estimator import TableClassifier
from opus._output import python, records, sql
from opus._solve.preference import resolve
from opus._util.checks import check_count, check_number
from opus.data.table import as_list, fit_table
from opus.data.values import plain_value, value_from_json, value_to_json
from opus.modelfile.fields import Fields, plain

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class CoverClassifier(TableClassifier):
    """A small list of rules. Print a fitted model to read it.

    For each class, Cover searches for the best rule for the rows of that class not yet covered, again and
    again. The rules of all classes are sorted by reliability, and then pruned together.

    Parameters
    ----------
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
        cross-validation prefers that.
    max_rules, max_conditions : int, optional
        Caps on the whole model. Pruning goes on until they are met.
    class_weight : dict or "balanced", optional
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

    def __init__(
        self,
        *,
        objective: Any = None,
        conditions: str = "all",
        categorical: Any = None,
        max_bins: int | None = 32,
        max_length: int | None = 6,
        min_positives: float | str = "auto",
        ordered: bool = True,
        condition_cost: float | str | None = "auto",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        class_weight: Any = None,
        max_states: int | str | None = "auto",
        n_jobs: int | None = 1,
        progress: bool | None = None,
    ) -> None:
        self.objective = objective
        self.conditions = conditions
        self.categorical = categorical
        self.max_bins = max_bins
        self.max_length = max_length
        self.min_positives = min_positives
        self.ordered = ordered
        self.condition_cost = condition_cost
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.max_states = max_states
        self.n_jobs = n_jobs
        self.progress = progress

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules. A row of weight 2 counts as two rows."""
        self._check_parameters()
        for name in ("_model", "rules_", "default_class_", "n_conditions_"):
            self.__dict__.pop(name, None)  # an interrupted fit must not leave old rules with new classes
        frame, labels, weights = self._training_data(X, y, sample_weight, self.class_weight)
        table = fit_table(frame, categorical=self.categorical, max_bins=self.max_bins, weights=weights)
        weights, unit = _as_counts(weights)
        rows = TrainingRows(table, labels, weights)
        return self._adopt(assemble(self._learn(rows), rows, self.classes_, bool(self.ordered), unit))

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

    def to_sql(self) -> str:
        """A SQL CASE expression that gives what `predict` does, where missing values are NULL."""
        return sql.sql_case(*self._fitted().branches())

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that predicts one row."""
        return python.python_function(*self._fitted().branches(), name=name)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each rule: the training rows that it decides, right and wrong."""
        return plot_model(self._fitted(), ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `opus.load` reads."""
        modelfile.save(self, path)

    def __str__(self) -> str:
        return text.model_text(self._model) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": str(self), "text/html": self._repr_html_inner()}

    def _repr_html_inner(self) -> str:
        """scikit-learn's `_repr_html_` calls this."""
        fitted = self.__sklearn_is_fitted__()
        return text.model_html(self._model) if fitted else super()._repr_html_inner()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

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

    def _learn(self, rows: TrainingRows) -> list[Learned]:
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
        if cost == "auto":
            cost = choose_cost(learned, covering, self.ordered, self.progress)
        return prune(learned, rows, Pruning(cost or 0, self.ordered, *caps))

    def _adopt(self, model: RuleList) -> Self:
        self.classes_ = model.classes
        self.rules_ = list(model.rules)
        self.default_class_ = model.default
        self.n_conditions_ = model.n_conditions
        self._model = model
        return self

    def _fitted(self) -> RuleList:
        check_is_fitted(self)
        return self._model

    def _deciders(self, X: Any) -> np.ndarray:
        frame = self._predict_frame(X, fitted="_model")
        return self._model.deciders(frame)

    def _to_payload(self) -> dict[str, Any]:
        return self._fitted().to_payload() | {"parameters": _pack_parameters(self.get_params(deep=False))}

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        fields = Fields(payload)
        model = RuleList.from_payload(fields)
        estimator = cls(**_read_parameters(fields.child("parameters"), cls._get_param_names()))
        estimator._check_parameters()
        estimator._remember_columns(model.schema.names)
        return estimator._adopt(model)


def _as_counts(weights: np.ndarray | None) -> tuple[np.ndarray | None, float]:
    """The weights as numbers of rows, and how much of the user's weight one such row is.

    Smoothing and pruning count rows, so weights that average below 1, such as shares, are scaled up to it.
    They are rounded in their last bits, so that sums are exact and ignore the order of the rows.
    """
    if weights is None:
        return None, 1.0
    unit = min(1.0, math.fsum(weights) / np.count_nonzero(weights))
    counts = weights / unit
    exponent = 52 - math.frexp(math.fsum(counts))[1]
    return np.ldexp(np.rint(np.ldexp(counts, exponent)), -exponent), unit


def _pack_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """An objective given as an object or a function is code, so a file holds None for it."""
    packed = {name: plain(value) for name, value in parameters.items()}
    if not isinstance(packed["objective"], str):
        packed["objective"] = None
    if not isinstance(packed["categorical"], str | None):
        packed["categorical"] = as_list(packed["categorical"])
    if isinstance(weights := packed["class_weight"], Mapping):
        packed["class_weight"] = [
            {"class": value_to_json(plain_value(label)), "weight": weight}
            for label, weight in weights.items()
        ]
    return packed


def _read_parameters(fields: Fields, names: list[str]) -> dict[str, Any]:
    parameters = {name: fields.raw(name) for name in names if name in fields.mapping}
    if isinstance(parameters.get("class_weight"), list):
        items = fields.children("class_weight")
        parameters["class_weight"] = {value_from_json(i.raw("class")): i.number("weight", 0) for i in items}
    return parameters
