from typing import Any

import numpy as np

from opus._core.scorers import Scorer

class Splitter:
    def __init__(
        self,
        scorer: Scorer,
        positive: np.ndarray,
        weights: np.ndarray | None,
        sizes: np.ndarray | None,
        both_signs: bool,
        rows: np.ndarray,
        min_support: float,
    ) -> None: ...
    def value(self, rows: np.ndarray, length: int) -> float: ...
    def split(
        self, values: np.ndarray, allowed: np.ndarray, upwards: bool, length: int, value: float
    ) -> tuple[float, Any, Any] | None: ...
