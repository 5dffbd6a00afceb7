"""Tables that do not fit in memory: python -m benchmarks.data.large [scan] [sparse] [dask]."""

import argparse
import multiprocessing
import re
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import opus
from benchmarks.report import Report, Skipped, mebibytes, require, table
from benchmarks.search.worker import local_cluster

COLUMNS, PARTS = 20, 50


def peak():
    """Of this whole process, the interpreter included."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def measured(*arguments):
    """The rule, CPU seconds, wall seconds and the peak."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = opus.search(*arguments, progress=False)
    require(result.optimal, "the search ended without a proof")
    return result.rules[0], time.process_time() - cpu, time.perf_counter() - wall, peak()


def part(number, n_rows):
    """Normal floats. The label is likelier where three of them pass a cut."""
    rng = np.random.default_rng(number)
    X = pd.DataFrame(rng.normal(size=(COLUMNS, n_rows)).T).add_prefix("a")
    return X.assign(label=rng.random(n_rows) < np.where((X.a0 > 0) & (X.a1 < 0.5) & (X.a2 > -0.7), 0.6, 0.1))


def write(folder, n_parts, n_rows):
    if shutil.disk_usage(folder).free < (needed := 9 * COLUMNS * n_parts * n_rows):
        raise Skipped(f"it needs {mebibytes(needed)} free in {folder}")
    for number in range(n_parts):
        part(number, n_rows).to_parquet(folder / f"part-{number:02}.parquet", use_dictionary=False)


def recount(rule, files):
    """From the raw values, a part at a time."""
    counts = np.zeros(2, int)
    for file in files:
        rows = pd.read_parquet(file, columns=list({"label", *(test.column for test in rule.conditions)}))
        covered = rows.query(" and ".join(f"{c.column} {c.operator} {c.value!r}" for c in rule.conditions))
        counts += np.bincount(covered["label"], minlength=2)
    require(counts.tolist() == [rule.neg, rule.pos], f"{rule} covers {counts} in the files")


def search_scan(folder):
    return measured(opus.scan(folder), "label")


def search_whole(folder):
    return measured(pd.read_parquet(folder), "label")


def scan(report, folder, n_rows):
    write(folder, PARTS, n_rows // PARTS)
    files, lines, per_row = sorted(folder.iterdir()), [], []
    for n_parts in PARTS // 10, PARTS // 2, PARTS:
        (some := folder / f"first-{n_parts}").mkdir()
        for file in files[:n_parts]:
            (some / file.name).hardlink_to(file)
        rule, cpu, wall, most = alone(search_scan, some)
        recount(rule, files[:n_parts])
        if not lines:
            require(alone(search_whole, some)[0] == rule, "the table in memory gives another rule")
        size = n_rows // PARTS * n_parts
        per_row.append(cpu / size)
        lines.append(
            [f"{size:,}", f"{cpu:.1f}", f"{wall:.1f}", mebibytes(most), f"{most / size / COLUMNS:.2f}"]
        )
    table(f"A scan of {COLUMNS} floats", ["rows", "CPU s", "wall s", "peak", "bytes a cell"], lines)
    report.check(f"{lines[-1][-1]} bytes a cell (target 5)", most <= 5 * size * COLUMNS)
    growth = per_row[-1] / per_row[0]
    report.check(
        f"among ten times the rows, a row takes {growth:.2f} times as long (target 1.25)", growth <= 1.25
    )


def search_baskets(n_rows, n_columns=10_000):
    """Ten items a basket: 0.1% of the cells. A few items are common, and three bear on the label."""
    rng = np.random.default_rng(0)
    items = (n_columns * rng.random(10 * n_rows) ** 3).astype(np.int32)
    X = sparse.csr_array(
        (np.ones(len(items), bool), items, np.arange(0, len(items) + 1, 10)), (n_rows, n_columns)
    )
    X.sum_duplicates()
    first = X[:, :3].toarray()
    y = rng.random(n_rows) < np.where(first[:, 0] & ~first[:, 1] & ~first[:, 2], 0.6, 0.1)
    rule, *figures = measured(X, y)
    holds = [(X[:, [c.column]].toarray()[:, 0]) == (c.value == (c.operator == "=")) for c in rule.conditions]
    require(np.bincount(y[np.all(holds, axis=0)]).tolist() == [rule.neg, rule.pos], f"{rule} is miscounted")
    return figures


def baskets(report, folder, n_rows):
    cpu, _, most = alone(search_baskets, n_rows // 50)
    line = f"{n_rows // 50:,} x 10,000 at 0.1%: {cpu:.1f} CPU s, {most / 1e9:.2f} GB in all (target 2)"
    report.check(line, most <= 2e9)


def search_dask(folder):
    import dask.dataframe as dd

    with local_cluster():
        return peak(), measured(dd.read_parquet(folder), "label")


def dask(report, folder, n_rows):
    write(folder, PARTS // 5, n_rows // PARTS)
    before, (rule, _, wall, most) = alone(search_dask, folder)
    recount(rule, sorted(folder.iterdir()))
    grown = (most - before) / (n_rows // 5 * COLUMNS)
    print(f"a Dask frame of {n_rows // 5:,} rows: {wall:.1f} s; the client grew by {grown:.2f} bytes a cell")


SECTIONS = {"scan": scan, "sparse": baskets, "dask": dask}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument(
        "--rows", type=int, default=50_000_000, help="of the scan; the others are in proportion"
    )
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    with Report(stand_ins=False) as report:
        for name in args.sections:
            with report.attempt(name), tempfile.TemporaryDirectory() as folder:
                SECTIONS[name](report, Path(folder), args.rows)
