"""Orange's header: below the column names, a row of types and a row of roles; or both in the names.

The rest of such a file is ordinary TSV, CSV or Excel.
"""

import re
from dataclasses import replace

from opus.readers.grid import CellGrid, Column, Kind, named_columns, shorten

_KINDS: dict[str, Kind | None] = {
    **dict.fromkeys(("c", "continuous"), "number"),
    **dict.fromkeys(("d", "discrete", "s", "string", "text"), "text"),
    **dict.fromkeys(("t", "time", ""), None),  # a time may be a date or a number of seconds
}
_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}
_WORD = re.compile(r"(?:\\ |\S)+")
_FLAGGED_NAME = re.compile(r"([cmiw]{0,2})([CDST]?)([cmiw]{0,2})(?<=.)#(.+)")


def read_header(grid: CellGrid, rows: list[list[str]], *, expected: bool) -> int:
    """Give `grid` the columns that `rows`, none of them empty, begin with; return how many rows that took.

    0 if they are not Orange's. Unless that is `expected`, single letters such as c and d are taken for data.
    """
    names, first, second = [*rows, [], []][:3]
    flagged = [_FLAGGED_NAME.fullmatch(name) for name in names]
    n_rows = 0
    if sum(bool(match and (expected or match[2])) for match in flagged) > (not expected):
        n_rows, types = 1, [match[2].lower() if match else "" for match in flagged]
        flags = [" ".join(match[1] + match[3]) if match else "" for match in flagged]
        names = [match[4] if match else name for match, name in zip(flagged, names, strict=True)]
    elif "class" in first and "" in first and {*first} <= {"", *_ROLES.values()}:
        types, flags = [], first
    else:
        types, flags = first, second if _are_roles(second) else []
        spelled_out = {"class", "meta"} & {*flags} or {"discrete", "continuous"} >= {*types} != set()
        if not (expected or spelled_out) or not _are_types(types, rows[2 + bool(flags) :], bool(flags)):
            return 0
    n_rows = n_rows or 1 + bool(types) + bool(flags)
    columns = named_columns(names)
    types, flags = ((row + [""] * len(names))[: len(names)] for row in (types, flags))
    roles = [{_ROLES.get(word, word) for word in _WORD.findall(flag)} for flag in flags]
    labels, weights = (
        [column.name for column, given in zip(columns, roles, strict=True) if role in given]
        for role in ("class", "weight")
    )
    grid.columns, grid.missing = list(map(_declare, columns, types, roles)), ("NA", "~", "nan", ".")
    grid.labels, grid.weights = labels, next(iter(weights), None)
    return n_rows


def _are_types(row: list[str], below: list[list[str]], has_roles: bool) -> bool:
    """Keywords, or a nominal's values separated by spaces."""
    keywords = sum(cell in _KINDS for cell in row if cell)
    lists = sum(" " in cell for cell in row)
    if has_roles and keywords + lists > len(row) / 2:
        return True
    pairs = zip(row, below[0] if below else (), strict=False)
    listed = lists and below and all(cell in _WORD.findall(kind) for kind, cell in pairs if " " in kind)
    return bool(keywords or listed) and keywords + lists + row.count("") == len(row)


def _are_roles(row: list[str]) -> bool:
    """Roles, and annotations such as key=value."""
    words = [word for cell in row for word in _WORD.findall(cell)]
    known = [word in _ROLES or word in _ROLES.values() for word in words]
    others = [word for word, is_role in zip(words, known, strict=True) if not is_role and "=" not in word]
    return any(known) and "class" in row and row.count("") > len(others) if others else bool(words)


def _declare(column: Column, kind: str, roles: set[str]) -> Column:
    reason = next((f"the file marks it as {role}" for role in ("meta", "ignore") if role in roles), None)
    if kind in ("s", "string", "text") and "class" not in roles:
        reason = reason or "Orange keeps strings as meta"
    values = None
    if kind not in _KINDS:
        values = tuple(word.replace("\\ ", " ") for word in _WORD.findall(kind))
        if len(values) < 2 and not reason:
            raise ValueError(f"column {shorten(column.name)} has the unsupported Orange type {shorten(kind)}")
    nominal = bool(values) or kind in ("d", "discrete")
    return replace(column, kind=_KINDS.get(kind, "text"), nominal=nominal, values=values, left_out=reason)
