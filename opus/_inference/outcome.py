"""What is asked of a table: its outcome, the class sought, the two groups and the weights."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from opus._inference.estimates import OutcomeSample
from opus._output.text import show_value
from opus._util import text
from opus.data.columns import Column, Quantities
from opus.data.convert import as_column
from opus.data.frames import blame
from opus.data.labels import check_weights
from opus.data.sources import Frame
from opus.data.targets import LARGEST_TOTAL, SMALLEST_TOTAL
from opus.data.values import Name, Value, listing, name_text, plain_name, plain_value, sort_key


@dataclass(frozen=True)
class OutcomeSpec:
    """`outcome` and `weights` name columns, or are None where values were given."""

    outcome: Name | None
    label: str  # the outcome in a heading
    target: Value | None  # None for a mean
    between: tuple[Name, Value, Value] | None
    weights: Name | None
    groups: Name | None = None  # the column that says which rows belong together

    @classmethod
    def of(
        cls, frame: Frame, outcome: Any, target: Any, between: Any, weights: Any
    ) -> tuple[Self, OutcomeSample]:
        """Settles what the arguments leave open, and refuses an outcome that says nothing."""
        name, label = named(frame, outcome), heading(frame, outcome, "outcome")
        spec = cls(name, label, None, _checked_between(frame, between), named(frame, weights, str))
        roles = [role for role in (name, spec.weights, spec.between and spec.between[0]) if role is not None]
        if len(set(roles)) < len(roles):
            raise ValueError("the outcome, the column of between and the weights must be different columns")
        column = column_of(frame, outcome, spec.subject)
        spec = replace(spec, target=choose_target(column, target, spec.subject))
        sample = spec._sample(frame, column, weights)
        if np.ptp(values := sample.y[sample.counted]) == 0:
            always = f"always {values[0]:g}"
            if sample.is_rate:
                always = f"{'always' if values[0] else 'never'} {show_value(spec.target)}"
            raise ValueError(f"{spec.subject} never varies: in the rows that count it is {always}")
        return spec, sample

    @property
    def subject(self) -> str:
        return "the outcome" if self.outcome is None else f"the outcome {self.outcome!r}"

    def roles(self, frame: Frame) -> set[int]:
        """The columns that have a role, by name or as copies."""
        names = self.outcome, self.weights, self.between and self.between[0], self.groups, *frame.taken
        return {position for position, name in enumerate(frame.names) if name in names}

    def read(self, frame: Frame, outcome: Any, weights: Any) -> OutcomeSample:
        """The same outcome, read from other rows."""
        if outcome is None and self.outcome is None:
            raise ValueError("the outcome was given as values, so give it for these rows too")
        column = column_of(frame, self.outcome if outcome is None else outcome, self.subject)
        if self.target is not None:
            found = values_of(column)
            if all(isinstance(value, str) != isinstance(self.target, str) for value in found):
                raise ValueError(f"the target is {self.target!r}, but {self.subject} holds {listing(found)}")
        return self._sample(frame, column, self.weights if weights is None else weights)

    def _sample(self, frame: Frame, column: Column, weights: Any) -> OutcomeSample:
        counted, second = ~column.missing(), None
        causes = {"without an outcome": ~counted}
        if self.target is None:
            y = numbers(column, self.subject)
        else:
            y = equals(column, self.target).astype(np.float64)
        if (weights := weights_of(frame, weights)) is not None:
            causes["of weight zero"] = counted & (weights == 0)
            counted &= weights > 0
            if not counted.any():
                raise ValueError("every row with an outcome has a sample_weight of zero")
        if self.between is not None:
            name, *groups = self.between
            found = frame.read(frame.position(name)).as_categories()
            first, second = masks = [equals(found, group) for group in groups]
            for group, mask in zip(groups, masks, strict=True):
                if not mask.any():
                    known = listing(values_of(found))
                    raise ValueError(f"the group {group!r} does not occur in column {name!r}: it has {known}")
                if not (mask & counted).any():
                    raise ValueError(f"no row of the group {group!r} in column {name!r} has an outcome")
            causes["in neither group"] = counted & ~first & ~second
            counted &= first | second
        return OutcomeSample(y, weights, counted, self.target is not None, second, left_out(causes))


def left_out(causes: dict[str, np.ndarray]) -> tuple[str, ...]:
    """A note that counts the rows of each cause, if there are any."""
    parts = [f"{text.counted(int(rows.sum()), 'row')} {why}" for why, rows in causes.items() if rows.any()]
    return (f"left out {' and '.join(parts)}",) if parts else ()


def heading(frame: Frame, given: Any, default: str) -> str:
    """What to call a column that was given by its name, or as values."""
    label = name_text(name) if (name := named(frame, given)) is not None else getattr(given, "name", None)
    if label is None and len(headings := list(getattr(given, "columns", ()))) == 1:
        label = headings[0]
    return label if isinstance(label, str) and label else default


def column_of(frame: Frame, given: Any, subject: str) -> Column:
    """A column that was given by its name, or as values."""
    if not frame.n_rows:
        raise ValueError("too few rows: the table has none")
    name = named(frame, given)
    with blame(subject):
        column = as_column(given) if name is None else frame.read(frame.position(name))
    if len(column) != frame.n_rows:
        raise ValueError(f"the table has {frame.n_rows:,} rows, but {subject} has {len(column):,}")
    if column.missing().all():
        raise ValueError(f"{subject} is missing in every row")
    return column


def weights_of(frame: Frame, given: Any) -> np.ndarray | None:
    name = named(frame, given, str)
    return check_weights(given if name is None else frame.series(frame.position(name)), frame.n_rows)


def named(frame: Frame, given: Any, kinds: Any = str | Integral) -> Name | None:
    if not isinstance(given, kinds) or isinstance(given, bool):
        return None
    return frame.names[frame.position(plain_name(given))]


def _checked_between(frame: Frame, between: Any) -> tuple[Name, Value, Value] | None:
    if between is None:
        return None
    is_triple = isinstance(between, tuple | list) and len(between) == 3
    if not is_triple or (name := named(frame, between[0])) is None:
        raise ValueError(f"between must be a column's name and two of its values, not {between!r:.60}")
    first, second = map(plain_value, between[1:])
    if first == second or first is None or second is None:
        raise ValueError(f"between needs two different groups, but has {first!r} and {second!r}")
    return name, first, second


def values_of(column: Column) -> list[Value]:
    return sorted(column.as_categories().occurring() - {None}, key=sort_key)


def equals(column: Column, value: Value) -> np.ndarray:
    found = column.as_categories()
    return found.spread([level == value for level in found.levels], False, bool)


def numbers(column: Column, subject: str) -> np.ndarray:
    """With 0 for missing."""
    with blame(subject):
        found = column.as_quantities()
    if found.dates:
        raise ValueError(f"{subject} holds dates, but must hold classes or numbers")
    values = np.where(found.missing(), 0.0, found.values)
    if (largest := np.abs(values).max()) > LARGEST_TOTAL or 0 < largest < SMALLEST_TOTAL:
        raise ValueError(f"{subject} reaches {largest:g}; it must stay within 1e-70 and 1e70")
    return values


def choose_target(column: Column, target: Any, subject: str) -> Value | None:
    """As given, or else True, 1 or the rarer of two classes. More numbers than two have a mean instead."""
    if target is None and isinstance(column, Quantities) and len(column.tally()[0]) > 2:
        return None
    values = values_of(column)
    if len(values) == 1:
        raise ValueError(f"{subject} never varies: it is always {show_value(values[0])}")
    if target is not None:
        if np.ndim(target) or (target := plain_value(target)) not in values:
            raise ValueError(f"the target {target!r} does not occur in {subject}: it has {listing(values)}")
        return values[values.index(target)]
    if values == [0, 1]:
        return values[1]
    if len(values) == 2:
        return min(reversed(values), key=lambda value: np.count_nonzero(equals(column, value)))
    if any(isinstance(value, str) for value in values):
        raise ValueError(
            f"{subject} has {len(values):,} classes: choose with target= among {listing(values)}"
        )
    return None
