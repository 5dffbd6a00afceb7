"""The top rules of a search as features for other learners."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from opus._core.operators import candidates
from opus._learning.estimator import TableEstimator, class_labels, cuts_tried
from opus._learning.fitted import Fitted
from opus._output.text import describe
from opus._rule_sets.payload import read_rules, write_rules
from opus._solve.constraints import constrained
from opus._solve.options import Options
from opus._solve.preference import resolve
from opus._solve.prepared import PreparedSearch
from opus._solve.results import result_of
from opus._solve.thresholds import Thresholds
from opus.conditions import Condition, covers_of
from opus.data.labels import check_weights
from opus.data.sources import Frame
from opus.data.table import fit_table
from opus.data.values import Name
from opus.modelfile.fields import Fields
from opus.rules import Rule


@dataclass(eq=False, repr=False)
class RuleFeatures(TransformerMixin, TableEstimator):
    """Finds the best rules for y, and turns each into a column: 1 where it covers the row, else 0.

    Parameters
    ----------
    top_k : int, default=10
        The most rules for each class, or in all for a numeric objective.
    target : optional
        The one class to describe. By default each class is searched against the rest.
    objective : str, objective or function, default="wracc"
        As in `opus.search`. "mean_shift" takes a numeric y.
    max_length : int or None, default=3
        The most conditions in a rule.
    max_overlap : float or None, default=0.5
        The largest Jaccard overlap that a rule may have with a better one of its class.
    max_states : int or None, default=500_000
        The budget of each search. It counts states, so the features do not depend on the machine.
    conditions, categorical, max_bins, min_support, n_jobs
        As in `opus.search`.

    Attributes
    ----------
    rules_ : list of Rule
        One for each output column, class by class and best first. A rule found twice is kept once.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X has text column names.
    """

    _kind = "rule_features"

    rules_ = Fitted[list[Rule]]()

    top_k: int = 10
    _: KW_ONLY
    target: Any = None
    objective: Any = "wracc"
    max_length: int | None = 3
    max_overlap: float | None = 0.5
    max_states: int | None = 500_000
    conditions: str = "all"
    categorical: Any = None
    max_bins: int | str | None = "auto"
    min_support: float = 1
    n_jobs: int | None = 1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        frame = self._fit_frame(X, y)
        self._adopt(self._search(frame, y, check_weights(sample_weight, frame.n_rows)))

    def _search(self, frame: Frame, y: Any, weights: np.ndarray | None) -> list[Rule]:
        options = Options(
            max_length=self.max_length,
            top_k=self.top_k,
            max_overlap=self.max_overlap,
            min_support=self.min_support,
            max_states=self.max_states,
        )
        preference = resolve(self.objective)
        table = fit_table(
            frame, categorical=self.categorical, max_bins=cuts_tried(self.max_bins), weights=weights
        )
        thresholds = Thresholds(frame, table) if self.max_bins == "auto" else None
        operators, sought = candidates(table, self.conditions), self.target
        if sought is None and not preference.sign:
            classes, labels = class_labels(y, frame.n_rows)
            sought = classes[np.bincount(labels, weights) > 0].tolist()
        found: dict[frozenset[Condition], Rule] = {}
        for target in preference.targets(y, sought, frame.n_rows, weights):
            search = constrained(PreparedSearch(table, operators, [target], preference, options))
            for rule in result_of(search, n_jobs=self.n_jobs, thresholds=thresholds).rules:
                found.setdefault(frozenset(rule.conditions), rule)
        found.pop(frozenset(), None)
        for note in table.schema.notes:
            warnings.warn(note, stacklevel=4)
        if not found:
            warnings.warn("no rule was found, so there are no features", stacklevel=4)
        return list(found.values())

    def transform(self, X: Any) -> np.ndarray:
        """A float64 array of rows by rules, holding 0 and 1."""
        frame = self._predict_frame(X)
        return covers_of([rule.conditions for rule in self.rules_], frame).T.astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The text of each rule. `input_features` names the columns of a table that had no names."""
        check_is_fitted(self)
        names = self._renaming(input_features)
        texts = [
            describe([Condition(names[c.column], c.operator, c.value) for c in rule.conditions])
            for rule in self.rules_
        ]
        return np.array(texts, dtype=object)

    def _renaming(self, input_features: Any) -> dict[Name, Name]:
        given = self._column_names if input_features is None else tuple(input_features)
        if hasattr(self, "feature_names_in_") and given != self._column_names:
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(given) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(given)}"
            )
        return dict(zip(self._column_names, given, strict=True))

    def _adopt(self, rules: list[Rule]) -> None:
        self._model = self.__dict__["rules_"] = rules

    def _write(self) -> dict[str, Any]:
        return {"rules": write_rules(self.rules_)}

    def _read(self, fields: Fields) -> None:
        self._adopt(read_rules(fields.children("rules")))
