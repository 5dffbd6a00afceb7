"""The scikit-learn classifier."""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from multitree._engine.predict import FUSIONS
from multitree.archetype import Archetype
from multitree.ensemble import Ensemble
from multitree.extraction import extract_classes
from opus._learning.estimator import TableClassifier
from opus._learning.fitted import Fitted
from opus._util.checks import check_choice


@dataclass(kw_only=True, eq=False, repr=False)
class MultiTreeClassifier(TableClassifier, Ensemble):
    """An ensemble of decision trees that share their common parts in one AND/OR structure.

    The defaults are chosen for accuracy and speed; `as_published` gives the method of Estruch et al.

    Parameters
    ----------
    growth : "descents" or "openings"
        Randomised descents from one root, or the paper's greedy tree and openings of suspended splits.
    n_descents : "auto", int or None
        How many descents to make. "auto" is 100,000 / rows, but from 32 to 128. None goes on until
        `time_limit` or `memory_limit`.
    max_features : "sqrt", int, float or None
        How many columns, or what share of them, a descent draws at each node. None takes all.
    random_splits : float
        The chance that a drawn column offers one split at random rather than its best. A nominal column of
        more than six values always offers its best.
    min_samples_split : "auto" or int
        A descent stops at a node with less weight than this. "auto" is 6, or less below 60 rows.
    max_depth : int or None
        A descent stops at this depth.
    n_openings : int or None
        How many suspended splits to open after the first tree. None is as for `n_descents`.
    selection : str
        Which split to open next: "random", "random_depth", "topmost", "bottom", "rival_absolute",
        "rival_ratio", "rival_ratio_depth" or "discrepancy".
    forgetting : str
        How many rejected splits a node keeps for opening: "none" (all), "constant", "log" or "log_depth".
    fusion : str
        How a node combines its splits: "mean", "maximum", "sum" or "product". It can be changed after `fit`.
    shrinkage : float or "auto"
        Pulls each node's answer towards its parent's: of the step between them, the part
        n / (n + shrinkage) is taken, where n is the parent's weight. "auto" chooses by
        cross-validation, but is 0 for openings. Only the mean fusion heeds it.
    min_weight_fraction_leaf : float
        The share of all weight that each branch of a split needs.
    categorical : column names or positions, "all" or None
        Columns to treat as nominal whatever their dtype.
    max_bins : int or None
        The most cuts per numeric column. None allows one between any two values.
    class_weight : dict, "balanced" or None
    time_limit : float or None
        Seconds for one call of `fit`. The first tree is always finished.
    memory_limit : int or None
        The most that `n_bytes_` may reach. None is a safe share of the machine.
    warm_start : bool
        Whether `fit` grows the present model further, to the budget now set. It needs the same rows.
    n_jobs : int or None
        Workers for descents and prediction; -1 is all. The model does not depend on it.
    random_state : int, RandomState or None
    progress : bool or None
        None shows a bar on a terminal or in a notebook once a second has passed.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    feature_importances_ : ndarray
        Each column's share of the fall in impurity over all splits.
    shrinkage_ : float
        As given, or as chosen.
    n_descents_, n_openings_ : int
        How many were made.
    n_nodes_, n_splits_, n_suspended_ : int
        Nodes, open splits and suspended splits.
    n_bytes_ : int
        The memory that these take.
    n_trees_ : int
        The exact number of decision trees that the structure contains.
    stop_reason_ : str or None
        Why growth ended before its count: "time_limit", "memory_limit", "interrupted", or "exhausted" when
        no suspended split was left.
    """

    _kind = "multitree"

    growth: str = "descents"
    max_features: str | float | None = "sqrt"
    min_samples_split: str | int = "auto"
    n_openings: int | None = 100
    selection: str = "random"
    forgetting: str = "log"
    fusion: str = "mean"
    class_weight: Any = None
    shrinkage: str | float = "auto"

    classes_ = Fitted[np.ndarray]()

    @classmethod
    def as_published(
        cls, selection: str = "random", forgetting: str = "none", random_state: Any = 0, **parameters: Any
    ) -> Self:
        """The paper's method: gain ratio, every cut, 100 openings and fusion by maximum."""
        published = {"growth": "openings", "fusion": "maximum", "max_bins": None, "shrinkage": 0.0}
        parameters = published | parameters
        return cls(selection=selection, forgetting=forgetting, random_state=random_state, **parameters)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The fused class scores, scaled to sum to 1, in the order of `classes_`."""
        model, codes = self._codes(X)
        return model.probabilities(codes, self._fusion(), self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score; of tied classes, the commoner in training."""
        model, codes = self._codes(X)
        return model.classes[model.labels(codes, self._fusion(), self.n_jobs)]

    def archetype(
        self, X: Any, *, max_leaves: int | None = 32, leaf_penalty: float = 10.0, random_state: Any = 0
    ) -> Archetype:
        """One small tree that imitates the ensemble on rows like those of X, usually the training rows.

        A leaf must win `leaf_penalty` more rows of agreement to be kept; more, if `max_leaves` demands it.
        """
        found = extract_classes(*self._widened(X), self._fusion(), max_leaves, leaf_penalty, random_state)
        return self._as_archetype(Archetype(), *found)

    def _fusion(self) -> str:
        check_choice("fusion", self.fusion, FUSIONS)
        return self.fusion

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        started, training = time.monotonic(), self._training_data(X, y, sample_weight)
        self._grow(X, training, len(self.classes_), started)
