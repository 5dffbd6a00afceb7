# distutils: language = c++
"""The published method's candidate splits and their gain ratios."""

cimport cython
from libc.math cimport log

from multitree._engine.histogram cimport cut_between

# Values this close are equal but for rounding, so the earlier candidate wins on every platform.
cdef double TOLERANCE = 1e-10


@cython.final
cdef class GainRatio:
    """Scores the node that `histogram` has in focus.

    With f(x) = x log x, a node's weight times its entropy is f(weight) - sum of f(class weight).
    """

    def __cinit__(self, Histogram histogram not None, double min_leaf):
        cdef int32_t n
        self.histogram, self.min_leaf = histogram, min_leaf
        self.below.resize(histogram.data.n_classes)
        if not histogram.data.weighted:
            self.table.resize(histogram.data.n_rows + 1)
            for n in range(1, histogram.data.n_rows + 1):
                self.table[n] = n * log(n)

    cdef int score(self, const int32_t* stop) except -1 nogil:
        cdef int32_t k, column
        self.candidates.clear()
        if self.histogram.n_classes < 2:
            return 0
        self.information = self.x_log_x(self.histogram.total)
        for k in range(self.histogram.n_classes):
            self.information -= self.x_log_x(self.histogram.totals[k])
        for column in range(self.histogram.data.n_columns):
            if stop[0]:
                break
            self.histogram.count(column)
            if not self.histogram.data.nominal[column]:
                self.add_cuts(column)
            elif self.histogram.n_codes > 1:
                self.add_multiway(column)
        return 0

    cdef CandidateSplit take_best(self) noexcept nogil:
        cdef size_t i, best = 0
        cdef double least_gain = 0, best_ratio = -1
        cdef CandidateSplit candidate
        for i in range(self.candidates.size()):
            least_gain += self.candidates[i].gain
        least_gain = least_gain / self.candidates.size() - TOLERANCE * self.histogram.total
        for i in range(self.candidates.size()):
            candidate = self.candidates[i]
            if candidate.gain >= least_gain and candidate.optimality > best_ratio + TOLERANCE:
                best, best_ratio = i, candidate.optimality
        candidate = self.candidates[best]
        self.candidates[best] = self.candidates.back()
        self.candidates.pop_back()
        return candidate

    cdef int add_multiway(self, int32_t column) except -1 nogil:
        cdef size_t k, n = self.histogram.n_classes
        cdef double weight, branches = 0, cells = 0
        cdef const double* cell
        cdef int32_t i
        for i in range(self.histogram.n_codes):
            cell = &self.histogram.cells[self.histogram.codes[i] * n]
            weight = 0
            for k in range(n):
                weight += cell[k]
                cells += self.x_log_x(cell[k])
            if weight < self.min_leaf:
                return 0
            branches += self.x_log_x(weight)
        return self.add(column, MULTIWAY, branches, cells)

    cdef int add_cuts(self, int32_t column) except -1 nogil:
        cdef size_t k, n = self.histogram.n_classes
        cdef const int32_t* codes = self.histogram.codes.data()
        cdef const double* cell
        cdef double* below = self.below.data()
        cdef double weight = 0, branches, cells
        cdef int32_t i
        for k in range(n):
            below[k] = 0
        for i in range(self.histogram.n_codes - 1):
            cell = &self.histogram.cells[codes[i] * n]
            cells = 0
            for k in range(n):
                below[k] += cell[k]
                weight += cell[k]
                cells += self.x_log_x(below[k]) + self.x_log_x(self.histogram.totals[k] - below[k])
            if self.min_leaf and min(weight, self.histogram.total - weight) < self.min_leaf:
                continue
            branches = self.x_log_x(weight) + self.x_log_x(self.histogram.total - weight)
            self.add(column, cut_between(codes[i], codes[i + 1]), branches, cells)
        return 0

    cdef int add(self, int32_t column, int32_t cut, double branches, double cells) except -1 nogil:
        cdef double gain = self.information - (branches - cells)
        cdef double split_information = self.x_log_x(self.histogram.total) - branches
        if gain > TOLERANCE * self.histogram.total and split_information > 0:
            self.candidates.push_back(CandidateSplit(column, cut, gain, min(1.0, gain / split_information)))
        else:
            self.candidates.push_back(CandidateSplit(column, cut, 0, 0))
        return 0

    cdef double x_log_x(self, double x) noexcept nogil:
        if not self.table.empty():
            return self.table[<int32_t>x]
        return x * log(x) if x > 0 else 0
