"""How long `read_table` takes beside `pandas.read_csv`, and the memory that `opus predict` needs.

python -m benchmarks.data.reading
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import opus
from benchmarks import datasets

N_ROWS = 200_000


def fastest(read: Callable[[], pd.DataFrame]) -> tuple[float, pd.DataFrame]:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        frame = read()
        seconds.append(time.process_time() - start)
    return min(seconds), frame


def compare(name: str, path: Path) -> None:
    ours, frame = fastest(partial(opus.read_table, path))
    theirs, expected = fastest(partial(pd.read_csv, path, na_values="?", keep_default_na=False))
    pd.testing.assert_frame_equal(frame, expected, rtol=1e-14, atol=0)
    print(f"{name:<16}{frame.size:>12,}{ours:>12.3f}{theirs:>12.3f}{ours / theirs:>8.1f}")


def predict_cost(model: Path, table: Path) -> tuple[float, float]:
    """CPU seconds, and peak megabytes as Linux reports them."""
    with table.open("rb") as rows:
        command = [sys.executable, "-m", "opus", "predict", str(model), "-"]
        process = subprocess.Popen(command, stdin=rows, stdout=subprocess.PIPE)
        assert process.stdout
        n_predictions = sum(1 for _ in process.stdout) - 1
        usage = os.wait4(process.pid, 0)[2]
    with table.open("rb") as rows:
        assert n_predictions == sum(1 for _ in rows) - 1
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(N_ROWS, 10)).round(6)).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "numbers.csv"), Path(folder, "model.json")
        numbers.to_csv(table, index=False)
        opus.CoverClassifier().fit(numbers[:1000], numbers["x0"][:1000] > 0).save(model)
        print(f"{'predict: rows':<16}{'file, MB':>12}{'CPU s':>12}{'peak MB':>12}")
        header, body = table.read_bytes().split(b"\n", 1)
        for copies in (1, 10):
            long = Path(folder, "long.csv")
            with long.open("wb") as stream:
                stream.writelines([header + b"\n", *[body] * copies])
            seconds, peak = predict_cost(model, long)
            print(f"{copies * N_ROWS:<16,}{long.stat().st_size / 2**20:>12.0f}{seconds:>12.1f}{peak:>12.0f}")

        print(f"\n{'read: file':<16}{'cells':>12}{'ours, s':>12}{'pandas, s':>12}{'ratio':>8}")
        compare("random decimals", table)
    for name in datasets.names("large"):
        compare(name, datasets.path("large", name))


if __name__ == "__main__":
    main()
