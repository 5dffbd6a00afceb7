"""The search against brute force."""

import itertools

import numpy as np
import pytest

import opus
from opus._solve import subtrees
from opus._solve.engine import PRUNING_RULES
from opus._solve.options import Options
from opus._solve.preference import resolve
from tests.search.cases import STRATEGIES, assert_matches, brute_force, random_table, random_weights
from tests.support import oracle


def sound_subsets(objective, **options):
    sound = sorted(Options(**options).sound_pruning(resolve(objective)) & set(PRUNING_RULES))
    return [None, *(subset for n in range(len(sound) + 1) for subset in itertools.combinations(sound, n))]


@pytest.mark.parametrize("objective", oracle.FORMULAS)
@pytest.mark.parametrize("max_length", [2, 3, None])
def test_every_strategy_and_set_of_pruning_rules_finds_the_best_rule(objective, max_length):
    for seed in range(6):
        X, y, types = random_table(seed, numeric=seed % 2)
        shared = {**types, "max_length": max_length, "conditions": ["not_equal", "equal"][seed // 4]}
        score = oracle.class_score(objective, y)
        expected = brute_force(X, score, **shared)[:1]
        for strategy, pruning in itertools.product(
            STRATEGIES, sound_subsets(objective, max_length=max_length)
        ):
            result = opus.search(X, y, objective=objective, strategy=strategy, pruning=pruning, **shared)
            assert_matches(result, expected, X, score)


@pytest.mark.parametrize("objective", oracle.FORMULAS)
@pytest.mark.parametrize("keep", ["productive", "distinct", "all"])
def test_top_k_with_weights_and_support(objective, keep):
    for seed in range(12):
        X, y, types = random_table(seed, n_values=3 + seed % 2, numeric=seed % 2)
        weights = random_weights(seed // 2, len(y))
        shared = {**types, "max_length": 3, "keep": keep, "sample_weight": weights}
        shared |= {"min_support": 2.5} if seed % 3 == 1 else {}
        score = oracle.class_score(objective, y, weights)
        expected = brute_force(X, score, **shared)
        for strategy, top_k in itertools.product(STRATEGIES, (1, 7)):
            result = opus.search(X, y, objective=objective, strategy=strategy, top_k=top_k, **shared)
            assert_matches(result, expected[:top_k], X, score)


@pytest.mark.parametrize("objective", ["max_consistent", "laplace", "wracc"])
@pytest.mark.parametrize("keep", ["productive", "distinct", "all"])
def test_long_rules_top_k_and_ties_under_every_set_of_pruning_rules(objective, keep):
    for seed in range(8):
        X, y, types = random_table(seed, n_values=2 + seed % 2, numeric=seed % 4 == 3)
        shared = {**types, "max_length": [None, 2, 5][seed % 3], "keep": keep, "conditions": "not_equal"}
        score = oracle.class_score(objective, y)
        ranked = brute_force(X, score, **shared)
        tied = [rule for rule in ranked if rule.value > ranked[0].value - oracle.EPSILON]
        for wanted, expected in (({"top_k": 5}, ranked[:5]), ({"ties": True}, tied)):
            subsets = sound_subsets(objective, max_length=shared["max_length"], keep=keep, **wanted)
            for strategy, pruning in itertools.product(STRATEGIES, subsets):
                result = opus.search(
                    X, y, objective=objective, strategy=strategy, pruning=pruning, **wanted, **shared
                )
                assert_matches(result, expected, X, score)


def test_productive_rules_too_long_to_check_subset_by_subset():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 10, (200, 1))
        y = rng.random(200) < np.where(X[:, 0] < 2, 0.9, 0.3)
        shared = {"categorical": "all", "conditions": "not_equal", "max_length": None}
        score = oracle.class_score("laplace", y)
        result = opus.search(X, y, objective="laplace", top_k=60, **shared)
        assert_matches(result, brute_force(X, score, **shared)[:60], X, score)
        assert max(len(rule.conditions) for rule in result.rules) > 6


@pytest.mark.parametrize("objective", ["max_consistent", "laplace"])
def test_unlimited_length_agrees_between_strategies_on_wider_tables(objective):
    for seed in range(40):
        X, y, types = random_table(
            seed, n_columns=6, n_values=4, numeric=seed % 2, n_rows=[60, 300, 900][seed % 3]
        )
        shared = {
            **types,
            "objective": objective,
            "max_length": None,
            "sample_weight": random_weights(seed, len(y)),
        }
        values = [[r.value for r in opus.search(X, y, strategy=s, **shared).rules] for s in STRATEGIES]
        assert values[0] == values[1] == values[2]


@pytest.mark.parametrize("a", [0, 0.3, 0.5, 1])
@pytest.mark.parametrize("keep", ["productive", "distinct", "all"])
def test_mean_shift(a, keep):
    for seed in range(12):
        X, high, types = random_table(seed, numeric=seed % 2)
        y = np.random.default_rng(seed).normal(50, 1, len(high)).round(seed % 5 * 2) + high
        weights, sign = random_weights(seed // 2, len(y)), (-1) ** (seed // 3)
        shared = {**types, "max_length": 3, "keep": keep, "sample_weight": weights}
        shared |= {"min_support": 3} if seed % 3 == 1 else {}
        score = oracle.shift_score(y, a, sign, weights)
        expected = brute_force(X, score, **shared)
        objective = opus.MeanShift(a, "up" if sign > 0 else "down")
        for strategy, top_k in itertools.product(STRATEGIES, (1, 6)):
            result = opus.search(X, y, objective=objective, strategy=strategy, top_k=top_k, **shared)
            assert_matches(result, expected[:top_k], X, score)


@pytest.mark.parametrize("max_length", [3, None])
def test_length_penalty(max_length):
    for seed in range(10):
        X, y, types = random_table(seed)

        def score(cover, length, y=y):
            return (y[cover].sum() + 2 * y.mean()) / (cover.sum() + 2 + 0.5 * length)

        shared = {**types, "max_length": max_length, "conditions": "not_equal"}
        expected = brute_force(X, score, **shared)
        for strategy, top_k in itertools.product(STRATEGIES, (1, 4)):
            result = opus.search(
                X, y, objective=opus.MEstimate(2, 0.5), strategy=strategy, top_k=top_k, **shared
            )
            assert_matches(result, expected[:top_k], X, score)


@pytest.mark.parametrize("keep", ["productive", "all"])
@pytest.mark.parametrize("objective", ["wracc", "laplace", "mean_shift"])
def test_each_rule_is_the_best_that_overlaps_the_earlier_ones_little(keep, objective):
    for seed in range(12):
        X, y, types = random_table(seed, n_values=4, numeric=seed % 2, n_rows=[20, 70, 200][seed % 3])
        weights, share = random_weights(seed // 2, len(y)), [0, 0.2, 0.5, 0.8][seed % 4]
        w = np.ones(len(y)) if weights is None else weights
        if objective == "mean_shift":
            y = y + np.random.default_rng(seed).normal(size=len(y))
            score = oracle.shift_score(y, 0.5, 1, weights)
        else:
            score = oracle.class_score(objective, y, weights)
        shared = {**types, "max_length": 3, "keep": keep, "sample_weight": weights}
        ranked = brute_force(X, score, **shared)
        for strategy in STRATEGIES:
            result = opus.search(
                X, y, objective=objective, top_k=5, max_overlap=share, strategy=strategy, **shared
            )
            left = ranked
            for rule in result.rules:
                cover = rule.covers(X) & (w > 0)
                assert rule.value == pytest.approx(left[0].value)
                assert any(np.array_equal(cover, other.cover) for other in left)
                left = [r for r in left if w[r.cover & cover].sum() / w[r.cover | cover].sum() <= share]
            assert result.optimal and (len(result.rules) == 5 or not left)


def test_constraints():
    for seed in range(10):
        X, y, types = random_table(seed, n_columns=4, n_values=4, numeric=True, n_rows=120)
        required = opus.Condition(1, ">", 0)
        score = oracle.class_score("wracc", y)

        def allow(condition):
            return condition.column != 3 and (condition.column, condition.operator) not in (
                (2, ">"),
                (1, ">"),
            )

        expected = brute_force(X, score, **types, max_length=2, start=required.covers(X), allow=allow)
        for strategy in STRATEGIES:
            constraints = {"require": [required], "exclude": [3], "directions": {2: "<="}}
            result = opus.search(X, y, **types, max_length=3, top_k=4, strategy=strategy, **constraints)
            assert_matches(result, expected[:4], X, score)
            assert all(required in rule.conditions and len(rule.conditions) <= 3 for rule in result.rules)


@pytest.mark.parametrize("objective", ["laplace", "chi_square", "mean_shift"])
def test_tables_long_enough_to_be_compacted(objective):
    for seed in range(4):
        X, y, types = random_table(seed, n_columns=6, n_values=3, n_rows=12000)
        weights = random_weights(seed, len(y))
        y = y ^ (np.random.default_rng(seed).random(len(y)) < 0.45)
        shared = {**types, "objective": objective, "max_length": 5, "top_k": 8, "sample_weight": weights}
        fast = opus.search(X, y, conditions="equal", **shared)
        plain = opus.search(X, y, conditions="equal", strategy="best_first", **shared)
        assert [rule.value for rule in fast.rules] == [rule.value for rule in plain.rules]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_search_cut_into_subtrees(monkeypatch, n_jobs):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 100)
    monkeypatch.setattr(subtrees, "SUBTREES", 12)
    for seed, objective in itertools.product(range(8), ["max_consistent", "laplace", "wracc"]):
        X, y, types = random_table(seed, n_columns=4, n_values=2 + seed // 2 % 2, n_rows=80)
        shared = {**types, "max_length": [None, 5][seed % 2], "conditions": "not_equal"}
        score = oracle.class_score(objective, y)
        top_k = [1, 6][seed // 4]
        result = opus.search(X, y, objective=objective, top_k=top_k, n_jobs=n_jobs, **shared)
        assert_matches(result, brute_force(X, score, **shared)[:top_k], X, score)


def test_improving_a_paused_consistent_search_raises_the_incumbent_and_keeps_the_optimum(monkeypatch):
    options = {"objective": "max_consistent", "conditions": "not_equal", "categorical": "all"}
    split, gains = subtrees.Round._split, []

    def noting_gains(self, *arguments):
        # Only the improvement lies between a round's two splits.
        gains.append(self._engine.best - getattr(self, "after_split", np.inf))
        parts = split(self, *arguments)
        self.after_split = self._engine.best
        return parts

    monkeypatch.setattr(subtrees.Round, "_split", noting_gains)
    monkeypatch.setattr(subtrees, "SUBTREES", 16)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 6, (150, 10)), rng.random(150) < 0.7
        monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 10**15)
        (whole,) = opus.search(X, y, max_length=None, **options).rules
        monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 50_000)
        alone, shared = (opus.search(X, y, max_length=None, n_jobs=n, **options) for n in (1, 3))
        assert alone.optimal and alone.rules == shared.rules
        assert y[alone.rules[0].covers(X)].tolist() == [True] * whole.pos
    assert max(gains) > 0


def test_of_equally_good_rules_the_widest_then_the_shortest_wins():
    for seed in range(20):
        X, y, types = random_table(seed, n_rows=25)
        ranked = brute_force(X, oracle.class_score("precision", y), **types, max_length=3)
        best = max((rule.value, y[rule.cover].sum(), -len(rule.ops)) for rule in ranked)
        (rule,) = opus.search(X, y, objective="precision", max_length=3, **types).rules
        assert (rule.value, rule.pos, -len(rule.conditions)) == best


@pytest.mark.parametrize("objective", ["wracc", "laplace", "mean_shift"])
@pytest.mark.parametrize("keep", ["productive", "all"])
def test_long_chains_of_cuts(objective, keep):
    """Few positives, so that many neighbouring cuts differ in their negatives alone."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 12, (60, 3)), np.arange(60) < 3 + seed % 9
        shared = {
            "objective": objective,
            "keep": keep,
            "max_length": 2 + seed % 2,
            "top_k": [1, 10, 60][seed % 3],
        }
        values = [[rule.value for rule in opus.search(X, y, strategy=s, **shared).rules] for s in STRATEGIES]
        assert values[0] == values[1] == values[2]


@pytest.mark.parametrize("seed", range(4))
def test_a_consistent_rule_for_a_rare_class_whose_negatives_soon_thin_out(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 40, (9000, 4)), np.arange(9000) < 7
    X[:40] = rng.integers(0, 3, (40, 4))
    weights = rng.choice([1e-6, 1, 3, 1e6], len(y)) if seed % 2 else np.ones(len(y))
    # The least rule that covers some positives allows just their values.
    subsets = (list(rows) for size in range(1, 8) for rows in itertools.combinations(range(7), size))
    covers = (np.all([np.isin(column, column[rows]) for column in X.T], axis=0) for rows in subsets)
    best = max(weights[cover].sum() for cover in covers if y[cover].all())
    options = {"conditions": "not_equal", "categorical": "all", "max_length": None, "sample_weight": weights}
    result = opus.search(X, y, objective="max_consistent", **options)
    assert result.optimal and result.rules[0].value == pytest.approx(best, rel=1e-7)
    assert y[result.rules[0].covers(X)].all()
