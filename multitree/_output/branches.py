"""Splits in the user's own values, and the paths of a single tree as rules."""

from collections.abc import Iterator
from typing import NamedTuple

from multitree._structure import OpenSplit
from multitree.model import Model
from opus.conditions import Condition
from opus.data.schema import NominalColumn, Schema


class Branch(NamedTuple):
    node: int
    condition: Condition
    or_missing: bool = False  # a missing value takes this branch too
    had_missing: bool = False  # and training had some

    def __str__(self) -> str:
        return f"{self.condition}{' or missing' * self.had_missing}"


def branches(split: OpenSplit, schema: Schema) -> list[Branch]:
    column = schema.columns[split.column]
    name = column.name

    def equal(code: int) -> Condition:
        assert isinstance(column, NominalColumn)
        return Condition(name, "=", column.values[code - 1]) if code else Condition(name, "is missing")

    if split.codes is not None:
        return [Branch(node, equal(code)) for node, code in zip(split.children, split.codes, strict=True)]
    first, second = split.children
    if split.high == 0:
        return [
            Branch(first, Condition(name, "is missing")),
            Branch(second, Condition(name, "is not missing")),
        ]
    if isinstance(column, NominalColumn):
        value = column.values[split.high - 1]
        return [Branch(first, Condition(name, "=", value)), Branch(second, Condition(name, "!=", value))]
    cut, below = column.cuts[split.high - 1], split.low == 0
    return [
        Branch(first, Condition(name, "<=", cut), below, below and column.has_missing),
        Branch(second, Condition(name, ">", cut), not below, not below and column.has_missing),
    ]


def paths(tree: Model, *, full: bool) -> Iterator[tuple[tuple[Condition, ...], int]]:
    """The conditions and the node of each leaf of a two-way tree, as a list in which the first match wins.

    "x <= 3 or missing" is no conjunction, so such a branch comes second, where it needs no condition: the
    rules before it have taken all other rows. `full` still spells out second branches wherever that is exact
    for the columns that were complete in training.
    """
    pending: list[tuple[tuple[Condition, ...], int]] = [((), 0)]
    while pending:
        conditions, node = pending.pop()
        splits = tree.structure.splits_of(node)
        if not splits:
            yield conditions, node
            continue
        first, second = sorted(branches(splits[0], tree.schema), key=lambda branch: branch.or_missing)
        spelled_out = full and not second.had_missing
        pending.append((_narrowed(conditions, second.condition) if spelled_out else conditions, second.node))
        pending.append((_narrowed(conditions, first.condition), first.node))


def _narrowed(conditions: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """With `new` added, and without the conditions that it implies."""
    return (*(old for old in conditions if not _implies(new, old)), new)


def _implies(new: Condition, old: Condition) -> bool:
    if new.column != old.column:
        return False
    match new.operator, old.operator:
        case ("<=", "<="):
            return new.value <= old.value
        case (">", ">"):
            return new.value >= old.value
        case ("=" | "is missing", "!="):
            return new.value != old.value
        case ("=" | "<=" | ">", "is not missing"):
            return True
    return False
