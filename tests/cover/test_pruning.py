"""Pruning and caps, against a plain recount of the errors."""

import math

import numpy as np
import pytest

from opus import Condition, CoverClassifier
from opus._cover.grow import CoverRule
from opus._cover.prune import Pruning, _List, prune
from opus._cover.rows import TrainingRows
from opus.data.table import fit_table
from tests.cover.tables import branches, first_match, mixed


def neighbours(rules):
    """Each list that lacks one rule or one condition, with the number of conditions saved."""
    for i, (conditions, label) in enumerate(rules):
        yield rules[:i] + rules[i + 1 :], len(conditions)
        for j in range(len(conditions) if len(conditions) > 1 else 0):
            yield [*rules[:i], (conditions[:j] + conditions[j + 1 :], label), *rules[i + 1 :]], 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_every_condition_and_rule_that_is_left_saves_its_price(seed, weighted):
    X, y = mixed(seed, n_rows=100)
    y = np.unique(y, return_inverse=True)[1]
    weights = np.random.default_rng(seed).integers(1, 4, len(y)).astype(float) if weighted else None
    full = CoverClassifier(condition_cost=None, max_bins=32).fit(X, y, weights)
    learned = [CoverRule(rule.conditions, rule.target, rule.value, rule.optimal) for rule in full.rules_]
    rows = TrainingRows(fit_table(X, weights=weights), y, weights)
    kept = [rule[:2] for rule in prune(learned, rows, Pruning(0.3, True, math.inf, math.inf))]
    assert 0 < sum(len(conditions) for conditions, _ in kept) < full.n_conditions_

    def errors(rules, default):
        return np.dot(first_match(rules, default, X) != y, np.ones(len(y)) if weights is None else weights)

    default = rows.default_label(conditions for conditions, _ in kept)
    now = errors(kept, default)
    assert now == min(errors(kept, label) for label in range(3))
    price = 0.3 * math.sqrt(1 + 2 * now / 3)
    assert all(errors(rules, default) - now > price * saved for rules, saved in neighbours(kept))


def test_noise_is_pruned_back_to_the_true_rule():
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(2000, 5))
    y = ((X[:, 0] < 3) & (X[:, 1] > 1)) ^ (rng.random(2000) < 0.1)
    model = CoverClassifier(max_length=3).fit(X, y)
    assert model.n_conditions_ == 2
    assert (model.predict(X) == ((X[:, 0] < 3) & (X[:, 1] > 1))).all()


@pytest.mark.parametrize("seed", range(2))
def test_cross_validation_prunes_a_small_noisy_table_hard(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 6))
    y = (X[:, 0] > 0) ^ (rng.random(200) < 0.15)
    light, hard, chosen = (CoverClassifier(condition_cost=cost).fit(X, y) for cost in (0.2, 0.5, "auto"))
    assert chosen.rules_ == hard.rules_
    assert hard.n_conditions_ < light.n_conditions_


def test_cross_validation_keeps_many_small_rules_that_are_real():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(400, 5))
    y = ((X == 0).sum(axis=1) == 2) ^ (rng.random(400) < 0.05)
    light, hard, chosen = (CoverClassifier(condition_cost=cost).fit(X, y) for cost in (0.2, 0.5, "auto"))
    assert chosen.rules_ == light.rules_ != hard.rules_


def test_clean_data_keeps_a_rare_exception():
    X = np.random.default_rng(0).integers(20, size=(4000, 3))
    y = (X[:, 0] < 10) | ((X[:, 1] == 19) & (X[:, 2] == 19))
    assert CoverClassifier().fit(X, y).score(X, y) == 1


def test_an_unordered_set_holds_rules_as_they_were_found():
    X, y = mixed(0)
    full = CoverClassifier(condition_cost=None).fit(X, y)
    model = CoverClassifier(ordered=False).fit(X, y)
    assert 0 < len(model.rules_) < len(full.rules_)
    assert model.rules_ == [rule for rule in full.rules_ if rule in model.rules_]


def test_a_shortened_rule_is_not_called_optimal():
    X, y = mixed(0)
    found = branches(CoverClassifier(condition_cost=None, max_states=None).fit(X, y))
    rules = CoverClassifier(max_states=None, condition_cost=0.1).fit(X, y).rules_
    assert [rule.optimal for rule in rules] == [(rule.conditions, rule.target) in found for rule in rules]
    assert {rule.optimal for rule in rules} == {True, False}


@pytest.mark.parametrize("condition_cost", [None, 0.2])
@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(
    ("max_rules", "max_conditions"), [(1, None), (3, None), (None, 1), (None, 6), (2, 3)]
)
def test_caps_are_met_by_a_model_that_still_beats_the_default(
    max_rules, max_conditions, ordered, condition_cost
):
    X, y = mixed(1)
    caps = {"max_rules": max_rules, "max_conditions": max_conditions}
    model = CoverClassifier(ordered=ordered, condition_cost=condition_cost, **caps).fit(X, y)
    assert len(model.rules_) <= (max_rules or math.inf)
    assert model.n_conditions_ <= (max_conditions or math.inf)
    assert model.score(X, y) > max(np.mean(y == label) for label in "abc")


def test_a_cap_that_does_not_bind_changes_nothing():
    X, y = mixed(2)
    for cost in (None, 0.2):
        free = CoverClassifier(condition_cost=cost).fit(X, y)
        caps = {"max_rules": len(free.rules_), "max_conditions": 1000}
        assert CoverClassifier(condition_cost=cost, **caps).fit(X, y).rules_ == free.rules_


def test_a_cap_on_a_long_list_takes_few_passes(monkeypatch):
    y = np.repeat(np.arange(400), 2 + np.arange(400) // 100)
    rows = TrainingRows(fit_table(y[:, None], categorical="all"), y, None)
    learned = [CoverRule((Condition(0, "=", label),), label, 0, False) for label in range(400)]
    passes, give_up = [], _List._give_up
    monkeypatch.setattr(_List, "_give_up", lambda *given, **named: passes.append(give_up(*given, **named)))
    monkeypatch.setattr("opus._cover.prune.DEFAULTS_TRIED", 1)
    kept = prune(learned, rows, Pruning(0, True, 10, math.inf))
    assert len(kept) == 10 and all(rule.label >= 300 for rule in kept) and len(passes) < 200
