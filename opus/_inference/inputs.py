"""From a user's arguments to the outcomes, their groups, and the encoded columns that may describe them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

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


class Covariates(NamedTuple):
    table: EncodedTable
    positions: list[int]  # of the columns that a rule may use
    notes: list[str]  # all that there is to say of the rows and columns


@dataclass(frozen=True)
class Observations:
    frame: Frame
    spec: OutcomeSpec
    sample: OutcomeSample
    excluded: set[int]
    notes: tuple[str, ...]  # of groups that were noticed

    @classmethod
    def of(cls, frame: Frame, spec: OutcomeSpec, sample: OutcomeSample, groups: Any, exclude: Any) -> Self:
        """With the groups that were given or are noticed."""
        excluded = frame.positions(exclude)
        unused = excluded | spec.roles(frame)
        if found := find_groups(frame, sample.y, groups, exclude=unused, counted=sample.counted):
            spec, sample = replace(spec, groups=found.column), replace(sample, groups=found.ids)
        return cls(frame, spec, sample, excluded, (found.note,) if found and found.note else ())

    def covariates(self, categorical: Any, progress: bool | None) -> Covariates:
        """Without the columns that are excluded, have a role, or all but decide the groups of `between`."""
        sample, names, unused = self.sample, self.frame.names, self.excluded | self.spec.roles(self.frame)
        if not (positions := [position for position in range(len(names)) if position not in unused]):
            raise ValueError("the table has no column to search, besides the outcome and those excluded")
        table = fit_table(
            self.frame,
            categorical=categorical,
            max_bins=MAX_BINS,
            weights=None if sample.counted.all() else sample.counted * 1.0,
            exclude=[names[position] for position in unused],
            progress=progress,
        )
        # Notes go into reports and files, which must not quote a column's values.
        notes = [*(note.partition(" such as ")[0] for note in table.schema.notes), *self.notes]
        for name in self.frame.taken:
            if name in names and names.index(name) not in self.excluded:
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
        return Covariates(table, positions, notes)
