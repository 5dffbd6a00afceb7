"""What every benchmark shares: timing, tables, and the record of targets, skips and wrong answers."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from benchmarks import datasets

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "benchmarks"
STAND_INS = (
    f"{datasets.MISSING}.\nGenerated tables and scikit-learn's stand in for them. "
    "The targets were set, and the figures in docs/ measured, on the real ones."
)


class WrongAnswer(AssertionError):
    pass


class Skipped(Exception):
    """Something that a section needs is absent."""


class Report:
    """`with Report() as report:` lists at the end what was skipped, missed or wrong.

    It then exits with status 1 after a wrong answer or, if `strict`, a target missed on the real data.
    Without that data it says that `stand_ins` take its place, for a benchmark that uses them.
    """

    def __init__(self, *, strict: bool = False, stand_ins: bool = True) -> None:
        self.strict = strict and datasets.DATA.is_dir()
        self.uses_stand_ins = stand_ins and not datasets.DATA.is_dir()
        self.skipped: list[str] = []
        self.undecided: list[str] = []
        self.missed: list[str] = []
        self.wrong: list[str] = []

    def __enter__(self) -> Self:
        if self.uses_stand_ins:
            print(STAND_INS, flush=True)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, WrongAnswer):
            self.wrong.append(str(error))
        elif isinstance(error, Skipped):
            self.skip(str(error))
        elif error:
            return
        lists = {
            "skipped": self.skipped,
            "targets undecided": self.undecided,
            "targets missed": self.missed,
            "wrong answers": self.wrong,
        }
        for title, lines in lists.items():
            print(f"\n## {title}: {len(lines)}", *lines, sep="\n")
        if self.uses_stand_ins:
            print(f"\n{STAND_INS}")
        failed = self.wrong or (self.strict and self.missed)
        if failed or error:
            sys.exit(1 if failed else 0)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A wrong answer or a skip ends this block only."""
        try:
            yield
        except Skipped as reason:
            self.skip(f"{name}: {reason}")
        except WrongAnswer as error:
            print(f"WRONG: {error}", flush=True)
            self.wrong.append(str(error))

    def skip(self, what_and_why: str) -> None:
        print(f"skipped {what_and_why}", flush=True)
        self.skipped.append(what_and_why)

    def check(self, line: str, met: bool) -> None:
        """`line` gives the figure and its target."""
        print(line if met else f"{line}  MISSED", flush=True)
        if not met:
            self.missed.append(line)

    def leave_undecided(self, line: str) -> None:
        print(f"{line}  UNDECIDED", flush=True)
        self.undecided.append(line)

    def compare(self, work: str, against: str, ours: float, theirs: float, target: float) -> None:
        """Two times in seconds, and how many times as fast we aim to be."""
        times = f"{show(ours)} against {show(theirs)} for {against}"
        self.check(f"{work}: {times}, {theirs / ours:.3g}x (target {target:g}x)", theirs / ours >= target)


def require_data(folder: str) -> None:
    """For what no stand-in can show, such as a paper's tables."""
    if not datasets.names(folder):
        raise Skipped(f"the sets of {folder}/: {datasets.MISSING}")


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise WrongAnswer(otherwise)


def require_close(work: str, ours: Any, theirs: Any) -> None:
    close = np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-6, atol=1e-12)
    require(close, f"{work}: we found {ours}, against {theirs}")


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the CPU seconds of all threads."""
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def fastest(*calls: Callable[[], Any], repeats: int = 5, wall: bool = False) -> list[tuple[float, Any]]:
    """Each call's least CPU time, or wall time, and its answer.

    The calls take turns, so that noise hits all alike.
    """
    clock = time.perf_counter if wall else time.process_time
    best: list[tuple[float, Any]] = [(np.inf, None)] * len(calls)
    for _ in range(repeats):
        for i, call in enumerate(calls):
            start = clock()
            answer = call()
            best[i] = min(best[i][0], clock() - start), answer
    return best


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean(axis=0))


def show(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def mebibytes(n_bytes: float) -> str:
    return f"{n_bytes / 2**20:,.1f} MiB"


def compile_for_this_cpu(compiler: str, source: Path, output: str, *flags: str) -> Path:
    if not shutil.which(compiler):
        raise Skipped(f"there is no `{compiler}` to compile {source.name}")
    BUILD.mkdir(parents=True, exist_ok=True)
    subprocess.run([compiler, "-O3", "-march=native", *flags, "-o", BUILD / output, source], check=True)
    return BUILD / output


def table(title: str, header: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table whose first column names the lines."""
    from tabulate import tabulate

    sides = ["left", *["right"] * (len(header) - 1)]
    text = tabulate(list(lines), header, "pipe", disable_numparse=True, colalign=sides)
    print(f"\n{title}\n\n{text}\n", flush=True)
