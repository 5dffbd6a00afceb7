"""What tables and plots read of a rule and of a search's result, which stand above them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from opus.conditions import Condition


@dataclass(frozen=True)
class RuleLike(Protocol):
    conditions: tuple[Condition, ...]
    target: Any
    value: float
    pos: float
    neg: float
    total_pos: float
    total_neg: float
    coverage: float
    precision: float
    recall: float
    lift: float
    optimal: bool
    p_value: float | None
    mean: float | None
    overall_mean: float | None
    effective_size: float | None
    _has_interval: bool

    def confidence_interval(self) -> tuple[float, float]: ...


@dataclass(frozen=True)
class ResultLike(Protocol):
    rules: Sequence[RuleLike]
    optimal: bool
    upper_bound: float
    stop_reason: str | None
    stats: Any
    objective: str
    notes: tuple[str, ...]
    history: tuple[tuple[float, float, float], ...]
    binned: bool
    max_length: int | None
    proved_length: int
    evaluated: bool
    refined: bool
