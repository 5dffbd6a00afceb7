"""Tables, folds and peers' input for the multi-tree benchmarks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold, train_test_split

from benchmarks import datasets
from benchmarks.report import require_data

Split = tuple[np.ndarray, np.ndarray]


def tables(folder: str, without: str = "") -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each set's name, columns and class codes."""
    for name, X, y in datasets.tables(folder):
        if name != without:
            yield name, X, np.unique(y, return_inverse=True)[1]


def paper_tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """The paper lists 8 columns for tic-tac-toe; its accuracy there fits the set without its first."""
    require_data("smiles")
    for name, X, y in tables("smiles"):
        yield name, X.iloc[:, 1:] if name == "22-tic-tac-toe" else X, y


def folds(n_rows: int, repeats: int) -> list[Split]:
    return list(RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=0).split(np.arange(n_rows)))


def holdout(n_rows: int) -> Split:
    return tuple(train_test_split(np.arange(n_rows), test_size=0.25, random_state=0))


def one_hot(X: pd.DataFrame) -> np.ndarray:
    """For the peers that take numbers only. A missing number stays NaN."""
    return np.ascontiguousarray(pd.get_dummies(X).to_numpy(np.float32))


def as_categories(X: pd.DataFrame) -> pd.DataFrame:
    """For LightGBM, which also refuses some characters in names."""
    nominal = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
    return X.astype(nominal).set_axis(range(X.shape[1]), axis=1)


def rows(X: Any, index: np.ndarray) -> Any:
    return X.iloc[index] if isinstance(X, pd.DataFrame) else X[index]


def accuracy(predicted: np.ndarray, y: np.ndarray) -> float:
    return 100 * float(np.mean(predicted == y))
