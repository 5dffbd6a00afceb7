"""How fast tables are encoded, and how that grows: python -m benchmarks.data.encoding [--growth]."""

import argparse
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from benchmarks import datasets
from benchmarks.report import Report, fastest, require, table
from opus.data.table import fit_table

FORMS = {
    "pandas": lambda X: X,
    "pandas objects": lambda X: X.astype({name: object for name in X.select_dtypes(exclude="number")}),
    "Arrow": lambda X: pa.Table.from_pandas(X),
    "polars": pl.from_pandas,
}
SETS = "connect-4", "adult", "bank-marketing", "letter", "shuttle", "kr-vs-kp"


def real_tables():
    lines = []
    for name in SETS if datasets.names("large") else datasets.available("large"):
        X, _ = datasets.load("large", name)
        expected = fit_table(X)
        for form, convert in FORMS.items():
            converted = convert(X)
            calls = partial(fit_table, converted), partial(expected.schema.encode, converted)
            (fit, fitted), (predict, again) = fastest(*calls)
            same = all(np.array_equal(each.codes, expected.codes) for each in (fitted, again))
            require(same and fitted.schema == expected.schema, f"{name} is encoded differently as {form}")
            lines.append([f"{name}, {form}", f"{1000 * fit:.1f}", f"{1000 * predict:.1f}"])
    table("CPU milliseconds to encode", ["table", "fit", "predict"], lines)


def mixed_table(n_rows):
    """Four columns each of floats with gaps, integers, text, categories and booleans."""
    rng = np.random.default_rng(0)
    words = pa.array([f"word {number}" for number in range(12)], pa.large_string())
    columns = {}
    for copy in range(4):
        columns[f"float{copy}"] = np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows))
        columns[f"integer{copy}"] = rng.integers(0, 1000, n_rows)
        columns[f"text{copy}"] = pd.array(words.take(rng.integers(0, 12, n_rows)), dtype="string[pyarrow]")
        columns[f"category{copy}"] = pd.Categorical.from_codes(rng.integers(0, 5, n_rows), list("abcde"))
        columns[f"flag{copy}"] = rng.random(n_rows) < 0.3
    return pd.DataFrame(columns, copy=False)


def growth():
    tables = [mixed_table(n_rows) for n_rows in (1_000_000, 10_000_000)]
    times = [seconds for seconds, _ in fastest(*(partial(fit_table, X) for X in tables), repeats=4)]
    lines = []
    for X, seconds in zip(tables, times, strict=True):
        tracemalloc.start()
        size = fit_table(X).codes.nbytes
        extra = tracemalloc.get_traced_memory()[1] - size
        tracemalloc.stop()
        lines.append([f"{len(X):,}", f"{seconds:.2f}", f"{size / 1e6:.0f}", f"{extra / (8 * len(X)):.2f}"])
    table("Encoding", ["rows", "CPU seconds", "codes MB", "temporaries, in float64 columns"], lines)
    print(f"time grows {times[1] / times[0]:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", action="store_true", help="1 and 10 million made-up rows (2 GB)")
    measure = growth if parser.parse_args().growth else real_tables
    with Report():
        measure()
