"""Budgeted maximum coverage by local search: rules whose union holds the most gain in so many rows.

The budget acts as a price for each row flagged, which rises with their number. It rises more steeply in each
stage, and in the last it is a limit. The engine proposes new rules, and histograms edit their conditions.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from opus._boosting.rows import DistinctRows, Term
from opus._core.bitmatrix import BitMatrix
from opus._core.packing import pack_table
from opus._searcher import Searcher

Ops = tuple[int, ...]  # a rule's operators, ascending

SLOPES = (0.1, 0.3, 1, 3, 10, np.inf)  # The price rises by so many percent for each percent over the budget.
ROUNDS = 3  # in a stage
# A condition must gain a share of what the best rows that fit the budget hold; on few rows, a part of one.
CONDITION_COST, MOST_COST, LEAST_COST = 0.001, 0.02, 0.5
LEAST_PRICE = 0.2  # as a share of the mean gain: budget is left over rather than spent on such rows
# The engine sees a sample of the rows and the likeliest conditions. The edits see all.
SAMPLE, MOST_OPERATORS, MOST_CUTS, MOST_STATES = 2000, 128, 8, 30_000


class Coverage:
    """`gains` are per unit of weight, and `smooth` is their estimate from the columns alone."""

    def __init__(
        self,
        rows: DistinctRows,
        gains: np.ndarray,
        smooth: np.ndarray,
        room: float,
        max_conditions: int,
        max_length: int,
    ) -> None:
        self._rows, self._room, self._most, self._length = rows, room, max_conditions, max_length
        self._gains, self._weights = gains * rows.weights, rows.weights
        self._codes = np.ascontiguousarray(rows.table.codes.T)
        self._offsets = np.cumsum([0, *(c.n_codes + 1 for c in rows.table.schema.columns)], dtype=np.int32)
        self._mask = lru_cache(256)(rows.mask)
        order = np.argsort(-smooth, kind="stable")
        ahead = np.empty(len(order))
        ahead[order] = rows.weights[order].cumsum() - rows.weights[order]
        best = ahead < room
        self._least = LEAST_PRICE * self._gains.sum() / rows.weights.sum()
        self._price = max(smooth[best].min(), 2 * self._least)
        self._usual = np.average(smooth[best], weights=rows.weights[best])
        self._cost = self._usual * max(CONDITION_COST * room, min(LEAST_COST, MOST_COST * room))
        self._slope = SLOPES[0]
        self._prepare(ahead < 2 * room)

    def rules(self) -> list[Ops]:
        """Within the budget and the limits on conditions."""
        rules: list[Ops] = []
        for self._slope in SLOPES:
            for _ in range(ROUNDS):
                before, rules = rules, self._extended(self._revised(rules))
                if rules == before:
                    break
        return rules

    def cover(self, ops: Ops) -> np.ndarray:
        return np.logical_and.reduce([self._mask(op) for op in ops])

    def _union(self, rules: list[Ops]) -> np.ndarray:
        flagged = np.zeros(len(self._gains), bool)
        for ops in rules:
            flagged |= self.cover(ops)
        return flagged

    def _totals(self, flagged: np.ndarray) -> np.ndarray:
        at = np.flatnonzero(flagged)
        return np.array([self._gains[at].sum(), self._weights[at].sum()])

    def _value(self, totals: np.ndarray, n_conditions: int) -> Any:
        """The gain, less the price of the conditions and that of the rows."""
        gain, size = totals.T
        value = gain - self._cost * n_conditions - self._least * size
        if self._slope == np.inf:
            excess = size / self._room - 1
            return value - (excess > 1e-9) * (2 + excess) * 1e3 * self._usual * self._room
        return value - (self._price - self._least) * self._room * self._rise(size) ** 2 / (2 * self._slope)

    def _rise(self, size: Any) -> Any:
        return np.maximum(1 + self._slope * (size / self._room - 1), 0)

    def _worth(self, rules: list[Ops]) -> float:
        return self._value(self._totals(self._union(rules)), sum(map(len, rules)))

    def _sums(self, bases: list[Ops], first: np.ndarray, second: np.ndarray) -> Iterator[tuple[Any, Any]]:
        """For each base, both arrays summed over its rows with each operator, and over all its rows."""
        design, ops = self._rows.design([Term(), *map(Term, bases)]), self._rows.operators
        arrays, start = (
            (self._codes, self._offsets, first[:, None], second[:, None]),
            self._offsets[ops.column],
        )
        known = {0: design.histogram(0, *arrays, {})}
        for j in range(1, len(bases) + 1):
            sums = known[j] = design.histogram(j, *arrays, known)
            inside, whole = sums[start + ops.high + 1] - sums[start + ops.low], sums[self._offsets[1] - 1]
            yield np.where(ops.negate[:, None], whole - inside, inside), whole

    def _edits(self, ops: Ops, others: list[Ops]) -> Iterator[tuple[float, Ops]]:
        """The rule with its best condition added, and with each replaced or dropped; and the set's value."""
        flagged, spent = self._union(others), sum(map(len, others))
        totals, free = self._totals(flagged), (self._gains * ~flagged, self._weights * ~flagged)
        bases = [tuple(other for other in ops if other != op) for op in ops]
        if len(ops) < min(self._length, self._most - spent):
            bases.append(ops)
        for base, (sums, whole) in zip(bases, self._sums(bases, *free), strict=True):
            if base:
                yield self._value(totals + whole, spent + len(base)), base
            values = self._value(totals + sums, spent + len(base) + 1)
            values[sums[:, 1] <= 1e-9 * self._room] = -np.inf
            best = int(np.argmax(values >= values.max() - 1e-6 * self._cost))  # whatever the rounding
            yield values[best], tuple(sorted({*base, best}))

    def _best_edit(self, rules: list[Ops], at: int) -> tuple[float, list[Ops]]:
        others = rules[:at] + rules[at + 1 :]
        value, best = self._worth(others), others
        for worth, ops in self._edits(rules[at], others):
            if worth > value + 1e-6 * self._cost:
                value, best = worth, [*rules[:at], ops, *rules[at + 1 :]]
        return value, best

    def _revised(self, rules: list[Ops]) -> list[Ops]:
        """Each rule in turn takes its best edit. At the limit, the one that loses least gives way first."""
        while self._slope == np.inf and self._totals(self._union(rules))[1] > self._room * (1 + 1e-9):
            value, edited = max(self._best_edit(rules, at) for at in range(len(rules)))
            rules = edited if value > self._worth(rules) + self._cost else rules[:-1]
        for at in reversed(range(len(rules))):
            value, edited = self._best_edit(rules, at)
            if value > self._worth(rules) + 1e-3 * self._cost:
                rules = edited
        return rules

    def _extended(self, rules: list[Ops]) -> list[Ops]:
        """With new rules while they pay. Past the limit on conditions, they replace the weakest."""
        while True:
            ops, others = self._proposal(self._union(rules))[: self._most], rules
            while sum(map(len, others)) + max(len(ops), 1) > self._most:
                others = max((others[:i] + others[i + 1 :] for i in range(len(others))), key=self._worth)
            value = self._worth([*others, ops]) if ops else -np.inf
            while (edit := max(self._edits(ops, others)))[0] > value + 1e-3 * self._cost:
                value, ops = edit
            if value <= self._worth(rules) + 1e-3 * self._cost:
                return rules
            rules = [*others, ops]

    def _prepare(self, likely: np.ndarray) -> None:
        """Samples the `likely` rows and the others apart, and keeps the conditions that tell them apart."""
        weights, ops = self._weights, self._rows.operators
        self._scale = np.zeros(len(weights))
        for part in map(np.flatnonzero, (likely, ~likely)):
            self._scale[part[:SAMPLE]] = len(part) / max(len(part[:SAMPLE]), 1)
        self._sample = np.flatnonzero(self._scale)
        sums, whole = next(self._sums([()], weights * likely, weights))
        recall, share = (sums / whole).T
        scores = ((recall - share) / np.sqrt(np.maximum(share * (1 - share), 1e-9))).round(9)
        kinds = np.where(ops.low == ops.high, -1 - np.arange(len(ops)), ops.group * (MOST_CUTS + 1))
        kinds += (kinds >= 0) * (recall.round(9) * MOST_CUTS).astype(int)
        order = np.argsort(-scores, kind="stable")
        self._ops = np.sort(order[np.sort(np.unique(kinds[order], return_index=True)[1])[:MOST_OPERATORS]])
        table = self._rows.reweighted(self._scale).table
        self._searcher = Searcher(
            BitMatrix(pack_table(table, ops)[self._ops], table.n_rows),
            max_length=min(self._length, self._most),
            max_states=MOST_STATES,
            condition_cost=self._cost,
        )

    def _proposal(self, flagged: np.ndarray) -> Ops:
        """The engine's best for the rows that are left, at about the present price."""
        rise = 1 if self._slope == np.inf else np.clip(self._rise(self._totals(flagged)[1]), 0.8, 1.2)
        net = (self._gains - rise * self._price * self._weights) * self._scale * ~flagged
        found = self._searcher.run(weights=net[self._sample]).indices
        return tuple(self._ops[found[0]].tolist()) if found else ()
