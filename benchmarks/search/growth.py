"""How the default search grows with rows and columns. Each size runs in a process of its own (Linux only)."""

import functools
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import opus
from benchmarks.report import Report, fastest, require_close, show
from opus._core.operators import candidates
from opus._util.memory import show_bytes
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


class Measured(NamedTuple):
    seconds: float
    peak: int  # Bytes beyond the input.
    allowance: int  # Twice the bit matrix, plus the encoded table.
    summary: str


def _measure(n_rows: int, n_columns: int, repeats: int, time_limit: float | None) -> Measured:
    X, y = _table(n_rows, n_columns)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _resident("VmRSS")
    search = functools.partial(opus.search, X, y, top_k=10, time_limit=time_limit, progress=False)
    [(seconds, result)] = fastest(search, repeats=repeats)
    peak = _resident("VmHWM") - before
    rule, table = result.rules[0], fit_table(X)
    require_close("growth", rule.pos, y[rule.covers(X)].sum())
    if time_limit is None and not result.optimal:
        raise AssertionError(f"growth: no proof on {n_rows:,} x {n_columns}")
    proof = "proved" if result.optimal else f"best {rule.value:.4f}, bound {result.upper_bound:.4f}"
    allowance = 2 * len(candidates(table)) * n_rows // 8 + table.codes.nbytes
    return Measured(seconds, peak, allowance, f"{result.stats.states:,} states, {proof}")


def _run_apart(
    report: Report, n_rows: int, n_columns: int, repeats: int, time_limit: float | None = None
) -> Measured:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        run = pool.submit(_measure, n_rows, n_columns, repeats, time_limit).result()
    memory = f"peak {show_bytes(run.peak)} (target {show_bytes(run.allowance)})"
    report.check(
        f"{n_rows:,} x {n_columns}: {show(run.seconds)}, {run.summary}, {memory}", run.peak < run.allowance
    )
    return run


def run(report: Report) -> None:
    if not STATUS.exists():
        print("skipped: peak memory is read from /proc", file=sys.stderr)
        return
    small, large = (_run_apart(report, n_rows, 20, repeats=2) for n_rows in (10**6, 10**7))
    time, memory = large.seconds / small.seconds, large.peak / small.peak
    report.check(f"10x rows: {time:.1f}x time, {memory:.1f}x memory (target 12x)", max(time, memory) <= 12)
    # With 200 columns, a proof on a million rows would take many minutes.
    narrow, wide = (_run_apart(report, 10**5, n_columns, repeats=1) for n_columns in (20, 200))
    print(f"10x columns: {wide.seconds / narrow.seconds:.0f}x time, {wide.peak / narrow.peak:.1f}x memory")
    _run_apart(report, 10**6, 200, repeats=1, time_limit=10)
