"""What prediction needs: a schema, the classes and a structure. It holds no training rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from multitree._engine.predict import fuse, normalise
from multitree._structure import Structure
from opus._util.parallel import n_threads
from opus.data.schema import Schema

# Rows sent down together. More spread each node's cost; with this many a column still fits the L1 cache.
BLOCK_ROWS = 2**15


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: np.ndarray
    structure: Structure
    smoothing: float | None  # a leaf returns counts / (total + smoothing), or for None its raw counts

    @cached_property
    def commonest_first(self) -> np.ndarray:
        """Class indices by falling weight at the root, which is the order that settles ties."""
        return np.argsort(-self.structure.class_weights(0, len(self.classes)), kind="stable")

    def winner(self, weights: np.ndarray) -> int:
        return int(self.commonest_first[weights[self.commonest_first].argmax()])

    def label_of(self, node: int) -> int:
        return self.winner(self.structure.class_weights(node, len(self.classes)))

    def probabilities(self, codes: np.ndarray, fusion: str, n_jobs: int | None = 1) -> np.ndarray:
        """Of shape (rows, classes). Each row has a single highest entry."""
        blocks = [codes[:, start : start + BLOCK_ROWS] for start in range(0, codes.shape[1], BLOCK_ROWS)]
        if len(blocks) <= 1:
            return self._block(codes, fusion)
        with ThreadPoolExecutor(n_threads(n_jobs)) as threads:
            return np.concatenate(list(threads.map(lambda block: self._block(block, fusion), blocks)))

    def _block(self, codes: np.ndarray, fusion: str) -> np.ndarray:
        scores = fuse(self.structure, np.ascontiguousarray(codes), len(self.classes), fusion, self.smoothing)
        normalise(scores, self.commonest_first, fusion == "product")
        return scores
