"""The training rows in a form that ignores their order, and the terms that can be made of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from opus._boosting.design import Covers, Design, fingerprints
from opus._core.operators import Operators, candidates
from opus.data.frames import Frame, blame
from opus.data.schema import CodeRange, EncodedTable

TAIL = 0.002  # A slope is flat over this share of the rows at either end, so that no outlier steers it.


class Hinge(NamedTuple):
    """Rises with a column above its cut number `cut`, or as it falls below it. Cut 0 is below all values."""

    column: int
    cut: int
    rises: bool


class Term(NamedTuple):
    ops: tuple[int, ...] = ()  # ascending
    hinge: Hinge | None = None

    @property
    def cost(self) -> int:
        return len(self.ops) + (self.hinge is not None)


class Span(NamedTuple):
    """A column that can have slopes."""

    slot: int  # its line in `Rows.numbers`
    knots: np.ndarray  # its lower end, its cuts held within both ends, and its upper end
    scale: float  # makes a slope's weight comparable with a rule's
    means: np.ndarray  # by code from 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Distinct rows in the order of their hashes. So the first of them are a sample, which needs no seed."""

    table: EncodedTable
    operators: Operators
    y: np.ndarray
    weights: np.ndarray
    given: np.ndarray  # the user's own weights, without those of the classes
    repeats: np.ndarray  # how many rows each stands for
    numbers: np.ndarray  # by slot and row, held within the ends
    spans: dict[int, Span]
    _covers: Covers = field(default_factory=Covers, init=False)

    def reweighted(self, weights: np.ndarray) -> Self:
        """Without the rows that now weigh nothing."""
        kept = np.flatnonzero(weights)
        table = EncodedTable(self.table.schema, self.table.codes.take(kept, axis=1))
        arrays = {
            name: getattr(self, name).take(kept, axis=-1) for name in ("y", "given", "repeats", "numbers")
        }
        return replace(self, table=table, weights=weights[kept], **arrays)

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

    def split(self, fold: int, n_folds: int) -> tuple[Self, Self]:
        """For training and for validation. Rows and their repeats are dealt out in the order of y."""
        order = np.argsort(self.y, kind="stable")
        dealt = np.diff((np.cumsum(self.repeats[order]) + fold) // n_folds, prepend=0)
        share = np.empty(len(order))
        share[order] = dealt / self.repeats[order]
        return self.reweighted(self.weights * (1 - share)), self.reweighted(self.weights * share)

    def design(self, terms: Sequence[Term]) -> Design:
        slopes = np.full((len(terms), 3), -1.0)
        for j, (_, hinge) in enumerate(terms):
            if hinge:
                slot, knots, scale, _ = self.spans[hinge.column]
                slopes[j] = slot, knots[hinge.cut], scale if hinge.rises else -scale
        return Design(self._covers.of(terms, self.mask, len(self.y)), slopes, self.numbers)

    def mask(self, part: int | Hinge | None) -> np.ndarray:
        """The rows of an operator, those where a hinge is not flat, or all."""
        if isinstance(part, Hinge):
            last = self.table.schema.columns[part.column].n_codes - 1
            return self.table.cover(
                CodeRange(part.column, *((part.cut + 1, last) if part.rises else (1, part.cut)))
            )
        return np.ones(len(self.y), bool) if part is None else self.table.cover(self.operators.codes(part))


def decimals(size: float) -> int:
    """The decimal places that give a number of this size four digits."""
    return 3 - math.floor(math.log10(size or 1))


def numbers_of(frame: Frame, column: int) -> np.ndarray:
    """A numeric column as doubles, with NaN for missing."""
    with blame(f"column {frame.names[column]!r}"):
        found = frame.read(column).as_quantities()
    return np.where(found.missing(), np.nan, found.values.astype(np.float64))


def distinct_rows(
    table: EncodedTable,
    y: np.ndarray,
    weights: np.ndarray | None,
    given: np.ndarray | None,
    frame: Frame | None,
) -> Rows:
    """Slopes need the `frame` that was encoded. Rows count as equal if their hashes of 64 bits are."""
    columns = enumerate(table.schema.columns)
    sloped = [i for i, column in columns if frame is not None and column.is_number and column.n_codes > 3]
    values = np.array([y, *(numbers_of(frame, i) for i in sloped if frame is not None)], np.float64) + 0.0
    weights, given = (np.ones(len(y)) if each is None else each for each in (weights, given))
    repeats = given if (given == np.floor(given)).all() and given.sum() < 2**52 else np.ones(len(y))
    counted = np.flatnonzero(weights)
    hashes = fingerprints(table.codes, values.view(np.uint64))[counted]
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.r_[True, np.diff(hashes[order]) != 0])
    order = counted[order]
    weights, given, repeats = (np.add.reduceat(array[order], starts) for array in (weights, given, repeats))
    first = order[starts]
    table, numbers = (
        EncodedTable(table.schema, table.codes.take(first, axis=1)),
        values[1:].take(first, axis=1),
    )
    spans = {i: _span(slot, numbers[slot], table, i, weights) for slot, i in enumerate(sloped)}
    usable = {column: span for column, span in spans.items() if span is not None}
    return Rows(table, candidates(table), y[first], weights, given, repeats, numbers, usable)


def _span(
    slot: int, numbers: np.ndarray, table: EncodedTable, column: int, weights: np.ndarray
) -> Span | None:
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
    return Span(slot, np.r_[low, cuts.clip(low, high), high], 0.5 / spread, low + means)
