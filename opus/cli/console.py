"""Results on standard output; notes and progress on standard error."""

import argparse
import os
import shutil
import sys
import textwrap
import threading
from typing import Self, TextIO

from opus.cli.errors import in_command_terms

INTERRUPTED = 130  # the exit status, as if by SIGINT
_PATIENCE_SECONDS = 0.7  # less than the second after which progress bars appear


class Console:
    """Notes wait for the result, so that a mistake found meanwhile is the only line printed.

    A person at a terminal gets them sooner if the work takes a while.
    """

    def __init__(self, command: argparse.ArgumentParser) -> None:
        self._command = command
        self._held: dict[str, None] = {}
        self._shown: set[str] = set()
        self._lock = threading.Lock()
        self._timer = threading.Timer(_PATIENCE_SECONDS, self._release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._timer.cancel()
        if error_type is None:
            self._release()

    def say(self, line: str) -> None:
        with self._lock:
            self._held[line] = None

    def note(self, text: object) -> None:
        self.say(f"Note: {in_command_terms(text, self._command)}")

    def start_work(self) -> None:
        if sys.stderr.isatty():
            self._timer.start()

    def result(self, text: str) -> None:
        if self._release() and sys.stderr.isatty() and sys.stdout.isatty():
            tell("")
        print(text.removesuffix("\n"), flush=True)

    def _release(self) -> bool:
        """Print each note once, and tell whether any has ever been."""
        with self._lock:
            for line in self._held:
                if line not in self._shown:
                    tell(_wrapped(line))
            self._shown.update(self._held)
            self._held.clear()
            return bool(self._shown)


def tell(line: str) -> None:
    """Print to standard error. If that fails, the result is still wanted."""
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Python flushes once more on its way out, and would fail in the same way."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _wrapped(line: str) -> str:
    if not sys.stderr.isatty():
        return line
    width = shutil.get_terminal_size().columns
    return textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False)
