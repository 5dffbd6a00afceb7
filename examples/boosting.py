"""Rule boosting for two classes: a logistic model over rules, each the exact maximum of the boosting gain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

import opus


def conditions_of(X: pd.DataFrame, n_cuts: int) -> Iterator[opus.Condition]:
    """Both sides of each numeric column's quantiles, and each other column's values with their negations."""
    for name, column in X.items():
        values, operators = sorted(column.dropna().unique()), ("=", "!=")
        if values and pd.api.types.is_any_real_numeric_dtype(column):
            # Rows at the minimum, such as the zeros of an amount, would use up most of the quantiles.
            cuts = column[column > values[0]].quantile(np.arange(1, n_cuts) / n_cuts, interpolation="lower")
            values, operators = sorted({values[0], *cuts.dropna()}), ("<=", ">")
        yield from (opus.Condition(name, operator, value) for value in values for operator in operators)
        if column.isna().any():
            yield opus.Condition(name, "is missing")


class RuleBoosting(ClassifierMixin, BaseEstimator):
    def __init__(self, n_rules: int = 10, max_length: int = 3, l2: float = 1.0, n_cuts: int = 8) -> None:
        self.n_rules, self.max_length, self.l2, self.n_cuts = n_rules, max_length, l2, n_cuts

    def fit(self, X: pd.DataFrame, y: pd.Series) -> "RuleBoosting":
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"y must have two classes, not {len(self.classes_)}")
        conditions = list(conditions_of(X, self.n_cuts))
        covers = np.array([condition.covers(X) for condition in conditions])
        searcher = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=self.max_length, l2=self.l2)

        self.rules_: list[list[opus.Condition]] = []
        probability = np.full(len(labels), labels.mean())
        self.intercept_, self.weights_ = np.log(labels.mean() / (1 - labels.mean())), np.zeros(0)
        columns = []
        for _ in range(self.n_rules):
            found = searcher.run(weights=labels - probability, hessians=probability * (1 - probability))
            if not found.indices or not found.indices[0]:
                break
            indices = list(found.indices[0])
            self.rules_.append([conditions[index] for index in indices])
            columns.append(covers[indices].all(axis=0))
            # Every weight is refitted, so that the next rule need not correct the weight of an earlier one.
            features = np.column_stack(columns)
            row_weights = np.full(len(labels), 1 / self.l2)  # the same as a ridge of l2
            linear = LogisticRegression(solver="newton-cholesky").fit(features, labels, row_weights)
            self.intercept_, self.weights_ = linear.intercept_[0], linear.coef_[0]
            probability = linear.predict_proba(features)[:, 1]
        return self

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        """The log-odds of the second class."""
        scores = np.full(len(X), self.intercept_)
        for rule, weight in zip(self.rules_, self.weights_, strict=True):
            scores += weight * np.all([condition.covers(X) for condition in rule], axis=0)
        return scores

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]

    def describe(self) -> str:
        lines = [f"log-odds of {self.classes_[1]}:", f"{self.intercept_:+.2f}"]
        for rule, weight in zip(self.rules_, self.weights_, strict=True):
            lines.append(f"{weight:+.2f} if {' and '.join(map(str, rule))}")
        return "\n".join(lines)


if __name__ == "__main__":
    X, y = opus.datasets.tic_tac_toe()
    model = RuleBoosting(n_rules=12).fit(X, y)
    print(model.describe())
    print(f"right on {model.score(X, y):.1%} of the training rows")
