"""Scorecards: whether their constraints hold, and the AUC that whole points cost, beside LightGBM's.

python -m benchmarks.learners.scorecards [--optbinning]

With --optbinning it scores that package instead. That needs no opus, so it can have its own environment.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.learners.boosting_peers import folds, load
from benchmarks.report import Report, require, require_data, table, timed

SCALE = (600, 50, 20)
MOST_LOST = 0.002
GRID_ROWS, GRID_VALUES = 200, 300
CONSTRAINTS = {
    ("large", "adult"): {"age": 1, "education-num": 1, "capital-gain": 1, "hours-per-week": 1},
    ("large", "bank-marketing"): {"duration": 1, "balance": 1, "campaign": -1},
    ("numeric", "phoneme"): {"a0": -1, "a1": -1, "a3": 1},
    ("numeric", "twonorm"): {"a0": -1, "a1": -1, "a2": -1},
}
Split = tuple[str, dict[str, int], pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]


def splits() -> Iterator[Split]:
    """Three quarters of each set to learn from, and the rest."""
    for (folder, name), signs in CONSTRAINTS.items():
        require_data(folder)
        X, y = load(folder, name)
        train, test = folds(y)[0]
        yield name, signs, X.iloc[train], y[train], X.iloc[test], y[test]


def breaches(risk: Callable[[pd.DataFrame], np.ndarray], X: pd.DataFrame, signs: dict[str, int]) -> int:
    """The steps against a constraint, as some rows of X each take the values of a column in order."""
    found = 0
    for column, sign in signs.items():
        values = np.unique(X[column].quantile(np.linspace(0, 1, GRID_VALUES)))
        grid = X.iloc[np.repeat(np.arange(GRID_ROWS), len(values))]
        risks = risk(grid.assign(**{column: np.tile(values, GRID_ROWS)}))
        found += int((sign * np.diff(risks.reshape(GRID_ROWS, -1)) < 0).sum())
    return found


def ours(report: Report, split: Split) -> list[Any]:
    from lightgbm import LGBMClassifier

    import opus

    name, signs, X, y, X_new, y_new = split
    free = opus.RuleBoostClassifier(progress=False).fit(X, y)
    plain = opus.RuleBoostClassifier(monotonic_cst=signs, progress=False).fit(X, y)
    whole, seconds = timed(
        opus.RuleBoostClassifier(monotonic_cst=signs, points=SCALE, progress=False).fit, X, y
    )
    peer = LGBMClassifier(monotone_constraints=[signs.get(column, 0) for column in X], n_jobs=1, verbose=-1)
    models = free, plain, whole, peer.fit(X, y)
    aucs = [roc_auc_score(y_new, model.predict_proba(X_new)[:, 1]) for model in models]
    broken = breaches(lambda grid: -whole.total_points(grid), X_new, signs)
    require(not broken, f"{name}: {broken} steps of the grid break a constraint")
    lost = aucs[1] - aucs[2]
    report.check(f"{name}: whole points cost {lost:.5f} of AUC (target {MOST_LOST})", lost <= MOST_LOST)
    counts = whole.n_conditions_, breaches(free.decision_function, X_new, signs), broken
    return [name, *(f"{auc:.4f}" for auc in aucs), *counts, f"{seconds:.1f}"]


def optbinning(split: Split) -> list[Any]:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    name, signs, X, y, X_new, y_new = split
    text = dict.fromkeys(X.select_dtypes("category"), object)
    trends = {c: {"monotonic_trend": "ascending" if sign > 0 else "descending"} for c, sign in signs.items()}
    card = Scorecard(
        BinningProcess(list(X), categorical_variables=list(text), binning_fit_params=trends),
        LogisticRegression(max_iter=1000),
    )
    _, seconds = timed(card.fit, X.astype(text), y)
    auc = roc_auc_score(y_new, card.predict_proba(X_new.astype(text))[:, 1])
    return [name, f"{auc:.4f}", (card.table("detailed")["Count"] > 0).sum(), f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--optbinning", action="store_true", help="score its scorecard instead")
    is_peer = parser.parse_args().optbinning
    with Report(strict=True, stand_ins=False) as report:
        if is_peer:
            table("optbinning, on new rows", ["set", "AUC", "bins", "CPU seconds"], map(optbinning, splits()))
            return
        header = ["set", "free", "constrained", "whole points", "LightGBM", "conditions"]
        header += ["breaches, free", "breaches", "CPU seconds"]
        table("AUC on new rows", header, [ours(report, split) for split in splits()])


if __name__ == "__main__":
    main()
