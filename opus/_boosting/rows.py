"""The training rows in a form that ignores their order, and the terms that can be made of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import time
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from opus._boosting.constraints import Monotone, joint_sign
from opus._boosting.design import Covers, Design, fingerprints
from opus._core.operators import Operators, candidates
from opus._rule_sets.model import numbers_of
from opus.conditions import Condition
from opus.data.columns import Quantities
from opus.data.cuts import thresholds
from opus.data.schema import CodeRange, EncodedTable
from opus.data.sources import Frame
from opus.data.values import on_first_day

TAIL = 0.005  # A slope is flat over this share of the rows at either end, so that no outlier steers it.
RARE_TWINS = 0.05  # the rows equal to a given one that independent columns would be expected to give


class CodedSlope(NamedTuple):
    """Rises with a column above its cut number `cut`, or as it falls below it. Cut 0 is below all values."""

    column: int
    cut: int
    rises: bool


class OwnCondition(NamedTuple):
    """A condition of one of the user's own rules."""

    slot: int  # its line in `DistinctRows.own_covers`
    condition: Condition


class Term(NamedTuple):
    ops: tuple[Any, ...] = ()  # ascending operators; a `Condition` replaces one whose threshold has moved
    slope: CodedSlope | None = None

    @property
    def is_own(self) -> bool:
        return bool(self.ops) and type(self.ops[0]) is OwnCondition

    @property
    def cost(self) -> int:
        """The user's own rules are taken off the budget beforehand."""
        ops, slope = self  # `is_own` is spelt out: this is asked of every proposal
        return 0 if ops and type(ops[0]) is OwnCondition else len(ops) + (slope is not None)


