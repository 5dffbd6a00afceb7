"""Weka's ARFF, dense and sparse.

SciPy's reader lacks strings and sparse rows, and liac-arff dates and streaming.
"""

import re
from collections.abc import Iterator

from opus.readers.formats.attributes import QUOTED, inside_braces, read_header, split_tokens, unquote
from opus.readers.grid import Column, Grid, Row, batches_of, shorten
from opus.readers.options import ReadOptions
from opus.readers.source import Source
from opus.readers.text import numbered_lines

_SPARSE_ENTRY = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({QUOTED}|[^,'"][^,]*+)\s*+(?:,\s*+|$)""")
_ROW_WEIGHT = re.compile(r",\s*+\{\s*+[0-9.eE+-]++\s*+\}$")
_NEEDS_CARE = re.compile(r"""['"%\s?{]""")


def read(source: Source, options: ReadOptions, notes: list[str]) -> Grid:
    lines = numbered_lines(source, options, notes)
    columns, declarations = read_header(lines)
    if re.search(r":.*-C -?\d", declarations.get("relation", "")):
        notes.append(
            "the file declares several labels; those that are not chosen are read as ordinary columns"
        )
    return Grid(columns, batches_of(data_rows(lines, columns), len(columns)), verbatim=True)


def data_rows(
    lines: Iterator[tuple[int, str]], columns: list[Column], missing: tuple[str, ...] = ("?", "")
) -> Iterator[tuple[int, Row]]:
    """The rows after `@data`. A token in `missing` is a missing value unless it is quoted."""
    omitted = [_omitted_value(column) for column in columns]
    for line, text in lines:
        if text[0] == "%":
            continue
        if text[-1] == "}" and _ROW_WEIGHT.search(text):
            raise ValueError(f"line {line}: row weights in braces are not supported; put them in a column")
        if text[0] == "{":
            row = omitted.copy()
            for position, token in _sparse_entries(text, line, len(columns)).items():
                row[position] = None if token in missing else unquote(token)
            yield line, row
        else:
            yield line, _dense_row(text, line, len(columns), missing)


def _omitted_value(column: Column) -> str | None:
    """Sparse rows leave out whatever Weka stores as 0, which for a nominal is its first value."""
    return "0" if column.kind == "number" else column.values[0] if column.values else None


def _dense_row(text: str, line: int, width: int, missing: tuple[str, ...]) -> Row:
    tokens = split_tokens(text, line) if _NEEDS_CARE.search(text) else text.split(",")
    if len(tokens) == width + 1 and not tokens[-1]:
        tokens.pop()
    elif len(tokens) == 1 < width and "'" not in text and '"' not in text:
        tokens = tokens[0].split()  # Weka also takes tabs and spaces
    if "'" in text or '"' in text or any(mark in tokens for mark in missing):
        return [None if token in missing else unquote(token) for token in tokens]
    return tokens


def _sparse_entries(text: str, line: int, width: int) -> dict[int, str]:
    listed = inside_braces(text)
    if listed is None:
        raise ValueError(f"line {line}: a sparse row must end with }}")
    listed = listed.strip()
    entries: dict[int, str] = {}
    position = 0
    while position < len(listed):
        match = _SPARSE_ENTRY.match(listed, position)
        if not match:
            raise ValueError(f"line {line}: expected an index and a value at {shorten(listed[position:])}")
        index = int(match[1])
        if index >= width or index in entries:
            raise ValueError(f"line {line}: index {index} is repeated or beyond the {width} columns")
        entries[index] = match[2].rstrip()
        position = match.end()
    return entries
