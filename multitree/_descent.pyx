# distutils: language = c++
"""One randomised descent: a tree of two-way Gini splits, each the best among a few drawn columns."""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from multitree._histogram cimport Histogram, cut_between
from multitree._random cimport next_below, next_unit
from multitree._router cimport Reach, Router
from multitree._structure cimport Split, Structure, Test
from multitree._training cimport TrainingSet

import numpy as np

KNOBS = {"cut": 0.0}

cdef struct Task:
    Reach reach
    int32_t depth
    int32_t n_constant  # columns[:n_constant] are known to be constant in these rows


cdef inline double purity(const double* part, const double* totals, double total, size_t n, double* weight) noexcept nogil:
    """The weight of the rows less their Gini impurity, summed over `part` and the rest."""
    cdef double inside = 0, squares_in = 0, squares_out = 0
    cdef size_t k
    for k in range(n):
        inside += part[k]
        squares_in += part[k] * part[k]
        squares_out += (totals[k] - part[k]) * (totals[k] - part[k])
    weight[0] = inside
    # Under very uneven weights, what remains of the total can be rounding alone.
    if inside <= 1e-12 * total or total - inside <= 1e-12 * total:
        return 0
    return (squares_in * (total - inside) + squares_out * inside) / (inside * (total - inside))


@cython.final
cdef class Descent:
    cdef TrainingSet data
    cdef Structure tree
    cdef Router router
    cdef Histogram histogram
    cdef uint64_t state
    cdef int32_t max_features, max_depth
    cdef double min_weight
    cdef vector[int32_t] columns
    cdef vector[double] below
    cdef double[::1] importances
    cdef Test best
    cdef double best_purity
    cdef double cut

    def __cinit__(
        self, TrainingSet data not None, uint64_t seed, int32_t max_features, double min_weight, int32_t max_depth
    ):
        self.data, self.state = data, seed
        self.max_features, self.min_weight, self.max_depth = max_features, min_weight, max_depth
        self.tree = Structure()
        self.router = Router(self.tree, data.array, data.n_rows)
        self.histogram = Histogram(data)
        self.columns = range(data.n_columns)
        self.below.resize(data.n_classes)
        self.importances = np.zeros(data.n_columns)
        self.cut = KNOBS["cut"]

    def run(self, int32_t[::1] stop):
        """The tree and each column's fall in impurity, or None once `stop[0]` is set."""
        cdef vector[Task] tasks
        cdef Task task
        cdef int32_t index, branch
        cdef const Split* split
        with nogil:
            self.data.reset(self.router)
            tasks.push_back(Task(Reach(0, 0, self.data.n_rows), 0, 0))
            while not tasks.empty() and not stop[0]:
                task = tasks.back()
                tasks.pop_back()
                self.histogram.focus(&self.router.rows[task.reach.begin], task.reach.end - task.reach.begin)
                if not self.choose(&task):
                    self.histogram.record(self.tree, task.reach.node)
                    continue
                if task.depth == 0:
                    self.histogram.record(self.tree, 0)
                self.credit()
                index = self.tree.open(task.reach.node, self.best, 2)
                split = &self.tree.splits[index]
                self.router.divide(split, task.reach.begin, task.reach.end)
                for branch in range(2):
                    tasks.push_back(Task(self.router.branch(split, branch), task.depth + 1, task.n_constant))
        return None if stop[0] else (self.tree, np.asarray(self.importances))

    cdef bint choose(self, Task* task) noexcept nogil:
        """Find `best` for the node in focus; false for a leaf. Constant columns do not count as drawn."""
        if self.histogram.n_classes < 2 or self.histogram.total < self.min_weight:
            return False
        if task.depth == self.max_depth:
            return False
        cdef int32_t* columns = self.columns.data()
        cdef int32_t drawn, column, end = self.data.n_columns
        self.best_purity = -1
        while task.n_constant < end and self.data.n_columns - end < self.max_features:
            drawn = task.n_constant + next_below(&self.state, end - task.n_constant)
            column = columns[drawn]
            self.histogram.count(column)
            if self.histogram.n_codes < 2:
                columns[drawn], columns[task.n_constant] = columns[task.n_constant], column
                task.n_constant += 1
                continue
            end -= 1
            columns[drawn], columns[end] = columns[end], column
            if self.data.nominal[column]:
                self.try_values(column)
            else:
                self.try_cuts(column, 0)
                if self.histogram.codes[0] == 0:
                    self.try_cuts(column, 1)
        return self.best_purity >= 0

    cdef void try_values(self, int32_t column) noexcept nogil:
        """One value against the rest."""
        cdef size_t n = self.histogram.n_classes
        cdef int32_t i, code
        cdef bint two_values = self.histogram.n_codes == 2
        cdef double value, weight, total = self.histogram.total
        for i in range(1 if two_values else self.histogram.n_codes):
            code = self.histogram.codes[i]
            value = purity(&self.histogram.cells[code * n], self.histogram.totals.data(), total, n, &weight)
            if value > self.best_purity:
                # Of two values, name the lighter, so that an unseen one goes with the heavier.
                if two_values and 2 * weight > total:
                    code = self.histogram.codes[1]
                self.best_purity, self.best = value, Test(column, code, code)

    cdef void try_cuts(self, int32_t column, int32_t first) noexcept nogil:
        """Every cut of codes[first:]. Missing values, if any, lie below for first == 0 and above for 1."""
        cdef size_t k, n = self.histogram.n_classes
        cdef const int32_t* codes = self.histogram.codes.data()
        cdef const double* cell
        cdef double* below = self.below.data()
        cdef double value, weight, total = self.histogram.total
        cdef int32_t i, low, target = -1
        if self.cut and self.histogram.n_codes - first > 1 and next_unit(&self.state) <= self.cut:
            target = codes[first] + next_below(&self.state, codes[self.histogram.n_codes - 1] - codes[first])
        for i in range(first, self.histogram.n_codes - 1):
            cell = &self.histogram.cells[codes[i] * n]
            for k in range(n):
                below[k] = cell[k] + (below[k] if i > first else 0)
            if target >= 0 and not codes[i] <= target < codes[i + 1]:
                continue
            value = purity(below, self.histogram.totals.data(), total, n, &weight)
            if value > self.best_purity:
                # Where no value is missing, one that turns up later goes with the heavier side.
                low = first if codes[0] == 0 else 2 * weight < total
                self.best_purity, self.best = value, Test(column, low, cut_between(codes[i], codes[i + 1]))

    cdef void credit(self) noexcept nogil:
        cdef double squares = 0
        cdef int32_t k
        for k in range(self.histogram.n_classes):
            squares += self.histogram.totals[k] * self.histogram.totals[k]
        self.importances[self.best.column] += max(0.0, self.best_purity - squares / self.histogram.total)
