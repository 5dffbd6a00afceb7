"""Splits in the user's own values, and the paths of a single tree as rules."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from multitree._structure import OpenSplit
from multitree.model import MeanModel, Model
from opus.conditions import Condition, condition_of
from opus.data.schema import CodeRange, NominalColumn, OrderedColumn, Schema


class Branch(NamedTuple):
    node: int
    condition: Condition
    or_missing: bool = False  # a missing value takes this branch too
    had_missing: bool = False  # and training had some

    def __str__(self) -> str:
        return f"{self.condition}{' or missing' * self.had_missing}"


def branches(split: OpenSplit, schema: Schema) -> list[Branch]:
    def test(low: int, high: int, negate: bool = False) -> Condition:
        return condition_of(CodeRange(split.column, low, high, negate), schema)

    if split.codes is not None:
        return [
            Branch(node, test(code, code)) for node, code in zip(split.children, split.codes, strict=True)
        ]
    column, (first, second), high = schema.columns[split.column], split.children, split.high
    if high == 0 and isinstance(column, OrderedColumn):  # a value outside the order counts as missing
        outside, inside = (Condition(column.name, operator, column.values) for operator in ("not in", "in"))
        return [Branch(first, outside), Branch(second, inside)]
    if high == 0 or isinstance(column, NominalColumn):
        return [Branch(first, test(high, high)), Branch(second, test(high, high, negate=True))]
    below = split.low == 0
    return [
        Branch(first, test(1, high), below, below and column.has_missing),
        Branch(second, test(high + 1, column.n_codes - 1), not below, not below and column.has_missing),
    ]


def paths(tree: Model | MeanModel, *, full: bool) -> Iterator[tuple[tuple[Condition, ...], int]]:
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
            return _rank(new) <= _rank(old)
        case (">", ">"):
            return _rank(new) >= _rank(old)
        case ("=" | "is missing", "!="):
            return new.value != old.value
        case ("=" | "<=" | ">", "is not missing" | "in") | ("=", "<=" | ">"):
            return True
    return False


def _rank(cut: Condition) -> Any:
    return cut.order.index(cut.value) if cut.order else cut.value
