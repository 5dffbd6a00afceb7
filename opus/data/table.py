"""Fits a schema to training rows and encodes them, one column at a time."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from opus._util.progress import count_bar
from opus.data.columns import Categories, Column, Quantities
from opus.data.convert import as_column
from opus.data.cuts import write_cuts
from opus.data.frames import as_frame, blame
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
    no_codes,
)
from opus.data.sources import Frame
from opus.data.sparse import SparseCodes, SparseSeries
from opus.data.tallies import full_tally, quick_tally
from opus.data.values import Name, clock, sort_key

GLANCE = 3 * MANY_VALUES  # rows that betray most identifiers, before millions of strings are made


def fit_table(
    X: Any,
    *,
    categorical: Any = None,
    max_bins: int | None = 32,
    weights: Any = None,
    exclude: Any = (),
    memory_limit: float | None = None,
    progress: bool | None = False,
    n_jobs: int | None = 1,
) -> EncodedTable:
    """`max_bins` counts cuts. Rows of weight zero keep their place but shape nothing.

    Excluded columns keep theirs too, unread. `memory_limit` applies to a table that is not in memory.
    """
    frame = as_frame(X)
    _check_size(frame, max_bins)
    excluded = frame.positions(exclude)
    used = [position for position in range(len(frame.names)) if position not in excluded]
    frame.check_memory(len(used), memory_limit)
    fitter = _Fitter(frame, categorical, max_bins, check_weights(weights, frame.n_rows))
    columns: list[SchemaColumn] = [NominalColumn(name, (), has_missing=False) for name in frame.names]
    notes: list[str] = []

    def encoded() -> Iterator[tuple[int, Any]]:
        with count_bar(progress, total=len(used), desc="encoding", unit="column") as show:
            for done, (column, said, codes) in enumerate(frame.each(fitter.fit, used, n_jobs)):
                notes.extend(said)
                if column is not None:
                    columns[used[done]] = column
                    yield used[done], codes
                show(done + 1)

    if frame.source.sparse:
        found, absent = dict(encoded()), no_codes(frame.n_rows)
        sparse = SparseCodes.of(frame.n_rows, (found.pop(at, absent) for at in range(len(columns))))
        return EncodedTable(Schema(tuple(columns), tuple(notes)), sparse=sparse)
    dense = np.zeros((len(columns), frame.n_rows), dtype=np.uint8)
    for position, codes in encoded():
        if codes.itemsize > dense.itemsize:
            frame.check_memory(len(used), memory_limit, codes.itemsize)
            narrow, dense = dense, np.zeros(dense.shape, codes.dtype)
            dense[:position] = narrow[:position]  # pages that were never written take no memory
            del narrow
        dense[position] = codes
    return EncodedTable(Schema(tuple(columns), tuple(notes)), dense)


class _Fitter:
    """It holds no column, so it can go to the workers that do."""

    def __init__(self, frame: Frame, categorical: Any, max_bins: Any, weights: np.ndarray | None) -> None:
        self.everything = isinstance(categorical, str) and categorical == "all"
        self.named = set() if self.everything else frame.positions(categorical)
        self.max_bins = None if max_bins is None else int(max_bins)
        self.weights = None if weights is None else _summable(weights)
        self.total = frame.n_rows if self.weights is None else self.weights.sum()
        # A row counts at least once, or normalised weights would make any text look like an identifier.
        size = frame.n_rows if weights is None else int(np.maximum(weights, weights > 0).sum())
        repeats = weights is not None and (weights == np.floor(weights)).all()
        n_rows = size if weights is None or repeats else int(np.count_nonzero(weights))
        self.identifiers = Identifiers(n_rows, size, len(frame.names))
        self.notes: list[str] = []

    def fit(self, frame: Frame, position: int) -> tuple[SchemaColumn | None, list[str], Any]:
        """The column, or None if it is left out; notes on it; and its codes."""
        own = copy(self)  # for the column's notes and, if it is sparse, its weights
        own.notes = []
        with blame(f"column {frame.names[position]!r}"):
            column, codes = own._fit(frame, position)
        return column, own.notes, codes

    def _fit(self, frame: Frame, position: int) -> tuple[SchemaColumn | None, Any]:
        name, keep = frame.names[position], position in self.named  # `keep` spares an identifier
        is_long = frame.n_rows > 10 * GLANCE and not frame.source.sparse
        if is_long and not keep and self._leaves_out_at_a_glance(name, frame.read(position, GLANCE)):
            return None, None
        series = frame.series(position)
        if is_sparse := isinstance(series, SparseSeries):
            # One row stands for all that are not stored, and has their weight.
            stored = np.ones(len(series.rows)) if self.weights is None else self.weights[series.rows]
            self.weights = np.append(stored, self.total - stored.sum())
        found, nominal = as_column(series.values if is_sparse else series), self.everything or keep
        if isinstance(found, Quantities) and not nominal:
            column = self._describe_numbers(name, found)
        else:
            keep = keep or isinstance(found, Quantities)
            found = found.as_categories()
            column = self._describe_categories(name, found, nominal, keep)
        if column is None:
            return None, None
        codes = np.empty(len(found), code_type(column))
        column.encode(found, codes, training=True)
        return column, replace(series, values=codes) if is_sparse else codes

    def _leaves_out_at_a_glance(self, name: Name, head: Column) -> bool:
        if not isinstance(head, Categories) or _are_times(values := head.occurring(self.weights)):
            return False
        return self._leaves_out(*self.identifiers.among_categories(name, values))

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
        # Whether cuts of dates show a time, and whether whole numbers are an identifier, rests on all values.
        tally = (full_tally if found.dates else quick_tally)(found, self.weights, self.max_bins)
        may_identify = 2 * tally.most_distinct > self.identifiers.n_rows and _are_whole(tally.distinct)
        if may_identify and tally.most_distinct > len(tally.distinct):
            tally = full_tally(found, self.weights, self.max_bins)
        distinct, gaps, has_missing, _ = tally
        if not len(distinct):
            return NominalColumn(name, (), has_missing=True)  # without a value, a dtype means nothing
        if (
            may_identify
            and not found.dates
            and self._leaves_out(*self.identifiers.among_numbers(name, distinct))
        ):
            return None
        cuts = write_cuts(distinct, gaps, dates=found.dates, utc=found.utc)
        return NumericColumn(name, cuts, has_missing, len(cuts) == len(distinct) - 1, found.dates)


def _are_whole(numbers: np.ndarray) -> bool:
    """The first few settle it for most measurements."""
    return numbers.dtype.kind != "f" or all((np.floor(some) == some).all() for some in (numbers[:8], numbers))


def _are_times(values: set[Any]) -> bool:
    return len(values) > (None in values) and all(
        value is None or clock(value) is not None for value in values
    )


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
