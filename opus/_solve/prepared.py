"""Everything that defines a search of a table. It goes to the workers, which build the bitsets."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from opus._core.operators import Operators
from opus._core.packing import Packing
from opus._core.priced import auto_cost
from opus._core.problem import MAX_SIDE, Problem
from opus._solve.engine import Engine
from opus._solve.options import Options
from opus._solve.preference import Context, ResolvedObjective
from opus._solve.records import RawRule
from opus._util.memory import TooLargeError, default_limit, show_bytes
from opus._util.progress import count_bar
from opus.data.schema import EncodedTable
from opus.data.targets import Target


class Packed(NamedTuple):
    """The bitsets for one target."""

    target: Target
    problem: Problem
    copies: dict[int, list[int]]  # Operators left out for having the cover of an earlier one.
    context: Context
    spare_memory: float
    stop_reason: str | None  # The limit for which columns were left out.
    deadline: float


class _Latest:
    """Holds the latest target's bitsets, and leaves them behind when pickled."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.packed: Packed | None = None
        self.progress: bool | None = False
        self.n_jobs: int | None = 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _Latest, ()


@dataclass(frozen=True, eq=False)
class PreparedSearch:
    """For `rounds.solve`. `dataclasses.replace` gives a search of other targets or rows."""

    table: EncodedTable
    operators: Operators
    targets: Sequence[Target]
    preference: ResolvedObjective
    options: Options
    rows: np.ndarray | None = None  # Other rows do not exist.
    within: np.ndarray | None = None  # The cover of the conditions that every rule must have,
    n_required: int = 0  # their number,
    allowed: list[int] | None = None  # and the operators that may join them.
    _latest: _Latest = field(default_factory=_Latest, init=False)

    def on_remaining(self, remaining: np.ndarray, **options: Any) -> Self:
        """The search of one target among fewer rows; the totals stay. It takes over this one's bitsets."""
        self.packed(0).problem.cover_only(remaining.view(np.uint8))
        narrowed = replace(self, options=replace(self.options, **options))
        object.__setattr__(narrowed, "_latest", self._latest)
        return narrowed

    def priced(self, cost: float | str) -> Self:
        """With a cost for each condition. Rules of all targets are ranked together, so they share one."""
        amount = max(map(self._auto_cost, self.targets)) if isinstance(cost, str) else cost
        return replace(self, preference=self.preference.priced(amount)) if amount else self

    def _auto_cost(self, target: Target) -> float:
        rows = target.rows()
        return auto_cost(
            self.preference.scorer(Context(target.n_classes, self.n_required, rows.noise)),
            _contiguous(rows.positive, np.bool_, np.uint8),
            _contiguous(rows.weights, np.float64, np.float64),
            _contiguous(rows.sizes, np.float64, np.float64),
            self.operators.group,
            min(self.options.max_length or MAX_SIDE, MAX_SIDE),
            self.options.min_support,
        )

    def show_packing(self, progress: bool | None) -> None:
        """Only here: not on workers, nor in the searches made from this one."""
        self._latest.progress = progress

    def share_packing(self, n_jobs: int | None) -> None:
        """Among threads of this process. A worker packs on one."""
        self._latest.n_jobs = n_jobs

    def release(self) -> None:
        """Frees the bitsets. They are packed again if needed."""
        self._latest.packed = None

    def cover(self, ops: Sequence[int]) -> np.ndarray:
        cover = np.ones(self.table.n_rows, bool) if self.within is None else self.within.copy()
        for op in ops:
            cover &= self.table.cover(self.operators.codes(op))
        return cover

    def rows_of(self, rule: RawRule) -> np.ndarray:
        if rule.moved is None:
            return self.cover(rule.ops)
        return np.unpackbits(np.frombuffer(rule.moved.cover, np.uint8), count=self.table.n_rows).view(bool)

    def packed(self, target: int, deadline: float = math.inf) -> Packed:
        latest, wanted = self._latest, self.targets[target]
        with latest.lock:
            if not (
                latest.packed
                and latest.packed.target is wanted
                and (latest.packed.stop_reason != "time_limit" or latest.packed.deadline == deadline)
            ):
                latest.packed = None
                latest.packed = self._pack(wanted, deadline)
            return latest.packed

    def engine(
        self,
        packed: Packed,
        earlier: Sequence[RawRule],
        *limits: Any,
        rules: Sequence[RawRule] = (),
        heuristic: bool = False,
        n_sharing: int = 1,
    ) -> Engine:
        """An engine for a target's rules; in rounds, for the one that follows the `earlier` ones."""
        options = self.options
        if heuristic and options.strategy == "best_first":
            options = replace(options, strategy="depth_first")
        if options.in_rounds and not earlier:
            options = replace(options, top_k=1)
        scorer = self.preference.scorer(packed.context)
        settings = options.settings(self.preference, packed.spare_memory / n_sharing, self.n_required)
        avoided = [self.rows_of(rule).view(np.uint8) if rule.moved else rule.ops for rule in earlier]
        return Engine(packed.problem, scorer, settings, *limits, earlier=avoided, rules=rules)

    def _pack(self, target: Target, deadline: float) -> Packed:
        n_ops, n_rows, rows = len(self.operators), self.table.n_rows, target.rows()
        if max(n_ops, n_rows) > MAX_SIDE:
            raise TooLargeError(f"a search takes at most {MAX_SIDE:,} rows, and as many conditions")
        problem = Problem()
        flags = (_contiguous(mask, np.bool_, np.uint8) for mask in (rows.positive, self.rows, self.within))
        numbers = (_contiguous(array, np.float64, np.float64) for array in (rows.weights, rows.sizes))
        problem.arrange(n_rows, *flags, *numbers)
        # The paper's bound keeps a second copy of the negatives.
        n_copies = (1 + (self.options.strategy == "best_first")) * (1 + rows.both_signs)
        limit = default_limit() if self.options.memory_limit is None else self.options.memory_limit
        room = limit / 2 / n_copies
        packing = Packing(problem, self.table, self.operators, self.options.uses_intervals, room, deadline)
        needed = packing.n_bytes * n_copies
        if needed > limit:
            raise TooLargeError(
                f"{n_ops:,} conditions on {n_rows:,} rows need {show_bytes(needed)}, but memory_limit is "
                f"{show_bytes(limit)}: lower max_bins, exclude columns, or raise memory_limit"
            )
        needed += packing.n_extra_bytes
        share = 1.0 if needed <= limit else limit / 2 / needed  # The other half is for the search.
        n_columns = len(self.table.schema.columns)
        with count_bar(self._latest.progress, total=n_columns, desc="packing", unit="column") as show:
            stop_reason = packing.fill(self.allowed, deadline, share, show, self._latest.n_jobs)
        merges = self.options.merges_equal_operators and stop_reason != "time_limit"
        copies = problem.merge_equal(self.options.uses_intervals) if merges else {}
        if rows.both_signs:
            problem.add_mirror()
        context = Context(target.n_classes, self.n_required, rows.noise)
        return Packed(target, problem, copies, context, limit - share * needed, stop_reason, deadline)


def _contiguous(array: np.ndarray | None, dtype: Any, view: Any) -> np.ndarray | None:
    return None if array is None else np.ascontiguousarray(array, dtype).view(view)
