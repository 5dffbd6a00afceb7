"""Five subgroups by a peer, in its own environment. Prints CPU seconds, lengths and test covers as JSON."""

import importlib
import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets

TOP_K, MAX_LENGTH, MIN_SIZE, BINS = 5, 3, 0.02, 5
Answer = tuple[list[int], list[Any]]  # each rule's length, and the test rows that it covers


def split(folder: str, name: str, target: Any) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The inputs, the positives, and the 30% of rows that no tool is given."""
    X, y = datasets.load(folder, name)
    return X, (y == target).to_numpy(), np.random.default_rng(1).random(len(X)) < 0.3


def pysubgroup(ps: Any, X: pd.DataFrame, y: np.ndarray, test: np.ndarray) -> Answer:
    """With the binomial quality, which is the statistic of `opus.segments`, and its exact search."""
    X = X.astype({name: object for name in X.select_dtypes(exclude="number")})
    task = ps.SubgroupDiscoveryTask(
        X[~test].assign(is_target=y[~test]),
        ps.BinaryTarget("is_target", True),
        ps.create_selectors(X[~test], nbins=BINS, intervals_only=False),
        ps.StandardQF(0.5),
        result_set_size=TOP_K,
        depth=MAX_LENGTH,
        constraints=[ps.MinSupportConstraint(int(MIN_SIZE * (~test).sum()))],
    )
    rules = [rule for _, rule in ps.DFS().execute(task).to_descriptions()]
    return [rule.depth for rule in rules], [rule.covers(X[test]) for rule in rules]


def sliceline(module: Any, X: pd.DataFrame, y: np.ndarray, test: np.ndarray) -> Answer:
    """The positives are its errors. It takes categories only, so numbers are cut at their quantiles."""
    codes = X.copy()
    for name in X.select_dtypes("number"):
        if X[name].nunique() > BINS:
            codes[name] = pd.qcut(X[name], BINS, duplicates="drop")
    codes = codes.apply(lambda column: pd.factorize(column)[0]).to_numpy()
    finder = module.Slicefinder(alpha=0.95, k=TOP_K, max_l=MAX_LENGTH, min_sup=MIN_SIZE, verbose=False)
    slices = finder.fit(codes[~test], y[~test] * 1.0).top_slices_[:TOP_K]
    rules = [{at: code for at, code in enumerate(row) if code is not None} for row in slices]
    covers = [(codes[test][:, list(rule)] == list(rule.values())).all(axis=1) for rule in rules]
    return list(map(len, rules)), covers


def main(peer: str, *case: Any) -> None:
    module, data = importlib.import_module(peer), split(*case)
    start = time.process_time()
    lengths, covers = {"pysubgroup": pysubgroup, "sliceline": sliceline}[peer](module, *data)
    print(json.dumps([time.process_time() - start, lengths, [np.flatnonzero(c).tolist() for c in covers]]))


if __name__ == "__main__":
    main(sys.argv[1], *json.loads(sys.argv[2]))
