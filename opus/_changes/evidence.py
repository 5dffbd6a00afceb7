"""Whether a rule's residuals are beyond what the best of all rules as simple would have by chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opus._changes.models import Residuals
from opus.conditions import CUTS, Condition
from opus.data.schema import Schema

DISTINCT_CUTS = 16  # Neighbouring cuts are so alike that a column's count as no more tests than this.


class Evidence(NamedTuple):
    z_squared: float
    effect: float  # the term that the rule would get


def evidence(residuals: Residuals, cover: np.ndarray, groups: np.ndarray | None, by_cells: bool) -> Evidence:
    """The score test of one more term, given those in the model.

    Its variance is the larger of the model's and the residuals' own. The first fails on an outlier, and the
    second on rows that happen to lack a rare event. Cells are too few to have a variance of their own.
    """
    terms, rows = residuals.terms, np.flatnonzero(cover)
    whole, variances, squares = residuals.sums
    inside, values = terms.sums(residuals.information, rows), residuals.values[rows]
    explained = terms.fitted(whole, inside)  # what the other terms say of the cover
    pulls = 1 - 2 * explained[terms.pattern[rows]]

    total, information = float(values.sum()), float(inside @ (1 - explained))
    if not information > 1e-9 * inside.sum():
        return Evidence(0, 0)
    spread = float(residuals.variances[rows] @ pulls + variances @ explained**2)
    if by_cells:  # Bernstein's bound, since a cell with few events has a long tail.
        spread += abs(total) / 3 * residuals.variances[rows].sum() / inside.sum()
    else:
        spread = max(spread, float(values**2 @ pulls + squares @ explained**2))
    if groups is not None:
        by_group = np.bincount(groups, residuals.values * (cover - explained[terms.pattern]))
        spread = max(spread, float(by_group @ by_group))
    return Evidence(total**2 / spread if spread > 0 else 0, total / information)


def log_choices(conditions: Sequence[Condition], schema: Schema, n_columns: int) -> float:
    """Of the rules as simple as this one. Their reciprocals add up to about 1 over all rules of a length."""
    total = -math.lgamma(len(conditions) + 1)
    for condition in conditions:
        n_codes = schema.columns[schema.position(condition.column)].n_codes - 1
        n_choices = min(2 * n_codes, DISTINCT_CUTS) if condition.operator in CUTS else n_codes
        total += math.log(n_columns * max(n_choices, 2) * (4 if condition.operator == "!=" else 1.25))
    return total


def corrected_p(z_squared: float, freedom: float, choices: float, length: int) -> float:
    """Bonferroni's, with half of the level for single conditions, a quarter for pairs, and so on."""
    if math.isinf(freedom):  # Raw rows are spared the import.
        tails = math.erfc(math.sqrt(z_squared / 2))
    else:
        from scipy.special import stdtr

        tails = 2 * float(stdtr(freedom, -math.sqrt(z_squared)))
    return min(tails * math.exp(choices) * 2**length, 1.0)
