"""Turns what the engine found into rules in the user's own values."""

from typing import Any

import numpy as np

from opus._solve.rounds import Found, Outcome
from opus._solve.study import Study
from opus.conditions import Condition
from opus.rules import Rule


def to_rule(
    study: Study, required: tuple[Condition, ...], outcome: Outcome, found: Found, code: int, label: Any
) -> Rule:
    conditions = (*required, *(study.conditions[op] for op in found.indices))
    pos, neg, total_pos, total_neg = (int(count) for count in (found.pos, found.neg, *outcome.totals))
    rule = Rule(conditions, label, found.value, pos, neg, total_pos, total_neg, optimal=found.optimal)
    if study.weights is None and not study.preference.sign:
        return rule
    y = study.y if study.preference.sign else study.y == code
    return rule._scored(_cover(study, found.indices), y, study.weights)


def _cover(study: Study, ops: tuple[int, ...]) -> np.ndarray:
    conditions = study.conditions
    cover = np.ones(study.table.n_rows, bool) if study.within is None else study.within.copy()
    for op in ops:
        cover &= study.table.cover(conditions.codes(op))
    return cover
