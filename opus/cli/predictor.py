"""A saved model, and other files read as it needs them: for `opus predict` and `opus evaluate`."""

import argparse
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

import opus
from opus._util.text import counted
from opus.cli import arguments
from opus.conditions import CUTS, Condition
from opus.data.schema import NominalColumn, NumericColumn, OrderedColumn, SchemaColumn, TimeColumn
from opus.data.syntax import values_named
from opus.data.values import Name, Value, plain_value
from opus.readers import read_chunks
from opus.readers.cells import tidy
from opus.readers.grid import Kind
from opus.readers.options import ReadOptions
from opus.readers.values.inference import MISSING_WORDS

_LAYOUT = ("file_format", "separator", "encoding", "header", "skip_rows", "skip_footer", "pad_rows")
_TYPES = dict(
    header=bool, pad_rows=bool, skip_rows=int, skip_footer=int, first_year=int, missing=list, units=dict
)


def save(model: Any, reading: dict[str, Any], path: str) -> None:
    """With as much of how its training file was read as it needs to read others."""
    kept = {name: value for name, value in reading.items() if name != "sheet"}
    if "units" in kept:
        is_empty = isinstance(model, opus.SearchResult) and not model.rules
        rules = None if is_empty else rule_set_of(model)
        columns = [] if is_empty else _columns(model if rules is None else rules)
        used = {column.name for column in columns if not column.left_out}
        kept["units"] = {name: unit for name, unit in kept["units"].items() if name in used}
    vars(model)["_reading"] = kept
    model.save(path)


def rule_set_of(model: Any) -> opus.RuleSet | None:
    if isinstance(model, opus.RuleSet):
        return model
    return getattr(model, "rule_set_", getattr(model, "rule_set", None))


