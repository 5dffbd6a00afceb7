"""Finds segments one after another, and keeps each only if it passes its test."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from opus._inference.effects import as_effects, within_groups
from opus._inference.estimates import OutcomeSample
from opus._inference.splits import shuffled
from opus._segments.objective import SegmentObjective, Selector
from opus._segments.polish import DistinctValues, Polisher
from opus._segments.propose import Proposer
from opus._segments.remaining import RemainingRows
from opus._segments.segment import LEVEL, CoveredRule, Stop
from opus._segments.settings import SIGNS, SegmentSettings
from opus.data.schema import EncodedTable
from opus.data.sources import Frame

LEAST_TESTED = 5  # The held-out rows that a segment should have, in each group.
# The best rule under min_rate would sit on that floor, and so fall below it on most other rows. It must clear
# it by the first of these numbers of standard errors that any rule can.
MARGINS = (2.5, 1.0, 0.0)
RETRIES = 4
# The z of a few rows with a rare outcome flatters them, and one failed test ends the list. So a segment below
# this share must have the evidence to reach SURE standard errors on the held-out rows, or else the least
# size grows by GROWTH.
SMALL, SURE, GROWTH = 0.02, 2.5, 4
# Without a time limit, one search may count this many words of bits: a few seconds. Only tables of about
# a hundred columns use them up. A search that is to be repeated on shuffles gets a share.
WORDS, SHUFFLED_SHARE = 10**10, 30
# Held-out rows decide whether there is a segment at all, so with them the first condition costs less. At this
# share about half the tables of noise reach the test, and a fifth more weak planted segments are found.
REFUND = 0.4


class SegmentCandidate(NamedTuple):
    selectors: list[Selector]
    score: float
    rest: RemainingRows
    objective: SegmentObjective
    masses: tuple[float, float]
    proposed: float  # the score before polishing


@dataclass
class Discovery:
    frame: Frame
    table: EncodedTable
    positions: list[int]  # the columns to use
    sample: OutcomeSample
    held_out: np.ndarray | None
    settings: SegmentSettings
    sizes: tuple[float, float]  # the least of one segment and the most of all, as shares
    rng: np.random.Generator
    n_jobs: int | None
    deadline: float | None

    def __post_init__(self) -> None:
        searched = self.sample.counted if self.held_out is None else self.sample.counted & ~self.held_out
        words = WORDS // (SHUFFLED_SHARE if self.held_out is None else 1)
        states = None if self.deadline else max(words // (int(searched.sum()) // 64 + 100), 10**6)
        self.proposer = Proposer(self.positions, self.settings.max_length, self.n_jobs, self._seconds, states)
        self.values = cache(partial(DistinctValues.of, self.frame, self.table))
        self.tested = self.sample if self.held_out is None else self.sample.part(self.held_out)
        seen = self.sample.part(searched)
        if seen.weights is not None:
            seen = replace(seen, weights=seen.weights / seen.weights[searched].mean())
        self.least_mass = 2.0 * LEAST_TESTED
        if self.held_out is not None:
            self.least_mass = max(LEAST_TESTED * (1 / self.settings.holdout - 1), LEAST_TESTED)
        if seen.second is not None:
            share = seen.second[searched].mean()
            self.least_mass /= min(share, 1 - share)
            seen = as_effects(self.table, self.positions, seen)
        self.seen, self.overall = seen, seen.estimate(searched).value
        n_conditions = sum(min(2 * self.table.schema.columns[at].n_codes - 4, 24) for at in self.positions)
        self.cost = 2 * math.log(max(n_conditions, 20))
        self.refund = 0 if self.held_out is None else REFUND * self.cost

    def _seconds(self) -> float | None:
        """A third of what is left, so that one hard proof leaves time for the next segments."""
        return None if self.deadline is None else max(self.deadline - time.perf_counter(), 0) / 3

    def run(self, show: Callable[[int], None]) -> tuple[list[CoveredRule], Stop]:
        """The segments, and why there are no more."""
        confirmed: list[CoveredRule] = []
        left, permutes = np.ones(self.table.n_rows, bool), self.held_out is None
        while len(confirmed) < self.settings.top_k:
            budget = self.sizes[1] - self.sample.share(~left)
            if budget < self.sizes[0] * (1 - 1e-9) and self.settings.max_size is not None:
                return confirmed, "max_size"
            if confirmed and self._seconds() == 0:
                return confirmed, "time_limit"
            if (candidate := self._candidate(left, budget)) is None:
                return confirmed, "search"
            cover, sign = candidate.rest.cover(candidate.selectors), candidate.rest.sign
            p = self._shuffled_p(candidate) if permutes else self.tested.p_beyond(cover, left, sign)
            if p is None:
                return confirmed, "time_limit"
            estimate = self.tested.estimate(cover).value
            gaps = (estimate - whole.estimate(whole.counted).value for whole in (self.tested, self.sample))
            if p > self.settings.alpha or not all(sign * gap > 0 for gap in gaps):
                return confirmed, "test"
            if self.settings.min_rate is not None and estimate < self.settings.min_rate:
                return confirmed, "min_rate"
            # Without held-out rows, an interval must hold for every rule that the search could have chosen.
            level = 1 - max((1 - LEVEL) * math.exp(-self._cost(candidate) / 2), 1e-12) if permutes else LEVEL
            covers = {selector.condition: selector.cover for selector in candidate.selectors}
            confirmed.append(CoveredRule(covers, sign, p, level))
            left = left & ~cover
            show(len(confirmed))
        return confirmed, "top_k"

    def _cost(self, candidate: SegmentCandidate) -> float:
        """Twice the logarithm of the number of rules like it."""
        return sum(self.cost + selector.extra for selector in candidate.selectors)

    def _candidate(self, left: np.ndarray, budget: float) -> SegmentCandidate | None:
        for margin in MARGINS if self.settings.min_rate is not None else (0.0,):
            best = None
            for rest in self._remaining(self.seen, left):
                objective = self._objective(rest, budget, margin)
                found = self._large_enough(rest, objective, best.proposed if best else 0)
                best = found if found and (not best or found.score > best.score) else best
            if best:
                return best
        return None

    def _remaining(self, seen: OutcomeSample, left: np.ndarray) -> list[RemainingRows]:
        """A segment must lie beyond both the whole table and the rows that are left."""
        found, within = [], None if seen.groups is None else within_groups(seen, left)
        for sample in [seen] if within is None else [seen, within]:
            (part,) = sample.estimate(left).parts
            # Groups that balance out, as races with one winner do, make no row surer than it is alone.
            alone = part if sample.groups is None else replace(sample, groups=None).estimate(left).parts[0]
            for sign in SIGNS[self.settings.direction] if part.variance > 0 else ():
                centre = sign * max(sign * self.overall, sign * part.mean)
                deviation = math.sqrt(max(part.variance, alone.variance) * part.n_rows)
                found.append(RemainingRows(self.table, sample, left, sign, centre, deviation))
        return found

    def _objective(self, rest: RemainingRows, budget: float, margin: float) -> SegmentObjective:
        objective = SegmentObjective(self.cost, self.refund, self.sizes[0], budget, self.least_mass)
        if (floor := self.settings.min_rate) is None:
            return objective
        if rest.sample.is_rate:
            margin *= math.sqrt(max(floor * (1 - floor), 0)) / rest.deviation
        return replace(objective, floor=(floor - rest.centre) / rest.deviation, margin=margin)

    def _large_enough(
        self, rest: RemainingRows, objective: SegmentObjective, floor: float
    ) -> SegmentCandidate | None:
        """The best candidate. Unless `min_size` is set, a small one must be sure enough for its test."""
        total = self.seen.mass(self.seen.counted)
        ample = min(SMALL, objective.most_size / 2) * total if self.settings.min_size is None else 0
        while True:
            found, mass = self._polished(rest, objective, floor)
            if max(mass, objective.least_mass) >= ample or (found and self._is_sure(found)):
                return found
            objective = replace(objective, least_mass=min(max(mass, objective.least_mass) * GROWTH, ample))

    def _is_sure(self, candidate: SegmentCandidate) -> bool:
        """Whether its z^2, less what the best of such rules has on noise, promises a passed test."""
        rest, cover = candidate.rest, candidate.rest.cover(candidate.selectors)
        z = max(rest.sample.z_beyond(cover, rest.left & ~cover, rest.sign), 0)
        lead = z * z - self._cost(candidate)
        return lead >= (0 if self.held_out is None else SURE**2 * (1 / self.settings.holdout - 1))

    def _polished(
        self, rest: RemainingRows, objective: SegmentObjective, floor: float
    ) -> tuple[SegmentCandidate | None, float]:
        """A candidate, and the mass of the last rule that was considered; infinite if there was none.

        Sizes are shares of the whole table, of which the engine sees a part: it may need another try.
        """
        total, mass = self.seen.mass(self.seen.counted), math.inf
        least = max(objective.least_size * total, objective.least_mass)
        most = math.inf if self.settings.max_size is None else objective.most_size * total
        for _ in range(RETRIES):
            if (proposal := self.proposer.best(rest, objective, (least, most), floor)) is None:
                break
            polisher = Polisher(rest, objective, self.values)
            finished = filter(None, map(polisher.finish, [proposal.selectors, *proposal.beaten]))
            if not (selectors := max(finished, key=polisher.score, default=None)):
                return None, rest.totals(rest.cover(proposal.selectors))[1]
            excess, mass, size = rest.totals(rest.cover(selectors))
            if replace(objective, margin=0).allows(excess, mass, size):
                score = float(objective.score(excess, mass, selectors))
                found = SegmentCandidate(selectors, score, rest, objective, (least, most), proposal.score)
                return found, mass
            if objective.fits(mass, size):  # Only a condition that did not earn its place met the floor.
                break
            if size < objective.least_size:
                least = max(least, mass) * objective.least_size / size * 1.01
            else:
                most = min(most, mass) * min(objective.most_size / size, 1) * 0.99
        return None, mass

    def _shuffled_p(self, candidate: SegmentCandidate) -> float | None:
        """How often the search does as well with the outcomes shuffled among the rows that are left.

        None if the time ran out first.
        """
        rows, left = candidate.rest.rows, candidate.rest.left
        groups = None if self.seen.groups is None else self.seen.groups[rows]
        search = candidate.objective, candidate.masses, candidate.proposed * (1 - 1e-9)
        n_shuffles, n_matched = max(99, math.ceil(2 / self.settings.alpha) - 1), 0
        for _ in range(n_shuffles):
            y = self.seen.y.copy()
            y[rows] = shuffled(y[rows], self.rng, groups)
            samples = self._remaining(replace(self.seen, y=y), left)
            rivals = [self.proposer.best(rest, *search) for rest in samples]
            n_matched += any(rivals)
            if self.proposer.stop_reason and self._seconds() == 0:
                return None
            if (1 + n_matched) / (1 + n_shuffles) > self.settings.alpha:
                break
        return (1 + n_matched) / (1 + n_shuffles)
