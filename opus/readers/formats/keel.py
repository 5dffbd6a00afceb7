"""KEEL: ARFF with ranges, `@inputs`, `@outputs` and `<null>`."""

from dataclasses import replace

from opus.readers.formats.arff import data_rows
from opus.readers.formats.attributes import read_header, split_tokens, unquote
from opus.readers.grid import Grid, batches_of, shorten
from opus.readers.options import ReadOptions
from opus.readers.source import Source
from opus.readers.text import numbered_lines


def read(source: Source, options: ReadOptions, notes: list[str]) -> Grid:
    lines = numbered_lines(source, options, notes)
    columns, declarations = read_header(lines)
    names = [column.name for column in columns]
    outputs = _named(declarations, "output", names)
    inputs = _named(declarations, "input", names) or [name for name in names if name not in outputs]
    label = next(reversed(outputs or [name for name in names if name not in inputs]), None)
    if len(outputs) > 1:
        notes.append(
            "the file declares several outputs; those that are not chosen are read as ordinary columns"
        )
    used = {*inputs, *outputs, label}
    columns = [
        column if column.name in used else replace(column, left_out="it is neither an input nor an output")
        for column in columns
    ]
    rows = data_rows(lines, columns, missing=("?", "", "<null>"))
    return Grid(columns, batches_of(rows, len(columns)), label=label, verbatim=True)


def _named(declarations: dict[str, str], keyword: str, names: list[str]) -> list[str]:
    text = declarations.get(keyword + "s") or declarations.get(keyword, "")
    try:
        listed = [unquote(token) for token in split_tokens(text, 0) if token]
    except ValueError:
        raise ValueError(f"a quote in @{keyword}s is not closed") from None
    if unknown := sorted(set(listed).difference(names)):
        raise ValueError(f"@{keyword}s names {shorten(unknown[0])}, which is not an attribute")
    return listed
