"""The terms that a round considers: new rules from the engine, and small edits of those in the model."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from opus._boosting.fitting import Fit
from opus._boosting.moves import Scan
from opus._boosting.rows import Hinge, Rows, Term
from opus._core.operators import Operators, candidates
from opus._solve.options import Options
from opus._solve.preference import gain
from opus._solve.prepared import PreparedSearch
from opus._solve.rounds import solve
from opus.data.schema import EncodedTable, NumericColumn, OrderedColumn
from opus.data.targets import GradientTarget

P = dict(rows=4096, cuts=16, states=14, top=1, classes=3, n=8, share=0.5, both=0, stop=1)


class Searches:
    """Asks the engine. With `max_states="auto"` it sees a sample of the rows and cuts; edits do the rest."""

    def __init__(self, rows: Rows, max_length: int, max_states: int | str | None) -> None:
        self.proved: set[Term] = set()
        self._rows, self._is_whole = rows, max_states != "auto"
        self._table, self._operators, self._ops = rows.table, rows.operators, np.arange(len(rows.operators))
        if isinstance(max_states, str):
            self._coarsen()
            max_states = P["states"] * max(len(self._operators), 50)
        self._options = Options(max_length=max_length, top_k=P["top"] if len(self._operators) > 100 else P["stop"], min_support=0, max_states=max_states)
        self._turn = 0

    def _coarsen(self) -> None:
        rows = self._rows
        schema, codes = rows.table.schema, rows.table.codes[:, : P["rows"]].copy()
        columns, strides = list(schema.columns), np.ones(len(codes), np.int64)
        for i, column in enumerate(columns):
            if isinstance(column, NumericColumn) and not isinstance(column, OrderedColumn):
                stride = strides[i] = len(column.cuts) // P["cuts"] + 1
                columns[i] = replace(column, cuts=column.cuts[stride - 1 :: stride])
                codes[i] = (codes[i] + (stride - 1)) // stride
        self._table = EncodedTable(replace(schema, columns=tuple(columns)), codes)
        coarse = self._operators = candidates(self._table)
        stride = strides[coarse.column]
        last = np.array([column.n_codes - 1 for column in schema.columns])[coarse.column]
        ends = np.where(coarse.low, (coarse.low - 1) * stride + 1, 0), np.minimum(coarse.high * stride, last)
        self._ops = _find(rows.operators, coarse.column, *ends, coarse.negate)

    def rules(self, fit: Fit, l2: float) -> Iterator[Term]:
        """The best rules for the gradients, each with its parts. Many classes take turns."""
        n_rows, width = self._table.n_rows, fit.gradients.shape[1]
        for _ in range(min(width, P["classes"]) if len(self._operators) else 0):
            k, self._turn = self._turn % width, self._turn + 1
            for sign in (1,) if P["both"] else (1, -1):
                target = GradientTarget(
                    sign * fit.gradients[:n_rows, k], fit.hessians[:n_rows, k], both_signs=bool(P["both"])
                )
                search = PreparedSearch(self._table, self._operators, [target], gain(l2), self._options)
                for rank, found in enumerate(solve(search)[0].found):
                    ops = sorted(self._ops[list(found.ops)].tolist())
                    if found.optimal and self._is_whole and not rank:
                        self.proved.add(Term(tuple(ops)))
                    for length in {1, 2, len(ops) - 1, len(ops)} - {-1, 0}:
                        yield from map(Term, itertools.combinations(ops, length))


class Edits:
    """Adds, replaces or drops one condition of a term, or gives it a slope, as histograms suggest."""

    def __init__(self, rows: Rows, max_length: int) -> None:
        self._rows, self._max_length = rows, max_length
        self._codes = np.ascontiguousarray(rows.table.codes.T)
        sizes = [column.n_codes + 1 for column in rows.table.schema.columns]
        self._offsets = np.cumsum([0, *sizes], dtype=np.int32)
        self._scan = Scan(rows.operators, self._offsets)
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
        weights = self._rows.weights[:, None]
        sums = self._rows.design([Term()]).histogram(0, self._codes, self._offsets, weights, weights, None)[:, 0]
        sizes = sums[self._offsets[ops.column] + ops.high + 1] - sums[self._offsets[ops.column] + ops.low]
        is_larger = (has_missing == 0) & (sizes > sizes[opposite] * (1 + np.where(own > opposite, 1e-9, -1e-9)))
        return opposite, np.where(np.where(negated >= 0, ops.negate, is_larger), opposite, own)

    def usual(self, term: Term) -> Term:
        return term if len(term.ops) != 1 or term.hinge else Term((self._usual[term.ops[0]],))

    def terms(self, fit: Fit, l2: float) -> Iterator[Term]:
        shorter = [(j, op, _without(term, op)) for j, term in enumerate(fit.terms) for op in term.ops]
        bare = [Term(term.ops) for term in fit.terms] + [Term((), term.hinge) for term in fit.terms]
        bases = list(dict.fromkeys([*fit.terms, *bare, *(base for _, _, base in shorter)]))
        design, place = self._rows.design(bases), {base: j for j, base in enumerate(bases)}
        arrays = self._codes, self._offsets, fit.gradients, fit.hessians
        whole = design.histogram(0, *arrays, None)
        histogram = cache(lambda base: design.histogram(place[base], *arrays, whole) if base.cost else whole)
        width, totals = fit.weights.shape[1], self._offsets[1] - 1
        quota = P["n"] + int(P["share"] * len(fit.terms))

        gains, ops, _, _ = self._scan.best(whole, whole[totals], l2)
        yield from (Term((op,)) for op in ops[np.argsort(-gains, kind="stable")[:quota]].tolist())

        longer, changed, dropped = [], [], []
        for term in fit.terms[1:]:
            if len(term.ops) < self._max_length:
                gains, ops, _, _ = self._scan.best(histogram(term), histogram(term)[totals], l2)
                best, op = gains.max(), ops[gains.argmax()].item()
                longer += [(best, self._with(term, side)) for side in (op, self._opposite[op])]
        for j, op, base in shorter:
            # The gradients as they would be without the term.
            own = histogram(fit.terms[j])[:, width:] * fit.weights[j]
            sums, around = histogram(base).copy(), histogram(Term((), base.hinge))[totals].copy()
            sums[:, :width] += own
            around[:width] += own[totals]
            gains, ops, alone, now = self._scan.best(sums, around, l2, op)
            at = gains.argmax()
            changed.append((gains[at] - now, self._with(base, int(ops[at]))))
            if base.cost:
                dropped.append((alone - now, base))
        yield from _best(longer, quota)
        yield from _best(changed, quota)
        yield from _best(dropped, quota // 2)
        if self._rows.spans:
            plain = [term for term in dict.fromkeys(bare) if not term.hinge]
            sloped = list(self._slopes(plain, np.array([histogram(term) for term in plain]), l2))
            yield from _best([item for item in sloped if not item[1].ops], quota)
            yield from _best([item for item in sloped if item[1].ops], quota // 2)
            yield from self._other_knots(fit.terms)

    def _with(self, term: Term, op: int) -> Term:
        others = [other for other in term.ops if self._group[other] != self._group[op]]
        return Term(tuple(sorted([*others, op])), term.hinge)

    def _slopes(self, bases: list[Term], histograms: np.ndarray, l2: float) -> Iterator[tuple[float, Term]]:
        """Under each base, each column's best hinge in either direction. A bin's mean stands for its rows."""
        width = histograms.shape[2] // 2
        for column, (_, knots, scale, means) in self._rows.spans.items():
            lines = histograms[:, self._offsets[column] : self._offsets[column + 1]]
            cells, totals = np.diff(lines[:, 1:], axis=1), lines[:, -1:]
            cuts = np.unique(np.linspace(0, len(knots) - 1, 17).astype(int))
            values = np.maximum(np.r_[means - knots[cuts, None], knots[cuts, None] - means], 0) * scale
            sums, squares = values @ cells, values**2 @ cells[..., width:]
            shares = sums[..., width:] / (totals[..., width:] + 1e-100)
            spread = np.maximum(squares - shares * sums[..., width:], 0)
            gains = ((sums[..., :width] - shares * totals[..., :width]) ** 2 / (spread + l2)).sum(axis=2)
            for rises, side in ((True, gains[:, : len(cuts)]), (False, gains[:, len(cuts) :])):
                for base, best, cut in zip(bases, side.max(axis=1), cuts[side.argmax(axis=1)], strict=True):
                    yield best, Term(base.ops, Hinge(column, int(cut), rises))

    def _other_knots(self, terms: list[Term]) -> Iterator[Term]:
        for ops, hinge in terms:
            if hinge:
                last = len(self._rows.spans[hinge.column].knots) - 1
                for shift in (-1 - last // 16, 1 + last // 16):
                    yield Term(ops, hinge._replace(cut=min(max(hinge.cut + shift, 0), last)))


def _find(operators: Operators, *ranges: np.ndarray) -> np.ndarray:
    """The operators with these columns, lows, highs and negations; -1 where there is none."""
    own = operators.column, operators.low, operators.high, operators.negate
    base = int(operators.high.max(initial=0)) + 2
    keys, wanted = (((c.astype(np.int64) * base + low) * base + high) * 2 + n for c, low, high, n in (own, ranges))
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def _without(term: Term, op: int) -> Term:
    return Term(tuple(other for other in term.ops if other != op), term.hinge)


def _best(scored: Iterable[tuple[float, Term]], n: int) -> list[Term]:
    return list(dict.fromkeys(term for _, term in sorted(scored, key=lambda item: -item[0])))[:n]
