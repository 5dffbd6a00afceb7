"""From the arguments of `opus.changes` to the metric's totals, and the columns that may describe a cause."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opus._changes.cubes import cell_totals
from opus._changes.periods import ChangeSpec, read_periods
from opus._changes.totals import PeriodTotals
from opus._inference.groups import Groups, find_groups, is_named_as_id
from opus._inference.inputs import encoded, leaks
from opus._inference.outcome import (
    choose_target,
    column_of,
    equals,
    heading,
    left_out,
    named,
    numbers,
    values_of,
    weights_of,
)
from opus._output.text import show_value
from opus.data.columns import Categories, Column, Quantities
from opus.data.frames import blame
from opus.data.identifiers import MANY_VALUES
from opus.data.schema import EncodedTable, NumericColumn
from opus.data.sources import Frame, as_list
from opus.data.values import Name

CUTS, FEWER_CUTS, MANY_ROWS = 32, 16, 200_000  # A cause's thresholds are moved to any value afterwards.
GLANCE = 50_000  # the rows that show a leak
# A column decides the period if the periods' histograms share less than this. A running number has one bin in
# both, and a second date, such as that of delivery, trails the first by days.
SHARED_LABELS, SHARED_NUMBERS, SHARED_DATES = 0.08, 0.15, 0.3
LARGE_SHARE, LARGE_ROWS = 0.01, 100  # the least rows of a customer who may be a cause


class PeriodRows(NamedTuple):
    spec: ChangeSpec
    totals: PeriodTotals
    y: np.ndarray  # each row's own rate or value
    roles: set[int]  # the columns that the metric and the periods take
    notes: tuple[str, ...]


def read_metric(
    frame: Frame, outcome: Any, target: Any, between: Any, per: Any, total: bool, weights: Any
) -> PeriodRows:
    name, per_name = named(frame, outcome), named(frame, per)
    subject = "the outcome" if name is None else f"the outcome {name!r}"
    column = column_of(frame, outcome, subject)
    period, texts, present = read_periods(frame, between)
    names = name, per_name, named(frame, weights, str)
    if period in names or (name is not None and name == per_name):
        raise ValueError("the outcome, per, the weights and the column of between must be different columns")
    is_amount = total or per is not None
    target = _target(column, target, subject, is_amount)
    y = numbers(column, subject) if target is None else equals(column, target) * 1.0
    sizes, gaps = np.ones(len(y)), {"without an outcome": column.missing()}
    if per is not None:
        divisor = "the denominator" if per_name is None else f"the denominator {per_name!r}"
        sizes = numbers(found := column_of(frame, per, divisor), divisor)
        gaps["without a denominator"] = found.missing()
    if (weights := weights_of(frame, weights)) is not None:
        gaps["of weight zero"] = weights == 0

    causes = {"in neither period": ~(present[0] | present[1])}
    for why, rows in gaps.items():
        causes[why] = rows & present.any(axis=0)
        present &= ~rows
        for text, inside in zip(texts, present, strict=True):
            if not inside.any():
                raise ValueError(f"the period {text} of column {period!r} has only rows {why}")
    counts = present if weights is None else present * weights
    totals = PeriodTotals(counts * y, counts * sizes, present, total, is_amount or weights is not None)
    for text, line in zip(texts, totals.denominators, strict=True):
        if per is not None and abs(line.sum()) <= 1e-12 * np.abs(line).sum():
            raise ValueError(f"{divisor} sums to zero in the period {text}, so there is no ratio")

    label = heading(frame, outcome, "outcome")
    if is_amount and target is not None:  # a count of the rows of one class
        label, target = f"{label} = {show_value(target)}", None
    per_label = heading(frame, per, "denominator") if per_name is None and per is not None else per_name
    spec = ChangeSpec(label, target, per_label, total, target is not None, period, *texts)
    roles = {frame.position(role) for role in (*names, period, *frame.taken) if role in frame.names}
    y = np.divide(y, sizes, out=np.zeros(len(y)), where=sizes != 0)
    return PeriodRows(spec, totals, y, roles, left_out(causes))


def _target(column: Column, target: Any, subject: str, is_amount: bool) -> Any:
    """Numbers are classes only if they are 0 and 1, and not even then in a sum or a ratio."""
    if target is not None:
        return choose_target(column, target, subject)
    values = values_of(column) if isinstance(column, Categories) else []
    if any(isinstance(value, str) for value in values):
        if is_amount:
            raise ValueError(f"{subject} holds text, which has no sum: choose a value to count with target=")
        return choose_target(column, None, subject)
    y = numbers(column, subject)
    if is_amount or not ((y == 0) | (y == 1)).all():
        return None
    return True if values and isinstance(values[0], bool) else 1


def read_columns(
    frame: Frame, rows: PeriodRows, groups: Any, exclude: Any, categorical: Any, progress: bool | None
) -> tuple[EncodedTable, list[int], PeriodTotals, list[str]]:
    """The table, the positions of the columns that a cause may use, the totals with groups, and notes."""
    totals, counted = rows.totals, rows.totals.present[0] | rows.totals.present[1]
    found = None if groups is None else find_groups(frame, rows.y, groups, counted=counted)
    n_rows = np.count_nonzero(counted)
    weights = None if counted.all() else counted * 1.0
    if totals.may_be_cube and n_rows < 2 * MANY_VALUES:
        weights = counted * 1.5  # A cube's dimension may have a value per two rows, yet is no identifier.
    roles, cuts = rows.roles | _column(frame, found), CUTS if n_rows < MANY_ROWS else FEWER_CUTS
    if not (isinstance(categorical, str) and categorical == "all"):
        categorical = [
            *as_list(categorical),
            *_numbered_ids(frame, roles | frame.positions(exclude), counted),
        ]
    table, usable, notes = encoded(
        frame, roles, exclude, categorical=categorical, max_bins=cuts, weights=weights, progress=progress
    )
    period = np.where(counted, totals.present[1], 2).astype(np.uint32)
    positions = [position for position in usable if not _decides_period(table, position, period)]
    for position in sorted({*usable} - {*positions}):
        notes.append(f"column {frame.names[position]!r} was left out, since it all but decides the period")
    is_cube = bool(positions) and cell_totals(totals, table, positions) is not None
    ids: set[int] = set()
    if groups is None and not is_cube:
        unused = set(range(len(frame.names))) - set(positions)
        found = find_groups(frame, rows.y, exclude=unused, counted=counted)
        ids = _column(frame, found)
        if found and any(at in positions and not table.schema.columns[at].left_out for at in ids):
            found = _without_large(found, counted)
    if found:
        totals = replace(totals, groups=found.ids)
        notes += [found.note] if found.note else []
    if not (positions := [position for position in positions if position not in _column(frame, found)]):
        raise ValueError(f"the table has no column that could describe a cause: {'; '.join(notes)}")
    if not is_cube:
        some = counted & (np.arange(len(counted)) % (1 + n_rows // GLANCE) == 0)
        if some.any() and np.ptp(rows.y[some]):
            notes += leaks(table, [at for at in positions if at not in ids], rows.y, some)
    return table, positions, totals, [*notes, *rows.notes]


def _numbered_ids(frame: Frame, unused: set[int], counted: np.ndarray) -> Iterator[Name]:
    """Customers that go by number are labels: one of them may be a cause, where a cut means nothing."""
    most = min(0.75 * np.count_nonzero(counted), MANY_VALUES)
    for position, name in enumerate(frame.names):
        if position not in unused and is_named_as_id(name):
            with blame(f"column {name!r}"):
                column = frame.read(position)
            if isinstance(column, Quantities) and not column.dates:
                distinct = column.tally()[0]
                if FEWER_CUTS < len(distinct) <= most and (np.floor(distinct) == distinct).all():
                    yield name


def _column(frame: Frame, groups: Groups | None) -> set[int]:
    return frame.positions(groups and groups.column)


def _without_large(groups: Groups, counted: np.ndarray) -> Groups:
    """No test can tell one group from chance, so the rows of a large customer are taken as independent."""
    sizes = np.bincount(groups.ids[counted], minlength=groups.ids.max() + 1)
    is_large = sizes >= max(LARGE_SHARE * sizes.sum(), LARGE_ROWS)
    if not is_large.any():
        return groups
    alone = is_large[groups.ids]
    note = (
        f"column {groups.column!r} looks like a repeated id: its {is_large.sum():,} largest values may be "
        "causes, and the rows of each other one count as one (groups=False takes all rows as independent)"
    )
    return Groups(np.where(alone, len(sizes) + np.cumsum(alone) - 1, groups.ids), None, note)


def _decides_period(table: EncodedTable, position: int, period: np.ndarray) -> bool:
    """`period` is 0 or 1 for each row, or 2 if it does not count."""
    column, codes = table.schema.columns[position], table.column(position)
    counts = np.bincount(period * column.n_codes + codes, minlength=3 * column.n_codes).reshape(3, -1)[:2]
    periods, values = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    shared = (counts / periods).min(axis=0).sum()
    # A rare value is absent from the smaller period by chance.
    expected = values @ np.minimum(values * periods.min() / periods.sum(), 1) / periods.sum()
    limit = SHARED_LABELS
    if isinstance(column, NumericColumn):
        limit = SHARED_DATES if column.dates else SHARED_NUMBERS
    return bool(shared < limit * expected)
