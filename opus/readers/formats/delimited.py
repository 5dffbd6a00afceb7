"""CSV and TSV, split by the standard library's parser, which unlike pandas' reports short rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain, dropwhile

from opus.readers.formats.plain import split_plain
from opus.readers.grid import Batch, Grid
from opus.readers.options import ReadOptions
from opus.readers.sheet import SAMPLE_ROWS, Records, find_table
from opus.readers.source import Source
from opus.readers.text import MAX_LINE_CHARACTERS, text_blocks
from opus.readers.values.numbers import parse_number

# On a tie the earlier wins: commas also turn up inside values, as in 1,5;2,5.
_SEPARATORS = "\t;|,"
_TAIL_LINES = 20
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[^\w\n]*\n', re.IGNORECASE)


def read(source: Source, options: ReadOptions, notes: list[str]) -> Grid:
    blocks = text_blocks(source, options, notes)
    head, first_line = _skip_lines(blocks, options.skip_rows or 0)
    separator = options.delimiter
    if hint := _EXCEL_HINT.match(head):
        separator, head, first_line = separator or hint[1], head[hint.end() :], first_line + 1
    *sample, rest = head.split("\n", SAMPLE_ROWS)
    separator = separator or _find_separator([line + "\n" for line in sample], options)
    splitter = Splitter(separator, first_line)
    quick = separator != " " and separator.isascii() and not options.skip_footer

    def groups() -> Iterator[Records | Batch]:
        yield splitter.records(head.removesuffix(rest))
        for block in chain([rest], blocks):
            yield from splitter.quickly(block) if quick else [splitter.records(block)]
        splitter.finish()

    is_orange = options.file_format == "orange" or source.suffix == ".tab"
    filled = dropwhile(lambda group: not len(group.lines), groups())
    grid = find_table(filled, options, notes, is_orange=is_orange)
    return replace(grid, usual_decimal=None if separator == ";" else ".")


class Splitter:
    """Splits blocks of whole lines into rows; a quoted value may run on into the next block."""

    def __init__(self, separator: str, first_line: int = 1) -> None:
        self._separator = separator
        self._line = first_line
        self._unfinished = ""

    def records(self, block: str) -> Records:
        lines = io.StringIO(_unpadded(self._unfinished + block, self._separator)).readlines()
        rows: list[list[str]] = []
        limit = csv.field_size_limit(MAX_LINE_CHARACTERS)
        try:
            rows.extend(csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _bad_quote(_starts(rows, self._line)[-1]) from None
        finally:
            csv.field_size_limit(limit)
        first = self._line
        one_line_each = len(rows) == len(lines)
        *starts, self._line = range(first, first + len(rows) + 1) if one_line_each else _starts(rows, first)
        self._unfinished = "".join(lines[self._line - first :])
        return Records(starts, rows)

    def quickly(self, block: str) -> Iterator[Records | Batch]:
        """Like `records`. The last lines always come as Records, since they may be the file's footer."""
        body = block.rsplit("\n", _TAIL_LINES + 1)[0] + "\n"
        tail = block[len(body) :]
        may_be_plain = not self._unfinished and tail.strip(self._separator + '" \n')
        if may_be_plain and (batch := split_plain(body, self._separator, self._line)):
            self._line += len(batch.lines)
            yield batch
            block = tail
        yield self.records(block)

    def finish(self) -> None:
        if self._unfinished:
            raise _bad_quote(self._line)


def _bad_quote(line: int) -> ValueError:
    return ValueError(f'line {line}: a quoted value is not closed, or holds a quote that is not doubled ("")')


def _skip_lines(blocks: Iterator[str], count: int) -> tuple[str, int]:
    """The first text after `count` lines and any empty ones, and the number of its line."""
    line = 1
    for block in blocks:
        text = block.split("\n", min(max(count + 1 - line, 0), len(block)))[-1].lstrip("\n")
        line += block.count("\n") - text.count("\n")
        if text:
            return text, line
    return "", line


def _starts(rows: list[list[str]], first_line: int) -> list[int]:
    """The line on which each row begins, and the line after the last."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first_line))


def _unpadded(block: str, separator: str) -> str:
    """Remove the padding that a strict parser would trip over."""
    if separator == " ":
        return "\n".join(line.strip() for line in block.replace("\t", " ").split("\n"))
    padding = rf" ++(?=[{re.escape(separator)}\n])"
    if '" ' in block and re.search('"' + padding, block):
        return re.sub(rf'((?:"[^"]*+")++)(?:{padding})?', r"\1", block)
    return block


def _find_separator(lines: list[str], options: ReadOptions) -> str:
    """The separator that gives most rows the same number of values, and more than one."""
    lines = [line for line in lines if line.strip()]
    scores = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] >= 0.5 or (scores[best] and best in lines[0]):
        return ";" if best == "," and _is_one_column_of_decimals(lines) else best
    words = [line.split() for line in lines]
    numbers = all(word.isdecimal() for line in words for word in line)
    if (
        len(words) > 1
        and all(len(line) > 1 for line in words)
        and (numbers or len(set(map(len, words))) == 1)
    ):
        guess = "item numbers (transactions), which is not a supported format" if numbers else "one column"
        raise ValueError(
            f"no commas, semicolons or tabs separate the values, so this looks like {guess}; "
            f"if it is a table separated by spaces, give separator='space', "
            f"and for one column separator='comma'"
        )
    return ","


def _agreement(lines: list[str], separator: str) -> float:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # a broken quote is reported by the real pass, with its line
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += 1
    return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)


def _is_one_column_of_decimals(lines: list[str]) -> bool:
    return "," not in lines[0] and all(parse_number(line.strip()) for line in lines[1:])
