"""A model's error in each row, as an outcome."""

from typing import Any

import numpy as np

from opus._util.checks import check_choice
from opus.data.columns import Column, Quantities
from opus.data.convert import as_column
from opus.data.frames import blame
from opus.data.values import listing, plain_value, sort_key

METRICS = ("error", "log_loss", "squared_error", "residual", "false_positive", "false_negative")
_SUREST = 1e-15


def row_errors(y: Any, prediction: Any, metric: str, *, target: Any = None) -> np.ndarray:
    """One number per row for `opus.segments` to take as its outcome; NaN where a row does not count.

    Parameters
    ----------
    y : one label or number per row
    prediction : labels, numbers, probabilities of `target`, or the matrix of `predict_proba`
        A probability above 0.5 predicts the class. A matrix has a column for each class, in sorted order.
    metric : str
        "error": 1 for a wrong class. "false_positive" and "false_negative": the same, but only rows that are
        not, or that are, of the target class count. "log_loss" needs probabilities. "residual" is y less the
        prediction, and "squared_error" its square.
    target : label
        The positive class: by default True, 1 or the later of two in sorted order, as in scikit-learn.

    The difference of two models' errors shows where one is worse than the other.
    """
    check_choice("metric", metric, METRICS)
    with blame("y"):
        truth = as_column(y)
    is_matrix = np.ndim(prediction) == 2 and np.shape(prediction)[1] > 1
    with blame("prediction"):
        guess = np.asarray(prediction, dtype=np.float64) if is_matrix else as_column(prediction)
    if len(guess) != len(truth):
        raise ValueError(f"y has {len(truth):,} rows, but prediction has {len(guess):,}")
    unknown = truth.missing() | (
        np.isnan(guess).any(axis=1) if isinstance(guess, np.ndarray) else guess.missing()
    )
    are_numbers = isinstance(truth, Quantities) and isinstance(guess, Quantities) and target is None
    if metric in ("residual", "squared_error") and are_numbers:
        errors = _numbers(truth, "y") - _numbers(guess, "prediction")
    else:
        errors = _class_errors(truth, guess, metric, target)
    return np.where(unknown, np.nan, errors**2 if metric == "squared_error" else errors)


def _numbers(column: Any, subject: str) -> np.ndarray:
    with blame(subject):
        found = column.as_quantities()
        if found.dates:
            raise TypeError("expected numbers, not dates")
    return np.where(found.missing(), np.nan, found.values.astype(np.float64))


def _class_errors(truth: Column, guess: Column | np.ndarray, metric: str, target: Any) -> np.ndarray:
    classes = sorted(truth.as_categories().occurring() - {None}, key=sort_key)
    if any(isinstance(label, float) for label in classes):
        raise ValueError(f'metric="{metric}" needs classes, but y holds {listing(classes)}')
    is_binary = set(classes) <= {0, 1}
    classes = [0, 1] if is_binary else classes
    if target is not None and plain_value(target) not in classes:
        raise ValueError(f"the target {target!r} does not occur in y: it has {listing(classes)}")
    positive = len(classes) - 1 if target is None else classes.index(plain_value(target))
    actual = _indices(truth, classes)
    chances: np.ndarray | None = None  # that the model gave to the target class
    if isinstance(guess, np.ndarray):
        if guess.shape[1] != len(classes):
            raise ValueError(f"prediction has {guess.shape[1]} columns, but y has {len(classes)} classes")
        _check_probabilities(guess)
        if metric == "log_loss":
            return -np.log(np.maximum(guess[np.arange(len(guess)), actual], _SUREST))
        predicted, chances = guess.argmax(axis=1), guess[:, positive]
    elif _are_labels(guess, classes, metric):
        predicted = _indices(guess, classes)
    else:
        chances = _numbers(guess, "prediction")
        _check_probabilities(chances)
        # -1 stands for every other class.
        predicted, actual = np.where(chances > 0.5, positive, -1), np.where(actual == positive, positive, -1)
    is_about_one = metric != "error" or (not isinstance(guess, np.ndarray) and chances is not None)
    if is_about_one and target is None and len(classes) != 2:
        raise ValueError(f"y has {len(classes):,} classes: choose with target= among {listing(classes)}")
    is_positive = actual == positive
    if metric == "error":
        return (predicted != actual) * 1.0
    if metric in ("false_positive", "false_negative"):
        wrong = (predicted == positive) != is_positive
        return np.where(is_positive == (metric == "false_negative"), wrong, np.nan)
    assert chances is not None
    if metric == "log_loss":
        return -np.log(np.maximum(np.where(is_positive, chances, 1 - chances), _SUREST))
    return is_positive - chances


def _are_labels(guess: Column, classes: list[Any], metric: str) -> bool:
    """Whether the prediction names classes. A class may be predicted that y lacks, but not only such."""
    needs_chances = metric in ("log_loss", "residual", "squared_error")
    if isinstance(guess, Quantities):
        numbers = guess.tally()[0]
        if needs_chances or (numbers != np.floor(numbers)).any() or any(isinstance(c, str) for c in classes):
            return False
    found = sorted(guess.as_categories().occurring() - {None}, key=sort_key)
    if needs_chances:
        raise ValueError(f'metric="{metric}" needs probabilities, but prediction holds {listing(found)}')
    if set(found).isdisjoint(classes):
        raise ValueError(f"prediction holds {listing(found)}, but the classes of y are {listing(classes)}")
    return True


def _indices(column: Column, classes: list[Any]) -> np.ndarray:
    found, index = column.as_categories(), {label: i for i, label in enumerate(classes)}
    return found.spread([index.get(level, -1) for level in found.levels], -1, np.intp)


def _check_probabilities(chances: np.ndarray) -> None:
    if (outside := chances[(chances < 0) | (chances > 1)]).size:
        raise ValueError(f"prediction must hold classes or probabilities from 0 to 1, but has {outside[0]:g}")
