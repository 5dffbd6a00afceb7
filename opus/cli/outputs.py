"""What commands write: results in a format, saved files and pictures."""

import argparse
import os
from typing import Any

from opus._output.dialects import DIALECTS, check_dialect
from opus._util.extras import import_extra
from opus._util.files import atomic_write

_FORMATS = ("png", "svg", "pdf")


def add_arguments(parser: argparse.ArgumentParser, subject: str) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("what to write")
    add = group.add_argument
    add("--format", choices=("table", "json", "csv", "sql"), default="table", help="(default: table)")
    add("--dialect", metavar="NAME", help=f"of the SQL: {', '.join(DIALECTS)}")
    add("--plot", metavar="OUT.png", help=f"also draw the {subject}, as .png, .svg or .pdf")
    add("-o", "--output", "--save", metavar="OUT.json", help="also save them, for predict, evaluate and show")
    return group


def check(args: argparse.Namespace, *paths: str | None) -> None:
    """--format, --dialect and --plot, and the further files to write."""
    if args.dialect is not None:
        check_dialect(args.dialect)
    elif args.format == "sql":
        raise ValueError(
            f"--format sql needs --dialect, since databases quote differently: {', '.join(DIALECTS)}"
        )
    if args.plot is not None:
        if _format(args.plot) not in _FORMATS:
            raise ValueError(f"--plot needs a name that ends in .png, .svg or .pdf, not {args.plot!r}")
        check_output(args.plot)
        import_extra("matplotlib", "plot", "--plot").use("agg")
    for path in paths:
        if path is not None:
            check_output(path, args.file)


def formatted(result: Any, args: argparse.Namespace) -> str:
    if args.format == "sql":
        return result.to_sql(args.dialect)
    return str(result) if args.format == "table" else getattr(result, f"to_{args.format}")()


def check_output(path: str, *inputs: str) -> None:
    """Refuse before the work is done, not after."""
    if os.path.isdir(path) or path in ("", "-"):
        raise ValueError(f"cannot write to {path!r}; give a file's name")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(f"cannot write {path}: there is no folder {os.path.dirname(path)}")
    if os.path.isfile(path) and any(os.path.exists(file) and os.path.samefile(path, file) for file in inputs):
        raise ValueError(f"{path} is also an input; write to another file")


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def save_picture(drawable: Any, path: str) -> None:
    from matplotlib import pyplot

    figure = drawable.plot().figure
    with atomic_write(path, "wb") as stream:
        figure.savefig(stream, format=_format(path), dpi=150, bbox_inches="tight")
    pyplot.close(figure)
