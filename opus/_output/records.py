"""Rules as records: a DataFrame, CSV or JSON."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from opus._output.protocols import ResultLike, RuleLike
from opus._output.text import describe
from opus.conditions import Condition
from opus.modelfile.fields import plain

if TYPE_CHECKING:
    import pandas as pd

_CLASS_COLUMNS = ("target", "value", "pos", "neg", "coverage", "precision", "recall")
_MEAN_COLUMNS = ("value", "size", "coverage", "mean", "std", "overall_mean")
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


def to_frame(rules: Sequence[RuleLike]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([_record(rule) for rule in rules], columns=_columns(rules))


def to_csv(rules: Sequence[RuleLike]) -> str:
    lines = [_columns(rules), *(list(_record(rule).values()) for rule in rules)]
    return "".join(map(csv_line, lines))


def to_json(result: ResultLike) -> str:
    document = {
        "objective": result.objective,
        "optimal": bool(result.optimal),
        "upper_bound": json_value(result.upper_bound),
        "stop_reason": result.stop_reason,
        "binned": bool(result.binned),
        "refined": bool(result.refined),
        "max_length": plain(result.max_length),
        "states": plain(result.stats.states),
        "seconds": plain(result.stats.seconds),
        "notes": list(result.notes),
        "rules": [with_conditions(_record(rule), rule.conditions) for rule in result.rules],
    }
    return json.dumps(document, indent=2, allow_nan=False)


def with_conditions(record: dict[str, Any], conditions: Sequence[Condition]) -> dict[str, Any]:
    """A record as JSON values, and its conditions."""
    cells = {name: json_value(cell) for name, cell in record.items()}
    return cells | {"conditions": [condition._to_dict() for condition in conditions]}


def _columns(rules: Sequence[RuleLike]) -> list[str]:
    figures = _MEAN_COLUMNS if rules and rules[0].mean is not None else _CLASS_COLUMNS
    interval = ("ci_low", "ci_high") if rules and rules[0]._has_interval else ()
    return ["rule", *figures, "lift", *interval, "p_value", "length", "optimal"]


def _record(rule: RuleLike) -> dict[str, Any]:
    low, high = rule.confidence_interval() if rule._has_interval else (None, None)
    derived = {
        "rule": describe(rule.conditions),
        "size": rule.pos,
        "ci_low": low,
        "ci_high": high,
        "p_value": math.nan if rule.p_value is None else rule.p_value,
        "length": len(rule.conditions),
    }
    return {name: derived[name] if name in derived else getattr(rule, name) for name in _columns([rule])}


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
