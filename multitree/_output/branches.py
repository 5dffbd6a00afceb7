"""Splits in the user's own values, and the paths of a single tree as rules."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from multitree._structure import OpenSplit
from multitree.growth import UNLIMITED
from multitree.model import MeanModel, Model
from opus._output.text import clauses
from opus.conditions import Condition, condition_of
from opus.data.schema import CodeRange, NominalColumn, OrderedColumn, Schema
from opus.data.values import Name

Conditions = tuple[Condition, ...]


class Branch(NamedTuple):
    node: int
    condition: Condition
    or_missing: bool = False  # a missing value takes this branch too
    had_missing: bool = False  # and training had some

    def __str__(self) -> str:
        return f"{self.condition} or missing" if self.had_missing else str(self.condition)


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


def paths(
    model: Model | MeanModel, *, full: bool = False, descent: int = 0
) -> Iterator[tuple[Conditions, int]]:
    """The conditions and the node of each leaf of one tree, as a list in which the first match wins.

    A split's weight is the number of descents through it, so a node deals its descents out to its splits.

    "x <= 3 or missing" is no conjunction, so such a branch comes second, where it needs no condition: the
    rules before it have taken all other rows. `full` spells out the other second branches.
    """
    pending: list[tuple[Conditions, int, int]] = [((), 0, descent)]
    while pending:
        conditions, node, descent = pending.pop()
        for split in model.structure.splits_of(node):
            if descent < split.weight:
                break
            descent -= split.weight
        else:
            yield conditions, node
            continue
        listed = sorted(branches(split, model.schema), key=lambda branch: branch.or_missing)
        if split.codes is not None:  # a value without a branch stays here, as a descent that no split takes
            pending.append((conditions, node, UNLIMITED))
        elif not full or listed[-1].or_missing:
            pending.append((conditions, listed.pop().node, descent))
        for branch in reversed(listed):
            kept = (old for old in conditions if not _implies(branch.condition, old))
            pending.append(((*kept, branch.condition), branch.node, descent))


def reasons(tree: Model | MeanModel, gaps: Collection[Name]) -> dict[int, str]:
    """Each leaf's whole path as text, true of every row that has missing values only in these columns."""
    found: dict[int, str] = {}
    pending: list[tuple[int, tuple[Branch, ...]]] = [(0, ())]
    while pending:
        node, path = pending.pop()
        splits = tree.structure.splits_of(node)
        if not splits:
            plain = clauses([branch.condition for branch in path if not branch.had_missing])
            found[node] = " and ".join([*plain, *(f"({branch})" for branch in path if branch.had_missing)])
            continue
        for new in branches(splits[0], tree.schema):
            new = new._replace(had_missing=new.or_missing and new.condition.column in gaps)
            implied = (old for old in path if _implies(new.condition, old.condition))
            dropped = [old for old in implied if old.had_missing or not new.had_missing]
            pending.append((new.node, (*(old for old in path if old not in dropped), new)))
    return found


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
