"""Estimate a learner's accuracy by stratified cross-validation, with model size and a confusion matrix.

examples:
  opus evaluate customers.csv --label churned
  opus evaluate customers.csv --learner multitree --folds 5 --n-jobs 2
"""

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from opus._util.progress import count_bar
from opus._util.text import aligned
from opus.cli import arguments, learners, workers
from opus.cli.console import Console

if TYPE_CHECKING:
    import numpy as np

SUMMARY = "cross-validate a learner"
USAGE = "FILE [--label COLUMN] [--learner NAME] [--folds N] [flags]"


class _Problem(NamedTuple):
    learner: learners.Learner
    X: Any
    y: Any
    weights: "np.ndarray | None"
    folds: "np.ndarray"  # each row's fold


class _Fold(NamedTuple):
    predicted: "np.ndarray"
    size: dict[str, int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=arguments.whole(2), default=10, metavar="N", help="(default: 10)")
    arguments.add_columns(parser)
    learners.add_arguments(parser)
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    import numpy as np
    from sklearn.metrics import confusion_matrix

    from opus.cli import dataset
    from opus.data.labels import check_weights, encode_labels

    data = dataset.load(args, console)
    learner = learners.choose(args, data)
    y = learners.labels(data)
    classes, actual = encode_labels(y)
    weights = check_weights(data.weights, len(actual))
    folds = _assign_folds(actual, weights, args.folds, args.random_state)
    with workers.workers(args, console) as n_jobs:
        results = _run_folds(_Problem(learner, data.X, y, weights, folds), args, n_jobs)
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    confusion = np.zeros((args.folds, len(classes), len(classes)))
    for fold, result in enumerate(results):
        rows = folds == fold
        predicted = [code_of[label] for label in result.predicted.tolist()]
        confusion[fold] = confusion_matrix(
            actual[rows],
            predicted,
            labels=range(len(classes)),
            sample_weight=None if weights is None else weights[rows],
        )
    heading = f"{args.folds}-fold cross-validation of {args.learner}{'' if weights is None else ', weighted'}"
    console.result(
        "\n".join([heading, *_summary(confusion, results), "", _matrix(confusion.sum(0), classes)])
    )


def _assign_folds(codes: "np.ndarray", weights: "np.ndarray | None", n_folds: int, seed: int) -> "np.ndarray":
    """Deal the shuffled rows of each class round the folds; a class may be smaller than their number.

    Rows without weight are in no fold.
    """
    import numpy as np

    rows = np.arange(len(codes)) if weights is None else np.flatnonzero(weights)
    if n_folds > len(rows):
        raise ValueError(f"--folds {n_folds} is more than the number of rows, {len(rows):,}")
    rows = np.random.default_rng(seed).permutation(rows)
    folds = np.full(len(codes), -1)
    folds[rows[np.argsort(codes[rows], kind="stable")]] = np.arange(len(rows)) % n_folds
    return folds


def _run_folds(problem: _Problem, args: argparse.Namespace, n_jobs: int) -> list[_Fold]:
    from opus._util.parallel import ordered_map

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


def _run_fold(problem: _Problem, fold: int, stop: object = None) -> _Fold:
    learner, X, y, weights, folds = problem
    train = folds != fold
    model = learner.fit(X[train], y[train], None if weights is None else weights[train])
    return _Fold(model.predict(X[~train]), model._size())


def _summary(confusion: "np.ndarray", results: list[_Fold]) -> list[str]:
    from opus._output.text import show_number, show_share

    correct, totals = confusion.trace(axis1=1, axis2=2), confusion.sum((1, 2))
    spread = (correct / totals).std(ddof=1)
    commonest = confusion.sum((0, 2)).max() / totals.sum()
    sizes = (
        f"{show_number(sum(result.size[name] for result in results) / len(results), 3)} {name}"
        for name in results[0].size
    )
    return [
        f"Accuracy: {show_share(correct.sum() / totals.sum())} "
        f"(standard deviation between folds: {100 * spread:.1f} points)",
        f"Always naming the commonest class: {show_share(commonest)}",
        f"Mean model size: {', '.join(sizes)}",
    ]


def _matrix(confusion: "np.ndarray", classes: "np.ndarray") -> str:
    import numpy as np

    from opus._output.text import show_number, show_share, show_value

    names = [show_value(label) for label in classes]
    headings = names
    if sum(map(len, names)) > 60:  # number the classes, so that the table stays narrow
        headings = [f"({i + 1})" for i in range(len(names))]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    with np.errstate(invalid="ignore"):
        recall, precision = (confusion.diagonal() / confusion.sum(axis) for axis in (1, 0))
    rows = zip(names, confusion, recall, precision, strict=True)
    body = ([name, *map(show_number, row), show_share(r), show_share(p)] for name, row, r, p in rows)
    return "\n".join(aligned([["actual \\ predicted", *headings, "recall", "precision"], *body], left=[0]))
