"""The numeric columns' own values, for thresholds between the table's cuts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opus.conditions import CUTS, Condition
from opus.data.columns import Column
from opus.data.frames import Frame
from opus.data.schema import NumericColumn, Schema
from opus.data.values import sort_key


@dataclass(frozen=True)
class ColumnValues:
    """Reads as a frame does. It is pickled with the columns read, since a worker cannot see the frame."""

    source: Frame | dict[int, Column]
    positions: Sequence[int]

    def read(self, position: int) -> Column:
        return self.source[position] if isinstance(self.source, dict) else self.source.read(position)

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnValues, ({position: self.read(position) for position in self.positions}, self.positions)


def binned_columns(schema: Schema) -> list[int]:
    """The positions of those that have more possible cuts than were tried."""
    return [
        at for at, each in enumerate(schema.columns) if isinstance(each, NumericColumn) and not each.all_cuts
    ]


def with_cuts(schema: Schema, conditions: Iterable[Condition]) -> Schema:
    """The schema with these conditions' thresholds among its cuts."""
    columns = list(schema.columns)
    for condition in conditions:
        column = columns[at := schema.position(condition.column)]
        if condition.operator in CUTS and isinstance(column, NumericColumn) and not column.all_cuts:
            cuts: dict[Any, Any] = {sort_key(cut): cut for cut in (condition.value, *column.cuts)}
            columns[at] = replace(column, cuts=tuple(cuts[key] for key in sorted(cuts)))
    return replace(schema, columns=tuple(columns))
