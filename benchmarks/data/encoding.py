"""How fast tables are encoded, and how that grows: python -m benchmarks.data.encoding [--growth]."""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from benchmarks import datasets
from opus.data.table import fit_table

FORMS = {
    "pandas": lambda X: X,
    "pandas objects": lambda X: X.astype({name: object for name in X.select_dtypes(exclude="number")}),
    "Arrow": lambda X: pa.Table.from_pandas(X),
    "polars": pl.from_pandas,
}


def best_time(function, *arguments, repeats=5):
    """The least CPU time of several calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def real_tables():
    print(f"{'table':16}{'form':16}{'fit ms':>8}{'predict ms':>12}")
    for name in ("connect-4", "adult", "bank-marketing", "letter", "shuttle", "kr-vs-kp"):
        X, _ = datasets.load("large", name)
        expected = fit_table(X)
        for form, convert in FORMS.items():
            converted = convert(X)
            fit, table = best_time(fit_table, converted)
            predict, again = best_time(table.schema.encode, converted)
            assert table.schema == expected.schema
            assert np.array_equal(table.codes, expected.codes) and np.array_equal(again.codes, table.codes)
            print(f"{name:16}{form:16}{1000 * fit:8.1f}{1000 * predict:12.1f}")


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
    # Taken in turns, so that both sizes meet the same load on the machine.
    times = np.min([[best_time(fit_table, X, repeats=1)[0] for X in tables] for _ in range(4)], axis=0)
    print(f"{'rows':>12}{'seconds':>9}{'codes MB':>10}{'temporaries, in float64 columns':>33}")
    for X, seconds in zip(tables, times, strict=True):
        tracemalloc.start()
        size = fit_table(X).codes.nbytes
        extra = tracemalloc.get_traced_memory()[1] - size
        tracemalloc.stop()
        print(f"{len(X):12,}{seconds:9.2f}{size / 1e6:10.0f}{extra / (8 * len(X)):33.2f}")
    print(f"time grows {times[1] / times[0]:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", action="store_true", help="1 and 10 million made-up rows (2 GB)")
    growth() if parser.parse_args().growth else real_tables()
