"""The arguments that shape a search for segments, and the refusal of those that nothing can meet."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from opus._inference.estimates import OutcomeSample
from opus._inference.inputs import check_alpha
from opus._output.text import show_number, show_share
from opus._util.checks import check_choice, check_count, check_number

SIGNS = {"up": (1,), "down": (-1,), "both": (1, -1)}
LEAST_ROWS, LEAST_PER_GROUP = 20, 10
# A holdout is worth having if it can expect this many rows, of each group, and of the rarer class.
HELD_OUT_ROWS, HELD_OUT_PER_GROUP, HELD_OUT_PER_CLASS = 100, 30, 10
LEAST_GROUPS, HELD_OUT_GROUPS = 10, 20  # of rows that are not independent


@dataclass(frozen=True)
class SegmentSettings:
    direction: str
    top_k: int
    max_length: int
    min_size: float | None
    max_size: float | None
    min_rate: float | None
    holdout: float
    alpha: float

    def __post_init__(self) -> None:
        check_choice("direction", self.direction, SIGNS)
        check_count("top_k", self.top_k)
        check_count("max_length", self.max_length)
        check_number("min_size", self.min_size, optional=True)
        check_number("max_size", self.max_size, optional=True)
        check_number("holdout", self.holdout, 0.9)
        check_alpha(self.alpha)
        if self.min_rate is not None:
            if not isinstance(self.min_rate, Real) or not np.isfinite(float(self.min_rate)):
                raise ValueError(f"min_rate must be a finite number, or None, not {self.min_rate!r}")
            if self.direction != "up":
                raise ValueError(f"min_rate is a floor, so it does not go with direction={self.direction!r}")

    def sizes(self, sample: OutcomeSample) -> tuple[float, float]:
        """`min_size` and `max_size` as shares. Raises if no segment could meet the limits."""
        total, n_rows = sample.mass(sample.counted), sample.n_rows
        min_size = self.min_size or 0
        unit = "rows" if sample.weights is None else "in weight"
        least = min_size if min_size < 1 else min_size / total
        most = 1.0 if self.max_size is None else self.max_size
        most = most / total if most > 1 or isinstance(most, Integral) else most
        if least >= 1:
            raise ValueError(
                f"min_size={self.min_size:g} leaves no rows to compare with: the table has {total:g} {unit}"
            )
        if least > most or most * n_rows < LEAST_PER_GROUP:
            needed = max(least, LEAST_PER_GROUP / n_rows) * total
            raise ValueError(
                f"max_size={self.max_size:g} allows {show_number(most * total)} {unit} in all, but a segment "
                f"needs {show_number(needed)}: {f'min_size={min_size:g}, and ' * (least > 0)}"
                f"{LEAST_PER_GROUP} rows"
            )
        if self.min_rate is not None and self.min_rate > (highest := _highest(sample, least)):
            shown = show_share(highest) if sample.is_rate else show_number(highest)
            size = f", as many as min_size={min_size:g} asks for," * (least > 0)
            raise ValueError(
                f"no segment can reach min_rate={self.min_rate:g}: even the best rows{size} have only {shown}"
            )
        return least, most

    def can_hold_out(self, sample: OutcomeSample) -> bool:
        """Raises if there are too few rows for any test."""
        if (n_rows := sample.n_rows) < LEAST_ROWS:
            raise ValueError(
                f"too few rows: {n_rows} have an outcome, and segments need at least {LEAST_ROWS}"
            )
        counts = [(n_rows, HELD_OUT_ROWS)]
        if n_groups := sample.n_groups:
            if n_groups < LEAST_GROUPS:
                raise ValueError(f"too few groups: there are {n_groups}, and a test needs {LEAST_GROUPS}")
            counts.append((n_groups, HELD_OUT_GROUPS))
        if sample.second is not None:
            smaller = min(part.n_rows for part in sample.estimate(sample.counted).parts)
            if smaller < LEAST_PER_GROUP:
                raise ValueError(
                    f"too few rows: a group of between has {smaller}, and each needs {LEAST_PER_GROUP}"
                )
            counts.append((smaller, HELD_OUT_PER_GROUP))
        if sample.is_rate:
            counts.append((min(sample.count(sample.y > 0), sample.count(sample.y == 0)), HELD_OUT_PER_CLASS))
        return all(count * self.holdout >= needed for count, needed in counts)


def _highest(sample: OutcomeSample, least: float) -> float:
    """No set of rows of this share has a higher estimate."""
    y = sample.y[sample.counted]
    if sample.second is not None:
        return float(np.ptp(y))
    if sample.weights is not None:
        return float(y.max())
    return float(np.sort(y)[-max(int(least * len(y)), 1) :].mean())
