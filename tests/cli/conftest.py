import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from opus.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def opus(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def refusal(opus):
    """The message for a command line that is a mistake."""

    def run(line):
        status, out, err = opus(line)
        assert (status, out, err.count("\n")) == (2, "", 1), err
        return err

    return run


@pytest.fixture
def people(tmp_path):
    """people.csv, in which `buys` is yes just for those over 40 in zone 007, who also spend more."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(4, 14, 200) * 5,
            "zone": rng.choice(["007", "12", "NA"], 200),
            "visits": rng.integers(1, 4, 200),
        }
    )
    buys = (frame["age"] > 40) & (frame["zone"] == "007")
    frame["spend"] = (rng.normal(20, 3, 200) + 4 * buys).round(2)
    frame["buys"] = np.where(buys, "yes", "no")
    frame.to_csv(tmp_path / "people.csv", index=False)
    return frame
