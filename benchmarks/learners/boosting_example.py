"""The rule boosting example at 10 and 30 rules, beside Cover and imodels' RuleFit on the same folds.

python -m benchmarks.learners.boosting_example [--cache FOLDER]
"""

import argparse
import importlib.util
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.learners import cover, cover_peers
from benchmarks.learners.cover_peers import Score
from benchmarks.report import Report, timed
from examples.boosting import RuleBoosting

SMALL = ("vote", "wisconsin", "tic-tac-toe", "03-wdbc", "11-horse-colic-surgical")
STAND_INS = ("generated-multiplexer", "generated-tic-tac-toe", "sklearn-wdbc")
SIZES = (10, 30)


def boosting(n_rules: int, X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> Score:
    model, seconds = timed(RuleBoosting(n_rules).fit, X.iloc[train], y.iloc[train])
    return Score(100 * model.score(X.iloc[test], y.iloc[test]), sum(map(len, model.rules_)), seconds)


def main() -> None:
    ours = {f"boosting, {n}": partial(boosting, n) for n in SIZES} | {"Cover": cover.OURS["Cover"]}
    peers = {f"RuleFit, {n}": partial(cover_peers.rulefit, n) for n in SIZES}
    arguments = cover.parse(argparse.ArgumentParser(description=__doc__.splitlines()[0]))
    with Report() as report:
        if not importlib.util.find_spec("imodels"):
            report.skip("RuleFit: pip install imodels six")
            peers = {}
        scores = partial(cover.score_all, ours, peers, arguments.cache)
        rows = {name: scores(cover.small_score, name) for name in (SMALL if cover.REAL else STAND_INS)}
        rows["mean of these"] = cover.mean(list(rows.values()))
        rows[cover.LARGE] = scores(cover.large_score, cover.LARGE)
        cover.show_scores("Rule boosting", rows)


if __name__ == "__main__":
    main()
