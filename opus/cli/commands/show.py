"""Print a saved model as text or as code, or draw it.

examples:
  opus show model.json
  opus show model.json --format sql
  opus show model.json --plot model.png
"""

import argparse

from opus.cli.console import Console
from opus.cli.outputs import check_picture, save_picture

SUMMARY = "print a saved model as text, SQL, Python or DOT, or draw it"
USAGE = "MODEL.json [--format text|sql|python|dot] [--plot OUT.png]"

_NO_SUCH_FORM = {
    "cover": "a rule set is not a tree; use --format text, sql or python, or --plot",
    "multitree": "an ensemble is too large; 'opus fit --learner archetype' makes one tree of it",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a model saved by opus fit, or by model.save in Python")
    add(
        "--format",
        choices=("text", "sql", "python", "dot"),
        default="text",
        help="sql and python: rule sets and archetypes; dot: trees, for Graphviz (default: text)",
    )
    add("--plot", metavar="OUT.png", help="also draw the model, as .png, .svg or .pdf")


def run(args: argparse.Namespace, console: Console) -> None:
    import opus

    check_picture(args.plot)
    model = opus.load(args.model)
    render = getattr(model, "__str__" if args.format == "text" else f"to_{args.format}", None)
    if render is None:
        raise ValueError(f"{args.model} has no --format {args.format}: {_NO_SUCH_FORM[model._kind]}")
    if args.plot:
        save_picture(model, args.plot)
    console.result(render())
    if args.plot:
        console.say(f"Saved {args.plot}.")
