"""The losses, and the best points for given terms."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from opus._boosting.design import Design, softmax_derivatives
from opus._boosting.rows import DistinctRows, Term

FRESH = 5  # steps between two computations of the hessians

# From scores by row, y and weights: the loss, and by row its downhill gradients and its hessians.
Loss = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]


def squared(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    errors = y[:, None] - scores
    gradients = errors * weights[:, None]
    return (errors * gradients).sum() / 2, gradients, weights[:, None]


def logistic(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    signs = 1.0 - 2 * y
    odds = np.exp((signs * scores[:, 0]).clip(-500, 500))  # against the row's own class
    right = 1 / (1 + odds)
    wrong = odds * right * weights
    return -(weights * np.log(right)).sum(), (-signs * wrong)[:, None], (wrong * right)[:, None]


def softmax(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    odds = np.exp(scores.clip(-300, 300, out=scores), out=scores)
    own, gradients = softmax_derivatives(
        odds, y.astype(np.intp, copy=False), weights.astype(float, copy=False)
    )
    return -(weights * np.log(own)).sum(), gradients, odds


def row_losses(loss: Loss, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's part of the loss, at a weight of 1."""
    if loss is squared:
        return (y - scores[:, 0]) ** 2 / 2
    if loss is logistic:
        return np.log1p(np.exp(((1.0 - 2 * y) * scores[:, 0]).clip(-500, 500)))
    return np.log(np.einsum("ij->i", np.exp(scores.clip(-300, 300)))) - scores[np.arange(len(y)), y]


class Fit(NamedTuple):
    terms: list[Term]  # the first is the constant
    points: np.ndarray  # by term and score
    loss: float
    gradients: np.ndarray
    hessians: np.ndarray

    @property
    def size(self) -> int:
        return sum(term.cost for term in self.terms)

    def cost(self, l2: float) -> float:
        return self.loss + (ridge(len(self.terms), l2)[:, None] * self.points**2).sum() / 2


def ridge(n_terms: int, l2: float) -> np.ndarray:
    """The constant has just enough to keep it finite."""
    return np.where(np.arange(n_terms), l2, 1e-6)


def with_ridge(gram: np.ndarray, l2: float) -> np.ndarray:
    diagonal = np.einsum("kii->ki", gram)
    diagonal += ridge(gram.shape[1], l2) + 1e-9 * diagonal[:, :1]  # Rounding must not leave it singular.
    return gram


def refit(
    rows: DistinctRows,
    loss: Loss,
    l2: float,
    terms: list[Term],
    points: np.ndarray,
    tolerance: float,
    free: np.ndarray | None = None,
) -> Fit:
    """Improves the points until a step promises less than `tolerance` of the loss. Only the `free` change."""
    design = rows.design(terms)

    def fit_of(design: Design, y: np.ndarray, weights: np.ndarray, points: np.ndarray) -> Fit:
        return Fit(terms, points, *loss(design.scores(points), y, weights))

    at = partial(fit_of, design, rows.y, rows.weights)
    if loss is squared and tolerance:  # `Selection` has solved it
        return at(points)
    if any(signs := rows.signs(terms)):
        return _bounded(design, at, points, l2, tolerance, np.array(signs)[:, None])
    width = points.shape[1]  # Only many classes take enough steps to repay merging rows.
    if width == 1 or len(terms) + width.bit_length() > 53 or any(term.slope for term in terms):
        return _descend(design, at, points, l2, tolerance, free)
    merged = _merged(design, len(terms), rows, width)
    return at(_descend(merged[0], partial(fit_of, *merged), points, l2, tolerance, free).points)


def _bounded(
    design: Design,
    at: Callable[[np.ndarray], Fit],
    points: np.ndarray,
    l2: float,
    tolerance: float,
    signs: np.ndarray,
) -> Fit:
    """Lawson and Hanson's active set. The `points` have their `signs` or are 0, at every step."""
    points = np.where(signs * points < 0, 0.0, points)
    free = (signs == 0) | (points != 0)
    for _ in range(3 * len(points)):
        fit = _descend(design, at, points, l2, tolerance, free)
        if (wrong := signs * fit.points < 0).any():
            room = np.divide(points, points - fit.points, out=np.full(points.shape, np.inf), where=wrong)
            points = points + room.min() * (fit.points - points)
            free &= (room > room.min()) & (signs * points >= 0)
            points = points * free
            continue
        points, pull = fit.points, signs * design.sums(fit.gradients) * ~free
        if pull.max() <= 1e-7 * fit.hessians.sum():
            return fit
        free[pull.argmax()] = True
    return at(points)


