"""Score a saved MODEL on a file. Without one, cross-validate a learner, keeping groups of rows together.

For classes it gives the accuracy, AUC, log-loss and a confusion matrix; for a numeric label, R-squared and
the mean error.

examples:
  opus evaluate model.json this-month.csv
  opus evaluate customers.csv --label churned
  opus evaluate customers.csv --learner multitree --folds 5 --n-jobs 2
"""

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from opus._output.text import show_number
from opus._util.parallel import ordered_map
from opus._util.progress import count_bar
from opus.cli import arguments, learners, workers
from opus.cli.console import Console
from opus.data.labels import check_weights, encode_labels, numeric_target

SUMMARY = "score a saved model, or cross-validate a learner"
USAGE = "[MODEL] FILE [--label COLUMN] [--learner NAME] [--folds N] [flags]"


class _CrossValidation(NamedTuple):
    learner: learners.Learner
    X: Any
    y: Any
    classes: np.ndarray | None
    weights: np.ndarray | None
    groups: Any  # each row's group, or False
    folds: np.ndarray  # each row's fold


class _Fold(NamedTuple):
    predicted: np.ndarray  # numbers, or positions among the classes
    probabilities: np.ndarray | None
    size: dict[str, int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=arguments.whole(2), default=10, metavar="N", help="(default: 10)")
    arguments.add_model(parser, nargs="?")
    arguments.add_columns(parser)
    learners.add_arguments(parser)
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:

    from opus.cli import dataset, metrics, scoring

    if args.model is not None:
        scoring.score(args, console)
        return
    data = dataset.load(args, console)
    learner = learners.choose(args, data, console)
    X, groups = learners.groups(args, data, console)
    y = learners.labels(data)
    classes, actual = (None, numeric_target(y)) if data.is_quantity else encode_labels(y)
    weights = check_weights(data.weights, len(actual))
    folds = _assign_folds(actual, weights, groups, args.folds, args.random_state)
    with workers.workers(args, console) as n_jobs:
        results = _run_folds(_CrossValidation(learner, X, y, classes, weights, groups, folds), args, n_jobs)
    rows = np.argsort(folds, kind="stable")[np.count_nonzero(folds < 0) :]
    predicted, probabilities, sizes = zip(*results, strict=True)
    held_out = metrics.HeldOut(
        actual[rows],
        np.concatenate(predicted),
        np.ones(len(rows)) if weights is None else weights[rows],
        folds[rows],
    )
    means = (f"{show_number(np.mean([size[name] for size in sizes]), 3)} {name}" for name in sizes[0])
    size = f"Mean model size: {', '.join(means)}"
    if classes is None:
        lines = [*metrics.of_numbers(held_out), size]
    else:
        figures = metrics.of_classes(held_out, np.concatenate(probabilities))
        lines = [*figures, size, "", *metrics.confusion(held_out, classes)]
    heading = f"{args.folds}-fold cross-validation of {learner.name}{'' if weights is None else ', weighted'}"
    heading += "" if groups is False else ", with whole groups held out"
    console.result("\n".join([heading, *lines]))


def _assign_folds(
    codes: np.ndarray, weights: np.ndarray | None, groups: Any, n_folds: int, seed: int
) -> np.ndarray:
    """Deal the shuffled rows of each class round the folds; a class may be smaller than their number.

    A numeric label is dealt in its order, and groups in that of their mean label.
    Rows without weight are in no fold.
    """
    counted = np.ones(len(codes), bool) if weights is None else weights > 0
    ids = np.arange(len(codes)) if groups is False else groups
    sizes = np.bincount(ids, counted)
    dealt, means = np.flatnonzero(sizes), np.bincount(ids, codes * counted) / np.maximum(sizes, 1)
    if n_folds > len(dealt):
        unit = "rows" if groups is False else "groups"
        raise ValueError(f"--folds {n_folds} is more than the number of {unit}, {len(dealt):,}")
    dealt = np.random.default_rng(seed).permutation(dealt)
    folds = np.full(len(sizes), -1)
    folds[dealt[np.argsort(means[dealt], kind="stable")]] = np.arange(len(dealt)) % n_folds
    return np.where(counted, folds[ids], -1)


def _run_folds(problem: _CrossValidation, args: argparse.Namespace, n_jobs: int) -> list[_Fold]:
    results: list[_Fold] = []
    with count_bar(args.progress, total=args.folds, unit=" folds") as show:

        def collect(result: _Fold) -> None:
            results.append(result)
            show(len(results))

        if n_jobs == 1:
            for fold in range(args.folds):
                collect(_run_fold(problem, fold))
        else:
            with _interruptible(args.scheduler is None):
                ordered_map(_run_fold, problem, range(args.folds), n_jobs, collect)
    return results


@contextmanager
def _interruptible(on_threads: bool) -> Iterator[None]:
    """A fit on a thread cannot see Ctrl-C. Nothing is left to save, so Ctrl-C may simply end the process."""
    if not on_threads or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _size(model: Any) -> dict[str, int]:
    if hasattr(model, "n_leaves_"):
        return {"leaves": model.n_leaves_}
    if hasattr(model, "rule_set_"):
        return {"rules": len(model.rule_set_), "conditions": model.rule_set_.n_conditions}
    return {"nodes": model.n_nodes_, "bytes": model.n_bytes_}


def _run_fold(problem: _CrossValidation, fold: int, stop: object = None) -> _Fold:
    learner, X, y, classes, weights, groups, folds = problem
    train = folds != fold
    groups = groups if groups is False else groups[train]
    model = learner.fit(X[train], y[train], None if weights is None else weights[train], groups)
    if classes is None:
        return _Fold(model.predict(X[~train]), None, _size(model))
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    predicted = np.array([code_of[label] for label in model.predict(X[~train]).tolist()])
    probabilities = np.zeros((len(predicted), len(classes)))  # The training rows may lack a class.
    probabilities[:, [code_of[label] for label in model.classes_.tolist()]] = model.predict_proba(X[~train])
    return _Fold(predicted, probabilities, _size(model))
