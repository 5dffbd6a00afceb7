"""What the estimators share: scikit-learn's rules for X, y, weights and columns; fitting, display, files."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from opus._inference.groups import find_groups
from opus._learning.stored import StoredEstimator, are_text
from opus._solve.thresholds import DEFAULT_CUTS
from opus.data.frames import as_frame, with_outcome
from opus.data.labels import check_weights, encode_labels, numeric_target
from opus.data.schema import EncodedTable
from opus.data.sources import Frame
from opus.data.table import fit_table
from opus.data.values import TEXTUAL_TYPES, listing
from opus.data.weights import as_counts, counts_and_costs, is_frequency_table, reweighted


class TableEstimator(StoredEstimator):
    """Takes any table. A `Frame` is accepted wherever X is, so X is inspected only once."""

    _fit: Callable[[Any, Any, Any], None]  # (frame, y, sample_weight)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows. y and `sample_weight` may name columns of X."""
        with self._unless_it_fails(), with_outcome(X, y, sample_weight) as (frame, y, sample_weight):
            self._outcome_names = frame.taken
            self._fit(frame, y, sample_weight)
        return self

    @contextmanager
    def _unless_it_fails(self) -> Iterator[None]:
        """Every attribute is put back unless the block replaces `_model`."""
        before = dict(vars(self))
        try:
            self.__dict__.pop("_reading", None)
            self._check_parameters()
            yield
        finally:
            for name in "_groups", "_label":
                self.__dict__.pop(name, None)
            if vars(self).get("_model") is before.get("_model"):
                self.__dict__ = before

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _fit_frame(self, X: Any, y: Any) -> Frame:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        frame = as_frame(X)
        if not frame.n_rows:
            raise ValueError("X has no rows")
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; it was flattened"
            warnings.warn(message, DataConversionWarning, stacklevel=5)
        self._remember_columns(frame.names)
        return frame

    def _predict_frame(self, X: Any) -> Frame:
        """X under the names of the training columns, for `Schema.encode` or `cover_of`."""
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        frame = as_frame(X)
        expected, found = self._column_names, frame.names
        if found == expected:
            return frame
        if frame.source.lazy or tuple(name for name in found if name not in self._outcome_names) == expected:
            return frame.aligned(expected)
        import pandas as pd

        # scikit-learn's own errors and warnings, which callers match on.
        empty = pd.DataFrame(columns=found) if are_text(found) else np.empty((0, len(found)))
        validate_data(self, empty, reset=False, skip_check_array=True)
        if set(found) == set(expected):
            raise ValueError("Feature names must be in the same order as they were in fit.")
        return replace(frame, names=expected)


class Training(NamedTuple):
    table: EncodedTable
    y: np.ndarray  # indices into `classes_`, or a regressor's floats
    weights: np.ndarray | None  # sample times class weights, as numbers of rows of evidence; read-only


