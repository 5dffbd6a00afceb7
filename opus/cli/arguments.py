"""Flags that several commands share, and the types of their values."""

import argparse
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from opus.data.syntax import values_named
from opus.data.values import listing, plain_value

ABSENT = argparse.SUPPRESS  # as a default: the flag is not in `args` unless it is given


def whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch(r"\d{1,18}", text) or int(text) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number, {least} or more, not {text!r}")
        return int(text)

    return convert


def number(text: str) -> int | float:
    """An int if it is written as one: `--min-support 1` is one row."""
    try:
        if math.isfinite(float(text)):
            return int(text) if re.fullmatch(r"-?\d+", text) else float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number, not {text!r}")


def size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f"expected a size such as 500M or 2G, not {text!r}")
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))


def or_none(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() == "none" else convert(text)


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the `ABSENT` flags that the user gave."""
    return {name: getattr(args, name) for name in names if name in args}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, TSV, Parquet, .xlsx, ARFF, KEEL, Orange .tab or C4.5, perhaps compressed; - for stdin",
    )


def add_model(parser: argparse.ArgumentParser, **options: Any) -> None:
    text = "a saved model, segments, causes or search result, or a file of rule text"
    parser.add_argument("model", metavar="MODEL", help=text, **options)


def add_columns(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    add = parser.add_argument_group(
        "columns (by name or by position from 0; several with commas)"
    ).add_argument
    add(
        "--label", metavar="COLUMN", help="the column to explain (default: as the file declares, or the last)"
    )
    add("--exclude", action="append", default=[], metavar="COLUMNS", help="columns to leave out")
    add("--categorical", action="append", default=[], metavar="COLUMNS", help="read as categories; or all")
    add("--numeric", action="append", default=[], metavar="COLUMNS", help="read as numbers, even 007")
    add("--weights", "--sample-weight", metavar="COLUMN", help="a column of row weights")
    add("--drop-unlabelled", action="store_true", help="leave out rows without a label")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file (worked out from it unless given)").add_argument
    add("--file-format", metavar="NAME", help="csv, parquet, excel, arff, keel, orange or c45")
    add("--separator", metavar="CHAR", help="one character, or tab or space")
    add("--decimal", metavar="MARK", help=". or , to settle numbers such as 1,234")
    add("--date-order", metavar="ORDER", help="dmy or mdy, to settle dates such as 01/02/2024")
    add("--first-year", type=int, metavar="YEAR", help="the earliest year that a two-digit year can mean")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=whole(0), metavar="N", help="lines above the table")
    add("--skip-footer", type=whole(0), default=0, metavar="N", help="filled rows below it")
    add("--pad-rows", action="store_true", help="let any row lack its last cells")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--missing", action="append", default=[], metavar="TEXT", help="a further mark or code for missing")


def reading_flags(args: argparse.Namespace) -> dict[str, Any]:
    """Those that the user gave, as arguments of `read_table`."""
    names = ("file_format", "separator", "decimal", "date_order", "encoding", "header", "skip_rows", "sheet")
    flags = {name: value for name, value in given(args, (*names, "first_year")).items() if value is not None}
    return flags | {
        name: value for name, value in given(args, ("skip_footer", "pad_rows", "missing")).items() if value
    }


def value_named(text: str, among: Iterable[Any], option: str, column: object) -> Any:
    """The one of a column's values that the user typed: 1 for 1.0, true for True, or Yes for the only yes."""
    values = list(map(plain_value, among))
    matches = values_named(text, values)
    if len(matches) > 1:
        raise ValueError(f"{option} {text!r} fits {listing(matches)} in {column!r}; spell it as one of them")
    if not matches:
        where = f"the label {column!r}" if option == "--target" else f"column {column!r}"
        raise ValueError(f"{option} {text!r} does not occur in {where}, which holds {listing(values, 30)}")
    return matches[0]


def add_progress(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar (default: on a terminal, after a second)",
    )
