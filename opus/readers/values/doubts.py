"""Remarks on a column that was read as written, but may not say what its author meant."""

import re
import unicodedata
from collections.abc import Iterator

from opus.readers.grid import shorten
from opus.readers.values.inference import Reading

_MOST_CATEGORIES = 1000
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_DATE_NAME = re.compile(r"date|datum|day|when|time|stamp|born|created|updated", re.IGNORECASE)
_SERIAL_DAYS = (18_264, 54_789)  # 1950 to 2050, as spreadsheets count them


def doubts(name: str, reading: Reading) -> Iterator[str]:
    values = reading.candidates.get("", reading.candidates.get("."))
    if values is None or not len(values):
        return
    if reading.kind == "text" and len(values) <= _MOST_CATEGORIES:
        if twins := _near_twins(values.tolist()):
            yield f"{shorten(twins[0])} and {shorten(twins[1])} count as different values"
    elif reading.kind == "number" and _DATE_NAME.search(name):
        first, last = _SERIAL_DAYS
        if first <= values.min() and values.max() <= last:
            yield "read as numbers; if they are a spreadsheet's day numbers, save them formatted as dates"


def _near_twins(values: list[str]) -> tuple[str, str] | None:
    """Two values that differ only in case, width, curly punctuation or a final full stop."""
    seen: dict[str, str] = {}
    for value in values:
        key = unicodedata.normalize("NFKC", value).translate(_PUNCTUATION).casefold().removesuffix(".")
        if seen.setdefault(key, value) != value:
            return seen[key], value
    return None
