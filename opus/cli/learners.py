"""The estimators behind --learner, for `fit` and `evaluate`."""

import argparse
import ast
import json
import pkgutil
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import opus
from opus._inference.groups import find_groups
from opus.cli.arguments import ABSENT, flag, given, number, or_none, size, value_named, whole
from opus.cli.console import Console
from opus.data.frames import as_frame
from opus.data.labels import check_weights, encode_labels, numeric_target
from opus.data.values import plain_value

if TYPE_CHECKING:
    from opus.cli.dataset import Dataset

_SHARED = ("max_bins", "class_weight")
_GROWTH = ("n_descents", "shrinkage", "time_limit", "memory_limit")
_SCORECARD = ("max_conditions", "max_length", "slopes", "points", "monotonic_cst", "initial_rules")
_TREES = ("multitree:MultiTreeClassifier", "multitree:MultiTreeRegressor")


class _Kind(NamedTuple):
    classifier: str  # module:class, imported when chosen
    regressor: str | None
    flags: tuple[str, ...]  # those that only some learners take


_LEARNERS = {
    "cover": _Kind("opus:CoverClassifier", None, ("max_rules", "max_conditions", "max_length", "target")),
    "boost": _Kind("opus:RuleBoostClassifier", "opus:RuleBoostRegressor", _SCORECARD),
    "alerts": _Kind(
        "opus:AlertClassifier", None, ("budget", "amount", "max_conditions", "max_length", "target")
    ),
    "multitree": _Kind(*_TREES, _GROWTH),
    "archetype": _Kind(*_TREES, (*_GROWTH, "max_leaves")),
}


