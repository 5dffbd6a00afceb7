"""Folds, peers' input and tables for the multi-tree benchmarks."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold, train_test_split

from benchmarks import datasets

Split = tuple[np.ndarray, np.ndarray]


def tables(folder: str, without: str = "") -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each set's name, columns and class codes."""
    if not datasets.names(folder):
        sys.exit(datasets.MISSING)
    for name in datasets.names(folder):
        if name != without:
            X, y = datasets.load(folder, name)
            yield name, X, np.unique(y, return_inverse=True)[1]


def paper_tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """The paper lists 8 columns for tic-tac-toe; its accuracy there fits the set without its first."""
    for name, X, y in tables("smiles"):
        yield name, X.iloc[:, 1:] if name == "22-tic-tac-toe" else X, y


def folds(n_rows: int, repeats: int) -> list[Split]:
    return list(RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=0).split(np.arange(n_rows)))


def holdout(n_rows: int) -> Split:
    return tuple(train_test_split(np.arange(n_rows), test_size=0.25, random_state=0))


def one_hot(X: pd.DataFrame) -> np.ndarray:
    """For the peers, which take numbers only. A missing number stays NaN."""
    return np.ascontiguousarray(pd.get_dummies(X).to_numpy(np.float32))


def rows(X: Any, index: np.ndarray) -> Any:
    return X.iloc[index] if isinstance(X, pd.DataFrame) else X[index]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result and the CPU seconds of all threads."""
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def accuracy(predicted: np.ndarray, y: np.ndarray) -> float:
    return 100 * float(np.mean(predicted == y))


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean(axis=0))


def show(title: str, header: Sequence[str], lines: Sequence[Sequence[object]]) -> None:
    """A Markdown table."""
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def verdict(target: str, measured: str, met: bool) -> bool:
    print(f"{'met   ' if met else 'MISSED'} {target}: {measured}")
    return met
