"""What `opus segments` and `opus changes` both read and write."""

import argparse
from typing import Any

from opus.cli import dataset, outputs, predictor
from opus.cli.arguments import value_named
from opus.cli.console import Console


def read(args: argparse.Namespace, console: Console) -> tuple[dataset.Dataset, dict[str, Any]]:
    """The file, and the arguments that go with its whole table: an excluded column may still be the id."""
    outputs.check(args, args.report, args.output)
    data = dataset.load(args, console, keep_unlabelled=not args.drop_unlabelled)
    options = {
        "outcome": data.y.name,
        "sample_weight": None if data.weights is None else data.weights.name,
        "exclude": data.excluded,
        "categorical": data.categorical,
        "progress": args.progress,
    }
    if "groups" in args:
        options["groups"] = dataset.group_column(list(data.whole), args.groups)
    if "target" in args:
        options["target"] = value_named(args.target, data.y.dropna().unique(), "--target", data.y.name)
    return data, options


def write(
    found: Any, remarks: list[str], data: dataset.Dataset, args: argparse.Namespace, console: Console
) -> None:
    """`remarks` are what the printed table says around its rows, which other formats have no place for."""
    for line in remarks if args.format != "table" else ():
        console.say(line)
    console.result(outputs.formatted(found, args))
    if args.report:
        found.report(args.report, args.dialect)
    if args.plot:
        outputs.save_picture(found, args.plot)
    if args.output:
        predictor.save(found, data.reading, args.output)
    if written := [path for path in (args.report, args.plot, args.output) if path]:
        console.say(f"Wrote {', '.join(written)}.")
