# distutils: language = c++
"""The histogram of a numeric target: running sums over the codes of one column in one node."""

cimport cython
from libc.math cimport frexp, ldexp
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort, unique

from multitree._engine.histogram cimport take_marks
from multitree._engine.router cimport code_t, column_of
from multitree._engine.training cimport TrainingSet
from multitree._structure cimport SUM, WEIGHT, Structure

cdef enum:
    # Most nodes are this small. Their rows are sorted by comparing all pairs, with no branch to mispredict.
    FEW_ROWS = 16
    # A node's targets keep this many bits even where huge weights then make their sums inexact.
    FEWEST_BITS = 20
    N_LANES = 4


cdef inline Moments plus(Moments a, Moments b) noexcept nogil:
    return Moments(a.weight + b.weight, a.sum + b.sum)


cdef inline void sum_few(Sums self, const code_t* column) noexcept nogil:
    cdef int32_t[FEW_ROWS] keys, ranks
    cdef int32_t[FEW_ROWS + 1] ranked
    cdef const Moments* moments = self.moments.data()
    cdef Moments* running = self.running.data()
    cdef int32_t* codes = self.codes.data()
    cdef Moments so_far = Moments(0, 0)
    cdef Py_ssize_t i, j, n = self.n_rows, n_found = 0
    for i in range(FEW_ROWS):
        keys[i] = ranks[i] = 0
    for i in range(n):
        keys[i] = column[self.rows[i]] * FEW_ROWS + i
    for i in range(n):
        for j in range(FEW_ROWS):
            ranks[j] += keys[i] < keys[j]
    for i in range(n):
        ranked[ranks[i]] = keys[i]
    ranked[n] = INT32_MAX
    for i in range(n):
        so_far = plus(so_far, moments[<uint32_t>ranked[i] % FEW_ROWS])
        codes[n_found], running[n_found + 1] = <uint32_t>ranked[i] // FEW_ROWS, so_far
        n_found += (ranked[i] ^ ranked[i + 1]) >= FEW_ROWS
    self.n_codes = n_found


cdef inline void sum_in_lanes(Sums self, const code_t* column, int32_t n_codes) noexcept nogil:
    """For many rows a code. Runs of one code would wait on one cell, so neighbours use different ones."""
    cdef const int32_t* rows = self.rows
    cdef const Moments* moments = self.moments.data()
    cdef Moments* cells = self.by_code.data()
    cdef Moments found, so_far = Moments(0, 0)
    cdef Py_ssize_t i = 0, lane, cell, code, n_rows = self.n_rows, n_found = 0
    while i + N_LANES <= n_rows:
        for lane in range(N_LANES):
            cell = N_LANES * <size_t>column[rows[i + lane]] + lane
            cells[cell] = plus(cells[cell], moments[i + lane])
        i += N_LANES
    for i in range(i, n_rows):
        cell = N_LANES * <size_t>column[rows[i]]
        cells[cell] = plus(cells[cell], moments[i])
    for code in range(n_codes):
        found = Moments(0, 0)
        for cell in range(N_LANES * code, N_LANES * (code + 1)):
            found, cells[cell] = plus(found, cells[cell]), Moments(0, 0)
        so_far = plus(so_far, found)
        self.codes[n_found], self.running[n_found + 1] = code, so_far
        n_found += found.weight > 0
    self.n_codes = n_found


