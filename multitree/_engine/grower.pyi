import numpy as np

from multitree._engine.training import TrainingSet
from multitree._structure import Structure
from multitree._suspended import Suspended

class Grower:
    def __init__(
        self, data: TrainingSet, structure: Structure, suspended: Suspended, min_leaf: float, max_bytes: int
    ) -> None: ...
    def grow_first(self, stop: np.ndarray) -> np.ndarray | None: ...
    def open_next(self, stop: np.ndarray) -> np.ndarray | None: ...
