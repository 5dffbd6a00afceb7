"""Apply a saved model to a table of any length, and write one CSV row for each of its rows.

Columns are found by name and read with the model's types; others are ignored.

examples:
  opus predict model.json new.csv
  opus predict model.json new.csv --copy id --proba -o scored.csv
"""

import argparse
import sys
from contextlib import nullcontext

from opus._util.progress import count_bar
from opus._util.text import counted
from opus.cli import arguments
from opus.cli.console import Console
from opus.cli.outputs import check_output

SUMMARY = "apply a saved model to a table"
USAGE = "MODEL.json FILE [-o OUT.csv] [flags]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a model saved by opus fit, or by model.save in Python")
    arguments.add_file(parser)
    add("-o", "--output", metavar="OUT.csv", help="where to write (default: standard output)")
    add("--proba", action="store_true", help="add each class's probability")
    add("--copy", action="append", default=[], metavar="COLUMN", help="copy a column, such as an identifier")
    arguments.add_progress(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    import opus
    from opus._util.files import atomic_write
    from opus.cli.scoring import Scorer
    from opus.readers import read_chunks

    to_file = args.output not in (None, "-")
    if to_file:
        check_output(args.output, args.file, args.model)
    scorer = Scorer(opus.load(args.model), args.copy, with_probabilities=args.proba)
    notes: list[str] = []
    chunks = read_chunks(args.file, scorer.kinds, arguments.read_options(args, []), notes)
    n_rows = 0
    with (
        atomic_write(args.output) if to_file else nullcontext(sys.stdout) as stream,
        count_bar(args.progress, unit=" rows") as show,
    ):
        header = scorer.header()  # held back until the file proves to have the columns
        for chunk in chunks:
            stream.write(header + scorer.rows(chunk))
            header, n_rows = "", n_rows + len(chunk)
            show(n_rows)
        stream.write(header)
    for note in notes + scorer.notes():
        console.note(note)
    if to_file:
        console.say(f"Wrote {counted(n_rows, 'prediction')} to {args.output}.")