cdef inline void sum_many(Sums self, const code_t* column, int32_t n_codes) noexcept nogil:
    """The codes that occur are found among all, by marks or by sorting, as the rows get fewer."""
    cdef const int32_t* rows = self.rows
    cdef const Moments* moments = self.moments.data()
    cdef Moments* cells = self.by_code.data()
    cdef Moments* running = self.running.data()
    cdef int32_t* codes = self.codes.data()
    cdef uint64_t* marks = self.marks.data()
    cdef Moments so_far = Moments(0, 0)
    cdef Py_ssize_t i, code, n_rows = self.n_rows, n_marks = (n_codes + 63) // 64, n_found = 0
    if n_codes <= 2 * n_rows:
        for i in range(n_rows):
            code = column[rows[i]]
            cells[code] = plus(cells[code], moments[i])
        for code in range(n_codes):
            codes[n_found] = code
            n_found += cells[code].weight > 0
    elif n_marks <= 8 * n_rows:
        for i in range(n_rows):
            code = column[rows[i]]
            cells[code] = plus(cells[code], moments[i])
            marks[code >> 6] |= 1ULL << (code & 63)
        n_found = take_marks(marks, n_marks, codes)
    else:
        for i in range(n_rows):
            codes[i] = code = column[rows[i]]
            cells[code] = plus(cells[code], moments[i])
        sort(codes, codes + n_rows)
        n_found = unique(codes, codes + n_rows) - codes
    for i in range(n_found):
        so_far = plus(so_far, cells[codes[i]])
        running[i + 1], cells[codes[i]] = so_far, Moments(0, 0)
    self.n_codes = n_found


cdef inline void sum_rows(Sums self, const code_t* column, int32_t n_codes) noexcept nogil:
    if self.n_rows <= FEW_ROWS and n_codes < INT32_MAX // FEW_ROWS:
        sum_few(self, column)
    elif n_codes <= self.n_rows // N_LANES:
        sum_in_lanes(self, column, n_codes)
    else:
        sum_many(self, column, n_codes)


@cython.final
cdef class Sums(Histogram):
    """Of a histogram's parts it keeps up `rows`, `total`, `is_pure` and `codes`."""

    def __cinit__(self, TrainingSet data not None):
        self.moments.resize(data.n_rows)
        self.running.resize(self.codes.size() + 1)
        self.by_code.resize(max(self.codes.size(), min(N_LANES * self.codes.size(), <size_t>data.n_rows)))

    cdef void focus(self, const int32_t* rows, int32_t n_rows) noexcept nogil:
        """Turn to a node. Its rows are ascending, and so are their targets."""
        cdef const double* targets = &self.data.targets[0]
        cdef const double* weights = &self.data.weights[0] if self.data.weighted else NULL
        cdef Moments* moments = self.moments.data()
        cdef double lowest = targets[rows[0]], span = targets[rows[n_rows - 1]] - lowest
        cdef double weight, per_unit, total = 0 if weights else n_rows, summed = 0
        cdef Py_ssize_t i
        cdef int bits
        if weights:
            for i in range(n_rows):
                total += weights[rows[i]]
        # As many steps in the span as leave the sum of all rows below 2**52.
        frexp(max(total, 1.0), &bits)
        per_unit = ldexp(1, max(52 - bits, FEWEST_BITS)) / max(span, 1e-280)
        for i in range(n_rows):
            weight = weights[rows[i]] if weights else 1
            moments[i] = Moments(weight, weight * <int64_t>((targets[rows[i]] - lowest) * per_unit + 0.5))
            summed += moments[i].sum
        self.rows, self.n_rows, self.total, self.whole = rows, n_rows, total, Moments(total, summed)
        self.lowest, self.step, self.is_pure = lowest, 1 / per_unit, span == 0

    cdef void count(self, int32_t column) noexcept nogil:
        cdef const void* codes = column_of(&self.data.codes, column)
        if self.data.codes.width == 1:
            sum_rows(self, <const uint8_t*>codes, self.data.n_codes[column])
        elif self.data.codes.width == 2:
            sum_rows(self, <const uint16_t*>codes, self.data.n_codes[column])
        else:
            sum_rows(self, <const uint32_t*>codes, self.data.n_codes[column])

    cdef double gain(self, double purity) noexcept nogil:
        """The fall in squared error, from a split's `contrast`."""
        return purity * self.step * self.step / self.total

    cdef int record(self, Structure structure, int32_t node) except -1 nogil:
        structure.add_tally(node, WEIGHT, self.total)
        return structure.add_tally(node, SUM, self.total * self.lowest + self.whole.sum * self.step)
