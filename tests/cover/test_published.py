"""Cover as published, against brute force."""

from itertools import combinations

import numpy as np
import pytest

import opus
from opus import CoverClassifier


def value(objective, pos, neg, n_classes):
    return (pos + 1) / (pos + neg + n_classes) if objective == "laplace" else -neg if neg else pos


def all_covers(X):
    masks = [X[:, column] != level for column in range(X.shape[1]) for level in np.unique(X[:, column])]
    subsets = (subset for size in range(len(masks) + 1) for subset in combinations(masks, size))
    return np.array([np.all([np.ones(len(X), bool), *subset], axis=0) for subset in subsets])


def small_table(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(3, size=(30, 3)), rng.integers(2 + seed % 3, size=30)


def explains(rules, X, left, negative, best):
    """Whether some order of the rules takes a best one in each round, and ends when none is good."""
    if not rules:
        return best(left) is None
    for rule in rules:
        cover, rest = rule.covers(X), [other for other in rules if other is not rule]
        is_best = best(left, cover) == pytest.approx(rule.value) and best(left) == pytest.approx(rule.value)
        if is_best and explains(rest, X, left & ~cover, negative, best):
            return True
    return False


@pytest.mark.parametrize("objective", ["laplace", "max_consistent"])
@pytest.mark.parametrize("seed", range(9))
def test_each_round_takes_a_best_rule_until_none_is_left(objective, seed):
    X, y = small_table(seed)
    model = CoverClassifier.as_published(objective).fit(X, y)
    covers, n_classes = all_covers(X), len(set(y))
    assert all(rule.optimal for rule in model.rules_)
    assert {c.operator for rule in model.rules_ for c in rule.conditions} == {"!="}
    for label in model.classes_:
        negative = y != label

        def best(left, only=None, negative=negative):
            rows = covers if only is None else only[None]
            counts = zip((rows & left).sum(1), (rows & negative).sum(1), strict=True)
            top = max(value(objective, pos, neg, n_classes) for pos, neg in counts)
            return top if top > value(objective, 0, 0, n_classes) else None

        assert explains([rule for rule in model.rules_ if rule.target == label], X, ~negative, negative, best)


@pytest.mark.parametrize("objective", ["laplace", "max_consistent"])
@pytest.mark.parametrize("seed", range(6))
def test_the_best_laplace_value_decides_and_else_the_commonest_uncovered_class(objective, seed):
    X, y = small_table(seed)
    model = CoverClassifier.as_published(objective).fit(X, y)
    covers = np.array([rule.covers(X) for rule in model.rules_])
    targets = np.array([rule.target for rule in model.rules_])
    pos = (covers & (y == targets[:, None])).sum(1)
    laplace = (pos + 1) / (covers.sum(1) + len(set(y)))
    uncovered = ~covers.any(0)
    counts = np.bincount(y[uncovered] if uncovered.any() else y)
    assert counts[model.default_class_] == counts.max()
    for row, predicted in enumerate(model.predict(X)):
        top = covers[:, row] & (laplace == laplace[covers[:, row]].max(initial=0))
        assert predicted in ([model.default_class_] if uncovered[row] else targets[top])


def test_consistent_rules_learn_tic_tac_toe():
    X, y = opus.datasets.tic_tac_toe()
    model = CoverClassifier.as_published("max_consistent").fit(X, y)
    assert model.score(X, y) == 1
    assert all(rule.neg == 0 for rule in model.rules_)


def test_keywords_override_the_published_settings():
    model = CoverClassifier.as_published(max_length=2).fit(*small_table(0))
    assert max(len(rule.conditions) for rule in model.rules_) == 2
