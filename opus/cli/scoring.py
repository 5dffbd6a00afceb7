"""`opus evaluate MODEL FILE`: the figures of a saved model on the rows of a file."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import opus
from opus._rule_sets.figures import other_than
from opus._rule_sets.model import positions
from opus._util.text import counted
from opus.cli import arguments, learners, metrics
from opus.cli.console import Console
from opus.cli.dataset import group_column, labelled_rows, one_column
from opus.cli.predictor import Predictor, kind_of
from opus.data.labels import check_weights, numeric_target
from opus.data.schema import NominalColumn
from opus.data.values import plain_value
from opus.readers import read_whole
from opus.readers.options import ReadOptions

_FOR_LEARNING = ("folds", "learner", "published", "set", "exclude", "categorical", "numeric", "scheduler")


def score(args: argparse.Namespace, console: Console) -> None:
    for name, value in vars(args).items():
        is_learners = name in learners.PARAMETERS
        if is_learners or (name in _FOR_LEARNING and value != args.parser.get_default(name)):
            raise ValueError(f"{arguments.flag(name)} is for cross-validation, not for a saved model")
    predictor = Predictor(args.model)
    if isinstance(predictor.saved, opus.Changes):
        raise ValueError(f"{args.model} explains one change and has no score; run opus changes on the file")
    is_segments = isinstance(predictor.saved, opus.Segments)
    text = _of_segments(predictor, args) if is_segments else _of_model(predictor, args, console)
    for note in predictor.notes():
        console.note(note)
    console.result(text)


def _of_segments(predictor: Predictor, args: argparse.Namespace) -> str:
    """They know their own outcome, weights and groups, so all columns are read."""
    missing = [*args.missing, *map(str, predictor.reading.get("missing", []))]
    texts = [name for name, kind in predictor.kinds.items() if kind == "text"]
    flags: dict[str, Any] = arguments.reading_flags(args) | {"missing": missing}
    frame, found = read_whole(args.file, ReadOptions(**flags, categorical=texts, usual=predictor.reading))
    frame.attrs = found
    for name, column in predictor.table(frame).items():
        frame[name] = column
    label = args.label and one_column(list(frame), args.label, "--label")
    weights = args.weights and one_column(list(frame), args.weights, "--weights")
    return str(predictor.saved.evaluate(frame, label, weights, group_column(list(frame), args.groups)))


def _of_model(predictor: Predictor, args: argparse.Namespace, console: Console) -> str:
    X, y, weights = _rows(predictor, args, console)
    lines = [f"{args.model} on {counted(len(y), 'row')}{'' if weights is None else ', weighted'}"]
    rules = []
    if isinstance(predictor.saved, opus.SearchResult):
        return str(predictor.saved.evaluate(X, y, weights))
    if predictor.rule_set is not None:
        # This also names the other class of a text that gives only one.
        predictor.model = predictor.rule_set.evaluate(X, y, weights)
        predictor.classes, rules = predictor.model.classes, ["", str(predictor.model)]
    classes, weights = predictor.classes, np.ones(len(y)) if weights is None else weights
    predicted, shares = predictor.predictions(X, with_probabilities=predictor.has_probabilities)
    if classes is None:
        lines += metrics.of_numbers(metrics.HeldOut(numeric_target(y), predicted, weights))
    else:
        for label in classes if len(classes) == 2 else ():
            if other_than(label) in classes.tolist():
                y = y.where(y == label, other_than(label))
        rows = metrics.HeldOut(positions(y, classes), positions(predicted, classes), weights)
        if predictor.rule_set is not None and predictor.model.combine == "any" and predictor.model.rules:
            lines.append(metrics.of_alerts(rows, predictor.model.labels[0]))
        lines += [*metrics.of_classes(rows, shares), "", *metrics.confusion(rows, classes)]
    return "\n".join(lines + rules)


def _rows(predictor: Predictor, args: argparse.Namespace, console: Console) -> tuple[Any, pd.Series, Any]:
    """X, y and the weights."""
    typed = args.label or getattr(predictor.model, "outcome", None) or predictor.reading.get("label")
    if typed is None:
        raise ValueError(f"{args.model} does not say which column it predicts; name that with --label")
    label, weights = (int(name) if str(name).isdecimal() else name for name in (typed, args.weights))
    label = label if args.label else typed
    classes: Any = () if predictor.classes is None else tuple(map(plain_value, predictor.classes))
    outcome = NominalColumn(label, classes, has_missing=False, all_values=False)
    kinds = {label: kind_of(outcome) if classes else "number"}
    parts = []
    for chunk in predictor.chunks(args, kinds if weights is None else kinds | {weights: "number"}):
        part = predictor.table(chunk)
        part[label] = predictor.values(outcome, chunk) if classes else chunk[label]
        if weights is not None:
            part[weights] = chunk[weights]
        parts.append(part)
    if not sum(map(len, parts)):
        raise ValueError(f"{args.file}: there are no rows")
    whole = pd.concat(parts, ignore_index=True)
    frame, y = labelled_rows(whole, label, drop=args.drop_unlabelled, keep=False)
    if len(frame) < len(whole):
        console.note(f"left out {counted(len(whole) - len(frame), 'row')} without a label")
    X = frame[list(predictor.table(chunk[:0]))]
    return X, y, None if weights is None else check_weights(frame[weights], len(y))
