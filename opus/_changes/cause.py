"""A cause of a change, and a list of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from opus._changes.periods import ChangeSpec
from opus._output.text import describe, show_number
from opus.conditions import Condition, cover_of
from opus.modelfile import Pickled


@dataclass(frozen=True, repr=False)
class Cause(Pickled):
    """Rows that behave differently than they did, or of which there are more or fewer.

    Attributes
    ----------
    conditions : tuple of Condition
    kind : {"rate", "mix"}
        A value that is new or gone is a cause of mix.
    contribution : float
        Its part of the change, in the metric's units. Rows that two causes of a kind share count for
        the one with fewer rows.
    p_value : float
        Corrected for the search.
    n_rows : (int, int)
        The rows that meet the conditions, before and after.
    sizes : (float, float)
        Their share of the period's rows, weight or denominator. In a sum, their number or weight.
    rates : (float, float)
        Their rate, mean or ratio; NaN in a period without any.
    """

    conditions: tuple[Condition, ...]
    kind: Literal["rate", "mix"]
    contribution: float
    p_value: float
    n_rows: tuple[int, int]
    sizes: tuple[float, float]
    rates: tuple[float, float]
    _kind: ClassVar[str] = "cause"

    def covers(self, table: Any) -> np.ndarray:
        """Which rows meet every condition, whatever their period and the other causes."""
        return cover_of(self.conditions, table)

    def __str__(self) -> str:
        return describe(self.conditions)

    def __repr__(self) -> str:
        return (
            f"<Cause: {self}  ({self.kind}, {'+' * (self.contribution > 0)}{show_number(self.contribution)})>"
        )


@dataclass(frozen=True)
class ChangeMethod:
    """How the causes were found."""

    n_rows: tuple[int, int]
    is_beyond_chance: bool  # of the change as a whole
    has_more: bool
    is_cube: bool
    proved_length: int
    stop_reason: str | None


@dataclass(frozen=True, repr=False)
class CauseList(Sequence[Cause]):
    """What `Changes` holds."""

    _causes: tuple[Cause, ...]
    before: float
    after: float
    notes: tuple[str, ...]
    _spec: ChangeSpec
    _method: ChangeMethod

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def rest(self) -> float:
        return self.change - sum(cause.contribution for cause in self)

    def __len__(self) -> int:
        return len(self._causes)

    def __getitem__(self, index: Any) -> Any:
        return self._causes[index]
