"""A file, pipe or buffer as bytes, decompressed if need be, and as text."""

import codecs
import io
import os
import re
import sys
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
from xopen import xopen

from opus.readers.options import ReadOptions

FileLike = str | os.PathLike[str] | IO[bytes] | IO[str]

BLOCK_BYTES = 1 << 22
MAX_LINE_CHARACTERS = 1 << 24
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-32", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Words in another script, and UTF-8 with a flaw, are refused rather than garbled.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}")


@dataclass
class ByteSource:
    """Content to be read once, whose first block can be looked at beforehand."""

    stream: IO[bytes]
    path: Path | None
    seekable: bool
    options: ReadOptions
    notes: list[str]  # on what was assumed or left out

    def __post_init__(self) -> None:
        self.suffix = plain_path(self.path).suffix.lower() if self.path else ""
        self.head = self._read_block()
        with suppress(tarfile.HeaderError):  # with its NULs dropped, a tar's header would pass for text
            tarfile.TarInfo.frombuf(self.head[: tarfile.BLOCKSIZE], "utf-8", "replace")
            raise ValueError("this is a tar archive; unpack it, and give the file that it holds")
        self._blocks = chain([self.head], iter(self._read_block, b""))
        self._texts = self._whole_lines()

    def random_access(self) -> IO[bytes]:
        """The whole content for formats that seek; a pipe or a compressed file is held in memory."""
        if not self.seekable:
            return io.BytesIO(b"".join(self._blocks))
        self.stream.seek(0)
        return self.stream

    @cached_property
    def first_text(self) -> str:
        return next(self._texts, "")

    def texts(self) -> Iterator[str]:
        """The text in blocks of whole lines, each ended by "\\n", without NULs or byte-order marks."""
        return chain([self.first_text], self._texts)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, stripped, with its number."""
        lines = chain.from_iterable(map(io.StringIO, self.texts()))
        return ((number, line) for number, line in enumerate(map(str.strip, lines), 1) if line)

    def _read_block(self) -> bytes:
        try:
            block = self.stream.read(BLOCK_BYTES)
            while block[-1:] >= b"\x80" and len(block) < 2 * BLOCK_BYTES and (more := self.stream.read(4)):
                block += more  # an encoding is judged by whole characters
            return block
        except Exception as error:  # each decompressor has its own
            raise ValueError(f"the file is damaged or cut short ({error})") from None

    def _whole_lines(self) -> Iterator[str]:
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        rest = ""
        for block in self._decoded():
            text = rest + line_ends.decode(block.replace("\0", "") if "\0" in block else block)
            text = text.replace("\ufeff", "")
            end = text.rfind("\n") + 1
            if (text.find("\n") if end else len(text)) > MAX_LINE_CHARACTERS:
                raise ValueError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters")
            rest = text[end:]
            if end:
                yield text[:end]
        if rest := rest.removesuffix("\x1a"):  # DOS's end-of-file mark
            yield rest + "\n"

    def _decoded(self) -> Iterator[str]:
        """ASCII says nothing about the encoding, so the first block that is more than that decides."""
        decoder, encoding, line = None, self.options.encoding, 1
        for block in chain(self._blocks, [b""]):
            if not decoder and (encoding or not block.isascii() or b"\0" in block):
                encoding = encoding or self._encoding_of(block)
                decoder = codecs.getincrementaldecoder(encoding)()
            try:
                yield decoder.decode(block, final=not block) if decoder else block.decode()
            except UnicodeDecodeError as error:
                line += error.object[: error.start].count(b"\n")
                raise ValueError(
                    f"line {line} is not {str(encoding).upper()} text; unless the file is binary, name "
                    "its encoding, such as encoding='cp1252' (Western), cp1251 (Cyrillic) or shift_jis"
                ) from None
            line += count_lines(block)

    def _encoding_of(self, block: bytes) -> str:
        """Of those that the bytes can prove. One code page cannot be told from the next in a few words."""
        found = chardet.detect(block, max_bytes=len(block), include_encodings=_ENCODINGS, compat_names=False)
        if found["encoding"] != "cp1252":
            return found["encoding"] or "utf-8"
        name = self.options.usual.get("encoding") or ("utf-8" if _NOT_WESTERN.search(block) else "cp1252")
        if word := re.search(rb"\w{0,20}[\x80-\xff][\w\x80-\xff]{0,20}", block):
            example = word[0].decode(name, "replace")
            self.notes.append(f"not UTF-8, so read as {name}, as in {example!r}; encoding= names another")
        return name


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # a fifth of bytes.count's time


def plain_path(path: Path) -> Path:
    """`path` without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def name_of(file: FileLike) -> str:
    if isinstance(file, str | os.PathLike):
        return "standard input" if file == "-" else os.fspath(file)
    return str(getattr(file, "name", "the input"))


@contextmanager
def open_source(file: FileLike, options: ReadOptions, notes: list[str]) -> Iterator[ByteSource]:
    """Open a path, "-" for standard input, or a file object, which is left open."""
    with ExitStack() as stack:
        path = None
        raw: Any
        if file == "-":
            raw = sys.stdin.buffer
        elif isinstance(file, str | os.PathLike):
            path = Path(file).expanduser()
            # Without its name, xopen goes by the content: browsers unpack a .gz and keep the suffix.
            descriptor = stack.enter_context(path.open("rb")).fileno()
            raw = stack.enter_context(open(descriptor, "rb", closefd=False))
        elif hasattr(file, "read"):
            content = file.read()
            if isinstance(content, str):
                content, options = content.encode(), replace(options, encoding="utf-8")
            raw = io.BytesIO(content)
        else:
            raise TypeError(f"expected a path or an open file, not {type(file).__name__}")
        if (stream := xopen(raw, "rb", threads=0)) is not raw:
            stack.enter_context(stream)
        yield ByteSource(stream, path, stream is raw and raw.seekable(), options, notes)
