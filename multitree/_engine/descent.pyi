from typing import NamedTuple

import numpy as np

from multitree._engine.settings import SplitSettings
from multitree._engine.training import TrainingSet
from multitree._structure import Structure

class Grown(NamedTuple):
    tree: Structure
    gains: np.ndarray

class Descent:
    def __init__(self, data: TrainingSet, settings: SplitSettings, seed: int) -> None: ...
    def run(self, stop: np.ndarray) -> Grown | None: ...
