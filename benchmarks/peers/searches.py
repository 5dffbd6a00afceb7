"""One search by one peer. It runs in the peer's environment and prints [CPU seconds, values] as JSON."""

import heapq
import importlib
import json
import math
import sys
import time
from functools import partial

import pandas as pd

from benchmarks import datasets

LABEL = "is_target"


def pysubgroup(
    ps, X: pd.DataFrame, positive: pd.Series, max_length: int, top_k: int, algorithm: str
) -> list[float]:
    task = ps.SubgroupDiscoveryTask(
        X.assign(**{LABEL: positive}),
        ps.BinaryTarget(LABEL, True),
        ps.create_nominal_selectors(X),
        ps.WRAccQF(),
        result_set_size=top_k,
        depth=max_length,
        min_quality=0,
    )
    return [value for value, _ in getattr(ps, algorithm)().execute(task).to_descriptions()]


def pyfim(fim, X: pd.DataFrame, positive: pd.Series, max_length: int, top_k: int) -> list[float]:
    """Mines rules for the target twice: the k-th value among short rules sets the floors for long ones.

    A rule worth `v` has `pos * (1 - prior / confidence) = v * rows`, which bounds both from below.
    """
    n_rows, n_pos = len(X), int(positive.sum())
    prior = n_pos / n_rows
    items = X.apply(lambda column: pd.factorize(column)[0]).to_numpy()
    items = items + (items.max(axis=0) + 1).cumsum() - items.max(axis=0)  # item 0 is the target
    rows = [[*row, 0] if hit else row for row, hit in zip(items.tolist(), positive, strict=True)]
    values: list[float] = []
    for length in sorted({min(2, max_length), max_length}):
        floor = values[-1] * n_rows * (1 - 1e-9) if len(values) == top_k else 0
        rules = fim.fpgrowth(
            rows,
            target="r",
            supp=-max(1, math.ceil(floor / (1 - prior))),
            conf=100 * prior / (1 - floor / n_pos),
            zmin=2,
            zmax=length + 1,
            report="ab",
            mode="o",
            appear={None: "in", 0: "out"},
        )
        values = heapq.nlargest(top_k, ((pos - prior * size) / n_rows for _, _, pos, size in rules))
    return values


def sd4py(sd, X: pd.DataFrame, positive: pd.Series, max_length: int, top_k: int) -> list[float]:
    """Piatetsky-Shapiro quality is WRAcc times the number of rows."""
    frame = X.assign(**{LABEL: positive})
    found = sd.discover_subgroups(frame, LABEL, method="bsd", qf="ps", k=top_k, max_selectors=max_length)
    return [subgroup.quality / len(X) for subgroup in found.subgroups]


# Per peer, its module and its fastest exact settings. pyfim's eclat and apriori and sd4py's sdmap measured
# slower; which of pysubgroup's two wins depends on the data, so both run and the faster counts.
SEARCHES = {
    "pysubgroup": ("pysubgroup", [partial(pysubgroup, algorithm=name) for name in ("Apriori", "DFS")]),
    "pyfim": ("fim", [pyfim]),
    "sd4py": ("sd4py", [sd4py]),
}


def main(peer: str, name: str, target: str, max_length: int, top_k: int) -> None:
    module_name, searches = SEARCHES[peer]
    module = importlib.import_module(module_name)  # not timed: it may start a Java machine
    X, y = datasets.load("large", name)
    X = X.astype(object).fillna("?").astype(str).astype(object)
    answers = []
    for search in searches:
        start = time.process_time()
        values = search(module, X, y == target, max_length, top_k)
        answers.append((time.process_time() - start, sorted(map(float, values), reverse=True)))
    print(json.dumps(min(answers)))


if __name__ == "__main__":
    main(sys.argv[1], *json.loads(sys.argv[2]))
