"""Several rules and how they combine: the fields of a rule set, and their answers for a table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from opus._output.text import describe
from opus._rule_sets.scale import PointScale
from opus.conditions import CUTS, covers_of
from opus.data.columns import Quantities
from opus.data.frames import blame, with_outcome
from opus.data.sources import Frame
from opus.data.values import Name, listing, name_text, plain_value
from opus.modelfile.fields import plain
from opus.rules import Rule

COMBINATIONS = ("first", "any", "sum")
MOST_CELLS = 2**26  # of rules by rows, tested at a time


class Slope(NamedTuple):
    """How far a column's value lies from `start` towards `stop`, and no further. A missing value gives 0."""

    column: Name
    start: float
    stop: float

    def amounts(self, values: np.ndarray) -> np.ndarray:
        low, high = sorted((self.start, self.stop))
        return np.nan_to_num(np.abs(values.clip(low, high) - self.start))

    def __str__(self) -> str:
        side, way = ("above", "up") if self.stop > self.start else ("below", "down")
        return f"per unit of {name_text(self.column)} {side} {self.start:.15g}, {way} to {self.stop:.15g}"


@dataclass(frozen=True, eq=False, repr=False)
class CombinedRules:
    """See `RuleSet`. Each array has a line for each rule, and a last one for the default or base."""

    combine: str
    rules: tuple[Rule, ...]
    values: np.ndarray
    _: KW_ONLY
    classes: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    slopes: tuple[Slope | None, ...] = ()
    outcome: Name | None = None
    counts: np.ndarray | None = None
    quality: float | None = None
    weighted: bool = False
    scale: PointScale | None = None

    def __post_init__(self) -> None:
        if self.combine not in COMBINATIONS:
            raise ValueError(f"combine must be one of {listing(COMBINATIONS)}, not {self.combine!r}")
        rules = tuple(rule if isinstance(rule, Rule) else Rule.parse(rule) for rule in self.rules)
        self._set("rules", rules)
        self._set("slopes", tuple(self.slopes) or (None,) * len(rules))
        if len(self.slopes) != len(rules) or (any(self.slopes) and not self.is_sum):
            raise ValueError("only a sum has slopes, and then one or None for each rule")
        if self.classes is not None:
            self._set("classes", np.array(self.classes))
        width = 1 if self.classes is None or self.is_sum else len(self.classes)
        self._set_lines("counts", self.counts, np.float64, width)
        self._check_values()
        if self.scale is not None:
            self._check_scale()
        if self.probabilities is not None:
            self._set_lines("probabilities", self.probabilities, np.float64, width)
            are_shares = self.probabilities.min() >= 0 and np.allclose(self.probabilities.sum(axis=1), 1)
            if self.classes is None or self.is_sum or not are_shares:
                raise ValueError("probabilities are for a list of rules with classes, and add up to 1")

    def _check_values(self) -> None:
        if self.classes is not None and not self.is_sum:
            self._set_lines("values", self.classes[self.labels], None)
        elif self.is_sum:
            points = np.array(self.values, np.float64)
            self._set_lines("values", points.reshape(len(points), -1), None, n_scores(self.classes))
        else:
            self._set_lines("values", self.values, None)
        if self.is_sum or self.classes is None:
            is_number = self.values.dtype.kind in "iuf"
            if not is_number or (self.is_sum and not np.isfinite(self.values).all()):
                raise ValueError("points and values without classes must be finite numbers")
        if self.combine == "any" and len(set(self.values[:-1].tolist())) > 1:
            raise ValueError('rules that combine as "any" all give one value; use "first" for several')

    def _check_scale(self) -> None:
        self._set("scale", PointScale.checked(self.scale, "the scale"))
        if not self.is_sum or self.classes is None or len(self.classes) != 2 or any(self.slopes):
            raise ValueError("a scale of points is for a sum with two classes and no slopes")
        if len(broken := self.values[self.values != self.values.round()]):
            raise ValueError(f"points on a scale are whole numbers, not {broken[0]}")

    def _set(self, name: str, value: Any) -> None:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        object.__setattr__(self, name, value)

    def _set_lines(self, name: str, lines: Any, dtype: Any, *width: int) -> None:
        if lines is None:
            return
        self._set(name, array := np.array(lines, dtype))
        if array.shape != (shape := (len(self) + 1, *width)):
            raise ValueError(
                f"{name} needs a line for each rule and one for the default: shape {shape}, not {array.shape}"
            )

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def is_sum(self) -> bool:
        return self.combine == "sum"

    @property
    def n_conditions(self) -> int:
        """A range counts as two, and a slope as one."""
        return sum(len(rule.conditions) for rule in self.rules) + sum(map(bool, self.slopes))

    @property
    def columns(self) -> tuple[Name, ...]:
        """The columns that a table must have."""
        tested = [condition.column for rule in self.rules for condition in rule.conditions]
        return tuple(dict.fromkeys(tested + [slope.column for slope in self.slopes if slope]))

    @property
    def default(self) -> Any:
        """What a row that no rule covers gets: a label, a number, or the base of each score."""
        last = self.values[-1]
        return plain(last[0] if self.is_sum and len(last) == 1 else last)

    @property
    def unscaled(self) -> np.ndarray:
        """`values`, but as log-odds of the second class if they are points on a scale."""
        return self.scale.unscaled(self.values) if self.scale else self.values

    @property
    def labels(self) -> np.ndarray:
        """For each rule and the default, the position in `classes` of the class that it gives or favours."""
        assert self.classes is not None
        return winners(self.unscaled, self.classes) if self.is_sum else positions(self.values, self.classes)

    @property
    def targets(self) -> list[Any]:
        """Those classes themselves; None without classes."""
        return [None] * (len(self) + 1) if self.classes is None else [*map(plain, self.classes[self.labels])]

    @property
    def right(self) -> np.ndarray:
        """Of a counted list with classes: the rows that each rule decides correctly."""
        assert self.counts is not None
        return self.counts[np.arange(len(self) + 1), self.labels]

    @property
    def shares(self) -> np.ndarray:
        """Of a list with classes: the probabilities, for a caller that cannot do without."""
        if self.probabilities is None:
            raise ValueError("the rules state no probabilities; refit(X, y) estimates them")
        return self.probabilities

    @property
    def spans(self) -> np.ndarray:
        """The most that each rule's points, and the base, are multiplied by."""
        return np.array(
            [abs(slope.stop - slope.start) or 1 if slope else 1 for slope in (*self.slopes, None)]
        )

    @property
    def order(self) -> list[int]:
        """The rules in the order in which they decide. Among "any", the surest comes first."""
        if self.combine != "any" or self.probabilities is None:
            return list(range(len(self)))
        return np.argsort(-self.probabilities[:-1, self.labels[0]], kind="stable").tolist()

    def texts(self) -> list[str]:
        """The text of each rule, and last of the default or base."""
        texts = []
        for rule, slope in zip(self.rules, self.slopes, strict=True):
            test = describe(rule.conditions)
            texts.append(test if not slope else f"{slope}, if {test}" if rule.conditions else str(slope))
        return [*texts, "base" if self.is_sum else "otherwise" if texts else "always"]

    @contextmanager
    def _opened(self, X: Any) -> Iterator[Frame]:
        """A `Frame` comes from an estimator, which has checked it against its training columns."""
        with with_outcome(X, None) as (frame, _, _):
            if frame is not X:
                check_types(self.rules, frame)
            yield frame

    def deciders(self, X: Any) -> np.ndarray:
        """For each row, the position of the rule that decides it; `len(self)` for the default."""
        with self._opened(X) as frame:
            # The highest rank wins. In bytes and without branches, this is faster than masking.
            order, rank = self.order[::-1], np.min_scalar_type(len(self)).type
            ranks = np.zeros(frame.n_rows, rank)
            for number, covered in enumerate(covers([self.rules[i] for i in order], frame), 1):
                np.maximum(ranks, covered.view(np.uint8) * rank(number), out=ranks)
        return np.array([len(self), *order]).take(ranks)

    def amounts(self, frame: Frame) -> Iterator[np.ndarray]:
        """For each rule of a sum, what its points are multiplied by in each row."""
        numbers = {name: numbers_of(frame, name) for name in {slope.column for slope in self.slopes if slope}}
        for covered, slope in zip(covers(self.rules, frame), self.slopes, strict=True):
            yield covered * slope.amounts(numbers[slope.column]) if slope else covered

    def scores(self, X: Any) -> np.ndarray:
        """A sum's totals, by row and score; on a scale, the log-odds that they stand for."""
        return self.scale.log_odds(self._totals(X)) if self.scale else self._totals(X)

    def _totals(self, X: Any) -> np.ndarray:
        with self._opened(X) as frame:
            return total(self.values, self.amounts(frame), frame.n_rows)


