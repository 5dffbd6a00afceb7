"""The scikit-learn estimator."""

import time
import warnings
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import check_random_state

from multitree._engine.predict import FUSIONS
from multitree._output import plots, text
from multitree._output.outline import outline_structure
from multitree._suspended import Suspended
from multitree.archetype import Archetype
from multitree.extraction import extract
from multitree.growth import UNLIMITED, Growth, descend, open_splits, training_set
from multitree.model import Model
from multitree.parameters import budget_of, check_parameters, rule_of
from multitree.payload import read_model, write_model
from opus._estimator import TableClassifier
from opus._output import tables
from opus._util.checks import check_choice
from opus._util.memory import TooLargeError
from opus._util.progress import count_bar
from opus.data.schema import EncodedTable
from opus.modelfile.fields import Fields

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SMOOTHING = 2.0
_STOP_REASONS = ("time_limit", "memory_limit", "exhausted", "interrupted")
# A warm start may change the budget, but none of these.
_SHAPING = (
    "growth", "max_features", "random_splits", "min_samples_split", "max_depth", "selection", "forgetting",
    "min_weight_fraction_leaf",
)  # fmt: skip


@dataclass(kw_only=True, eq=False, repr=False)
class MultiTreeClassifier(TableClassifier):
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
    n_descents: str | int | None = "auto"
    max_features: str | float | None = "sqrt"
    random_splits: float = 0.5
    min_samples_split: str | int = "auto"
    max_depth: int | None = None
    n_openings: int | None = 100
    selection: str = "random"
    forgetting: str = "log"
    fusion: str = "mean"
    min_weight_fraction_leaf: float = 0.0
    categorical: Any = None
    max_bins: int | None = 254
    class_weight: Any = None
    time_limit: float | None = None
    memory_limit: int | None = None
    warm_start: bool = False
    n_jobs: int | None = 1
    random_state: Any = 0
    progress: bool | None = None

    @classmethod
    def as_published(
        cls, selection: str = "random", forgetting: str = "none", random_state: Any = 0, **parameters: Any
    ) -> Self:
        """The paper's method: gain ratio, every cut, 100 openings and fusion by maximum."""
        published = {"growth": "openings", "fusion": "maximum", "max_bins": None, **parameters}
        return cls(selection=selection, forgetting=forgetting, random_state=random_state, **published)

    def _check_parameters(self) -> None:
        check_parameters(self.get_params())

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        """After Ctrl-C the model keeps the trees that were finished."""
        started, parameters = time.monotonic(), self.get_params()
        table, labels, weights = self._training_data(X, y, sample_weight)
        weights = _as_row_counts(weights)
        data = training_set(table, labels, len(self.classes_), weights)
        rule = rule_of(parameters, data.n_columns, data.total)
        budget = budget_of(parameters, data.total, started)
        growth = self._start(table, labels, weights, budget.n_trees)

        stop_reason: str | None = "interrupted"
        try:
            total = None if budget.n_trees == UNLIMITED else budget.n_trees
            with count_bar(self.progress, total=total, desc="growing", unit=" trees") as report:
                if self.growth == "openings":
                    stop_reason = open_splits(data, rule, growth, budget, report)
                else:
                    stop_reason = descend(data, rule, growth, budget, self.n_jobs, report)
        finally:
            if growth.n_trees:
                self._adopt(table, growth, stop_reason)
        if not growth.n_trees:
            raise TooLargeError(
                f"the first tree does not fit in {budget.max_bytes:,} bytes; raise memory_limit, or lower "
                + ("max_bins or choose a forgetting policy" if self.growth == "openings" else "max_depth")
            )
        if stop_reason == "memory_limit" and self.memory_limit is None:
            warnings.warn(
                f"growth stopped at {growth.n_bytes:,} bytes; set memory_limit for more", stacklevel=3
            )

    def _start(
        self, table: EncodedTable, labels: np.ndarray, weights: np.ndarray | None, n_trees: int
    ) -> Growth:
        """The growth to go on with, or a new one."""
        shaping = {name: getattr(self, name) for name in _SHAPING}
        arrays = (table.codes, labels, weights)
        rows = (
            table.schema,
            self.classes_.tolist(),
            [a is None or zlib.crc32(np.ascontiguousarray(a).data) for a in arrays],
        )
        growth: Growth | None = getattr(self, "_growth", None) if self.warm_start else None
        if growth is None:
            seed = int(check_random_state(self.random_state).randint(2**63, dtype=np.int64))
            suspended = (
                Suspended(self.selection, self.forgetting, seed) if self.growth == "openings" else None
            )
            self._grown_with = shaping, rows
            return Growth(seed, np.zeros(len(table.codes)), suspended)
        for name, value in self._grown_with[0].items():
            if shaping[name] != value:
                raise ValueError(f"warm_start cannot change {name}, which was {value!r}")
        if rows != self._grown_with[1]:
            raise ValueError("warm_start needs the same rows, labels, weights and cuts as the first fit")
        if n_trees < growth.n_trees:
            made = self.n_descents_ + self.n_openings_
            raise ValueError(f"with warm_start, n_{self.growth} must be at least the {made} already made")
        return growth

    def _adopt(self, table: EncodedTable, growth: Growth, stop_reason: str | None) -> None:
        growth.shrink()
        by_descents = growth.suspended is None
        self._growth: Growth | None = growth
        self._model = Model(
            table.schema, self.classes_, growth.structure, _SMOOTHING if by_descents else None
        )
        self.feature_importances_ = growth.gains / (growth.gains.sum() or 1)
        self.n_descents_, self.n_openings_ = (growth.n_trees, 0) if by_descents else (0, growth.n_trees - 1)
        self.stop_reason_ = stop_reason
        self._measure(growth.suspended)

    def _measure(self, suspended: Suspended | None) -> None:
        structure = self._model.structure
        self.n_nodes_, self.n_splits_ = structure.n_nodes, structure.n_splits
        self.n_suspended_ = len(suspended) if suspended else 0
        self.n_bytes_ = structure.n_bytes + (suspended.n_bytes if suspended else 0)

    @property
    def n_trees_(self) -> int:
        return self._fitted().structure.count_trees()

    def predict_proba(self, X: Any) -> np.ndarray:
        """The fused class scores, scaled to sum to 1, in the order of `classes_`."""
        frame = self._predict_frame(X)
        check_choice("fusion", self.fusion, FUSIONS)
        return self._model.probabilities(self._model.schema.encode(frame).codes, self.fusion, self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score; of tied classes, the commoner in training."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def archetype(
        self, X: Any, *, max_leaves: int | None = 32, leaf_penalty: float = 10.0, random_state: Any = 0
    ) -> Archetype:
        """One small tree that imitates the ensemble on rows like those of X, usually the training rows.

        A leaf must win `leaf_penalty` more rows of agreement to be kept; more, if `max_leaves` demands it.
        """
        frame = self._predict_frame(X)
        check_choice("fusion", self.fusion, FUSIONS)
        table = self._model.schema.encode(frame)
        tree = Archetype()
        tree._adopt(*extract(self._model, self.fusion, table, max_leaves, leaf_penalty, random_state))
        tree._remember_columns(self._column_names)
        tree._reading = self._reading
        return tree

    def to_dot(self, *, max_depth: int = 2, max_splits: int = 3) -> str:
        """The top of the AND/OR structure, with each node's heaviest splits, for Graphviz."""
        return text.dot(outline_structure(self._fitted(), max_depth, max_splits))

    def plot(self, ax: "Axes | None" = None, *, max_depth: int = 2, max_splits: int = 3) -> "Axes":
        """Draw what `to_dot` describes."""
        return plots.draw(outline_structure(self._fitted(), max_depth, max_splits), self._summary(), ax)

    def _summary(self) -> str:
        made = (self.n_descents_, "descent") if self.n_descents_ else (self.n_openings_, "opening")
        sizes = (
            (self.n_nodes_, "node"),
            (self.n_splits_, "open split"),
            (self.n_suspended_, "suspended split"),
        )
        return text.summary(made, sizes, self.n_trees_, self.n_bytes_, self.stop_reason_)

    def _text(self) -> str:
        return f"{self._summary()}\n\n{text.text(outline_structure(self._model, 1, 5))}"

    def _html(self) -> str:
        return tables.text_html(text.text(outline_structure(self._model, 2, 3)), title=self._summary())

    def _size(self) -> dict[str, int]:
        return {"nodes": self.n_nodes_, "bytes": self.n_bytes_}

    def _write(self) -> dict[str, Any]:
        return {
            **write_model(self._model),
            "feature_importances": self.feature_importances_,
            "n_descents": self.n_descents_,
            "n_openings": self.n_openings_,
            "stop_reason": self.stop_reason_,
        }

    def _read(self, fields: Fields) -> None:
        self._model = model = read_model(fields)
        self.classes_ = model.classes
        shape = (len(model.schema.columns),)
        self.feature_importances_ = fields.array("feature_importances", float, shape, 0, 1)
        self.n_descents_, self.n_openings_ = fields.integer("n_descents"), fields.integer("n_openings")
        self.stop_reason_ = (
            None if fields.is_null("stop_reason") else fields.text("stop_reason", _STOP_REASONS)
        )
        self._measure(None)


def _as_row_counts(weights: np.ndarray | None) -> np.ndarray | None:
    """Weights count as rows, so those that average less than one row, or absurdly many, are rescaled."""
    if weights is None or (weights == 1).all():
        return None
    top = weights.max()
    relative_mean = (weights[weights > 0] / top).mean()
    mean = relative_mean * top
    return weights if 1 - 1e-9 <= mean <= 2**32 else weights / top / relative_mean
