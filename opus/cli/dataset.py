"""A file as columns, a label and weights, with a report of how it was read."""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from opus._output.text import show_value
from opus._util.text import counted
from opus.cli import arguments
from opus.cli.console import Console
from opus.data.frames import as_frame, blame
from opus.data.values import Name, listing, name_text
from opus.readers import read_whole
from opus.readers.grid import kind_of
from opus.readers.options import ReadOptions, find_columns
from opus.readers.source import name_of

MOST_CLASSES = 20  # a label with more whole numbers than this is a quantity
_MOST_NAMES = 64


@dataclass(frozen=True)
class Dataset:
    X: Any  # a pandas frame, or a scan of Parquet
    y: pd.Series
    weights: pd.Series | None
    categorical: str | list[str]
    is_quantity: bool  # the label looks like a measurement, not like classes
    reading: dict[str, Any]  # how the file was read, for `opus predict`
    whole: Any  # X with the label, the weights and the excluded columns
    excluded: list[str]


def load(args: argparse.Namespace, console: Console, *, keep_unlabelled: bool = False) -> Dataset:
    everything = args.categorical == ["all"]
    frame, declared, found = _read(args)
    names = list(frame.columns)
    excluded = typed_names(names, args.exclude)
    named = [] if everything else typed_names(names, args.categorical)
    weights = declared["weights"] if args.weights is None else one_column(names, args.weights, "--weights")
    label, why = _choose_label(args, names, declared["label"], {*excluded, weights})
    features = [name for name in names if name not in {label, weights, *excluded}]
    if not features:
        raise ValueError(f"{name_of(args.file)} has no column to use besides the label {label!r}")

    as_frame(frame).check_memory(len(features), getattr(args, "memory_limit", None))
    n_read = len(frame)
    frame, y = labelled_rows(frame, label, args.drop_unlabelled, keep_unlabelled)
    is_quantity = label not in named and (label in typed_names(names, args.numeric) or _is_quantity(y))
    _check_label(y, is_quantity)
    console.say(f"{name_of(args.file)}: {counted(len(frame), 'row')}")
    console.say(f"  label: {_names([label])}{why}")
    if not is_quantity:
        console.say(f"  classes: {_class_counts(y)}")
    for kind, columns in _by_kind(frame[features], names if everything else named).items():
        console.say(f"  {kind}: {_names(columns)}")
    for role, columns in (("weights", [weights] if weights else []), ("excluded", excluded)):
        if columns:
            console.say(f"  {role}: {_names(columns)}")
    for note in declared["notes"]:
        console.note(note)
    if y.nunique() == 1:
        console.note(f"the label {label!r} is the same in every row, so no rule can tell rows apart by it")
    if len(frame) < n_read:
        console.note(f"left out {counted(n_read - len(frame), 'row')} without a label")
    categorical = "all" if everything else [name for name in named if name in features]
    reading = found | arguments.reading_flags(args) | {"label": label}
    row_weights = frame[weights] if weights else None
    unused = [name for name in names if name in excluded and name != weights]
    return Dataset(frame[features], y, row_weights, categorical, is_quantity, reading, frame, unused)


