"""Small seeded tables, and a plain reading of a list of rules."""

import numpy as np
import pandas as pd


def mixed(seed, n_rows=200, n_classes=3, noise=0.15):
    """Numeric and nominal columns with gaps, and classes that follow them in part."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 40, n_rows).astype(float),
            "size": rng.normal(size=n_rows).round(2),
            "colour": rng.choice(["red", "green", "blue", "grey"], n_rows).astype(object),
            "owner": rng.random(n_rows) < 0.4,
        }
    )
    y = ((X.age > 27).astype(int) + (X.colour == "red") + (X.owner & (X["size"] > 0))) % n_classes
    y = np.where(rng.random(n_rows) < noise, rng.integers(n_classes, size=n_rows), y)
    X.loc[rng.random(n_rows) < 0.1, "age"] = np.nan
    X.loc[rng.random(n_rows) < 0.1, "colour"] = None
    return X, np.array(list("abcdef"))[y]


def first_match(branches, default, X):
    """Predictions of (conditions, label) pairs, from each condition's own `covers`."""
    predicted = np.full(len(X), default, dtype=object)
    for conditions, label in reversed(branches):
        predicted[np.all([np.ones(len(X), bool), *(c.covers(X) for c in conditions)], axis=0)] = label
    return predicted


def branches(model):
    return [(rule.conditions, rule.target) for rule in model.rules_]
