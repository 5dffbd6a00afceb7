"""Weka's ARFF, dense and sparse; and KEEL, which is ARFF with ranges, `@inputs`, `@outputs` and `<null>`.

SciPy's reader lacks strings and sparse rows, and liac-arff dates and streaming.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

from opus.readers.grid import CellGrid, Column, Row, batches_of, check_names, shorten
from opus.readers.source import ByteSource

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_WORD = re.compile(rf"""{_QUOTED}|%.*|[^\s,%]+""")
_NAME = re.compile(rf"""({_QUOTED}|[^\s{{'"][^\s{{]*+)\s*+(.*)""")
_DECLARATION = re.compile(r"@(\w+)\s*(.*)")
_BRACES = re.compile(rf"""\{{((?>(?:{_QUOTED}|[^}}])*))\}}\s*+(?:\{{[0-9. ]+\}}\s*+)?(?:%.*)?""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F]|0000)[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"},
    **{"EEEE": "%A", "EEE": "%a", "z": "%Z", "Z": "%z", "X": "%z", "XXX": "%z"},
}
_SPARSE_ENTRY = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,'"][^,]*+)\s*+(?:,\s*+|$)""")
_ROW_WEIGHT = re.compile(r",\s*+\{\s*+[0-9.eE+-]++\s*+\}$")
_NEEDS_CARE = re.compile(r"""['"%\s?{]""")


def read(source: ByteSource) -> CellGrid:
    columns, declarations, lines = _read_header(source.numbered_lines())
    labels = _meka_labels(declarations.get("relation", ""), columns, source.notes)
    rows = _data_rows(lines, columns, missing=("?", ""))
    return CellGrid(columns, batches_of(rows, len(columns)), labels, verbatim=True)


def _meka_labels(relation: str, columns: list[Column], notes: list[str]) -> list[str]:
    """With -C 3 in the relation's name, the first three attributes; with -C -3, the last three."""
    if not (match := re.search(r":.*?-C (-?\d{1,9})", relation)):
        return []
    if re.search(r"attribute\.(Remove|Reorder)\b", relation):  # Weka's filters keep the old name
        notes.append("the file has several labels, but a filter has moved them; exclude those not in use")
        return []
    count = int(match[1])
    return [column.name for column in reversed(columns[count:] if count < 0 else columns[:count])]


def read_keel(source: ByteSource) -> CellGrid:
    columns, declarations, lines = _read_header(source.numbered_lines(), is_keel=True)
    names = [column.name for column in columns]
    outputs = _named(declarations, "output", names)
    inputs = _named(declarations, "input", names) or [name for name in names if name not in outputs]
    labels = outputs[::-1] or [name for name in names if name not in inputs][-1:]
    used = {*inputs, *labels}
    columns = [
        column if column.name in used else replace(column, left_out="it is neither an input nor an output")
        for column in columns
    ]
    rows = _data_rows(lines, columns, missing=("?", "", "<null>"))
    return CellGrid(columns, batches_of(rows, len(columns)), labels, verbatim=True)


def _named(declarations: dict[str, str], keyword: str, names: list[str]) -> list[str]:
    text = declarations.get(keyword + "s") or declarations.get(keyword, "")
    try:
        listed = [_unquote(token) for token in _split_tokens(text, 0) if token]
    except ValueError:
        raise ValueError(f"a quote in @{keyword}s is not closed") from None
    if unknown := sorted(set(listed).difference(names)):
        raise ValueError(f"@{keyword}s names {shorten(unknown[0])}, which is not an attribute")
    return listed


def _data_rows(lines: Lines, columns: list[Column], missing: tuple[str, ...]) -> Iterator[tuple[int, Row]]:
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
                row[position] = None if token in missing else _unquote(token)
            yield line, row
        else:
            yield line, _dense_row(text, line, len(columns), missing)


def _omitted_value(column: Column) -> str | None:
    """Sparse rows leave out whatever Weka stores as 0, which for a nominal is its first value."""
    if column.kind == "date":
        return datetime(1970, 1, 1, tzinfo=UTC).strftime(column.date_format or "%Y-%m-%d")
    return "0" if column.kind == "number" else column.values[0] if column.values else None


def _dense_row(text: str, line: int, width: int, missing: tuple[str, ...]) -> Row:
    try:
        tokens = _split_tokens(text, line) if _NEEDS_CARE.search(text) else text.split(",")
    except ValueError:
        if len(tokens := _split_words(text)) != width or re.search("['\"]", re.sub(_QUOTED, "", text)):
            raise
    if len(tokens) == width + 1 and not tokens[-1]:
        tokens.pop()
    elif len(tokens) == 1 < width:
        tokens = _split_words(text)
    if "'" in text or '"' in text or any(mark in tokens for mark in missing):
        return [None if token in missing else _unquote(token) for token in tokens]
    return tokens


def _sparse_entries(text: str, line: int, width: int) -> dict[int, str]:
    if not (braces := _BRACES.fullmatch(text)):
        raise ValueError(f"line {line}: a sparse row must end with }}")
    listed = braces[1].strip()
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


def _unquote(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    text = token[1:-1]
    return _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPED.get(m[1], m[1]), text)


def _split_tokens(text: str, line: int) -> list[str]:
    """Split at commas, up to a comment; quoted values keep their quotes."""
    if not ("'" in text or '"' in text or "%" in text):
        return [token.strip() for token in text.split(",")]
    tokens, position = [], 0
    while match := _VALUE.match(text, position):
        tokens.append(match[1].rstrip())
        if match[2] != ",":
            return tokens
        position = match.end()
    raise ValueError(f"line {line}: the quotes in {shorten(text[position:].strip())} are not paired")


def _split_words(text: str) -> list[str]:
    """Split as Weka does, at spaces and tabs too. Other writers leave spaces in values unquoted."""
    return [word for word in _WORD.findall(text) if word[0] != "%"]


def _read_header(lines: Lines, *, is_keel: bool = False) -> tuple[list[Column], dict[str, str], Lines]:
    """Read up to `@data`: the columns, every other declaration's text by its keyword, and the rows' lines."""
    columns, others = [], {}
    for line, text in lines:
        if text.startswith("%"):
            continue
        declaration = _DECLARATION.fullmatch(text)
        if not declaration:
            raise ValueError(f"line {line}: expected @attribute or @data, not {shorten(text)}")
        keyword = declaration[1].lower()
        if keyword == "attribute":
            columns.append(_attribute(declaration[2], line, is_keel))
        elif keyword != "data":
            others[keyword] = declaration[2]
        elif not columns:
            raise ValueError(f"line {line}: no @attribute comes before @data")
        else:
            check_names(column.name for column in columns)
            return columns, others, chain([(line, declaration[2])] if declaration[2] else [], lines)
    raise ValueError("there is no @data line")


def _attribute(text: str, line: int, is_keel: bool) -> Column:
    match = _NAME.fullmatch(text)
    if match and is_keel and not match[2]:
        return Column(_unquote(match[1]), "text", nominal=True)
    if not match or not match[2]:
        raise ValueError(f"line {line}: @attribute needs a name and a type")
    name, kind = _unquote(match[1]), match[2]
    if braces := _BRACES.fullmatch(kind):
        spaced = not is_keel and "," not in re.sub(_QUOTED, "", braces[1])
        tokens = _split_words(braces[1]) if spaced else _split_tokens(braces[1], line)
        values = tuple(_unquote(token) for token in tokens if token)
        return Column(name, "text", nominal=True, values=values)
    word = re.split(r"[\s\[%]", kind)[0].lower()
    if word in ("numeric", "real", "integer"):
        return Column(name, "number")
    if word == "string":
        return Column(name, "text")
    if word == "date":
        pattern = _unquote(_split_tokens(kind[len(word) :], line)[0])
        return Column(name, "date", date_format=_strptime_format(pattern, line) if pattern else None)
    raise ValueError(
        f"line {line}: the type of {shorten(name)} must be numeric, string, date or {{values}}, "
        f"not {shorten(kind)}"
    )


def _strptime_format(java_pattern: str, line: int) -> str:
    used = set()

    def translate(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0].strip("'").replace("%", "%%")
        field = _JAVA_FIELDS.get(match[0])
        if field is None or field in used:
            raise ValueError(f"line {line}: {match[0]!r} is not supported in the format {java_pattern!r}")
        used.add(field)
        return field

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", translate, java_pattern)
