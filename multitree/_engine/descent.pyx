# distutils: language = c++
"""One randomised descent: a tree of two-way splits, each the best that a few drawn columns offer."""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from multitree._engine.histogram cimport Histogram, cut_between
from multitree._engine.random cimport next_below, next_unit
from multitree._engine.router cimport NodeRows, Router
from multitree._engine.sums cimport Moments, Sums, between, contrast
from multitree._structure cimport MULTIWAY, Split, Structure, SplitTest
from multitree._engine.training cimport TrainingSet

from collections import namedtuple

import numpy as np

Grown = namedtuple("Grown", "tree gains", module=__name__)  # `gains` has each column's fall in impurity

cdef enum:
    # A nominal column with more codes always offers its best value: a random one is nearly always useless,
    # and cost 6 points of accuracy on poker hands.
    MAX_CODES_AT_RANDOM = 7
    # Parting one value from the rest again and again costs rows times values. So after this many such splits
    # on a path, each among more than MANY_CODES values, the next parts all values at once.
    MAX_PEELS = 32
    MANY_CODES = 256
    ALL = -1

cdef struct DescentTask:
    NodeRows reach
    int32_t depth
    int32_t n_spent  # columns[:n_spent] cannot split these rows, nor therefore any part of them
    int32_t n_peels

cdef struct ScoredSplit:
    double purity  # rises as the impurity that the split leaves falls; negative for no split
    SplitTest test
    bint peels  # one of more than MANY_CODES values


