"""How long `read_table` takes beside `pandas.read_csv`, and the memory that `opus predict` needs.

python -m benchmarks.data.reading
"""

import gzip
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import opus
from benchmarks import datasets
from benchmarks.report import Report, fastest, show

N_ROWS = 200_000


def compare(report: Report, name: str, path: Path) -> None:
    theirs = partial(pd.read_csv, path, na_values="?", keep_default_na=False)
    (seconds, frame), (their_seconds, expected) = fastest(partial(opus.read_table, path), theirs)
    pd.testing.assert_frame_equal(frame, expected, rtol=1e-14, atol=0, check_dtype=False)
    times = f"{show(seconds)} against {show(their_seconds)}"
    ratio = seconds / their_seconds
    report.check(f"{name}, {frame.size:,} cells: {times}, {ratio:.2f}x the time (at most 2x)", ratio <= 2)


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
    with Report(stand_ins=False) as report, tempfile.TemporaryDirectory() as folder:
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

        print("\nread_table against pandas.read_csv")
        compare(report, "random decimals", table)
        for name in datasets.names("large"):
            compare(report, f"{name}, gzipped", datasets.path("large", name))
            table.write_bytes(gzip.decompress(datasets.path("large", name).read_bytes()))
            compare(report, name, table)


if __name__ == "__main__":
    main()
