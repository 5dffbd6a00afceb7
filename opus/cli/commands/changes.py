"""Explain why a rate, mean, sum or ratio changed between two periods, by a few causes that add up to it.

A period is a value, or a range FIRST..LAST with both ends included. On dates, 2024-05 is that whole month.

examples:
  opus changes orders.csv --label refunded --between period before after
  opus changes orders.csv --label revenue --total --between day 2024-05 2024-06 --report why.html
  opus changes ads.csv --label clicks --per views --between week 27..30 31..34
"""

import argparse
from typing import Any

import opus
from opus._changes.display import footer, headline
from opus.cli import arguments, outputs
from opus.cli.arguments import ABSENT, given, number, or_none, whole
from opus.cli.console import Console

SUMMARY = "explain why a rate, mean, sum or ratio changed between two periods"
USAGE = "FILE --label COLUMN --between COLUMN BEFORE AFTER [--per COLUMN | --total] [flags]"

_PASSED_ON = ("total", "top_k", "max_length", "alpha", "time_limit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_columns(parser)
    add = parser.add_argument_group("what to explain", argument_default=ABSENT).add_argument
    add("--outcome", dest="label", metavar="COLUMN", help="the same as --label")
    add("--between", nargs=3, required=True, metavar=("COLUMN", "BEFORE", "AFTER"), help="the two periods")
    add("--target", metavar="VALUE", help="the class whose rate it is (default: true, 1 or the rarer of two)")
    add("--per", metavar="COLUMN", help="explain the label's sum divided by this column's")
    add("--total", action="store_true", help="explain the label's sum")
    add("--top-k", type=whole(1), metavar="N", help="the most causes (default: 5)")
    add("--max-length", type=whole(1), metavar="N", help="the most conditions in one (default: 3)")
    group = parser.add_argument_group("how to test", argument_default=ABSENT)
    add = group.add_argument
    add("--groups", metavar="COLUMN", help="the customer or session of each row, or none (default: noticed)")
    add("--alpha", type=number, metavar="X", help="the level of the causes' tests (default: 0.05)")
    add("--time-limit", type=or_none(number), metavar="SECONDS", help="(default: none)")
    group = outputs.add_arguments(parser, "causes")
    group.add_argument("--report", metavar="OUT.html", help="also write a report to send")
    arguments.add_progress(group)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    from opus.cli import dataset, findings

    data, options = findings.read(args, console)
    table = data.whole
    if "per" in args:
        options["per"] = dataset.one_column(list(table), args.per, "--per")
    name = dataset.one_column(list(table), args.between[0], "--between")
    before, after = (_period(text, table, name) for text in args.between[1:])
    console.start_work()
    found = opus.changes(table, between=(name, before, after), **options, **given(args, _PASSED_ON))
    findings.write(found, [headline(found), *footer(found)], data, args, console)


def _period(text: str, table: Any, name: str) -> Any:
    """A label may itself hold two dots."""
    is_range = ".." in text and text not in set(table[name].unique())
    return tuple(text.split("..", 1)) if is_range else text
