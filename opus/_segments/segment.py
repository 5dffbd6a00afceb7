"""A segment, a list of them, and the figures of the rows that each decides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from opus._inference.estimates import OutcomeSample
from opus._inference.outcome import OutcomeSpec
from opus._output.text import describe, grouped, show_number, show_share
from opus._segments.settings import SegmentSettings
from opus.conditions import Condition
from opus.data.values import Value
from opus.modelfile import Pickled

LEVEL = 0.95
Stop = Literal["top_k", "max_size", "time_limit", "search", "test", "min_rate"]


class GroupEstimate(NamedTuple):
    """One of the two groups of `between` within a segment: its value, tested rows and rate or mean."""

    value: Value
    n_rows: int
    estimate: float


class Ablation(NamedTuple):
    """What a segment would be without one condition, or without both ends of a range."""

    size: float
    estimate: float


@dataclass(frozen=True, repr=False)
class Segment(Pickled):
    """The rows that meet some conditions and that no earlier segment covers.

    Attributes
    ----------
    conditions : tuple of Condition
    size, n_rows
        Its share (by weight, if there are weights) and its number of all the rows that have an outcome.
    estimate : float
        The rate or mean of its held-out rows. With `between`, second less first.
    observed, baseline : float
        The same of all its rows, held out or not, and of the whole table.
    interval : (float, float)
        The 95% interval of the estimate.
    p_value : float
        One-sided: that the segment is no further in its `direction` than the other rows.
    direction : {"up", "down"}
    n_tested : int
        The rows that the estimate comes from.
    groups : tuple of (value, n_rows, estimate)
        With `between`, each group's own figures.
    without : tuple of (size, estimate)
        For each clause of the printed rule, what the segment would be without it.
    cumulative_size, cumulative_precision, cumulative_recall : float
        Of this segment and the earlier ones together. The last two are NaN unless the estimate is a rate.
    """

    conditions: tuple[Condition, ...]
    size: float
    n_rows: int
    estimate: float
    baseline: float
    interval: tuple[float, float]
    n_tested: int
    groups: tuple[GroupEstimate, ...]
    without: tuple[Ablation, ...]
    cumulative_size: float
    cumulative_precision: float
    cumulative_recall: float
    p_value: float = math.nan
    direction: Literal["up", "down"] = "up"
    observed: float = math.nan
    _kind: ClassVar[str] = "segment"

    @property
    def lift(self) -> float:
        """The estimate over a positive baseline, else NaN."""
        return self.estimate / self.baseline if self.baseline > 0 else math.nan

    def __str__(self) -> str:
        return describe(self.conditions) if self.conditions else "all other rows"

    def __repr__(self) -> str:
        figures = f"{show_number(self.estimate)} against {show_number(self.baseline)}"
        return f"<Segment: {self}  ({show_share(self.size)} of rows, {figures})>"


@dataclass(frozen=True)
class Method:
    """How the figures were obtained."""

    test: Literal["holdout", "permutation", "evaluated"]
    n_rows: int  # that sizes are shares of
    n_searched: int
    n_tested: int
    n_columns: int
    overall: float  # the estimate of all rows, held out or not
    stop: Stop  # why there are no more segments
    proved: bool  # every search ran to its end
    timed_out: bool
    n_groups: int  # among the tested rows; 0 if rows are independent


@dataclass(frozen=True, repr=False)
class SegmentList(Sequence[Segment]):
    """What `Segments` holds."""

    _segments: tuple[Segment, ...]
    rest: Segment
    notes: tuple[str, ...]
    _spec: OutcomeSpec
    _settings: SegmentSettings
    _method: Method

    @property
    def baseline(self) -> float:
        return self.rest.baseline

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, index: Any) -> Any:
        return self._segments[index]


class CoveredRule(NamedTuple):
    covers: dict[Condition, np.ndarray]
    sign: int = 1
    p_value: float | None = None  # None if it has yet to be tested
    level: float = LEVEL


def figures_of(rules: Sequence[CoveredRule], sample: OutcomeSample, spec: OutcomeSpec) -> list[Segment]:
    """A segment for each rule, and one for the rest."""
    left, segments = np.ones(len(sample.y), bool), []
    whole = replace(sample, counted=sample.sized, groups=None)
    baseline, positive = whole.estimate(left).value, sample.counted & (sample.y > 0)
    for rule, sign, p_value, level in (*rules, CoveredRule({}, p_value=math.nan)):
        cover = np.logical_and.reduce([left, *rule.values()])
        wider = [
            np.logical_and.reduce([left, *(rows for c, rows in rule.items() if c not in clause)])
            for clause in grouped(list(rule))
        ]
        p_value = sample.p_beyond(cover, left, sign) if p_value is None else p_value
        left, estimate = left & ~cover, sample.estimate(cover)
        precision = recall = math.nan
        if sample.is_rate and sample.second is None:
            precision = sample.estimate(~left).value
            recall = sample.mass(positive & ~left) / (sample.mass(positive) or math.nan)
        groups = zip(spec.between[1:] if spec.between else (), estimate.parts, strict=False)
        segment = Segment(
            conditions=tuple(rule),
            size=sample.share(cover),
            n_rows=int(np.count_nonzero(cover & sample.sized)),
            estimate=estimate.value,
            observed=whole.estimate(cover).value,
            baseline=baseline,
            interval=estimate.interval(level),
            n_tested=sum(part.n_rows for part in estimate.parts),
            groups=tuple(GroupEstimate(value, part.n_rows, part.mean) for value, part in groups),
            without=tuple(Ablation(sample.share(rows), sample.estimate(rows).value) for rows in wider),
            cumulative_size=sample.share(~left),
            cumulative_precision=precision,
            cumulative_recall=recall,
            p_value=p_value,
            direction="up" if sign > 0 else "down",
        )
        segments.append(segment)
    return segments