class TableModel(TableEstimator):
    """An estimator that predicts and prints. A subclass gives what is only declared here.

    It declares its parameters as a dataclass's fields, whose defaults also serve older pickles.
    """

    _groups: Any = None  # only during `_fit`; after `_training_data`, None or each row's group from 0 up
    _label: str | None = None  # only during `_fit`: the column that y named
    _text: Callable[[], str]
    _html: Callable[[], str]
    _size: Callable[[], dict[str, int]]  # counts by their plural nouns, for `opus evaluate`

    def _validates(self) -> bool:
        """Whether a fit tests or validates on its own rows, and so must notice groups among them."""
        return False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from the rows. A fit that fails leaves the model as it was.

        Weights that are small whole numbers, or the counts of a frequency table, count as so many rows. Of
        any others only the proportions matter. `groups` tells which rows belong to one customer, patient or
        the like; None looks for such groups, and False takes the rows as independent. It may name a column of
        X, as may y and `sample_weight` here and in `score`.
        """
        with self._unless_it_fails():
            self._label = y if isinstance(y, str) else None
            options = {"groups": groups, "progress": getattr(self, "progress", False)}
            with with_outcome(X, y, sample_weight, **options) as (frame, y, sample_weight, self._groups):
                self._outcome_names = frame.taken
                self._fit(frame, y, sample_weight)
        return self

    def __str__(self) -> str:
        return self._text() if hasattr(self, "_model") else repr(self)

    def _repr_html_inner(self) -> str:
        """scikit-learn's `_repr_html_` calls this."""
        return self._html() if hasattr(self, "_model") else super()._repr_html_inner()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        page = {"text/html": self._repr_html_inner()} if get_config()["display"] == "diagram" else {}
        return {"text/plain": str(self), **page}

    def _encode(self, frame: Frame, y: np.ndarray, weights: np.ndarray | None) -> EncodedTable:
        """By the parameters of the same names. Noticed groups and left-out columns get a warning."""
        given = False if self._groups is None and not self._validates() else self._groups
        groups = find_groups(frame, y, given, counted=None if weights is None else weights > 0)
        self._groups = groups and groups.ids
        if groups and groups.note:
            warnings.warn(groups.note, stacklevel=5)
        options = {name: getattr(self, name) for name in ("categorical", "max_bins", "progress")}
        options["max_bins"] = cuts_tried(options["max_bins"])
        ids = [] if groups is None or groups.column is None else [groups.column]
        table = fit_table(frame, weights=weights, exclude=ids, **options)
        for note in table.schema.notes:
            warnings.warn(note, stacklevel=5)
        return table


class TableClassifier(ClassifierMixin, TableModel):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on these rows."""
        from sklearn.metrics import accuracy_score  # slow to load

        with with_outcome(X, y, sample_weight, keep=True) as (frame, y, sample_weight):
            predicted = self.predict(frame)
        if any(type(label).__name__ in TEXTUAL_TYPES for label in self.classes_):  # unknown to the metrics
            y, predicted = (list(map(str, labels)) for labels in (y, predicted))
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Checks and encodes the arguments of `fit`, and sets `classes_` and the attributes about columns."""
        frame = self._fit_frame(X, y)
        self.__dict__["classes_"], labels = class_labels(y, frame.n_rows)
        given = weights = check_weights(sample_weight, frame.n_rows)
        if self.class_weight is not None:
            factors = _class_weights(self.class_weight, self.classes_, np.bincount(labels, given))[labels]
            weights = factors if given is None else given * factors
            if not weights.any():
                raise ValueError("class_weight leaves every row with weight zero")
        table = self._encode(frame, labels, weights)
        counts, costs = counts_and_costs(table, labels, given)
        if self.class_weight is not None:
            costs = factors if costs is None else costs * factors
        return Training(table, labels, counts if costs is None else reweighted(counts, costs))


class TableRegressor(RegressorMixin, TableModel):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on these rows."""
        with with_outcome(X, y, sample_weight, keep=True) as arguments:
            return super().score(*arguments)

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Checks and encodes the arguments of `fit`, and sets the attributes about columns."""
        frame = self._fit_frame(X, y)
        values, weights = numeric_target(y), check_weights(sample_weight, frame.n_rows)
        if len(values) != frame.n_rows:
            raise ValueError(f"X has {frame.n_rows:,} rows, but y has {len(values):,}")
        table = self._encode(frame, values, weights)
        return Training(table, values, as_counts(weights, is_frequency_table(table, values, weights))[0])


def cuts_tried(max_bins: Any) -> Any:
    return DEFAULT_CUTS if isinstance(max_bins, str) and max_bins == "auto" else max_bins


def class_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`encode_labels`, refusing measurements as scikit-learn does."""
    classes, labels = encode_labels(y)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(labels):,}")
    advice = "for a measurement use opus.RuleBoostRegressor or multitree.MultiTreeRegressor"
    for label in classes.tolist():
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(f"Unknown label type: y looks continuous (it holds {label}); {advice}")
    if classes.dtype.kind in "iuf" and (n := len(classes)) > 20:
        are_codes = classes[0] in (0, 1) and int(classes[-1]) - int(classes[0]) == n - 1
        if n_rows < 4 * n or (n > 100 and not are_codes):
            message = f"y holds {n:,} different numbers, and each is taken as a class; {advice}"
            warnings.warn(message, stacklevel=5)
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
