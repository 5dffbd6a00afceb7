"""Where popcounts beat row lists in a descent: python -m benchmarks.learners.multitree_counting"""

import math

import numpy as np

from benchmarks.learners.multitree_common import tables
from benchmarks.report import Report, require, table, timed
from multitree._engine.descent import Descent
from multitree._engine.training import ROWS_PER_WORD, TrainingSet
from multitree.growth import SplitRule
from opus._util.parallel import stop_flag
from opus.data.schema import NominalColumn
from opus.data.table import fit_table

THRESHOLDS = {"popcounts": 0, **{f"{r:g} rows per word": r for r in ROWS_PER_WORD * np.array([0.25, 1, 4])}}
THRESHOLDS["row lists"] = math.inf


def main() -> None:
    lines = []
    for name, X, y in tables("large"):
        encoded = fit_table(X, max_bins=254)
        columns = encoded.schema.columns
        layout = encoded.codes, [c.n_codes for c in columns], [isinstance(c, NominalColumn) for c in columns]
        rule, times, sizes = SplitRule(math.ceil(math.sqrt(len(columns))), 0.5, 999, 6, 0), [], set()
        for threshold in THRESHOLDS.values():
            data = TrainingSet(*layout, y, y.max() + 1, None, threshold)
            runs = [timed(Descent(data, rule, 0).run, stop_flag()) for _ in range(5)]
            times.append(f"{1000 * min(seconds for _, seconds in runs):.2f}")
            sizes.add(runs[0][0][0].n_bytes)
        require(len(sizes) == 1, f"the ways of counting grew different trees on {name}")
        lines.append([name, *times])
    table("CPU milliseconds for one descent", ["set", *THRESHOLDS], lines)


if __name__ == "__main__":
    with Report():
        main()
