"""Rows of one customer, session or patient: named by the user, or noticed in the table."""

from collections.abc import Collection
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from opus._inference.repeats import ALIKE, FEW_GROUPS, Clustering, LeadingRows
from opus.data.columns import Categories, Column
from opus.data.convert import as_column
from opus.data.frames import blame
from opus.data.identifiers import FEW_VALUES, _words
from opus.data.sources import Frame
from opus.data.values import Name, listing, plain_name

LEAST_ROWS = 60
MOST_CAUSES = 100  # A column of up to so many shops or customers may well be a cause itself.
MOST_COLUMNS = 64  # of a wide table, only the first are compared
_KEYS = {"id", "uid", "uuid", "guid", "identifier"}
_ENTITIES = {
    *("customer", "cust", "client", "user", "account", "member", "visitor", "subscriber", "session", "email"),
    *("patient", "subject", "participant", "person", "respondent", "household", "student", "employee"),
}
_SUFFIXES = {"", "id", "no", "nr", "nbr", "num", "number", "key", "code", "name", "ref", "hash"}


class Groups(NamedTuple):
    ids: np.ndarray  # for each row its group, from 0
    column: Name | None = None  # the column that holds them, which no rule should use
    note: str | None = None  # if they were noticed rather than given


def find_groups(
    frame: Frame,
    y: np.ndarray,
    groups: Any = None,
    *,
    exclude: Collection[int] = (),
    counted: np.ndarray | None = None,
) -> Groups | None:
    """None if the rows are independent.

    `groups` is a column's name, a value per row, False for independent rows, or None to look for them.
    `y` holds numbers or class codes, which matter only in the `counted` rows. The columns at the positions
    `exclude` are not read, unless their name is that of an id.
    """
    if groups is None:
        return _noticed(frame, np.asarray(y, np.float64), exclude, counted)
    if groups is False:
        return None
    with blame("groups"):
        if groups is True:
            raise ValueError("give a column's name or one value per row; False takes rows as independent")
        name = frame.names[frame.position(plain_name(groups))] if isinstance(groups, str | Integral) else None
        column = as_column(groups) if name is None else frame.read(frame.position(name))
    if len(column) != frame.n_rows:
        raise ValueError(f"groups has {len(column):,} values, but the table has {frame.n_rows:,} rows")
    if (gaps := np.flatnonzero(column.missing() & (True if counted is None else counted))).size:
        raise ValueError(
            f"groups is missing in row{'s' * (len(gaps) > 1)} {listing(gaps.tolist())} (counting from 0): "
            "give each such row a group, which may be its own"
        )
    return Groups(_ids(column), name)


def _ids(column: Column) -> np.ndarray:
    """Numbered by first row, so that no dtype or library changes them. A row without a value is alone."""
    if isinstance(column, Categories):
        codes = {level: code for code, level in enumerate(column.levels)}
        keys = column.spread([codes[level] for level in column.levels], 0, np.int64)
    else:
        keys = np.unique(column.values, return_inverse=True)[1]
    return _numbered(np.where(column.missing(), -1 - np.arange(len(keys)), keys))


def _numbered(keys: np.ndarray) -> np.ndarray:
    _, first, ids = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[ids]


def is_named_as_id(name: Name) -> bool:
    if not (words := _words(name)):
        return False
    joined = "".join(words)
    is_entity = any(joined.startswith(word) and joined[len(word) :] in _SUFFIXES for word in _ENTITIES)
    return is_entity or not _KEYS.isdisjoint((words[0], words[-1]))


def _noticed(frame: Frame, y: np.ndarray, exclude: Collection[int], counted: Any) -> Groups | None:
    counted = np.ones(len(y), bool) if counted is None else counted
    if np.count_nonzero(counted) < LEAST_ROWS or frame.source.sparse:
        return None
    used = [position for position in range(len(frame.names)) if position not in exclude]
    head = LeadingRows(frame, used[:MOST_COLUMNS], y, counted)
    named = [position for position, name in enumerate(frame.names) if is_named_as_id(name)]
    found: list[tuple[float, int, np.ndarray]] = []
    for position in dict.fromkeys([*named[:MOST_COLUMNS], *head.labels()]):
        with suppress(TypeError, ValueError):  # An excluded column may hold anything.
            ids = _ids(frame.read(position))
            clustering = Clustering.of(ids[counted], y[counted])
            if _is_id(head, position, ids, clustering, position in named):
                found.append((clustering.design_effect, position, ids))
    advice = "(groups= names other groups, and groups=False takes rows as independent)"
    if found:
        _, position, ids = max(found, key=lambda item: item[0])
        name, n_groups = frame.names[position], len(np.unique(ids[counted]))
        note = (
            f"column {name!r} looks like a repeated id, so its {n_groups:,} groups of rows count as one each"
        )
        return Groups(ids, name, f"{note} {advice}")
    if not (positions := head.repeating_columns()):
        return None
    ids = np.zeros(len(y), np.intp)
    for position in positions:
        ids = _numbered(ids * (len(y) + 1) + frame.read(position).as_categories().index + 1)
    names, n_groups = listing([frame.names[at] for at in positions]), len(np.unique(ids[counted]))
    note = f"rows repeat on the columns {names}, so the {n_groups:,} groups of such rows count as one each"
    return Groups(ids, None, f"{note} {advice}")


def _is_id(head: LeadingRows, position: int, ids: np.ndarray, found: Clustering, is_named: bool) -> bool:
    """Unless outcomes are alike within its groups, the rows are as good as independent."""
    if found.n_groups < FEW_GROUPS or found.z < (2 if is_named else 5):
        return False
    traits = [at for at in head.constant_within(ids) if at != position]
    if head.is_decided_by(traits):
        return False
    if is_named:
        has_traits = len(traits) >= (1 if found.n_groups > FEW_VALUES and found.share > 0.9 else 2)
        return found.n_groups > MOST_CAUSES or has_traits
    if found.n_groups > MOST_CAUSES:
        return found.share > (ALIKE if len(traits) >= 2 else 0.9)
    return len(traits) >= 2 and found.share > 0.9
