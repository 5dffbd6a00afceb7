"""What other learners pay: for a tiny search, for a table, and for an objective of their own."""

import collections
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
from opus._core.packing import pack_table
from opus._solve.embedded import encode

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


def _planted(seed: int, n_rows: int, n_columns: int, rates: tuple[float, float]) -> tuple[np.ndarray, ...]:
    """Columns 0 and 1 decide which rate a row has. The last three have few values."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_columns))
    X[:, -3:] = np.floor(X[:, -3:] * [2, 3, 6])
    return X, rng.random(n_rows) < np.where((X[:, 0] > 0.4) & (X[:, 1] > 0.5), *rates)


def _calls(y: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    residuals = y - y.mean()
    gain = {"weights": residuals, "hessians": np.full(len(y), y.var())}
    return {"labels": {"positive": y}, "a sum": {"weights": residuals}, "a gain": gain}


def _from_table(report: Report) -> None:
    for n_rows, max_length in (300, 1), (2000, 2), (2000, 3), (50_000, 2):
        X, y = _planted(0, n_rows, 10, (0.6, 0.2))
        table, operators, _ = encode(X, "all", None, 32, (), None, "productive")
        matrix = opus.BitMatrix(pack_table(table, operators), n_rows)
        searchers = (
            opus.Searcher.from_table(X, max_length=max_length),
            opus.Searcher(matrix, max_length=max_length),
        )
        for name, call in _calls(y).items():
            runs = [functools.partial(each.run, **call) for each in searchers]
            (ours, found), (theirs, expected) = fastest(*runs, repeats=30)
            require_close("from_table", found.values, expected.values)
            work = f"from_table, {name}, length {max_length} on {n_rows:,} rows"
            report.compare(work, "a ready matrix", ours, theirs, 0.91)


def _auto_cost(report: Report, n_tables: int = 40) -> None:
    settings = [(500, 6, (0.7, 0.2)), (3000, 20, (0.5, 0.2)), (5000, 10, (0.1, 0.01))]
    for n_rows, n_columns, rates in [*settings, (1000, 10, (0.3, 0.3)), (3000, 10, (0.02, 0.02))]:
        planted, columns = {0, 1} if rates[0] > rates[1] else set(), collections.defaultdict(list)
        for seed in range(100, 100 + n_tables):
            X, y = _planted(seed, n_rows, n_columns, rates)
            searcher = opus.Searcher.from_table(X, condition_cost="auto")
            for name, call in _calls(y).items():
                rules = searcher.run(**call).rules
                columns[name].append({c.column for rule in rules for c in rule.conditions})
        for name, found in columns.items():
            noisy, whole = sum(bool(each - planted) for each in found), sum(planted <= each for each in found)
            report.check(
                f"auto cost, {name}, rates {rates} on {n_rows:,} rows: noise in {noisy} of {n_tables} tables "
                f"(target a tenth){f', both planted columns in {whole}' if planted else ''}",
                noisy <= n_tables / 10,
            )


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
    if arena.wants("from_table"):
        _from_table(arena.report)
    if arena.wants("auto cost"):
        _auto_cost(arena.report)
    if arena.wants("a compiled objective"):
        _compiled_objective(arena.report)
