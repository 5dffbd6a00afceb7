"""How the default search grows with rows and columns. Each size runs in a process of its own (Linux only)."""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import opus
from benchmarks.speed.report import Report, fastest, require_close, show
from opus._memory import show_bytes
from opus.conditions import candidates
from opus.data.table import fit_table

STATUS = Path("/proc/self/status")


def _table(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Floats, integers and two sizes of category in turn, and a class that four of the columns raise."""
    rng = np.random.default_rng(0)
    makers = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, 100, n_rows),
        lambda: pd.Categorical.from_codes(rng.integers(0, 4, n_rows), list("abcd")),
        lambda: pd.Categorical.from_codes(rng.integers(0, 12, n_rows), list("abcdefghijkl")),
    ]
    X = pd.DataFrame({f"c{i}": makers[i % 4]() for i in range(n_columns)}, copy=False)
    segment = (X["c0"] > -0.5) & (X["c1"] <= 70) & (X["c2"] != "a") & (X["c4"] <= 1)
    return X, rng.random(n_rows) < np.where(segment, 0.6, 0.15)


def _resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1])


def _measure(n_rows: int, n_columns: int) -> tuple[float, int, int, int]:
    """Seconds, peak bytes beyond the input, and the bytes of the bit matrix and the encoded table."""
    X, y = _table(n_rows, n_columns)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _resident("VmRSS")
    [(seconds, result)] = fastest(lambda: opus.search(X, y, top_k=10, progress=False), repeats=2)
    peak = _resident("VmHWM") - before
    rule, table = result.rules[0], fit_table(X)
    require_close("growth", [result.optimal, rule.pos], [True, y[rule.covers(X)].sum()])
    return seconds, peak, len(candidates(table)) * n_rows // 8, table.codes.nbytes


def run(report: Report) -> None:
    if not STATUS.exists():
        print("skipped: peak memory is read from /proc", file=sys.stderr)
        return
    measured = []
    for n_rows, n_columns in ((10**6, 20), (10**7, 20), (10**6, 200)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak, matrix, table = pool.submit(_measure, n_rows, n_columns).result()
        measured.append((seconds, peak))
        sizes = f"peak {show_bytes(peak)}, matrix {show_bytes(matrix)}, table {show_bytes(table)}"
        report.check(f"{n_rows:,} x {n_columns}: {show(seconds)}, {sizes}", peak < 2 * matrix + table)
    (time, memory), columns = np.divide(measured[1:], measured[0])
    report.check(f"10x rows: {time:.1f}x time, {memory:.1f}x memory (target 12x)", max(time, memory) <= 12)
    print(f"10x columns: {columns[0]:.1f}x time, {columns[1]:.1f}x memory")
