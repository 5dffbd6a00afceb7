"""Rows that are numbers, against the release: weights, means, and the gradients of a learner's loop."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd

import opus
from benchmarks import datasets, generated
from benchmarks.generated import Table
from benchmarks.report import show
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job

MEAN = {"objective": "mean_shift"}
Calls = tuple[np.ndarray, list[dict[str, np.ndarray]]]  # The covers, and the arguments of each `run`.


def weight_jobs() -> Iterator[Job]:
    name = datasets.or_stand_in("numeric", "twonorm")
    data = functools.partial(datasets.load, "numeric", name)
    y = data()[1]
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(y))
    yield Job(f"{name}, weighted", data, {"target": y.max(), "sample_weight": weights})
    name = datasets.or_stand_in("numeric", "ring")
    yield Job(
        f"{name}, mean, length 3", functools.partial(quantity, "numeric", name), MEAN | {"max_length": 3}
    )
    yield Job("20,000 x 12, mean", functools.partial(generated.factors, 20_000, 12), MEAN)
    if "bank-marketing" in datasets.names("large"):
        data = functools.partial(quantity, "large", "bank-marketing", "balance")
        yield Job("bank-marketing, mean of balance, top 10", data, MEAN | {"top_k": 10})


def quantity(folder: str, name: str, column: str | None = None) -> Table:
    """A column, by default the first numeric one, as the outcome."""
    X, _ = datasets.load(folder, name)
    column = column or X.select_dtypes("number").columns[0]
    X = X.dropna(subset=column)
    return X.drop(columns=column), X[column].astype(float)


def _shops() -> Table:
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(0, 260, 5000).astype(str)})
    return X.assign(b=rng.integers(0, 4, 5000), c=rng.integers(0, 3, 5000)), pd.Series(rng.random(5000) < 0.5)


def weights(arena: Arena) -> None:
    plain = Job("a column of 260 values", _shops, {"max_length": 3})
    if arena.wants(plain.title):
        weighted = plain.varied(sample_weight=np.random.default_rng(1).uniform(0.1, 1, 5000))
        without, timing = arena.measure((arena.ours, plain), (arena.ours, weighted))
        most = 30 * max(without.seconds, 0.02)
        line = f"{plain.title}: {timing} with weights, {without} without (target: a proof in {show(most)})"
        arena.report.check(line, timing.run.proved and timing.seconds <= most)
    arena.gain("weights and means", weight_jobs(), 10)


def _problem() -> tuple[np.ndarray, np.ndarray]:
    X, score = generated.factors(20_000, 20)
    return generated.both_sides(X, 15), score.to_numpy() > 0


def _boosting(n_rounds: int, max_length: int) -> Calls:
    """The derivatives of the logistic loss in each round. They are recorded, so both sides get the same."""
    covers, positive = _problem()
    searcher = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=max_length)
    logits, calls = np.zeros(len(positive)), []
    for _ in range(n_rounds):
        p = 1 / (1 + np.exp(-logits))
        g, h = positive - p, p * (1 - p)
        calls.append({"weights": g, "hessians": h})
        rows = covers[searcher.run(**calls[-1]).indices[0]].all(0)
        logits[rows] += g[rows].sum() / (h[rows].sum() + 1) / 2
    return covers, calls


def _drifting(n_rounds: int) -> Calls:
    """Signed weights whose logarithms take a random walk."""
    covers, positive = _problem()
    walks = np.random.default_rng(1).normal(0, 0.05, (n_rounds, len(positive))).cumsum(0)
    return covers, [{"weights": np.where(positive, each, -each)} for each in np.exp(walks)]


def gradient_jobs() -> list[Job]:
    def job(title: str, max_length: int, *call: object) -> Job:
        title = f"Searcher, {title}, length {max_length}"
        return Job(title, functools.partial(*call), {"max_length": max_length}, "searcher")

    return [
        job("20 rounds of gradients", 2, _boosting, 20, 2),
        job("6 rounds of gradients", 3, _boosting, 6, 3),
        job("200 rounds of signed weights", 2, _drifting, 200),
    ]


def gradients(arena: Arena) -> None:
    for job, target in zip(gradient_jobs(), (50, 50, 4), strict=True):
        arena.gain(job.title, [job], target)
