"""Grows a sum of rules in rounds. Each proposes terms, chooses among old and new, and refits the points."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from opus._boosting.fitting import Fit, Loss, refit, squared, thinned, with_ridge
from opus._boosting.moves import Selection
from opus._boosting.proposals import Edits
from opus._boosting.rows import DistinctRows, Term
from opus._boosting.searches import Searches
from opus._boosting.thresholds import ThresholdMoves
from opus._util.memory import check_fits
from opus._util.progress import count_bar

AUTO_MOST = 100
FOLDS = 5
ENOUGH_ROWS = 2000  # to validate on; smaller tables take more folds
PATIENCE = 3  # rounds without an improvement
OVERSHOOT = 1.25  # Growing past the budget and pruning back finds better sets of terms.
REVISIONS = 3
FEW_ROWS = 30  # On fewer, the full ridge would outweigh even a rule that is always right.
LEAST_RIDGE = 1e-3
CORES = (12, 8, 6, 4, 3, 2, 1)  # in conditions
SWEEPS = 10  # over all thresholds; they seldom move after the third
REST = 3  # A search that adds nothing to the edits is repeated only after so many rounds.


@dataclass(frozen=True)
class BoostSettings:
    loss: Loss
    width: int  # the number of scores
    l2: float | str
    max_length: int
    max_states: int | str | None
    own: tuple[Term, ...] = ()  # the user's rules, which every fit has straight after the constant

    @property
    def own_size(self) -> int:
        return sum(len(term.ops) for term in self.own)


class Booster:
    def __init__(self, rows: DistinctRows, settings: BoostSettings) -> None:
        self._rows, self._loss, self._l2 = rows, settings.loss, settings.l2
        self._searches = Searches(rows, settings.max_length, settings.max_states)
        self._edits = Edits(rows, settings.max_length)
        self._rest, self._n_fixed = 0, 1 + len(settings.own)
        points = np.zeros((self._n_fixed, settings.width))
        self.fit = refit(rows, self._loss, 1, [Term(), *settings.own], points, 0)

    @property
    def proved(self) -> set[Term]:
        return set(map(self._edits.usual, self._searches.proved))

    @property
    def l2(self) -> float:
        """The noise over the variance of a term's points, which shrinks as more terms share the signal.

        A fixed ridge would spend the budget of a clean table on copies of one rule, to get round it.
        """
        if not isinstance(self._l2, str):
            return max(self._l2, 1e-6)
        size, noise = self.fit.size, self._noise()
        share = min(1, self._rows.weights.sum() / FEW_ROWS)
        if self._loss is squared:
            return max(share * noise * (noise + size / 300) * (4 + 1.6 * size), LEAST_RIDGE)
        return max(share * noise * (2 + 0.05 * size) / self.fit.points.shape[1] ** 0.5, LEAST_RIDGE)

    def _noise(self) -> float:
        """The mean deviance: for numbers, the share of their variance that is left."""
        return min(1.0, 2 * self.fit.loss / self._rows.weights.sum())

    def round(self, budget: int) -> bool:
        """Returns whether the terms changed."""
        before, l2 = self.fit.terms, self.l2
        if not len(self._rows.operators):
            return False
        edited = self._edits.allowed(self._edits.terms(self.fit, l2))
        known = dict.fromkeys([*before, *map(self._edits.usual, edited)])
        self._rest -= 1
        found = [] if self._rest > 0 else list(self._searches.rules(self.fit, l2, self._edits.promise))
        if self._rows.monotone:
            pairs = [term for term in found if len(term.ops) == 2]
            found = [*self._edits.allowed(found), *(t for pair in pairs for t in self._edits.turned(pair))]
        for pair in dict.fromkeys(term for term in found if len(term.ops) == 2):
            found += self._edits.extensions(pair, self.fit, l2)
        new = dict.fromkeys(term for term in map(self._edits.usual, found) if term not in known)
        self._choose([*known, *new], budget, l2)
        if self._rest <= 0 and new.keys().isdisjoint(self.fit.terms):
            self._rest = REST
        return self.fit.terms != before

    def settle(self, rows: DistinctRows) -> None:
        """Moves each threshold to its best place, and drops the terms that only made up for a coarse one.

        These `rows` are the same ones, with the values of the columns that are cut. No round can follow.
        """
        l2, thresholds, self._rows = self.l2, ThresholdMoves(rows, self._loss), rows
        self.fit = whole = refit(rows, self._loss, l2, self.fit.terms, self.fit.points, 1e-3)
        best, price, core = whole, self._price(), whole
        # Such terms hold a threshold in place. So it moves in a small model, which takes back the rest.
        for budget in (budget for budget in CORES if budget < whole.size):
            self.fit = core
            self._choose(core.terms, budget, l2)
            core = self.fit
            if core.cost(l2) - whole.cost(l2) > thresholds.most_gain(core):
                break
            self._sweep(thresholds, l2)
            self._choose(list(dict.fromkeys([*self.fit.terms, *whole.terms])), whole.size, l2)
            best = min(best, self.fit, key=lambda fit: 2 * fit.cost(l2) + price * fit.size)
        self.fit = best
        self._sweep(thresholds, l2)

    def _sweep(self, thresholds: ThresholdMoves, l2: float) -> None:
        for _ in range(SWEEPS):
            if (terms := thresholds.moved(self.fit)) == self.fit.terms:
                break
            merged: dict[tuple, tuple[Term, np.ndarray]] = {}
            for term, line in zip(terms, self.fit.points, strict=True):
                key = *map(thresholds.condition, term.ops), term.slope, term.is_own
                merged[key] = term, line + merged.get(key, (term, 0))[1]
            kept, points = zip(*merged.values(), strict=True)
            self.fit = refit(self._rows, self._loss, l2, list(kept), np.array(points), 1e-3)
            self._choose(self.fit.terms, self.fit.size, l2)

    def _price(self) -> float:
        """What a condition must gain: about Akaike's, and more than a copy saves of the least ridge."""
        least = LEAST_RIDGE * max((self.fit.points**2).max(), 1e-3) if self._loss is squared else 1
        return max(2 * self._noise(), least)

    def _choose(self, terms: list[Term], budget: int, l2: float) -> None:
        """Among terms that start with the model's own."""
        fit, design, n_old = self.fit, self._rows.design(terms), len(self.fit.terms)
        gram = design.gram(fit.hessians)
        right = np.einsum("kij,jk->ki", gram[:, :, :n_old], fit.points) + design.sums(fit.gradients).T
        gram, costs = with_ridge(gram, l2), np.array([term.cost for term in terms], np.int32)
        price, signs = self._price(), self._rows.signs(terms)
        # Many moves at once can leave the region where the quadratic approximation holds.
        for max_moves in (10 * len(terms), 4, 1):
            selection = Selection(gram.copy(), right.copy(), costs, n_old, price, signs)
            chosen, solved = selection.run(budget, max_moves)
            points = np.zeros(right.T.shape)
            points[chosen] = solved
            kept = sorted({*range(self._n_fixed), *chosen.tolist()})  # An own rule stays, if only at 0.
            trial = refit(self._rows, self._loss, l2, [terms[j] for j in kept], points[kept], 1e-3)
            if fit.size > budget or 2 * (fit.cost(l2) - trial.cost(l2)) >= price * (trial.size - fit.size):
                self.fit = trial
                return


