"""From the rules that were learned to a rule set, with its counts and probabilities."""

import math
from collections.abc import Sequence

import numpy as np

from opus._cover.grow import CoverRule
from opus._cover.rows import TrainingRows
from opus._rule_sets.figures import PRIOR_ROWS
from opus.data.values import Name
from opus.data.weights import summable
from opus.modelfile.fields import plain
from opus.rule_set import RuleSet
from opus.rules import Rule


def by_laplace(learned: Sequence[CoverRule], rows: TrainingRows) -> list[CoverRule]:
    """Best Laplace value on the whole training set first; among equals, in the order given."""

    def laplace(rule: CoverRule) -> float:
        counts = rows.by_class(rows.cover(rule.conditions))
        return (counts[rule.label] + 1) / (counts.sum() + rows.n_classes)

    return sorted(learned, key=laplace, reverse=True)


def assemble(
    learned: Sequence[CoverRule],
    rows: TrainingRows,
    classes: np.ndarray,
    ordered: bool,
    given: np.ndarray | None,
    outcome: Name | None,
) -> RuleSet:
    """Counts the training rows for the final rules. `given` are the user's weights of the rows alone."""
    shape = (len(learned) + 1, len(classes))
    conjunctions = [rule.conditions for rule in learned]
    cells = rows.deciders(conjunctions) * len(classes) + rows.labels
    weights = None if given is None else summable(given)
    decided, shown = (np.bincount(cells, w, math.prod(shape)).reshape(shape) for w in (rows.weights, weights))
    labels = np.array([*(rule.label for rule in learned), rows.default_label(conjunctions)])

    covered = [rows.by_class(rows.cover(rule.conditions)) for rule in learned]
    evidence = decided if ordered else np.array([*covered, decided[-1]])
    smoothed = evidence + PRIOR_ROWS * rows.totals / rows.totals.sum()
    probabilities = np.array([_peaked(*item) for item in zip(smoothed, labels, strict=True)])
    rules = [_rule(rule, rows, classes, weights) for rule in learned]
    return RuleSet(
        "first",
        tuple(rules),
        classes[labels],
        classes=classes,
        probabilities=probabilities,
        outcome=outcome,
        counts=shown * 1.0,
        quality=float(shown[np.arange(len(labels)), labels].sum() / shown.sum()),
        weighted=given is not None,
    )


def _peaked(counts: np.ndarray, label: int) -> np.ndarray:
    """The counts as shares. Classes that match or beat the predicted one are levelled to just below it."""
    shares = counts / counts.sum()
    rivals = shares >= shares[label]
    if rivals.sum() > 1:
        shares[rivals] = shares[rivals].mean()
        shares[label] *= 1 + 1e-9
    return shares / shares.sum()


def _rule(learned: CoverRule, rows: TrainingRows, classes: np.ndarray, weights: np.ndarray | None) -> Rule:
    target = plain(classes[learned.label])
    rule = Rule(learned.conditions, target, learned.value, 0, 0, 0, 0, optimal=learned.optimal)
    return rule._scored(rows.unpack(rows.cover(learned.conditions)), rows.labels == learned.label, weights)
