"""A model's error in each row, as an outcome."""

from typing import Any

import numpy as np

from opus._inference.outcome import values_of
from opus._util.checks import check_choice
from opus.data.columns import Column, Quantities
from opus.data.convert import as_column
from opus.data.frames import as_frame, blame
from opus.data.pairing import in_row_order
from opus.data.syntax import Word
from opus.data.values import Name, listing, plain_value, sort_key

METRICS = ("error", "log_loss", "squared_error", "residual", "false_positive", "false_negative")
_SUREST = 1e-15


def row_errors(y: Any, prediction: Any, metric: str, *, target: Any = None) -> np.ndarray:
    """One number per row for `opus.segments` to take as its outcome; NaN where a row does not count.

    Parameters
    ----------
    y : one label or number per row
    prediction : labels, numbers, probabilities of `target`, or the matrix of `predict_proba`
        A probability above 0.5 predicts the class. A matrix has a column for each class: in sorted order,
        or in a data frame under the class's name.
    metric : str
        "error": 1 for a wrong class. "false_positive" and "false_negative": the same, but only rows that are
        not, or that are, of the target class count. "log_loss" needs probabilities. "residual" is y less the
        prediction, and "squared_error" its square.
    target : label
        The positive class: by default True, 1 or the later of two in sorted order, as in scikit-learn.

    The difference of two models' errors shows where one is worse than the other.
    """
    check_choice("metric", metric, METRICS)
    y, prediction = in_row_order({"y": y, "prediction": prediction}).values()
    with blame("y"):
        truth = as_column(y)
    is_matrix = np.ndim(prediction) == 2 and np.shape(prediction)[1] > 1
    names = as_frame(prediction).names if hasattr(prediction, "columns") else ()
    with blame("prediction"):
        guess = np.asarray(prediction, dtype=np.float64) if is_matrix else as_column(prediction)
    if len(guess) != len(truth):
        raise ValueError(f"y has {len(truth):,} rows, but prediction has {len(guess):,}")
    no_guess = np.isnan(guess).any(axis=1) if isinstance(guess, np.ndarray) else guess.missing()
    are_numbers = isinstance(truth, Quantities) and isinstance(guess, Quantities) and target is None
    if metric in ("residual", "squared_error") and are_numbers:
        errors = _numbers(truth, "y") - _numbers(guess, "prediction")
    else:
        errors = _class_errors(truth, guess, metric, target, names)
    return np.where(truth.missing() | no_guess, np.nan, errors**2 if metric == "squared_error" else errors)


def _numbers(column: Any, subject: str) -> np.ndarray:
    with blame(subject):
        found = column.as_quantities()
        if found.dates:
            raise TypeError("expected numbers, not dates")
    return np.where(found.missing(), np.nan, found.values.astype(np.float64))


def _class_errors(
    truth: Column, guess: Column | np.ndarray, metric: str, target: Any, names: tuple[Name, ...]
) -> np.ndarray:
    classes: list[Any] = values_of(truth)
    if any(isinstance(label, float) for label in classes):
        raise ValueError(f'metric="{metric}" needs classes, but y holds {listing(classes)}')
    declared = {level for level in truth.as_categories().levels if level is not None}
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
        guess = guess[:, _columns_of(classes, names)]
        _check_probabilities(guess)
        if metric == "log_loss":
            return -np.log(np.maximum(guess[np.arange(len(guess)), actual], _SUREST))
        predicted, chances = guess.argmax(axis=1), guess[:, positive]
    elif _are_labels(guess, sorted(declared | set(classes), key=sort_key), metric):
        predicted = _indices(guess, classes)
    else:
        chances = _numbers(guess, "prediction")
        if names not in ((), (0,)) and _class_named(names[0], classes) not in (None, positive):
            raise ValueError(
                f"prediction's one column is named {names[0]!r}, but the target is {classes[positive]!r}: "
                "name its class in target="
            )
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


def _class_named(name: Name, classes: list[Any]) -> int | None:
    """Text stands for a number or a boolean too, as in a file's header."""
    label = Word(name).value if isinstance(name, str) and name not in classes else name
    return classes.index(label) if label in classes else None


def _columns_of(classes: list[Any], names: tuple[Name, ...]) -> list[int]:
    """For each class, its column of a matrix of probabilities. `names` is empty for an array."""
    found = [_class_named(name, classes) for name in names]
    in_order = list(range(len(classes)))
    if set(found) == set(in_order):
        return [found.index(index) for index in in_order]
    if names in ((), tuple(in_order)):  # as pandas numbers an array's columns
        return in_order
    raise ValueError(
        f"the columns of prediction are {listing(names)}, but the classes of y are {listing(classes)}: "
        "name each column by its class, or give an array with the classes in that order"
    )


def _are_labels(guess: Column, classes: list[Any], metric: str) -> bool:
    """Whether the prediction names classes, and not their probabilities."""
    needs_chances = metric in ("log_loss", "residual", "squared_error")
    if isinstance(guess, Quantities):
        numbers = guess.tally()[0]
        if needs_chances or (numbers != np.floor(numbers)).any() or any(isinstance(c, str) for c in classes):
            return False
    found = values_of(guess)
    if needs_chances:
        raise ValueError(f'metric="{metric}" needs probabilities, but prediction holds {listing(found)}')
    if not set(found) <= set(classes):
        raise ValueError(
            f"prediction holds {listing(found)}, but the classes of y are {listing(classes)}: use the same "
            "labels in both, or make y categorical with every class that may be predicted"
        )
    return True


def _indices(column: Column, classes: list[Any]) -> np.ndarray:
    found, index = column.as_categories(), {label: i for i, label in enumerate(classes)}
    return found.spread([index.get(level, -1) for level in found.levels], -1, np.intp)


def _check_probabilities(chances: np.ndarray) -> None:
    if (outside := chances[(chances < 0) | (chances > 1)]).size:
        raise ValueError(f"prediction must hold classes or probabilities from 0 to 1, but has {outside[0]:g}")
