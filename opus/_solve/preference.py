"""Turns the `objective` argument into what the engine and the choice of pruning rules need."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opus._core import scorers
from opus._core.priced import Priced
from opus._util.checks import check_choice, check_number
from opus.data.targets import Target, class_targets, mean_target
from opus.objective import Objective
from opus.objectives import FBeta, MeanShift, MEstimate

Function = Callable[[float, float, float, float], float]


@dataclass(frozen=True)
class Context:
    n_classes: int = 2
    n_required: int = 0
    noise: float = 0.0  # The rounding error in a numeric target's means.


@dataclass(frozen=True)
class ResolvedObjective:
    name: str
    scorer: Callable[[Context], scorers.Scorer]
    sign: int = 0  # For a numeric target: 1 up, -1 down.
    function: Function | None = None  # A user's objective, which is taken on trust only after a check.
    cost: float = 0.0  # Of a condition. The scorer's values are net of it.

    def check(self, total_pos: float, total_neg: float) -> None:
        if self.function is not None:
            _check_monotone(self.name, self.function, total_pos, total_neg)

    def priced(self, cost: float) -> "ResolvedObjective":
        """Less this much for each condition."""
        if not cost:
            return self
        return replace(self, scorer=lambda context: Priced(self.scorer(context), cost), cost=float(cost))

    def targets(self, y: Any, sought: Any, n_rows: int, weights: np.ndarray | None) -> Sequence[Target]:
        """What this objective would describe in y."""
        if self.sign and sought is not None:
            raise ValueError(f"{self.name} describes a numeric y, so it takes no target, but got {sought!r}")
        if self.sign:
            return [mean_target(y, self.sign, n_rows, weights)]
        targets = class_targets(y, sought, n_rows, weights)
        for target in targets if self.function is not None else ():
            self.check(
                float(target.mass(target.y == target.code)), float(target.mass(target.y != target.code))
            )
        return targets


_PLAIN: dict[str, Callable[[Context], scorers.Scorer]] = {
    "wracc": lambda _: scorers.Wracc(),
    "max_consistent": lambda _: scorers.MaxConsistent(),
    "laplace": lambda context: scorers.Laplace(context.n_classes),
    "precision": lambda _: scorers.Estimate(0),
    "lift": lambda _: scorers.Lift(),
    "binomial": lambda _: scorers.Binomial(),
    "chi_square": lambda _: scorers.ChiSquare(),
    "information_gain": lambda _: scorers.InformationGain(),
}
_PARAMETRIC = {"m_estimate": MEstimate, "f_beta": FBeta, "mean_shift": MeanShift}
NAMES = (*_PLAIN, *_PARAMETRIC)


SUM = ResolvedObjective("sum", lambda _: scorers.Shift(1))


def gain(l2: float) -> ResolvedObjective:
    return ResolvedObjective("gain", lambda _: scorers.Gain(l2))


def check_cost(cost: Any) -> None:
    if not isinstance(cost, str):
        check_number("condition_cost", cost)
    elif cost != "auto":
        raise ValueError(f'condition_cost must be a number or "auto", not {cost!r}')


def resolve(objective: Any) -> ResolvedObjective:
    match objective:
        case str(name):
            check_choice("objective", name, NAMES)
            return ResolvedObjective(name, _PLAIN[name]) if name in _PLAIN else resolve(_PARAMETRIC[name]())
        case MEstimate(m, penalty):
            return ResolvedObjective(
                "m_estimate", lambda context: scorers.Estimate(m, penalty, context.n_required)
            )
        case FBeta(beta):
            return ResolvedObjective("f_beta", lambda _: scorers.FScore(beta))
        case MeanShift(a, direction):
            return ResolvedObjective(
                "mean_shift",
                lambda context: scorers.Shift(a, context.noise),
                sign=1 if direction == "up" else -1,
            )
        case Objective() if hasattr(objective, "value"):  # Python cannot see a method written in Cython.
            return _from_python(type(objective).__name__, objective.value)
        case Objective():
            return ResolvedObjective(
                type(objective).__name__,
                lambda _: scorers.Compiled(objective),
                function=lambda *counts: scorers.compiled_value(objective, *counts),
            )
    if isinstance(objective, type) or not callable(objective):
        raise TypeError(
            "objective must be a name, an instance of opus.Objective or a function of (pos, neg), "
            f"not {objective!r}"
        )
    name = getattr(objective, "__name__", "<lambda>").replace("<lambda>", "custom")
    return _from_python(name, lambda pos, neg, *_: objective(pos, neg))


def _from_python(name: str, function: Function) -> ResolvedObjective:
    def checked(*counts: float) -> float:
        value = float(function(*(int(count) if count.is_integer() else count for count in counts)))
        if math.isnan(value):
            raise ValueError(f"the objective {name} is NaN at pos={counts[0]:g}, neg={counts[1]:g}")
        return value

    return ResolvedObjective(name, lambda _: scorers.Callback(checked), function=checked)


def _samples(total: float) -> list[float]:
    """Every count up to 40; beyond that, pairs of neighbours spread evenly and crowded towards 0."""
    if not total.is_integer():
        return np.linspace(0, total, 41).tolist()
    if total <= 40:
        return np.arange(total + 1).tolist()
    spread = np.floor(np.r_[np.linspace(0, total - 1, 12), np.geomspace(1, total - 1, 10)])
    return np.union1d(spread, spread + 1).tolist()


def _check_monotone(name: str, function: Function, total_pos: float, total_neg: float) -> None:
    """Every bound rests on monotonicity. A grid cannot prove it, but catches most mistakes."""
    positives, negatives = _samples(total_pos), _samples(total_neg)
    values = {}
    for pos, neg in itertools.product(positives, negatives):
        try:
            values[pos, neg] = function(pos, neg, total_pos, total_neg)
        except (ArithmeticError, ValueError):
            if pos > 0:  # The search needs no value for a rule without positives.
                raise
        if pos > 0 and math.isnan(values[pos, neg]):
            raise ValueError(
                f"the objective {name} is NaN at pos={pos:g}, neg={neg:g}; does it define value()?"
            )
    steps = [((a, neg), (b, neg)) for a, b in itertools.pairwise(positives) for neg in negatives]
    steps += [((pos, b), (pos, a)) for a, b in itertools.pairwise(negatives) for pos in positives]
    for worse, better in steps:
        low, high = values.get(worse, -math.inf), values.get(better, math.inf)
        if low > high and not math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-14):
            raise ValueError(
                f"the objective {name} is not monotone: it is {low:g} at pos={worse[0]:g}, "
                f"neg={worse[1]:g} but {high:g} at pos={better[0]:g}, neg={better[1]:g}. It must never fall "
                "with more positives nor rise with more negatives"
            )
