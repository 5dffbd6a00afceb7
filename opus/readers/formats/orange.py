"""Orange's header: below the column names, a row of types and a row of roles.

The rest of such a file is ordinary TSV, CSV or Excel.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from opus.readers.grid import Column, Kind, shorten

_KINDS: dict[str, Kind | None] = {
    **dict.fromkeys(("c", "continuous"), "number"),
    **dict.fromkeys(("d", "discrete", "s", "string", "text"), "text"),
    **dict.fromkeys(("t", "time", ""), None),  # a time may be a date or a number of seconds
}
_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}
_WORD = re.compile(r"(?:\\ |\S)+")


class Header(NamedTuple):
    columns: list[Column]
    n_rows: int  # below the names
    label: str | None
    weights: str | None


def read_header(columns: list[Column], below: list[list[str]], *, expected: bool) -> Header | None:
    """Apply the types and roles that begin `below`, where empty rows are absent; None if there are none.

    Unless the file is `expected` to be Orange's, single letters such as c and d are taken for data.
    """
    first, second = [*below, [], []][:2]
    types: list[str]
    if "class" in first and "" in first and {*first} <= {"", *_ROLES.values()}:
        types, flags = [], first
    else:
        types, flags = first, second if _are_roles(second) else []
        spelled_out = {"class", "meta"} & {*flags} or {"discrete", "continuous"} >= {*types} != set()
        if not (_are_types(types, has_roles=bool(flags)) and (expected or spelled_out)):
            return None
    types, flags = ((row + [""] * len(columns))[: len(columns)] if row else row for row in (types, flags))
    roles = [
        {_ROLES.get(word, word) for word in _WORD.findall(flag)} for flag in flags or [""] * len(columns)
    ]
    label, weights = (
        next((column.name for column, given in zip(columns, roles, strict=True) if role in given), None)
        for role in ("class", "weight")
    )
    typed = list(map(_declare, columns, types or [""] * len(columns), roles))
    return Header(typed, bool(types) + bool(flags), label, weights)


def _are_types(row: list[str], *, has_roles: bool) -> bool:
    """Keywords, or a nominal's values separated by spaces."""
    keywords = sum(cell in _KINDS for cell in row if cell)
    lists = sum(" " in cell for cell in row)
    if has_roles and keywords + lists > len(row) / 2:
        return True
    return keywords > 0 and keywords + lists + row.count("") == len(row)


def _are_roles(row: list[str]) -> bool:
    """At least one role; annotations such as key=value may stand beside them."""
    words = [word for cell in row for word in _WORD.findall(cell)]
    known = [word in _ROLES or word in _ROLES.values() for word in words]
    others = [word for word, is_role in zip(words, known, strict=True) if not is_role and "=" not in word]
    return any(known) and (not others or ("class" in row and row.count("") > len(others)))


def _declare(column: Column, kind: str, roles: set[str]) -> Column:
    reason = next((f"the file marks it as {role}" for role in ("meta", "ignore") if role in roles), None)
    values = None
    if kind not in _KINDS:
        values = tuple(word.replace("\\ ", " ") for word in _WORD.findall(kind))
        if len(values) < 2 and not reason:
            raise ValueError(f"column {shorten(column.name)} has the unsupported Orange type {shorten(kind)}")
    nominal = bool(values) or kind in ("d", "discrete")
    return replace(column, kind=_KINDS.get(kind, "text"), nominal=nominal, values=values, left_out=reason)
