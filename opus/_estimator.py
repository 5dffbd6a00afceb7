"""What the estimators share: scikit-learn's rules for X, y, weights and column names."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from opus.data.frames import Frame, as_frame
from opus.data.labels import check_weights, encode_labels
from opus.data.values import Name, listing


class TableEstimator(BaseEstimator):
    """Takes any table. A `Frame` is accepted wherever X is, so X is inspected only once."""

    _column_names: tuple[Name, ...]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _remember_columns(self, names: tuple[Name, ...]) -> None:
        """Sets `n_features_in_` and `feature_names_in_`. A loaded model calls it with its schema's names."""
        self._column_names = names
        self.n_features_in_ = len(names)
        if _are_text(names):
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _fit_frame(self, X: Any, y: Any) -> Frame:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        frame = as_frame(X)
        if not frame.n_rows:
            raise ValueError("X has no rows")
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; it was flattened"
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        self._remember_columns(frame.names)
        return frame

    def _predict_frame(self, X: Any, fitted: str | None = None) -> Frame:
        """X under the names of the training columns, for `Schema.encode` or `cover_of`.

        `fitted` names an attribute that only a completed fit sets.
        """
        if not hasattr(self, fitted or "_column_names"):
            check_is_fitted(self, fitted or "_column_names")
        frame = as_frame(X)
        expected, found, kind = self._column_names, frame.names, type(self).__name__
        if found == expected:
            return frame
        if _are_text(expected) and _are_text(found):
            raise ValueError(_name_mismatch(expected, found))
        if len(found) != len(expected):
            raise ValueError(
                f"X has {len(found)} features, but {kind} is expecting {len(expected)} features as input."
            )
        if set(found) == set(expected):
            raise ValueError(_name_mismatch(expected, found))
        if _are_text(expected):
            message = f"X does not have valid feature names, but {kind} was fitted with feature names"
            warnings.warn(message, stacklevel=3)
        elif _are_text(found):
            warnings.warn(f"X has feature names, but {kind} was fitted without feature names", stacklevel=3)
        return replace(frame, names=expected)


class Training(NamedTuple):
    frame: Frame
    labels: np.ndarray  # indices into `classes_`
    weights: np.ndarray | None  # sample times class weights; read-only


class TableClassifier(ClassifierMixin, TableEstimator):
    def _training_data(self, X: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Training:
        """Checks the arguments of `fit`, and sets `classes_` and the attributes about columns."""
        frame = self._fit_frame(X, y)
        classes, labels = class_labels(y, frame.n_rows)
        weights = check_weights(sample_weight, frame.n_rows)
        if class_weight is not None:
            per_row = _class_weights(class_weight, classes, np.bincount(labels, weights))[labels]
            weights = per_row if weights is None else weights * per_row
            if not weights.any():
                raise ValueError("class_weight leaves every row with weight zero")
        self.classes_ = classes
        return Training(frame, labels, weights)


def class_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`encode_labels`, refusing measurements as scikit-learn does."""
    classes, labels = encode_labels(y)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(labels):,}")
    for label in classes.tolist():
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: y looks continuous (it holds {label}), but classes are needed"
            )
    return classes, labels


def _class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be None, "balanced" or a dictionary, not {class_weight!r}')
    known = classes.tolist()
    unknown = [label for label in class_weight if label not in known]
    # A fold may lack a class, so a stray key is a mistake only while some class goes without a weight.
    if unknown and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight names {listing(unknown)}, but the classes are {listing(known)}")
    for label, weight in class_weight.items():
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise ValueError(f"class_weight of {label!r} must be a finite number, at least 0, not {weight!r}")
    return np.array([class_weight.get(label, 1) for label in known], dtype=np.float64)


def _are_text(names: tuple[Name, ...]) -> bool:
    return bool(names) and all(isinstance(name, str) for name in names)


def _name_mismatch(expected: tuple[Name, ...], found: tuple[Name, ...]) -> str:
    """In scikit-learn's words, which callers match on."""
    lines = []
    for title, names in (
        ("unseen at fit time", set(found) - set(expected)),
        ("seen at fit time, yet now missing", set(expected) - set(found)),
    ):
        if names:
            shown = sorted(map(str, names))[:5] + ["..."] * (len(names) > 5)
            lines += [f"Feature names {title}:", *(f"- {name}" for name in shown)]
    lines = lines or ["Feature names must be in the same order as they were in fit."]
    return "\n".join(["The feature names should match those that were passed during fit.", *lines, ""])
