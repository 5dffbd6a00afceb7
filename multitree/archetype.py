"""One small tree that imitates an ensemble."""

from typing import TYPE_CHECKING, Any

import numpy as np

from multitree._output import plots, text
from multitree._output.branches import paths
from multitree._output.outline import outline_tree
from multitree.model import Model
from multitree.payload import read_model, write_model
from opus._estimator import TableClassifier
from opus._output import tables
from opus._output.python import python_function
from opus._output.sql import sql_case
from opus._output.text import show_share
from opus._util.text import counted
from opus.conditions import Condition
from opus.modelfile.fields import Fields, plain
from opus.rules import Rule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Archetype(TableClassifier):
    """A decision tree of two-way splits, made by `MultiTreeClassifier.archetype(X)`. It predicts by itself.

    The counts that it reports are rows of that X, labelled by the ensemble.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        Those of the ensemble.
    n_leaves_ : int
    fidelity_ : float
        The share of X on which the tree agrees with the ensemble.
    rules_ : list of Rule
        One per leaf; the first that covers a row decides it. A missing value in a column that was complete
        in training is beyond these rules, but not beyond `predict`, `to_sql` and `to_python`.
    """

    _kind = "archetype"
    _model: Model
    _counts: np.ndarray  # (nodes, classes)
    n_leaves_: int
    fidelity_: float

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise TypeError("an archetype is not fitted by itself: fit an ensemble, and call its archetype(X)")

    def _adopt(self, tree: Model, counts: np.ndarray) -> None:
        self._model, self._counts, self.classes_ = tree, counts, tree.classes
        leaves = [node for node in range(tree.structure.n_nodes) if not tree.structure.splits_of(node)]
        self.n_leaves_ = len(leaves)
        agreeing = sum(int(counts[node, tree.label_of(node)]) for node in leaves)
        self.fidelity_ = agreeing / max(1, int(counts[0].sum()))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the ensemble's answers in each row's leaf, in the order of `classes_`."""
        codes = self._model.schema.encode(self._predict_frame(X)).codes
        return self._model.probabilities(codes, "sum")

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    @property
    def rules_(self) -> list[Rule]:
        rules, counts = [], self._counts.tolist()
        for conditions, node in paths(self._model, full=True):
            label = self._model.label_of(node)
            pos, size, total_pos = counts[node][label], sum(counts[node]), counts[0][label]
            precision = pos / size if size else np.nan
            target = plain(self.classes_[label])
            rules.append(
                Rule(conditions, target, precision, pos, size - pos, total_pos, sum(counts[0]) - total_pos)
            )
        return rules

    def to_sql(self) -> str:
        """A SQL CASE expression that gives `predict`'s answer, where missing values are NULL."""
        return sql_case(*self._decision_list())

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that gives `predict`'s answer for one row."""
        return python_function(*self._decision_list(), name)

    def _decision_list(self) -> tuple[list[tuple[tuple[Condition, ...], Any]], Any]:
        *branches, (_, default) = (
            (conditions, plain(self.classes_[self._model.label_of(node)]))
            for conditions, node in paths(self._model, full=False)
        )
        return branches, default

    def to_dot(self) -> str:
        """The tree, for Graphviz."""
        return text.dot(outline_tree(self._model, self._counts))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plots.draw(outline_tree(self._model, self._counts), self._summary(), ax)

    def _summary(self) -> str:
        leaves, rows = counted(self.n_leaves_, "leaf", "leaves"), counted(int(self._counts[0].sum()), "row")
        return (
            f"Archetype of {leaves}; it agrees with the ensemble on {show_share(self.fidelity_)} of {rows}."
        )

    def _text(self) -> str:
        return f"{self._summary()}\n\n{text.text(outline_tree(self._model, self._counts))}"

    def __repr__(self) -> str:
        return f"<{self._summary()}>"

    def _html(self) -> str:
        return tables.text_html(text.text(outline_tree(self._model, self._counts)), title=self._summary())

    def _size(self) -> dict[str, int]:
        return {"leaves": self.n_leaves_}

    def _write(self) -> dict[str, Any]:
        return {**write_model(self._model), "rows": self._counts}

    def _read(self, fields: Fields) -> None:
        tree = read_model(fields)
        arrays = tree.structure.to_arrays()
        is_tree = (arrays["low"] >= 0).all() and len(np.unique(arrays["node"])) == len(arrays["node"])
        fields.require(is_tree, "structure", "a single tree of two-way splits")
        self._adopt(tree, fields.array("rows", np.int32, (tree.structure.n_nodes, len(tree.classes)), 0))
