"""A rule set against the outcomes of some rows: counting it there, and fitting its values to them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opus._output.text import show_value
from opus._rule_sets.model import CombinedRules, check_types, covers, positions, winners
from opus.conditions import settled
from opus.data.labels import check_weights, encode_labels, numeric_target
from opus.data.values import listing, plain_value
from opus.rules import Rule

PRIOR_ROWS = 2  # each rule's class counts are smoothed with so many rows in the overall proportions
DIGITS = 4  # significant, of the largest refitted points

Model = TypeVar("Model", bound=CombinedRules)


class LabelledRows(NamedTuple):
    frame: Any
    y: np.ndarray  # numbers, or positions in the classes
    weights: np.ndarray | None


def other_than(label: Any) -> str:
    """The name of the second of two classes, where only one is known."""
    return f"not {plain_value(label)}"


def matched(model: Model, frame: Any, y: Any, sample_weight: Any) -> tuple[Model, LabelledRows]:
    """The rule set in the terms of these rows, and their outcomes in its own."""
    check_types(model.rules, frame)
    rules = tuple(replace(rule, conditions=settled(rule.conditions, frame)) for rule in model.rules)
    model = replace(model, rules=rules, counts=None, quality=None)
    if model.classes is None:
        outcomes = numeric_target(y)
    else:
        found, codes = encode_labels(y)
        model, places = _with_classes(model, model.classes, found)
        outcomes = places[codes]
    if len(outcomes) != frame.n_rows or not frame.n_rows:
        raise ValueError(f"X has {frame.n_rows} rows and y has {len(outcomes)}: both need the same, not 0")
    return model, LabelledRows(frame, outcomes, check_weights(sample_weight, frame.n_rows))


def _with_classes(model: Model, classes: np.ndarray, found: np.ndarray) -> tuple[Model, np.ndarray]:
    """With a place for each class that was found."""
    known = [plain_value(label) for label in classes]
    new = [label for label in found if plain_value(label) not in known]
    if not new:
        return model, positions(found, classes)
    if len(new) == len(found) and {isinstance(label, str) for label in known} != {
        isinstance(plain_value(label), str) for label in new
    }:
        raise ValueError(f"the rules' classes are {listing(known)}, but y holds {listing(found.tolist())}")
    if len(known) == 2 and (named := [k for k in (0, 1) if known[1 - k] == other_than(known[k])]):
        (k,) = named
        places = np.array([k if plain_value(label) == known[k] else 1 - k for label in found])
        if k not in places and len(found) > 1:
            raise ValueError(f"the rules' class is {known[k]!r}, but y holds {listing(found.tolist())}")
        if len(found) == 2:
            classes = found[places.argsort()]
            values = model.values if model.is_sum else classes[model.labels]
            model = replace(model, classes=classes, values=values)
        return model, places
    if model.is_sum or len(new) == len(found):
        raise ValueError(f"y holds {show_value(new[0])}, which is not one of the classes, {listing(known)}")
    classes = np.array([*classes, *new], None if classes.dtype.kind == found.dtype.kind != "O" else object)
    shares = None if model.probabilities is None else np.pad(model.probabilities, ((0, 0), (0, len(new))))
    return replace(model, classes=classes, probabilities=shares), positions(found, classes)


def counted(model: Model, rows: LabelledRows) -> Model:
    """With each rule's figures, the rows that it decides and the quality of the whole, on these rows."""
    frame, y, weights = rows
    rules = []
    labels = [None] * len(model) if model.classes is None else model.labels
    for rule, label, target, covered in zip(
        model.rules, labels, model.targets, covers(model.rules, frame), strict=False
    ):
        outcome = y if label is None else y == label
        rules.append(Rule(rule.conditions, target)._scored(covered, outcome, weights))
    if model.is_sum:
        size = len(y) if weights is None else weights.sum()
        counts = np.array([*(rule.pos + rule.neg for rule in rules), size])[:, None]
        scores = model.scores(frame)
        answers = scores[:, 0] if model.classes is None else winners(scores, model.classes)
    else:
        deciders = model.deciders(frame)
        counts = _decided(model, deciders, rows)
        answers = (model.values if model.classes is None else model.labels)[deciders]
    if model.classes is None:
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        quality = 1 - np.average((y - answers) ** 2, weights=weights) / spread if spread else math.nan
    else:
        quality = np.average(answers == y, weights=weights)
    weighted = weights is not None
    return replace(model, rules=tuple(rules), counts=counts, quality=float(quality), weighted=weighted)


