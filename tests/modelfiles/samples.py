"""A small generated table with every type of column, and one model of each sort fitted to it."""

import functools

import numpy as np
import pandas as pd

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor

SORTS = ("cover", "cover-ordered", "multitree", "multitree-published", "archetype")  # those of version 1
ALL_SORTS = (*SORTS, "multitree-regressor", "archetype-regressor", "rule-boost", "rule-boost-regressor")


def table(start, stop):
    """Rows that depend on their number alone, so that no library's random stream can change them."""
    i = np.arange(start, stop)
    X = pd.DataFrame(
        {
            "o'clock": np.where(i % 11 == 0, np.nan, i * 37 % 101 / 10),
            "größe": np.array(["S", "M", "L", None], dtype=object)[i * 7 % 17 % 4],
            "big": 2**53 + i * 5 % 3,
            "day": np.datetime64("2020-12-20") + i * 7 % 23,
            "member": i % 5 < 2,
        }
    )
    early = (X["o'clock"] < 4) & (X["größe"] != "M") | X["o'clock"].isna()
    late = (X["day"] > "2021-01-03") & (X["big"] > 2**53) | X["member"] & X["größe"].isna()
    return X, np.select([early, late], ["early", "late"], "it's fine")


def new_rows():
    """Rows beyond the training ones, with an unseen size and gaps where training had none."""
    X, _ = table(200, 260)
    X.loc[::7, "größe"] = "XL"
    X.loc[::9, "day"] = pd.NaT
    return X


def lasting_lines(text):
    """A multi-tree also reports its bytes and suspended splits, which a file does not keep."""
    return [line.partition("open splits")[0] for line in text.splitlines()]


@functools.cache
def fitted(sort):
    X, y = table(0, 200)
    numbers = np.char.str_len(y) + X["o'clock"].fillna(0)
    if sort.startswith("archetype"):
        return fitted(sort.replace("archetype", "multitree")).archetype(X)
    if sort == "multitree-regressor":
        return MultiTreeRegressor(n_descents=4, shrinkage=2).fit(X, numbers)
    if sort == "rule-boost-regressor":
        return opus.RuleBoostRegressor(max_conditions=8, slopes=True).fit(X, numbers)
    if sort == "rule-boost":
        return opus.RuleBoostClassifier(max_conditions=8).fit(X, y)
    if sort == "multitree":
        return MultiTreeClassifier(n_descents=4).fit(X, y)
    if sort == "multitree-published":
        return MultiTreeClassifier.as_published(n_openings=4).fit(X, y)
    return opus.CoverClassifier(ordered=sort == "cover-ordered").fit(X, y)
