"""What a row is, judged by how it fits the table's body: data, a title, names, units, totals or a note."""

import re
from collections import Counter
from functools import cache, lru_cache
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from opus.readers.values.dates import iso_spellings, parse_time
from opus.readers.values.inference import BLANKS, MISSING_WORDS
from opus.readers.values.numbers import UNITS, parse_number

_MOST_VOTERS = 200
_MOST_HEADING_ROWS = 100
_GAPS = BLANKS | MISSING_WORDS
_TOTAL = re.compile(r"(?i)((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого):?")
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]\S{0,11}")
_REMARK = re.compile(r"[*#©†(\[`]|[-_=]{3}|\w+( \w+){0,2} ?:( |$)|(\S+ ){4}")
_YEAR = re.compile(r"(1[89]|20)\d\d")


@lru_cache(1024)
def _measure(cell: str) -> str | None:
    """The kind of measurement that a cell is; None for a word."""
    if (number := parse_number(cell)) and (not number.unit or UNITS.fullmatch(number.unit)):
        return "number"
    is_flag = cell.lower() in ("true", "false")
    return "flag" if is_flag else "moment" if iso_spellings(cell) or parse_time(cell) else None


def _common_measure(cells: tuple[str, ...]) -> str | None:
    """That of nearly all: a slip must not hide the kind of a column."""
    kinds = [_measure(cell) for cell in cells if cell not in _GAPS]
    kind = max(set(kinds), key=kinds.count, default=None)
    return kind if len(kinds) - kinds.count(kind) <= (len(kinds) > 2) else None


def filled(row: list[str]) -> set[int]:
    return {position for position, cell in enumerate(row) if cell}


class Votes(NamedTuple):
    """How many of a row's cells look like data, and how many like names, beside the cells below them."""

    measures: int
    repeated: int
    words: int  # over measures
    new: int  # among categories


