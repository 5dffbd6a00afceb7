"""What users run most: the default search for ten rules, from a DataFrame."""

import functools

import numpy as np

import opus
from benchmarks import datasets
from benchmarks.report import Report, fastest, require_close, show

CLASSES = {"adult": ">50K", "bank-marketing": "yes", "letter": "H", "shuttle": "High"}
QUANTITIES = [("adult", "hours-per-week"), ("bank-marketing", "age"), ("bank-marketing", "balance")]


def _measure(report: Report, work: str, X, y, recount, **options) -> None:
    search = functools.partial(opus.search, X, y, top_k=10, time_limit=60, progress=False, **options)
    [(seconds, result)] = fastest(search, repeats=3)
    require_close(
        work, [rule.value for rule in result.rules], [recount(rule.covers(X)) for rule in result.rules]
    )
    details = f"{show(result.stats.seconds)} of search, {result.stats.states:,} states"
    report.check(
        f"{work}: {show(seconds)} ({details}; target: a proof in 1 s)", result.optimal and seconds <= 1
    )


def _wracc(positive: np.ndarray, weights: np.ndarray, cover: np.ndarray) -> float:
    return weights[cover] @ (positive[cover] - np.average(positive, weights=weights)) / weights.sum()


def _mean_shift(y: np.ndarray, cover: np.ndarray) -> float:
    return cover.sum() ** 0.5 * (y[cover].mean() - y.mean())


def run(report: Report) -> None:
    for name, target in CLASSES.items():
        X, y = datasets.load("large", name)
        wracc = functools.partial(_wracc, (y == target).to_numpy(float))
        _measure(report, f"{name} {target}", X, y, functools.partial(wracc, np.ones(len(y))), target=target)
        w = np.random.default_rng(0).lognormal(0, 0.5, len(y))
        _measure(
            report,
            f"{name} {target}, weighted",
            X,
            y,
            functools.partial(wracc, w),
            target=target,
            sample_weight=w,
        )
    for name, column in QUANTITIES:
        X, _ = datasets.load("large", name)
        y = X.pop(column).to_numpy(float)
        _measure(
            report,
            f"{name}, mean of {column}",
            X,
            y,
            functools.partial(_mean_shift, y),
            objective="mean_shift",
        )
