"""What a row is, judged by the rows near it: a title, the header, units or totals."""

import re
from collections import Counter
from itertools import accumulate, pairwise

from opus.readers.cells import tidy
from opus.readers.values.dates import iso_spellings
from opus.readers.values.inference import BLANKS, MISSING_WORDS
from opus.readers.values.numbers import parse_number

_MOST_VOTERS = 200
_MOST_TITLE_ROWS = 50
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого):?", re.IGNORECASE
)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]\S{0,11}")


def _is_blank(cell: str) -> bool:
    return cell in BLANKS or cell in MISSING_WORDS


def _is_measure(cell: str) -> bool:
    return bool(parse_number(cell) or iso_spellings(cell) or cell.lower() in ("true", "false"))


def _cells_below(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and not _is_blank(row[position])]


def _are_measures(cells: list[str]) -> bool:
    """Nearly all: a units row or a slip must not hide the kind of a column."""
    allowed = 0 if len(cells) < 3 else max(len(cells) // 20, 1)
    words = (count for cell, count in Counter(cells).items() if not _is_measure(cell))
    return bool(cells) and all(n_words <= allowed for n_words in accumulate(words))


def _votes(top: list[str], below: list[list[str]]) -> Counter[str]:
    """What each cell of `top` looks like beside the cells below it."""
    others = [row for row in below if row != top]
    if len(top) > 1 and len(others) > 0.7 * len(below):  # joined files repeat their header, now and then
        below = others
    votes: Counter[str] = Counter()
    for position, cell in enumerate(top[:_MOST_VOTERS]):
        cells = _cells_below(below, position)
        if _is_blank(cell) or not cells:
            continue
        if _are_measures(cells) and (_is_measure(cell) or cell not in cells):
            votes["measure" if _is_measure(cell) else "word over measures"] += 1
        elif cell in cells:
            votes["repeated"] += 1
        elif len(set(cells)) <= len(cells) / 2:
            # Where many rows brought no value only once, a data row would hardly bring a new one.
            votes["new word"] += 3 if len(cells) >= 20 and min(Counter(cells).values()) > 1 else 1
    return votes


def table_start(rows: list[list[str]]) -> int:
    """How many rows of titles, export details or group names come before the table."""
    filled = [{position for position, cell in enumerate(row) if cell} for row in rows]
    used = set().union(*filled[len(rows) // 2 :])
    tops = range(min(len(rows), _MOST_TITLE_ROWS))
    full = next((i for i in tops if filled[i] >= used), None)
    if full == 0:
        return 0
    if full:
        votes = _votes(rows[full], rows[full + 1 :])
        if votes["word over measures"] + votes["new word"] and not votes["repeated"] + votes["measure"]:
            return full
    # The header may lack a name, or there may be none: then only lone texts and comments are titles.
    return next((i for i in tops if i == full or not (filled[i] == {0} or rows[i][0].startswith("# "))), 0)


def has_header(top: list[str], below: list[list[str]]) -> bool | None:
    """Whether `top` names the columns; None if it could as well be data."""
    votes = _votes(top, below)
    like_data = votes["measure"] + votes["repeated"]
    words, names = votes["word over measures"], votes["new word"]
    if not like_data or words > votes["repeated"] or (not votes["measure"] and (words or names >= like_data)):
        return True
    whole = [int(cell) for cell in top if cell.isdecimal() and len(cell) < 10]
    if len(whole) == votes["measure"] > 1 and all(b == a + 1 for a, b in pairwise(whole)):
        # Years, or pandas' 0, 1, 2; among small whole numbers such a run can also be chance.
        above_fractions = len(whole) > 2 and any("." in cell for cell in below[0])
        return True if names or above_fractions or len(whole) > 6 else None
    return False if not words + names and like_data > len(top) / 2 else None


def is_units_row(row: list[str], below: list[list[str]]) -> bool:
    if {*row} <= {"", "-"}:
        return not any("-" in other for other in below)
    n_units = 0
    for position, cell in enumerate(row):
        if _is_blank(cell):
            continue
        cells = _cells_below(below, position)
        if not _UNIT.fullmatch(cell) or _is_measure(cell) or cell in cells:
            return False
        if _are_measures(cells):
            n_units += 1
        elif cell[0] not in "([":
            return False
    return n_units > 0


def is_totals_row(row: list[str], above: list[list[str]]) -> bool:
    """The word "Total", new to its column, and otherwise only numbers after it or gaps."""
    cells = [tidy(cell) for cell in row]
    words = [position for position, cell in enumerate(cells) if cell and not parse_number(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]]):
        return False
    return any(cells[words[0] + 1 :]) and row[words[0]] not in _cells_below(above, words[0])
