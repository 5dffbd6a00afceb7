"""The two ways to grow a multi-tree, each within a budget and able to go on later."""

import hashlib
import time
from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from multitree._engine.descent import Descent, Grown
from multitree._engine.grower import Grower
from multitree._engine.settings import SplitSettings
from multitree._engine.suspended import SuspendedSplits
from multitree._engine.training import TrainingSet
from multitree._structure import Structure
from opus._util.parallel import poll, workers
from opus.data.schema import EncodedTable, NominalColumn

UNLIMITED = 2**31 - 1

# Descents on small tables go to a worker several at a time, until a job has about this many rows.
_ROWS_PER_JOB = 50_000
_MAX_DESCENTS_PER_JOB = 8


@dataclass(frozen=True)
class GrowthLimits:
    """`n_trees` counts the first tree too. That one is finished whatever the deadline."""

    n_trees: int
    deadline: float  # on time.monotonic()
    max_bytes: int


class EncodedRows(NamedTuple):
    table: EncodedTable
    y: np.ndarray
    n_classes: int | None  # None for a numeric outcome
    weights: np.ndarray | None

    def training_set(self) -> TrainingSet:
        columns = self.table.schema.columns
        n_codes, nominal = [c.n_codes for c in columns], [isinstance(c, NominalColumn) for c in columns]
        return TrainingSet(self.table.codes, n_codes, nominal, self.y, self.n_classes, self.weights)


class FirstFit(NamedTuple):
    """What a warm start must repeat."""

    shaping: dict[str, Any]  # the parameters that decide which trees grow
    schema_checksum: int
    checksums: list[int]  # of the codes, y and the weights
    best_cuts: bool  # whether any cut moved off its quantile; if none did, a warm start need not look


@dataclass
class GrowthState:
    """A structure and all that is needed to add to it, given the same rows again.

    Between fits the structure is the model's, in the codes of its reduced schema.
    """

    first_fit: FirstFit
    seed: int
    gains: np.ndarray  # per column, summed over the trees
    suspended: SuspendedSplits | None = None
    structure: Structure = field(default_factory=Structure)
    n_trees: int = 0  # descents; or the first tree and one subtree per opening
    shrinkage: float | None = None  # what validation chose, if it has been asked

    def copy(self) -> "GrowthState":
        """One to grow further, while another thread or a copy of the estimator may still read this."""
        parts = {name: copy(getattr(self, name)) for name in ("gains", "suspended", "structure")}
        return replace(self, **parts)

    @property
    def n_bytes(self) -> int:
        return self.structure.n_bytes + (0 if self.suspended is None else self.suspended.n_bytes)

    def shrink(self) -> None:
        self.structure.shrink()
        if self.suspended is not None:
            self.suspended.shrink()


def _out_of_time(growth: GrowthState, limits: GrowthLimits, report: Callable[[int], object]) -> bool:
    report(growth.n_trees)
    return growth.n_trees > 0 and time.monotonic() >= limits.deadline


def descend(
    data: TrainingSet,
    settings: SplitSettings,
    growth: GrowthState,
    limits: GrowthLimits,
    n_jobs: int | None,
    report: Callable[[int], object],
) -> str | None:
    """Add descents in the order of their numbers, which alone seed them. Returns the limit that struck."""
    per_job = min(max(1, _ROWS_PER_JOB // data.n_rows), _MAX_DESCENTS_PER_JOB)
    numbers = range(growth.n_trees, limits.n_trees)
    jobs = (numbers[start : start + per_job] for start in range(0, len(numbers), per_job))
    with workers((data, settings, growth.seed), n_jobs) as pool:
        pending = deque(pool.submit(_descents, job) for job in islice(jobs, 2 * pool.size))
        while pending:
            if _out_of_time(growth, limits, report):
                return "time_limit"
            if poll(pool, [pending[0]], lambda: _out_of_time(growth, limits, report)):
                pending.extend(pool.submit(_descents, job) for job in islice(jobs, 1))
                for tree, gains in pending.popleft().result():
                    if (growth.n_bytes if growth.n_trees else 0) + tree.n_bytes > limits.max_bytes:
                        return "memory_limit"
                    growth.structure.merge(tree)
                    growth.gains += gains
                    growth.n_trees += 1
    return None


def _descents(
    shared: tuple[TrainingSet, SplitSettings, int], numbers: range, stop: np.ndarray
) -> list[Grown | None]:
    data, settings, seed = shared
    return [Descent(data, settings, mix(seed, number)).run(stop) for number in numbers]


def mix(seed: int, number: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed} {number}".encode(), digest_size=8).digest(), "little")


def open_splits(
    data: TrainingSet,
    settings: SplitSettings,
    growth: GrowthState,
    limits: GrowthLimits,
    report: Callable[[int], object],
) -> str | None:
    """Open suspended splits. Each depends on those before it, so one thread does them all."""
    with workers(data, 1) as pool:
        future = pool.submit(_openings, (settings, growth, limits))
        finished = poll(pool, [future], lambda: _out_of_time(growth, limits, report))
        return future.result() if finished else "time_limit"


def _openings(
    data: TrainingSet, item: tuple[SplitSettings, GrowthState, GrowthLimits], stop: np.ndarray
) -> str | None:
    settings, growth, limits = item
    assert growth.suspended is not None
    grower = Grower(data, growth.structure, growth.suspended, settings.min_leaf, limits.max_bytes)
    while growth.n_trees < limits.n_trees:
        if growth.n_trees and not growth.suspended:
            return "exhausted"
        if growth.n_trees and time.monotonic() >= limits.deadline:
            return "time_limit"
        gains = grower.open_next(stop) if growth.n_trees else grower.grow_first(stop)
        if gains is None:  # If `stop` was the cause, nobody reads the answer.
            return "memory_limit"
        growth.gains += gains
        growth.n_trees += 1
    return None
