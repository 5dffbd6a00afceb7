"""The paper's Figures 1 and 2 redrawn: python -m benchmarks.papers.multitree_figures [PICTURE.png]

Accuracy and fit time against ensemble size, as means over the 23 sets of one 10-fold cross-validation.
Each ensemble is grown once and measured on the way.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners.multitree_common import accuracy, folds, one_hot, paper_tables, rows
from benchmarks.report import Report, table, timed
from multitree import MultiTreeClassifier

SIZES = (10, 20, 40, 60, 80, 100)
PUBLISHED, BOOSTING = "multi-tree, as published", "AdaBoost"
Curve = Iterator[tuple[np.ndarray, float]]  # for each size: predictions, and CPU seconds so far


def refitted(make: Callable[[int], Any], X: Any, y: np.ndarray, X_test: Any) -> Curve:
    """Ours are cheap enough to fit afresh, which counts their encoding once at each size."""
    for size in SIZES:
        model, seconds = timed(make(size).fit, X, y)
        yield model.predict(X_test), seconds


def warm_started(model: Any, X: Any, y: np.ndarray, X_test: Any) -> Curve:
    seconds = 0.0
    for size in SIZES:
        seconds += timed(model.set_params(n_estimators=size, warm_start=True).fit, X, y)[1]
        yield model.predict(X_test), seconds


class StampedTree(DecisionTreeClassifier):
    """Notes when it was finished, since AdaBoost has no warm start."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> "StampedTree":
        super().fit(X, y, sample_weight, check_input)
        self.finished_ = time.process_time()
        return self


def boosted(seed: int, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Curve:
    """The paper boosts pruned C4.5; two rows per leaf, as in C4.5, keep these trees from a perfect fit.

    AdaBoost refuses missing numbers, so they lie below all others, as in the published multi-tree.
    """
    X, X_test = (np.nan_to_num(part, nan=-1e9) for part in (X, X_test))
    tree, start = StampedTree(criterion="entropy", min_samples_leaf=2, ccp_alpha=0.005), time.process_time()
    model = AdaBoostClassifier(tree, n_estimators=SIZES[-1], random_state=seed).fit(X, y)
    stages = list(model.staged_predict(X_test))
    for size in SIZES:
        last = min(size, len(stages)) - 1
        yield stages[last], model.estimators_[last].finished_ - start


def learners(seed: int) -> dict[str, Callable[..., Curve]]:
    published = partial(MultiTreeClassifier.as_published, "random", "log", seed, progress=False)
    default = partial(MultiTreeClassifier, random_state=seed, progress=False)
    bagging = BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), random_state=seed)
    return {
        PUBLISHED: partial(refitted, lambda size: published(n_openings=size)),
        "multi-tree, descents": partial(refitted, lambda size: default(n_descents=size)),
        "bagging": partial(warm_started, bagging),
        BOOSTING: partial(boosted, seed),
        "random forest": partial(warm_started, RandomForestClassifier(random_state=seed)),
    }


def measure() -> dict[str, np.ndarray]:
    """For each learner, of shape (sizes, 2): accuracy and seconds."""
    found: dict[str, list[Any]] = {}
    for _, X, y in paper_tables():
        matrix = one_hot(X)
        for seed, (train, test) in enumerate(folds(len(y), 1)):
            for name, grow in learners(seed).items():
                inputs = X if name.startswith("multi-tree") else matrix
                curve = grow(rows(inputs, train), y[train], rows(inputs, test))
                found.setdefault(name, []).append([(accuracy(p, y[test]), seconds) for p, seconds in curve])
    return {name: np.mean(curves, axis=0) for name, curves in found.items()}


def draw(curves: dict[str, np.ndarray], path: str) -> None:
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for (name, curve), marker in zip(curves.items(), "os^vD", strict=True):
        left.plot(SIZES, curve[:, 0], marker=marker, label=name)
        right.plot(SIZES, 1000 * curve[:, 1], marker=marker)
    left.set(title="Figure 1: accuracy", ylabel="mean accuracy (%)")
    right.set(title="Figure 2: fit time", ylabel="mean CPU milliseconds", xscale="log", yscale="log")
    for ax in (left, right):
        ax.set_xlabel("ensemble size (openings, descents or trees)")
        ax.set_xticks(SIZES, map(str, SIZES))
        ax.set_xticks([], minor=True)
        ax.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(curves), frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="docs/images/multitree-figures.png")
    path, curves = parser.parse_args().picture, measure()
    header = ["learner", *map(str, SIZES)]
    table("Accuracy", header, [[name, *(f"{v:.2f}" for v in c[:, 0])] for name, c in curves.items()])
    table(
        "CPU milliseconds",
        header,
        [[name, *(f"{1000 * v:.1f}" for v in c[:, 1])] for name, c in curves.items()],
    )
    draw(curves, path)

    lead, seconds = curves[PUBLISHED][:, 0] - curves[BOOSTING][:, 0], curves[PUBLISHED][:, 1]
    print(f"\nLead of the published method over boosting: {', '.join(f'{v:+.2f}' for v in lead)}")
    print(f"From {SIZES[0]} to {SIZES[-1]} openings its time grows {seconds[-1] / seconds[0]:.1f} times.")
    steps = 1e6 * np.diff(seconds) / np.diff(SIZES)
    print(f"Microseconds per further opening: {', '.join(f'{v:.0f}' for v in steps)}")


if __name__ == "__main__":
    with Report(stand_ins=False):
        main()
