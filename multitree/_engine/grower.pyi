import numpy as np

from multitree._engine.suspended import SuspendedSplits
from multitree._engine.training import TrainingSet
from multitree._structure import Structure

class Grower:
    def __init__(
        self,
        data: TrainingSet,
        structure: Structure,
        suspended: SuspendedSplits,
        min_leaf: float,
        max_bytes: int,
    ) -> None: ...
    def grow_first(self, stop: np.ndarray) -> np.ndarray | None: ...
    def open_next(self, stop: np.ndarray) -> np.ndarray | None: ...
