import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from opus import load, segments


@pytest.fixture
def trial(tmp_path):
    """In trial.csv, arm 1 helps just those over 40. Every tenth row has no outcome."""
    rng, n = np.random.default_rng(0), 3000
    frame = pd.DataFrame({"age": rng.integers(4, 14, n) * 5, "arm": rng.integers(2, size=n)})
    helped = rng.random(n) < 0.1 + 0.6 * (frame.age > 40) * frame.arm
    frame["buys"] = pd.Series(np.where(helped, "Yes", "No")).where(frame.index % 10 > 0)
    frame.to_csv(tmp_path / "trial.csv", index=False)
    frame.to_parquet(tmp_path / "trial.parquet")
    return frame


@pytest.mark.parametrize("file", ["trial.csv", "trial.parquet"])
def test_the_command_prints_what_the_function_does(opus, trial, file):
    assert opus(f"segments {file}").out == f"{segments(trial, 'buys')}\n"
    flags = "--outcome buys --target yes --between arm 0 1 --holdout 0.4 --max-size 2000 --random-state 3"
    found = segments(trial, "buys", between=("arm", 0, 1), holdout=0.4, max_size=2000, random_state=3)
    assert opus(f"segments {file} {flags}").out == f"{found}\n" and str(found[0]) == "age > 40"


def test_what_it_writes(opus, trial):
    status, out, _ = opus("segments trial.csv --format json --report r.html --dialect spark -o found.json")
    found = load("found.json")
    assert status == 0 and json.loads(out)["segments"][0]["size"] == found.assign(trial.dropna()).mean()
    assert "`age` &gt; 40" in Path("r.html").read_text("utf-8")
    assert "age" in (sql := opus("segments trial.csv --format sql --dialect duckdb").out)
    assert sql == opus("show found.json --format sql --dialect duckdb").out
    assert opus("segments trial.csv --format csv").out.splitlines()[1].startswith("age > 40 and arm > 0,")


def test_mistakes(refusal, trial):
    assert "'2' does not occur in column 'arm'" in refusal("segments trial.csv --between arm 0 2")
    assert "no segment can reach --min-rate 2" in refusal("segments trial.csv --min-rate 2")
    assert "is also an input" in refusal("segments trial.csv --report trial.csv")
    assert "dialect" in refusal("segments trial.csv --dialect none")


def test_groups_are_named_or_noticed_even_if_excluded(opus):
    rng, ids = np.random.default_rng(0), np.arange(1500) % 150
    frame = pd.DataFrame(
        {"user_id": ids, "age": rng.integers(18, 80, 150)[ids], "y": (rng.random(150) < 0.4)[ids]}
    )
    frame.to_csv("visits.csv", index=False)
    assert "'user_id' looks like a repeated id" in opus("segments visits.csv --exclude user_id").out
    assert opus("segments visits.csv --groups user_id").out == f"{segments(frame, 'y', groups='user_id')}\n"
    assert opus("segments visits.csv --groups none").out == f"{segments(frame, 'y', groups=False)}\n"


def test_a_search_takes_sets_and_a_dialect(opus):
    pd.DataFrame({"kind": list("abcdef") * 10, "y": [1, 0, 1, 0, 0, 0] * 10}).to_csv("kinds.csv", index=False)
    out = opus("search kinds.csv --target 1 --conditions sets --top-k 1 --format sql --dialect spark").out
    assert "WHEN `kind` IN ('a', 'c') THEN 1" in out
