"""Which rules stand out from chance, given how many the search could choose from.

The test counts rows: class weights change what an error costs, and are no evidence. A rule of k out of C
conditions was the best of about C choose k, so its log-likelihood ratio must exceed the log of that number.
"""

import math
from collections.abc import Sequence

from opus._cover.grow import CoverRule
from opus._cover.rows import TrainingRows

MARGIN = 1.5  # on top of that, for thresholds that were moved between the cuts


def significant(
    rules: Sequence[CoverRule], rows: TrainingRows, n_candidates: int, shorten: bool
) -> list[CoverRule]:
    """The rules that pass among the rows that reach them; with `shorten`, less the conditions that fail."""
    kept, reaching = [], rows.all
    for rule in rules:
        members = rows.of_class(rule.label)
        while shorten and len(rule.conditions) > 1:
            parents = [reaching & rows.cover(rule.without(i).conditions) for i in range(len(rule.conditions))]
            ratios = [_log_ratio(rows, members, rows.cover(rule.conditions), each) for each in parents]
            if min(ratios) > math.log(n_candidates):
                break
            rule = rule.without(ratios.index(min(ratios)))
        choices = math.comb(max(n_candidates, len(rule.conditions)), len(rule.conditions))
        if _log_ratio(rows, members, rows.cover(rule.conditions), reaching) > math.log(choices) + MARGIN:
            kept.append(rule)
            reaching &= ~rows.cover(rule.conditions)
    return kept


def _log_ratio(rows: TrainingRows, members: int, cover: int, among: int) -> float:
    """Of the class being commoner inside the cover than outside it, against its being equally common."""
    pos, neg, other_pos, other_neg = (
        rows.count(among & side & kind) for side in (cover, ~cover) for kind in (members, ~members)
    )
    if pos * other_neg <= neg * other_pos:
        return 0.0
    apart = _log_likelihood(pos, neg) + _log_likelihood(other_pos, other_neg)
    return (apart - _log_likelihood(pos + other_pos, neg + other_neg)) / rows.design_effect


def _log_likelihood(*counts: float) -> float:
    return sum(count * math.log(count / sum(counts)) for count in counts if count > 0)
