"""Evidence that rows are not independent: outcomes alike within groups, and columns that repeat together."""

import math
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from opus.data.columns import Categories
from opus.data.sources import Frame

FEW_GROUPS = 20
HEAD, SAMPLE = 100_000, 4000  # the rows that are read, and those compared in one step
SEEDS, MOST_SEEDS, STEPS = 3, 16, 6
MANY_VALUES = 200  # Among so many, pairs of rows with like outcomes give a z of about 5.
CONSTANT = 0.98  # the share of pairs that agree on a column that is constant within groups
FEW_CHANGES = 4
ALIKE = 0.1  # the least intraclass correlation for an id that is not named as one


class Clustering(NamedTuple):
    """How alike the outcomes of one group are."""

    n_groups: int
    share: float  # of the variance that lies between groups: the intraclass correlation
    design_effect: float  # by which that multiplies the variance of the mean
    z: float  # about standard normal if rows are independent

    @classmethod
    def of(cls, ids: np.ndarray, y: np.ndarray) -> Self:
        centred, sizes = y - y.mean(), np.bincount(ids).astype(np.float64)
        sums, total, n_groups = np.bincount(ids, centred), centred @ centred, np.count_nonzero(sizes)
        if n_groups == len(y) or not total > 0:
            return cls(int(n_groups), 0, 1, 0)
        within = (total - sums @ (sums / np.maximum(sizes, 1))) / (len(y) - n_groups)
        effect = sums @ sums / total
        z = (effect - 1) * len(y) / math.sqrt(2 * sizes @ (sizes - 1))
        return cls(int(n_groups), 1 - within * (len(y) - 1) / total, effect, z)


