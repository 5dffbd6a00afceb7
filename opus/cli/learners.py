"""The classifiers behind --learner, for `fit` and `evaluate`."""

import argparse
import json
import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from opus.cli.arguments import ABSENT, flag, given, number, or_none, size, whole

if TYPE_CHECKING:
    from opus.cli.dataset import Dataset

_SHARED = ("max_bins", "class_weight")
_GROWTH = ("n_descents", "time_limit", "memory_limit")


class _Kind(NamedTuple):
    classifier: str  # module:class, imported when chosen
    flags: tuple[str, ...]  # those that only some learners take


_LEARNERS = {
    "cover": _Kind("opus:CoverClassifier", ("max_rules", "max_conditions", "max_length")),
    "multitree": _Kind("multitree:MultiTreeClassifier", _GROWTH),
    "archetype": _Kind("multitree:MultiTreeClassifier", (*_GROWTH, "max_leaves")),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the learner", argument_default=ABSENT).add_argument
    add(
        "--learner",
        choices=tuple(_LEARNERS),
        default="cover",
        help="a short rule list (default), a more accurate tree ensemble, or one small tree that imitates it",
    )
    add("--published", action="store_true", default=False, help="the method as its paper gives it")
    add("--max-rules", type=whole(1), metavar="N", help="cover: the most rules")
    add("--max-conditions", type=whole(1), metavar="N", help="cover: the most conditions in all")
    add("--max-length", type=or_none(whole(1)), metavar="N", help="cover: the most in one rule, or none")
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
        help="any other parameter of the Python classifier, such as condition_cost=0.5",
    )


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    try:
        parsed = json.loads({"none": "null", "true": "true", "false": "false"}.get(value.lower(), value))
    except (ValueError, RecursionError):
        parsed = value
    return name.replace("-", "_"), parsed


@dataclass(frozen=True)
class Learner:
    """An unfitted classifier and, for an archetype, the arguments with which to extract it."""

    classifier: Any
    extraction: dict[str, Any] | None

    def fit(self, X: Any, y: Any, weights: Any, *, n_jobs: int = 1, progress: bool | None = False) -> Any:
        from sklearn.base import clone

        model = clone(self.classifier).set_params(n_jobs=n_jobs, progress=progress)
        # A saved model should not remember the workers of the run that made it.
        model.fit(X, y, sample_weight=weights).set_params(n_jobs=1, progress=None)
        return model if self.extraction is None else model.archetype(X, **self.extraction)


def choose(args: argparse.Namespace, data: "Dataset") -> Learner:
    if data.is_quantity:
        raise ValueError(
            f"the label {data.y.name!r} holds {data.y.nunique():,} different numbers, and the learners "
            "predict classes; choose another with --label, name it in --categorical, or use opus search"
        )
    chosen = _LEARNERS[args.learner]
    for other, entry in _LEARNERS.items():
        if strays := [name for name in given(args, entry.flags) if name not in chosen.flags]:
            raise ValueError(f"{flag(strays[0])} goes with --learner {other}, not {args.learner}")
    if args.published and "n_descents" in args:
        raise ValueError("the published multi-tree makes openings, not descents; use --set n_openings=N")
    parameters = given(args, _SHARED + chosen.flags) | {"categorical": data.categorical or None}
    extraction = {**given(args, ["max_leaves"]), "random_state": args.random_state}
    parameters.pop("max_leaves", None)
    kind = pkgutil.resolve_name(chosen.classifier)
    classifier = kind.as_published() if args.published else kind()
    known = sorted(classifier.get_params())
    if "random_state" in known:
        parameters["random_state"] = args.random_state
    for name, _ in args.set:
        if name not in known:
            raise ValueError(
                f"--set: {args.learner} has no parameter {name!r}; it has {', '.join(map(repr, known))}"
            )
    classifier.set_params(**parameters | dict(args.set))
    return Learner(classifier, extraction if args.learner == "archetype" else None)


def labels(data: "Dataset") -> Any:
    """The classes. scikit-learn takes fractions for measurements, so those are passed as text."""
    has_fractions = any(isinstance(label, float) and not label.is_integer() for label in data.y.unique())
    return data.y.astype(str) if has_fractions else data.y
