"""What a search describes. Each kind says how its rows enter the engine, and what to report of a cover."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from opus.data.labels import encode_labels, numeric_target
from opus.data.values import listing, plain_value
from opus.data.weights import exact_sum

# Objectives multiply up to four sums of weights, which must neither overflow nor vanish.
SMALLEST_TOTAL, LARGEST_TOTAL = 1e-70, 1e70


class TargetRows(NamedTuple):
    """Without `positive`, a row is positive if its weight is. Without weights, rows are counted."""

    positive: np.ndarray | None
    weights: np.ndarray | None
    sizes: np.ndarray | None = None
    both_signs: bool = False  # Whether a rule with a large negative sum is as welcome.
    noise: float = 0.0  # The rounding error in a sum of the weights, per unit of size.


@dataclass(frozen=True, eq=False)
class Target:
    y: np.ndarray
    weights: np.ndarray | None = None
    label: Any = None
    n_classes: int = 2
    classes: tuple[Any, ...] = field(default=(), kw_only=True)  # All that occur.
    columns: ClassVar[tuple[str, ...]] = ()  # The figures that a table of rules shows.

    def rows(self) -> TargetRows:
        raise NotImplementedError

    def figures(self, covered: np.ndarray) -> dict[str, Any]:
        """The fields of a Rule with this cover."""
        raise NotImplementedError

    def shuffled(self, order: np.ndarray) -> Self:
        return replace(self, y=self.y[order], weights=None if self.weights is None else self.weights[order])

    def mass(self, rows: np.ndarray) -> float:
        return int(np.count_nonzero(rows)) if self.weights is None else float((self.weights * rows).sum())

    def effective_size(self, covered: np.ndarray) -> float | None:
        if self.weights is None:
            return None
        if not (weights := self.weights[covered]).any():
            return 0.0
        scaled = weights / weights.max()
        return float(scaled.sum() ** 2 / (scaled @ scaled))


@dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    """The rows whose `y` is `code`, against the rest."""

    code: int = 1
    columns = ("pos", "neg", "coverage", "precision", "95% CI", "recall", "lift")

    def rows(self) -> TargetRows:
        return TargetRows(self.y == self.code, self.weights)

    def figures(self, covered: np.ndarray) -> dict[str, Any]:
        positive = self.y == self.code
        masses = map(self.mass, (covered & positive, covered & ~positive, positive, ~positive))
        figures = dict(zip(("pos", "neg", "total_pos", "total_neg"), masses, strict=True))
        return {**figures, "effective_size": self.effective_size(covered)}


@dataclass(frozen=True, eq=False)
class MeanTarget(Target):
    """A numeric `y`. Rows beyond its mean on the side of `sign` are positives, weighted by their distance."""

    sign: int = 1
    columns = ("size", "coverage", "mean", "95% CI")

    def rows(self) -> TargetRows:
        sizes = np.ones(len(self.y)) if self.weights is None else self.weights
        total = len(sizes) if self.weights is None else exact_sum(sizes)
        counted = self.y[sizes > 0]
        mean = min(max(exact_sum(self.y * sizes) / total, counted.min()), counted.max())
        deviations = self.sign * (self.y - mean) * sizes
        noise = 2.0**-51 * (abs(mean) + len(sizes) / total * np.abs(deviations).sum())
        return TargetRows(None, deviations, sizes, noise=noise)

    def figures(self, covered: np.ndarray) -> dict[str, Any]:
        values, weights = self.y[covered], None if self.weights is None else self.weights[covered]
        mean = _mean(values, weights)
        return {
            "pos": self.mass(covered),
            "neg": 0,
            "total_pos": self.mass(np.ones(len(self.y), bool)),
            "total_neg": 0,
            "mean": mean,
            "std": math.sqrt(_mean((values - mean) ** 2, weights)),
            "overall_mean": _mean(self.y, self.weights),
            "effective_size": self.effective_size(covered),
        }


@dataclass(frozen=True, eq=False)
class GradientTarget(Target):
    """A loss's gradients as `y`, and its hessians as `weights`."""

    both_signs: bool = True

    def rows(self) -> TargetRows:
        return TargetRows(
            None, self.y, np.ones(len(self.y)) if self.weights is None else self.weights, self.both_signs
        )


def _mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    total, size = (
        (values.sum(), len(values)) if weights is None else ((weights * values).sum(), weights.sum())
    )
    return float(total / size) if size else math.nan


def mean_target(y: Any, sign: int, n_rows: int, weights: np.ndarray | None) -> MeanTarget:
    values = numeric_target(y)
    _check(values, n_rows, weights)
    if (largest := np.abs(values).max()) > LARGEST_TOTAL or 0 < largest < SMALLEST_TOTAL:
        raise ValueError(f"y reaches {largest:g}; rescale it to within 1e-70 and 1e70")
    return MeanTarget(values, weights, sign=sign)


def class_targets(y: Any, sought: Any, n_rows: int, weights: np.ndarray | None) -> list[ClassTarget]:
    """`sought` is a label, a list of them, or None for True."""
    classes, codes = encode_labels(y)
    _check(codes, n_rows, weights)
    labels, totals = classes.tolist(), np.bincount(codes, weights)
    occurring = {label: code for code, label in enumerate(labels) if totals[code] > 0}
    known = listing(list(occurring))
    if sought is None and not occurring.keys() <= {0, 1}:
        raise ValueError(
            f"name the class sought in target, among {known}; "
            'or, if y is a quantity, use objective="mean_shift"'
        )
    sought = [True] if sought is None else [sought] if np.ndim(sought) == 0 else list(sought)
    if not sought:
        raise ValueError(f"target is empty; the classes are {known}")
    if classes.dtype == object:  # An interval or a period may be named by its text.
        by_text = {key: label for label in occurring for key in (str(label), plain_value(label))}
        sought = [label if label in occurring else by_text.get(label, label) for label in sought]
    for label in sought:
        if label not in occurring:
            raise ValueError(f"the target {label!r} does not occur; the classes are {known}")
    codes = codes.astype(np.min_scalar_type(len(classes)))
    plain = tuple(map(plain_value, occurring))
    wanted = dict.fromkeys(occurring[label] for label in sought)
    return [ClassTarget(codes, weights, labels[code], len(occurring), code, classes=plain) for code in wanted]


def _check(values: np.ndarray, n_rows: int, weights: np.ndarray | None) -> None:
    if weights is not None and not SMALLEST_TOTAL <= weights.sum() <= LARGEST_TOTAL:
        raise ValueError(f"sample_weight sums to {weights.sum():g}; rescale it to within 1e-70 and 1e70")
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(values):,}")
