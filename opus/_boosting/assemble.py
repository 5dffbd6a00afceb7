"""From fitted terms to the model that is printed, with its points rounded as they are shown."""

import math

import numpy as np

from opus._boosting.fitting import Fit
from opus._boosting.points import scorecard
from opus._boosting.rows import DistinctRows, Term, decimals
from opus._rule_sets.model import Slope, winners
from opus._rule_sets.scale import PointScale
from opus.data.values import Name
from opus.modelfile.fields import plain
from opus.rule_set import RuleSet
from opus.rules import Rule

# Rounded points can tie. Each class gives way to those before it by this much, which is far above the
# rounding error of a sum, so that every export agrees on the winner.
PRECEDENCE = 1e-9


def assemble(
    fit: Fit,
    rows: DistinctRows,
    proved: set[Term],
    classes: np.ndarray | None,
    centre: float,
    unit: float,
    outcome: Name | None,
    scale: PointScale | None,
) -> RuleSet:
    """A regressor's y is `centre + unit * rows.y`. The figures count rows by the user's own weights."""
    scales = np.array([[rows.sloped[slope.column].scale if slope else 1.0] for _, slope in fit.terms]) * unit
    points = fit.points * scales
    points[0] += centre
    for line, term in zip(points, fit.terms, strict=True):
        if len(points) > 1:
            line[:] = line.round(decimals(np.abs(line).max() if term.slope else unit)) + 0.0
    if classes is not None and len(points) > 1:
        points[0] = (points[0] - PRECEDENCE * np.arange(1, points.shape[1] + 1)).round(9)

    design, standard = rows.design(fit.terms), points / scales
    standard[0] = (points[0] - centre) / unit
    scores = design.scores(standard)
    if classes is None:
        quality = 1 - np.average((rows.y - scores[:, 0]) ** 2, weights=rows.given) if rows.y.any() else 1
    else:
        quality = np.average(winners(scores, classes) == rows.y, weights=rows.given)
    (gram,) = design.gram(rows.given[:, None])
    influence = (gram.diagonal() - gram[0] * (gram[0] / gram[0, 0])) * (standard**2).sum(axis=1)
    order = [
        j for j in np.argsort(-influence, kind="stable") if j and (points[j].any() or fit.terms[j].is_own)
    ]
    terms = [fit.terms[j] for j in order]
    rules = [
        Rule(
            tuple(map(rows.condition, term.ops)),
            None if classes is None else plain(classes[winners(line, classes)]),
            float(line.max()),
            optimal=term in proved,
            **figures,
        )
        for term, line, figures in zip(
            terms, points[order], _figures(terms, points[order], rows, classes, centre, unit), strict=True
        )
    ]
    rule_set = RuleSet(
        "sum",
        tuple(rules),
        points[[*order, 0]],
        classes=classes,
        slopes=tuple(_slope(term, rows) for term in terms),
        outcome=outcome,
        counts=np.array([*(rule.pos + rule.neg for rule in rules), rows.given.sum()], np.float64)[:, None],
        quality=float(quality),
    )
    if scale is None:
        return rule_set
    return scorecard(rule_set, terms, rows, scale, [term for term in terms if term.is_own])


def _slope(term: Term, rows: DistinctRows) -> Slope | None:
    if term.slope is None:
        return None
    column, cut, rises = term.slope
    slot, knots, _, _ = rows.sloped[column]
    start, stop = knots[[cut, -1 if rises else 0]].tolist()
    # Under a rule it ends where the rule's own rows do: nothing was learned about what lies beyond.
    covered = rows.numbers[slot][np.all([rows.mask(part) for part in (*term.ops, term.slope)], axis=0)]
    places, farthest = decimals(knots[-1] - knots[0]), float(covered.max() if rises else covered.min())
    step, end = 10.0**-places, round(farthest, places)
    if rises:
        stop = min(stop, round(end + step * (end < farthest), places))
    else:
        stop = max(stop, round(end - step * (end > farthest), places))
    return Slope(rows.table.schema.names[column], start, stop)


def _figures(
    terms: list[Term],
    points: np.ndarray,
    rows: DistinctRows,
    classes: np.ndarray | None,
    centre: float,
    unit: float,
) -> list[dict]:
    """Each rule's counts, as `Rule.evaluate` gives them, from one pass over the rows."""
    is_counted, shares = np.array_equal(rows.given, rows.repeats), rows.given / rows.given.max()
    by_row = (rows.y, rows.y**2) if classes is None else rows.y == np.arange(len(classes))[:, None]
    columns = np.column_stack([rows.given, shares**2 / rows.repeats, *(by_row * rows.given)])
    every, *sums = rows.design([Term(), *(Term(term.ops) for term in terms)]).sums(columns).tolist()
    found = []
    for (size, squares, *parts), line in zip(sums, points, strict=True):
        figures = {
            "effective_size": None if is_counted else (size / rows.given.max()) ** 2 / max(squares, 1e-300)
        }
        pos, total_pos = size, every[0]
        if classes is None:
            mean = parts[0] / (size or 1)
            std = unit * math.sqrt(max(parts[1] / (size or 1) - mean**2, 0))
            figures |= {"mean": centre + unit * mean, "std": std, "overall_mean": centre}
        else:
            pos, total_pos = parts[winners(line, classes)], every[2 + winners(line, classes)]
        counts = {"pos": pos, "neg": size - pos, "total_pos": total_pos, "total_neg": every[0] - total_pos}
        found.append(figures | {name: int(n) if is_counted else max(n, 0.0) for name, n in counts.items()})
    return found