class SlopeColumn(NamedTuple):
    """A column that can have slopes."""

    slot: int  # its line in `DistinctRows.numbers`
    knots: np.ndarray  # its lower end, its cuts held within both ends, and its upper end
    scale: float  # makes a slope's points comparable with a rule's
    means: np.ndarray  # by code from 1


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """Distinct rows in the order of their hashes. So the first of them are a sample, which needs no seed."""

    table: EncodedTable
    operators: Operators
    y: np.ndarray
    weights: np.ndarray
    given: np.ndarray  # the user's own weights, without those of the classes
    repeats: np.ndarray  # how many rows each stands for
    groups: np.ndarray | None  # from 0 up, in an order that does not depend on that of the rows
    numbers: np.ndarray  # by slot and row, held within the ends
    sloped: dict[int, SlopeColumn]
    values: dict[int, Quantities]  # of the columns whose thresholds may leave the table's cuts
    own_covers: np.ndarray  # by slot and row
    monotone: Monotone | None
    _covers: Covers = field(default_factory=Covers, init=False)

    def reweighted(self, weights: np.ndarray) -> Self:
        """Without the rows that now weigh nothing."""
        kept = np.flatnonzero(weights)
        table = EncodedTable(self.table.schema, self.table.codes.take(kept, axis=1))
        names = (
            "y",
            "given",
            "repeats",
            "numbers",
            "own_covers",
            *(() if self.groups is None else ("groups",)),
        )
        arrays = {name: getattr(self, name).take(kept, axis=-1) for name in names}
        return replace(self, table=table, weights=weights[kept], values={}, **arrays)

    def standardised(self) -> tuple[Self, float, float]:
        """With a numeric y of mean 0 and standard deviation 1; and what those were."""
        if (low := self.y.min()) == self.y.max():
            return replace(self, y=self.y - low), low, 1.0
        if not 1e-100 < (largest := np.abs(self.y).max()) < 1e100:
            raise ValueError(f"y reaches {largest:g}; rescale it to within 1e-100 and 1e100")
        shares = self.weights / self.weights.sum()
        centre = (self.y * shares).sum()
        unit = np.sqrt(((self.y - centre) ** 2 * shares).sum()) or 1.0
        return replace(self, y=(self.y - centre) / unit), float(centre), float(unit)

    @cached_property
    def draws(self) -> np.ndarray:
        """How many independent rows each stands for: its repeats, unless chance cannot account for them.

        Then they are copies, and one that is held out says nothing about a model that has learned another.
        """
        shares = self.repeats / (n_rows := self.repeats.sum())
        chance = math.prod((np.bincount(codes, shares) ** 2).sum() for codes in self.table.codes)
        return self.repeats if n_rows * chance > RARE_TWINS else np.ones(len(self.y))

    def split(self, fold: int, n_folds: int) -> tuple[Self, Self]:
        """For training and for validation. Groups, or else draws, are dealt out in order of y."""
        share = np.empty(len(self.y))
        if self.groups is None:
            order = np.argsort(self.y, kind="stable")
            dealt = np.diff((np.cumsum(self.draws[order]) + fold) // n_folds, prepend=0)
            share[order] = dealt / self.draws[order]
        else:
            share[:] = self.groups % n_folds == fold
        return self.reweighted(self.weights * (1 - share)), self.reweighted(self.weights * share)

    def design(self, terms: Sequence[Term]) -> Design:
        lines = np.full((len(terms), 3), -1.0)
        for j, (_, slope) in enumerate(terms):
            if slope:
                slot, knots, scale, _ = self.sloped[slope.column]
                lines[j] = slot, knots[slope.cut], scale if slope.rises else -scale
        return Design(self._covers.of(terms, self.mask, len(self.y)), lines, self.numbers)

    def sign(self, term: Term) -> int:
        """That which its points need, as in `Monotone.sign`."""
        if self.monotone is None:
            return 0
        signs = [
            self.operator_signs[op] if isinstance(op, int) else self.monotone.sign(self.condition(op))
            for op in term.ops
        ]
        if term.slope:
            signs.append(self.monotone.directions.get(term.slope.column, 0) * (1 if term.slope.rises else -1))
        return joint_sign(signs)

    def signs(self, terms: Sequence[Term]) -> list[int]:
        """Empty without constraints."""
        return [] if self.monotone is None else list(map(self.sign, terms))

    @cached_property
    def operator_signs(self) -> list[int]:
        """Likewise."""
        if (monotone := self.monotone) is None:
            return []
        columns = enumerate(self.operators.column.tolist())
        return [monotone.sign(self.operators[op]) if at in monotone.directions else 0 for op, at in columns]

    def condition(self, op: int | Condition | OwnCondition) -> Condition:
        if isinstance(op, OwnCondition):
            return op.condition
        return op if isinstance(op, Condition) else self.operators[op]

    def position(self, op: int | Condition) -> int:
        """That of its column."""
        if isinstance(op, Condition):
            return self.table.schema.names.index(op.column)
        return int(self.operators.column[op])

    def mask(self, part: int | Condition | OwnCondition | CodedSlope | None) -> np.ndarray:
        """The rows of an operator or a threshold, those where a slope is not flat, or all."""
        if isinstance(part, OwnCondition):
            return self.own_covers[part.slot]
        if isinstance(part, Condition):
            values, cut = self.values[position := self.position(part)].values, part.value
            limits, first = thresholds([on_first_day(cut) if isinstance(cut, time) else cut], values.dtype)
            below = values <= limits[0] if first == 1 else False
            return (self.table.codes[position] > 0) & (below == (part.operator == "<="))
        if isinstance(part, CodedSlope):
            last = self.table.schema.columns[part.column].n_codes - 1
            return self.table.cover(
                CodeRange(part.column, *((part.cut + 1, last) if part.rises else (1, part.cut)))
            )
        return np.ones(len(self.y), bool) if part is None else self.table.cover(self.operators.codes(part))


def decimals(size: float) -> int:
    """The decimal places that give a number of this size four digits."""
    return 3 - math.floor(math.log10(size or 1))


def distinct_rows(
    table: EncodedTable,
    y: np.ndarray,
    weights: np.ndarray | None,
    given: np.ndarray | None,
    frame: Frame | None,
    groups: np.ndarray | None = None,
    counts: bool = False,
    exact: dict[int, Quantities] | None = None,
    *,
    own_covers: np.ndarray | None = None,
    monotone: Monotone | None = None,
) -> DistinctRows:
    """Slopes need the `frame` that was encoded. Rows count as equal if their hashes of 64 bits are.

    With `counts`, the `given` weights are numbers of rows. The `exact` values tell rows apart too, as do the
    `own_covers`.
    """
    exact, own_covers = exact or {}, np.zeros((0, len(y)), bool) if own_covers is None else own_covers
    columns = enumerate(table.schema.columns)
    sloped = [i for i, column in columns if frame is not None and column.is_number and column.n_codes > 3]
    values = (
        np.array([y, *(numbers_of(frame, frame.names[i]) for i in sloped if frame is not None)], np.float64)
        + 0.0
    )
    weights, given = (np.ones(len(y)) if each is None else each for each in (weights, given))
    repeats = given if counts else np.ones(len(y))
    counted = np.flatnonzero(weights)
    keys = np.vstack([values.view(np.uint64), *map(_bits, exact.values()), *own_covers])
    hashes = fingerprints(table.codes, keys)[counted]
    if groups is not None:
        places = _places(groups[counted], y[counted], hashes)
        hashes = fingerprints(places[None].astype(np.uint32), hashes[None])
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.r_[True, np.diff(hashes[order]) != 0])
    groups = None if groups is None else places[order[starts]]
    order = counted[order]
    weights, given, repeats = (np.add.reduceat(array[order], starts) for array in (weights, given, repeats))
    first = order[starts]
    table, numbers = (
        EncodedTable(table.schema, table.codes.take(first, axis=1)),
        values[1:].take(first, axis=1),
    )
    tried = {i: _slope_column(slot, numbers[slot], table, i, weights) for slot, i in enumerate(sloped)}
    usable = {at: column for at, column in tried.items() if column is not None}
    kept = {at: replace(found, values=found.values[first], gaps=None) for at, found in exact.items()}
    by_row = y[first], weights, given, repeats, groups, numbers
    return DistinctRows(table, candidates(table), *by_row, usable, kept, own_covers[:, first], monotone)