def _read(args: argparse.Namespace) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The table, what its file declares, and the conventions found in it. Parquet stays on disk."""
    # Excluded columns are read as categories too, so that nothing in them can be an error.
    lenient = partial(typed_names, typed=args.categorical + args.exclude)
    numeric = partial(typed_names, typed=args.numeric)
    labels = None if args.label is None else lambda names: [one_column(names, args.label, "--label")]
    categorical = "all" if args.categorical == ["all"] else lenient
    flags = arguments.reading_flags(args)
    options = ReadOptions(**flags, categorical=categorical, numeric=numeric, labels=labels)
    # A fold takes its rows to a worker, which may not see the file.
    in_memory = args.numeric or ("folds" in args and args.scheduler)
    if options.file_format in (None, "parquet") and not in_memory and _is_parquet(args.file):
        from opus.readers.scans import scan

        with blame(name_of(args.file)):
            options.check_apply_to("parquet")
        table = scan(args.file, missing=options.missing, progress=getattr(args, "progress", None))
        if not len(table):
            raise ValueError(f"{name_of(args.file)}: there are no rows")
        return table, {"label": None, "weights": None, "notes": table.notes}, {}
    frame, found = read_whole(args.file, options)
    declared, frame.attrs = frame.attrs, {}
    return frame, declared, found


def _is_parquet(name: str) -> bool:
    path = Path(name).expanduser()
    if name == "-" or not path.is_file():
        return name != "-" and path.is_dir()
    with path.open("rb") as file:
        return (head := file.read(1024)).startswith(b"PAR1") and b"\0" in head


def typed_names(names: list[str], typed: list[str]) -> list[str]:
    """The columns meant on a command line, where what is not a name may be a list of them or a position."""
    keys: list[Name] = []
    for text in typed:
        for part in [text] if text in names else text.split(","):
            keys.append(int(part) if part.isdecimal() and part not in names else part)
    return [names[position] for position in find_columns(names, keys).values()]


def one_column(names: list[str], typed: str, flag: str) -> str:
    try:
        found = typed_names(names, [typed])
    except ValueError as error:
        raise ValueError(f"{flag}: {error}") from None
    if len(found) != 1:
        raise ValueError(f"{flag} takes one column, not {typed!r}")
    return found[0]


def group_column(names: list[str], typed: str | None) -> Any:
    """The `groups` argument for --groups: a column, False for none, or None to notice them."""
    if typed is None:
        return None
    is_none = typed not in names and typed.lower() in ("none", "false")
    return False if is_none else one_column(names, typed, "--groups")


def _choose_label(
    args: argparse.Namespace, names: list[str], declared: str | None, taken: set[str | None]
) -> tuple[str, str]:
    """The label, and why it is."""
    if args.label is not None:
        label = one_column(names, args.label, "--label")
        if label in taken:
            raise ValueError(f"column {label!r} cannot be the label and also be excluded or hold the weights")
        return label, ""
    if declared is not None and declared not in taken:
        return declared, " (as the file declares)"
    free = [name for name in names if name not in taken]
    if not free:
        raise ValueError("--exclude leaves no column")
    return free[-1], " (the last column; --label chooses another)"


def labelled_rows(frame: Any, label: Name, drop: bool, keep: bool) -> tuple[Any, pd.Series]:
    gaps = (y := frame[label]).isna().to_numpy()
    if gaps.all():
        raise ValueError(f"the label {label!r} is missing in every row; choose another column with --label")
    if keep or not gaps.any():
        return frame, y
    if not drop:
        rows = (gaps.nonzero()[0] + 1).tolist()
        raise ValueError(
            f"the label {label!r} is missing in data row{'s' * (len(rows) > 1)} {listing(rows)}; "
            "--drop-unlabelled leaves such rows out, and --label chooses another column"
        )
    return frame[~gaps], y[~gaps]


def _is_quantity(y: pd.Series) -> bool:
    if kind_of(y) != "number":
        return False
    values = y.drop_duplicates().dropna().to_numpy(float)
    return len(values) > MOST_CLASSES or (len(values) > 2 and bool((values != values.round()).any()))


def _check_label(y: pd.Series, is_quantity: bool) -> None:
    if kind_of(y) == "date":
        raise ValueError(f"the label {y.name!r} holds dates; choose another column with --label")
    if not is_quantity and (n_values := y.nunique()) > max(5 * MOST_CLASSES, len(y) / 2):
        raise ValueError(
            f"the label {y.name!r} has {n_values:,} different values in {len(y):,} rows, "
            "which cannot be classes; choose another column with --label"
        )


def _class_counts(y: pd.Series) -> str:
    counts = y.value_counts()
    return listing([f"{show_value(value)} ({n:,})" for value, n in counts.items() if n], show=str)


def _by_kind(X: Any, nominal: list[str]) -> dict[str, list[str]]:
    """Of a scan only the first rows are read, which cannot show that a column is empty."""
    seen = X if isinstance(X, pd.DataFrame) else X.head(1000)
    words = {"number": "numbers", "date": "dates", "time": "times of day", "boolean": "true or false"}
    groups: dict[str, list[str]] = {}
    for name, column in seen.items():
        is_nominal = column.dtype == "category" or name in nominal
        word = "categories" if is_nominal else words.get(kind_of(column), "categories")
        groups.setdefault(word if column.count() or len(seen) < len(X) else "empty", []).append(name)
    return groups


def _names(names: list[str]) -> str:
    return listing(names, _MOST_NAMES, lambda name: repr(name) if "," in name else name_text(name))
