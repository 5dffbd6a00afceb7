"""Apply a saved model or rule text to a table of any length, and write one CSV row for each of its rows.

Columns are found by name and read with the model's types; others are ignored. What the file leaves open is
settled as it was for the file that opus fit read, and that file's --missing still holds.

examples:
  opus predict rules.txt new.csv
  opus predict model.json new.csv --copy id --proba -o scored.csv
"""

import argparse
import sys
from contextlib import nullcontext
from typing import Any

import numpy as np

from opus._output.records import csv_text, defuse
from opus._util.files import atomic_write
from opus._util.progress import count_bar
from opus._util.text import counted
from opus.cli import arguments
from opus.cli.console import Console
from opus.cli.outputs import check_output
from opus.data.values import plain_value

SUMMARY = "apply a saved model or rule text to a table"
USAGE = "MODEL FILE [-o OUT.csv] [flags]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    arguments.add_model(parser)
    arguments.add_file(parser)
    add("-o", "--output", metavar="OUT.csv", help="where to write (default: standard output)")
    add("--proba", action="store_true", help="add each class's probability")
    add("--copy", action="append", default=[], metavar="COLUMN", help="copy a column, such as an identifier")
    arguments.add_progress(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    from opus.cli.predictor import Predictor

    to_file = args.output not in (None, "-")
    if to_file:
        check_output(args.output, args.file, args.model)
    predictor = Predictor(args.model)
    if args.proba and predictor.classes is None:
        raise ValueError("--proba needs a classifier, but this model predicts numbers")
    if args.proba and not predictor.has_probabilities:
        raise ValueError(f"--proba needs probabilities, but the rules of {args.model} state none")
    classes = [f"p({plain_value(label)})" for label in predictor.classes] if args.proba else []
    # Held back until the file proves to have the columns.
    header = csv_text([map(defuse, [*args.copy, "prediction", *classes])])
    chunks = predictor.chunks(args, dict.fromkeys(args.copy or ([] if predictor.kinds else [0]), "text"))
    n_rows = 0
    with (
        atomic_write(args.output) if to_file else nullcontext(sys.stdout) as stream,
        count_bar(args.progress, unit=" rows") as show,
    ):
        for chunk in chunks:
            predicted, shares = predictor.predictions(predictor.table(chunk), with_probabilities=args.proba)
            columns = [
                *(chunk[name] for name in args.copy),
                predicted,
                *(shares.round(6).T if classes else ()),
            ]
            stream.write(header + csv_text(zip(*map(_cells, columns), strict=True)))
            header, n_rows = "", n_rows + len(chunk)
            show(n_rows)
        stream.write(header)
    for note in predictor.notes():
        console.note(note)
    if to_file:
        console.say(f"Wrote {counted(n_rows, 'prediction')} to {args.output}.")


def _cells(column: Any) -> list[str]:
    import pandas as pd

    codes, values = pd.factorize(column)
    return np.array([*(defuse(str(plain_value(value))) for value in values), ""], object)[codes].tolist()
