"""Writing a file so that it is either complete or untouched."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_MOST_LINKS = 40  # as Linux allows


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that replaces `path` once the block ends without an error.

    `mode` is "w" (UTF-8, line ends as written) or "wb". What `open` would refuse is refused, a link is
    followed, and the file keeps its permissions and owner. Where a new file cannot take its place (it has
    hard links, another owner, or a closed folder), the finished content is copied into it.
    """
    options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    descriptor = _descriptor(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        # A pipe or a device must not be renamed over, and opening /dev/stdout anew would empty the file
        # behind it. A folder gets open's own error.
        if descriptor is not None and sys.stdout:
            sys.stdout.flush()
        with open(path if descriptor is None else os.dup(descriptor), mode, **options) as stream:
            yield stream
        return

    target = Path(os.path.realpath(path))
    old = target.stat() if target.exists() else None
    if old:
        os.close(os.open(path, os.O_WRONLY))
    draft = target.with_name(f".opus-{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)
    except OSError as error:
        if not (old and isinstance(error, PermissionError)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        handle, name = tempfile.mkstemp(prefix="opus-")
        os.close(handle)
        draft = Path(name)
    try:
        with open(draft, mode, **options) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if old is None or (draft.parent == target.parent and _can_stand_in(draft, old)):
            os.replace(draft, target)
        else:
            shutil.copyfile(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _descriptor(path: str | os.PathLike[str]) -> int | None:
    """The open file that /dev/stdout, /dev/fd/3 or a link to one of them stands for."""
    link = Path(path)
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _can_stand_in(draft: Path, old: os.stat_result) -> bool:
    """Give `draft` the old file's owner and permissions, if we may and the file has no other name."""
    with suppress(OSError):
        new = draft.stat()
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(old.st_mode & 0o7777)
        return old.st_nlink == 1
    return False
