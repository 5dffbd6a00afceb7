# distutils: language = c++
"""One randomised descent: a tree of two-way Gini splits, each the best that a few drawn columns offer."""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from multitree._engine.histogram cimport Histogram, cut_between
from multitree._engine.random cimport next_below, next_unit
from multitree._engine.router cimport Reach, Router
from multitree._structure cimport Split, Structure, Test
from multitree._engine.training cimport TrainingSet

import numpy as np

cdef enum:
    # A nominal column with more codes always offers its best value: a random one is nearly always useless,
    # and cost 6 points of accuracy on poker hands.
    MAX_CODES_AT_RANDOM = 7
    ALL = -1

cdef struct Task:
    Reach reach
    int32_t depth
    int32_t n_spent  # columns[:n_spent] cannot split these rows, nor therefore any part of them

cdef struct Offer:
    double purity  # the rows' weight less the impurity that the split leaves; negative for no split
    Test test


@cython.final
cdef class Descent:
    """Whether a node is a leaf does not depend on the seed, so descents that meet at a node agree on it."""

    cdef TrainingSet data
    cdef Structure tree
    cdef Router router
    cdef Histogram histogram
    cdef uint64_t state
    cdef int32_t max_features, max_depth
    cdef double random_splits, min_node, min_leaf
    cdef vector[int32_t] columns
    cdef vector[double] below
    cdef double[::1] gains

    def __cinit__(self, TrainingSet data not None, rule, uint64_t seed):
        self.data, self.state = data, seed
        self.max_features, self.random_splits = rule.max_features, rule.random_splits
        self.max_depth, self.min_node = rule.max_depth, rule.min_node
        # Under very uneven weights, a lighter remainder could be rounding alone.
        self.min_leaf = max(rule.min_leaf, 1e-12 * data.total)
        self.tree = Structure()
        self.router = Router(self.tree, data.array, data.n_rows)
        self.histogram = Histogram(data)
        self.columns = range(data.n_columns)
        self.below.resize(data.n_classes)
        self.gains = np.zeros(data.n_columns)

    def run(self, const int32_t[::1] stop):
        """The tree and each column's fall in impurity, or None once `stop[0]` is set."""
        cdef vector[Task] tasks
        cdef Task task
        cdef Offer best
        cdef int32_t index, branch
        cdef const Split* split
        with nogil:
            self.data.reset(self.router)
            tasks.push_back(Task(Reach(0, 0, self.data.n_rows), 0, 0))
            while not tasks.empty() and not stop[0]:
                task = tasks.back()
                tasks.pop_back()
                self.histogram.focus(&self.router.rows[task.reach.begin], task.reach.end - task.reach.begin)
                best = self.choose(&task, &stop[0])
                if best.purity < 0 or task.depth == 0:
                    self.histogram.record(self.tree, task.reach.node)
                if best.purity < 0:
                    continue
                self.gains[best.test.column] += max(
                    0.0, self.histogram.impurity() - (self.histogram.total - best.purity)
                )
                index = self.tree.open(task.reach.node, best.test, 2)
                split = &self.tree.splits[index]
                self.router.divide(split, task.reach.begin, task.reach.end)
                for branch in range(2):
                    tasks.push_back(Task(self.router.branch(split, branch), task.depth + 1, task.n_spent))
        return None if stop[0] else (self.tree, np.asarray(self.gains))

    cdef Offer choose(self, Task* task, const int32_t* stop) noexcept nogil:
        """The best offer for the node in focus. A column without any does not count as drawn."""
        cdef Offer offer, best = Offer(-1, Test(0, 0, 0))
        if self.histogram.n_classes < 2 or self.histogram.total < self.min_node:
            return best
        if task.depth == self.max_depth:
            return best
        cdef int32_t* columns = self.columns.data()
        cdef int32_t drawn, column, end = self.data.n_columns
        while task.n_spent < end and self.data.n_columns - end < self.max_features and not stop[0]:
            drawn = task.n_spent + next_below(&self.state, end - task.n_spent)
            column = columns[drawn]
            offer = self.offer_of(column)
            if offer.purity < 0:
                columns[drawn], columns[task.n_spent] = columns[task.n_spent], column
                task.n_spent += 1
                continue
            end -= 1
            columns[drawn], columns[end] = columns[end], column
            if offer.purity > best.purity:
                best = offer
        return best

    cdef Offer offer_of(self, int32_t column) noexcept nogil:
        """One of the column's splits at random, or else its best."""
        cdef Offer offer = Offer(-1, Test(column, 0, 0))
        self.histogram.count(column)
        cdef const int32_t* codes = self.histogram.codes.data()
        cdef int32_t n = self.histogram.n_codes, i, lowest
        if n < 2:
            return offer
        cdef bint nominal = self.data.nominal[column]
        if n > 2 and next_unit(&self.state) <= self.random_splits:
            if not nominal:
                lowest = codes[codes[0] == 0]
                self.try_cuts(&offer, lowest + next_below(&self.state, codes[n - 1] - lowest))
            elif self.data.n_codes[column] <= MAX_CODES_AT_RANDOM:
                self.try_value(&offer, next_below(&self.state, n))
        if offer.purity >= 0:
            return offer
        if nominal:
            for i in range(1 if n == 2 else n):
                self.try_value(&offer, i)
        else:
            self.try_cuts(&offer, ALL)
        return offer

    cdef void try_value(self, Offer* offer, int32_t index) noexcept nogil:
        """One value against the rest."""
        cdef int32_t code = self.histogram.codes[index]
        cdef double weight
        cdef const double* cell = &self.histogram.cells[<size_t>code * self.histogram.n_classes]
        cdef double purity = self.purity(cell, &weight)
        if purity > offer.purity:
            # Of two values, name the lighter, so that an unseen one goes with the heavier.
            if self.histogram.n_codes == 2 and 2 * weight > self.histogram.total:
                code = self.histogram.codes[1]
            offer.purity, offer.test.low, offer.test.high = purity, code, code

    cdef void try_cuts(self, Offer* offer, int32_t only) noexcept nogil:
        """Every cut, or only that above one code; with the missing values below it, and then above it."""
        cdef size_t k, n = self.histogram.n_classes
        cdef const int32_t* codes = self.histogram.codes.data()
        cdef const double* cell
        cdef double* below = self.below.data()
        cdef double purity, weight
        cdef int32_t i, first
        for first in range(1 + (codes[0] == 0)):
            for i in range(first, self.histogram.n_codes - 1):
                cell = &self.histogram.cells[codes[i] * n]
                for k in range(n):
                    below[k] = cell[k] + (below[k] if i > first else 0)
                if codes[i + 1] <= only:
                    continue
                purity = self.purity(below, &weight)
                if purity > offer.purity:
                    # Where no value is missing, one that turns up later goes with the heavier side.
                    offer.test.low = first if codes[0] == 0 else 2 * weight < self.histogram.total
                    offer.purity, offer.test.high = purity, cut_between(codes[i], codes[i + 1])
                if only != ALL:
                    break

    cdef inline double purity(self, const double* part, double* weight) noexcept nogil:
        """Of the split into `part`, whose weight is set, and the rest."""
        cdef const double* totals = self.histogram.totals.data()
        cdef double inside = 0, squares_in = 0, squares_out = 0
        cdef size_t k
        for k in range(<size_t>self.histogram.n_classes):
            inside += part[k]
            squares_in += part[k] * part[k]
            squares_out += (totals[k] - part[k]) * (totals[k] - part[k])
        weight[0] = inside
        cdef double outside = self.histogram.total - inside
        if min(inside, outside) < self.min_leaf:
            return -1
        return (squares_in * outside + squares_out * inside) / (inside * outside)