def _merged(
    design: Design, n_terms: int, rows: DistinctRows, n_classes: int
) -> tuple[Design, np.ndarray, np.ndarray]:
    """The design, classes and weights, with one row for all that share their class and their terms."""
    patterns = design.scores(2.0 ** np.arange(n_terms)[:, None])[:, 0].astype(np.int64)  # exact in 53 bits
    keys, places = np.unique(patterns * n_classes + rows.y, return_inverse=True)
    patterns, y = np.divmod(keys, n_classes)
    bits = np.zeros((n_terms, (len(keys) + 63) // 64 * 64), bool)
    bits[:, : len(keys)] = patterns & (1 << np.arange(n_terms, dtype=np.int64))[:, None]
    covers = np.packbits(bits, axis=1, bitorder="little").view("<u8").astype(np.uint64, copy=False)
    return (
        Design(covers, np.full((n_terms, 3), -1.0), np.empty((0, len(keys)))),
        y,
        np.bincount(places, rows.weights),
    )


def _descend(
    design: Design,
    at: Callable[[np.ndarray], Fit],
    points: np.ndarray,
    l2: float,
    tolerance: float,
    free: np.ndarray | None,
) -> Fit:
    """L-BFGS, starting from each score's own hessian; that between two classes would cost too much."""
    fit, penalty = at(points), ridge(len(points), l2)[:, None]
    inverse = _inverse(design, fit, l2, free)
    downhill = design.sums(fit.gradients) - penalty * points
    history: list[tuple[np.ndarray, np.ndarray, float]] = []
    for n_steps in range(100):
        if n_steps and n_steps % FRESH == 0:
            inverse = _inverse(design, fit, l2, free)
        step = _direction(downhill, inverse, history)
        if (promise := (step * downhill).sum()) <= max(tolerance, 1e-11) * fit.cost(l2):
            break
        length = min(1.0, 4 / np.abs(step).max())
        while (trial := at(fit.points + length * step)).cost(l2) > fit.cost(l2) - 1e-3 * length * promise:
            if (length := length / 3) < 1e-6:
                return fit
        fit, before, downhill = trial, downhill, design.sums(trial.gradients) - penalty * trial.points
        history.append(
            (length * step, before - downhill, max((length * step * (before - downhill)).sum(), 1e-300))
        )
    return fit


def _inverse(design: Design, fit: Fit, l2: float, free: np.ndarray | None) -> np.ndarray:
    gram = with_ridge(design.gram(fit.hessians), l2)
    if free is None:
        return np.linalg.inv(gram)
    both = free.T[:, :, None] & free.T[:, None, :]
    return np.linalg.inv(np.where(both, gram, np.eye(len(free)))) * both


def _direction(
    downhill: np.ndarray, inverse: np.ndarray, history: list[tuple[np.ndarray, np.ndarray, float]]
) -> np.ndarray:
    shares = []
    for step, change, curvature in reversed(history):
        shares.append((step * downhill).sum() / curvature)
        downhill = downhill - shares[-1] * change
    direction = np.einsum("kij,jk->ik", inverse, downhill, order="C")
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += step * (share - (change * direction).sum() / curvature)
    return direction


def thinned(rows: DistinctRows, loss: Loss, l2: float, fit: Fit, most: int) -> Fit:
    """Leaves each term points for `most` classes. The least useful go a few at a time, between refits."""
    free, left = np.ones(fit.points.shape, bool), fit.points.shape[1]
    while left > most:
        left = max(most, left * 3 // 4)
        variances = np.einsum("kii->ik", _inverse(rows.design(fit.terms), fit, l2, free))
        worth = np.divide(fit.points**2, variances, out=np.full(free.shape, -1.0), where=free)
        np.put_along_axis(free[1:], np.argsort(-worth[1:], kind="stable")[:, left:], False, axis=1)
        fit = refit(rows, loss, l2, fit.terms, fit.points * free, 1e-4 if left > most else 0, free)
    return fit
