"""The small edits of a model's terms that a round considers."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from opus._boosting.constraints import BARRED
from opus._boosting.fitting import Fit
from opus._boosting.moves import ConditionScan
from opus._boosting.rows import CodedSlope, DistinctRows, Term
from opus._core.operators import Operators

HISTOGRAM_BYTES = 2**27  # kept within a round

Histogram = Callable[[Term], np.ndarray]
Scored = list[tuple[float, Term]]


class Edits:
    """Adds, replaces or drops one condition of a term, or gives it a slope, as histograms suggest."""

    def __init__(self, rows: DistinctRows, max_length: int) -> None:
        self._rows, self._max_length = rows, max_length
        self._codes = np.ascontiguousarray(rows.table.codes.T)
        sizes = [column.n_codes + 1 for column in rows.table.schema.columns]
        self._offsets = np.cumsum([0, *sizes], dtype=np.int32)
        self._scan = ConditionScan(rows.operators, self._offsets, rows.operator_signs)
        self.promise = np.zeros(len(sizes))  # each column's best gain alone, in the latest round
        self._group = rows.operators.group.tolist()
        self._opposite, self._usual = (ops.tolist() for ops in self._opposites())

    def _opposites(self) -> tuple[np.ndarray, np.ndarray]:
        """For each operator: the one on the other side, or itself; and the usual way to say either alone.

        A lone condition and its opposite make the same model. The usual one has `=`, or the fewer rows.
        """
        ops, columns = self._rows.operators, self._rows.table.schema.columns
        last, has_missing = np.array([(c.n_codes - 1, c.has_missing) for c in columns]).T[:, ops.column]
        ends = np.where(ops.low == 1, (ops.high + 1, last), (np.ones_like(last), ops.low - 1))
        own = np.arange(len(ops))
        negated = _find(ops, ops.column, ops.low, ops.high, 1 - ops.negate)
        across = np.where((ops.low == 1) != (ops.high == last), _find(ops, ops.column, *ends, ops.negate), -1)
        opposite = np.where(negated >= 0, negated, np.where(across >= 0, across, own))
        weights, start = self._rows.weights[:, None], self._offsets[ops.column]
        sums = self._rows.design([Term()]).histogram(0, self._codes, self._offsets, weights, weights, {})
        sizes = sums[start + ops.high + 1, 0] - sums[start + ops.low, 0]
        leeway = 1 + np.where(own > opposite, 1e-9, -1e-9)  # Of two equal halves, the upper is usual.
        is_larger = (has_missing == 0) & (sizes > sizes[opposite] * leeway)
        return opposite, np.where(np.where(negated >= 0, ops.negate, is_larger), opposite, own)

    def usual(self, term: Term) -> Term:
        return term if len(term.ops) != 1 or term.slope else Term((self._usual[term.ops[0]],))

    def allowed(self, terms: Iterable[Term]) -> Iterable[Term]:
        """Those that can keep the constraints."""
        if self._rows.monotone is None:
            return terms
        return (term for term in terms if self._rows.sign(term) != BARRED)

    def turned(self, term: Term) -> Iterable[Term]:
        """The term with each condition as it is or reversed: the search knows nothing of constraints."""
        sides = itertools.product(*((op, self._opposite[op]) for op in term.ops))
        return self.allowed(Term(tuple(sorted(set(ops)))) for ops in sides)

    def terms(self, fit: Fit, l2: float) -> Iterator[Term]:
        """The most promising of each kind of edit. The user's own rules get none."""
        learned = [j for j, term in enumerate(fit.terms) if not term.is_own]
        fit = fit._replace(terms=[fit.terms[j] for j in learned], points=fit.points[learned])
        bare = [Term(term.ops) for term in fit.terms]
        shorter = (_without(term, op) for term in fit.terms for op in term.ops)
        bases = list(dict.fromkeys([*fit.terms, *bare, *(Term((), t.slope) for t in fit.terms), *shorter]))
        design, place = self._rows.design(bases), {base: j for j, base in enumerate(bases)}
        arrays = self._codes, self._offsets, fit.gradients, fit.hessians
        whole = self._whole = design.histogram(0, *arrays, {})
        room, quota = max(HISTOGRAM_BYTES // whole.nbytes, 3), 8 + len(fit.terms) // 2

        known = {0: whole}

        def histogram(base: Term) -> np.ndarray:
            if (j := place[base]) not in known:
                if len(known) > room:
                    del known[next(i for i in known if i)]
                known[j] = design.histogram(j, *arrays, known)
            return known[j]

        gains, ops, _, _ = self._scan.best(whole, whole[self._offsets[1] - 1], l2, each=True)
        self.promise = gains
        yield from (Term((op,)) for op in ops[np.argsort(-gains, kind="stable")[:quota]].tolist())
        longer, changed, dropped = self._revisions(fit, histogram, l2)
        yield from _best(longer, quota) + _best(changed, quota) + _best(dropped, quota // 2)
        if self._rows.sloped:
            plain = list(dict.fromkeys(bare))
            batches = (plain[i : i + room] for i in range(0, len(plain), room))
            sloped = [item for batch in batches for item in self._slopes(batch, histogram, l2)]
            yield from _best([item for item in sloped if not item[1].ops], quota)
            yield from _best([item for item in sloped if item[1].ops], quota // 2)
            yield from self._other_knots(fit.terms)

    def extensions(self, term: Term, fit: Fit, l2: float) -> Iterator[Term]:
        """The term with its best further condition, and so on. `terms` must have seen this fit."""
        arrays = self._codes, self._offsets, fit.gradients, fit.hessians
        for _ in range(self._max_length - len(term.ops)):
            own = self._rows.design([Term(), term]).histogram(1, *arrays, {0: self._whole})
            if (sign := self._rows.sign(term)) == BARRED:
                return
            gains, ops, alone, _ = self._scan.best(own, self._whole[self._offsets[1] - 1], l2, sign=sign)
            if gains.max() <= alone:
                return
            yield (term := self._with(term, int(ops[gains.argmax()])))

    def _revisions(self, fit: Fit, histogram: Histogram, l2: float) -> tuple[Scored, Scored, Scored]:
        """The terms with a condition added, replaced, and dropped."""
        width, totals = fit.points.shape[1], self._offsets[1] - 1
        longer, changed, dropped = [], [], []
        for term, points in zip(fit.terms[1:], fit.points[1:], strict=True):
            own = histogram(term)
            if len(term.ops) < self._max_length:
                gains, ops, _, _ = self._scan.best(own, own[totals], l2, sign=self._rows.sign(term))
                at = gains.argmax()
                longer += [
                    (gains[at], self._with(term, op)) for op in (int(ops[at]), self._opposite[ops[at]])
                ]
            undone = np.zeros(own.shape)  # What the gradients would gain if the term were taken out.
            undone[:, :width] = own[:, width:] * points
            around = histogram(Term((), term.slope))[totals] + undone[totals]
            for op in term.ops:
                base = _without(term, op)
                sign = self._rows.sign(base)
                gains, ops, alone, now = self._scan.best(histogram(base) + undone, around, l2, op, sign=sign)
                at = gains.argmax()
                changed.append((gains[at] - now, self._with(base, int(ops[at]))))
                if base.cost:
                    dropped.append((alone - now, base))
        return longer, changed, dropped

    def _with(self, term: Term, op: int) -> Term:
        others = [other for other in term.ops if self._group[other] != self._group[op]]
        return Term(tuple(sorted([*others, op])), term.slope)

    def _slopes(self, bases: list[Term], histogram: Histogram, l2: float) -> Iterator[tuple[float, Term]]:
        """Under each base, each column's best slope in either direction. A bin's mean stands for its rows."""
        histograms = np.array([histogram(base) for base in bases])
        width = histograms.shape[2] // 2
        for column, (_, knots, scale, means) in self._rows.sloped.items():
            lines = histograms[:, self._offsets[column] : self._offsets[column + 1]]
            cells, totals = np.diff(lines[:, 1:], axis=1), lines[:, -1:]
            cuts = np.unique(np.linspace(0, len(knots) - 1, 17).astype(int))
            values = np.maximum(np.r_[means - knots[cuts, None], knots[cuts, None] - means], 0) * scale
            sums, squares = values @ cells, values**2 @ cells[..., width:]
            shares = sums[..., width:] / (totals[..., width:] + 1e-100)
            spread = np.maximum(squares - shares * sums[..., width:], 0)
            downhill = sums[..., :width] - shares * totals[..., :width]
            gains = (downhill**2 / (spread + l2)).sum(axis=2)
            if self._rows.monotone:
                both = (Term(base.ops, CodedSlope(column, 0, up)) for base in bases for up in (True, False))
                signs = np.repeat(self._rows.signs(list(both)), len(cuts)).reshape(gains.shape)
                gains *= (signs != BARRED) & (signs * downhill[..., 0] >= 0)
            for rises, side in ((True, gains[:, : len(cuts)]), (False, gains[:, len(cuts) :])):
                for base, best, cut in zip(bases, side.max(axis=1), cuts[side.argmax(axis=1)], strict=True):
                    yield best, Term(base.ops, CodedSlope(column, int(cut), rises))

    def _other_knots(self, terms: list[Term]) -> Iterator[Term]:
        for ops, slope in terms:
            if slope:
                last = len(self._rows.sloped[slope.column].knots) - 1
                for shift in (-1 - last // 16, 1 + last // 16):
                    yield Term(ops, slope._replace(cut=min(max(slope.cut + shift, 0), last)))


def _find(operators: Operators, *ranges: np.ndarray) -> np.ndarray:
    """The operators with these columns, lows, highs and negations; -1 where there is none."""
    own = operators.column, operators.low, operators.high, operators.negate
    base = int(operators.high.max(initial=0)) + 2
    keys, wanted = (
        ((c.astype(np.int64) * base + low) * base + high) * 2 + n for c, low, high, n in (own, ranges)
    )
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def _without(term: Term, op: int) -> Term:
    return Term(tuple(other for other in term.ops if other != op), term.slope)


def _best(scored: Scored, n: int) -> list[Term]:
    return list(dict.fromkeys(term for _, term in sorted(scored, key=lambda item: -item[0])))[:n]
