"""From a user's arguments to the outcomes, their groups, and the encoded columns that may describe them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from opus._inference.effects import deciding
from opus._inference.estimates import OutcomeSample
from opus._inference.groups import find_groups
from opus._inference.outcome import OutcomeSpec
from opus._util.checks import check_number
from opus.data.frames import with_outcome
from opus.data.schema import EncodedTable
from opus.data.sources import Frame
from opus.data.table import fit_table

MAX_BINS = 253  # the most whose codes fit a byte
LEAK, DECIDES = 0.9, 0.8  # the share of the variance, of the outcome and of between's groups, in one column


@contextmanager
def opened(
    table: Any,
    outcome: Any,
    weights: Any,
    groups: Any,
    exclude: Any = (),
    progress: bool | None = False,
    **further: Any,
) -> Iterator[tuple[Any, ...]]:
    """As `with_outcome`, but columns that are named stay in the frame, and so all keep their positions."""
    given = {"y": outcome, "sample_weight": weights, "groups": groups, **further}
    by_row: Any = {role: None if isinstance(item, str | Integral) else item for role, item in given.items()}
    with with_outcome(table, keep=True, exclude=exclude, progress=progress, **by_row) as (frame, *paired):
        pairs = zip(given.values(), paired, strict=True)
        yield frame, *(item if values is None else values for item, values in pairs)


def with_groups(
    frame: Frame, spec: OutcomeSpec, sample: OutcomeSample, groups: Any, exclude: Any
) -> tuple[OutcomeSpec, OutcomeSample]:
    """With the groups that were given or are noticed."""
    unused = frame.positions(exclude) | spec.roles(frame)
    if found := find_groups(frame, sample.y, groups, exclude=unused, counted=sample.counted):
        spec = replace(spec, groups=found.column)
        sample = replace(sample, groups=found.ids, group_notes=(found.note,) if found.note else ())
    return spec, sample


def covariates(
    frame: Frame, spec: OutcomeSpec, sample: OutcomeSample, exclude: Any, **options: Any
) -> tuple[EncodedTable, list[int], list[str]]:
    """The table, the positions of the columns that a rule may use, and all notes on the rows and columns.

    A rule uses no column that is excluded, has a role, or all but decides the groups of `between`.
    """
    weights = None if sample.counted.all() else sample.counted * 1.0
    table, positions, notes = encoded(
        frame, spec.roles(frame), exclude, max_bins=MAX_BINS, weights=weights, **options
    )
    notes += sample.group_notes
    if sample.second is not None:
        for position in deciding(table, positions, sample.second * 1.0, sample.counted, DECIDES):
            positions.remove(position)
            cause = "it all but decides the groups of between"
            notes.append(f"column {frame.names[position]!r} was left out, since {cause}")
    return table, positions, [*notes, *sample.notes, *leaks(table, positions, sample.y, sample.counted)]


def encoded(
    frame: Frame, roles: set[int], exclude: Any, **options: Any
) -> tuple[EncodedTable, list[int], list[str]]:
    """The table, the positions of the columns that have no role and are not excluded, and notes on them."""
    names, excluded = frame.names, frame.positions(exclude)
    unused = excluded | roles
    if not (positions := [position for position in range(len(names)) if position not in unused]):
        raise ValueError("the table has no column to search, besides the outcome and those excluded")
    table = fit_table(frame, exclude=[names[position] for position in unused], **options)
    # Notes go into reports and files, which must not quote a column's values.
    notes = [note.partition(" such as ")[0] for note in table.schema.notes]
    for name in frame.taken:
        if name in names and names.index(name) not in excluded:
            cause = "it was given as the outcome, weights or groups"
            notes.append(f"column {name!r} was left out, since {cause}")
    return table, positions, notes


def leaks(table: EncodedTable, positions: list[int], y: np.ndarray, rows: np.ndarray) -> list[str]:
    """A note on each column that gives the outcome away in these rows."""
    names = (table.schema.columns[position].name for position in deciding(table, positions, y, rows, LEAK))
    return [
        f"column {name!r} all but determines the outcome: if that is a leak, exclude it" for name in names
    ]


def check_alpha(alpha: float) -> None:
    check_number("alpha", alpha, 1)
    if not 0 < alpha <= 0.5:
        raise ValueError(f"alpha must be above 0 and at most 0.5, such as 0.05, not {alpha!r}")