def check_types(rules: Sequence[Rule], frame: Frame) -> None:
    """Text never equals a number, so a rule on the code "01" would pass over the same code read as 1."""
    sought: dict[Name, set[Any]] = {}
    for condition in (condition for rule in rules for condition in rule.conditions):
        if (condition.operator not in CUTS or condition.order) and not condition._words:
            members = condition.order or condition._members
            numeric = (member for member in members if type(_as_number(member)) in (int, float))
            sought.setdefault(condition.column, set()).update(numeric)
    for name, values in ((name, values) for name, values in sought.items() if values):
        position = frame.position(name)
        with blame(f"column {name!r}"):
            column, kinds = frame.read(position), {isinstance(value, str) for value in values}
            if isinstance(column, Quantities) and kinds == {False}:
                continue
            levels = column.as_categories().occurring() - {None}
            alike = set(map(_as_number, values)) & set(map(_as_number, levels))
            if alike and not kinds & {isinstance(level, str) for level in levels}:
                held, wanted = ("numbers", "text") if True in kinds else ("text", "numbers")
                raise TypeError(
                    f"it holds {held}, but the rules test it for {wanted}: convert it to {wanted}"
                )


def _as_number(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def covers(rules: Sequence[Rule], frame: Frame) -> Iterator[np.ndarray]:
    """Each rule's rows, a batch of rules at a time."""
    step = max(32, MOST_CELLS // max(1, frame.n_rows))
    for start in range(0, len(rules), step):
        yield from covers_of([rule.conditions for rule in rules[start : start + step]], frame)


def total(points: np.ndarray, amounts: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """The scores by row, added up in the order of the exports. The last line of `points` is the base."""
    scores, term = np.repeat(points[-1][:, None], n_rows, axis=1), np.empty(n_rows)
    for line, amount in zip(points[:-1], amounts, strict=True):
        for k in np.flatnonzero(line):
            scores[k] += np.multiply(amount, line[k], out=term)
    return scores.T


def n_scores(classes: np.ndarray | None) -> int:
    """Two classes share one score, which favours the second. More have one each."""
    return 1 if classes is None or len(classes) == 2 else len(classes)


def winners(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The position of the class that each line of scores favours."""
    return (scores[..., 0] > 0).astype(np.intp) if len(classes) == 2 else scores.argmax(axis=-1)


def by_class(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """With a column for each class, even if there are two."""
    return np.c_[np.zeros(len(scores)), scores] if len(classes) == 2 else scores


def softmax(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    scores = by_class(scores, classes)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def positions(labels: Iterable[Any], classes: np.ndarray) -> np.ndarray:
    known = {plain_value(label): position for position, label in enumerate(classes)}
    try:
        return np.array([known[plain_value(label)] for label in labels], np.intp)
    except KeyError as error:
        raise ValueError(f"{error} is not one of the classes, {listing(list(known))}") from None


def numbers_of(frame: Frame, name: Name) -> np.ndarray:
    """A numeric column as doubles, with NaN for missing."""
    position = frame.position(name)
    with blame(f"column {name!r}"):
        found = frame.read(position).as_quantities()
    return np.where(found.missing(), np.nan, found.values.astype(np.float64))
