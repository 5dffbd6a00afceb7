"""The rule boosting example at 10 and 30 rules, beside Cover and imodels' RuleFit on the same folds.

python -m benchmarks.learners.boosting_example [--cache FOLDER]
"""

import argparse
import importlib.util
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.learners import cover, cover_peers
from benchmarks.learners.cover_peers import Score
from examples.boosting import RuleBoosting

SMALL = ("vote", "wisconsin", "tic-tac-toe", "03-wdbc", "11-horse-colic-surgical")
SIZES = (10, 30)


def boosting(n_rules: int, X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> Score:
    start = time.process_time()
    model = RuleBoosting(n_rules).fit(X.iloc[train], y.iloc[train])
    seconds = time.process_time() - start
    return Score(100 * model.score(X.iloc[test], y.iloc[test]), sum(map(len, model.rules_)), seconds)


def main() -> None:
    ours = {f"boosting, {n}": partial(boosting, n) for n in SIZES} | {"Cover": cover.OURS["Cover"]}
    peers = {f"RuleFit, {n}": partial(cover_peers.rulefit, n) for n in SIZES}
    arguments = cover.parse(argparse.ArgumentParser(description=__doc__.splitlines()[0]))
    if not importlib.util.find_spec("imodels"):
        print("RuleFit is left out: pip install imodels six")
        peers = {}
    scores = partial(cover.score_all, ours, peers, arguments.cache)
    rows = {name: scores(cover.small_score, name) for name in SMALL}
    rows["mean of the five"] = cover.mean(list(rows.values()))
    rows["adult"] = scores(cover.large_score, "adult")
    print("accuracy % / conditions / CPU seconds to fit")
    cover.table(rows, timed=True)


if __name__ == "__main__":
    main()
