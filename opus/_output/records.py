"""Records as CSV and JSON."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from opus.conditions import Condition
from opus.modelfile.fields import plain

_CELL = re.compile(r"\A\s+[^;\t\r\n]*|[^;\t\r\n]+")
_FORMULA = re.compile(r"[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def defuse(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula, behind the apostrophe that keeps it text.

    A spreadsheet that splits at semicolons or tabs overlooks our quotes, and starts a cell after each of
    those and after a line break.
    """
    if not isinstance(cell, str):
        return cell
    return _CELL.sub(lambda found: f"'{found[0]}" if _is_formula(found) else found[0], cell)


def _is_formula(found: re.Match[str]) -> bool:
    starts_with_control = found.start() == 0 and found[0][0] in "\t\r\n"
    return starts_with_control or bool(_FORMULA.match(found[0]) and not _NUMBER.fullmatch(found[0]))


def with_conditions(record: dict[str, Any], conditions: Sequence[Condition]) -> dict[str, Any]:
    """A record as JSON values, and its conditions."""
    cells = {name: json_value(cell) for name, cell in record.items()}
    return cells | {"conditions": [condition._to_dict() for condition in conditions]}


def csv_line(cells: Sequence[Any]) -> str:
    """One row, defused, with NaN as an empty cell."""
    return csv_text([map(_csv_cell, cells)])


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Rows whose cells have been defused."""
    # The writer quotes a cell for the characters of its own line end only, so it keeps its "\r\n".
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join([line[:-2] + "\n" for line in lines])


def _csv_cell(cell: Any) -> Any:
    cell = plain(cell)
    return "" if isinstance(cell, float) and math.isnan(cell) else defuse(cell)


def json_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, int | float | str) else str(value)
