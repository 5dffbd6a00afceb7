from typing import NamedTuple

import numpy as np

from multitree._structure import Structure

class BestTree(NamedTuple):
    chosen: np.ndarray
    agreeing: float
    n_leaves: int

class Agreement:
    sizes: memoryview
    def __init__(
        self,
        structure: Structure,
        codes: np.ndarray,
        labels: np.ndarray,
        n_classes: int | None,
        n_real: int,
        table: np.ndarray | None = None,
    ) -> None: ...
    def best_tree(self, penalty: float) -> BestTree: ...
