"""Apply a saved model to a table of any length, and write one CSV row for each of its rows.

Columns are found by name and read with the model's types; others are ignored. What the file leaves open is
settled as it was for the file that opus fit read, and that file's --missing still holds.

examples:
  opus predict model.json new.csv
  opus predict model.json new.csv --copy id --proba -o scored.csv
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice
from typing import Any

from opus._util.progress import count_bar
from opus._util.text import counted
from opus.cli import arguments
from opus.cli.console import Console
from opus.cli.outputs import check_output

SUMMARY = "apply a saved model to a table"
USAGE = "MODEL.json FILE [-o OUT.csv] [flags]"
_LAYOUT = ("file_format", "separator", "encoding", "header", "skip_rows", "skip_footer", "pad_rows")
_TYPES = dict(
    header=bool, pad_rows=bool, skip_rows=int, skip_footer=int, first_year=int, missing=list, units=dict
)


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

    to_file = args.output not in (None, "-")
    if to_file:
        check_output(args.output, args.file, args.model)
    scorer = Scorer(opus.load(args.model), args.copy, with_probabilities=args.proba)
    if odd := [name for name, value in scorer.reading.items() if type(value) is not _TYPES.get(name, str)]:
        raise ValueError(f"{args.model}: its record of how the training file was read has a bad {odd[0]!r}")
    notes: list[str] = []
    chunks = _chunks(args, scorer.kinds, scorer.reading, notes)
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


def _chunks(
    args: argparse.Namespace, kinds: Any, training: dict[str, Any], notes: list[str]
) -> Iterator[Any]:
    """The file as it reads by itself or, failing that, laid out as the training file was.

    In that order, because skipping another file's titles and footer would lose rows of this one.
    """
    from opus.readers import read_chunks

    def started(**layout: Any) -> Iterator[Any]:
        missing = [*args.missing, *map(str, training.get("missing", []))]
        notes[:] = [f"as in training, read with {name}={value!r}" for name, value in layout.items()]
        notes.extend(f"as in training, read with missing={[mark]}" for mark in missing[len(args.missing) :])
        options = arguments.read_options(args, None, missing=missing, usual=training, **layout)
        chunks = read_chunks(args.file, kinds, options, notes)
        return chain(list(islice(chunks, 1)), chunks)

    given = arguments.reading_flags(args)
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
