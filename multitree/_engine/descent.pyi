from typing import NamedTuple

import numpy as np

from multitree._engine.training import TrainingSet
from multitree._structure import Structure
from multitree.growth import SplitRule

class Grown(NamedTuple):
    tree: Structure
    gains: np.ndarray

class Descent:
    def __init__(self, data: TrainingSet, rule: SplitRule, seed: int) -> None: ...
    def run(self, stop: np.ndarray) -> Grown | None: ...