def budgets(most: int, least_step: int = 4) -> Iterator[int]:
    budget = 0
    while budget < most:
        budget = min(most, budget + max(least_step, budget // 4))
        yield budget


def learn(
    rows: DistinctRows,
    with_values: Callable[[list[Term]], DistinctRows],
    settings: BoostSettings,
    size: int | str,
    most_classes: int | None,
    progress: bool | None,
) -> tuple[Fit, DistinctRows, set[Term]]:
    """The model, its rows, and the terms that were proved best in some round.

    `with_values` gives the rows again, with the values of the columns that these terms cut coarsely.
    """
    n_rows, width = len(rows.y), settings.width
    subject = f"the scores and gradients of {n_rows:,} rows for {width:,} classes"
    check_fits(8 * width * (8 * n_rows + 4 * 200**2), None, subject, "use fewer rows or classes")
    with count_bar(progress, bar_format="learning rules: {n} conditions{postfix} [{elapsed}]") as show:
        if isinstance(size, str):
            most = choose_size(rows, settings, show)
        else:
            most = min(int(size), 10**9) - settings.own_size
        booster, idle = Booster(rows, settings), 0
        for budget in budgets(int(most * OVERSHOOT)):
            idle = 0 if booster.round(budget) else idle + 1
            show(booster.fit.size, f"at most {most}")
            if idle == PATIENCE:
                break
        for _ in range(REVISIONS):
            if not booster.round(most):
                break
            show(booster.fit.size, "revising")
        if (rows := with_values(booster.fit.terms)).values:
            booster.settle(rows)
        fit = refit(rows, settings.loss, booster.l2, booster.fit.terms, booster.fit.points, 0)
        if most_classes is not None:
            fit = thinned(rows, settings.loss, booster.l2, fit, most_classes)
    return fit, rows, booster.proved


def choose_size(rows: DistinctRows, settings: BoostSettings, show: Callable[..., None]) -> int:
    """The smallest budget whose loss on held-out rows is about the least, beyond the user's own rules."""
    most = AUTO_MOST - settings.own_size
    n_rows = rows.draws.sum() if rows.groups is None else rows.groups.max() + 1
    if n_rows < (2 * FOLDS if rows.groups is None else 2):
        return most
    worth = n_rows
    if settings.loss is not squared:  # With a rare class, only its rows tell models apart.
        sizes = np.bincount(rows.y, rows.draws)
        worth = min(n_rows, max(1, 5 * (sizes.sum() - sizes.max())))
    n_folds = int(min(FOLDS, n_rows, math.ceil(ENOUGH_ROWS * FOLDS / worth)))
    splits = [rows.split(fold, FOLDS) for fold in range(n_folds)]
    boosters = [(Booster(train, settings), held_out) for train, held_out in splits]
    losses: dict[int, float] = {}
    for budget in (0, *budgets(most, 1)):
        losses[budget] = 0
        for booster, held_out in boosters:
            if budget:
                booster.round(budget)
            scores = held_out.design(booster.fit.terms).scores(booster.fit.points)
            losses[budget] += settings.loss(scores, held_out.y, held_out.weights)[0]
            show(budget, "validating")
        if np.argmin(list(losses.values())) < len(losses) - PATIENCE and budget >= 12:  # room for long rules
            break
    return next(budget for budget, loss in losses.items() if loss <= 1.002 * min(losses.values()))
