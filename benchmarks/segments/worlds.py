"""Made-up tables whose truth is known."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Draw(NamedTuple):
    table: pd.DataFrame
    outcome: np.ndarray
    truth: np.ndarray  # each row's expected outcome or, with `between`, its expected difference
    options: dict[str, Any]
    planted: frozenset[str] = frozenset()  # the columns of the one segment


World = Callable[[np.random.Generator, int], Draw]
BETWEEN = {"between": ("arm", "a", "b")}


def columns(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """Eight numeric columns and six nominal ones. `x7` follows `x0`, and `x6` has gaps."""
    table = {f"x{i}": rng.random(n) for i in range(3)} | {f"x{i}": rng.normal(size=n) for i in (3, 4)}
    table["x5"] = rng.integers(18, 80, n)
    table["x6"] = np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n))
    table["x7"] = table["x0"] + rng.normal(0, 0.3, n)
    for k in 2, 3, 5, 8, 12, 60:
        table[f"c{k}"] = pd.Categorical.from_codes(rng.integers(k, size=n), [f"v{i}" for i in range(k)])
    return pd.DataFrame(table)


def _rates(rng: np.random.Generator, chances: np.ndarray) -> np.ndarray:
    return rng.random(len(chances)) < chances


def noise(kind: str, weighted: bool = False, **options: Any) -> World:
    def draw(rng: np.random.Generator, n: int) -> Draw:
        X = columns(rng, n)
        spread = np.where((X.x0 > 0.8) | (X.c8 == "v0"), 5, 1)
        outcome, mean = {
            "class": (rng.random(n) < 0.2, 0.2),
            "rare class": (rng.random(n) < 0.01, 0.01),
            "normal": (rng.normal(size=n), 0),
            "uneven": (rng.normal(size=n) * spread, 0),
            "uneven and skewed": ((rng.exponential(size=n) - 1) * spread, 0),
            "long tail": (rng.lognormal(0, 1.5, n), np.exp(1.125)),
            "residuals": (_rates(rng, (chances := X.x0.to_numpy() ** 4)) - chances, 0),
        }[kind]
        if kind == "rare class":
            outcome[:2] = True
        weights = {"sample_weight": rng.lognormal(0, 1.5, n)} if weighted else {}
        return Draw(X, outcome, np.full(n, mean), options | weights)

    return draw


def treatment(kind: str, extra: float = 0, share: Callable[[pd.DataFrame], Any] = lambda _: 0.5) -> World:
    """Strong main effects, a constant effect of the treatment, and `extra` in one segment."""

    def draw(rng: np.random.Generator, n: int) -> Draw:
        X = columns(rng, n)
        treated, main = rng.random(n) < share(X), (X.x2 + (X.c3 == "v0")).to_numpy()
        effect = 0.1 + extra * ((X.x1 > 0.5) & X.c5.isin(["v0", "v3"])).to_numpy()
        if kind == "class":
            outcome = _rates(rng, 0.05 + 0.2 * main + effect * treated)
        else:
            outcome = 3 * main + effect * treated + rng.normal(size=n)
        X["arm"] = np.where(treated, "b", "a")
        return Draw(X, outcome, effect, BETWEEN, frozenset({"x1", "c5"} if extra else ()))

    return draw


SHAPES: dict[str, tuple[set[str], Callable[[pd.DataFrame], pd.Series]]] = {
    "two cuts": ({"x0", "x3"}, lambda X: (X.x0 > 0.63) & (X.x3 <= -0.4)),
    "a cut and a value": ({"x5", "c3"}, lambda X: (X.x5 > 60) & (X.c3 == "v1")),
    "a cut and a set": ({"x1", "c12"}, lambda X: (X.x1 <= 0.45) & X.c12.isin(["v1", "v4", "v9"])),
    "two sets": ({"c5", "c8"}, lambda X: X.c5.isin(["v0", "v2"]) & X.c8.isin(["v1", "v2", "v7"])),
    "a small segment": ({"x2", "c5"}, lambda X: (X.x2 > 0.8) & (X.c5 == "v4")),
    "a set of 15 in 60": ({"x2", "c60"}, lambda X: (X.x2 > 0.4) & (X.c60.cat.codes % 4 == 0)),
}


def planted(shape: str, kind: str, effect: float, **options: Any) -> World:
    def draw(rng: np.random.Generator, n: int) -> Draw:
        X, (names, covers) = columns(rng, n), SHAPES[shape]
        truth = effect * covers(X).to_numpy() + (0.15 if kind == "class" else 1)
        errors = {
            "normal": rng.normal(size=n),
            "uneven": rng.normal(size=n) * np.where(X.x4 > 1, 2.5, 0.7),
            "skewed": truth * (rng.lognormal(-0.5, 1, n) - 1),
        }
        outcome = _rates(rng, truth) if kind == "class" else truth + errors[kind]
        return Draw(X, outcome, truth, options, frozenset(names))

    return draw


def customers(kind: str, told: str, rows_each: int = 15, effect: float = 0, by_row: bool = False) -> World:
    """All columns but `x1` and `x4` describe a customer. `told` is what the call knows of the customers."""

    def draw(rng: np.random.Generator, n: int) -> Draw:
        n_customers = max(n // rows_each, 30)
        shares = rng.gamma(2, size=n_customers)
        ids = rng.choice(n_customers, n, p=shares / shares.sum())
        X = columns(rng, n_customers).iloc[ids].reset_index(drop=True)
        X["x1"], X["x4"] = rng.random(n), rng.normal(size=n)
        inside = (X.x1 > 0.7 if by_row else X.c3 == "v1").to_numpy()
        truth = 0.25 + effect * inside
        if kind == "one class":
            outcome = rng.random(n_customers)[ids] < truth
        elif kind == "class":
            outcome = _rates(rng, truth + rng.uniform(-0.25, 0.25, n_customers)[ids])
        else:
            outcome = truth + rng.normal(size=n_customers)[ids] + rng.normal(size=n)
        if told == "id":
            X["customer_id"] = ids
        options = {"groups": ids} if told == "groups" else {}
        return Draw(X, outcome, truth, options, frozenset({"x1" if by_row else "c3"} if effect else ()))

    return draw


def surveyed(world: World) -> World:
    def draw(rng: np.random.Generator, n: int) -> Draw:
        drawn = world(rng, n)
        return drawn._replace(options=drawn.options | {"sample_weight": rng.uniform(800, 4000, n)})

    return draw


NOISE = {
    "a class of 20%": noise("class"),
    "a class of 1%": noise("rare class"),
    "a class with very uneven weights, both ways": noise("class", weighted=True, direction="both"),
    "normal": noise("normal"),
    "uneven variance": noise("uneven"),
    "uneven variance, both ways": noise("uneven", direction="both"),
    "uneven and skewed, down": noise("uneven and skewed", direction="down"),
    "a long tail, both ways": noise("long tail", direction="both"),
    "a calibrated model's residuals": noise("residuals", direction="both"),
    "a treatment with main effects, class": treatment("class"),
    "a treatment with main effects, mean": treatment("mean"),
    "the same, 10% treated": treatment("mean", share=lambda _: 0.1),
    "the same, 20% or 70% treated by c3": treatment("mean", share=lambda X: np.where(X.c3 == "v0", 0.7, 0.2)),
    "survey weights in the thousands": surveyed(noise("class")),
    "customers with one class each, and an id": customers("one class", "id"),
    "customers with one class each, and no id": customers("one class", "nothing"),
    "customers with their own rates, and an id": customers("class", "id"),
    "customers with their own means, as groups": customers("mean", "groups"),
    "30 customers with their own means, as groups": customers("mean", "groups", rows_each=300),
}
PLANTED = {
    **{f"{shape}, 15% to 35%": planted(shape, "class", 0.2) for shape in SHAPES},
    "two cuts, 15% to 3%": planted("two cuts", "class", -0.12, direction="down"),
    "a cut and a set, +0.5 sd": planted("a cut and a set", "normal", 0.5),
    "two cuts, +0.5, uneven variance": planted("two cuts", "uneven", 0.5),
    "a cut and a value, doubled, skewed": planted("a cut and a value", "skewed", 1),
    "a treatment, +30 points": treatment("class", 0.3),
    "a treatment, +0.8 sd": treatment("mean", 0.8),
    "two cuts, with survey weights": surveyed(planted("two cuts", "class", 0.2)),
    "a value of customers, 25% to 60%": customers("one class", "id", effect=0.35),
    "a cut within 90 customers, +0.3": customers("mean", "groups", rows_each=100, effect=0.3, by_row=True),
}
