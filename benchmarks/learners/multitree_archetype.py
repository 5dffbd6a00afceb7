"""The archetype beside a tree with as many leaves: python -m benchmarks.learners.multitree_archetype"""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners.multitree_common import Split, accuracy, folds, holdout, one_hot, tables
from benchmarks.report import Report, table
from multitree import MultiTreeClassifier

HEADER = ["set", "ensemble", "archetype", "scikit-learn tree", "leaves", "held-out fidelity"]


def measure(X: pd.DataFrame, y: np.ndarray, splits: list[Split]) -> np.ndarray:
    figures, matrix = [], one_hot(X)
    for seed, (train, test) in enumerate(splits):
        ensemble = MultiTreeClassifier(random_state=seed, progress=False).fit(X.iloc[train], y[train])
        archetype = ensemble.archetype(X.iloc[train])
        n_leaves = archetype.n_leaves_
        peer = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=seed)
        peer = (peer if n_leaves > 1 else DummyClassifier()).fit(matrix[train], y[train])
        answers = ensemble.predict(X.iloc[test]), archetype.predict(X.iloc[test]), peer.predict(matrix[test])
        figures.append([*(accuracy(a, y[test]) for a in answers), n_leaves, accuracy(*answers[:2])])
    return np.mean(figures, axis=0)


def compare(report: Report, title: str, results: dict[str, np.ndarray]) -> None:
    mean = np.mean(list(results.values()), axis=0)
    lines = [[name, *(f"{v:.1f}" for v in row)] for name, row in {**results, "mean": mean}.items()]
    table(f"Accuracy on {title}", HEADER, lines)
    lead = mean[1] - mean[2]
    report.check(f"the archetype's lead on {title}: {lead:+.2f} points (target: 1)", lead >= 1)


def main() -> None:
    with Report(strict=True) as report:
        compare(
            report, "the small sets", {n: measure(X, y, folds(len(y), 1)) for n, X, y in tables("smiles")}
        )
        compare(
            report, "the large sets", {n: measure(X, y, [holdout(len(y))]) for n, X, y in tables("large")}
        )


if __name__ == "__main__":
    main()
