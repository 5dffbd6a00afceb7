"""CSV and TSV. pyarrow splits regular rows, and `csv` the rest, since it can say what is wrong with them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from opus.readers.formats.backslashes import with_doubled_quotes
from opus.readers.grid import CellBatch, CellGrid
from opus.readers.sheet import SAMPLE_ROWS, Groups, Records, find_table
from opus.readers.source import MAX_LINE_CHARACTERS, ByteSource, count_lines
from opus.readers.values.numbers import parse_number

_TAIL_LINES = 60
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[^\w\n]*\n', re.IGNORECASE)
_RECORD = re.compile(r'(?>(?:[^"\n]++|"[^"]*+"|")*)\n')
_WORD = re.compile(r'"[^"]*+"|\'[^\']*+\'(?!\S)|\S+')


def read(source: ByteSource) -> CellGrid:
    import clevercsv  # a tenth of a second, which other formats are spared

    blocks, options = source.texts(), source.options
    head, line = _skip_lines(blocks, options.skip_rows or 0)
    separator = options.delimiter
    if hint := _EXCEL_HINT.match(head):
        separator, head, line = separator or hint[1], head[hint.end() :], line + 1
    start, rest, sample = _sampled(head)
    # Commas also turn up inside values, and would win in Eurostat's "freq,unit,geo<tab>2020".
    marks = separator or [mark for mark in "\t;|" if all(mark in line for line in sample)] or "\t;|,"
    dialect = clevercsv.Sniffer().sniff("".join(sample)[:20_000], marks)
    separator = separator or _separator(dialect.delimiter if dialect else None, sample, start, source.notes)
    blocks = with_doubled_quotes(chain([head], blocks), separator, source.notes)
    if (standard := next(blocks)) is not head:
        start, rest, sample = _sampled(head := standard)
    quote = "'" if dialect and dialect.quotechar == "'" and '"' not in head else '"'
    # R quotes every text, and so tells its bare NA from the text "NA".
    quoted = f"{quote}[^{quote}]*{quote}"
    unquoted = re.sub(rf"{quoted}|NA|TRUE|FALSE|Inf|NaN|nan|\de[+-]", "", "".join(sample))
    quotes_texts = quote in sample[0] and not re.search(r"[^\W\d]", unquoted)
    if quotes_texts and (bare := re.search(r"\b(NA|nan)\b", re.sub(quoted, "", head[:99_999]))):
        source.notes.append(f"read a bare {bare[0]} as missing, since the file quotes its texts")
    splitter = RowSplitter(separator, quote, line, bare_na=quotes_texts)
    groups = splitter.groups(chain([rest], blocks), _TAIL_LINES + 2 * options.skip_footer)
    parted_by = "" if quotes_texts and separator == "," else separator
    grid = find_table(splitter.records(start), groups, source, parted_by)
    return replace(grid, usual_decimal=None if separator == ";" else ".")


@dataclass
class RowSplitter:
    """Splits blocks of whole lines into rows; a quoted value may run on into the next block."""

    separator: str
    quote: str = '"'
    line: int = 1
    bare_na: bool = False  # is missing
    _unfinished: str = ""

    def groups(self, blocks: Iterator[str], n_last: int) -> Groups:
        """The `n_last` lines come as Records, since they may be the file's footer."""
        tail, filler = "", self.separator + '" \n'
        for block in blocks:
            text = tail + block
            cut = len(text if text[-9:].strip(filler) else text.rstrip(filler))  # which would copy the block
            for _ in range(min(n_last, cut)):
                cut = text.rfind("\n", 0, max(cut, 0))
            text, tail = (text[: cut + 1], text[cut + 1 :]) if cut > 0 else ("", text)
            yield self.batch(text) or self.records(text)
        yield self.records(tail)
        if self._unfinished:
            raise _bad_quote(self.line)

    def records(self, block: str) -> Records:
        lines = io.StringIO(self._prepared(self._unfinished + block)).readlines()
        rows: list[list[str]] = []
        # There is one limit for all threads, so it is never lowered again.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
        dialect: dict[str, Any] = {"delimiter": self.separator, "quotechar": self.quote}
        try:
            rows.extend(csv.reader(lines, **dialect, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _bad_quote(_starts(rows, self.line)[-1]) from None
        first = self.line
        one_line_each = len(rows) == len(lines)
        *starts, self.line = range(first, first + len(rows) + 1) if one_line_each else _starts(rows, first)
        self._unfinished = "".join(lines[self.line - first :])
        return list(zip(starts, rows, strict=True))

    def batch(self, block: str) -> CellBatch | None:
        """The same rows, if each line is one, all are equally long, and quotes only enclose whole values."""
        if not block or self._unfinished or self.separator == " " or not self.separator.isascii():
            return None
        if (quote := self.quote) in block:
            end = rf"\x{ord(self.separator):02x}\n"
            sound = rf"^(?:(?:(?:{quote}[^{quote}\n]*{quote})+|[^{quote}{end}]*)[{end}])*$"
            if not pc.match_substring_regex(pa.scalar(block), sound).as_py():
                return None
        data = block.encode()
        width = sum(len(row) for _, row in replace(self).records(block[: block.find("\n") + 1]))
        types = dict.fromkeys(map(str, range(width or 1)), pa.string())
        reading = arrow_csv.ReadOptions(column_names=list(types), block_size=len(data) + 1, use_threads=False)
        values = arrow_csv.ConvertOptions(column_types=types, null_values=["NA", "nan"], check_utf8=False)
        values.strings_can_be_null, values.quoted_strings_can_be_null = self.bare_na, False
        syntax = arrow_csv.ParseOptions(delimiter=self.separator, quote_char=quote)
        try:
            table = arrow_csv.read_csv(pa.py_buffer(data), reading, syntax, values)
        except pa.ArrowInvalid:
            return None
        if len(table) != count_lines(data):
            return None
        self.line += len(table)
        return CellBatch(np.arange(self.line - len(table), self.line), [c.chunk(0) for c in table.columns])

    def _prepared(self, block: str) -> str:
        """Without the padding that a strict parser would trip over, and with ? for R's NA."""
        if self.separator == " ":
            block = "\n".join(line.strip() for line in block.replace("\t", " ").split("\n"))
        quote, ends = self.quote, re.escape(self.separator) + "\n"
        quoted, padding = rf"((?>(?:{quote}[^{quote}]*+(?:{quote}|\Z))+))", rf" ++(?=[{ends}])"
        if self.separator != " " and quote + " " in block and re.search(quote + padding, block):
            block = re.sub(rf"{quoted}(?:{padding})?", r"\1", block)
        if self.bare_na and ("NA" in block or "nan" in block):
            block = re.sub(rf"{quoted}|(?<![^{ends}])(?:NA|nan)(?=[{ends}])", lambda m: m[1] or "?", block)
        return block


def _bad_quote(line: int) -> ValueError:
    return ValueError(f'line {line}: a quoted value is not closed, or holds a quote that is not doubled ("")')


def _skip_lines(blocks: Iterator[str], count: int) -> tuple[str, int]:
    """The first text after `count` lines and any empty ones, and the number of its line."""
    line = 1
    for block in blocks:
        text = block.split("\n", min(max(count + 1 - line, 0), len(block)))[-1].lstrip("\n")
        line += block.count("\n", 0, len(block) - len(text))
        if text:
            return text, line
    return "", line


def _starts(rows: list[list[str]], first_line: int) -> list[int]:
    """The line on which each row begins, and the line after the last."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first_line))


def _sampled(head: str) -> tuple[str, str, list[str]]:
    """The lines in which the table is looked for, the rest, and some typical lines."""
    rest = head.split("\n", SAMPLE_ROWS)[-1]
    start = head[: len(head) - len(rest)]
    return start, rest, _typical_lines(start)


def _typical_lines(text: str) -> list[str]:
    """The first row and a few from the middle, which is past any titles. Sniffing costs by the character."""
    lines = [line for line in _RECORD.findall(text) if line.strip() and line[:2] != "# "] or [text]
    count = min(max(400 // (len(lines[len(lines) // 2]) or 1), 4), 12)
    start = max((len(lines) - count + 1) // 2, 1)
    return lines[:1] + lines[start : start + count]


def _separator(sniffed: str | None, lines: list[str], text: str, notes: list[str]) -> str:
    """What was sniffed, unless the file is one column or is lined up with spaces."""
    if sniffed is None and re.search("[,;|\t]", re.sub('"[^"]*"', "", "".join(lines))):
        raise ValueError("the values could be separated in several ways; name one, such as separator=';'")
    sniffed, top, below = sniffed or "", lines[0], [line.strip() for line in lines[1:]]
    with_commas = (line.strip() for line in text.split("\n") if "," in line)
    if sniffed == "," and "," not in top and all(map(parse_number, chain(below, with_commas))):
        return ";"  # one column with decimal commas
    common = bool(sniffed) and 2 * sum(sniffed in line for line in lines[1:]) >= len(below)
    rows = [_WORD.findall(line) for line in below]
    regular = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    lined_up = regular and all(re.search(r"\d  +[-\d.]" if common else '  |" ', line) for line in below)
    if common:  # tabs may stand among the spaces, or several in a row
        uneven = len({line.count("\t") for line in lines[1:]}) > 1 and "\t\t" in "".join(below)
        if sniffed != "\t" or not (lined_up or (regular and uneven)):
            return sniffed
    elif not lined_up:
        numeric = all(sum(bool(parse_number(word)) for word in row) >= 2 - regular for row in rows)
        if len(top.split()) < 2 or not rows or not (regular or numeric):
            return sniffed if sniffed and sniffed in top else ","
        whole = "".join("".join(lines).split()).isdecimal()
        items = whole and (not regular or all(int(a) < int(b) for row in rows for a, b in pairwise(row)))
        if items or not numeric or all(map(parse_number, below)):
            guess = "item numbers (transactions), which is not a supported format" if items else "one column"
            raise ValueError(
                f"no commas, semicolons or tabs separate the values, so this looks like {guess}; if it is "
                "a table separated by spaces, give separator='space', and for one column separator='comma'"
            )
    notes.append("read as separated by spaces; separator= names another")
    return " "
