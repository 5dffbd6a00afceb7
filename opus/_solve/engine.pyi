from collections.abc import Callable, Sequence
from typing import Any

from opus._core.problem import Problem
from opus._core.scorers import Scorer
from opus._solve.records import RawRule, Subtree

KEEPS: dict[str, int]
PRUNING_RULES: dict[str, int]

class Engine:
    stop_reason: str | None
    states: int
    proved_length: int
    pruned: dict[str, int]
    best: float
    open_bound: float
    def __init__(
        self,
        problem: Problem,
        scorer: Scorer,
        settings: dict[str, Any],
        seconds: float = ...,
        max_states: int = ...,
        flag: Any = None,
        *,
        earlier: Sequence[Any] = (),
        rules: Sequence[RawRule] = (),
    ) -> None: ...
    def run(
        self,
        subtrees: Sequence[Subtree] | None = None,
        *,
        pause_after: int | None = None,
        on_tick: Callable[[], object] | None = None,
        last_length: int | None = None,
    ) -> list[Subtree]: ...
    def horizon(self, lacks_operators: bool) -> float: ...
    def stop_at_check(self, n_checks: int) -> None: ...
    def prove_short_rules(self) -> None: ...
    def improve(self, patience: int) -> None: ...
    def adopt(self, rules: Sequence[RawRule]) -> None: ...
    def suggest(self, rules: Sequence[RawRule]) -> None: ...
    def admits(self, rule: RawRule) -> bool: ...
    def rules(self, simplified: bool = False) -> list[RawRule]: ...
