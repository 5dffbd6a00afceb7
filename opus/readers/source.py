"""An open file, pipe or buffer, decompressed if need be."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

FileLike = str | os.PathLike[str] | IO[bytes] | IO[str]

BLOCK_BYTES = 1 << 20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


class Source:
    """Bytes to be read once, whose first block can be looked at beforehand."""

    def __init__(self, stream: IO[bytes], path: Path | None, *, seekable: bool) -> None:
        self.path = path
        self.suffix = plain_path(path).suffix.lower() if path else ""
        self._stream = stream
        self._seekable = seekable
        self.head = self._read_block()

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        yield from iter(self._read_block, b"")

    def random_access(self) -> IO[bytes]:
        """The whole content for formats that seek; a pipe or a compressed file is held in memory."""
        if not self._seekable:
            return io.BytesIO(b"".join(self.blocks()))
        self._stream.seek(0)
        return self._stream

    def _read_block(self) -> bytes:
        try:
            return self._stream.read(BLOCK_BYTES)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"the file is damaged or cut short ({error})") from None


def plain_path(path: Path) -> Path:
    """`path` without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def name_of(file: FileLike) -> str:
    if isinstance(file, str | os.PathLike):
        return "standard input" if file == "-" else os.fspath(file)
    return str(getattr(file, "name", "the input"))


@contextmanager
def open_source(file: FileLike) -> Iterator[Source]:
    """Open a path, "-" for standard input, or a file object, which is left open."""
    with ExitStack() as stack:
        path = None
        stream: Any
        if file == "-":
            stream = sys.stdin.buffer
        elif isinstance(file, str | os.PathLike):
            path = Path(os.path.expanduser(file))
            stream = stack.enter_context(path.open("rb"))
        elif hasattr(file, "read"):
            content = file.read()
            stream = io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))
        else:
            raise TypeError(f"expected a path or an open file, not {type(file).__name__}")
        start = stream.peek(10)
        decompress = next(
            (opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None
        )
        if decompress:
            stream = stack.enter_context(decompress(stream))
        yield Source(stream, path, seekable=not decompress and stream.seekable())
