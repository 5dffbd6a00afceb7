"""A rule, and the figures that say how far to trust it."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from opus._output.python import python_source, python_test
from opus._output.sql import sql_condition
from opus._output.text import describe, show_number, show_value
from opus._util.intervals import mean_interval, wilson_interval
from opus.conditions import Condition, cover_of, settled
from opus.data.frames import with_outcome
from opus.data.labels import check_weights, encode_labels, numeric_target
from opus.data.sources import Frame
from opus.data.syntax import Word, read_rule
from opus.data.targets import ClassTarget, MeanTarget
from opus.data.values import listing, plain_value


@dataclass(frozen=True, repr=False)
class Rule:
    """A conjunction of conditions, with its counts on the rows that it was scored on.

    Counts are integers, or sums of weights. A ratio with nothing to divide by is NaN.

    Attributes
    ----------
    conditions : tuple of Condition
        All must hold. An interval is two conditions; a rule without any covers every row.
    target
        The class sought, or None for a numeric target.
    value : float
        The objective's value.
    pos, neg
        The covered rows that are, and are not, of the target class. For a numeric target all rows count
        as positive.
    total_pos, total_neg
        The same for all rows.
    optimal : bool
        Whether the search that found the rule ran to its proof, though a later one may have been stopped.
    p_value : float or None
        From the permutation test, if one was asked for; corrected for the search.
    mean, std, overall_mean : float or None
        For a numeric target: its mean and standard deviation (ddof=0) in the covered rows, and its mean in
        all rows.
    effective_size : float or None
        Kish's effective number of covered rows under weights; None stands for `pos + neg`.
    """

    conditions: tuple[Condition, ...]
    target: Any = None
    value: float = math.nan
    pos: float = 0
    neg: float = 0
    total_pos: float = 0
    total_neg: float = 0
    _: KW_ONLY
    optimal: bool = False
    p_value: float | None = None
    mean: float | None = None
    std: float | None = None
    overall_mean: float | None = None
    effective_size: float | None = None

    @classmethod
    def parse(cls, text: str, target: Any = None, *, table: Any = None) -> "Rule":
        """A rule without counts from its text, such as "age > 60 and job in {retired, student}".

        The text may be all that a rule prints, class included. `target` names the class otherwise; without
        either, `evaluate` chooses. `table` settles what text cannot tell: the order of an ordered category,
        and whether a bare `2` is a number or text. `evaluate` does so too.
        """
        if not isinstance(text, str):
            raise TypeError(f'a rule is parsed from text such as "age > 30", not {text!r:.60}')
        tests, outcome, is_mean = read_rule(text)
        conditions = tuple(map(Condition._from_test, tests))
        if table is not None:
            conditions = settled(conditions, table)
        if target is None and outcome is not None:
            target = outcome.value
        return cls(conditions, target, mean=math.nan if is_mean and target is None else None)

    @property
    def coverage(self) -> float:
        """The share of all rows that the rule covers."""
        return _ratio(self.pos + self.neg, self.total_pos + self.total_neg)

    @property
    def precision(self) -> float:
        """The share of covered rows that are of the target class; NaN for a numeric target."""
        return _ratio(self.pos, self.pos + self.neg) if self.mean is None else math.nan

    @property
    def recall(self) -> float:
        """The share of the target class that the rule covers; NaN for a numeric target."""
        return _ratio(self.pos, self.total_pos) if self.mean is None else math.nan

    @property
    def lift(self) -> float:
        """Precision over the class's share of all rows, or the covered mean over a positive overall mean."""
        if self.mean is None:
            return _ratio(self.precision, _ratio(self.total_pos, self.total_pos + self.total_neg))
        return _ratio(self.mean, max(self.overall_mean or 0.0, 0.0))

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Wilson's interval for the precision, or Student's for the mean of a numeric target.

        Only a rule from `evaluate` has one: `rule.evaluate(X_test, y_test).confidence_interval()`.
        """
        if not self._has_interval:
            raise ValueError(
                "the rule was chosen on the rows that it was counted on, so an interval would flatter it: "
                "call rule.evaluate(X_test, y_test) on other rows first, or use opus.segments"
            )
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
        size = self.pos + self.neg if self.effective_size is None else self.effective_size
        if self.mean is None:
            return wilson_interval(self.precision, size, level)
        return mean_interval(self.mean, math.nan if self.std is None else self.std, size, level)

    def covers(self, X: Any) -> np.ndarray:
        """Which rows of X meet every condition, as a boolean array."""
        return cover_of(self.conditions, X)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> "Rule":
        """The same rule with its counts, and so every figure, taken on other rows.

        What only the search can tell is dropped: `value` is NaN, `optimal` False and `p_value` None.
        A parsed rule without a class describes True, 1 or the rarer of two classes, or else the mean of y.
        """
        with with_outcome(X, y, sample_weight, keep=True) as given:
            return self._evaluated(*given)

    def _evaluated(self, frame: Frame, y: Any, sample_weight: Any) -> "Rule":
        rule = replace(self, conditions=settled(self.conditions, frame))
        if self.mean is None and not self._is_counted:
            rule = replace(rule, target=_choose_target(y, self.target))
        covered = rule.covers(frame)
        is_class = rule.mean is None and rule.target is not None
        outcome = _is_target(y, rule.target) if is_class else numeric_target(y)
        if len(outcome) != len(covered):
            raise ValueError(f"X has {len(covered)} rows but y has {len(outcome)}")
        scored = rule._scored(covered, outcome, check_weights(sample_weight, len(covered)))
        return replace(scored, value=math.nan, optimal=False, p_value=None)

    @property
    def _has_interval(self) -> bool:
        """A rule has a `value` only on the rows that it was chosen on."""
        return math.isnan(self.value)

    @property
    def _is_counted(self) -> bool:
        return bool(self.total_pos or self.total_neg) or not math.isnan(self.value)

    def _scored(self, covered: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None) -> "Rule":
        """With the counts of these rows. `outcome` is a mask of the positives, or a numeric target."""
        kind = ClassTarget if outcome.dtype == bool else MeanTarget
        return replace(self, **kind(outcome, weights).figures(covered))

    def to_sql(self, dialect: str) -> str:
        """A SQL condition that selects the rows of `covers`, where missing values are NULL.

        `dialect` is "postgres", "mysql", "sqlite", "duckdb", "spark", "bigquery", "snowflake" or "tsql".
        """
        return sql_condition(self.conditions, dialect)

    def to_python(self, name: str = "covers") -> str:
        """The source of a function without dependencies that tells whether the rule covers one row."""
        return python_source(name, self.conditions, [f"return bool({python_test(self.conditions)})"])

    def __str__(self) -> str:
        if not self._is_counted:
            text = describe(self.conditions)
            return text if self.target is None else f"if {text} then {show_value(self.target)}"
        if self.mean is None:
            outcome = show_value(self.target)
            counts = f"pos {show_number(self.pos)}, neg {show_number(self.neg)}"
        else:
            outcome = f"mean {show_number(self.mean)}"
            counts = f"size {show_number(self.pos)}, overall mean {show_number(self.overall_mean)}"
        return f"if {describe(self.conditions)} then {outcome}  ({counts})"

    def __repr__(self) -> str:
        return f"<Rule: {self}>"


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else math.nan


def _choose_target(y: Any, parsed: Any) -> Any:
    """The class of y that a parsed rule is about, or None for the mean."""
    classes, codes = encode_labels(y)
    labels = [plain_value(label) for label in classes]
    if parsed is not None:
        alike = (label for label in labels if isinstance(label, str) and Word(label).value == parsed)
        return parsed if parsed in labels else next(alike, parsed)
    if set(labels) <= {0, 1}:
        return True if classes.dtype == bool else 1
    if len(labels) == 2:
        return labels[1 - int(np.bincount(codes)[::-1].argmin())]
    if not all(isinstance(label, int | float) for label in labels):
        raise ValueError(f"name the rule's class, as in Rule.parse(text, target), among {listing(labels)}")
    return None


def _is_target(y: Any, target: Any) -> np.ndarray:
    classes, codes = encode_labels(y)
    labels, target = [plain_value(label) for label in classes], plain_value(target)
    # Held-out rows may well lack the class, but labels of another type would make every row a negative.
    if labels and all(isinstance(label, str) != isinstance(target, str) for label in labels):
        raise ValueError(f"the rule's class is {target!r}, but y holds {listing(labels)}")
    return np.array([label == target for label in labels], dtype=bool)[codes]
