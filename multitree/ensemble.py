"""What the classifier and the regressor share: growth within a budget, warm starts, display and files."""

import math
import warnings
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from multitree._engine.codes import recode, reduce, widened
from multitree._engine.suspended import SuspendedSplits
from multitree._engine.thresholds import with_best_cuts
from multitree._output import plots, text
from multitree._output.outline import outline_structure
from multitree.archetype import ArchetypeBase
from multitree.growth import UNLIMITED, EncodedRows, FirstFit, GrowthState, descend, open_splits
from multitree.model import MeanModel, Model
from multitree.parameters import check_parameters, limits_of, settings_of
from multitree.payload import read_model, write_model
from multitree.shrinkage import choose_shrinkage
from multitree.warm_start import check_unchanged, describe_fit, read_growth, write_growth
from opus._learning.estimator import TableModel, Training
from opus._learning.fitted import Fitted
from opus._output.html import text_html
from opus._util.memory import TooLargeError
from opus._util.progress import count_bar
from opus._util.text import counted
from opus.data.schema import Schema
from opus.data.sources import Frame
from opus.modelfile.fields import Fields

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T", bound=ArchetypeBase)

_SMOOTHING = 2.0
_STOPS = {
    "time_limit": "Stopped at the time limit.",
    "memory_limit": "Stopped at the memory limit.",
    "exhausted": "No suspended split was left.",
    "interrupted": "Interrupted.",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(TableModel):
    n_descents: str | int | None = "auto"
    random_splits: float = 0.5
    max_depth: int | None = None
    min_weight_fraction_leaf: float = 0.0
    categorical: Any = None
    max_bins: int | None = 254
    time_limit: float | None = None
    memory_limit: int | None = None
    warm_start: bool = False
    n_jobs: int | None = 1
    random_state: Any = 0
    progress: bool | None = None

    feature_importances_ = Fitted[np.ndarray]()
    n_descents_ = Fitted[int]()
    n_openings_ = Fitted[int]()
    n_nodes_ = Fitted[int]()
    n_splits_ = Fitted[int]()
    n_suspended_ = Fitted[int]()
    n_bytes_ = Fitted[int]()
    stop_reason_ = Fitted[str | None]()

    _rebuilt = ("_growth",)

    def _check_parameters(self) -> None:
        check_parameters(self.get_params())

    def _validates(self) -> bool:
        return self.shrinkage == "auto" and getattr(self, "growth", None) != "openings"

    def _grow(self, frame: Frame, training: Training, n_classes: int | None, started: float) -> None:
        """After Ctrl-C or a MemoryError the model keeps the trees that were finished."""
        parameters = self.get_params()
        table, y, weights = training
        if weights is not None and (weights == 1).all():
            weights = None
        earlier: GrowthState | None = getattr(self, "_growth", None) if self.warm_start else None
        quantiles = table.schema
        if earlier is None or earlier.first_fit.best_cuts:
            table = with_best_cuts(table, frame, y, n_classes, weights)
        rows = EncodedRows(table, y, n_classes, weights)
        fit = describe_fit(parameters, rows, table.schema != quantiles)
        data = rows.training_set()
        settings = settings_of(parameters, data.n_columns, data.total)
        limits = limits_of(parameters, data.total, started)
        if earlier is None:
            seed = int(check_random_state(self.random_state).randint(2**63, dtype=np.int64))
            opens = fit.shaping["growth"] == "openings"
            suspended = SuspendedSplits(self.selection, self.forgetting, seed) if opens else None
            growth = GrowthState(fit, seed, np.zeros(data.n_columns), suspended)
        else:
            growth = self._resume(earlier, fit, rows, limits.n_trees)

        stop_reason: str | None = "interrupted"
        try:
            total = None if limits.n_trees == UNLIMITED else limits.n_trees
            with count_bar(self.progress, total=total, desc="growing", unit=" trees") as report:
                if self._validates() and growth.shrinkage is None:
                    halfway = (started + limits.deadline) / 2
                    growth.shrinkage = choose_shrinkage(
                        rows, self._groups, settings, growth, halfway, self.n_jobs, report
                    )
                if growth.suspended is None:
                    stop_reason = descend(data, settings, growth, limits, self.n_jobs, report)
                else:
                    stop_reason = open_splits(data, settings, growth, limits, report)
        except MemoryError:
            stop_reason = "memory_limit"
            raise
        finally:
            if growth.n_trees:
                self._adopt(rows.table.schema, growth, stop_reason)
        if not growth.n_trees:
            raise TooLargeError(
                f"the first tree does not fit in {limits.max_bytes:,} bytes; raise memory_limit, or lower "
                + ("max_depth" if growth.suspended is None else "max_bins or choose a forgetting policy")
            )
        if stop_reason == "memory_limit" and self.memory_limit is None:
            warnings.warn(
                f"growth stopped at {growth.n_bytes:,} bytes; set memory_limit for more", stacklevel=4
            )

    def _resume(self, growth: GrowthState, fit: FirstFit, rows: EncodedRows, n_trees: int) -> GrowthState:
        """A copy of the growth so far, in the codes of the rows."""
        same_classes = not rows.n_classes or self.classes_.tolist() == self._model.classes.tolist()
        check_unchanged(growth, fit, rows.table.schema, same_classes)
        if n_trees < growth.n_trees:
            made, noun = self._made()
            raise ValueError(f"with warm_start, n_{noun}s must be at least the {made} already made")
        growth = growth.copy()
        recode(growth.structure, self._model.schema, rows.table.schema)
        return growth

    def _adopt(self, schema: Schema, growth: GrowthState, stop_reason: str | None) -> None:
        growth.shrink()
        self._growth = growth
        by_descents = growth.suspended is None
        self.__dict__.update(
            feature_importances_=growth.gains / (growth.gains.sum() or 1),
            n_descents_=growth.n_trees if by_descents else 0,
            n_openings_=0 if by_descents else growth.n_trees - 1,
            stop_reason_=stop_reason,
        )
        shrinkage = (growth.shrinkage or 0) if self.shrinkage == "auto" else self.shrinkage
        parts = reduce(growth.structure, schema), growth.structure, float(shrinkage)
        if is_classifier(self):
            smoothing = _SMOOTHING if by_descents else None
            self._model: Any = Model(*parts, classes=self.classes_.copy(), smoothing=smoothing)
        else:
            self._model = MeanModel(*parts)
        self._measure(growth.suspended)

    def _measure(self, suspended: SuspendedSplits | None) -> None:
        structure = self._model.structure
        self.__dict__.update(
            n_nodes_=structure.n_nodes,
            n_splits_=structure.n_splits,
            n_suspended_=len(suspended) if suspended else 0,
            n_bytes_=structure.n_bytes + (suspended.n_bytes if suspended else 0),
        )

    @property
    def n_trees_(self) -> int:
        return self._fitted().structure.count_trees()

    @property
    def shrinkage_(self) -> float:
        return self._fitted().shrinkage

    def _codes(self, X: Any) -> tuple[Any, np.ndarray]:
        """The model is read once, since a warm start on another thread may replace it."""
        model = self._fitted()
        return model, model.codes(self._predict_frame(X))

    def _widened(self, X: Any) -> tuple[Any, np.ndarray]:
        """As `_codes`, but every nominal value of X has a code, so that an archetype can name it."""
        model, frame = self._fitted(), self._predict_frame(X)
        schema = widened(model.schema, frame)
        if schema != model.schema:
            structure = copy(model.structure)
            recode(structure, model.schema, schema)
            model = replace(model, schema=schema, structure=structure)
        return model, model.codes(frame)

    def _as_archetype(self, tree: T, model: Any, figures: np.ndarray) -> T:
        tree._adopt_tree(model, figures)
        tree._remember_columns(self._column_names)
        tree._reading, tree._outcome_names = self._reading, self._outcome_names
        return tree

    def to_dot(self, *, max_depth: int = 2, max_splits: int = 3) -> str:
        """The top of the AND/OR structure, with each node's heaviest splits, for Graphviz."""
        return text.dot(outline_structure(self._fitted(), max_depth, max_splits))

    def plot(self, ax: "Axes | None" = None, *, max_depth: int = 2, max_splits: int = 3) -> "Axes":
        """Draw what `to_dot` describes."""
        return plots.draw(outline_structure(self._fitted(), max_depth, max_splits), self._summary(), ax)

    def _made(self) -> tuple[int, str]:
        return (self.n_descents_, "descent") if self.n_descents_ else (self.n_openings_, "opening")

    def _summary(self) -> str:
        sizes = [counted(self.n_nodes_, "node"), counted(self.n_splits_, "open split")]
        if self._model.n_classes:
            sizes.append(counted(self.n_suspended_, "suspended split"))
        n = self.n_trees_  # Python refuses to write out very long integers, and a float cannot hold them.
        trees = counted(n, "tree") if n < 10**12 else f"about 10^{round(math.log10(n))} trees"
        stop = f" {_STOPS[self.stop_reason_]}" if self.stop_reason_ else ""
        title = f"Multi-tree of {trees}, from {counted(*self._made())}.{stop}"
        return f"{title}\n{', '.join(sizes)}; {self.n_bytes_:,} bytes."

    def _text(self) -> str:
        return f"{self._summary()}\n\n{text.text(outline_structure(self._model, 1, 5))}"

    def _html(self) -> str:
        return text_html(text.text(outline_structure(self._model, 2, 3)), title=self._summary())

    def _write(self) -> dict[str, Any]:
        return {
            **write_model(self._model),
            "feature_importances": self.feature_importances_,
            "n_descents": self.n_descents_,
            "n_openings": self.n_openings_,
            "stop_reason": self.stop_reason_,
        }

    def _read(self, fields: Fields) -> None:
        self._model = read_model(fields, is_classifier(self))
        if is_classifier(self):
            self.__dict__["classes_"] = self._model.classes
        shape = (len(self._model.schema.columns),)
        self.__dict__.update(
            feature_importances_=fields.array("feature_importances", float, shape, 0, 1),
            n_descents_=fields.integer("n_descents"),
            n_openings_=fields.integer("n_openings"),
            stop_reason_=None if fields.is_null("stop_reason") else fields.text("stop_reason", tuple(_STOPS)),
        )
        self._measure(None)

    def _write_warm_start(self) -> dict[str, Any] | None:
        """A model loaded from a file has no growth to go on with."""
        return write_growth(self._growth) if hasattr(self, "_growth") else None

    def _read_warm_start(self, fields: Fields) -> None:
        self._growth = read_growth(fields, self._model)
        self._measure(self._growth.suspended)
