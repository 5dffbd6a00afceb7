"""P-values that allow for the search: how often shuffled labels give some rule that is as good."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opus._solve.prepared import PreparedSearch
from opus._solve.rounds import solve
from opus._util.parallel import ordered_map
from opus._util.progress import count_bar

# A job costs Dask a few milliseconds, so each worker gets only enough of them to even out the end.
JOBS_PER_WORKER = 5
DEFAULT_JOBS = 40


class _Shuffles(NamedTuple):
    search: PreparedSearch
    # Rows sorted by their columns, and by their labels, so that the order of the input does not matter.
    places: np.ndarray
    sources: np.ndarray


def _best_values(shuffles: _Shuffles, seeds: list[Any], stop: np.ndarray) -> list[float]:
    search, places, sources = shuffles
    values = []
    for seed in seeds:
        order = np.arange(search.table.n_rows)
        order[places] = np.random.default_rng(seed).permutation(sources)
        shuffled = replace(search, targets=[target.shuffled(order) for target in search.targets])
        # A search that a limit cuts short counts with its bound, which can only raise a p-value.
        values.append(max(result.upper_bound for result in solve(shuffled, stop=stop)))
        if stop[0]:
            break
    return values


def p_values(
    search: PreparedSearch,
    values: list[float],
    permutations: int,
    random_state: int | None,
    n_jobs: int | None,
    progress: bool | None,
) -> list[float]:
    matched = np.array(values) - 1e-12 * np.abs(values)  # A tie must not be lost to rounding.
    # No shuffle needs the best rule if that is worse than every rule tested, which prunes nearly everything.
    least = float(np.nextafter(matched.min(), -np.inf))
    options = replace(search.options, top_k=1, ties=False, max_overlap=None, pruning=None, min_value=least)
    first = search.targets[0]
    weights = np.ones(len(first.y)) if first.weights is None else first.weights
    places = search.table.row_order(search.within)
    sources = np.lexsort([weights, first.y])
    shuffles = _Shuffles(
        replace(search, options=options), places[weights[places] > 0], sources[weights[sources] > 0]
    )
    seeds = np.random.SeedSequence(random_state).spawn(permutations)
    n_batches = JOBS_PER_WORKER * n_jobs if n_jobs is not None and n_jobs > 1 else DEFAULT_JOBS
    batches = [seeds[first::n_batches] for first in range(min(permutations, n_batches))]
    best: list[float] = []
    with count_bar(progress, total=permutations, desc="permutation test") as show:

        def collect(found: list[float]) -> None:
            best.extend(found)
            show(len(best))

        ordered_map(_best_values, shuffles, batches, n_jobs, collect)
    return [(1 + int(np.greater_equal(best, value).sum())) / (1 + permutations) for value in matched]
