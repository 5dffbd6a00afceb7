"""The regressor beside a forest and LightGBM: python -m benchmarks.learners.multitree_regression

One thread each; three folds below 2,500 rows, else the first of four. Our times include encoding the
DataFrame and choosing the shrinkage. The forest gets a ready one-hot matrix, and LightGBM ready categories.
"""

import importlib.util
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from benchmarks import datasets
from benchmarks.learners.multitree_common import as_categories, one_hot, rows
from benchmarks.report import Report, geometric_mean, table, timed
from multitree import MultiTreeRegressor

LARGE = 10_000  # rows


def measure(X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
    """For each learner, R² x 100 and the seconds of its fit."""
    found, matrix = {}, one_hot(X)

    def run(name: str, model: Any, inputs: Any) -> Any:
        seconds = timed(model.fit, rows(inputs, train), y[train])[1]
        found[name] = 100 * model.score(rows(inputs, test), y[test]), seconds
        return model

    ours = run("multi-tree", MultiTreeRegressor(progress=False), X)
    run("shrinkage=0", MultiTreeRegressor(shrinkage=0, progress=False), X)
    run("RandomForest", RandomForestRegressor(100, random_state=0), matrix)
    if importlib.util.find_spec("lightgbm"):
        from lightgbm import LGBMRegressor

        run("LightGBM", LGBMRegressor(n_jobs=1, random_state=0, verbose=-1), as_categories(X))
    tree, seconds = timed(ours.archetype, rows(X, train))
    found["archetype"] = 100 * tree.score(rows(X, test), y[test]), seconds
    run("plain tree", DecisionTreeRegressor(max_leaf_nodes=max(2, tree.n_leaves_), random_state=0), matrix)
    return found


def recast() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Sets that had no part in choosing the regressor's defaults: the first number from all the rest."""
    for name, X, y in chain(datasets.tables("large"), datasets.tables("numeric")):
        for target in X.select_dtypes("number").columns[:1]:
            yield f"{name}: {target}", X.drop(columns=target).assign(label=y.astype(str)), X[target]


def compare(report: Report, title: str, sets: Iterator[tuple[str, pd.DataFrame, pd.Series]]) -> None:
    results, sizes = {}, {}
    for name, X, y in sets:
        folds = list(KFold(3 if len(y) < 2500 else 4, shuffle=True, random_state=0).split(X))
        found = [measure(X, np.asarray(y, float), *fold) for fold in folds[: 3 if len(y) < 2500 else 1]]
        results[name], sizes[name] = np.mean([list(each.values()) for each in found], axis=0), len(y)
    lines = [[name, *(f"{r2:.1f} / {s:.2f}" for r2, s in row)] for name, row in results.items()]
    lines.append(["mean", *(f"{r2:.1f}" for r2, _ in np.mean(list(results.values()), axis=0))])
    table(f"R² x 100 / fit seconds on {title}", ["set", *found[0]], lines)
    gaps = {name: row[0, 0] - row[2, 0] for name, row in results.items()}
    mean, worst = np.mean(list(gaps.values())), min(gaps, key=gaps.__getitem__)
    line = f"R²: {mean:+.2f} points beside the forest (target: -0.5); {gaps[worst]:+.2f} on {worst}"
    report.check(line, mean >= -0.5)
    if ratios := [row[2, 1] / row[0, 1] for name, row in results.items() if sizes[name] >= LARGE]:
        mean, span = geometric_mean(ratios), f"{min(ratios):.1f} to {max(ratios):.1f}"
        report.check(f"fit on large sets: {mean:.1f} times as fast ({span}; target: 10)", mean >= 10)


def main() -> None:
    with Report(strict=True) as report:
        if not importlib.util.find_spec("lightgbm"):
            report.skip("LightGBM: pip install lightgbm")
        compare(report, "the regression sets", datasets.tables("regression"))
        compare(report, "other sets, recast", recast())


if __name__ == "__main__":
    main()
