from typing import NamedTuple

import numpy as np

from multitree._structure import Structure

class BestTree(NamedTuple):
    chosen: np.ndarray
    agreeing: float
    n_leaves: int

class Agreement:
    def __init__(self, structure: Structure) -> None: ...
    @property
    def sizes(self) -> np.ndarray: ...
    def count(
        self,
        codes: np.ndarray,
        labels: np.ndarray,
        n_classes: int,
        n_real: int,
        table: np.ndarray | None = None,
    ) -> None: ...
    def measure(
        self, codes: np.ndarray, labels: np.ndarray, n_real: int, table: np.ndarray | None = None
    ) -> None: ...
    def best_tree(self, penalty: float) -> BestTree: ...
