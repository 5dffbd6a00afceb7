"""Chunks of a file in, CSV text out: the model's side of `opus predict`."""

import csv
from collections import Counter
from datetime import date, time
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from opus._output.records import defuse
from opus._util.text import counted
from opus.data.schema import NominalColumn, NumericColumn, OrderedColumn, Schema, SchemaColumn, TimeColumn
from opus.data.values import Name, Value, plain_value
from opus.readers.cells import tidy
from opus.readers.grid import Kind


class Scorer:
    def __init__(self, model: Any, copied: list[str], *, with_probabilities: bool) -> None:
        if not hasattr(model, "predict"):
            raise ValueError("this file holds segments, which predict nothing; 'opus show' gives them as SQL")
        if with_probabilities and not hasattr(model, "predict_proba"):
            raise ValueError("--proba needs a classifier, but this model predicts numbers")
        self._model = model
        self.reading: dict[str, Any] = getattr(model, "_reading", None) or {}
        self._remarks: dict[str, None] = {}
        self._schema: Schema = model._model.schema
        self._copied = copied
        self._with_probabilities = with_probabilities
        self._unseen: Counter[Name] = Counter()
        self._example: dict[Name, Any] = {}
        used = [column for column in self._schema.columns if not _is_left_out(column)]
        self.kinds: dict[Name, Kind] = {name: "text" for name in copied}
        self.kinds |= {column.name: _kind(column) for column in used}

    def header(self) -> str:
        classes = self._model.classes_ if self._with_probabilities else []
        names = [*self._copied, "prediction", *(f"p({plain_value(label)})" for label in classes)]
        return _csv([map(defuse, names)])

    def rows(self, chunk: pd.DataFrame) -> str:
        columns = {column.name: self._model_values(column, chunk) for column in self._schema.columns}
        X = pd.DataFrame(columns, index=chunk.index)
        if self._with_probabilities:
            shares = self._model.predict_proba(X)
            results = [self._model.classes_[shares.argmax(axis=1)], *shares.round(6).T]
        else:
            results = [self._model.predict(X)]
        cells = map(_cells, [*(chunk[name] for name in self._copied), *results])
        return _csv(zip(*cells, strict=True))

    def notes(self) -> list[str]:
        notes = [
            f"column {name!r}: {counted(n_rows, 'row')} with a value not seen in training, "
            f"such as {self._example[name]!r:.40}"
            for name, n_rows in self._unseen.items()
        ]
        if not all(isinstance(name, str) for name in self._schema.names):
            notes.append("the model was fitted without column names, so columns were matched by position")
        return [*self._remarks, *notes]

    def _model_values(self, column: SchemaColumn, chunk: pd.DataFrame) -> Any:
        if _is_left_out(column):
            return np.full(len(chunk), np.nan)
        if not isinstance(column, NominalColumn | OrderedColumn):
            return self._in_training_unit(column, chunk)
        codes, levels = pd.factorize(chunk[column.name])
        values = _as_in_training([plain_value(level) for level in levels], column)
        known = {None, *column.values}
        unseen = [code for code, value in enumerate(values) if value not in known]
        if unseen and getattr(column, "all_values", True):
            self._unseen[column.name] += int(np.isin(codes, unseen).sum())
            self._example.setdefault(column.name, values[unseen[0]])
        return np.array(values, object)[codes]

    def _in_training_unit(self, column: NumericColumn, chunk: pd.DataFrame) -> pd.Series:
        """Files give 7% as 7. A model that never saw a %, and cuts between -1 and 1, knows it as 0.07."""
        values, unit = chunk[column.name], chunk.attrs.get("units", {}).get(column.name)
        trained = self.reading.get("units", {}).get(column.name)
        if unit == trained or not column.is_number or not values.count():
            return values
        if trained and (unit or (trained == "%" and values.abs().max() <= 1)):
            has = f"the unit {unit!r}" if unit else "no unit and no number beyond 1"
            raise ValueError(
                f"column {column.name!r} has {has}, but had the unit {trained!r} in training; convert it"
            )
        slopes = [slope for slope in getattr(self._model, "slopes_", ()) if slope and slope[0] == column.name]
        cuts: list[Any] = [*column.cuts, *(end for slope in slopes for end in slope[1:])]
        as_fraction = unit == "%" and not trained and all(abs(cut) <= 1 for cut in cuts)
        here, then = (f"the unit {name!r}" if name else "no unit" for name in (unit, trained))
        outcome = "7% is read as 0.07" if as_fraction else "the numbers are taken as written"
        if "units" in self.reading:
            self._remarks[f"column {column.name!r} has {here}, but had {then} in training; {outcome}"] = None
        else:
            self._remarks[f"column {column.name!r} has {here}; {outcome}"] = None
        # Through the text, since 5.8 / 100 is not 0.058 and could cross a cut.
        return values.map(lambda value: float(Decimal(str(value)) / 100), "ignore") if as_fraction else values


def needed(reading: dict[str, Any], model: Any) -> dict[str, Any]:
    """Of how a training file was read, what a model must keep to read other files."""
    used = {column.name for column in model._model.schema.columns if not _is_left_out(column)}
    kept = {name: value for name, value in reading.items() if name != "sheet"}
    if "units" in kept:
        kept["units"] = {name: unit for name, unit in kept["units"].items() if name in used}
    return kept


def _is_left_out(column: SchemaColumn) -> bool:
    return isinstance(column, NominalColumn) and column.left_out


def _kind(column: SchemaColumn) -> Kind:
    if not isinstance(column, NominalColumn | OrderedColumn):
        return "time" if isinstance(column, TimeColumn) else "date" if column.dates else "number"
    kinds: dict[Kind, Any] = {"boolean": bool, "number": int | float, "date": date, "time": time}
    for kind, types in kinds.items():
        if column.values and all(isinstance(value, types) for value in column.values):
            return kind
    return "text"


def _as_in_training(levels: list[Value | None], column: NominalColumn | OrderedColumn) -> list[Value | None]:
    """The levels, and then what stands for a gap.

    A model fitted in Python may know a value with its padding, or know "?" as a value; files are read
    without either. One fitted on gaps may not know NA, which is how R writes them.
    """
    known: dict[Any, Value | None] = dict.fromkeys(["NA"] if column.has_missing else ())
    known |= {tidy(str(value)): value for value in column.values} | {value: value for value in column.values}
    gap = None if column.has_missing else known.get("?", known.get(""))
    return [*(known.get(level, level) for level in levels if level is not None), gap]


def _cells(column: Any) -> list[str]:
    codes, values = pd.factorize(column)
    return np.array([*(defuse(str(plain_value(value))) for value in values), ""], object)[codes].tolist()


def _csv(rows: Any) -> str:
    # The writer quotes a cell for the characters of its own line end only, so it keeps its "\r\n".
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join([line[:-2] + "\n" for line in lines])
