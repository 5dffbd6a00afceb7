"""What was learned about each column from the training rows, and how values become codes.

Code 0 is missing. A nominal value has 1 + its index in `values`, and an unseen one `len(values) + 1`.
A number has 1 + the count of cuts below it, so `x <= cuts[i]` is `1 <= code <= i + 1`.
So have dates, times of day and the levels of an ordered category.
"""

from dataclasses import dataclass, field, replace
from datetime import date, time
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from opus._util.memory import check_fits
from opus.data.columns import Column, quantities
from opus.data.convert import as_column
from opus.data.cuts import thresholds
from opus.data.frames import as_frame, blame
from opus.data.sources import Frame
from opus.data.sparse import SparseCodes, SparseSeries
from opus.data.values import (
    Cut,
    Name,
    Value,
    cut_from_json,
    no_column,
    on_first_day,
    position_named,
    sort_key,
    value_from_json,
    value_to_json,
)


@dataclass(frozen=True)
class NominalColumn:
    name: Name
    values: tuple[Value, ...]  # sorted
    has_missing: bool
    all_values: bool = True  # else training had others, which now share the code of an unseen value
    mixed: bool = False  # training had text beside other values, though `values` may no longer show it

    is_number = False

    def __post_init__(self) -> None:
        is_mixed = len({isinstance(value, str) for value in self.values}) > 1
        object.__setattr__(self, "mixed", self.mixed or is_mixed)

    @property
    def n_codes(self) -> int:
        """Training rows have codes below this; it is itself the code of an unseen value."""
        return len(self.values) + 1

    @property
    def left_out(self) -> bool:
        """An identifier, or a column that a model does not use: never read, and every row has code 0."""
        return not self.values and not self.has_missing

    @cached_property
    def _codes(self) -> dict[Value | None, int]:
        return {value: code for code, value in enumerate((None, *self.values))}

    def encode(self, column: Column, out: np.ndarray, *, training: bool = False) -> None:
        """In training only a row without weight can hold an unseen value; it gets code 0."""
        found = column.as_categories()
        unseen = 0 if training else self.n_codes
        codes = [self._codes.get(level, unseen) for level in found.levels]
        if self.n_codes in codes:
            self._check_type(found.levels)
        found.spread(codes, 0, out.dtype, out)

    def _check_type(self, levels: list[Value | None]) -> None:
        """Text never equals a number, so every row would count as unseen."""
        present = [level for level in levels if level is not None]
        if self.mixed or not self.values:
            return
        if all(isinstance(level, str) != isinstance(self.values[0], str) for level in present):
            raise TypeError(
                f"it held values such as {self.values[0]!r} in training and now holds {present[0]!r}: "
                "convert it to the type that it had"
            )


