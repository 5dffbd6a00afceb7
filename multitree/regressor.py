"""The scikit-learn regressor."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from multitree._output import export
from multitree.archetype import RegressionArchetype
from multitree.ensemble import Ensemble
from multitree.extraction import extract_means
from multitree.model import MAX_TARGET
from opus._learning.estimator import TableRegressor

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class MultiTreeRegressor(TableRegressor, Ensemble):
    """An ensemble of regression trees that share their common parts in one AND/OR structure.

    It grows by the classifier's randomised descents, with squared error in place of Gini impurity.

    Parameters
    ----------
    max_features : "sqrt", int, float or None
        How many columns, or what share of them, a descent draws at each node. None takes all.
    min_samples_split : "auto" or int
        A descent stops at a node with less weight than this. "auto" is 6, or less below 60 rows.
    shrinkage : float or "auto"
        Pulls each node's mean towards its parent's: of the step between them, the part n / (n + shrinkage)
        is taken, where n is the parent's weight. "auto" chooses by cross-validation.
    n_descents, random_splits, max_depth, min_weight_fraction_leaf, categorical, max_bins
        As in `MultiTreeClassifier`.
    time_limit, memory_limit, warm_start, n_jobs, random_state, progress
        As in `MultiTreeClassifier`.

    Attributes
    ----------
    feature_importances_ : ndarray
        Each column's share of the fall in squared error over all splits.
    shrinkage_ : float
        As given, or as chosen.
    n_features_in_, feature_names_in_, n_descents_, n_nodes_, n_splits_, n_bytes_, n_trees_, stop_reason_
        As in `MultiTreeClassifier`.
    """

    _kind = "multitree_regressor"

    max_features: str | float | None = 0.75
    min_samples_split: str | int = 4
    shrinkage: str | float = "auto"

    def predict(self, X: Any) -> np.ndarray:
        """The weighted mean of the answers of the leaves that each row reaches."""
        model, codes = self._codes(X)
        return model.predict(codes, self.n_jobs)

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, and its parts, which are the `base` and one for each column.

        The base is the mean in training. A column's part is how far the splits on it moved the answer.
        """
        import pandas as pd

        model, codes = self._codes(X)
        base = np.full(codes.shape[1], model.answers[0, 0])
        parts = model.predict(codes, self.n_jobs), base, model.contributions(codes, self.n_jobs)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(np.column_stack(parts), index, ["prediction", "base", *model.schema.names])

    def to_sql(self, dialect: str) -> str:
        """A SQL expression that equals `predict` but for rounding: the mean of a CASE for each descent."""
        return export.to_sql(self._fitted(), dialect)

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that does the same for one row."""
        return export.to_python(self._fitted(), name)

    def archetype(
        self, X: Any, *, max_leaves: int | None = 32, leaf_penalty: float = 10.0, random_state: Any = 0
    ) -> RegressionArchetype:
        """One small tree that imitates the ensemble on rows like those of X, usually the training rows.

        A leaf is kept if it saves as much squared error as `leaf_penalty` average rows have about the mean of
        the ensemble's answers; more, if `max_leaves` demands it.
        """
        found = extract_means(*self._widened(X), max_leaves, leaf_penalty, random_state)
        return self._as_archetype(RegressionArchetype(), *found)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        started, training = time.monotonic(), self._training_data(X, y, sample_weight)
        if (largest := abs(training.y).max()) > MAX_TARGET:
            raise ValueError(f"y reaches {largest:g}, but must stay within {MAX_TARGET:g}: rescale it")
        self._grow(X, training, None, started)
