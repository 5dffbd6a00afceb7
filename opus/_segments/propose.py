"""The exact search for one segment, among a few cuts and one chain of sets for each column."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from opus._core.operators import candidates
from opus._segments.objective import KEEP, SegmentObjective, Selector
from opus._segments.remaining import RemainingRows
from opus._solve.options import Options
from opus._solve.preference import ResolvedObjective
from opus._solve.prepared import PreparedSearch
from opus._solve.rounds import solve
from opus._solve.sets import chain_codes, ranking, shorter_list, shrunk_means
from opus.data.schema import CodeRange, EncodedTable, NominalColumn, NumericColumn, OrderedColumn, Schema
from opus.data.targets import ClassTarget, GradientTarget, Target

# Time grows with the cube of their number, and `polish` moves each cut to its best place afterwards.
QUANTILES = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
COMMON = 0.02  # The share of rows that gives a value conditions of its own.
RARE_EVIDENCE = 4.0  # So does a z above this.
MOST_COMMON = 64
EVIDENCE = 1.0  # in standard deviations
TOLERANCE = 0.05  # The engine charges all conditions alike. A set may cost this share of the score more.


class CoarseColumn(NamedTuple):
    """A column as the engine sees it: cut at a few codes, by its common values, or as a chain of sets."""

    position: int
    kind: str  # "cuts", "values" or "sets"
    lookup: np.ndarray  # the engine's code for each of the column's
    present: np.ndarray  # whether the searched rows have that code


class Proposal(NamedTuple):
    selectors: list[Selector]
    score: float
    beaten: list[list[Selector]]  # rules with a dear set, which may win once polishing has shortened it


@dataclass
class Proposer:
    positions: list[int]
    max_length: int
    n_jobs: int | None
    seconds: Callable[[], float | None]  # what one search may take
    max_states: int | None
    stop_reason: str | None = None  # of any search so far

    def best(
        self, rest: RemainingRows, objective: SegmentObjective, masses: tuple[float, float], floor: float
    ) -> Proposal | None:
        """The rule of the highest score above `floor`, with a mass between the two given."""
        columns = [column for position in self.positions for column in _coarsened(rest, position, masses[0])]
        best: Proposal | None = None
        while rule := self._solve(rest, columns, objective, masses, floor):
            excess, mass, _ = rest.totals(rest.cover(rule))
            score = float(objective.score(excess, mass, rule))
            if score > floor:
                best, floor = Proposal(rule, score, [*best.beaten, best.selectors] if best else []), score
            plain = [selector._replace(keep=KEEP, extra=0) for selector in rule]
            if score >= (1 - TOLERANCE) * objective.score(excess, mass, plain):
                break
            dearest = max(rule, key=lambda selector: selector.extra + abs(score) * (1 - selector.keep / KEEP))
            del columns[max(at for at, column in enumerate(columns) if column.position == dearest.position)]
        return best

    def _solve(
        self,
        rest: RemainingRows,
        columns: list[CoarseColumn],
        objective: SegmentObjective,
        masses: tuple[float, float],
        floor: float,
    ) -> list[Selector]:
        total = len(rest.rows) if rest.weights is None else float(rest.weights.sum())
        least, most = masses
        if not columns or least >= total or least > most:
            return []
        codes = np.empty((len(columns), len(rest.rows)), np.uint8)
        for column, out in zip(columns, codes, strict=True):
            column.lookup.take(rest.codes(column.position), out=out)
        table = EncodedTable(Schema(tuple(map(_column, range(len(columns)), columns))), codes)
        chains = {index: "<=" for index, column in enumerate(columns) if column.kind == "sets"}
        operators = candidates(table, directions=chains)
        target, steps = _target(rest)
        most = most if most < total else math.inf
        preference = ResolvedObjective("score", lambda _: objective.scorer(most, steps))
        options = Options(self.max_length, min_support=least / total, min_value=floor)
        limited = replace(options, time_limit=self.seconds(), max_states=self.max_states)
        (outcome,) = solve(PreparedSearch(table, operators, [target], preference, limited), self.n_jobs)
        found = list(outcome.found)
        if outcome.stop_reason:
            # Single conditions take one pass over the table, so no limit applies to them.
            self.stop_reason, short = outcome.stop_reason, replace(options, max_length=1)
            found += solve(PreparedSearch(table, operators, [target], preference, short))[0].found
        ranges = [operators.codes(op) for op in max(found, key=lambda rule: rule.value).ops] if found else []
        return [_selector(rest, columns[codes.column], codes) for codes in ranges]


def _target(rest: RemainingRows) -> tuple[Target, tuple[float, float] | None]:
    """Classes are counted, which is faster than summing."""
    if not rest.sample.is_rate:
        return GradientTarget(rest.excess, rest.weights, both_signs=False), None
    positive = rest.sample.y[rest.rows] == (rest.sign > 0)
    centre = rest.centre if rest.sign > 0 else 1 - rest.centre
    steps = (1 - centre) / rest.deviation, centre / rest.deviation
    return ClassTarget(positive.view(np.uint8), rest.weights), steps


def _column(index: int, column: CoarseColumn) -> NominalColumn | NumericColumn:
    n_codes = int(column.lookup.max())
    if column.kind == "values":
        return NominalColumn(index, tuple(range(n_codes)), has_missing=False)
    has_missing = bool(column.present[0] and not column.lookup[0])
    return NumericColumn(index, tuple(range(n_codes - 1)), has_missing, True)


def _selector(rest: RemainingRows, column: CoarseColumn, codes: CodeRange) -> Selector:
    holds = codes.holds(column.lookup)
    if column.kind != "cuts":
        return rest.among(column.position, *shorter_list(holds, column.present))
    if codes.high == 0:
        return rest.among(column.position, np.array([0]), codes.negate)
    passing = np.flatnonzero(holds)
    if holds[1]:
        return rest.cut(column.position, "<=", int(passing[-1]))
    return rest.cut(column.position, ">", int(passing[0]) - 1)


def _coarsened(rest: RemainingRows, position: int, least: float) -> list[CoarseColumn]:
    column, (excess, mass) = rest.table.schema.columns[position], rest.by_code(position)
    if np.count_nonzero(mass) < 2:
        return []
    lookups: dict[str, np.ndarray | None] = {}
    if isinstance(column, NumericColumn):
        lookups["cuts"] = _cuts(excess, mass, least)
    if isinstance(column, NominalColumn | OrderedColumn):
        lookups["values"] = _common_values(excess, mass, least)
    if isinstance(column, NominalColumn):
        lookups["sets"] = _chain(excess, mass)
    return [
        CoarseColumn(position, kind, lookup.astype(np.uint8), mass > 0)
        for kind, lookup in lookups.items()
        if lookup is not None
    ]


def _nearest(below: np.ndarray, total: float) -> np.ndarray:
    """Of the cuts with these masses below them: all if they are few, else those nearest the quantiles."""
    if len(below) <= len(QUANTILES) + 2:
        return np.arange(len(below))
    return np.abs(below[:, None] - total * QUANTILES).argmin(axis=0)


def _cuts(excess: np.ndarray, mass: np.ndarray, least: float) -> np.ndarray:
    """Cuts at the quantiles, and the one that is best alone."""
    codes = np.flatnonzero(mass[1:])[:-1] + 1
    below, gain = np.cumsum(mass[1:])[codes - 1], np.cumsum(excess[1:])[codes - 1]
    chosen = codes[_nearest(below, mass[1:].sum())]
    if len(codes):
        masses, gains = np.r_[below, mass[1:].sum() - below], np.r_[gain, excess[1:].sum() - gain]
        chosen = np.union1d(chosen, codes[np.argmax(gains / np.sqrt(np.maximum(masses, least))) % len(codes)])
    return np.r_[0, 1 + np.searchsorted(chosen, np.arange(1, len(mass)))]


def _common_values(excess: np.ndarray, mass: np.ndarray, least: float) -> np.ndarray | None:
    """A code for each value that is common, or that stands out alone, and one for all the others."""
    stands_out = (mass >= least) & (excess > RARE_EVIDENCE * np.sqrt(mass))
    common = np.flatnonzero(stands_out | (mass >= COMMON * mass.sum()))
    if len(common) > MOST_COMMON:
        common = np.sort(common[np.argsort(-(excess[common] ** 2) / mass[common])[:MOST_COMMON]])
    lookup = np.full(len(mass), len(common) + (len(common) < np.count_nonzero(mass)))
    lookup[common] = 1 + np.arange(len(common))
    return lookup if len(common) else None


def _chain(excess: np.ndarray, mass: np.ndarray) -> np.ndarray | None:
    """None if the values differ no more than on noise, since their order then means nothing."""
    order, ends = ranking(excess, mass)
    if not len(ends) or shrunk_means(excess, mass)[1] < EVIDENCE:
        return None
    ends = np.unique(ends[_nearest(np.cumsum(mass[order])[ends - 1], mass.sum())])
    return np.maximum(chain_codes(order, ends, len(mass)), 1)
