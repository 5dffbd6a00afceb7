"""From a fitted sum of log-odds to a scorecard of whole points."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from opus._boosting.fitting import logistic
from opus._boosting.rows import DistinctRows, Term
from opus._rule_sets.scale import PointScale
from opus.rule_set import RuleSet


def checked_scale(points: Any, classes: np.ndarray | None, slopes: bool) -> PointScale | None:
    """The scale that the parameter `points` states, if this model can have one."""
    if points is None:
        return None
    scale = PointScale.checked(points, "points")
    if (n_classes := 0 if classes is None else len(classes)) != 2:
        found = "1 class" if n_classes == 1 else f"{n_classes} classes"
        raise ValueError(f"points states the odds between two classes, but y has {found}")
    if slopes:
        raise ValueError("a slope's points are not whole: give points or slopes=True, not both")
    return scale


def scorecard(
    rule_set: RuleSet, terms: list[Term], rows: DistinctRows, scale: PointScale, own: Collection[Term] = ()
) -> RuleSet:
    """`terms` are its rules. Those left without points go, unless they are the user's `own`."""
    design, weights = rows.design([Term(), *terms]), rule_set.values  # The design has the base first.
    hessians = logistic(design.scores(np.roll(weights, 1, axis=0)), rows.y, rows.weights)[2]
    hessian = np.roll(design.gram(hessians)[0], -1, axis=(0, 1))
    points = scale.rounded(weights[:, 0], hessian, [term in own for term in terms])
    totals = design.scores(np.roll(points, 1)[:, None])[:, 0]
    kept = [j for j, term in enumerate(terms) if points[j] or term in own]
    return replace(
        rule_set,
        rules=tuple(replace(rule_set.rules[j], value=float(points[j])) for j in kept),
        values=points[[*kept, -1]],
        slopes=(),
        scale=scale,
        counts=None if rule_set.counts is None else rule_set.counts[[*kept, -1]],
        quality=float(np.average((totals < scale.cutoff) == rows.y, weights=rows.given)),
    )
