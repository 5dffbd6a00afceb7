"""Finds the causes one at a time: those of mix, and then, given them, those of rate.

Each is the best rule for what the earlier ones leave unexplained, so a column that only echoes a cause fades.
"""

from typing import NamedTuple

import numpy as np

from opus._changes.forward import FoundCause
from opus._changes.propose import CauseSearch
from opus._changes.selection import LEAST_SHARE, CauseSelection
from opus._changes.totals import PeriodTotals, contributions
from opus.conditions import CUTS
from opus.data.schema import EncodedTable
from opus.data.sources import Frame


class Explanation(NamedTuple):
    causes: list[FoundCause]  # the largest contribution first
    is_beyond_chance: bool  # of the change as a whole
    has_more: bool  # whether top_k left a cause out
    is_cube: bool
    proved_length: int  # 0 if a sample of the rows was searched
    stop_reason: str | None


def explain(
    frame: Frame,
    table: EncodedTable,
    positions: list[int],
    totals: PeriodTotals,
    *,
    top_k: int,
    max_length: int,
    alpha: float,
    deadline: float | None,
) -> Explanation:
    sizes = np.abs(totals.denominators).sum(axis=0) + np.abs(totals.numerators).sum(axis=0) * totals.is_sum
    search = CauseSearch(frame, table, positions, sizes, max_length, deadline)
    selection = CauseSelection(search, table, positions, totals, max_length, alpha / 2)  # half for each kind
    shifts = selection.shifts(2 * top_k + 2)
    causes = [shift._replace(kind="mix") for shift in shifts if selection.moves_the_metric(shift.cover)]
    model, rates = selection.rate_causes(shifts, top_k + 1)
    for cause in rates:  # In a cube of sums, a value that is new or gone is found by its rate.
        is_in_both = (totals.present @ cause.cover).all()
        causes.append(cause if is_in_both else cause._replace(kind="mix"))
    causes = _material(totals, _distinct(causes))
    return Explanation(
        _with_contributions(totals, causes[:top_k]) if len(causes) > top_k else causes,
        selection.is_beyond_chance(model),
        len(causes) > top_k,
        selection.is_cube,
        search.proved_length,
        search.stop_reason,
    )


def _distinct(causes: list[FoundCause]) -> list[FoundCause]:
    """A gradual change is fitted in steps. Of the rules that differ only in their thresholds, the first."""
    first: dict[tuple, FoundCause] = {}
    for cause in causes:
        form = frozenset((c.column, c.operator) if c.operator in CUTS else c for c in cause.conditions)
        first.setdefault((cause.kind, cause.effect > 0, form), cause)
    return list(first.values())


def _with_contributions(totals: PeriodTotals, causes: list[FoundCause]) -> list[FoundCause]:
    # A cause inside another comes first, or it would have no rows of its own.
    causes = sorted(causes, key=lambda cause: np.count_nonzero(cause.cover))
    mixes, rates = ([cause for cause in causes if cause.kind == kind] for kind in ("mix", "rate"))
    amounts = contributions(totals, [cause.cover for cause in mixes], [cause.cover for cause in rates])
    found = [each._replace(contribution=amount) for each, amount in zip(mixes + rates, amounts, strict=True)]
    return sorted(found, key=lambda cause: -abs(cause.contribution))


def _material(totals: PeriodTotals, causes: list[FoundCause]) -> list[FoundCause]:
    """They are dropped one at a time, since the rows of one may pass to another."""
    while causes:
        causes = _with_contributions(totals, causes)
        least = LEAST_SHARE * max(abs(np.diff(totals.metric)[0]), abs(causes[0].contribution))
        weak = [abs(cause.contribution) <= least or _is_correction(totals, cause, causes) for cause in causes]
        if not any(weak):
            break
        del causes[np.flatnonzero(weak)[-1]]
    return causes


def _is_correction(totals: PeriodTotals, cause: FoundCause, causes: list[FoundCause]) -> bool:
    """Whether the rows that other causes leave to it went against its rows as a whole."""
    if cause.kind == "mix":
        return False
    mixes = [each.cover for each in causes if each.kind == "mix"]
    return contributions(totals, mixes, [cause.cover])[-1] * cause.contribution < 0