class LeadingRows:
    """The first rows of some columns, as numbers that are equal where the values are."""

    def __init__(self, frame: Frame, positions: list[int], y: np.ndarray, counted: np.ndarray) -> None:
        self.rows = np.flatnonzero(counted[:HEAD])
        self.y = y[self.rows]
        self.values: dict[int, np.ndarray] = {}
        self.chance: dict[int, float] = {}  # that two rows agree
        self.n_values: dict[int, int] = {}  # in a sample
        self._text: set[int] = set()
        self._ids: dict[int, np.ndarray] = {}
        self._rng = np.random.default_rng(0)
        some = self._rng.permutation(len(self.rows))[:SAMPLE]
        for position in positions if len(some) > 1 else ():
            with suppress(TypeError, ValueError):  # Encoding says what is wrong with it.
                self._add(position, frame, some)

    def _add(self, position: int, frame: Frame, some: np.ndarray) -> None:
        column = frame.read(position, HEAD if frame.n_rows > HEAD else None)
        if isinstance(column, Categories):
            values = column.index
            self._text.add(position)
        else:
            gaps = column.missing()
            values = np.where(gaps, -np.inf, column.values) if gaps.any() else column.values
        values = values if len(values) == len(self.rows) else values[self.rows]
        counts = np.unique(values[some], return_counts=True)[1]
        if len(counts) > 1:
            self.values[position], self.n_values[position] = values, len(counts)
            self.chance[position] = float(counts @ (counts - 1)) / (len(some) * (len(some) - 1))

    def ids(self, position: int) -> np.ndarray:
        """The rows' groups by one column."""
        if position not in self._ids:
            values = self.values[position]
            self._ids[position] = values + 1 if position in self._text else _renumbered(values)
        return self._ids[position]

    def _repeats(self, position: int) -> bool:
        return self.chance[position] * len(self.rows) > 0.3

    def labels(self) -> list[int]:
        """The columns of text that could be an id, whatever their name."""
        many = [at for at in self.values if self.n_values[at] >= FEW_GROUPS and self._repeats(at)]
        labels = [at for at in many if at in self._text and self.chance[at] < 2 / FEW_GROUPS]
        labels = sorted(labels, key=self.chance.__getitem__)[:SEEDS]
        return [at for at in labels if Clustering.of(self.ids(at), self.y).share > ALIKE]

    def _block(self, rows: np.ndarray) -> np.ndarray:
        """A line for each row, which makes a pair quick to compare."""
        return np.array([values[rows] for values in self.values.values()], np.float64).T.copy()

    def _agreement(self, block: np.ndarray, ids: np.ndarray) -> tuple[dict[int, float], int]:
        """For each column the share of pairs from one group that agree on it, and the number of pairs."""
        order = np.sort(ids.astype(np.int64) << 32 | np.arange(len(ids)))  # twice as quick as argsort
        pairs = np.flatnonzero(np.diff(order >> 32) == 0)
        pairs = pairs[:: 1 + len(pairs) // SAMPLE]
        first, second = (block.take(order[at] & 0xFFFFFFFF, axis=0) for at in (pairs, pairs + 1))
        shares = np.ones(len(pairs), np.float32) @ (first == second) / max(len(pairs), 1)
        return dict(zip(self.values, shares.tolist(), strict=True)), len(pairs)

    def _constant(self, agreement: dict[int, float]) -> list[int]:
        return [at for at, share in agreement.items() if 1 - share < (1 - CONSTANT) * (1 - self.chance[at])]

    def constant_within(self, ids: np.ndarray) -> list[int]:
        """`ids` are those of the whole table."""
        rows = self._some_groups(ids := ids[self.rows])
        return self._constant(self._agreement(self._block(rows), ids[rows])[0]) if self.values else []

    def _some_groups(self, ids: np.ndarray) -> np.ndarray:
        """A sample of rows, in a random order. Whole groups are drawn, so that rows keep their twins."""
        sizes = np.bincount(ids)
        order, drawn = self._rng.permutation(len(sizes)), np.zeros(len(sizes), bool)
        drawn[order[: max(FEW_GROUPS // 2, 1 + np.searchsorted(np.cumsum(sizes[order]), SAMPLE))]] = True
        return self._rng.permutation(np.flatnonzero(drawn[ids]))

    def is_decided_by(self, positions: list[int]) -> bool:
        """Whether a few cuts or values of one column give the outcome, so that it is no accident."""
        for position in positions:
            order = np.argsort(self.values[position])
            changes = np.flatnonzero(np.diff(self.y[order]))
            values = self.values[position][order]
            few = FEW_GROUPS // 2 if position in self._text else FEW_CHANGES
            if len(changes) <= few and (values[changes] != values[changes + 1]).all():
                return True
        return False

    def repeating_columns(self) -> list[int]:
        """Columns on which rows with like outcomes repeat far more often than chance would have them."""
        many = [at for at in self.values if self._repeats(at) and self.n_values[at] >= FEW_GROUPS // 2]
        seeds = sorted(many or filter(self._repeats, self.values), key=self.chance.__getitem__)
        tried = islice(filter(self._may_be_trait, seeds[:MOST_SEEDS]), SEEDS if many else 1)
        if not (found := next(filter(None, map(self._grown_from, tried)), [])) or self.is_decided_by(found):
            return []
        return [] if self._are_measurements(found) else found

    def _may_be_trait(self, position: int) -> bool:
        """Not so an amount that repeats by accident: rows that share it have unrelated outcomes."""
        return self.n_values[position] < MANY_VALUES or Clustering.of(self.ids(position), self.y).z > 2

    def _grown_from(self, seed: int) -> list[int]:
        """Splits the rows by one column after another, each time by that on which pairs agree most surely."""
        rows = self._some_groups(self.ids(seed))
        ids, block = self.ids(seed)[rows], self._block(rows)
        for _ in range(STEPS):
            if (sizes := np.bincount(ids))[sizes > 1].sum() < 0.5 * len(rows):
                break
            agreement, n_pairs = self._agreement(block, ids)
            constant = self._constant(agreement)
            if self._are_traits(constant, ids, rows):
                return constant
            leads = {
                at: (share - self.chance[at]) * math.sqrt(n_pairs / (self.chance[at] * (1 - self.chance[at])))
                for at, share in agreement.items()
                if at not in constant and self._repeats(at)
            }
            if not leads or leads[best := max(leads, key=leads.__getitem__)] < 3:
                break
            ids = _split(ids, self.values[best][rows])
        return []

    def _are_measurements(self, positions: list[int]) -> bool:
        """Measurements of one thing repeat together too, but then the outcome follows from their values.

        So groups that are neighbours when sorted by these columns have like outcomes. That takes all the
        rows to see: a sample holds only a few values of one column, where the outcome may hardly vary.
        """
        ids = reduce(_split, (self.values[at] for at in positions), np.zeros(len(self.y), np.intp))
        firsts = np.unique(ids, return_index=True)[1]
        keys = [self.values[at][firsts] for at in sorted(positions, key=self.chance.__getitem__)]
        y = self.y[firsts] - self.y[firsts].mean()
        shares = np.unique(y, return_counts=True)[1] / len(y)
        limit = (0.3 if len(positions) < len(self.values) / 2 else 0.6) + 1 / math.sqrt(len(y))
        for first in range(min(len(keys), STEPS)):
            ordered = y[np.lexsort([*keys[:first], *keys[first + 1 :], keys[first]])]
            # Cohen's kappa suits classes, which have no order.
            kappa = 1 - np.mean(ordered[1:] != ordered[:-1]) / (1 - shares @ shares or 1)
            if max(kappa, ordered[1:] @ ordered[:-1] / (y @ y or 1)) >= limit:
                return True
        return False

    def _are_traits(self, constant: list[int], ids: np.ndarray, rows: np.ndarray) -> bool:
        n_columns, sizes = len(self.values), np.bincount(ids)
        if len(constant) < min(max(n_columns / 2, 2), 3):
            return False
        # A designed table, such as all combinations of a few factors, repeats on any part of its columns.
        others = [at for at in self.values if at not in constant]
        if max(self.n_values[at] for at in constant) < FEW_GROUPS and any(
            self.n_values[at] < FEW_GROUPS for at in others
        ):
            return False
        twins = sizes @ (sizes - 1) / len(ids)
        if twins < 2.5 * len(self.rows) * math.prod(self.chance[at] for at in constant):
            return False
        found = Clustering.of(ids, self.y[rows])
        n_groups = found.n_groups * len(self.rows) / len(rows)
        return found.z >= 5 and found.share >= 0.6 and n_groups >= FEW_GROUPS


def _renumbered(values: np.ndarray) -> np.ndarray:
    """From 0, in the order of the values. For integers a table is several times quicker than a sort."""
    if values.dtype.kind == "i" and int(values.max()) - int(values.min()) < 32 * len(values):
        values = values - values.min()
        present = np.zeros(values.max() + 1, bool)
        present[values] = True
        distinct, ranks = np.flatnonzero(present), np.empty(len(present), np.intp)
        ranks[distinct] = np.arange(len(distinct))
        return ranks[values]
    return np.unique(values, return_inverse=True)[1]


def _split(ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each group, split by these values."""
    codes = _renumbered(values)
    return _renumbered(ids * (codes.max() + 1) + codes)
