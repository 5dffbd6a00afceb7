"""The table behind a Searcher: how it is encoded, and how a run's operators become rules."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opus._core.operators import Operators, candidates
from opus._util.checks import check_count
from opus._util.memory import TooLargeError, default_limit, show_bytes
from opus.data.frames import with_outcome
from opus.data.schema import EncodedTable
from opus.data.sources import as_list
from opus.data.table import fit_table
from opus.data.targets import ClassTarget, MeanTarget, Target
from opus.rules import Rule


class SearchedTable(NamedTuple):
    table: EncodedTable
    operators: Operators
    labels: Any = None  # The table's pandas index.

    def rules(
        self,
        indices: Sequence[Sequence[int]],
        values: Sequence[float],
        optimal: bool,
        positive: np.ndarray | None,
        rows: np.ndarray | None,
        weights: np.ndarray | None,
    ) -> list[Rule]:
        """Without `positive`, the weights are signed, and the rules describe their mean."""
        kept = slice(None) if rows is None else rows
        weights = None if weights is None else weights[kept]
        target: Target
        if positive is None:
            target = MeanTarget(np.asarray(weights))
        else:
            target = ClassTarget(positive[kept], weights, label=True)
        rules = []
        for ops, value in zip(indices, values, strict=True):
            cover = np.ones(self.table.n_rows, bool)
            for op in ops:
                cover &= self.table.cover(self.operators.codes(op))
            conditions = tuple(self.operators[op] for op in ops)
            rules.append(
                Rule(conditions, target.label, value, optimal=optimal, **target.figures(cover[kept]))
            )
        return rules


def encode(
    X: Any,
    conditions: str,
    categorical: Any,
    max_bins: int | None,
    exclude: Any,
    directions: Mapping[Any, str] | None,
    keep: str,
) -> SearchedTable:
    """With the conditions that `search` would try."""
    check_count("max_bins", max_bins, optional=True)
    with with_outcome(X, None, exclude=(exclude := as_list(exclude))) as (frame, *_):
        if len(frame.positions(exclude)) == len(frame.names):
            raise ValueError("X has no column that is not excluded, so there is nothing to search")
        table = fit_table(frame, categorical=categorical, max_bins=max_bins, exclude=exclude)
    operators = candidates(table, conditions, exclude=exclude, directions=directions, twins=keep == "all")
    # The bit matrix, and a run's rearranged copy for each sign.
    if (needed := 3 * len(operators) * table.n_rows / 8) > default_limit():
        raise TooLargeError(
            f"{len(operators):,} conditions on {table.n_rows:,} rows need {show_bytes(needed)}, over half "
            "of the memory: lower max_bins, or exclude columns"
        )
    return SearchedTable(table, operators, frame.index)
