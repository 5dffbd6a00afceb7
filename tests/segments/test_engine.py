"""The compiled score, and the sets of `opus.search`, against brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import opus
from opus._core.operators import candidates
from opus._segments.objective import KEEP, SegmentObjective
from opus._solve.options import Options
from opus._solve.preference import ResolvedObjective
from opus._solve.prepared import PreparedSearch
from opus._solve.rounds import solve
from opus.data.table import fit_table
from opus.data.targets import ClassTarget, GradientTarget


@pytest.mark.parametrize("seed", range(96))
def test_the_engine_finds_the_highest_worth_within_the_limits(seed):
    rng, n = np.random.default_rng(seed), 300
    counted, weighted, capped, floored = (bool(seed >> bit & 1) for bit in range(4))
    X = {"a": rng.integers(6, size=n), "b": rng.integers(7, size=n), "c": rng.choice(list("pqrs"), n)}
    signal = 0.3 * (X["a"] > 2) + 0.3 * (X["b"] < 3) * (X["c"] != "q")
    weights = rng.uniform(0.3, 1.7, n) if weighted else np.ones(n)
    if counted:
        y, steps = rng.random(n) < 0.1 + signal, (1.3, 0.7)
        excess, target = np.where(y, 1.3, -0.7) * weights, ClassTarget(y * 1, weights if weighted else None)
    else:
        excess, steps = (rng.normal(size=n) + 2 * signal - 0.6) * weights, None
        target = GradientTarget(excess, weights if weighted else None, both_signs=False)
    objective = SegmentObjective(
        rng.uniform(0.2, 3), 0.1, 0, 1, 12.5, floor=0.45 * floored, margin=seed % 3 / 2
    )
    most = 30.5 + seed if capped else math.inf
    table = fit_table(X)
    operators = candidates(table)
    preference = ResolvedObjective("score", lambda _: objective.scorer(most, steps))
    (outcome,) = solve(PreparedSearch(table, operators, [target], preference, Options(3, min_support=12.5)))

    covers, best = np.array([table.cover(operators.codes(op)) for op in range(len(operators))]), 0
    for length in 1, 2, 3:
        rules = covers[np.array(list(itertools.combinations(range(len(covers)), length)))].all(axis=1)
        sums, masses = rules @ excess, rules @ weights
        scores = objective.score(sums, masses, [], KEEP**length, objective.cost * length)
        best = max(best, scores[objective.allows(sums, masses, 0.5) & (masses <= most)].max(initial=0))
    assert max((rule.value for rule in outcome.found), default=0) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_a_search_with_sets_finds_the_best_of_all_sets(seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(700) % 7)  # of equal sizes, so that shrinking keeps their order
    X = pd.DataFrame({"kind": np.array([*"abcdef", None])[codes], "unused": np.array(list("uvwxyzt"))[codes]})
    y = rng.random(700) < rng.choice([0.1, 0.5], 7)[codes]
    result = opus.search(X, y, [True, False], conditions="sets", max_length=1, exclude="unused")

    subsets = (np.isin(codes, some) for k in range(1, 7) for some in itertools.combinations(range(7), k))
    best = max((y - y.mean()) @ cover / 700 for cover in subsets)
    assert [rule.value for rule in result.rules] == pytest.approx([best, best])
    for rule in result.rules:
        assert rule.conditions[0].column == "kind"
        assert (y[rule.covers(X)] == rule.target).sum() == rule.pos
    assert "the sets tried" in str(result)
    with pytest.raises(ValueError, match="permutations"):
        opus.search(X, y, conditions="sets", permutations=9)
