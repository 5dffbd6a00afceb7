"""Random mixtures of every option, on tables too large for brute force.

The reference is the published algorithm with optimistic pruning alone, which test_exactness.py holds to brute
force, and which shares none of the depth-first search's bounds and shortcuts.
"""

import os

import numpy as np
import pytest

import opus
from opus._solve import subtrees
from tests.search.cases import random_outcome
from tests.support import oracle

OBJECTIVES = [*oracle.FORMULAS, opus.MEstimate(4, 1), *(opus.MeanShift(a) for a in (0, 0.5, 0.5, 1))]
N_CASES = int(os.environ.get("OPUS_RANDOM_CASES", 400))


def random_search(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n_rows, n_columns = pick(15, 60, 200, 2500), pick(2, 3, 4)
    X = rng.integers(0, rng.integers(2, 9, n_columns), (n_rows, n_columns)).astype(float)
    X[:, -1] = pick(X[:, -1], X[:, -1], X[:, 0] // 2)
    X[rng.random(X.shape) < pick(0, 0, 0.1)] = np.nan
    signal = pick(0, 1, 4) * (X[:, 0] > 0) * (X[:, 1] != 1) + rng.normal(size=n_rows)
    objective = pick(*OBJECTIVES, "max_consistent", "max_consistent")
    y, weights = random_outcome(rng, signal, objective)
    options = {
        "objective": objective,
        "categorical": pick(None, [0], [1]),
        "max_length": pick(1, 2, 3, 4, 5, 9, None),
        "keep": pick("productive", "distinct", "all"),
        "min_support": pick(1, 1, 0.1),
        "sample_weight": weights,
        **pick({}, {}, {"top_k": 3}, {"top_k": 25}),
    }
    return X, y, options, pick(1, 1, 2)


@pytest.mark.parametrize("part", range(4))
def test_depth_first_equals_the_plainest_search(monkeypatch, part):
    monkeypatch.setattr(subtrees, "SUBTREES", 10)
    seeds, n_compared = range(part, N_CASES, 4), 0
    for seed in seeds:
        X, y, options, n_jobs = random_search(seed)
        plain = opus.search(X, y, strategy="best_first", pruning=["optimistic"], max_states=30_000, **options)
        if plain.optimal:
            monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", [10**8, 5000][seed // 4 % 2])
            fast = opus.search(X, y, n_jobs=n_jobs, **options)
            assert fast.optimal and [r.value for r in fast.rules] == [r.value for r in plain.rules], seed
            n_compared += 1
    assert n_compared > len(seeds) / 2
