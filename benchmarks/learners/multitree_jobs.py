"""What n_jobs gains, in wall time on an idle machine: python -m benchmarks.learners.multitree_jobs"""

import time
from collections.abc import Callable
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


def serial_share(call: Callable[[], object]) -> float:
    """Of the CPU time, that spent on the calling thread. It caps the gain, even on a busy machine."""
    own, all_ = time.thread_time(), time.process_time()
    call()
    return (time.thread_time() - own) / (time.process_time() - all_)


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
                calls = partial(models[1].fit, X, y), partial(models[1].predict, many)
                lines.append([name, *cells, ", ".join(f"{serial_share(call):.0%}" for call in calls)])
        title = f"Time on one thread, and the gain from {n_cpus}"
        table(title, ["set", "fit", f"predict {PREDICTED_ROWS:,} rows", "serial shares"], lines)


if __name__ == "__main__":
    main()
