"""The CPU time of `opus.changes` on tables with one cause of mix and one of rate.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.changes.speed
"""

from functools import partial

import numpy as np
import pandas as pd

import opus
from benchmarks.report import Report, fastest, require, show


def make(n_rows: int, n_columns: int) -> pd.DataFrame:
    """Every fourth column is numeric, and the others have 3 to 21 values."""
    rng = np.random.default_rng(0)
    after, rows = rng.random(n_rows) < 0.5, pd.DataFrame()
    for at in range(n_columns):
        codes = rng.integers(at + 3, size=n_rows)
        if at == 2:
            codes[after & (rng.random(n_rows) < 0.2)] = 0
        values = [f"v{code}" for code in range(at + 3)]
        rows[f"c{at}"] = rng.normal(size=n_rows) if at % 4 == 3 else pd.Categorical.from_codes(codes, values)
    worse = after & (rows.c0 == "v0") & (rows.c1 == "v1") & (rows.c3 > -0.5)
    return rows.assign(after=after * 1, y=rng.random(n_rows) < 0.1 + 0.15 * (rows.c2 == "v0") + 0.3 * worse)


def main() -> None:
    with Report(stand_ins=False) as report:
        for n_rows, n_columns, target in (40_000, 8, 0.5), (1_000_000, 20, 5):
            call = partial(opus.changes, make(n_rows, n_columns), "y", between=("after", 0, 1))
            [(seconds, found)] = fastest(call, repeats=2)
            named = sorted(sorted(c.column for c in cause.conditions) for cause in found)
            require(named == [["c0", "c1", "c3"], ["c2"]], f"other causes than those planted:\n{found}")
            report.check(f"{n_rows:,} x {n_columns}: {show(seconds)} (target {target} s)", seconds <= target)


if __name__ == "__main__":
    main()