PARAMETERS = {*_SHARED, *(name for kind in _LEARNERS.values() for name in kind.flags)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the learner", argument_default=ABSENT).add_argument
    add(
        "--learner",
        "--model",
        choices=tuple(_LEARNERS),
        default=None,
        help="boost: a scorecard of rules (the default); cover: a short list of rules (the default with "
        "a flag that only it takes); alerts: rules that catch the most within --budget; "
        "multitree: a tree ensemble; archetype: one tree that imitates it",
    )
    add(
        "--groups",
        default=None,
        metavar="COLUMN",
        help="the customer, patient or the like of each row, or none (default: noticed in the table)",
    )
    add("--published", action="store_true", default=False, help="the method as its paper gives it")
    add("--max-rules", type=whole(1), metavar="N", help="cover: the most rules")
    add("--max-conditions", type=whole(1), metavar="N", help="cover, boost, alerts: the most in all rules")
    add("--max-length", type=or_none(whole(1)), metavar="N", help="likewise: the most in one rule")
    add("--target", metavar="CLASS", help="cover, alerts: the one class to describe, such as a rare one")
    add("--budget", type=float, metavar="SHARE", help="alerts: the share of the rows to flag (default: 0.02)")
    add("--amount", metavar="COLUMN", help="alerts: catch the most of this column, not the most cases")
    add(
        "--points",
        type=float,
        nargs=3,
        metavar=("SCORE", "ODDS", "DOUBLING"),
        help="boost: whole points, such as 600 at odds of 50 to 1, and 20 more for each doubling",
    )
    add(
        "--monotonic-cst",
        action="append",
        type=_constraint,
        metavar="COLUMN=SIGN",
        help="boost: with 1 the prediction never falls as the column grows, and with -1 it never rises",
    )
    add(
        "--initial-rules", action="append", metavar="RULE", help="boost: a rule of your own; give it for each"
    )
    add("--slopes", action="store_true", help="boost: also let points grow with a numeric column")
    add("--shrinkage", type=number, metavar="ROWS", help="multitree, archetype: pull leaves to their parents")
    add("--n-descents", type=or_none(whole(1)), metavar="N", help="multitree, archetype: the ensemble's size")
    add("--time-limit", type=or_none(number), metavar="SECONDS", help="multitree, archetype: stop growing")
    add("--memory-limit", type=or_none(size), metavar="SIZE", help="multitree, archetype: such as 2G")
    add("--max-leaves", type=or_none(whole(1)), metavar="N", help="archetype: the most leaves")
    add("--max-bins", type=or_none(whole(1)), metavar="N", help="cuts per numeric column, or none for all")
    add("--class-weight", choices=("balanced",), help="let every class count the same")
    add(
        "--random-state", type=whole(0), default=0, metavar="SEED", help="for descents and folds (default: 0)"
    )
    add(
        "--set",
        action="append",
        type=_setting,
        default=[],
        metavar="NAME=VALUE",
        help="any other parameter of the Python estimator, such as condition_cost=0.5",
    )


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.replace("-", "_")
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return name, parse({"none": "null", "true": "true", "false": "false"}.get(value.lower(), value))
    return name, value


def _constraint(text: str) -> tuple[str, int]:
    column, _, sign = text.rpartition("=")
    if not column or sign not in ("1", "+1", "-1"):
        raise argparse.ArgumentTypeError(f"expected COLUMN=1 or COLUMN=-1, not {text!r}")
    return column, int(sign)


@dataclass(frozen=True)
class Learner:
    """An unfitted estimator and, for an archetype, the arguments with which to extract it."""

    name: str
    estimator: Any
    extraction: dict[str, Any] | None
    amount: str | None = None  # for alerts, a column of X

    def fit(
        self, X: Any, y: Any, weights: Any, groups: Any, *, n_jobs: int = 1, progress: bool | None = False
    ) -> Any:
        from sklearn.base import clone

        model = clone(self.estimator)
        threads = "n_jobs" in model.get_params()
        model.set_params(progress=progress, **{"n_jobs": n_jobs} if threads else {})
        amount = {} if self.amount is None else {"amount": self.amount}
        model.fit(X, y, sample_weight=weights, groups=groups, **amount)
        # A saved model should not remember the workers of the run that made it.
        model.set_params(progress=None, **{"n_jobs": 1} if threads else {})
        return model if self.extraction is None else model.archetype(X, **self.extraction)


def choose(args: argparse.Namespace, data: "Dataset", console: Console) -> Learner:
    if "target" in args and not data.is_quantity:
        _class_named(args.target, data, "--target")  # a mistake need not wait for scikit-learn to load
    usual = "cover" if not data.is_quantity and _asks_for_cover(args) else "boost"
    name = args.learner or ("alerts" if given(args, ["budget", "amount"]) else usual)
    chosen = _LEARNERS[name]
    path = chosen.regressor if data.is_quantity else chosen.classifier
    for_classes = [
        *map(flag, given(args, ["class_weight", "target", "points"])),
        *(["--published"] if args.published else []),
    ]
    if path is None or (data.is_quantity and for_classes):
        raise ValueError(
            f"the label {data.y.name!r} holds {data.y.nunique():,} different numbers, so it is a "
            f"measurement, but {[*for_classes, name][0]} is for predicting classes; "
            f"{'drop that flag' if path else 'use --learner boost'}, or name the label in --categorical"
        )
    for other, entry in _LEARNERS.items():
        if strays := [each for each in given(args, entry.flags) if each not in chosen.flags]:
            raise ValueError(f"{flag(strays[0])} goes with --learner {other}, not {name}")
    kind = pkgutil.resolve_name(path)
    if args.published and not hasattr(kind, "as_published"):
        raise ValueError(f"--published is for the learners that follow a paper, and {name} does not")
    if args.published and "n_descents" in args:
        raise ValueError("the published multi-tree makes openings, not descents; use --set n_openings=N")
    parameters: dict[str, Any] = given(args, _SHARED + chosen.flags) | {
        "categorical": data.categorical or None
    }
    extraction = {**given(args, ["max_leaves"]), "random_state": args.random_state}
    parameters.pop("max_leaves", None)
    amount = _amount_column(parameters.pop("amount"), data) if "amount" in args else None
    for key, convert in ("monotonic_cst", dict), ("points", tuple):
        if key in parameters:
            parameters[key] = convert(parameters[key])
    estimator = kind.as_published() if args.published else kind()
    known = sorted(estimator.get_params())
    if "random_state" in known:
        parameters["random_state"] = args.random_state
    if "class_weight" in args and "class_weight" not in known:
        raise ValueError(f"--class-weight does not go with --learner {name}")
    for key, _ in args.set:
        if key not in known:
            raise ValueError(f"--set: {name} has no parameter {key!r}; it has {', '.join(map(repr, known))}")
    parameters |= dict(args.set)
    if parameters.get("target") is not None:
        parameters["target"] = _class_named(parameters["target"], data, "--target")
        if name == "cover" and not (args.learner or args.published or "class_weight" in parameters):
            parameters["class_weight"] = "balanced"
            console.note("every class counts the same here; with --learner cover, every row does")
    if isinstance(weights := parameters.get("class_weight"), dict):
        parameters["class_weight"] = {
            _class_named(key, data, "class_weight"): w for key, w in weights.items()
        }
    estimator.set_params(**parameters)
    return Learner(name, estimator, extraction if name == "archetype" else None, amount)


def _amount_column(typed: str, data: "Dataset") -> str:
    from opus.cli.dataset import one_column

    name = one_column(list(data.whole.columns), typed, "--amount")
    if name not in data.X.columns:
        raise ValueError(f"--amount cannot be the label, the weights or an excluded column, as {name!r} is")
    return name


def _asks_for_cover(args: argparse.Namespace) -> bool:
    """Whether a flag or a setting is one that Cover takes and the sum of rules does not."""
    own = opus.CoverClassifier().get_params().keys() - opus.RuleBoostClassifier().get_params().keys()
    names = {*given(args, _LEARNERS["cover"].flags), *dict(args.set)}
    return args.published or getattr(args, "max_length", 0) is None or not own.isdisjoint(names)


def _class_named(typed: Any, data: "Dataset", option: str) -> Any:
    classes = [plain_value(label) for label in data.y.unique()]
    found = value_named(str(typed), classes, option, data.y.name)
    return plain_value(labels(data).unique()[classes.index(found)])


def groups(args: argparse.Namespace, data: "Dataset", console: Console) -> tuple[Any, Any]:
    """The columns to learn from, and each row's group, or False if the rows are independent."""
    from opus.cli.dataset import group_column

    names, features = list(data.whole.columns), list(data.X.columns)
    named = group_column(names, args.groups)
    if named == data.y.name:
        raise ValueError(f"--groups takes one column other than the label, not {args.groups!r}")
    y = numeric_target(data.y) if data.is_quantity else encode_labels(data.y)[1]
    weights = check_weights(data.weights, len(y))
    unused = [position for position, name in enumerate(names) if name not in features]
    counted = None if weights is None else weights > 0
    found = find_groups(as_frame(data.whole), y, named, exclude=unused, counted=counted)
    if found is None:
        return data.X, False
    if found.note:
        console.note(found.note)
    return data.X[[name for name in features if name != found.column]], found.ids


def labels(data: "Dataset") -> Any:
    """scikit-learn takes fractions for measurements, so classes that are fractions are passed as text."""
    has_fractions = any(isinstance(label, float) and not label.is_integer() for label in data.y.unique())
    return data.y.astype(str) if has_fractions and not data.is_quantity else data.y
