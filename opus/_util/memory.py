"""How much memory a search may use."""

import contextlib
import functools
import os
import sys
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


class TooLargeError(MemoryError, ValueError):
    """Work that was refused before it was allocated."""


@functools.cache
def default_limit() -> int:
    """Half of the machine's memory, or of the least that a container or job around this process allows."""
    if sys.platform == "win32":  # Elsewhere a search on arrays loads NumPy alone.
        import psutil

        return psutil.virtual_memory().total // 2
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_cgroup_limits()]) // 2


def _cgroup_limits() -> list[int]:
    """Those of this process's control groups and of all above them, in versions 1 and 2."""
    limits = []
    for line in _OWN_CGROUPS.read_text(errors="replace").splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        for group in Path(path[1:]), *Path(path[1:]).parents:
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            with contextlib.suppress(OSError, ValueError):  # no such controller, or "max"
                limits.append(int((_CGROUPS / controllers / group / name).read_text()))
    return limits


def check_fits(needed: float, limit: float | None, subject: str, advice: str) -> None:
    if needed > (allowed := default_limit() if limit is None else limit):
        which = "the memory limit, half of this machine's," if limit is None else "memory_limit"
        raise TooLargeError(
            f"{subject} need {show_bytes(needed)}, but {which} is {show_bytes(allowed)}: {advice}"
        )


def show_bytes(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
