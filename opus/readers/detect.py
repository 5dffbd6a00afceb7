"""Tell a file's format from its content and, where that is silent, its name."""

import re

from opus.readers.formats import c45
from opus.readers.source import ByteSource

_SUPPORTED = "CSV, TSV, Parquet, .xlsx, ARFF, KEEL, Orange .tab or C4.5"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "an SQLite database",
    b"ARROW1": "an Arrow (Feather) file",
    b"\x93NUMPY": "a NumPy array",
}
_FOREIGN_TEXT = {
    r'\s*+(?:\[\s*+)?\{\s*+"|\s*+\[\s*+\[': "JSON",
    r"\s*+<(?:\?xml|!doctype|html|table)": "HTML or XML",
    r"\s*+\|.*\n\s*+\|[ :]*+---": "a Markdown table",
}
_DECLARATIONS = re.compile(r"(?>(?:\s*+%.*+)*)\s*+@(?:relation|attribute)\b", re.IGNORECASE)
_KEEL_ROLES = re.compile(r"^@(?:in|out)puts?\b", re.IGNORECASE | re.MULTILINE)


def detect_format(source: ByteSource) -> str:
    if source.head.startswith(b"PAR1") and b"\0" in source.head:
        return "parquet"
    suffix = source.suffix
    if source.head.startswith(b"PK\x03\x04"):
        if suffix in (".zip", ".ods", ".numbers"):
            raise ValueError(f"{suffix} files are not supported; unpack it or save it as {_SUPPORTED}")
        return "excel"
    if foreign := _foreign_format(source):
        raise ValueError(f"this is {foreign}, which is not supported; save it as {_SUPPORTED}")
    text = source.first_text
    if suffix == ".arff" or _DECLARATIONS.match(text):
        return "keel" if suffix == ".dat" or _KEEL_ROLES.search(text) else "arff"
    if suffix in (".data", ".test") and _has_c45_names(source):
        return "c45"
    return "csv"


def _foreign_format(source: ByteSource) -> str | None:
    for magic, name in _FOREIGN.items():
        if source.head.startswith(magic):
            return name
    for pattern, name in _FOREIGN_TEXT.items():
        if re.match(pattern, source.first_text, re.IGNORECASE):
            return name
    start = source.first_text[:4000]
    return "a binary file" if len(re.findall(r"[\x01-\x08\x0e-\x19]", start)) > 2 + len(start) / 50 else None


def _has_c45_names(source: ByteSource) -> bool:
    """Many .names files in UCI's repository are prose; their data is plain CSV."""
    if not c45.sibling(source.path, ".names"):
        return False
    try:
        c45.read_names(source)
    except ValueError as error:
        source.notes.append(f"read as CSV, since the names are not in C4.5's format ({error})")
        return False
    return True