class Predictor:
    """`model` is what predicts: the rule set of what was `saved`, or else a multi-tree."""

    def __init__(self, path: str) -> None:
        self.path, self.saved = path, opus.load(path)
        self.rule_set = rule_set_of(self.saved)
        self.model: Any = self.saved if self.rule_set is None else self.rule_set
        if not hasattr(self.model, "predict"):
            raise ValueError(f"{path} holds rule features, which predict nothing")
        self.classes: Any = getattr(self.model, "classes", getattr(self.model, "classes_", None))
        is_list = self.rule_set is not None and not self.rule_set.is_sum
        self.has_probabilities = (self.model.probabilities if is_list else self.classes) is not None
        self.reading: dict[str, Any] = getattr(self.saved, "_reading", None) or {}
        if odd := [name for name, value in self.reading.items() if type(value) is not _TYPES.get(name, str)]:
            raise ValueError(f"{path}: its record of how the training file was read has a bad {odd[0]!r}")
        self._columns = _columns(self.model)
        self.kinds = {column.name: kind_of(column) for column in self._columns if not column.left_out}
        self._read_notes: list[str] = []
        self._remarks: dict[str, None] = {}
        self._unseen: Counter[Name] = Counter()
        self._example: dict[Name, Any] = {}

    def chunks(self, args: argparse.Namespace, more: Mapping[Name, Kind]) -> Iterator[pd.DataFrame]:
        """The model's columns of `args.file`, and `more`."""
        try:
            return _chunks(args, {**more, **self.kinds}, self.reading, self._read_notes)
        except ValueError as error:
            problem = str(error).partition("; the columns are")[0]
            for condition in _conditions(self.model):
                if condition._place and "no column" in problem and repr(condition.column) in problem:
                    raise ValueError(f"{self.path}: {condition._place}: {error}") from error
            raise

    def table(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, with the values that it knows them by."""
        columns = {column.name: self.values(column, chunk) for column in self._columns}
        return pd.DataFrame(columns or {"": 0}, index=chunk.index)

    def predictions(self, X: pd.DataFrame, *, with_probabilities: bool) -> tuple[np.ndarray, Any]:
        if not with_probabilities:
            return self.model.predict(X), None
        shares = self.model.predict_proba(X)
        # Whoever writes a rule may give it a class other than its likeliest.
        is_likeliest = self.rule_set is None
        return self.model.classes_[shares.argmax(axis=1)] if is_likeliest else self.model.predict(X), shares

    def notes(self) -> list[str]:
        notes = [
            f"column {name!r}: {counted(n_rows, 'row')} with a value not seen in training, "
            f"such as {self._example[name]!r:.40}"
            for name, n_rows in self._unseen.items()
        ]
        if not all(isinstance(column.name, str) for column in self._columns):
            notes.append("the model was fitted without column names, so columns were matched by position")
        return [*self._read_notes, *self._remarks, *notes]

    def values(self, column: SchemaColumn, chunk: pd.DataFrame) -> Any:
        if column.left_out:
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
        as_fraction = unit == "%" and not trained and all(abs(cut) <= 1 for cut in column.cuts)
        here, then = (f"the unit {name!r}" if name else "no unit" for name in (unit, trained))
        outcome = "7% is read as 0.07" if as_fraction else "the numbers are taken as written"
        contrast = f", but had {then} in training" if "units" in self.reading else ""
        self._remarks[f"column {column.name!r} has {here}{contrast}; {outcome}"] = None
        # Through the text, since 5.8 / 100 is not 0.058 and could cross a cut.
        return values.map(lambda value: float(Decimal(str(value)) / 100), "ignore") if as_fraction else values


def _chunks(
    args: argparse.Namespace, kinds: Any, training: dict[str, Any], notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The file as it reads by itself or, failing that, laid out as the training file was.

    In that order, because skipping another file's titles and footer would lose rows of this one.
    """

    given = arguments.reading_flags(args)

    def started(**layout: Any) -> Iterator[Any]:
        missing = [*args.missing, *map(str, training.get("missing", []))]
        notes[:] = [f"as in training, read with {name}={value!r}" for name, value in layout.items()]
        notes.extend(f"as in training, read with missing={[mark]}" for mark in missing[len(args.missing) :])
        flags: dict[str, Any] = given | layout | {"missing": missing}
        options = ReadOptions(**flags, categorical=None, usual=training)
        chunks = read_chunks(args.file, kinds, options, notes)
        return chain(list(islice(chunks, 1)), chunks)

    layout = {name: training[name] for name in _LAYOUT if name in training and name not in given}
    try:
        chunks = started()
    except ValueError:
        if layout and os.path.isfile(args.file):  # a pipe cannot be read again
            with suppress(ValueError):
                return started(**layout)
        raise
    if "skip_footer" in layout:
        notes.append(
            f"the training file was read with skip_footer={layout['skip_footer']}, and this one was not"
        )
    return chunks


def _conditions(model: Any) -> list[Condition]:
    return [condition for rule in getattr(model, "rules", ()) for condition in rule.conditions]


def _columns(model: Any) -> list[SchemaColumn]:
    """A multi-tree has a schema. A rule set works on values, so its conditions tell what each column is."""
    if not isinstance(model, opus.RuleSet):
        return list(model._model.schema.columns)
    tests = defaultdict(list)
    for condition in _conditions(model):
        tests[condition.column].append(condition)
    for slope in filter(None, model.slopes):
        tests[slope.column] += [Condition(slope.column, ">", end) for end in (slope.start, slope.stop)]
    return [_column(name, conditions) for name, conditions in tests.items()]


def _column(name: Name, conditions: list[Condition]) -> SchemaColumn:
    members = dict.fromkeys(member for condition in conditions for member in condition._members)
    if order := next((condition.order for condition in conditions if condition.order), None):
        return OrderedColumn.of(name, order, None in members)
    cuts = tuple(c.value for c in conditions if c.operator in CUTS and not isinstance(c.value, str))
    if cuts:
        kind = TimeColumn if isinstance(cuts[0], time) else NumericColumn
        return kind(name, cuts, True, False, isinstance(cuts[0], date))
    values = tuple(member for member in members if member is not None)
    return NominalColumn(name, values, None in members, all_values=False)


def kind_of(column: SchemaColumn) -> Kind:
    if not isinstance(column, NominalColumn | OrderedColumn):
        return "time" if isinstance(column, TimeColumn) else "date" if column.dates else "number"
    if not column.values or getattr(column, "mixed", False):
        return "text"
    kinds: dict[Kind, Any] = {"boolean": bool, "number": int | float, "date": date, "time": time}
    fitting = (kind for kind in kinds if all(isinstance(value, kinds[kind]) for value in column.values))
    return next(fitting, "text")


def _as_in_training(levels: list[Value | None], column: NominalColumn | OrderedColumn) -> list[Value | None]:
    """The levels, and then what stands for a gap.

    A model fitted in Python may know a value with its padding, or know "?" as a value; files are read
    without either. One fitted on gaps may not know NA, which is how R writes them.
    """
    known: dict[Any, Value | None] = dict.fromkeys(["NA"] if column.has_missing else ())
    if not column.values:  # only tested for gaps, and perhaps a column of numbers
        known |= {level: None for level in levels if level in MISSING_WORDS}
    known |= {tidy(str(value)): value for value in column.values} | {value: value for value in column.values}
    others = [value for value in column.values if not isinstance(value, str)]
    for level in levels if others else ():
        if isinstance(level, str) and level not in known:
            known[level] = next(iter(values_named(level, others)), level)
    gap = None if column.has_missing else known.get("?", known.get(""))
    return [*(known.get(level, level) for level in levels if level is not None), gap]
