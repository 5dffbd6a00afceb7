# distutils: language = c++
"""What a change to the model gains, under a quadratic approximation of the loss. A gain is twice its fall."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t, uint8_t
from libcpp.vector cimport vector

# Gains that agree this closely are equal, so that rounding does not choose between two ways to say one thing.
cdef double CLOSE = 1e-9


cdef inline double gain_of(double g, double h, double mean, double inverse, double l2) noexcept nogil:
    """Of a part of a term whose gradient per hessian is `mean`, and whose hessian is 1 / `inverse`."""
    return (g - mean * h) * (g - mean * h) / (fabs(h - h * h * inverse) + l2)


cdef class ConditionScan:
    """Scores each operator as one more condition on the rows of a `Design.histogram`.

    With one score, `signs` may give the sign that each operator needs of its points, as `Monotone.sign` does.
    """

    cdef vector[int32_t] below, through, starts  # By operator, two histogram lines; by column, its first.
    cdef const uint8_t[::1] negate
    cdef vector[int8_t] signs
    cdef int32_t total

    def __cinit__(self, operators, offsets, signs=()):
        self.signs = signs
        self.below = offsets[operators.column] + operators.low
        self.through = offsets[operators.column] + operators.high + 1
        self.starts = np.searchsorted(operators.column, np.arange(len(offsets)))
        self.negate, self.total = operators.negate, offsets[1] - 1

    cdef Py_ssize_t next_above(self, const double* sums, Py_ssize_t op, Py_ssize_t last, double mean,
                               double inverse, double l2, double bar) noexcept nogil:
        """For one score, the first operator from `op` on that may gain more than `bar`, or else `last`."""
        cdef const double* below
        cdef const double* through
        cdef double left, h
        while op < last and not self.negate[op]:
            below, through = sums + 2 * <size_t>self.below[op], sums + 2 * <size_t>self.through[op]
            h = through[1] - below[1]
            left = through[0] - below[0] - mean * h
            if left * left > bar * (fabs(h - h * h * inverse) + l2):
                break
            op += 1
        return op

    cdef bint allows(self, Py_ssize_t op, int sign, double downhill) noexcept nogil:
        cdef int own = self.signs[op]
        return own < 2 and own * sign >= 0 and (own + sign) * downhill >= 0

    def best(self, const double[:, ::1] sums, const double[::1] around, double l2, Py_ssize_t skipped=-1,
             bint each=False, int sign=0):
        """Gains beside a term that has the totals `around`, and that is refitted too.

        Returns each column's best gain and its operator; then the gain of no further condition, and that of
        the operator `skipped`, which is not among them. Without `each`, a column that is well behind an
        earlier one may get a gain of 0. `sign` is what the term's other conditions need of its points.
        """
        cdef size_t width = sums.shape[1] // 2, n_columns = self.starts.size() - 1, column, k
        cdef Py_ssize_t op, end
        cdef vector[double] mean = vector[double](width), inverse = vector[double](width)
        cdef const double* total = &sums[self.total, 0]
        cdef const double* below
        cdef const double* through
        cdef double g = 0, h = 0, gain, bar, leader = 0, alone = 0, own = 0
        gains, ops = np.zeros(n_columns), np.zeros(n_columns, np.int32)
        cdef double[::1] best = gains
        cdef int32_t[::1] best_op = ops
        with nogil:
            for k in range(width):
                inverse[k] = 1 / (around[width + k] + 1e-100)
                mean[k] = around[k] * inverse[k]
                alone += gain_of(total[k], total[width + k], mean[k], inverse[k], l2)
            for column in range(n_columns):
                bar, op, end = 0 if each else 0.99 * leader, self.starts[column], self.starts[column + 1]
                while op < end:
                    if width == 1:
                        op = self.next_above(&sums[0, 0], op, skipped if op <= skipped < end else end - 1,
                                             mean[0], inverse[0], l2, bar)
                    below, through, gain = &sums[self.below[op], 0], &sums[self.through[op], 0], 0
                    if self.negate[op]:
                        for k in range(width):
                            g, h = through[k] - below[k], through[width + k] - below[width + k]
                            g, h = total[k] - g, total[width + k] - h
                            gain += gain_of(g, h, mean[k], inverse[k], l2)
                    else:
                        for k in range(width):
                            g, h = through[k] - below[k], through[width + k] - below[width + k]
                            gain += gain_of(g, h, mean[k], inverse[k], l2)
                    if op == skipped:
                        own = gain
                    elif gain > bar and (self.signs.empty() or self.allows(op, sign, g - mean[0] * h)):
                        bar, best[column], best_op[column] = gain * (1 + CLOSE), gain, op
                    op += 1
                leader = max(leader, best[column])
        return gains, ops, alone, own


cdef class Selection:
    """Chooses terms by stepwise regression. Term 0 is always in, and in a move it stands for no term.

    `matrix` is each score's Gram matrix with the ridge, and `right` its right-hand side; both are used up.
    They are kept swept (Goodnight, 1979) on the chosen terms. So `right` holds a chosen term's points, and
    what is left of another's gradient; the diagonal is negative for the first, and positive for the second.

    With one score, `signs` may give the sign that each term's points must have, or 0 for either.
    """

    cdef double[:, :, ::1] matrix
    cdef double[:, ::1] right
    cdef const int32_t[::1] costs
    cdef vector[uint8_t] chosen, futile
    cdef vector[int8_t] signs
    cdef vector[double] line, diagonal
    cdef double price, value
    cdef Py_ssize_t size, moves_left

    def __cinit__(self, double[:, :, ::1] matrix, double[:, ::1] right, const int32_t[::1] costs,
                  size_t n_chosen, double price, signs=()):
        """The first `n_chosen` terms are in. A condition must gain more than `price`."""
        cdef size_t j
        self.matrix, self.right, self.costs, self.price = matrix, right, costs, price
        self.chosen.resize(len(costs))
        self.line.resize(len(costs))
        self.diagonal.resize(right.shape[0] * len(costs))
        for j in range(n_chosen):
            self.toggle(j)
        self.signs = signs
        self.futile.resize(len(costs))
        self.drop_wrong_signs()
        self.value = 0

    cdef void toggle(self, size_t p) noexcept nogil:
        cdef size_t m = self.chosen.size(), k, i, j
        cdef double sign = -1 if self.chosen[p] else 1, pivot, factor
        cdef double* row
        cdef double* source
        for k in range(self.matrix.shape[0]):
            source, pivot = &self.matrix[k, p, 0], self.matrix[k, p, p]
            self.value += self.right[k, p] * self.right[k, p] / pivot
            for i in range(m):
                if i != p:
                    row, factor = &self.matrix[k, i, 0], source[i] / pivot
                    for j in range(m):
                        row[j] -= factor * source[j]
                    row[p] = sign * factor
                    self.right[k, i] -= factor * self.right[k, p]
            for j in range(m):
                source[j] *= sign / pivot
            source[p] = -1 / pivot
            self.right[k, p] *= sign / pivot
        self.chosen[p] = not self.chosen[p]
        self.size += <int>sign * self.costs[p]
        self.value -= sign * self.price * self.costs[p]

    cdef bint drop_wrong_signs(self) noexcept nogil:
        """One at a time, the furthest from its bound first. Returns whether there were any."""
        cdef size_t j, worst
        cdef double most, excess
        cdef bint found = False
        while True:
            worst, most = 0, -1
            for j in range(self.signs.size()):
                if self.chosen[j] and self.signs[j] * self.right[0, j] < 0:
                    excess = fabs(self.right[0, j] * self.right[0, j] / self.matrix[0, j, j])
                    if excess > most:
                        worst, most = j, excess
            if not worst:
                return found
            self.toggle(worst)
            found = True

    cdef void rule_out(self, size_t i, bint shrinks) noexcept nogil:
        """Strikes from `line` the terms that would replace term i with the wrong sign, or in vain."""
        cdef double solved = self.right[0, i] / self.matrix[0, i, i] if i else 0, left
        cdef size_t j
        for j in range(self.signs.size()):
            left = self.right[0, j] - self.matrix[0, i, j] * solved
            if self.signs[j] * left < 0 or (self.futile[j if j else i] and not shrinks):
                self.line[j] = -INFINITY

    cdef bint move(self, Py_ssize_t limit) noexcept nogil:
        """Adds, drops or swaps a term: for the most gain per condition or, over the limit, least loss."""
        cdef size_t m = self.chosen.size(), out = 0, into = 0, i, j, k
        cdef bint shrinks = self.size > limit
        cdef double best = -INFINITY, before = self.value, inverse, solved, dropped, left, merit
        cdef vector[uint8_t] was_chosen
        cdef Py_ssize_t growth
        cdef const double* row
        cdef const double* right
        cdef const double* diagonal
        cdef double* line = self.line.data()
        for k in range(self.matrix.shape[0]):
            for j in range(m):
                self.diagonal[k * m + j] = self.matrix[k, j, j]
        for i in range(m):
            if not self.chosen[i]:
                continue
            self.line.assign(m, 0)
            dropped = 0
            for k in range(self.matrix.shape[0]):
                row, right, diagonal = &self.matrix[k, i, 0], &self.right[k, 0], &self.diagonal[k * m]
                inverse = 1 / row[i] if i else 0
                solved = right[i] * inverse
                dropped += right[i] * solved
                for j in range(m):
                    left = right[j] - row[j] * solved
                    line[j] += left * left / (diagonal[j] - row[j] * row[j] * inverse)
            line[0] = 0
            if self.signs.size():
                self.rule_out(i, shrinks)
            for j in range(m):
                growth = self.costs[j] - self.costs[i]
                if (j and self.chosen[j]) or (growth >= 0 if shrinks else self.size + growth > limit):
                    continue
                merit = line[j] + dropped - self.price * growth
                if not shrinks and merit <= 1e-3 * self.price - CLOSE * dropped:
                    continue
                merit /= -growth if shrinks else max(growth, 0.5)
                if merit > best + CLOSE * fabs(merit):
                    best, out, into = merit, i, j
        if self.signs.size():
            was_chosen = self.chosen
        if out:
            self.toggle(out)
        if into:
            self.toggle(into)
        if self.drop_wrong_signs() and not shrinks and self.value <= before + 1e-3 * self.price:
            self.futile[into if into else out] = True  # It gained only by turning other terms round.
            for j in range(m):
                if self.chosen[j] != was_chosen[j]:
                    self.toggle(j)
        self.moves_left -= 1
        return out or into

    cdef void settle(self, Py_ssize_t limit) noexcept nogil:
        while (self.moves_left > 0 or self.size > limit) and self.move(limit):
            pass

    def run(self, Py_ssize_t budget, Py_ssize_t max_moves):
        """The positions of the best terms found within the budget of conditions, and their points."""
        cdef double best = -INFINITY
        cdef Py_ssize_t detour
        self.moves_left = max_moves
        # No single move trades one long rule for several short ones. Leaving the budget and returning does.
        for detour in (0, 3, -3, 6):
            with nogil:
                self.settle(max(budget + detour, 0))
                self.settle(budget)
            if self.value > best + 1e-3 * self.price:
                best, chosen = self.value, np.flatnonzero(self.chosen)
                points = np.ascontiguousarray(np.asarray(self.right).T[chosen])
        return chosen, points
