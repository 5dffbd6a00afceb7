"""Scores the learners that the sums of rules are drawn beside, and adds them to a JSON file.

python -m benchmarks.learners.boosting_peers FILE

It needs `imodels mlrl-boomer interpret-core lightgbm`, but not opus, so it can have its own environment.
"""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks import datasets
from benchmarks.report import timed

CHARTED = ("adult", "letter")  # beside the mean over regression/
Fitted = tuple[Callable[[Any], np.ndarray], float]  # how it predicts, and its size


def load(folder: str, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Text as categories, and classes as their numbers."""
    X, y = datasets.load(folder, name)
    X = X.astype({column: "category" for column in X if X[column].dtype.kind not in "iufb"})
    return X, y.to_numpy(float) if folder == "regression" else pd.factorize(y, sort=True)[0]


def folds(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Three below 2,500 rows, else the first of four."""
    kind, is_small = KFold if y.dtype.kind == "f" else StratifiedKFold, len(y) < 2500
    return list(kind(3 if is_small else 4, shuffle=True, random_state=0).split(y, y))[: 3 if is_small else 1]


def score(learner: Callable[..., Fitted], X: pd.DataFrame, y: np.ndarray) -> list[float]:
    """The means over the folds of accuracy or R squared, times 100; of the size; and of the CPU seconds."""
    found = []
    for train, test in folds(y):
        (predict, size), seconds = timed(learner, X.iloc[train], y[train])
        errors = np.ravel(predict(X.iloc[test])) - y[test]
        quality = 1 - np.mean(errors**2) / y[test].var() if y.dtype.kind == "f" else np.mean(errors == 0)
        found.append((100 * quality, size, seconds))
    return np.mean(found, axis=0).tolist()


def pick(y: np.ndarray, classifier: Any, regressor: Any) -> Any:
    return regressor if y.dtype.kind == "f" else classifier


def one_hot(model: Any, size: Callable[[Any], float], X: pd.DataFrame, y: np.ndarray) -> Fitted:
    medians = X.median(numeric_only=True)

    def numbers(table: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(table.fillna(medians)).to_numpy(float)

    model.fit(numbers(X), y)
    return lambda table: model.predict(numbers(table)), size(model)


def cart(splits: int, X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    model = pick(y, DecisionTreeClassifier, DecisionTreeRegressor)(max_leaf_nodes=splits + 1, random_state=0)
    return one_hot(model, lambda tree: tree.get_n_leaves() - 1, X, y)


def figs(splits: int, X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from imodels import FIGSClassifier, FIGSRegressor

    model = pick(y, FIGSClassifier, FIGSRegressor)(max_rules=splits, random_state=0)
    return one_hot(model, lambda fitted: fitted.complexity_, X, y)


def boomer(n_rules: int, X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from mlrl.boosting import BoomerClassifier
    from mlrl.common.cython.rule_model import ConjunctiveBody

    def size(model: Any) -> int:
        bodies = [rule.body for rule in model.model_ if isinstance(rule.body, ConjunctiveBody)]
        return sum(
            len(indices)
            for body in bodies
            for indices in (body.numerical_leq_indices, body.numerical_gr_indices)
            if indices is not None
        )

    return one_hot(BoomerClassifier(max_rules=n_rules, shrinkage=1.0), size, X, y)


def linear(X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), pick(y, LogisticRegression(max_iter=500), Ridge()))
    return one_hot(model, lambda fitted: fitted.n_features_in_, X, y)


def ebm(X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = pick(y, ExplainableBoostingClassifier, ExplainableBoostingRegressor)
    model = kind(outer_bags=1, n_jobs=1, random_state=0).fit(X, y)
    return model.predict, sum(scores.size for scores in model.term_scores_)


def lightgbm(X: pd.DataFrame, y: np.ndarray) -> Fitted:
    from lightgbm import LGBMClassifier, LGBMRegressor

    def numbered(table: pd.DataFrame) -> pd.DataFrame:  # It refuses some characters in names.
        return table.set_axis([f"x{i}" for i in range(table.shape[1])], axis=1)

    model = pick(y, LGBMClassifier, LGBMRegressor)(n_jobs=1, verbose=-1).fit(numbered(X), y)
    return lambda table: model.predict(numbered(table)), model.feature_importances_.sum()


def peers(name: str) -> Iterator[tuple[str, Callable[..., Fitted]]]:
    yield from ((f"CART {splits}", partial(cart, splits)) for splits in (10, 30, 100, 300))
    yield from {"linear": linear, "LightGBM": lightgbm}.items()
    yield from ((f"FIGS {splits}", partial(figs, splits)) for splits in (10, 30))
    if name == "adult":  # Boomer is for two classes
        yield from ((f"Boomer {n_rules}", partial(boomer, n_rules)) for n_rules in (3, 6, 15, 50))
    yield "EBM", ebm


def main(file: Path) -> None:
    found = json.loads(file.read_text()) if file.exists() else {}
    sets = [("large", name) for name in CHARTED] + [("regression", n) for n in datasets.names("regression")]
    for folder, name in sets:
        X, y = load(folder, name)
        for peer, learner in peers(name):
            if peer not in found.setdefault(name, {}):
                with warnings.catch_warnings(action="ignore"):
                    found[name][peer] = score(learner, X, y)
                print(name, peer, np.round(found[name][peer], 2), flush=True)
                file.write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