@dataclass(frozen=True)
class NumericColumn:
    name: Name
    cuts: tuple[Cut, ...]  # ascending; numbers, or dates
    has_missing: bool
    all_cuts: bool  # no possible cut was left out
    dates: bool = False
    _thresholds: dict[np.dtype, tuple[np.ndarray, int]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    left_out = False

    @property
    def n_codes(self) -> int:
        return len(self.cuts) + 2

    @property
    def is_number(self) -> bool:
        """Whether its values and cuts can be added and multiplied."""
        return type(self) is NumericColumn and not self.dates

    def encode(self, column: Column, out: np.ndarray, *, training: bool = False) -> None:
        found = quantities(column, dates=self.dates)
        dtype = found.values.dtype
        if dtype not in self._thresholds:
            self._thresholds[dtype] = thresholds(self.cuts, dtype)
        found.bin(*self._thresholds[dtype], out)


@dataclass(frozen=True)
class TimeColumn(NumericColumn):
    """Times of day, from midnight to midnight. Its cuts are `datetime.time` objects."""

    @cached_property
    def _moments(self) -> NumericColumn:
        return NumericColumn(self.name, tuple(map(on_first_day, self.cuts)), True, True, dates=True)

    def encode(self, column: Column, out: np.ndarray, *, training: bool = False) -> None:
        self._moments.encode(column.as_categories().as_times(strict=not training), out)


@dataclass(frozen=True)
class OrderedColumn(NumericColumn):
    """An ordered category. Each level has a code of its own, so `=` holds on codes as well as cuts do.

    A value outside the order has the code `n_codes`, which is on neither side of any cut.
    """

    values: tuple[Value, ...] = ()  # in their order

    @classmethod
    def of(cls, name: Name, values: tuple[Value, ...], has_missing: bool) -> "OrderedColumn":
        return cls(name, values[:-1], has_missing, all_cuts=True, values=values)

    @cached_property
    def _codes(self) -> dict[Value | None, int]:
        return {value: code for code, value in enumerate((None, *self.values))}

    def encode(self, column: Column, out: np.ndarray, *, training: bool = False) -> None:
        NominalColumn(self.name, self.values, self.has_missing).encode(column, out, training=training)


SchemaColumn = NominalColumn | NumericColumn


@dataclass(frozen=True)
class Schema:
    columns: tuple[SchemaColumn, ...]
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[Name, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def dtype(self) -> np.dtype:
        return np.result_type(np.uint8, *{code_type(column) for column in self.columns})

    def position(self, name: Any) -> int:
        """Where a column is, given its name or its position."""
        if name in self.names:
            return self.names.index(name)
        if isinstance(name, int | np.integer) and 0 <= name < len(self.columns):
            return int(name)
        if (printed := position_named(name)) in self.names:
            return self.names.index(printed)
        raise no_column(name, self.names)

    def encode(self, X: Any) -> "EncodedTable":
        """Columns are matched by name if both sides have names, else by position."""
        frame = as_frame(X).aligned(self.names)
        if frame.source.sparse:
            columns = (self._encode_column(frame, position) for position in range(len(self.columns)))
            return EncodedTable(self, sparse=SparseCodes.of(frame.n_rows, columns))
        if frame.source.lazy:
            _check_dense(frame.n_rows, self)
        codes = np.zeros((len(self.columns), frame.n_rows), dtype=self.dtype)
        used = [position for position, column in enumerate(self.columns) if not column.left_out]
        for position, encoded in zip(used, frame.each(self._encode_column, used), strict=True):
            codes[position] = encoded
        return EncodedTable(self, codes)

    def _encode_column(self, frame: Frame, position: int) -> np.ndarray | SparseSeries:
        column = self.columns[position]
        if column.left_out:
            return no_codes(frame.n_rows)
        with blame(f"column {column.name!r}"):
            series = frame.series(position)
            found = as_column(series.values if isinstance(series, SparseSeries) else series)
            codes = np.empty(len(found), self.dtype)
            column.encode(found, codes)
        return replace(series, values=codes) if isinstance(series, SparseSeries) else codes

    def to_dict(self) -> dict[str, Any]:
        return {"columns": [_column_to_dict(column) for column in self.columns], "notes": list(self.notes)}

    @classmethod
    def from_dict(cls, fields: Any) -> "Schema":
        match fields:
            case {"columns": list(columns), "notes": list(notes)} if all(type(note) is str for note in notes):
                schema = cls(tuple(_column_from_dict(*item) for item in enumerate(columns)), tuple(notes))
            case _:
                raise ValueError("a schema needs a list of columns and a list of notes")
        if not columns or len(set(schema.names)) < len(columns):
            raise ValueError("a schema needs at least one column, and no two of the same name")
        return schema


class CodeRange(NamedTuple):
    """The codes from `low` to `high` of the column at this position; with `negate`, all its others."""

    column: int
    low: int
    high: int
    negate: bool = False

    def holds(self, codes: np.ndarray) -> np.ndarray:
        return ((self.low <= codes) & (codes <= self.high)) != self.negate


class CodeSet(NamedTuple):
    """These codes of the column at this position; with `negate`, all its others."""

    column: int
    codes: tuple[int, ...]
    negate: bool = False

    def holds(self, codes: np.ndarray) -> np.ndarray:
        return np.isin(codes, self.codes, invert=self.negate)


class EncodedTable:
    """The codes of a table's rows: dense, or else `sparse`."""

    def __init__(
        self, schema: Schema, codes: np.ndarray | None = None, sparse: SparseCodes | None = None
    ) -> None:
        self.schema, self.sparse = schema, sparse
        if codes is not None:
            self.codes = codes

    @cached_property
    def codes(self) -> np.ndarray:
        """(n_columns, n_rows), C-contiguous, of `schema.dtype`. This makes a sparse table dense."""
        _check_dense(self.n_rows, self.schema)
        codes = np.empty((len(self.schema.columns), self.n_rows), self.schema.dtype)
        for position in range(len(codes)):
            codes[position] = self.column(position)
        return codes

    @property
    def n_rows(self) -> int:
        return self.codes.shape[1] if self.sparse is None else self.sparse.n_rows

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes if self.sparse is None else sum(array.nbytes for array in self.sparse[1:])

    def column(self, position: int) -> np.ndarray:
        """One column's codes, contiguous. Never write to them."""
        return self.codes[position] if self.sparse is None else self.sparse.column(position)

    def row_order(self, last_key: np.ndarray | None = None) -> np.ndarray:
        """The rows sorted by their codes, as by `np.lexsort([*codes, last_key])`."""
        keys = list(self.codes) if self.sparse is None else [self.sparse.ranks()]
        return np.lexsort(keys if last_key is None else [*keys, last_key])

    def for_trees(self) -> np.ndarray:
        """The codes, with a value outside an ordered column's order as missing: a cut has no third side."""
        codes = self.codes
        for index, column in enumerate(self.schema.columns):
            if isinstance(column, OrderedColumn) and (outside := codes[index] == column.n_codes).any():
                codes = codes.copy() if codes is self.codes else codes
                codes[index, outside] = 0
        return codes

    def cover(self, codes: CodeRange | CodeSet) -> np.ndarray:
        return codes.holds(self.column(codes.column))


def no_codes(n_rows: int) -> SparseSeries:
    """Those of a column that is left out."""
    return SparseSeries(n_rows, np.empty(0, np.int32), np.zeros(1, np.uint8))


def name_only(column: SchemaColumn) -> NominalColumn:
    return NominalColumn(column.name, (), has_missing=False)


def _check_dense(n_rows: int, schema: Schema) -> None:
    subject = f"the dense codes of {n_rows:,} rows of {len(schema.columns):,} columns"
    check_fits(n_rows * len(schema.columns) * schema.dtype.itemsize, None, subject, "use fewer at a time")


def code_type(column: SchemaColumn) -> np.dtype:
    """The smallest unsigned type that holds the column's codes, that of an unseen value included."""
    return np.min_scalar_type(column.n_codes - (not isinstance(column, NominalColumn | OrderedColumn)))


def _column_to_dict(column: SchemaColumn) -> dict[str, Any]:
    shared = {"name": column.name, "has_missing": column.has_missing}
    if isinstance(column, NominalColumn | OrderedColumn):
        if isinstance(column, NominalColumn) and not column.all_values:
            shared |= {"all_values": False, "mixed": column.mixed}
        kind = "nominal" if isinstance(column, NominalColumn) else "ordered"
        return {**shared, "type": kind, "values": [value_to_json(value) for value in column.values]}
    cuts = [value_to_json(cut) for cut in column.cuts]
    return {
        **shared,
        "type": "time" if isinstance(column, TimeColumn) else "date" if column.dates else "numeric",
        "cuts": cuts,
        "all_cuts": column.all_cuts,
    }


def _column_from_dict(position: int, fields: Any) -> SchemaColumn:
    with blame(f"column {position} of the schema"):
        match fields:
            case {"name": str() | int() as name, "has_missing": bool(has_missing)} if type(name) is not bool:
                pass
            case _:
                raise ValueError("it needs a name and has_missing")
        match fields:
            case {"type": "nominal", "values": list(values)}:
                flags = fields.get("all_values") is not False, fields.get("mixed") is True
                return NominalColumn(name, _ascending(values), has_missing, *flags)
            case {"type": "ordered", "values": list(items)}:
                levels = tuple(map(value_from_json, items))
                if len(set(levels)) < max(len(levels), 2):
                    raise ValueError("its values must be two or more, and distinct")
                return OrderedColumn.of(name, levels, has_missing)
            case {"type": "time", "cuts": list(items), "all_cuts": bool(all_cuts)}:
                times = tuple(map(cut_from_json, items))
                if not all(isinstance(cut, time) for cut in times) or list(times) != sorted(set(times)):
                    raise ValueError("its cuts must be times of day, distinct and in ascending order")
                return TimeColumn(name, times, has_missing, all_cuts)
            case {"type": "numeric" | "date" as kind, "cuts": list(items), "all_cuts": bool(all_cuts)}:
                cuts, dates = _ascending(items), kind == "date"
                if not all(isinstance(cut, date) if dates else _is_finite(cut) for cut in cuts):
                    raise ValueError(f"its cuts must be {'dates' if dates else 'finite numbers'}")
                return NumericColumn(name, cuts, has_missing, all_cuts, dates)
        raise ValueError(
            "it must be nominal or ordered with values, or numeric, date or time with cuts and all_cuts"
        )


def _is_finite(cut: Any) -> bool:
    return type(cut) in (int, float) and abs(cut) <= float(np.finfo(np.float64).max)


def _ascending(items: list[Any]) -> tuple[Any, ...]:
    values = tuple(value_from_json(item) for item in items)
    if any(first >= second for first, second in pairwise(map(sort_key, values))):
        raise ValueError("its values or cuts must be distinct and in ascending order")
    return values
