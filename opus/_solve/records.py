"""What goes into an engine and comes out of it. All of it can travel to a worker."""

from typing import NamedTuple

from opus.conditions import Condition


class Moved(NamedTuple):
    """A rule whose thresholds have left the cuts."""

    conditions: tuple[Condition, ...]
    value: float
    cover: bytes  # As from `np.packbits`.


class RawRule(NamedTuple):
    """A rule. With `side` 1, its pos and neg are those of the target's opposite sign."""

    ops: tuple[int, ...]
    value: float
    pos: float
    neg: float
    size: float
    side: int
    optimal: bool = False
    moved: Moved | None = None


class Subtree(NamedTuple):
    """The states below one child of a node, which a paused search has yet to examine.

    Without `children`, it is a task of the search by histograms.
    """

    side: int
    path: list[int]
    children: bytes
    child: int
    bound: float
