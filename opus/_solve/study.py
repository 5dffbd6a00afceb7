"""Everything that defines a search of a table. It goes to the workers, which build the bitsets."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from opus._bitmatrix import MAX_SIDE
from opus._core.operators import ConditionSet
from opus._core.problem import Problem
from opus._solve.engine import Engine
from opus._solve.options import Options
from opus._solve.preference import Context, Preference
from opus._util.memory import TooLargeError, default_limit, show_bytes
from opus.data.table import EncodedTable


@dataclass(frozen=True)
class Packed:
    """The bitsets for one target."""

    target: int
    problem: Problem
    copies: dict[int, list[int]]  # Operators left out for having the cover of an earlier one.
    context: Context
    total: float
    spare_memory: float


@dataclass
class Study:
    table: EncodedTable
    conditions: ConditionSet
    y: np.ndarray  # Class codes, or the numeric target.
    preference: Preference
    options: Options
    n_classes: int = 2
    weights: np.ndarray | None = None
    rows: np.ndarray | None = None  # Other rows do not exist.
    within: np.ndarray | None = None  # The cover of the conditions that every rule must have,
    n_required: int = 0  # their number,
    allowed: list[int] | None = None  # and the operators that may join them.

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._packed: Packed | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Study, tuple(getattr(self, field.name) for field in fields(self))

    def packed(self, target: int) -> Packed:
        """Only the latest target's bitsets are kept."""
        with self._lock:
            if self._packed is None or self._packed.target != target:
                self._packed = None
                self._packed = self._pack(target)
            return self._packed

    def engine(self, target: int, earlier: Sequence[Sequence[int]] = (), *, cursory: bool = False) -> Engine:
        """An engine for the target's rules; in rounds, for the one that follows the `earlier` ones."""
        packed, options = self.packed(target), self.options
        if cursory:
            options = replace(options, strategy="auto")
        if options.in_rounds and not earlier:
            options = replace(options, top_k=1)
        settings, strategy = options.engine_arguments(
            self.preference, packed.total, packed.spare_memory, self.n_required
        )
        if options.in_rounds:
            settings["top_k"] = 1
        engine = Engine(packed.problem, self.preference.scorer(packed.context), settings, strategy)
        for ops in earlier:
            engine.avoid(ops)
        engine.restore([])
        return engine

    def _pack(self, target: int) -> Packed:
        if max(len(self.conditions), self.table.n_rows) > MAX_SIDE:
            raise TooLargeError(f"a search takes at most {MAX_SIDE:,} rows, and as many conditions")
        problem = Problem(len(self.conditions))
        positive = None if self.preference.sign else self.y == target
        weights, sizes, noise = self._deviations() if self.preference.sign else (self.weights, None, 0.0)
        flags = (_contiguous(mask, np.bool_, np.uint8) for mask in (positive, self.rows, self.within))
        numbers = (_contiguous(array, np.float64, np.float64) for array in (weights, sizes))
        needed = problem.arrange(self.table.n_rows, *flags, *numbers)
        # The paper's bound keeps a second copy of the negatives.
        needed *= 2 if self.options.strategy == "best_first" else 1
        limit = default_limit() if self.options.memory_limit is None else self.options.memory_limit
        if needed > limit:
            raise TooLargeError(
                f"{len(self.conditions):,} conditions on {self.table.n_rows:,} rows need "
                f"{show_bytes(needed)}, but memory_limit is {show_bytes(limit)}: lower max_bins, "
                "exclude columns, or raise memory_limit"
            )
        problem.pack(self.table, self.conditions)
        if self.allowed is not None:
            problem.restrict(self.allowed)
        pos, neg, size = problem.total
        context = Context(self.n_classes, self.n_required, noise)
        return Packed(
            target,
            problem,
            problem.merge_equal() if self.options.merges_equal_operators else {},
            context,
            size or pos + neg,
            limit - needed,
        )

    def _deviations(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Each row's weighted distance from the mean, its weight, and the rounding error in their sums."""
        sizes = np.ones(len(self.y)) if self.weights is None else self.weights
        total, counted = math.fsum(sizes), self.y[sizes > 0]
        mean = min(max(math.fsum(self.y * sizes) / total, counted.min()), counted.max())
        deviations = self.preference.sign * (self.y - mean) * sizes
        return deviations, sizes, 2.0**-51 * (abs(mean) * total + len(sizes) * np.abs(deviations).sum())


def _contiguous(array: np.ndarray | None, dtype: Any, view: Any) -> np.ndarray | None:
    return None if array is None else np.ascontiguousarray(array, dtype).view(view)
