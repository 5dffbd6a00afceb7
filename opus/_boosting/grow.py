"""Grows a sum of rules in rounds. Each proposes terms, chooses among old and new, and refits the weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from opus._boosting.fitting import Fit, Loss, refit, squared, thinned, with_ridge
from opus._boosting.moves import Selection
from opus._boosting.proposals import Edits, Searches
from opus._boosting.rows import Rows, Term
from opus._util.progress import count_bar

P = dict(step=0.25, least=4, polish=3, price=2.0, tol=1e-3, over=0.25, pw=0.5, gap=3, a=2, b=0.8, ca=2, cb=0.05, pmin=1)
AUTO_MOST = 100
FOLDS = 5
ENOUGH_ROWS = 2000  # to validate on; smaller tables take more folds
PATIENCE = 3


@dataclass(frozen=True)
class Settings:
    loss: Loss
    width: int  # the number of scores
    l2: float | str
    max_length: int
    max_states: int | str | None


class Growth:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self._rows, self._loss, self._l2 = rows, settings.loss, settings.l2
        self.searches = Searches(rows, settings.max_length, settings.max_states)
        self._rest = 0
        self._edits = Edits(rows, settings.max_length)
        self.fit = refit(rows, self._loss, 1, [Term()], np.zeros((1, settings.width)), 0)

    @property
    def l2(self) -> float:
        """The noise over the variance of the weights, as if those were drawn from one distribution."""
        if not isinstance(self._l2, str):
            return max(self._l2, 1e-6)
        size = self.fit.size
        return max(
            self._noise() * (P["a"] + size * P["b"] if self._loss is squared else (P["ca"] + size * P["cb"]) / self.fit.weights.shape[1] ** P["pw"]),
            1e-3,
        )

    def _noise(self) -> float:
        return min(1.0, 2 * self.fit.loss / self._rows.weights.sum())

    def round(self, budget: int) -> bool:
        """Returns whether the model improved."""
        fit, l2 = self.fit, self.l2
        if not len(self._rows.operators):
            return False
        terms = list(dict.fromkeys([*fit.terms, *map(self._edits.usual, self._edits.terms(fit, l2))]))
        self._rest -= 1
        found = [] if self._rest > 0 else list(map(self._edits.usual, self.searches.rules(fit, l2)))
        new = set(found) - set(terms)
        terms = list(dict.fromkeys(terms + found))
        design, n_old = self._rows.design(terms), len(fit.terms)
        gram = design.gram(fit.hessians)
        right = np.einsum("kij,jk->ki", gram[:, :, :n_old], fit.weights) + design.sums(fit.gradients).T
        with_ridge(gram, l2)
        costs = np.array([term.cost for term in terms], np.int32)
        price = max(P["price"] * self._noise(), P["pmin"] * (self._loss is not squared), 1e-6)
        # Many moves at once can leave the region where the quadratic approximation holds.
        for max_moves in (10 * len(terms), 4, 1):
            selection = Selection(gram.copy(), right.copy(), costs, n_old, price)
            chosen, weights = selection.run(budget, max_moves)
            trial = refit(self._rows, self._loss, l2, [terms[j] for j in chosen], weights, P["tol"])
            if fit.size > budget or 2 * (fit.cost(l2) - trial.cost(l2)) >= price * (trial.size - fit.size):
                self.fit = trial
                break
        if found and new.isdisjoint(self.fit.terms):
            self._rest = P["gap"]
        return self.fit.terms != fit.terms


def budgets(most: int) -> Iterator[int]:
    budget = 0
    while budget < most:
        budget = min(most, budget + max(P["least"], int(P["step"] * budget)))
        yield budget


def learn(
    rows: Rows, settings: Settings, size: int | str, most_classes: int | None, progress: bool | None
) -> tuple[Fit, set[Term]]:
    """The model, and the terms that were proved best in some round."""
    with count_bar(progress, bar_format="learning rules: {n} conditions{postfix} [{elapsed}]") as show:
        most = choose_size(rows, settings, show) if isinstance(size, str) else size
        growth, idle = Growth(rows, settings), 0
        for budget in budgets(int(most * (1 + P["over"]))):
            idle = 0 if growth.round(budget) else idle + 1
            show(growth.fit.size, f"at most {most}")
            if idle == PATIENCE:
                break
        for _ in range(P["polish"]):
            if not growth.round(most):
                break
            show(growth.fit.size, "revising")
        fit = refit(rows, settings.loss, growth.l2, growth.fit.terms, growth.fit.weights, 0)
        if most_classes is not None:
            fit = thinned(rows, settings.loss, growth.l2, fit, most_classes)
    return fit, growth.searches.proved


def choose_size(rows: Rows, settings: Settings, show: Callable[..., None]) -> int:
    """The smallest budget whose loss on held-out rows is about the least."""
    n_rows = rows.repeats.sum()
    if n_rows < 2 * FOLDS:
        return AUTO_MOST
    splits = [rows.split(fold, FOLDS) for fold in range(min(FOLDS, -int(-ENOUGH_ROWS * FOLDS // n_rows)))]
    growths = [(Growth(train, settings), held_out) for train, held_out in splits]
    losses: dict[int, float] = {}
    for budget in budgets(AUTO_MOST):
        losses[budget] = 0
        for growth, held_out in growths:
            growth.round(budget)
            scores = held_out.design(growth.fit.terms).scores(growth.fit.weights)
            losses[budget] += settings.loss(scores, held_out.y, held_out.weights)[0]
            show(budget, "validating")
        if np.argmin(list(losses.values())) < len(losses) - PATIENCE:
            break
    return next(budget for budget, loss in losses.items() if loss <= 1.002 * min(losses.values()))
