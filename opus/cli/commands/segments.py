"""Find the few groups of rows whose outcome really differs, with figures from rows the search never saw.

examples:
  opus segments customers.csv --label churned --report churn.html
  opus segments campaign.csv --label visit --between arm control email --exclude spend
  opus segments claims.csv --label fraud --min-rate 0.15 --max-size 0.1 --format sql --dialect postgres
"""

import argparse

import opus
from opus._segments.display import footer, headline
from opus.cli import arguments, outputs, workers
from opus.cli.arguments import ABSENT, given, number, or_none, value_named, whole
from opus.cli.console import Console

SUMMARY = "find the groups of rows whose outcome really differs"
USAGE = "FILE [--label COLUMN] [--report OUT.html] [flags]"

_PASSED_ON = (
    *("direction", "top_k", "max_length", "min_size", "max_size", "min_rate"),
    *("holdout", "alpha", "random_state", "time_limit"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_columns(parser)
    add = parser.add_argument_group("what to look for", argument_default=ABSENT).add_argument
    add("--outcome", dest="label", metavar="COLUMN", help="the same as --label")
    add("--target", metavar="VALUE", help="the class sought (default: true, 1 or the rarer of two)")
    add("--direction", choices=("up", "down", "both"), help="(default: up)")
    add(
        "--between",
        nargs=3,
        metavar=("COLUMN", "FIRST", "SECOND"),
        help="seek where the second group's outcome less the first's is highest",
    )
    add("--top-k", type=whole(1), metavar="N", help="the most segments (default: 5)")
    add("--max-length", type=whole(1), metavar="N", help="the most conditions in one (default: 3)")
    add(
        "--min-size",
        type=number,
        metavar="N",
        help="of each segment: rows, or a share (default: enough to test)",
    )
    add("--max-size", type=or_none(number), metavar="N", help="of all together: rows, or a share")
    add("--min-rate", type=or_none(number), metavar="X", help="a floor on each segment's rate or mean")
    add = parser.add_argument_group("how to test", argument_default=ABSENT).add_argument
    add("--groups", metavar="COLUMN", help="the customer or session of each row, or none (default: noticed)")
    add("--holdout", type=number, metavar="SHARE", help="the rows that give the figures (default: 0.3)")
    add("--alpha", type=number, metavar="X", help="the level of each segment's test (default: 0.05)")
    add("--random-state", type=whole(0), metavar="SEED", help="for the split (default: 0)")
    add("--time-limit", type=or_none(number), metavar="SECONDS", help="(default: none)")
    add = outputs.add_arguments(parser, "segments").add_argument
    add("--report", metavar="OUT.html", help="also write a report to send")
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    from opus.cli import dataset, findings

    data, options = findings.read(args, console)
    table = data.whole
    if "between" in args:
        name = dataset.typed_names(list(table), args.between[:1])[0]
        arms = table[name].dropna().unique()
        options["between"] = name, *(value_named(text, arms, "--between", name) for text in args.between[1:])
    with workers.workers(args, console) as n_jobs:
        found = opus.segments(table, n_jobs=n_jobs, **options, **given(args, _PASSED_ON))
    findings.write(found, [headline(found), *footer(found)], data, args, console)
