"""One small tree that imitates an ensemble."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from multitree._engine.predict import normalise
from multitree._output import plots, text
from multitree._output.branches import Conditions, paths, reasons
from multitree._output.outline import Box, class_leaf, mean_leaf, outline_tree
from multitree.model import MeanModel, Model
from multitree.payload import read_model, write_model
from opus._learning.estimator import TableClassifier, TableRegressor
from opus._learning.fitted import Fitted, _read_only
from opus._learning.rule_model import RuleSetModel, text_columns
from opus._output.html import text_html
from opus._output.text import show_share
from opus._util.text import counted
from opus.modelfile.fields import Fields, plain
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class ArchetypeBase(RuleSetModel):
    """It keeps its tree, to print and save, and answers through the same tree as a list of rules.

    A subclass gives `_leaf`, `_rules`, `_summary` and `_adopt_tree`.
    """

    _rebuilt = (*RuleSetModel._rebuilt, "_counts")
    _counts: np.ndarray  # a row of figures for each node, about the rows of X that reach it

    n_leaves_ = Fitted[int]()
    fidelity_ = Fitted[float]()

    @property
    def rules_(self) -> list[Rule]:  # type: ignore[override]
        return _read_only(self._rules(paths(self._fitted(), full=True)))

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: the `prediction`, its leaf's position in `rules_` as `rule`, and the `reason`."""
        import pandas as pd

        tree, frame = self._fitted(), self._checked(X)
        rule = self.rule_set_.deciders(frame).astype(np.intp)
        columns = zip(tree.schema.names, tree.codes(frame), strict=True)
        by_node = reasons(tree, {name for name, codes in columns if not codes.all()})
        texts = np.array([by_node[node] for _, node in paths(tree)], dtype=object)
        table = {"prediction": self.rule_set_.values[rule], "rule": rule, "reason": texts[rule]}
        return pd.DataFrame(table, index=X.index if isinstance(X, pd.DataFrame) else None)

    def to_dot(self) -> str:
        """The tree, for Graphviz."""
        return text.dot(self._outline())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plots.draw(self._outline(), self._summary(), ax)

    def __repr__(self) -> str:
        return f"<{self._summary()}>" if hasattr(self, "_model") else f"{type(self).__name__}()"

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise TypeError("an archetype is not fitted by itself: fit an ensemble, and call its archetype(X)")

    def _publish(self, rule_set: RuleSet, fidelity: float) -> None:
        self._holds_text = text_columns(self._model.schema, rule_set)
        n_splits = self._model.structure.n_splits
        self.__dict__.update(
            rule_set_=rule_set, fidelity_=fidelity, n_conditions_=n_splits, n_leaves_=n_splits + 1
        )

    def _outline(self) -> list[Box]:
        return outline_tree(self._fitted(), self._leaf)

    def _text(self) -> str:
        return f"{self._summary()}\n\n{text.text(self._outline())}"

    def _html(self) -> str:
        return text_html(text.text(self._outline()), title=self._summary())

    def _write(self) -> dict[str, Any]:
        return {**write_model(self._model), "rows": self._counts}

    def _read(self, fields: Fields) -> None:
        tree = read_model(fields, is_classifier(self))
        arrays, n_nodes = tree.structure.to_arrays(), tree.structure.n_nodes
        is_tree = (arrays["low"] >= 0).all() and len(np.unique(arrays["node"])) == len(arrays["node"])
        fields.require(is_tree, "structure", "a single tree of two-way splits")
        if tree.n_classes:
            self._adopt_tree(tree, fields.array("rows", np.int32, (n_nodes, tree.n_classes), 0))
        else:
            self._adopt_tree(tree, fields.array("rows", np.float64, (n_nodes, 2), 0, 1e101))


