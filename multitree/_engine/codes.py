"""Moves a structure between the schema on which it grows and the smaller one that it predicts with."""

from dataclasses import replace

import numpy as np

from multitree._structure import Structure
from opus.data.columns import Column
from opus.data.convert import as_column
from opus.data.frames import blame
from opus.data.schema import NominalColumn, OrderedColumn, Schema, SchemaColumn, name_only
from opus.data.sources import Frame
from opus.data.sparse import SparseSeries
from opus.data.values import sort_key


def reduce(structure: Structure, schema: Schema) -> Schema:
    """A schema of only the values and cuts that the splits name. The structure is recoded to it in place."""
    starts = _starts(schema)
    named = structure.codes_named(starts)
    reduced = Schema(tuple(map(_reduced, schema.columns, np.split(named, starts[1:-1]))))
    recode(structure, schema, reduced)
    return reduced


def widened(schema: Schema, frame: Frame) -> Schema:
    """With the table's other values, in the nominal columns that lost some to `reduce`."""
    columns = list(schema.columns)
    for position, column in enumerate(columns):
        if isinstance(column, NominalColumn) and not column.all_values:
            with blame(f"column {column.name!r}"):
                found = whole_column(frame, position).as_categories().occurring()
            values = sorted({*column.values, *found} - {None}, key=sort_key)
            columns[position] = replace(column, values=tuple(values))
    return Schema(tuple(columns))


def whole_column(frame: Frame, position: int) -> Column:
    """A value for each row, of a sparse table too."""
    series = frame.series(position)
    return as_column(np.asarray(series) if isinstance(series, SparseSeries) else series)


def recode(structure: Structure, old: Schema, new: Schema) -> None:
    """In place. The new schema must have every value and cut that the splits name."""
    starts = _starts(old)
    codes = np.zeros(starts[-1], np.int32)
    for start, before, after in zip(starts[:-1], old.columns, new.columns, strict=True):
        code_of = {label: code for code, label in enumerate(_labels(after), 1)}
        found = [code_of.get(label, 0) for label in _labels(before)]
        codes[start + 1 : start + 1 + len(found)] = found
    nominal = np.array([isinstance(column, NominalColumn) for column in old.columns], np.uint8)
    structure.recode(starts, codes, nominal)


def _starts(schema: Schema) -> np.ndarray:
    return np.cumsum([0, *(column.n_codes for column in schema.columns)], dtype=np.int64)


def _labels(column: SchemaColumn) -> tuple[object, ...]:
    """What a split means by each code from 1 up."""
    return column.values if isinstance(column, NominalColumn) else column.cuts


def _reduced(column: SchemaColumn, named: np.ndarray) -> SchemaColumn:
    if not named.any():
        return name_only(column)
    if isinstance(column, OrderedColumn):  # a cut needs the levels on both of its sides
        return column
    kept = np.flatnonzero(named[1:]).tolist()
    if len(kept) == len(_labels(column)):
        return column
    if isinstance(column, NominalColumn):
        return replace(column, values=tuple(column.values[i] for i in kept), all_values=False)
    return replace(column, cuts=tuple(column.cuts[i] for i in kept), all_cuts=False)