class Body:
    """The shape of a table's rows, taken from the fuller ones past the first two fifths of its cells.

    Titles and notes have few cells, so there may be more of them than of data rows.
    """

    def __init__(self, rows: list[list[str]]) -> None:
        sizes = [len(row) - row.count("") for row in rows]
        ends = list(accumulate((size - 0.9 for size in sizes), initial=0.0))
        late = [i for i in range(len(rows)) if ends[i] >= 0.4 * ends[-1]] or [len(rows) - 1]
        fullest = max(sizes[i] for i in late)
        typical = [i for i in late if sizes[i] > fullest / 2]
        self.size = sorted(sizes[i] for i in typical)[(len(typical) - 1) // 2]
        self.width = max(len(rows[i]) for i in typical)
        self.columns = list(zip_longest(*(rows[i] for i in typical), fillvalue=""))
        self.used = {position for position, cells in enumerate(self.columns) if any(cells)}
        self.measures = [_common_measure(cells[:: len(cells) // 12 + 1]) for cells in self.columns]
        self._rows, self.votes = rows, cache(self._votes)
        self._cells = list(zip_longest(*rows, fillvalue=""))[:_MOST_VOTERS]

    def _votes(self, index: int) -> Votes:
        row, below = self._rows[index], self._rows[index + 1 :]
        copies = below.count(row)  # joined files repeat their header, now and then
        copies *= len(row) > 1 and copies < 0.3 * len(below)
        years = [int(cell) if _YEAR.fullmatch(cell) else 0 for cell in row if cell and _measure(cell)]
        steps = {b - a for a, b in pairwise(years)}
        by_year = all(years) and (steps in ({1}, {-1}) or (len(years) > 2 and min(steps) * max(steps) > 0))
        measures = repeated = words = new = 0
        for cell, column, kind in zip(row, self._cells, self.measures, strict=False):
            if cell in _GAPS or not any(cells := column[index + 1 :]):
                continue
            if kind and _measure(cell) == kind and (not by_year or _YEAR.fullmatch(cells[len(cells) // 2])):
                measures += 1
            elif cells.count(cell) > copies:
                repeated += 1
            elif kind:
                words += 1
            elif len({*cells} - {""}) <= (n_filled := len(cells) - cells.count("")) / 2:
                # Where many rows brought no value only once, a data row would hardly bring a new one.
                new += 3 if n_filled >= 20 and min(Counter(filter(None, cells)).values()) > 1 else 1
        return Votes(measures, repeated, words, new)

    def is_names(self, index: int) -> bool | None:
        """Whether a row names the columns; None if it could as well be data."""
        row, (measures, repeated, words, new) = self._rows[index], self.votes(index)
        if not measures + repeated or words > repeated or (not measures and (words or new >= repeated)):
            return True
        whole = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
        if len(whole) >= measures > 1 and all(b == a + 1 for a, b in pairwise(whole)):
            # pandas' 0, 1, 2; among small whole numbers such a run can also be chance.
            above_fractions = len(whole) > 2 and any("." in cell for cell in self._rows[index + 1])
            return True if new or above_fractions or len(whole) > 6 else None
        return False if not words + new and measures + repeated > len(filled(row)) / 2 else None

    def top(self, blocks: list[int]) -> int:
        """The table's first row: above the first full row of data, the one that names most columns.

        `blocks` counts the empty lines above each row. With no names, it is the first row like data.
        """
        best = first_data = None
        for index, row in enumerate(self._rows[:_MOST_HEADING_ROWS]):
            votes, cells = self.votes(index), filled(row) & self.used
            sure = votes.words and not votes.measures + votes.repeated
            if len(filled(row)) == 1 < self.size and _REMARK.match(row[0]):
                continue
            if not self.is_names(index):
                first_data = index if first_data is None else first_data
                if len(cells) >= self.size and blocks[index] == blocks[min(index + 1, len(blocks) - 1)]:
                    break
            elif len(cells) <= len(self.used) / 2 and not cells == self.used - {min(self.used)} != set():
                continue
            elif best is None:
                best = index if sure or first_data is None else None
            else:
                rank, best_rank, apart = self._rank(index), self._rank(best), blocks[index] > blocks[best]
                if sure or (apart and votes.new > 1 and not votes.measures + votes.repeated):
                    best = index if rank > best_rank or (apart and rank[0] >= best_rank[0]) else best
                elif votes.new or apart:  # among texts, data can look like names, which may lack the first
                    best = index if len(cells) > len(filled(self._rows[best])) + (not apart) else best
        return (first_data or 0) if best is None else best

    def _rank(self, index: int) -> tuple[int, int, bool]:
        names = self._rows[index]
        plain = not names[0].startswith("#") and not any(map(_measure, names))
        return len(filled(names) & self.used) - any(names[self.width :]), len({*names} - {""}), plain

    def heading_end(self, start: int) -> int:
        """Past the rows from `start` on that hold units or further names where data has measurements."""
        end, words = start, set()
        for index, row in enumerate(self._rows[start : min(len(self._rows) - 1, _MOST_HEADING_ROWS)], start):
            votes = self.votes(index)
            if votes.measures + votes.repeated:
                break
            texts = [pair for pair in zip(row, self.measures, strict=False) if pair[0] not in _GAPS]
            words |= {cell for cell, kind in texts if kind}
            units = all(_UNIT.fullmatch(cell) and (kind or cell[0] in "([") for cell, kind in texts)
            dashes = {*row} <= {"", "-"} and index == start and not any("-" in c for c in self.columns)
            index_name = filled(row) == {0} and index > 1 and not self._rows[start - 1][0]  # pandas'
            names = votes.new > 4 or (votes.words and (units or len(words) > 1 or votes.new > 1))
            if dashes or names or index_name:
                end = index + 1
        return end

    def is_scant(self, row: list[str]) -> bool:
        """No measurement in its place, and fewer cells than data has or a remark's wording."""
        pairs = zip(row, self.measures, strict=False)
        fits = [_measure(cell) == kind for cell, kind in pairs if kind and cell not in _GAPS]
        return not any(fits) and (len(filled(row)) < self.size or bool(fits and _REMARK.match(row[0])))

    def is_remark(self, row: list[str]) -> bool:
        """A scant row starts with a word among measurements, or is worded unlike the column that it is in."""
        position = min(filled(row))
        if position not in self.used or (self.measures[position:] or [None])[0]:
            return row[position] not in _GAPS
        return bool(_REMARK.match(row[position])) and not any(map(_REMARK.match, self.columns[position]))


def may_be_note(row: list[str], above: list[list[str]], size: int) -> bool:
    """A row with gaps that none `above` has, and only new values. Data fills `size` cells."""
    cells = filled(row)
    pairs = [(row[i], {other[i] for other in above if other[i:]}) for i in sorted(cells)]
    if any(cells >= filled(other) for other in above) or any(cell in column for cell, column in pairs):
        return False
    if 2 * len(cells) < size and all(cell.replace(" ", "").isalpha() for cell, _ in pairs):
        return True  # a plain word is built like any other
    return pairs[0][0] not in _GAPS and not _is_built_like(*pairs[0])


def _is_built_like(cell: str, column: set[str]) -> bool:
    """As S20 is like S19: a value has its first word's pattern, as many words, and half its length."""
    first, *others = _word_shapes(cell)
    shapes = (_word_shapes(value) for value in column if 2 * len(value) >= len(cell))
    return any(first in words and len(others) < len(words) for words in shapes)


def _word_shapes(cell: str) -> list[str]:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell)).split()


def is_totals_row(row: list[str], above: list[list[str]]) -> bool:
    """The word "Total", new to its column, and otherwise only numbers after it or gaps."""
    words = [position for position, cell in enumerate(row) if cell not in _GAPS and not _measure(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(row[at := words[0]]):
        return False
    return any(row[at + 1 :]) and not any(row[at] in map(str.strip, other[at : at + 1]) for other in above)
