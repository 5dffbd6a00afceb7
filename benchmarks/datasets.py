"""The public data sets under OPUS_DATA, for benchmarks and tests."""

import json
import os
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("OPUS_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
MISSING = f"no data sets in {DATA}: set OPUS_DATA to the folder that holds webb/, smiles/ and large/"


def names(folder: str) -> list[str]:
    """The sets of "webb", "smiles" or "large"; none without the data."""
    schema = DATA / folder / "schema.json"
    return sorted(json.loads(schema.read_text())) if schema.exists() else []


def path(folder: str, name: str) -> Path:
    return DATA / folder / (f"{name}.csv.gz" if folder == "large" else f"{name}.csv")


def load(folder: str, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Columns and class, typed as the folder's schema says: nominal columns are text."""
    columns = json.loads((DATA / folder / "schema.json").read_text())[name]
    text = {column: str for column, kind in columns.items() if kind["type"] == "nominal"}
    frame = pd.read_csv(path(folder, name), dtype=text, na_values=["?"], keep_default_na=False)
    return frame.iloc[:, :-1], frame.iloc[:, -1]
