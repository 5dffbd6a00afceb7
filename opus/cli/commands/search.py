"""Find the best rules for a class, or for a shift in a numeric label's mean, and say what was proved.

examples:
  opus search customers.csv
  opus search customers.csv --label churned --target yes --max-length 3 --exclude id
  opus search tumours.csv --target malignant --objective max_consistent --max-length none
"""

import argparse
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import opus
from opus._solve.preference import NAMES
from opus._util.text import counted
from opus.cli import arguments, outputs, workers
from opus.cli.arguments import ABSENT, flag, given, number, or_none, size, whole
from opus.cli.console import INTERRUPTED, Console
from opus.data.labels import check_weights, encode_labels
from opus.data.values import plain_value
from opus.result import SearchResult, verdict

if TYPE_CHECKING:
    from opus.cli.dataset import Dataset

SUMMARY = "find the best rules in a table"
USAGE = "FILE [--label COLUMN] [--target VALUE] [flags]"

TOP_K = 10
MAX_OVERLAP = 0.5
TIME_LIMIT = 5

# For the objectives that take parameters: the class, and its argument for each flag.
_PARAMETERS = {
    "m_estimate": ("MEstimate", {"m": "m", "length_penalty": "length_penalty"}),
    "f_beta": ("FBeta", {"beta": "beta"}),
    "mean_shift": ("MeanShift", {"a": "a", "shift": "direction"}),
}
_PASSED_ON = (
    *("conditions", "max_bins", "max_length", "min_support", "require", "top_k", "keep", "max_overlap"),
    *("ties", "permutations", "random_state", "strategy", "pruning", "time_limit", "max_states"),
    *("memory_limit", "condition_cost"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_columns(parser)
    _add_question(parser)
    _add_answer(parser)
    outputs.add_arguments(parser, "rules")
    _add_effort(parser)
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def _add_question(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to look for", argument_default=ABSENT).add_argument
    add("--target", action="append", metavar="VALUE", help="a class sought (default: every class)")
    add(
        "--objective",
        choices=NAMES,
        metavar="NAME",
        help=f"{', '.join(NAMES)} (default: wracc, or mean_shift for a label with many numbers)",
    )
    add("--m", type=number, metavar="X", help="m_estimate: the weight of the prior, in rows")
    add("--length-penalty", type=number, metavar="X", help="m_estimate: the cost of each condition")
    add("--beta", type=number, metavar="X", help="f_beta: how much more recall counts than precision")
    add("--a", type=number, metavar="X", help="mean_shift: the power of a rule's size, from 0 to 1")
    add("--shift", choices=("up", "down"), help="mean_shift: seek high or low means (default: up)")
    add(
        "--condition-cost",
        type=lambda text: text if text == "auto" else number(text),
        metavar="X",
        help="taken off the objective for each condition, or auto for what noise would gain (default: 0)",
    )
    add = parser.add_argument_group("which rules are allowed", argument_default=ABSENT).add_argument
    add(
        "--max-length", type=or_none(whole(1)), metavar="N", help="conditions in a rule, or none (default: 4)"
    )
    add(
        "--conditions",
        choices=("all", "equal", "not_equal", "sets"),
        help="on categories: A = v, A != v, both (all, the default), or those and A in {u, v} (sets)",
    )
    add(
        "--max-bins",
        type=or_none(whole(1)),
        metavar="N",
        help="cuts per numeric column, or none for all (default: 32, then each threshold moves to its best)",
    )
    add("--min-support", type=number, metavar="N", help="the fewest rows to cover, or a share such as 0.05")
    add("--require", action="append", metavar="CONDITION", help="a condition in every rule: 'age > 30'")
    add(
        "--directions",
        action="append",
        type=_direction,
        metavar="CUT",
        help="cut a column one way only: 'age>' or 'age<='",
    )


def _add_answer(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to report", argument_default=ABSENT).add_argument
    add(
        "--top-k",
        type=whole(1),
        metavar="N",
        help=f"rules for each class (default: {TOP_K}, shared among the classes; "
        "1 with max_consistent, best_first, --ties or no length limit)",
    )
    add(
        "--max-overlap",
        type=or_none(number),
        metavar="X",
        help=f"the most Jaccard overlap with a better rule, or none "
        f"(default: {MAX_OVERLAP}; none with --keep)",
    )
    add(
        "--keep",
        choices=("productive", "distinct", "all"),
        help="rules better than their generalisations (default), one per set of rows, or all",
    )
    add("--ties", action="store_true", help="every rule that ties with the best")
    add("--permutations", type=whole(0), metavar="N", help="p-values from N searches on shuffled labels")
    add("--random-state", type=whole(0), metavar="SEED", help="for the shuffles (default: 0)")


def _add_effort(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to search", argument_default=ABSENT).add_argument
    add("--time-limit", type=or_none(number), metavar="SECONDS", help=f"or none (default: {TIME_LIMIT})")
    add("--max-states", type=or_none(whole(1)), metavar="N", help="stop after examining N states")
    add("--memory-limit", type=or_none(size), metavar="SIZE", help="such as 2G (default: a safe share)")
    add(
        "--strategy",
        choices=("auto", "best_first", "depth_first"),
        help="best_first is Webb's OPUS-o as published (default: auto)",
    )
    add(
        "--pruning",
        type=lambda text: [] if text == "none" else text.split(","),
        metavar="NAMES",
        help="among optimistic, negative_neutral, relative_cover, required, positive_neutral; "
        "or none (default: all that are sound)",
    )


def _direction(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)\s*(<=|>)\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected a column and > or <=, such as 'age>', not {text!r}")
    return match[1], match[2]


def run(args: argparse.Namespace, console: Console) -> int:
    from opus.cli import dataset, predictor

    outputs.check(args, args.output)
    data = dataset.load(args, console)
    objective = _objective_name(args, data, console)
    targets = _targets(args, data, objective)
    options = {
        **_defaults(args, objective, len(targets) or 1),
        **given(args, _PASSED_ON),
        "target": targets or None,
    }
    if "directions" in args:
        options["directions"] = dict(args.directions)
    options |= {"objective": _objective(args, objective), "categorical": data.categorical}
    status = 0
    with workers.workers(args, console) as n_jobs:
        try:
            result = opus.search(
                data.X, data.y, sample_weight=data.weights, n_jobs=n_jobs, progress=args.progress, **options
            )
        except KeyboardInterrupt as interrupt:
            if getattr(interrupt, "result", None) is None:
                raise
            result, status = vars(interrupt)["result"], INTERRUPTED
    if args.format != "table":
        console.say(verdict(result))
        for note in result.notes:
            console.note(note)
    console.result(outputs.formatted(result, args))
    for note in _advice(result, args, options):
        console.note(note)
    if args.plot:
        outputs.save_picture(result, args.plot)
    if args.output:
        predictor.save(result, data.reading, args.output)
        console.say(f"Saved {args.output}.")
    return status


def _defaults(args: argparse.Namespace, objective: str, n_targets: int) -> dict[str, Any]:
    """Several different findings, unless the flags ask for the kind of search that seeks one best rule."""
    seeks_one = (
        objective == "max_consistent"
        or getattr(args, "max_length", 0) is None
        or getattr(args, "strategy", "") == "best_first"
        or "ties" in args
    )
    top_k = getattr(args, "top_k", 1 if seeks_one else max(TOP_K // n_targets, 1))
    max_overlap = MAX_OVERLAP if top_k > 1 and "keep" not in args else None
    return {"top_k": top_k, "max_overlap": max_overlap, "time_limit": TIME_LIMIT}


def _objective_name(args: argparse.Namespace, data: "Dataset", console: Console) -> str:
    """As given, as a parameter's flag implies, or as suits the label."""
    implied = [name for name, (_, flags) in _PARAMETERS.items() if given(args, flags)]
    seeks_mean = data.is_quantity and "target" not in args
    name = getattr(args, "objective", implied[0] if implied else "mean_shift" if seeks_mean else "wracc")
    for other in implied:
        if other != name:
            stray = next(iter(given(args, _PARAMETERS[other][1])))
            raise ValueError(f"{flag(stray)} goes with --objective {other}, not {name}")
    label = data.y.name
    if seeks_mean and name != "mean_shift":
        raise ValueError(
            f"--objective {name} needs classes, but the label {label!r} holds {data.y.nunique():,} different "
            "numbers; use --objective mean_shift, give a --target, or name the label in --categorical"
        )
    if seeks_mean and "objective" not in args and not implied:
        console.note(
            f"the label holds {data.y.nunique():,} different numbers, so rules seek a high mean "
            "(--shift down: a low one); to treat the numbers as classes, name the label in --categorical"
        )
    return name


def _objective(args: argparse.Namespace, name: str) -> Any:
    class_name, flags = _PARAMETERS.get(name, ("", {}))
    parameters = {flags[key]: value for key, value in given(args, flags).items()}
    return getattr(opus, class_name)(**parameters) if parameters else name


def _targets(args: argparse.Namespace, data: "Dataset", objective: str) -> list[Any]:
    """The classes sought: those given, or all that have weight. Mean shift seeks none."""
    from opus.readers.grid import kind_of

    if objective == "mean_shift":
        if "target" in args:
            raise ValueError("--target names a class, but --objective mean_shift is for a numeric label")
        if kind_of(data.y) == "text":
            raise ValueError(f"--objective mean_shift needs a numeric label, but {data.y.name!r} holds text")
        return []
    weights = check_weights(data.weights, len(data.y))
    classes, _ = encode_labels(data.y if weights is None else data.y[weights > 0])
    if "target" not in args:
        return list(map(plain_value, classes))
    named = (arguments.value_named(text, classes, "--target", data.y.name) for text in args.target)
    return list(dict.fromkeys(named))


def _advice(result: SearchResult, args: argparse.Namespace, options: dict[str, Any]) -> Iterator[str]:
    """What the defaults did to the answer, and the flags that change it."""
    n_classes, top_k = len(options["target"] or ()), options["top_k"]
    if n_classes > 1 and result.rules and not given(args, ["target", "ties"]):
        yield f"up to {counted(top_k, 'rule')} for each of {n_classes} classes (--top-k, --target)"
    if options["max_overlap"] and "max_overlap" not in args and len(result.rules) > max(n_classes, 1):
        yield f"rules{' of one class' * (n_classes > 1)} overlap by at most {MAX_OVERLAP:.0%} (--max-overlap)"
    if result.stop_reason == "time_limit" and "time_limit" not in args:
        yield (
            f"the default time limit is {TIME_LIMIT} s; for a full proof, raise --time-limit "
            "(none: no limit), or narrow the search with --target, --max-length or --top-k"
        )
