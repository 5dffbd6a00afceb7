"""Print a saved model as text or as code, or draw it.

examples:
  opus show model.json
  opus show model.json --format sql --dialect postgres
  opus show model.json --plot model.png
"""

import argparse

from opus._output.dialects import DIALECTS
from opus.cli.arguments import check_sql_flags
from opus.cli.console import Console
from opus.cli.outputs import check_picture, save_picture

SUMMARY = "print a saved model as text, SQL, Python or DOT, or draw it"
USAGE = "MODEL.json [--format text|sql|python|dot] [--dialect NAME] [--plot OUT.png]"

_FORMATS = {"text": "__str__", "sql": "to_sql", "python": "to_python", "dot": "to_dot"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a model saved by opus fit, or by model.save in Python")
    add(
        "--format",
        choices=tuple(_FORMATS),
        default="text",
        help="sql and python: rules, scorecards and archetypes; dot: trees, for Graphviz (default: text)",
    )
    add("--dialect", metavar="NAME", help=f"the database for --format sql: {', '.join(DIALECTS)}")
    add("--plot", metavar="OUT.png", help="also draw the model, as .png, .svg or .pdf")


def run(args: argparse.Namespace, console: Console) -> None:
    import opus

    if args.dialect is not None and args.format != "sql":
        raise ValueError("--dialect goes with --format sql")
    check_picture(args.plot)
    model = opus.load(args.model)
    offered = [name for name, method in _FORMATS.items() if hasattr(model, method)]
    if args.format not in offered:
        hint = "; 'opus fit --learner archetype' makes one tree of it" if hasattr(model, "archetype") else ""
        raise ValueError(f"{args.model} has no --format {args.format}, only {', '.join(offered)}{hint}")
    check_sql_flags(args)
    shown = model.to_sql(args.dialect) if args.format == "sql" else getattr(model, _FORMATS[args.format])()
    if args.plot:
        save_picture(model, args.plot)
    console.result(shown)
    if args.plot:
        console.say(f"Saved {args.plot}.")
