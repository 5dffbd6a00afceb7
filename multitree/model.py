"""What prediction needs: a schema, a structure and perhaps classes. It holds no training rows."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from multitree._engine.answers import average, contributions, node_answers
from multitree._engine.predict import fuse, normalise
from multitree._structure import Structure
from opus._util.memory import TooLargeError, default_limit, show_bytes
from opus._util.parallel import Threads, n_threads, poll, stop_flag
from opus.data.schema import Schema
from opus.data.sources import Frame

# Rows sent down together. More spread each node's cost; with this many a column still fits the L1 cache.
BLOCK_ROWS = 2**15
_BLOCK_SCORES = 2**22  # with many classes a block has fewer rows, and at most so many scores
MAX_TARGET = 1e100  # its square stays finite


@dataclass(frozen=True)
class _Fused:
    schema: Schema
    structure: Structure
    shrinkage: float = 0.0

    @property
    def n_classes(self) -> int | None:
        return None

    @cached_property
    def answers(self) -> np.ndarray:
        return node_table(self.structure, self.n_classes, self.shrinkage)

    def codes(self, frame: Frame) -> np.ndarray:
        return self.schema.encode(frame).for_trees()

    def _by_blocks(
        self, answer: Callable[..., np.ndarray], codes: np.ndarray, out: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """Fills `out` with `answer(block of codes, stop)`."""

        def fill(_: None, rows: slice, stop: np.ndarray) -> None:
            out[rows] = answer(np.ascontiguousarray(codes[:, rows]), stop=stop)

        parts = blocks(len(out), self.n_classes)
        if len(parts) <= 1 or n_threads(n_jobs) == 1:
            for rows in parts:
                fill(None, rows, stop_flag())
            return out
        with closing(Threads(None, n_threads(n_jobs))) as pool:
            for future in [pool.submit(fill, rows) for rows in parts]:
                poll(pool, [future])
                future.result()
        return out


@dataclass(frozen=True)
class MeanModel(_Fused):
    """For a numeric target. A node's two tallies are its weight and its weighted sum."""

    def predict(self, codes: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        kernel = partial(average, self.structure, answers=self.answers)
        return self._by_blocks(kernel, codes, np.empty((codes.shape[1], 1)), n_jobs)[:, 0]

    def contributions(self, codes: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Of shape (rows, columns). With the root's answer they add up to the predictions."""
        kernel = partial(contributions, self.structure, answers=self.answers)
        return self._by_blocks(kernel, codes, np.empty(codes.shape[::-1]), n_jobs)


@dataclass(frozen=True, kw_only=True)
class Model(_Fused):
    """For classes. Only the mean fusion heeds `shrinkage`, which then takes the place of `smoothing`."""

    classes: np.ndarray
    smoothing: float | None  # a leaf returns counts / (total + smoothing), or for None its raw counts

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def commonest_first(self) -> np.ndarray:
        """Class indices by falling weight at the root, which is the order that settles ties."""
        return np.argsort(-self.structure.class_weights(0, self.n_classes), kind="stable")

    def winner(self, weights: np.ndarray) -> int:
        return int(self.commonest_first[weights[self.commonest_first].argmax()])

    def label_of(self, node: int) -> int:
        return self.winner(self.structure.class_weights(node, self.n_classes))

    def probabilities(self, codes: np.ndarray, fusion: str, n_jobs: int | None = 1) -> np.ndarray:
        """Of shape (rows, classes). Each row has a single highest entry."""
        out = np.empty((codes.shape[1], self.n_classes))
        return self._by_blocks(partial(self._scores, fusion=fusion), codes, out, n_jobs)

    def labels(self, codes: np.ndarray, fusion: str, n_jobs: int | None = 1) -> np.ndarray:
        """The position of each row's highest probability."""
        out = np.empty(codes.shape[1], np.int32)
        return self._by_blocks(
            lambda block, stop: self._scores(block, fusion, stop).argmax(1), codes, out, n_jobs
        )

    def _scores(self, codes: np.ndarray, fusion: str, stop: np.ndarray) -> np.ndarray:
        if self.shrinkage and fusion == "mean":
            scores = average(self.structure, codes, self.answers, stop).clip(0)  # rounding can pass 0
        else:
            scores = fuse(self.structure, codes, self.n_classes, fusion, self.smoothing, stop)
        normalise(scores, self.commonest_first, fusion == "product")
        return scores


def node_table(structure: Structure, n_classes: int | None, shrinkage: float) -> np.ndarray:
    """For each node its class shares or its mean, shrunk."""
    needed = 16 * structure.n_nodes * (n_classes or 1)
    if needed > default_limit():
        raise TooLargeError(f"so many nodes and classes need {show_bytes(needed)}, unless shrinkage=0")
    return node_answers(structure, n_classes, shrinkage)


def blocks(n_rows: int, n_classes: int | None) -> list[slice]:
    size = max(1, min(BLOCK_ROWS, _BLOCK_SCORES // (n_classes or 1)))
    return [slice(start, start + size) for start in range(0, n_rows, size)]
