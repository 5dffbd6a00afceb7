"""What n_jobs gains, in wall time on an idle machine: python -m benchmarks.learners.multitree_jobs"""

from functools import partial

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from benchmarks import datasets
from benchmarks.report import Report, Skipped, fastest, require, show, table
from multitree import MultiTreeClassifier, MultiTreeRegressor

PREDICTED_ROWS = 2**18  # several blocks, since one block of rows stays on one thread
CASES = ((MultiTreeClassifier(progress=False), "large"), (MultiTreeRegressor(progress=False), "regression"))


def main() -> None:
    with Report():
        n_cpus, lines = joblib.cpu_count(), []
        if n_cpus < 2:
            raise Skipped("n_jobs: there is only one CPU")
        for estimator, folder in CASES:
            for name, X, y in sorted(datasets.tables(folder), key=lambda each: -len(each[2]))[:2]:
                models = [clone(estimator).set_params(n_jobs=n_jobs) for n_jobs in (1, n_cpus)]
                many = pd.DataFrame(X).iloc[np.arange(PREDICTED_ROWS) % len(y)]
                fits = fastest(*(partial(model.fit, X, y) for model in models), repeats=2, wall=True)
                answers = fastest(*(partial(model.predict, many) for model in models), repeats=2, wall=True)
                require(
                    np.array_equal(answers[0][1], answers[1][1]), f"{name}: n_jobs changed the predictions"
                )
                cells = (f"{show(one)}, {one / all_:.2f}x" for (one, _), (all_, _) in (fits, answers))
                lines.append([name, *cells])
        title = f"Time on one thread, and the gain from {n_cpus}"
        table(title, ["set", "fit", f"predict {PREDICTED_ROWS:,} rows"], lines)


if __name__ == "__main__":
    main()
