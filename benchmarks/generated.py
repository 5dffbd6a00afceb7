"""Tables that need no download: seeded ones, and those that scikit-learn ships. Classes are text."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

Table = tuple[pd.DataFrame, pd.Series]


def _two_classes(columns: np.ndarray | pd.DataFrame, positive: np.ndarray) -> Table:
    return pd.DataFrame(columns).add_prefix("x"), pd.Series(np.where(positive, "yes", "no"), name="class")


def mixed(n_rows: int, n_columns: int) -> Table:
    """Floats, integers and two sizes of category in turn, and a flag that four of the columns raise."""
    rng = np.random.default_rng(0)
    makers = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, 100, n_rows),
        lambda: pd.Categorical.from_codes(rng.integers(0, 4, n_rows), list("abcd")),
        lambda: pd.Categorical.from_codes(rng.integers(0, 12, n_rows), list("abcdefghijkl")),
    ]
    X = pd.DataFrame({f"c{i}": makers[i % 4]() for i in range(n_columns)}, copy=False)
    segment = (X["c0"] > -0.5) & (X["c1"] <= 70) & (X["c2"] != "a") & (X["c4"] <= 1)
    return X, pd.Series(rng.random(n_rows) < np.where(segment, 0.6, 0.15))


def _mixed_classes() -> Table:
    X, flag = mixed(45_000, 16)
    return X, flag.map({True: "yes", False: "no"})


def factors(n_rows: int, n_columns: int) -> Table:
    """Skewed measurements of three hidden factors, on which a noisy score depends. No value repeats."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(n_rows, 3))
    columns = np.exp(0.3 * (hidden @ rng.normal(size=(3, n_columns)) + rng.normal(size=(n_rows, n_columns))))
    score = hidden[:, 0] + hidden[:, 1] * hidden[:, 2] + rng.normal(size=n_rows)
    return pd.DataFrame(columns).add_prefix("x"), pd.Series(score)


def correlated(n_rows: int = 19_000, n_columns: int = 10) -> Table:
    """`factors`, with a class in place of the score."""
    X, score = factors(n_rows, n_columns)
    return _two_classes(X.to_numpy(), score > -0.6)


def both_sides(X: pd.DataFrame, n_cuts: int) -> np.ndarray:
    """For a `BitMatrix`: of each column, the rows below each of its quantiles, and then those above."""
    shares = np.arange(1, n_cuts + 1) / (n_cuts + 1)
    below = [column <= np.quantile(column, shares)[:, None] for column in X.to_numpy().T]
    return np.concatenate([side for rows in below for side in (rows, ~rows)])


def quartiles() -> Table:
    """`correlated`, with each number replaced by the name of its quartile."""
    X, y = correlated()
    return X.apply(lambda column: pd.qcut(column, 4, labels=["q1", "q2", "q3", "q4"]).astype(str)), y


def _gaussians(means: tuple[float, float], deviations: tuple[float, float]) -> Table:
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 2, (7400, 1))
    return _two_classes(
        rng.normal(np.take(means, classes), np.take(deviations, classes), (7400, 20)), classes[:, 0]
    )


def _boards(n_rows: int, n_columns: int) -> Table:
    """Squares that are ever more often blank, and a class that is a noisy weighted vote of them."""
    rng = np.random.default_rng(0)
    filled = rng.random((n_rows, n_columns)) < np.geomspace(0.7, 0.02, n_columns)
    squares = filled * rng.choice([-1, 1], (n_rows, n_columns))
    score = squares @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return _two_classes(np.array(["o", "b", "x"])[squares + 1], score > 0)


def _multiplexer() -> Table:
    """Of 11 bits, the first three say which of the others is the class."""
    bits = np.random.default_rng(0).integers(0, 2, (500, 11))
    return _two_classes(bits.astype(str), bits[np.arange(500), 3 + bits[:, :3] @ [4, 2, 1]])


def _tic_tac_toe() -> Table:
    from opus.datasets import tic_tac_toe

    return tic_tac_toe()


def _friedman() -> Table:
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(10_000, noise=1, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def _sklearn(name: str, outcome: type = str) -> Table:
    from sklearn import datasets

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return X, y.astype(outcome)


# For each folder of OPUS_DATA, tables of its kind.
STAND_INS: dict[str, dict[str, Callable[[], Table]]] = {
    "webb": {"generated-multiplexer": _multiplexer, "generated-tic-tac-toe": _tic_tac_toe},
    "smiles": {
        "sklearn-iris": partial(_sklearn, "iris"),
        "sklearn-wdbc": partial(_sklearn, "breast_cancer"),
        "sklearn-wine": partial(_sklearn, "wine"),
    },
    "large": {
        "generated-boards": partial(_boards, 60_000, 42),
        "generated-mixed": _mixed_classes,
        "generated-quartiles": quartiles,
    },
    "numeric": {
        "generated-correlated": correlated,
        "generated-ring": partial(_gaussians, (0, 20**-0.5), (2, 1)),
        "generated-twonorm": partial(_gaussians, (2 * 20**-0.5, -2 * 20**-0.5), (1, 1)),
        "sklearn-digits": partial(_sklearn, "digits"),
    },
    "regression": {"generated-friedman": _friedman, "sklearn-diabetes": partial(_sklearn, "diabetes", float)},
}
