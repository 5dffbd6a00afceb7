"""Print a saved model as a table, as rule text to edit or as code, or draw it.

examples:
  opus show model.json
  opus show model.json --format rules > rules.txt
  opus show rules.txt --format sql --dialect postgres --output probability
  opus show model.json --plot model.png
"""

import argparse
from dataclasses import replace

import opus
from opus._output.dialects import DIALECTS
from opus.cli import outputs
from opus.cli.arguments import add_model, value_named
from opus.cli.console import Console

SUMMARY = "print a saved model as text, editable rules, SQL, Python or DOT, or draw it"
USAGE = "MODEL [--format text|rules|sql|python|dot] [flags]"

_FORMATS = {"text": "__str__", "rules": "to_text", "sql": "to_sql", "python": "to_python", "dot": "to_dot"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add(
        "--format",
        choices=tuple(_FORMATS),
        default="text",
        help="rules: text to edit and use as a MODEL; dot: trees, for Graphviz (default: text)",
    )
    add("--dialect", metavar="NAME", help=f"the database for --format sql: {', '.join(DIALECTS)}")
    add("--output", choices=("prediction", "score", "probability"), help="what the SQL or Python gives")
    add("--target", metavar="CLASS", help="whose score or probability (default: the second of two, or all)")
    add("--plot", metavar="OUT.png", help="also draw the model, as .png, .svg or .pdf")


def run(args: argparse.Namespace, console: Console) -> None:
    from opus.cli.predictor import rule_set_of

    if args.dialect is not None and args.format != "sql":
        raise ValueError("--dialect goes with --format sql")
    if (args.output or args.target) and args.format not in ("sql", "python"):
        raise ValueError("--output and --target go with --format sql or python")
    model = source = opus.load(args.model)
    is_numbered = isinstance(model, opus.Segments | opus.Changes)
    # The SQL of segments has NULL for the other rows, as `opus segments` prints it.
    is_own = args.format in ("text", "dot") or (is_numbered and not args.output)
    if not is_own and (rules := rule_set_of(model)) is not None:
        label = None if is_numbered else getattr(model, "_reading", {}).get("label")
        source = replace(rules, outcome=rules.outcome or label)
    offered = [name for name, method in _FORMATS.items() if hasattr(source, method)]
    if args.format not in offered:
        hint = "; 'opus fit --learner archetype' makes one tree of it" if hasattr(model, "archetype") else ""
        raise ValueError(f"{args.model} has no --format {args.format}, only {', '.join(offered)}{hint}")
    outputs.check(args)
    options = {name: value for name in ("dialect", "output") if (value := getattr(args, name))}
    if args.target is not None:
        if args.output in (None, "prediction") or source.classes is None:
            raise ValueError("--target names the class of a classifier's --output score or probability")
        outcome = source.outcome or "of the model"
        options["label"] = value_named(args.target, source.classes, "--target", outcome)
    shown = getattr(source, _FORMATS[args.format])(**options)
    if args.plot:
        outputs.save_picture(model, args.plot)
    console.result(shown)
    if args.plot:
        console.say(f"Saved {args.plot}.")
