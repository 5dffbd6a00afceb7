"""The figures that `opus evaluate` prints. Each is taken over the held-out rows of all folds together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from opus._output.text import show_number, show_share, show_value
from opus._rule_sets.display import share
from opus._util.text import aligned


class HeldOut(NamedTuple):
    actual: np.ndarray  # numbers, or positions among the classes
    predicted: np.ndarray
    weights: np.ndarray
    folds: np.ndarray | None = None  # None for a saved model

    def spread(self, by_row: np.ndarray, show: Callable[[float], str]) -> str:
        if self.folds is None:
            return ""
        means = np.bincount(self.folds, by_row * self.weights) / np.bincount(self.folds, self.weights)
        return f" (standard deviation between folds: {show(means.std(ddof=1))})"


def of_numbers(rows: HeldOut) -> list[str]:
    actual, predicted, weights, _ = rows
    error = metrics.mean_absolute_error(actual, predicted, sample_weight=weights)
    root = metrics.root_mean_squared_error(actual, predicted, sample_weight=weights)
    plain = np.average(np.abs(actual - np.average(actual, weights=weights)), weights=weights)
    spread = rows.spread(np.abs(actual - predicted), lambda number: show_number(number, 2))
    return [
        f"R-squared: {metrics.r2_score(actual, predicted, sample_weight=weights):.3f}",
        f"Mean absolute error: {show_number(error)}{spread}",
        f"Always predicting the mean: {show_number(plain)}",
        f"Root mean squared error: {show_number(root)}",
    ]


def of_classes(rows: HeldOut, probabilities: np.ndarray | None) -> list[str]:
    actual, predicted, weights, _ = rows
    totals = np.bincount(actual, weights)
    spread = rows.spread(actual == predicted, lambda share: f"{100 * share:.1f} points")
    lines = [
        f"Accuracy: {show_share(metrics.accuracy_score(actual, predicted, sample_weight=weights))}{spread}",
        f"Always naming the commonest class: {show_share(totals.max() / totals.sum())}",
    ]
    if probabilities is None or len(present := np.flatnonzero(totals)) < 2:
        return lines
    areas = [metrics.roc_auc_score(actual == k, probabilities[:, k], sample_weight=weights) for k in present]
    loss = metrics.log_loss(
        actual, probabilities, sample_weight=weights, labels=range(probabilities.shape[1])
    )
    how = " (the mean over the classes, each against the rest)" if len(present) > 2 else ""
    return [*lines, f"AUC: {np.mean(areas):.3f}{how}", f"Log-loss: {loss:.3f}"]


def of_alerts(rows: HeldOut, sought: int) -> str:
    flagged, cases = rows.weights * (rows.predicted == sought), rows.actual == sought
    caught = share(flagged @ cases, rows.weights @ cases)
    return f"Flagged: {share(flagged.sum(), rows.weights.sum())} of the rows, with {caught} of the cases"


def confusion(rows: HeldOut, classes: np.ndarray) -> list[str]:
    actual, predicted, weights, _ = rows
    counts = metrics.confusion_matrix(actual, predicted, labels=range(len(classes)), sample_weight=weights)
    names = headings = [show_value(label) for label in classes]
    if sum(map(len, names)) > 60:  # number the classes, so that the table stays narrow
        headings = [f"({i + 1})" for i in range(len(names))]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    with np.errstate(invalid="ignore"):
        recall, precision = (counts.diagonal() / counts.sum(axis) for axis in (1, 0))
    lines = zip(names, counts, recall, precision, strict=True)
    body = ([name, *map(show_number, row), show_share(r), show_share(p)] for name, row, r, p in lines)
    return aligned([["actual \\ predicted", *headings, "recall", "precision"], *body], left=[0])
