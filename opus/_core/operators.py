"""The operators of a search of a table: every condition worth trying, as a range of one column's codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from opus._util.checks import check_choice
from opus.conditions import Condition, condition_of
from opus.data.schema import (
    CodeRange,
    EncodedTable,
    NominalColumn,
    NumericColumn,
    OrderedColumn,
    Schema,
    SchemaColumn,
)
from opus.data.sources import as_list

KINDS = ("all", "equal", "not_equal")


@dataclass(frozen=True, eq=False)
class Operators:
    """Condition i holds iff `(low[i] <= code <= high[i]) != negate[i]` for the code in `column[i]`.

    Consecutive conditions share a `group` iff a rule can use only one of them.
    """

    schema: Schema
    column: np.ndarray  # int32, as are the next three
    low: np.ndarray
    high: np.ndarray
    group: np.ndarray
    negate: np.ndarray  # uint8

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, index: int) -> Condition:
        return condition_of(self.codes(index), self.schema)

    def codes(self, index: int) -> CodeRange:
        column, low, high = (int(array[index]) for array in (self.column, self.low, self.high))
        return CodeRange(column, low, high, bool(self.negate[index]))


def candidates(
    table: EncodedTable,
    kinds: str = "all",
    *,
    exclude: Any = (),
    directions: Mapping[Any, str] | None = None,
    twins: bool = False,
) -> Operators:
    """Every condition worth trying, column by column.

    A nominal column gives its `=` conditions, then its `!=`, each by value with missing last. A numeric one
    gives its `<=` cuts, then its `>` cuts, each loosest first, then its tests for missing. With two values
    each `!=` is the twin of an `=`, and `kinds="all"` leaves it out unless `twins` is set.
    """
    check_choice("conditions", kinds, KINDS)
    schema = table.schema
    excluded = {schema.position(name) for name in as_list(exclude)}
    sides = _check_directions(directions or {}, schema)
    blocks: list[tuple[int, Block]] = []
    for index, column in enumerate(schema.columns):
        if index in excluded:
            continue
        if isinstance(column, NominalColumn):
            blocks += [(index, block) for block in _nominal_blocks(column, kinds, twins)]
        elif isinstance(column, OrderedColumn) and index not in sides:
            blocks += [(index, block) for block in _ordered_blocks(column, kinds, twins)]
        else:
            blocks += [(index, block) for block in _numeric_blocks(column, sides.get(index))]
    return _join(schema, [(index, block) for index, block in blocks if len(block[0])])


Block = tuple[np.ndarray, np.ndarray, bool, bool]  # low, high, negated, all in one group


def _check_directions(directions: Mapping[Any, str], schema: Schema) -> dict[int, str]:
    if not isinstance(directions, Mapping):
        raise TypeError(f'directions must map columns to "<=" or ">", but is {directions!r}')
    for name, side in directions.items():
        if side not in ("<=", ">"):
            raise ValueError(f'the direction of column {name!r} must be "<=" or ">", not {side!r}')
        column = schema.columns[schema.position(name)]
        if isinstance(column, NominalColumn) and column.values:
            raise ValueError(f"column {name!r} is nominal, so it has no direction")
    return {schema.position(name): side for name, side in directions.items()}


def _nominal_blocks(column: SchemaColumn, kinds: str, twins: bool) -> list[Block]:
    codes = np.arange(1, column.n_codes + column.has_missing) % column.n_codes
    blocks = [] if kinds == "not_equal" else [(codes, codes, False, True)]
    if kinds == "not_equal" or (kinds == "all" and (twins or len(codes) > 2)):
        blocks.append((codes, codes, True, False))
    return blocks


def _numeric_blocks(column: NumericColumn, side: str | None) -> list[Block]:
    steps = np.arange(1, len(column.cuts) + 1, dtype=np.int32)
    blocks = []
    if side != ">":
        blocks.append((np.ones_like(steps), steps[::-1], False, True))
    if side != "<=":
        blocks.append((steps + 1, np.full_like(steps, len(steps) + 1), False, True))
    if column.has_missing:
        zero = np.zeros(1, dtype=steps.dtype)
        blocks += [(zero, zero, False, False), (zero, zero, True, False)]
    return blocks


def _ordered_blocks(column: OrderedColumn, kinds: str, twins: bool) -> list[Block]:
    """Its cuts, then the `=` and `!=` that no cut stands for. Only "all" has cuts."""
    if kinds != "all":
        return _nominal_blocks(column, kinds, twins)
    codes = np.arange(1, column.n_codes)
    inner, unequal = codes[1:-1], codes if column.has_missing or twins else codes[1:-1]
    return [*_numeric_blocks(column, None), (inner, inner, False, True), (unequal, unequal, True, False)]


def _join(schema: Schema, blocks: list[tuple[int, Block]]) -> Operators:
    sizes = np.array([len(block[0]) for _, block in blocks], dtype=np.intp)
    none = np.zeros(0, np.int32)
    low, high = (np.concatenate([none, *(b[end] for _, b in blocks)], dtype=np.int32) for end in (0, 1))
    column = np.repeat(np.array([index for index, _ in blocks], np.int32), sizes)
    negate = np.repeat([block[2] for _, block in blocks], sizes)
    starts_group = np.repeat([not block[3] for _, block in blocks], sizes).astype(bool)
    starts_group[np.cumsum(sizes) - sizes] = True
    group = np.cumsum(starts_group, dtype=np.int32) - 1
    return Operators(schema, column, low, high, group, negate.astype(np.uint8))
