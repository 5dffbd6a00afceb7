"""From fitted terms to the model that is printed, with its weights rounded as they are shown."""

import math
from dataclasses import replace

import numpy as np

from opus._boosting.fitting import Fit
from opus._boosting.model import RuleSum, Slope, favoured, total, winners
from opus._boosting.rows import Rows, Term, decimals
from opus.rules import Rule

# Rounded weights can tie. Each class gives way to those before it by this much, which is far above the
# rounding error of a sum, so that every export agrees on the winner.
PRECEDENCE = 1e-9


def assemble(
    fit: Fit, rows: Rows, proved: set[Term], classes: np.ndarray | None, centre: float, unit: float
) -> RuleSum:
    """`rows` have the weights to report. A regressor's y is `centre + unit * rows.y`."""
    y = rows.y if classes is not None else centre + unit * rows.y
    digits, weights = decimals(unit), fit.weights * unit
    intercept = weights[0] + centre
    if len(fit.terms) > 1:
        intercept = intercept.round(digits)
        if classes is not None:
            intercept = (intercept - PRECEDENCE * np.arange(1, len(intercept) + 1)).round(9)
    found = []
    for term, line in zip(fit.terms[1:], weights[1:], strict=True):
        covered, slope = rows.covered(term.ops), None
        amounts = covered
        if term.hinge:
            span, (column, cut, rises) = rows.spans[term.hinge.column], term.hinge
            ends = float(span.knots[cut]), float(span.knots[-1 if rises else 0])
            slope, line = Slope(rows.table.schema.names[column], *ends), line * span.scale
            amounts = covered * slope.amounts(rows.numbers[span.slot]) * (rows.table.codes[column] > 0)
        if (line := line.round(decimals(np.abs(line).max()) if slope else digits) + 0.0).any():
            conditions = tuple(rows.operators[op] for op in term.ops)
            value = float(line.max())
            rule = Rule(conditions, favoured(classes, line), value, 0, 0, 0, 0, optimal=term in proved)
            outcome = y if classes is None else y == winners(line, classes)
            found.append((_counted(rule, covered, outcome, rows), slope, line, amounts))
    found.sort(key=lambda item: -_spread(item[3], rows.weights) * ((item[2] / unit) ** 2).sum())
    rules, slopes, lines, columns = zip(*found, strict=True) if found else ((), (), (), ())
    weights = np.array(lines).reshape(len(rules), len(intercept))
    scores = total(intercept, weights, columns, len(y))
    if classes is not None:
        quality = np.average(winners(scores, classes) == y, weights=rows.weights)
    else:
        quality = 1 - np.average(((y - scores[:, 0]) / unit) ** 2, weights=rows.weights) if rules else 0
    n_rows = float(rows.weights.sum())
    return RuleSum(rows.table.schema, classes, rules, slopes, weights, intercept, n_rows, float(quality))


def _counted(rule: Rule, covered: np.ndarray, outcome: np.ndarray, rows: Rows) -> Rule:
    rule = rule._scored(covered, outcome, rows.weights)
    if np.array_equal(rows.weights, rows.repeats):
        counts = {name: int(getattr(rule, name)) for name in ("pos", "neg", "total_pos", "total_neg")}
        return replace(rule, effective_size=None, **counts)
    each = rows.weights[covered] / rows.weights[covered].max()
    return replace(rule, effective_size=float(math.fsum(each) ** 2 / (each**2 / rows.repeats[covered]).sum()))


def _spread(amounts: np.ndarray, weights: np.ndarray) -> float:
    weighted = amounts * weights
    return (weighted * amounts).sum() - weighted.sum() ** 2 / weights.sum()
