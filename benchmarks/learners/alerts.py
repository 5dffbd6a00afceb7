"""Alerts: the catch within a budget on new rows, beside a loop over `search`, a tree and LightGBM.

python -m benchmarks.learners.alerts [--tuning] [--splits N]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import opus
from benchmarks import datasets
from benchmarks.report import Report, require_data, table, timed

BUDGETS = (0.01, 0.02, 0.05)
CONDITIONS = 30
RARE = 0.06  # A commoner class is thinned to this share, or the top rows would all be cases.
TUNING = [
    ("large", "adult", ">50K"),
    ("work", "vehicle-claims-fraud", None),
    ("numeric", "phoneme", None),
]
# No default was chosen on these.
OTHERS = [
    ("large", "bank-marketing", None),
    ("work", "telco-churn", None),
    ("work", "hillstrom", None),
    ("large", "connect-4", "loss"),
    ("large", "letter", "H"),
    ("smiles", "21-thyroid-ann", None),
]
PEERS = ("alerts", "loop", "tree", "LightGBM")


def cases(folder: str, name: str, label: str | None) -> tuple[pd.DataFrame, np.ndarray]:
    X, labels = datasets.load(folder, name)
    y = np.asarray(labels == (label or labels.value_counts().idxmin()))
    kept = ~y | (np.random.default_rng(0).random(len(y)) < RARE / (1 - RARE) * (~y).sum() / y.sum())
    return X[kept].reset_index(drop=True), y[kept]


def loop(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Scores by the surest rule for the rows that are left, again and again."""
    left, scores, spent = np.ones(len(y), bool), np.zeros(len(new)), 0
    while spent < CONDITIONS and y[left].any():
        options = {"max_length": min(3, CONDITIONS - spent), "max_states": 50_000}
        rules = opus.search(X[left], y[left], objective=opus.MEstimate(50), **options).rules
        if not rules or not rules[0].conditions:
            break
        scores[(scores == 0) & rules[0].covers(new)] = CONDITIONS - spent
        left, spent = left & ~rules[0].covers(X), spent + len(rules[0].conditions)
    return scores


def peers(X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Iterator[np.ndarray]:
    from lightgbm import LGBMClassifier

    numbers = pd.get_dummies(X).to_numpy(float)
    yield loop(X.iloc[train], y[train], X.iloc[test])
    for model in (
        DecisionTreeClassifier(max_leaf_nodes=CONDITIONS + 1, min_samples_leaf=20, random_state=0),
        LGBMClassifier(n_estimators=200, learning_rate=0.05, n_jobs=1, verbose=-1),
    ):
        yield model.fit(numbers[train], y[train]).predict_proba(numbers[test])[:, 1]


def caught(scores: np.ndarray, y: np.ndarray, n_flagged: int) -> float:
    """The cases among so many top rows. Ties count in proportion."""
    levels = np.unique(-scores, return_inverse=True)[1]
    return float(np.interp(n_flagged, *(np.r_[0, np.bincount(levels, w).cumsum()] for w in (None, y))))


def measure(X: pd.DataFrame, y: np.ndarray, n_splits: int) -> np.ndarray:
    """By budget: the share flagged, and the share caught by each of `PEERS` in as many rows."""
    sums, whole = np.zeros((len(BUDGETS), 1 + len(PEERS))), np.zeros(1 + len(PEERS))
    for train, test in list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))[:n_splits]:
        others = list(peers(X, y, train, test))
        whole += [len(test), *[y[test].sum()] * len(PEERS)]
        for line, budget in zip(sums, BUDGETS, strict=True):
            model = opus.AlertClassifier(budget, target=True, progress=False).fit(X.iloc[train], y[train])
            n_flagged = (flagged := model.predict(X.iloc[test])).sum()
            line += [n_flagged, y[test][flagged].sum(), *(caught(s, y[test], n_flagged) for s in others)]
    return sums / whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the tables that shaped the defaults")
    parser.add_argument("--splits", type=int, default=3, help="how many of the three folds to hold out")
    args = parser.parse_args()
    with Report(stand_ins=False) as report:
        require_data("work")
        found = {each[1]: measure(*cases(*each), args.splits) for each in (TUNING if args.tuning else OTHERS)}
        lines = [
            [name, *(f"{share:.2%}" for share in (budget, *line))]
            for name, shares in found.items()
            for budget, line in zip(BUDGETS, shares, strict=True)
        ]
        table("The share of the cases caught in as many new rows", ["", "budget", "flagged", *PEERS], lines)
        for budget, shares in zip(BUDGETS, np.stack(list(found.values()), axis=1), strict=True):
            off = np.abs(shares[:, 0] / budget - 1).max()
            report.check(f"{budget:.0%}: at most {off:.0%} off the budget (target 25%)", off <= 0.25)
            for at, target in (2, 1), (3, 1), (4, 0.9):
                ratio = (shares[:, 1] / shares[:, at]).mean()
                report.check(
                    f"{budget:.0%}: {ratio:.0%} of {PEERS[at - 1]} (target {target:.0%})", ratio > target
                )
        seconds = timed(opus.AlertClassifier(progress=False).fit, *datasets.load("large", "adult"))[1]
        report.check(f"a fit on adult: {seconds:.2f} s (target 2 s)", seconds <= 2)


if __name__ == "__main__":
    main()