class Archetype(TableClassifier, ArchetypeBase):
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
    rule_set_ : RuleSet
        The tree as rules of which the first match decides; the last leaf is the default.
    rules_ : list of Rule
        One per leaf; the first that covers a row decides it, as in `predict`.
    """

    _kind = "archetype"

    classes_ = Fitted[np.ndarray]()

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the ensemble's answers in each row's leaf, in the order of `classes_`."""
        return self._rule_set().predict_proba(self._checked(X))

    def _rules(self, leaves: Iterable[tuple[Conditions, int]]) -> list[Rule]:
        rules, counts = [], self._counts.tolist()
        for conditions, node in leaves:
            label = self._model.label_of(node)
            target = plain(self.classes_[label])
            pos, size, total_pos = counts[node][label], sum(counts[node]), counts[0][label]
            precision = pos / size if size else np.nan
            rules.append(
                Rule(conditions, target, precision, pos, size - pos, total_pos, sum(counts[0]) - total_pos)
            )
        return rules

    def _adopt_tree(self, tree: Model, counts: np.ndarray) -> None:
        """`counts` has each node's rows by class."""
        self._model, self._counts, self.__dict__["classes_"] = tree, counts, tree.classes
        leaves = list(paths(tree))
        nodes = [node for _, node in leaves]
        shares = np.array([tree.structure.class_weights(node, tree.n_classes) for node in nodes])
        normalise(shares, tree.commonest_first, False)
        labels = shares.argmax(axis=1)
        rule_set = RuleSet(
            "first",
            tuple(self._rules(leaves[:-1])),
            tree.classes[labels],
            classes=tree.classes,
            probabilities=shares,
            counts=counts[nodes],
        )
        self._publish(rule_set, int(counts[nodes, labels].sum()) / max(1, int(counts[0].sum())))

    def _leaf(self, node: int) -> tuple[str, float]:
        return class_leaf(self._model, self._model.label_of(node), self._counts[node])

    def _summary(self) -> str:
        leaves, rows = counted(self.n_leaves_, "leaf", "leaves"), counted(int(self._counts[0].sum()), "row")
        return (
            f"Archetype of {leaves}; it agrees with the ensemble on {show_share(self.fidelity_)} of {rows}."
        )


class RegressionArchetype(TableRegressor, ArchetypeBase):
    """A regression tree of two-way splits, made by `MultiTreeRegressor.archetype(X)`. It predicts by itself.

    A leaf answers with the mean of the ensemble's answers for the rows of that X that reach it.

    Attributes
    ----------
    fidelity_ : float
        The share of the variance of the ensemble's answers on X that the tree explains.
    n_features_in_, feature_names_in_, n_leaves_, n_conditions_, rule_set_, rules_
        As in `Archetype`.
    """

    _kind = "archetype_regressor"

    def _rules(self, leaves: Iterable[tuple[Conditions, int]]) -> list[Rule]:
        rules, figures, means = [], self._counts.tolist(), self._model.answers[:, 0].tolist()
        total, overall = int(figures[0][0]), means[0]
        for conditions, node in leaves:
            (size, std), mean = figures[node], means[node]
            rules.append(
                Rule(conditions, None, mean, int(size), 0, total, 0, mean=mean, std=std, overall_mean=overall)
            )
        return rules

    def _adopt_tree(self, tree: MeanModel, figures: np.ndarray) -> None:
        """`figures` has each node's rows, and the standard deviation of the ensemble's answers there."""
        self._model, self._counts = tree, figures
        leaves = list(paths(tree))
        nodes = [node for _, node in leaves]
        squares = figures[:, 0] * figures[:, 1] ** 2
        fidelity = float(1 - squares[sorted(nodes)].sum() / squares[0]) if squares[0] else 1.0
        rule_set = RuleSet(
            "first", tuple(self._rules(leaves[:-1])), tree.answers[nodes, 0], counts=figures[nodes, :1]
        )
        self._publish(rule_set, fidelity)

    def _leaf(self, node: int) -> tuple[str, float]:
        return mean_leaf(self._model.answers[node, 0], self._counts[node, 0])

    def _summary(self) -> str:
        leaves, rows = counted(self.n_leaves_, "leaf", "leaves"), counted(int(self._counts[0, 0]), "row")
        share = show_share(self.fidelity_)
        return f"Archetype of {leaves}; it explains {share} of the ensemble's variance on {rows}."
