"""The default beside forests and LightGBM: python -m benchmarks.learners.multitree_forest

One thread each. Our times include encoding the DataFrame. LightGBM is handed ready categories, and the
forests a ready one-hot matrix. Every saved size is that of a pickle, compressed by zlib.
"""

import argparse
import importlib.util
import pickle
import threading
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from benchmarks.learners.multitree_common import (
    accuracy,
    as_categories,
    folds,
    holdout,
    one_hot,
    rows,
    tables,
)
from benchmarks.report import Report, geometric_mean, table, timed
from multitree import MultiTreeClassifier

OURS, FOREST, UNSHRUNK = "multi-tree", "RandomForest", "shrinkage=0"
LEARNERS = [
    OURS,
    FOREST,
    UNSHRUNK,
    "ExtraTrees",
    *(["LightGBM"] if importlib.util.find_spec("lightgbm") else []),
]
# What the large sets report, and to how many decimals.
FIGURES = {"accuracy": 2, "fit seconds": 3, "predict seconds": 3, "saved MB": 2, "peak MB added by fit": 0}


def learner(name: str, seed: int) -> Any:
    if name in (OURS, UNSHRUNK):
        return MultiTreeClassifier(
            shrinkage=0 if name == UNSHRUNK else "auto", random_state=seed, progress=False
        )
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=1, random_state=seed, verbose=-1)
    return (RandomForestClassifier if name == FOREST else ExtraTreesClassifier)(100, random_state=seed)


def input_for(name: str, X: pd.DataFrame) -> Any:
    if name == "LightGBM":
        return as_categories(X)
    return X if name in (OURS, UNSHRUNK) else one_hot(X)


def cross_validate(name: str, X: pd.DataFrame, y: np.ndarray, repeats: int) -> float:
    inputs, scores = input_for(name, X), []
    for seed, (train, test) in enumerate(folds(len(y), repeats)):
        model = learner(name, seed).fit(rows(inputs, train), y[train])
        scores.append(accuracy(model.predict(rows(inputs, test)), y[test]))
    return float(np.mean(scores))


class PeakMemory:
    """How far the process grows inside the block, sampled from a thread."""

    def __enter__(self) -> "PeakMemory":
        self._process, self._done = psutil.Process(), threading.Event()
        self._start = self._peak = self._process.memory_info().rss
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def _watch(self) -> None:
        while True:
            done = self._done.wait(0.005)
            self._peak = max(self._peak, self._process.memory_info().rss)
            if done:
                return

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self.added = self._peak - self._start


def saved_bytes(model: Any) -> int:
    return len(zlib.compress(pickle.dumps(model)))


def measure(name: str, X_train: Any, y_train: np.ndarray, X_test: Any, y_test: np.ndarray) -> list[float]:
    """FIGURES for one learner, in a process of its own so that no freed memory is reused."""
    learner(name, 0).fit(X_train[:200], y_train[:200])  # first-use imports are not part of a fit
    with PeakMemory() as memory:
        model, fit = timed(learner(name, 0).fit, X_train, y_train)
    predicted, predict = timed(model.predict, X_test)
    return [accuracy(predicted, y_test), fit, predict, saved_bytes(model) / 1e6, memory.added / 1e6]


def side_by_side(title: str, results: dict[str, Any], digits: int, *, geometric: bool = False) -> np.ndarray:
    values = np.array(list(results.values()))
    mean = geometric_mean(values) if geometric else values.mean(axis=0)
    lines = {**results, "geometric mean" if geometric else "mean": mean}
    table(
        title, ["set", *LEARNERS], [[name, *(f"{v:.{digits}f}" for v in row)] for name, row in lines.items()]
    )
    return mean


def small(report: Report, repeats: int) -> None:
    sets = tables("smiles", without="15-monk2")
    results = {set_: [cross_validate(name, X, y, repeats) for name in LEARNERS] for set_, X, y in sets}
    mean = side_by_side(f"Accuracy, {repeats} x 10 folds", results, 2)
    gap = mean[0] - mean[1]
    report.check(f"small sets: {gap:+.2f} points beside the forest (target: -0.3)", gap >= -0.3)


def large(report: Report) -> None:
    results: dict[str, np.ndarray] = {}
    context = get_context("forkserver")
    context.set_forkserver_preload(["multitree", "sklearn.ensemble", "pandas", "lightgbm"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for set_, X, y in tables("large"):
            (train, test), found = holdout(len(y)), []
            for name in LEARNERS:
                inputs = input_for(name, X)
                parts = rows(inputs, train), y[train], rows(inputs, test), y[test]
                found.append(pool.submit(measure, name, *parts).result())
            results[set_] = np.array(found)
    means = [
        side_by_side(title, {s: r[:, i] for s, r in results.items()}, digits, geometric=0 < i < 4)
        for i, (title, digits) in enumerate(FIGURES.items())
    ]
    gap, fit, predict = means[0][0] - means[0][1], means[1][1] / means[1][0], means[2][1] / means[2][0]
    report.check(f"large sets: {gap:+.2f} points beside the forest (target: -0.3)", gap >= -0.3)
    report.check(f"fit: {fit:.1f} times as fast as the forest (target: 10)", fit >= 10)
    report.check(f"predict: {predict:.1f} times as fast as the forest (target: 2)", predict >= 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["small", "large"])
    parser.add_argument(
        "--repeats", type=int, default=1, help="of 10-fold cross-validation on the small sets"
    )
    options = parser.parse_args()
    with Report(strict=True) as report:
        if "LightGBM" not in LEARNERS:
            report.skip("LightGBM: pip install lightgbm")
        if options.only != "large":
            small(report, options.repeats)
        if options.only != "small":
            large(report)


if __name__ == "__main__":
    main()