def _decided(model: CombinedRules, deciders: np.ndarray, rows: LabelledRows) -> np.ndarray:
    width = 1 if model.classes is None else len(model.classes)
    cells = deciders if model.classes is None else deciders * width + rows.y
    return np.bincount(cells, rows.weights, (len(model) + 1) * width).reshape(-1, width)


def refitted(model: Model, rows: LabelledRows) -> Model:
    """The rules keep a `value`, so that these rows give them no confidence interval."""
    model = counted(_with_points(model, rows) if model.is_sum else _with_rates(model, rows), rows)
    rules = (replace(rule, value=rule.precision if rule.mean is None else rule.mean) for rule in model.rules)
    return replace(model, rules=tuple(rules))


def _with_rates(model: Model, rows: LabelledRows) -> Model:
    """A rule that decides none of the rows keeps its value, and any probabilities."""
    deciders = model.deciders(rows.frame)
    counts = _decided(model, deciders, rows)
    is_used = counts.any(axis=1)
    if model.classes is None:
        if model.combine == "any":
            raise ValueError(
                'rules that combine as "any" share one number, so refit needs classes or "first"'
            )
        sums = np.bincount(deciders, rows.y * (1 if rows.weights is None else rows.weights), len(counts))
        return replace(model, values=np.divide(sums, counts[:, 0], model.values * 1.0, where=is_used))
    if model.combine == "any":  # Any of its rules may decide a row, so each is judged on all that it covers.
        for line, covered in zip(counts, covers(model.rules, rows.frame), strict=False):
            weights = None if rows.weights is None else rows.weights[covered]
            line[:] = np.bincount(rows.y[covered], weights, len(line))
        is_used = counts.any(axis=1)
    totals = np.bincount(rows.y, rows.weights, counts.shape[1])
    smoothed = counts + PRIOR_ROWS * totals / totals.sum()
    shares = smoothed / smoothed.sum(axis=1, keepdims=True)
    if model.probabilities is not None:
        shares[~is_used] = model.probabilities[~is_used]
    follows = is_used & (model.combine == "first")
    labels = np.where(follows, shares.argmax(axis=1), model.labels)
    return replace(model, values=model.classes[labels], probabilities=shares)


def _with_points(model: Model, rows: LabelledRows) -> Model:
    """Least squares, or logistic regression with a ridge penalty of 1, on amounts from 0 to 1."""
    from sklearn.linear_model import LogisticRegression, Ridge

    # The column of zeros serves a sum without rules.
    design = np.column_stack([*map(np.divide, model.amounts(rows.frame), model.spans), np.zeros(len(rows.y))])
    if model.classes is None:
        fit = Ridge(alpha=1e-6 * (1 if rows.weights is None else rows.weights.mean()))
    else:
        totals = np.bincount(rows.y, rows.weights, len(model.classes))
        if not totals.all():
            raise ValueError(
                f"refit needs rows of every class, but y has no {show_value(model.classes[totals.argmin()])}"
            )
        fit = LogisticRegression(tol=1e-8, max_iter=1000)
    fit.fit(design, rows.y, rows.weights)
    points = np.vstack([np.atleast_2d(fit.coef_).T[:-1], fit.intercept_])
    if model.scale:
        hessians = fit.predict_proba(design).prod(axis=1) * (1 if rows.weights is None else rows.weights)
        design[:, -1] = 1
        return replace(model, values=model.scale.rounded(points[:, 0], (design.T * hessians) @ design))
    unit = 1.0 if model.classes is not None else np.abs(points[:-1]).max(initial=0) or abs(points[-1, 0]) or 1
    decimals = DIGITS - 1 - np.floor(np.log10(unit / model.spans)).astype(int)
    rounded = [line.round(n) + 0.0 for line, n in zip(points / model.spans[:, None], decimals, strict=True)]
    return replace(model, values=np.array(rounded))