def _bits(found: Quantities) -> np.ndarray:
    """Equal for equal values, whatever their type, as far as doubles can hold them."""
    values = np.where(found.missing(), 0, found.values)
    is_long = values.dtype.kind != "f" and max(-int(values.min()), int(values.max())) > 2**53
    return (values if is_long else values + 0.0).view(np.uint64)


def _places(groups: np.ndarray, y: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """For each row, its group's place in the order of their mean ranks of y, and then of their hashes."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(groups, np.unique(y, return_inverse=True)[1]) / sizes
    sums = np.zeros(len(sizes), np.uint64)
    np.add.at(sums, groups, hashes)
    return np.lexsort([sums, means]).argsort()[groups]


def _slope_column(
    slot: int, numbers: np.ndarray, table: EncodedTable, column: int, weights: np.ndarray
) -> SlopeColumn | None:
    """Also brings `numbers` within the ends."""
    codes, cuts = table.codes[column], np.array(table.schema.columns[column].cuts, np.float64)  # type: ignore[union-attr]
    if not (finite := np.abs(numbers) < 1e100).any():
        return None
    order = np.flatnonzero(finite)[numbers[finite].argsort()]  # np.quantile has weights only from NumPy 2
    below = weights[order].cumsum(dtype=np.float64)
    ends = numbers[order[np.searchsorted(below / below[-1], [TAIL, 1 - TAIL])]]
    if not ends[1] - ends[0] > 1e-100:
        return None
    low, high = ends.round(decimals(ends[1] - ends[0]))
    numbers[:] = np.nan_to_num(numbers.clip(low, high), nan=low)
    sizes, sums = (
        np.bincount(codes, each, len(cuts) + 2)[1:] for each in (weights, weights * (numbers - low))
    )
    means = sums / np.maximum(sizes, 1e-300)
    spread = np.sqrt(np.average((means - sums.sum() / sizes.sum()) ** 2, weights=sizes))
    if not spread > 0:
        return None
    return SlopeColumn(slot, np.r_[low, cuts.clip(low, high), high], 0.5 / spread, low + means)
