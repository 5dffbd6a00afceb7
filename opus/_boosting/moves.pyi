from collections.abc import Sequence

import numpy as np

from opus._core.operators import Operators

class ConditionScan:
    def __init__(self, operators: Operators, offsets: np.ndarray, signs: Sequence[int] = ...) -> None: ...
    def best(
        self,
        sums: np.ndarray,
        around: np.ndarray,
        l2: float,
        skipped: int = ...,
        each: bool = ...,
        sign: int = ...,
    ) -> tuple[np.ndarray, np.ndarray, float, float]: ...

class Selection:
    def __init__(
        self,
        matrix: np.ndarray,
        right: np.ndarray,
        costs: np.ndarray,
        n_chosen: int,
        price: float,
        signs: Sequence[int] = ...,
    ) -> None: ...
    def run(self, budget: int, max_moves: int) -> tuple[np.ndarray, np.ndarray]: ...
