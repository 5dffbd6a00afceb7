"""From a user's arguments to the outcomes, their groups, and the encoded columns that may describe them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

from opus._inference.effects import deciding
from opus._inference.estimates import OutcomeSample
from opus._inference.groups import find_groups
from opus._inference.outcome import OutcomeSpec
from opus.data.frames import with_outcome
from opus.data.schema import EncodedTable
from opus.data.sources import Frame
from opus.data.table import fit_table

MAX_BINS = 253  # the most whose codes fit a byte
LEAK, DECIDES = 0.9, 0.8  # the share of the variance, of the outcome and of between's groups, in one column


@contextmanager
def opened(table: Any, outcome: Any, weights: Any, groups: Any, **options: Any) -> Iterator[tuple[Any, ...]]:
    """As `with_outcome`, but columns that are named stay in the frame, and so all keep their positions."""
    given = outcome, weights, groups
    y, sample_weight, ids = (None if isinstance(item, str | Integral) else item for item in given)
    with with_outcome(table, y, sample_weight, groups=ids, keep=True, **options) as (frame, *paired):
        yield frame, *(item if values is None else values for item, values in zip(given, paired, strict=True))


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
    names, excluded = frame.names, frame.positions(exclude)
    unused = excluded | spec.roles(frame)
    if not (positions := [position for position in range(len(names)) if position not in unused]):
        raise ValueError("the table has no column to search, besides the outcome and those excluded")
    weights = None if sample.counted.all() else sample.counted * 1.0
    skipped = [names[position] for position in unused]
    table = fit_table(frame, max_bins=MAX_BINS, weights=weights, exclude=skipped, **options)
    # Notes go into reports and files, which must not quote a column's values.
    notes = [*(note.partition(" such as ")[0] for note in table.schema.notes), *sample.group_notes]
    for name in frame.taken:
        if name in names and names.index(name) not in excluded:
            cause = "it was given as the outcome, weights or groups"
            notes.append(f"column {name!r} was left out, since {cause}")
    if sample.second is not None:
        for position in deciding(table, positions, sample.second * 1.0, sample.counted, DECIDES):
            positions.remove(position)
            cause = "it all but decides the groups of between"
            notes.append(f"column {names[position]!r} was left out, since {cause}")
    notes += sample.notes
    for position in deciding(table, positions, sample.y, sample.counted, LEAK):
        advice = "if that is a leak, exclude it"
        notes.append(f"column {names[position]!r} all but determines the outcome: {advice}")
    return table, positions, notes
