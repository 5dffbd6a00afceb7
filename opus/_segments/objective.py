"""What a segment scores, and which segments are allowed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opus._segments.scorer import SegmentScorer
from opus._solve.sets import MOST_LISTED
from opus.conditions import Condition

# On a large table every condition is significant, so each must also add a share of z^2 to stay.
KEEP = 0.9
KEEP_PER_VALUE = 0.99  # The same for each further value that a set lists.


class Selector(NamedTuple):
    """A condition, with the rows of the whole table that it covers."""

    condition: Condition
    position: int
    cover: np.ndarray
    keep: float = KEEP
    extra: float = 0.0  # what choosing a set costs beyond any other condition


def set_penalties(n_listed: np.ndarray, n_values: int) -> tuple[np.ndarray, np.ndarray]:
    """`keep` and `extra` for sets of these sizes: the latter is twice the log of their number."""
    sizes = np.arange(1, min(n_values, MOST_LISTED * 2) + 1)
    choices = np.cumsum(np.log((n_values - sizes + 1) / sizes))[np.minimum(n_listed, len(sizes)) - 1]
    return KEEP * KEEP_PER_VALUE ** (n_listed - 1), np.maximum(2 * (choices - math.log(min(n_values, 12))), 0)


@dataclass(frozen=True)
class SegmentObjective:
    """A row's excess is its weight times its distance beyond the centre, in standard deviations.

    Weights average 1, so on noise `excess / sqrt(mass)` of a set of rows is a standard normal z. The best of
    k such reaches a z^2 of about 2 ln k, which is the `cost` of a condition.
    """

    cost: float
    refund: float  # of the first condition's cost, and less than that
    least_size: float  # shares of the whole table
    most_size: float
    least_mass: float  # of the searched rows: fewer would leave too few to test
    floor: float = 0.0  # the least excess per mass,
    margin: float = 0.0  # and the standard errors by which to clear it

    def score(self, excess: Any, mass: Any, rule: Sequence[Selector], keep: Any = 1, extra: Any = 0) -> Any:
        """Of one rule or of arrays of them. `keep` and `extra` are on top of those of the selectors."""
        z_squared = np.maximum(excess, 0) ** 2 / np.maximum(mass, 1e-300)
        kept = keep * math.prod(selector.keep for selector in rule)
        return z_squared * kept + self.refund - extra - sum(self.cost + selector.extra for selector in rule)

    def fits(self, mass: Any, size: Any) -> Any:
        is_enough = (mass >= self.least_mass) & (size >= self.least_size * (1 - 1e-12))
        return is_enough & (size <= self.most_size * (1 + 1e-12))

    def allows(self, excess: Any, mass: Any, size: Any) -> Any:
        needed = self.floor * mass + self.margin * np.sqrt(np.maximum(mass, 0)) if self.floor > 0 else 0
        return self.fits(mass, size) & (excess >= needed * (1 - 1e-12))

    def scorer(self, most_mass: float, steps: tuple[float, float] | None) -> SegmentScorer:
        """`steps` are the excess of a positive row and the shortfall of a negative, if rows are counted."""
        up, down = steps or (1, 1)
        return SegmentScorer(
            steps is not None, up, down, KEEP, self.cost, self.refund, most_mass, self.floor, self.margin
        )
