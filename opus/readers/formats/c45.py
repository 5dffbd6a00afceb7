"""C4.5: a .names file declares the classes and columns of the .data or .test file beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from opus.readers.grid import CellGrid, Column, Row, batches_of, check_names, shorten
from opus.readers.source import COMPRESSED_SUFFIXES, ByteSource, open_source, plain_path
from opus.readers.values.numbers import parse_number

_COMMENT = re.compile(r"(?<!\\)\|.*")
_COMMA = re.compile(r"(?<!\\),")
_COLON = re.compile(r"(?<!\\):")
_FULL_STOP = re.compile(r"(?<!\\)\.(?:\s+|$)")


def sibling(path: Path | None, suffix: str) -> Path | None:
    """The file beside `path` with the same stem and another suffix, perhaps compressed."""
    if path is None:
        return None
    stem = plain_path(path).stem
    names = (stem + case + end for case in (suffix, suffix.upper()) for end in ("", *COMPRESSED_SUFFIXES))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def read(source: ByteSource) -> CellGrid:
    columns, label = read_names(source)
    rows = _rows(source.numbered_lines())
    sample = list(islice(rows, 1000))
    if len(sample) > 1 and _is_header(sample[0][1], columns) and not _is_header(sample[1][1], columns):
        source.notes.append(f"left out line {sample.pop(0)[0]}: it holds column names")
    if columns[-1] is label and _class_comes_first([row for _, row in sample], label):
        columns = [label, *columns[:-1]]
        source.notes.append("the class comes first in each row")
    weights = next((column.name for column in columns if column.name == "case weight"), None)
    return CellGrid(
        columns, batches_of(chain(sample, rows), len(columns)), [label.name], weights, verbatim=True
    )


def _is_header(row: Row, columns: list[Column]) -> bool:
    """No cell is a gap, a number or a declared value."""
    declared = {value for column in columns for value in column.values or ()}
    return all(cell and cell not in declared and not parse_number(cell) for cell in row)


def read_names(data: ByteSource) -> tuple[list[Column], Column]:
    """The columns in the order of a row, and the label among them."""
    path = sibling(data.path, ".names")
    if path is None:
        raise ValueError("C4.5 data needs a .names file beside it")
    try:
        with open_source(path, data.options, []) as source:
            entries = list(_entries(source.numbered_lines()))
        return _declared_columns(entries)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _declared_columns(entries: list[tuple[int, str]]) -> tuple[list[Column], Column]:
    if len(entries) < 2 or _COLON.search(entries[0][1]):
        raise ValueError("expected the classes, then one entry for each column")
    classes = _split(entries[0][1])
    choice = re.fullmatch(r"attributes (in|ex)cluded\s*:(.*)", entries[-1][1])
    columns = [_column(line, text) for line, text in entries[1 : -1 if choice else None]]
    if choice:
        listed, needed = _split(choice[2]), {*classes, "case weight"}
        out = {c.name for c in columns if (c.name in listed) == (choice[1] == "ex")} - needed
        columns = [replace(c, left_out="the file excludes it") if c.name in out else c for c in columns]
    check_names(column.name for column in columns)
    by_name = {column.name: column for column in columns}
    if len(classes) == 1 and classes[0] in by_name:  # C5.0 names the label instead of listing its values
        return columns, by_name[classes[0]]
    name = "class"
    while name in by_name:
        name += "_"
    label = Column(name, "text", nominal=True, values=tuple(classes))
    return [*columns, label], label


def _entries(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """An entry ends at a full stop or, as some files leave that out, at a line that ends in no , or :."""
    start = 0
    parts: list[str] = []
    for line, text in lines:
        for part in filter(None, _FULL_STOP.split(_COMMENT.sub("", text).strip())):
            start = start if parts else line
            parts.append(part)
            if not part.endswith((",", ":")):
                yield start, " ".join(parts)
                parts = []
    if parts:
        yield start, " ".join(parts)


def _column(line: int, text: str) -> Column:
    name, *declared = _COLON.split(text, maxsplit=1)
    values = [value for value in _split(declared[0]) if value not in ("", "?")] if declared else []
    if not values or values[0].startswith("="):
        raise ValueError(f"line {line}: expected 'name: values' or 'name: continuous', not {shorten(text)}")
    name = _unescape(name)
    word = values[0].lower() if len(values) == 1 else ""
    if word == "continuous":
        return Column(name, "number")
    if word in ("date", "timestamp", "time"):
        return Column(name, "time" if word == "time" else "date")
    if word in ("ignore", "label"):
        return Column(name, "text", left_out=f"the file marks it as {word}")
    if re.fullmatch(r"discrete( \d+)?", word):
        return Column(name, "text", nominal=True)
    ordered = values[0].startswith("[ordered]")
    values[0] = values[0].removeprefix("[ordered]").lstrip()
    # Published files disagree with their own names: hypothyroid declares f, t and holds y, n.
    return Column(name, "text", True, tuple(values), ordered=ordered, other_values_allowed=True)


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", " ".join(text.split()))


def _split(text: str) -> list[str]:
    if "\\" in text:
        return [_unescape(value) for value in _COMMA.split(text)]
    return [" ".join(value.split()) for value in text.split(",")]


def _rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
    for line, text in lines:
        if "|" in text:
            text = _COMMENT.sub("", text).rstrip()
        if text := text if text.endswith("\\.") else text.removesuffix("."):
            yield line, [None if value in ("", "?") else value for value in _split(text)]


def _class_comes_first(rows: list[Row], label: Column) -> bool:
    """As in files made for C4.5's forerunner. Where both ends fit, the class is last."""
    classes = {*(label.values or ()), None}
    return all(row[0] in classes for row in rows) and not all(row[-1] in classes for row in rows)
