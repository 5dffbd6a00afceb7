from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

class Covers:
    def of(self, terms: Sequence[Any], mask: Callable[[Any], np.ndarray], n_rows: int) -> np.ndarray: ...

class Design:
    def __init__(self, covers: np.ndarray, slopes: np.ndarray, numbers: np.ndarray) -> None: ...
    def scores(self, points: np.ndarray) -> np.ndarray: ...
    def sums(self, by_row: np.ndarray) -> np.ndarray: ...
    def gram(self, hessians: np.ndarray) -> np.ndarray: ...
    def histogram(
        self,
        j: int,
        codes: np.ndarray,
        offsets: np.ndarray,
        gradients: np.ndarray,
        hessians: np.ndarray,
        known: dict[int, np.ndarray],
    ) -> np.ndarray: ...

def softmax_derivatives(
    odds: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...
def best_gap(
    order: np.ndarray,
    ranks: np.ndarray,
    covered: np.ndarray,
    costs: np.ndarray,
    n_below: int,
    sign: float,
    close: float,
) -> tuple[int, int, bool] | None: ...
def fingerprints(codes: np.ndarray, others: np.ndarray) -> np.ndarray: ...
