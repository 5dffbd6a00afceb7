from collections.abc import Sequence

import numpy as np

class TrainingSet:
    n_rows: int
    n_columns: int
    n_classes: int
    total: float
    def __init__(
        self,
        codes: np.ndarray,
        n_codes: Sequence[int],
        nominal: Sequence[bool],
        labels: np.ndarray,
        n_classes: int | None,
        weights: np.ndarray | None,
    ) -> None: ...
