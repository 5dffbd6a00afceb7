"""Fits a schema to training rows and encodes them, one column at a time."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from opus.data.columns import Categories, Quantities
from opus.data.cuts import choose_gaps, write_cuts
from opus.data.frames import Frame, as_frame, blame
from opus.data.identifiers import MANY_VALUES, Identifiers
from opus.data.labels import check_weights
from opus.data.schema import (
    EncodedTable,
    NominalColumn,
    NumericColumn,
    OrderedColumn,
    Schema,
    SchemaColumn,
    TimeColumn,
    code_type,
)
from opus.data.values import Name, clock, plain_name, sort_key

__all__ = ["EncodedTable", "fit_table"]

GLANCE = 3 * MANY_VALUES  # rows that betray most identifiers, before millions of strings are made


def fit_table(
    X: Any, *, categorical: Any = None, max_bins: int | None = 32, weights: Any = None
) -> EncodedTable:
    """`max_bins` counts cuts. Rows of weight zero keep their place but shape nothing."""
    frame = as_frame(X)
    _check_size(frame, max_bins)
    everything = isinstance(categorical, str) and categorical == "all"
    named = set() if everything else {frame.position(plain_name(name)) for name in as_list(categorical)}
    weights = check_weights(weights, frame.n_rows)
    fitter = _ColumnFitter(frame, max_bins, weights)
    columns = []
    for position, name in enumerate(frame.names):
        with blame(f"column {name!r}"):
            columns.append(
                fitter.fit(position, nominal=everything or position in named, keep=position in named)
            )
    return EncodedTable(Schema(tuple(columns), tuple(fitter.notes)), fitter.codes)


class _ColumnFitter:
    """Describes one column at a time and fills in its row of `codes`."""

    def __init__(self, frame: Frame, max_bins: int | None, weights: np.ndarray | None) -> None:
        self.frame = frame
        self.max_bins = None if max_bins is None else int(max_bins)
        self.weights = None if weights is None else _summable(weights)
        # A row counts at least once, or normalised weights would make any text look like an identifier.
        size = frame.n_rows if weights is None else int(np.maximum(weights, weights > 0).sum())
        repeats = weights is not None and (weights == np.floor(weights)).all()
        n_rows = size if weights is None or repeats else int(np.count_nonzero(weights))
        self.identifiers = Identifiers(n_rows, size, len(frame.names))
        self.codes = np.zeros((len(frame.names), frame.n_rows), dtype=np.uint8)
        self.notes: list[str] = []

    def fit(self, position: int, *, nominal: bool, keep: bool) -> SchemaColumn:
        """`keep` spares a column that looks like an identifier."""
        name = self.frame.names[position]
        left_out = NominalColumn(name, (), has_missing=False)
        if not keep and self.frame.n_rows > 10 * GLANCE and self._leaves_out_at_a_glance(position):
            return left_out
        found = self.frame.read(position)
        if isinstance(found, Quantities) and not nominal:
            column = self._describe_numbers(name, found)
        else:
            keep = keep or isinstance(found, Quantities)
            found = found.as_categories()
            column = self._describe_categories(name, found, nominal, keep)
        if column is None:
            return left_out
        if code_type(column).itemsize > self.codes.itemsize:
            self.codes = self.codes.astype(code_type(column))
        column.encode(found, self.codes[position], training=True)
        return column

    def _leaves_out_at_a_glance(self, position: int) -> bool:
        head = self.frame.read(position, GLANCE)
        if not isinstance(head, Categories) or _are_times(values := head.occurring(self.weights)):
            return False
        return self._leaves_out(*self.identifiers.among_categories(self.frame.names[position], values))

    def _leaves_out(self, verdict: bool, note: str | None) -> bool:
        if note is not None:
            self.notes.append(note)
        return verdict

    def _describe_categories(
        self, name: Name, found: Categories, nominal: bool, keep: bool
    ) -> SchemaColumn | None:
        values = found.occurring(self.weights)
        order = None if nominal else found.order()
        if not nominal and order is None and _are_times(values):
            return self._describe_times(name, found)
        if not keep and self._leaves_out(*self.identifiers.among_categories(name, values)):
            return None
        if order is not None and len(order) > MANY_VALUES:
            order = tuple(level for level in order if level in values)
        if order is not None and len(order) > 2 and len(values) > 1:  # two levels have no cut but `=`
            return OrderedColumn.of(name, order, None in values)
        column = NominalColumn(name, tuple(sorted(values - {None}, key=sort_key)), None in values)
        if not nominal:
            self._note_mixture(column)
        return column

    def _describe_times(self, name: Name, found: Categories) -> TimeColumn:
        moments = self._describe_numbers(name, found.as_times(strict=False))
        assert isinstance(moments, NumericColumn)
        return TimeColumn(
            name, tuple(cut.time() for cut in moments.cuts), moments.has_missing, moments.all_cuts
        )

    def _note_mixture(self, column: NominalColumn) -> None:
        """One stray "?" among numbers would otherwise cost a column its cuts unnoticed."""
        if column.values and sort_key(column.values[0])[0] != sort_key(column.values[-1])[0]:
            self.notes.append(
                f"column {column.name!r} is taken as nominal: it mixes values such as "
                f"{column.values[0]!r:.40} and {column.values[-1]!r:.40}"
            )

    def _describe_numbers(self, name: Name, found: Quantities) -> SchemaColumn | None:
        distinct, totals = found.tally()
        if self.weights is None:
            has_missing = int(totals.sum()) < len(found)
        else:
            totals = np.zeros(1 + len(distinct))
            np.add.at(totals, found.bin(distinct, 1, np.empty(len(found), dtype=np.uint32)), self.weights)
            has_missing, totals = bool(totals[0]), totals[1:]
            if not totals.all():
                distinct, totals = distinct[totals > 0], totals[totals > 0]
        if not len(distinct):
            return NominalColumn(name, (), has_missing=True)  # without a value, a dtype means nothing
        if not found.dates and self._leaves_out(*self.identifiers.among_numbers(name, distinct)):
            return None
        cuts = write_cuts(distinct, choose_gaps(totals, self.max_bins), dates=found.dates, utc=found.utc)
        return NumericColumn(name, cuts, has_missing, len(cuts) == len(distinct) - 1, found.dates)


def _are_times(values: set[Any]) -> bool:
    return len(values) > (None in values) and all(
        value is None or clock(value) is not None for value in values
    )


def as_list(names: Any) -> list[Any]:
    """An argument that takes None, one column or several."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str | Integral) else list(names)
    if any(isinstance(name, bool | np.bool_) for name in listed):
        raise TypeError("columns are given by name or position, not as True or False")
    return listed


def _check_size(frame: Frame, max_bins: Any) -> None:
    if max_bins is not None and (not isinstance(max_bins, Integral) or max_bins is True or int(max_bins) < 1):
        raise ValueError(f"max_bins must be a positive integer or None, not {max_bins!r}")
    if not frame.n_rows:
        raise ValueError("X has no rows")
    if frame.n_rows >= 2**31:
        raise ValueError(f"X has {frame.n_rows:,} rows; the limit is {2**31 - 1:,}")
    if not frame.names:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is required."
        )


def _summable(weights: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the weights, whose sums are exact and so ignore the order of rows."""
    exponent = 53 - math.frexp(weights.max())[1] - len(weights).bit_length()
    return np.maximum(np.rint(np.ldexp(weights, exponent)), weights > 0)
