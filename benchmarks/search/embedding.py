"""What other learners pay: the cost of a tiny search, and of an objective that they compile themselves."""

import functools
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import opus
from benchmarks.report import BUILD, Report, fastest, require_close
from benchmarks.search.arena import Arena
from benchmarks.search.jobs import Job

CALLS = 2000


def _tiny_search(report: Report) -> None:
    rng = np.random.default_rng(0)
    covers, positive = rng.random((16, 256)) < 0.5, rng.random(256) < 0.5
    searcher = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=1)

    def search():
        for _ in range(CALLS):
            found = searcher.run(positive)
        return found

    def count_twice():
        for _ in range(2 * CALLS):
            pos = (covers & positive).sum(1)
        return pos

    (ours, found), (theirs, pos) = fastest(search, count_twice, repeats=15)
    require_close("tiny search", found.values[0], (pos - covers.sum(1) * positive.mean()).max() / 256)
    report.compare("a tiny search", "two NumPy calls", ours / CALLS, theirs / CALLS, 1)


def _third_party_laplace() -> opus.Objective:
    BUILD.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("third_party.pyx"), BUILD)
    script = (
        "from Cython.Build import cythonize; from setuptools import setup; "
        f"modules = cythonize('third_party.pyx', include_path=[{opus.get_include()!r}]); "
        "setup(py_modules=[], ext_modules=modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, "build_ext", "-i"], cwd=BUILD, check=True, capture_output=True
    )
    sys.path.append(str(BUILD))
    return importlib.import_module("third_party").Laplace()


def _compiled_objective(report: Report) -> None:
    rng, objectives = np.random.default_rng(0), (_third_party_laplace(), "laplace")
    for n_rows in (256, 20_000):
        matrix, positive = opus.BitMatrix.from_bool(rng.random((60, n_rows)) < 0.6), rng.random(n_rows) < 0.5
        runs = [functools.partial(opus.Searcher(matrix, objective=each).run, positive) for each in objectives]
        (ours, found), (theirs, expected) = fastest(*runs, repeats=20)
        require_close("compiled objective", found.values, expected.values)
        report.compare(f"a compiled objective on {n_rows:,} rows", "the built-in one", ours, theirs, 0.91)


def random_job(n_conditions: int, n_rows: int, calls: int = 1, **options: object) -> Job:
    def data() -> tuple[np.ndarray, list[dict[str, np.ndarray]]]:
        rng = np.random.default_rng(0)
        covers = rng.integers(0, 5, (n_conditions, n_rows), np.uint8) < 3
        return covers, [{"positive": rng.random(n_rows) < 0.5}] * calls

    return Job(f"Searcher, {n_conditions} conditions on {n_rows:,} rows", data, options, "searcher")


def jobs() -> list[Job]:
    tiny = random_job(16, 256, max_length=1, calls=CALLS)
    return [tiny, *(random_job(60, n_rows, objective="laplace") for n_rows in (256, 20_000))]


def run(arena: Arena) -> None:
    if arena.wants("a tiny search"):
        _tiny_search(arena.report)
    if arena.wants("a compiled objective"):
        _compiled_objective(arena.report)
