"""A scorecard's scale, which ties whole points to odds, and the rounding of log-odds to it."""

import math
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

MOST_POINTS = 10**6  # in a scale, so that totals fit the 32-bit integers of SQL


class PointScale(NamedTuple):
    """A total of `points` means `odds` to 1 against the second class; `to_double` more doubles those odds."""

    points: float
    odds: float
    to_double: float

    @classmethod
    def checked(cls, given: Any, name: str) -> Self:
        parts = list(given) if isinstance(given, tuple | list) or np.ndim(given) == 1 else []
        if len(parts) != 3 or not all(
            isinstance(part, Real) and not isinstance(part, bool) and math.isfinite(part) for part in parts
        ):
            raise ValueError(
                f"{name} must be three numbers, as in (600, 50, 20): a total, the odds that it stands for, "
                f"and the points that double those odds; not {given!r}"
            )
        scale = cls(*(int(part) if part == int(part) else float(part) for part in parts))
        if scale.odds <= 0 or scale.to_double < 1:
            raise ValueError(f"{name} needs odds above 0 and at least 1 point to double them, not {given!r}")
        if max(abs(scale.points), scale.to_double) > MOST_POINTS:
            raise ValueError(f"{name} may state at most {MOST_POINTS:,} points, not {given!r}")
        return scale

    @property
    def factor(self) -> float:
        """The points for one unit of log-odds."""
        return self.to_double / math.log(2)

    @property
    def even(self) -> float:
        """The total at odds of 1 to 1."""
        return self.points - self.to_double * math.log2(self.odds)

    @property
    def cutoff(self) -> int:
        """Whole totals below it predict the second class."""
        return math.ceil(self.even)

    def log_odds(self, totals: np.ndarray) -> np.ndarray:
        return (self.even - totals) / self.factor

    def unscaled(self, points: np.ndarray) -> np.ndarray:
        """The rules' points, and last the base, as log-odds of the second class."""
        return np.concatenate([0.0 - points[:-1] / self.factor, self.log_odds(points[-1:])])

    def rounded(self, weights: np.ndarray, hessian: np.ndarray, kept: Any = False) -> np.ndarray:
        """Whole points for these log-odds, the base last. No rule changes sign, and no `kept` one becomes 0.

        Near its minimum the loss is the quadratic of `hessian`. The rules are rounded one at a time, the
        weightiest first, and after each the rest are refitted to make up for it.
        """
        exact = -self.factor * weights
        exact[-1] += self.even
        least = np.where(kept, 1.0, 0.0)
        low = np.where(exact[:-1] < 0, -np.inf, least * (exact[:-1] > 0))
        high = np.where(exact[:-1] > 0, np.inf, -least * (exact[:-1] < 0))
        hessian = hessian + np.eye(len(exact)) * (1e-6 * hessian[-1, -1] or 1)  # Rules may be collinear.
        points, inverse = exact.copy(), np.linalg.inv(hessian)
        spread = hessian.diagonal() - hessian[-1] ** 2 / hessian[-1, -1]
        whole = np.empty(len(exact))
        for j in np.argsort(-spread[:-1].astype(np.float32), kind="stable"):
            whole[j] = np.clip(points[j].round(), low[j], high[j])
            response = inverse[j] / inverse[j, j]
            points += (whole[j] - points[j]) * response
            inverse = inverse - np.outer(response, inverse[j])
        whole[-1] = points[-1].round()
        return whole + 0.0

    def __str__(self) -> str:
        return f"{self.points} points at odds of {self.odds} to 1, {self.to_double} more to double them"
