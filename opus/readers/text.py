"""Bytes to text: the encoding, and blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from opus.readers.options import ReadOptions
from opus.readers.source import Source

MAX_LINE_CHARACTERS = 1 << 24

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Western text has an accent here and there; whole words of high bytes are another script.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_UTF8_SEQUENCE = re.compile(rb"[\xc2\xc3][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}")


def evident_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark, or UTF-16's alternating zero bytes, gives away."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:2000:2], head[1:2000:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 3 and low.count(0) < len(low) / 20:
            return encoding
    return None


def text_blocks(source: Source, options: ReadOptions, notes: list[str]) -> Iterator[str]:
    """The text in blocks of whole lines, each ended by "\\n", without NULs or byte-order marks."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    for block in _decode(source, options, notes):
        text = rest + line_ends.decode(block).replace("\0", "").replace("\ufeff", "")
        end = text.rfind("\n") + 1
        if (text.find("\n") if end else len(text)) > MAX_LINE_CHARACTERS:
            raise ValueError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters")
        rest = text[end:]
        if end:
            yield text[:end]
    if rest := rest.removesuffix("\x1a"):  # DOS's end-of-file mark
        yield rest + "\n"


def numbered_lines(source: Source, options: ReadOptions, notes: list[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    lines = chain.from_iterable(map(io.StringIO, text_blocks(source, options, notes)))
    return ((number, line) for number, line in enumerate(map(str.strip, lines), 1) if line)


def _decode(source: Source, options: ReadOptions, notes: list[str]) -> Iterator[str]:
    """Decode as told or as evident; otherwise as UTF-8, or Windows-1252 if nothing was UTF-8."""
    encoding = options.encoding or evident_encoding(source.head)
    may_switch = encoding is None
    encoding = encoding or "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for block in chain(source.blocks(), [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            if not (may_switch and _is_western(error.object)):
                line += error.object[: error.start].count(b"\n")
                raise ValueError(
                    f"line {line} is not {encoding.upper()} text; name the file's encoding, "
                    f"such as encoding='cp1252' (Western), cp1251 (Cyrillic) or shift_jis"
                ) from None
            encoding, may_switch = "cp1252", False
            notes.append("not UTF-8, so read as Windows-1252; encoding= names another")
            decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(error.object)
        may_switch = may_switch and text.isascii()
        line += text.count("\n")
        yield text


def _is_western(block: bytes) -> bool:
    undefined = re.search(rb"[\x81\x8d\x8f\x90\x9d]", block)
    return not (undefined or _OTHER_SCRIPT.search(block) or _UTF8_SEQUENCE.search(block))
