"""One small tree that imitates an ensemble."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from multitree._engine.answers import average
from multitree._output import plots, text
from multitree._output.branches import paths, reasons
from multitree._output.outline import Box, class_leaf, mean_leaf, outline_tree
from multitree.model import MeanModel, Model
from multitree.payload import read_mean_model, read_model, write_model
from opus._learning.estimator import TableClassifier, TableModel, TableRegressor
from opus._learning.fitted import Fitted, _read_only
from opus._output import tables
from opus._output.python import python_function
from opus._output.sql import sql_case
from opus._output.text import show_share
from opus._util.parallel import stop_flag
from opus._util.text import counted
from opus.conditions import Condition
from opus.modelfile.fields import Fields, plain
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Tree(TableModel):
    """What archetypes share. A subclass gives `_answer`, `_leaf`, `_rules`, `_summary` and `_adopt`."""

    _counts: np.ndarray  # a row of figures for each node, about the rows of X that reach it

    n_leaves_ = Fitted[int]()
    fidelity_ = Fitted[float]()

    @property
    def rules_(self) -> list[Rule]:
        return _read_only(self._rules())

    @property
    def n_conditions_(self) -> int:
        return self._fitted().structure.n_splits

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, its leaf's position in `rules_` as `rule`, and the `reason`."""
        import pandas as pd

        codes, leaves = self._codes(X), list(paths(self._model, full=True))
        position = np.zeros((self._model.structure.n_nodes, 1))
        position[[node for _, node in leaves], 0] = range(len(leaves))
        rule = average(self._model.structure, codes, position, stop_flag())[:, 0].astype(np.intp)
        names = zip(self._model.schema.names, codes, strict=True)
        by_node = reasons(self._model, {name for name, column in names if not column.all()})
        texts = np.array([by_node[node] for _, node in leaves], dtype=object)
        columns = {"prediction": self.predict(X), "rule": rule, "reason": texts[rule]}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression that gives `predict`'s answer, where missing values are NULL."""
        return sql_case(*self._decision_list(), dialect)

    def to_python(self, name: str = "predict") -> str:
        """The source of a function without dependencies that gives `predict`'s answer for one row."""
        return python_function(*self._decision_list(), name)

    def to_dot(self) -> str:
        """The tree, for Graphviz."""
        return text.dot(self._outline())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plots.draw(self._outline(), self._summary(), ax)

    def __repr__(self) -> str:
        return f"<{self._summary()}>" if hasattr(self, "_model") else f"{type(self).__name__}()"

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise TypeError("an archetype is not fitted by itself: fit an ensemble, and call its archetype(X)")

    def _codes(self, X: Any) -> np.ndarray:
        return np.ascontiguousarray(self._fitted().codes(self._predict_frame(X)))

    def _leaves(self) -> Iterator[int]:
        structure = self._model.structure
        return (node for node in range(structure.n_nodes) if not structure.splits_of(node))

    def _decision_list(self) -> tuple[list[tuple[tuple[Condition, ...], Any]], Any]:
        leaves = paths(self._fitted())
        *branches, (_, default) = ((conditions, self._answer(node)) for conditions, node in leaves)
        return branches, default

    def _outline(self) -> list[Box]:
        return outline_tree(self._fitted(), self._leaf)

    def _text(self) -> str:
        return f"{self._summary()}\n\n{text.text(self._outline())}"

    def _html(self) -> str:
        return tables.text_html(text.text(self._outline()), title=self._summary())

    def _size(self) -> dict[str, int]:
        return {"leaves": self.n_leaves_}

    def _write(self) -> dict[str, Any]:
        return {**write_model(self._model), "rows": self._counts}


