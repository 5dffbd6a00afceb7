"""What one call has spent, and may still spend, over all its classes, rounds and workers."""

import math
import time

import numpy as np

from opus._solve.engine import PRUNING_RULES
from opus._solve.options import UNLIMITED, Options
from opus._util.progress import Report

# A call returns within a fifth of a second of a stop. Of that, a first search and the report get this each.
GRACE_SECONDS = 0.05


class SharedBudget:
    def __init__(
        self,
        options: Options,
        flag: np.ndarray | None = None,
        report: Report | None = None,
        closing: float = 0,
    ) -> None:
        """`closing` is about the seconds that the report will take. It gets up to a third of the limit."""
        self.flag = flag
        self.states = 0
        self.has_begun = False
        self.seconds = 0.0  # In the search alone; the time limit also counts the building of bitsets.
        self.pruned = dict.fromkeys(PRUNING_RULES, 0)
        self.history: list[tuple[float, float, float]] = []
        self.error: KeyboardInterrupt | None = None
        self.reserve = (0.0, 0)  # Seconds and states that exact searches leave for heuristic passes.
        limit = math.inf if options.time_limit is None else options.time_limit
        self.end = time.perf_counter() + limit
        self.deadline = self.end - min(max(closing - GRACE_SECONDS, 0), limit / 3)  # Of the searches.
        self._grace = min(limit / 2, GRACE_SECONDS)
        self._max_states = min(options.max_states or UNLIMITED, UNLIMITED)
        self._report = report

    @property
    def is_interrupted(self) -> bool:
        return self.error is not None or (self.flag is not None and bool(self.flag[0]))

    def remaining(self, *, heuristic: bool = False) -> tuple[float, int]:
        if self.is_interrupted:
            return 0, 0
        seconds, states = (0, 0) if heuristic else self.reserve
        left = self.deadline - time.perf_counter() - seconds
        return left, max(self._max_states - self.states - states, 0)

    def remaining_after_packing(self, *, heuristic: bool) -> tuple[float, int]:
        """Where packing took all the time, the first search gets a little more, to find an answer."""
        seconds, states = self.remaining(heuristic=heuristic)
        return max(seconds, 0 if self.has_begun else self._grace), states

    def time_to_report(self) -> float:
        """The seconds in which to take the figures of the rules that were found."""
        return GRACE_SECONDS + (0 if self.is_interrupted else max(self.end - time.perf_counter(), 0))

    def exhausted(self, *, heuristic: bool = False) -> str | None:
        """Why no search can start, if none can."""
        seconds, states = self.remaining(heuristic=heuristic)
        if self.is_interrupted:
            return "interrupted"
        return "time_limit" if seconds <= 0 else None if states else "max_states"

    def charge(self, states: int, pruned: dict[str, int]) -> None:
        self.states, self.has_begun = self.states + states, True
        self.pruned = {name: count + pruned[name] for name, count in self.pruned.items()}

    def observe(self, seconds: float, states: int, best: float, bound: float) -> None:
        """Notes the progress of the search under way, whose seconds and states are not yet charged."""
        self.history.append((self.seconds + seconds, best, max(best, bound)))
        if len(self.history) > 2000:
            del self.history[1:-1:2]
        if self._report is not None:
            self._report(self.states + states, best, max(best, bound))
