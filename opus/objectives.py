"""The objectives that take parameters."""

from dataclasses import dataclass
from typing import Any

from opus._util.checks import check_choice, check_number
from opus.objective import Objective


class _Parametric(Objective):
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())


@dataclass(frozen=True)
class MEstimate(_Parametric):
    """`(pos + m * prior) / (pos + neg + m + length_penalty * length)`: precision, wary of small rules."""

    m: float = 16.0
    length_penalty: float = 0.0

    def __post_init__(self) -> None:
        check_number("m", self.m)
        check_number("length_penalty", self.length_penalty)


@dataclass(frozen=True)
class FBeta(_Parametric):
    """The harmonic mean of precision and recall, in which recall counts `beta` times as much."""

    beta: float = 1.0

    def __post_init__(self) -> None:
        check_number("beta", self.beta, 1e100)


@dataclass(frozen=True)
class MeanShift(_Parametric):
    """For a numeric target: `size ** a` times how far the covered mean lies above (or below) the overall."""

    a: float = 0.5
    direction: str = "up"

    def __post_init__(self) -> None:
        check_number("a", self.a, 1)
        check_choice("direction", self.direction, ("up", "down"))
