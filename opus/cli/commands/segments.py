"""Find the few groups of rows whose outcome really differs, with figures from rows the search never saw.

examples:
  opus segments customers.csv --label churned --report churn.html
  opus segments campaign.csv --label visit --between arm control email --exclude spend
  opus segments claims.csv --label fraud --min-rate 0.15 --max-size 0.1 --format sql --dialect postgres
"""

import argparse
from typing import Any

from opus.cli import arguments, workers
from opus.cli.arguments import ABSENT, given, number, or_none, whole
from opus.cli.console import Console
from opus.cli.outputs import check_output, check_picture, save_picture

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
    add = parser.add_argument_group("what to write").add_argument
    add("--format", choices=("table", "json", "csv", "sql"), default="table", help="(default: table)")
    add("--dialect", metavar="NAME", help="of the SQL: postgres, mysql, sqlite, duckdb, spark and others")
    add("--report", metavar="OUT.html", help="also write a report to send")
    add("--plot", metavar="OUT.png", help="also draw the segments, as .png, .svg or .pdf")
    add(
        "-o",
        "--output",
        "--save",
        metavar="MODEL.json",
        help="also save them, for predict, evaluate and show",
    )
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    import opus
    from opus._segments.display import footer, headline
    from opus.cli import dataset, predictor

    arguments.check_sql_flags(args)
    check_picture(args.plot)
    for path in args.report, args.output:
        if path is not None:
            check_output(path, args.file)
    data = dataset.load(args, console, keep_unlabelled=not args.drop_unlabelled)
    # An excluded column may still be the id that rows repeat on.
    table, options = data.whole, given(args, _PASSED_ON)
    options["exclude"] = [name for name in table.columns if name not in data.table.columns]
    if "groups" in args:
        is_none = args.groups == "none" and "none" not in table.columns
        options["groups"] = False if is_none else dataset.one_column(list(table), args.groups, "--groups")
    options |= {"outcome": data.y.name, "sample_weight": None if data.weights is None else data.weights.name}
    if "target" in args:
        options["target"] = _typed(args.target, data.y, "--target")
    if "between" in args:
        name = dataset.typed_names(list(table), args.between[:1])[0]
        options["between"] = name, *(_typed(text, table[name], "--between") for text in args.between[1:])
    with workers.workers(args, console) as n_jobs:
        found = opus.segments(
            table, categorical=data.categorical, n_jobs=n_jobs, progress=args.progress, **options
        )
    if args.format == "table":
        console.result(str(found))
    else:
        for line in headline(found), *footer(found):
            console.say(line)
        console.result(
            found.to_sql(args.dialect) if args.format == "sql" else getattr(found, f"to_{args.format}")()
        )
    if args.report:
        found.report(args.report, args.dialect)
    if args.plot:
        save_picture(found, args.plot)
    if args.output:
        predictor.save(found, data.reading, args.output)
    if written := [path for path in (args.report, args.plot, args.output) if path]:
        console.say(f"Wrote {', '.join(written)}.")


def _typed(text: str, column: Any, flag: str) -> Any:
    from opus.data.values import plain_value

    values = [plain_value(value) for value in column.dropna().unique()]
    return arguments.value_named(text, values, flag, column.name)