@cython.final
cdef class Descent:
    """Whether a node is a leaf does not depend on the seed, so descents that meet at a node agree on it."""

    cdef TrainingSet data
    cdef Structure tree
    cdef Router router
    cdef Histogram histogram
    cdef Sums sums  # the histogram, if the target is numeric
    cdef uint64_t state
    cdef int32_t max_features, max_depth
    cdef double random_splits, min_node, min_leaf
    cdef vector[DescentTask] tasks
    cdef vector[int32_t] columns
    cdef vector[double] below
    cdef double[::1] gains

    def __cinit__(self, TrainingSet data not None, settings, uint64_t seed):
        self.data, self.state = data, seed
        self.max_features, self.random_splits = settings.max_features, settings.random_splits
        self.max_depth, self.min_node = settings.max_depth, settings.min_node
        # Under very uneven weights, a lighter remainder could be rounding alone.
        self.min_leaf = max(settings.min_leaf, 1e-12 * data.total)
        self.tree = Structure()
        self.router = Router(self.tree, data.array)
        self.sums = Sums(data) if data.numeric else None
        self.histogram = self.sums if data.numeric else Histogram(data)
        self.columns = range(data.n_columns)
        self.below.resize(data.n_classes)
        self.gains = np.zeros(data.n_columns)

    def run(self, const int32_t[::1] stop):
        """A `Grown`, or None once `stop[0]` is set."""
        cdef DescentTask task
        cdef ScoredSplit best
        with nogil:
            self.router.reset()
            self.tasks.push_back(DescentTask(NodeRows(0, 0, self.data.n_rows), 0, 0, 0))
            while not self.tasks.empty() and not stop[0]:
                task = self.tasks.back()
                self.tasks.pop_back()
                self.histogram.focus(&self.router.rows[task.reach.begin], task.reach.end - task.reach.begin)
                best = self.choose(&task, &stop[0])
                if best.purity < 0 or task.depth == 0:
                    self.histogram.record(self.tree, task.reach.node)
                if best.purity >= 0:
                    self.branch_out(task, best)
        return None if stop[0] else Grown(self.tree, np.asarray(self.gains))

    cdef int branch_out(self, DescentTask task, ScoredSplit offer) except -1 nogil:
        cdef int32_t branch, n_branches = 2
        cdef double purity = -1
        if offer.peels and task.n_peels >= MAX_PEELS:
            purity = self.purity_of_all(offer.test.column)
        if purity >= 0:
            offer.purity, offer.test.low, offer.test.high = purity, MULTIWAY, MULTIWAY
            n_branches = self.histogram.n_codes
            self.histogram.record(self.tree, task.reach.node)
        self.gains[offer.test.column] += self.histogram.gain(offer.purity)
        cdef int32_t index = self.tree.open(task.reach.node, offer.test, n_branches)
        cdef const Split* split = &self.tree.splits[index]
        if purity >= 0:
            for branch in range(n_branches):
                self.tree.nodes[split.first_child + branch].code = self.histogram.codes[branch]
        self.router.divide(split, task.reach.begin, task.reach.end)
        task.depth, task.n_peels = task.depth + 1, task.n_peels + offer.peels
        for branch in range(n_branches):
            task.reach = self.router.branch(split, branch)
            self.tasks.push_back(task)
        return 0

    cdef ScoredSplit choose(self, DescentTask* task, const int32_t* stop) noexcept nogil:
        """The best offer for the node in focus. A column without any does not count as drawn."""
        cdef ScoredSplit offer, best = ScoredSplit(-1, SplitTest(0, 0, 0), False)
        if self.histogram.is_pure or self.histogram.total < self.min_node:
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

    cdef ScoredSplit offer_of(self, int32_t column) noexcept nogil:
        """One of the column's splits at random, or else its best."""
        cdef ScoredSplit offer = ScoredSplit(-1, SplitTest(column, 0, 0), False)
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
            offer.peels = n > MANY_CODES
            for i in range(n):
                self.try_value(&offer, i)
                if n == 2:  # the other value makes the same split
                    break
        else:
            self.try_cuts(&offer, ALL)
        return offer

    cdef void try_value(self, ScoredSplit* offer, int32_t index) noexcept nogil:
        """One value against the rest."""
        cdef int32_t code = self.histogram.codes[index]
        cdef double weight, purity
        cdef Moments part
        if self.sums is None:
            purity = self.purity(&self.histogram.cells[<size_t>code * self.histogram.n_classes], &weight)
        else:
            part = between(self.sums.running.data(), index, index + 1)
            purity, weight = contrast(part, self.sums.whole, self.min_leaf), part.weight
        if purity > offer.purity:
            # Of two values, name the lighter, so that an unseen one goes with the heavier.
            if self.histogram.n_codes == 2 and 2 * weight > self.histogram.total:
                code = self.histogram.codes[1]
            offer.purity, offer.test.low, offer.test.high = purity, code, code

    cdef void try_cuts(self, ScoredSplit* offer, int32_t only) noexcept nogil:
        """Every cut, or only that above one code; with the missing values below it, and then above it."""
        if self.sums is None:
            self.try_cuts_of_classes(offer, only)
        else:
            self.try_cuts_of_sums(offer, only)

    cdef inline int32_t n_sides_for_missing(self) noexcept nogil:
        return 2 if self.histogram.codes[0] == 0 else 1

    cdef inline void take_cut(
        self, ScoredSplit* offer, double purity, int32_t first, int32_t i, double weight
    ) noexcept nogil:
        """That after codes[i], with codes[first:i + 1], of this weight, below it."""
        cdef const int32_t* codes = self.histogram.codes.data()
        # Where no value is missing, one that turns up later goes with the heavier side.
        offer.test.low = first if codes[0] == 0 else 2 * weight < self.histogram.total
        offer.purity, offer.test.high = purity, cut_between(codes[i], codes[i + 1])

    cdef void try_cuts_of_sums(self, ScoredSplit* offer, int32_t only) noexcept nogil:
        cdef const int32_t* codes = self.sums.codes.data()
        cdef const Moments* running = self.sums.running.data()
        cdef Moments whole = self.sums.whole
        cdef double purity, best, min_leaf = self.min_leaf
        cdef int32_t i, first, chosen, begin = 0, end = self.sums.n_codes - 1
        if only != ALL:
            for i in range(end):
                begin += codes[i + 1] <= only
            end = min(begin + 1, end)
        for first in range(self.n_sides_for_missing()):
            best, chosen = -1, 0
            for i in range(max(first, begin), end):
                purity = contrast(between(running, first, i + 1), whole, min_leaf)
                chosen += (i - chosen) & -<int32_t>(purity > best)  # without a branch
                best = max(best, purity)
            if best > offer.purity:
                self.take_cut(offer, best, first, chosen, running[chosen + 1].weight)

    cdef void try_cuts_of_classes(self, ScoredSplit* offer, int32_t only) noexcept nogil:
        cdef size_t k, n = self.histogram.n_classes
        cdef const int32_t* codes = self.histogram.codes.data()
        cdef const double* cell
        cdef double* below = self.below.data()
        cdef double purity, weight
        cdef int32_t i, first
        for first in range(self.n_sides_for_missing()):
            for i in range(first, self.histogram.n_codes - 1):
                cell = &self.histogram.cells[codes[i] * n]
                for k in range(n):
                    below[k] = cell[k] + (below[k] if i > first else 0)
                if codes[i + 1] <= only:
                    continue
                purity = self.purity(below, &weight)
                if purity > offer.purity:
                    self.take_cut(offer, purity, first, i, weight)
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

    cdef double purity_of_all(self, int32_t column) noexcept nogil:
        """Of a split with a branch for each value, which the histogram then lists."""
        cdef size_t k, n = self.histogram.n_classes
        cdef const double* cell
        cdef Moments part
        cdef double weight, squares, purity = 0, total = self.histogram.total
        cdef int32_t i
        self.histogram.count(column)
        for i in range(self.histogram.n_codes):
            if self.sums is None:
                cell, weight, squares = &self.histogram.cells[self.histogram.codes[i] * n], 0, 0
                for k in range(n):
                    weight += cell[k]
                    squares += cell[k] * cell[k]
            else:
                part = between(self.sums.running.data(), i, i + 1)
                weight = part.weight
                squares = total * (part.sum - part.weight * self.sums.whole.sum / total) ** 2
            if weight < self.min_leaf:
                return -1
            purity += squares / weight
        return purity
