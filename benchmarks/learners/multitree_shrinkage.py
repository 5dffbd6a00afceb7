"""The classifier with and without shrinkage: python -m benchmarks.learners.multitree_shrinkage

On sets that had no part in choosing its defaults. Four folds below 2,500 rows, else the first of four.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.learners.multitree_common import accuracy, tables
from benchmarks.report import Report, table, timed
from multitree import MultiTreeClassifier

# These are among the small or large sets under other names, or have too few rows to validate on.
LEFT_OUT = ("adult-predictions", "monk1", "monk2", "monk3", "vote", "tic-tac-toe", "wisconsin", "lenses")


def other_sets() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for folder in "numeric", "work", "webb":
        yield from (found for found in tables(folder) if found[0] not in LEFT_OUT)


def measure(X: pd.DataFrame, y: np.ndarray, shrinkage: str | float) -> np.ndarray:
    """Accuracy, Brier's score x 100 and the milliseconds of a fit."""
    figures, folds = [], list(KFold(4, shuffle=True, random_state=0).split(X))
    for train, test in folds[: 4 if len(y) < 2500 else 1]:
        model, seconds = timed(
            MultiTreeClassifier(shrinkage=shrinkage, progress=False).fit, X.iloc[train], y[train]
        )
        errors = model.predict_proba(X.iloc[test]) - (y[test, None] == model.classes_)
        brier = 100 * (errors**2).sum(axis=1).mean()
        figures.append([accuracy(model.predict(X.iloc[test]), y[test]), brier, 1000 * seconds])
    return np.mean(figures, axis=0)


def main() -> None:
    with Report(strict=True) as report:
        results = {name: [*measure(X, y, "auto"), *measure(X, y, 0)] for name, X, y in other_sets()}
        mean = np.mean(list(results.values()), axis=0)
        lines = [[name, *(f"{v:.2f}" for v in row)] for name, row in {**results, "mean": mean}.items()]
        table("The default, then shrinkage=0", ["set", *["accuracy", "Brier x 100", "fit ms"] * 2], lines)
        report.check(f"shrinkage gains {mean[0] - mean[3]:+.2f} points (target: 0)", mean[0] >= mean[3])


if __name__ == "__main__":
    main()
