"""The counting kernel, against a bare loop that the compiler builds for this CPU."""

import ctypes
import functools
from pathlib import Path

import numpy as np

from benchmarks.report import compile_for_this_cpu, fastest, require_close
from benchmarks.search.arena import Arena
from benchmarks.search.embedding import random_job
from benchmarks.search.jobs import Job
from opus._bitset import Kernel, kernel_name

WORDS_PER_CALL = 2**19


def _bare_loop():
    library = compile_for_this_cpu(
        "cc", Path(__file__).with_name("bare_loop.c"), "bare_loop.so", "-shared", "-fPIC"
    )
    function, array = ctypes.CDLL(str(library)).count_many, np.ctypeslib.ndpointer()
    function.argtypes = [array, array, array, ctypes.c_size_t, ctypes.c_size_t, array]

    def count_many(cover, matrix, rows):
        out = np.empty(len(rows))
        function(cover, matrix, rows, len(rows), len(cover), out)
        return out

    return count_many


def jobs() -> list[Job]:
    """The kernel has no public name, so the release is met through a search that does little but count."""
    return [random_job(512, 64 * n_words, max_length=2) for n_words in (4, 64, 1024)]


def run(arena: Arena) -> None:
    if not arena.wants("counting kernel"):
        return
    print(f"kernel: {kernel_name()}")
    rng, loops = np.random.default_rng(0), (Kernel(kernel_name()).count_many, _bare_loop())
    speedups = {}
    for n_words in (4, 6, 8, 11, 15, 16, 23, 32, 64, 100, 256, 1024, 4096, 16384):
        matrix = rng.integers(0, 2**64, (33, n_words), dtype=np.uint64)
        rows = np.arange(WORDS_PER_CALL // n_words, dtype=np.int32) % 32
        calls = [functools.partial(loop, matrix[32], matrix, rows) for loop in loops]
        (ours, counts), (theirs, expected) = fastest(*calls, repeats=200, wall=True)
        require_close(f"{n_words} words", counts, expected)
        speedups[n_words] = ours, theirs
    print(", ".join(f"{n} words {theirs / ours:.2f}x" for n, (ours, theirs) in speedups.items()))
    worst = max(speedups, key=lambda n: speedups[n][0] / speedups[n][1])
    arena.report.compare(
        f"counting kernel at its worst ({worst} words)", "a bare loop", *speedups[worst], 0.9
    )
