import numpy as np

from opus._core.scorers import Scorer

class Priced(Scorer):
    def __init__(self, own: Scorer, cost: float) -> None: ...

def auto_cost(
    own: Scorer,
    positive: np.ndarray | None,
    weights: np.ndarray | None,
    sizes: np.ndarray | None,
    group: np.ndarray,
    max_length: int,
    min_support: float,
) -> float: ...
