import numpy as np

from multitree._structure import Structure

FUSIONS: tuple[str, ...]

def fuse(
    structure: Structure,
    codes: np.ndarray,
    n_classes: int,
    fusion: str,
    smoothing: float | None,
    stop: np.ndarray,
) -> np.ndarray: ...
def normalise(scores: np.ndarray, preference: np.ndarray, logarithms: bool) -> None: ...
