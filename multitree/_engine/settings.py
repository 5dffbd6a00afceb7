"""What decides how a node is split."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitSettings:
    """Openings heed `min_leaf` alone."""

    max_features: int
    random_splits: float
    max_depth: int
    min_node: float  # the weight that a node needs to be split
    min_leaf: float  # the weight that each branch needs
