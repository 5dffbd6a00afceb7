"""Rule learners to compare Cover with: JRip and PART from Weka's jar, and wittgenstein's RIPPER."""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.report import Report, timed

WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


class Score(NamedTuple):
    accuracy: float  # percent
    conditions: float
    seconds: float  # to fit


# learner(X, y, training rows, test rows)
Learner = Callable[[pd.DataFrame, pd.Series, np.ndarray, np.ndarray], Score]


def installed(report: Report) -> dict[str, Learner]:
    """The peers that can run here; the report says what to install for the others."""
    learners: dict[str, Learner] = {}
    if WEKA.exists() and shutil.which("java"):
        learners |= {name: partial(weka, name) for name in ("JRip", "PART")}
    else:
        report.skip("JRip and PART: install Debian's weka, or set WEKA_JAR")
    if importlib.util.find_spec("wittgenstein"):
        learners["wittgenstein"] = wittgenstein
    else:
        report.skip("wittgenstein: pip install wittgenstein")
    return learners


def weka(name: str, X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> Score:
    with tempfile.TemporaryDirectory() as folder:
        command = ["java", "-XX:+UseSerialGC", "-cp", str(WEKA), f"weka.classifiers.rules.{name}"]
        for flag, file, rows in (("-t", "train.arff", train), ("-T", "test.arff", test)):
            Path(folder, file).write_text(_arff(X.assign(label=y), rows))
            command += [flag, str(Path(folder, file))]
        before = os.times().children_user
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        process_seconds = os.times().children_user - before
    model, report = output.split("Number of Rules")
    correct = int(re.findall(r"Correctly Classified Instances\s+(\d+)", report)[-1])
    # Weka reports elapsed time, which a busy machine stretches beyond the whole process's CPU time.
    seconds = min(float(re.findall(r"build model: ([\d.]+)", report)[0]), process_seconds)
    return Score(100 * correct / len(test), len(re.findall(r"\bx\d+ [<>=]", model)), seconds)


def _arff(frame: pd.DataFrame, rows: np.ndarray) -> str:
    """Columns are renamed x0, x1, ... and values v0, v1, ..., so that nothing needs quoting."""
    header, columns = ["@relation data"], {}
    for position, (_, column) in enumerate(frame.items()):
        kind = "numeric"
        if not pd.api.types.is_numeric_dtype(column):
            codes = {value: f"v{i}" for i, value in enumerate(sorted(column.dropna().unique()))}
            kind, column = "{" + ",".join(codes.values()) + "}", column.map(codes)
        header.append(f"@attribute x{position} {kind}")
        columns[position] = column
    body = pd.DataFrame(columns).iloc[rows].to_csv(header=False, index=False, na_rep="?")
    return "\n".join([*header, "@data", body])


def wittgenstein(X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> Score:
    """It learns one class, so the classes are peeled off rarest first, as RIPPER does."""
    from wittgenstein import RIPPER

    X = X.apply(_without_gaps, train=train)
    *classes, commonest = y.iloc[train].value_counts(ascending=True).index
    predicted = np.full(len(test), commonest, dtype=object)
    undecided, conditions, seconds = np.ones(len(test), bool), 0, 0.0
    for label in classes:
        model = RIPPER(random_state=0)
        with warnings.catch_warnings(action="ignore"):
            seconds += timed(
                partial(model.fit, pos_class=True), X.iloc[train], (y.iloc[train] == label).to_numpy()
            )[1]
            fires = undecided & np.array(model.predict(X.iloc[test]), bool)
        predicted[fires], undecided = label, undecided & ~fires
        conditions += model.ruleset_.count_conds()
        train = train[y.iloc[train] != label]
    return Score(100 * np.mean(predicted == y.iloc[test]), conditions, seconds)


def _without_gaps(column: pd.Series, train: np.ndarray) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column.fillna(column.iloc[train].median())
    return column.fillna("?").astype(object)
