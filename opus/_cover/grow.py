"""The covering loop: for each class, the best rule for its uncovered rows against all other classes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opus._core.operators import Operators
from opus._cover.rows import Conjunction, TrainingRows
from opus._solve.options import Options
from opus._solve.preference import Context, resolve
from opus._solve.prepared import PreparedSearch
from opus._solve.rounds import solve
from opus._util.parallel import poll, workers
from opus._util.progress import count_bar
from opus.data.targets import ClassTarget
from opus.objectives import MEstimate

DEFAULT_OBJECTIVE = MEstimate(m=16, length_penalty=0.5)


class CoverRule(NamedTuple):
    conditions: Conjunction
    label: int  # a position in `classes_`
    value: float
    optimal: bool

    def without(self, i: int) -> "CoverRule":
        return CoverRule(self.conditions[:i] + self.conditions[i + 1 :], self.label, self.value, False)


@dataclass(frozen=True)
class Covering:
    """What every class's searches share, with `CoverClassifier`'s meanings of None and "auto".

    The automatic settings follow the total weight, never the number of rows, so that a row of weight 2
    equals two rows.
    """

    rows: TrainingRows
    conditions: Operators
    objective: Any
    max_length: int | None
    min_positives: Any
    max_states: Any
    cursory: bool = False  # spend nothing on proofs

    def min_pos(self, uncovered: float) -> float:
        return max(2, uncovered / 100) if self.min_positives == "auto" else self.min_positives

    def options(self) -> Options:
        beam = max(10_000, 40 * len(self.conditions))  # the states for a search's opening beam to finish
        max_states = self.max_states
        if max_states == "auto":  # a state costs in proportion to the rows
            max_states = int(max(beam, 20_000, min(5e8 / self.rows.totals.sum(), 200_000)))
        if self.cursory:
            max_states = min(max_states or beam, beam)
        return Options(max_length=self.max_length, max_states=max_states)


@dataclass
class _ClassProgress:
    label: int
    covered: float = 0  # the weight so far, which the progress bar reads while a thread works


def grow(covering: Covering, n_jobs: int | None, progress: bool | None) -> list[CoverRule]:
    """Every class's rules, class by class and in the order found."""
    totals = covering.rows.totals
    jobs = [
        _ClassProgress(label)
        for label in np.flatnonzero(totals).tolist()
        if covering.rows.target in (None, label)
    ]
    layout = "learning rules: {percentage:3.0f}%|{bar}| [{elapsed}]"
    learned: list[CoverRule] = []
    with (
        count_bar(progress, total=sum(totals[job.label] for job in jobs), bar_format=layout) as show,
        workers(covering, n_jobs) as pool,
    ):
        for job, future in [(job, pool.submit(_cover_class, job)) for job in jobs]:
            poll(pool, [future], lambda: show(sum(each.covered for each in jobs)))
            learned += future.result()
            job.covered = totals[job.label]
    return learned


def _cover_class(covering: Covering, job: _ClassProgress, stop: np.ndarray) -> list[CoverRule]:
    rows = covering.rows
    left = rows.of_class(job.label)
    target = ClassTarget(rows.labels, rows.weights, n_classes=rows.n_classes, code=job.label)
    preference = resolve(DEFAULT_OBJECTIVE if covering.objective is None else covering.objective)
    search = PreparedSearch(rows.table, covering.conditions, [target], preference, covering.options())
    negatives = rows.all ^ left
    learned = []
    while (uncovered := rows.weight(left)) and not stop[0]:
        active, min_pos = rows.unpack(left | negatives), covering.min_pos(uncovered)
        remaining = search.on_remaining(active, min_pos=min_pos)
        found = solve(remaining, stop=stop)[0].found
        # No better than a guess among the classes. Under Laplace this is the paper's `min_val`.
        if not found or found[0].pos * (rows.n_classes - 1) <= found[0].neg:
            break
        conditions, value = tuple(covering.conditions[index] for index in found[0].ops), found[0].value
        if rows.thresholds is not None:
            scorer = preference.scorer(Context(rows.n_classes))
            better = rows.thresholds.refine(conditions, target.rows(), scorer, within=active)
            if better and rows.weight(left & rows.cover(better[0])) >= min(min_pos, found[0].pos):
                conditions, value = better
        learned.append(CoverRule(conditions, job.label, value, found[0].optimal))
        job.covered += rows.weight(left & rows.cover(conditions))
        left &= ~rows.cover(conditions)
    return learned