class Archetype(TableClassifier, Tree):
    """A decision tree of two-way splits, made by `MultiTreeClassifier.archetype(X)`. It predicts by itself.

    The counts that it reports are rows of that X, labelled by the ensemble.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        Those of the ensemble.
    n_leaves_, n_conditions_ : int
        Its leaves and its splits.
    fidelity_ : float
        The share of X on which the tree agrees with the ensemble.
    rules_ : list of Rule
        One per leaf; the first that covers a row decides it, as in `predict`.
    """

    _kind = "archetype"

    classes_ = Fitted[np.ndarray]()

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the ensemble's answers in each row's leaf, in the order of `classes_`."""
        return self._fitted().probabilities(self._codes(X), "sum")

    def predict(self, X: Any) -> np.ndarray:
        labels = self._fitted().labels(self._codes(X), "sum")
        return self.classes_[labels]

    def _rules(self) -> list[Rule]:
        rules, leaves, counts = [], paths(self._fitted(), full=True), self._counts.tolist()
        for conditions, node in leaves:
            label, target = self._model.label_of(node), self._answer(node)
            pos, size, total_pos = counts[node][label], sum(counts[node]), counts[0][label]
            precision = pos / size if size else np.nan
            rules.append(
                Rule(conditions, target, precision, pos, size - pos, total_pos, sum(counts[0]) - total_pos)
            )
        return rules

    def _adopt(self, tree: Model, counts: np.ndarray) -> None:
        """`counts` has each node's rows by class."""
        self._model, self._counts = tree, counts
        agreeing = sum(int(counts[node, tree.label_of(node)]) for node in self._leaves())
        fidelity = agreeing / max(1, int(counts[0].sum()))
        self.__dict__.update(classes_=tree.classes, n_leaves_=self.n_conditions_ + 1, fidelity_=fidelity)

    def _answer(self, node: int) -> Any:
        return plain(self.classes_[self._model.label_of(node)])

    def _leaf(self, node: int) -> tuple[str, float]:
        return class_leaf(self._model, self._model.label_of(node), self._counts[node])

    def _summary(self) -> str:
        leaves, rows = counted(self.n_leaves_, "leaf", "leaves"), counted(int(self._counts[0].sum()), "row")
        return (
            f"Archetype of {leaves}; it agrees with the ensemble on {show_share(self.fidelity_)} of {rows}."
        )

    def _read(self, fields: Fields) -> None:
        tree = read_model(fields)
        self._adopt(tree, fields.array("rows", np.int32, (_n_nodes(fields, tree), tree.n_classes), 0))


class RegressionArchetype(TableRegressor, Tree):
    """A regression tree of two-way splits, made by `MultiTreeRegressor.archetype(X)`. It predicts by itself.

    A leaf answers with the mean of the ensemble's answers for the rows of that X that reach it.

    Attributes
    ----------
    fidelity_ : float
        The share of the variance of the ensemble's answers on X that the tree explains.
    n_features_in_, feature_names_in_, n_leaves_, n_conditions_, rules_
        As in `Archetype`.
    """

    _kind = "archetype_regressor"

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(self._codes(X))

    def _rules(self) -> list[Rule]:
        rules, leaves, figures = [], paths(self._fitted(), full=True), self._counts.tolist()
        total, overall = int(figures[0][0]), self._answer(0)
        for conditions, node in leaves:
            (size, std), mean = figures[node], self._answer(node)
            rules.append(
                Rule(conditions, None, mean, int(size), 0, total, 0, mean=mean, std=std, overall_mean=overall)
            )
        return rules

    def _adopt(self, tree: MeanModel, figures: np.ndarray) -> None:
        """`figures` has each node's rows, and the standard deviation of the ensemble's answers there."""
        self._model, self._counts = tree, figures
        squares = figures[:, 0] * figures[:, 1] ** 2
        fidelity = float(1 - squares[list(self._leaves())].sum() / squares[0]) if squares[0] else 1.0
        self.__dict__.update(n_leaves_=self.n_conditions_ + 1, fidelity_=fidelity)

    def _answer(self, node: int) -> float:
        return float(self._model.answers[node, 0])

    def _leaf(self, node: int) -> tuple[str, float]:
        return mean_leaf(self._answer(node), self._counts[node, 0])

    def _summary(self) -> str:
        leaves, rows = counted(self.n_leaves_, "leaf", "leaves"), counted(int(self._counts[0, 0]), "row")
        share = show_share(self.fidelity_)
        return f"Archetype of {leaves}; it explains {share} of the ensemble's variance on {rows}."

    def _read(self, fields: Fields) -> None:
        tree = read_mean_model(fields)
        self._adopt(tree, fields.array("rows", np.float64, (_n_nodes(fields, tree), 2), 0, 1e101))


def _n_nodes(fields: Fields, tree: Model | MeanModel) -> int:
    """Of a structure from a file, which must be a single tree."""
    arrays = tree.structure.to_arrays()
    is_tree = (arrays["low"] >= 0).all() and len(np.unique(arrays["node"])) == len(arrays["node"])
    fields.require(is_tree, "structure", "a single tree of two-way splits")
    return tree.structure.n_nodes
