"""The `@attribute` header and the quoting that ARFF and KEEL share."""

import re
from collections.abc import Iterator

from opus.readers.grid import Column, check_names, shorten

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_NAME = re.compile(rf"""({QUOTED}|[^\s{{'"][^\s{{]*+)\s*+(.*)""")
_DECLARATION = re.compile(r"@(\w+)\s*(.*)")
_BRACES = re.compile(rf"""\{{((?:{QUOTED}|[^}}])*+)\}}\s*+(?:%.*)?""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F]|0000)[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"},
    **{"EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z"},
}


def unquote(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return _ESCAPE.sub(
        lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPED.get(m[1], m[1]), token[1:-1]
    )


def split_tokens(text: str, line: int) -> list[str]:
    """Split at commas, up to a comment; quoted values keep their quotes."""
    if not ("'" in text or '"' in text or "%" in text):
        return [token.strip() for token in text.split(",")]
    tokens, position = [], 0
    while match := _VALUE.match(text, position):
        tokens.append(match[1].rstrip())
        if match[2] != ",":
            return tokens
        position = match.end()
    raise ValueError(
        f"line {line}: the quotes in {shorten(text[position:].strip())} do not enclose one value"
    )


def inside_braces(text: str) -> str | None:
    match = _BRACES.fullmatch(text)
    return match[1] if match else None


def read_header(lines: Iterator[tuple[int, str]]) -> tuple[list[Column], dict[str, str]]:
    """Read up to `@data`: the columns, and the text of every other declaration by its keyword."""
    columns, others = [], {}
    for line, text in lines:
        if text.startswith("%"):
            continue
        declaration = _DECLARATION.fullmatch(text)
        if not declaration:
            raise ValueError(f"line {line}: expected @attribute or @data, not {shorten(text)}")
        keyword = declaration[1].lower()
        if keyword == "attribute":
            columns.append(_attribute(declaration[2], line))
        elif keyword != "data":
            others[keyword] = declaration[2]
        elif not columns:
            raise ValueError(f"line {line}: no @attribute comes before @data")
        else:
            check_names(column.name for column in columns)
            return columns, others
    raise ValueError("there is no @data line")


def _attribute(text: str, line: int) -> Column:
    match = _NAME.fullmatch(text)
    if not match or not match[2]:
        raise ValueError(f"line {line}: @attribute needs a name and a type")
    name, kind = unquote(match[1]), match[2]
    if (listed := inside_braces(kind)) is not None:
        values = tuple(unquote(token) for token in split_tokens(listed, line) if token)
        return Column(name, "text", nominal=True, values=values)
    word = re.split(r"[\s\[%]", kind)[0].lower()
    if word in ("numeric", "real", "integer"):
        return Column(name, "number")
    if word == "string":
        return Column(name, "text")
    if word == "date":
        pattern = unquote(split_tokens(kind[len(word) :], line)[0])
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
            raise ValueError(
                f"line {line}: {match[0]!r} in the date format {java_pattern!r} is not supported"
            )
        used.add(field)
        return field

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", translate, java_pattern)
