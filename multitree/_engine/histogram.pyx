# distutils: language = c++
"""Class weights per code of one column in one node."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset
from libcpp.algorithm cimport sort, unique

from multitree._engine.router cimport code_t, column_of

cdef enum:
    N_LANES = 4


cdef inline int32_t count_below(const int32_t* rows, int32_t n, int32_t limit) noexcept nogil:
    """How many of the ascending rows are below `limit`, given that the first is."""
    cdef int32_t found = 0, half
    while n > 1:
        half = n // 2
        found += half if rows[found + half] < limit else 0
        n -= half
    return found + 1


cdef inline void count_in_lanes(Histogram self, const code_t* column, int32_t n_codes) noexcept nogil:
    """For many rows. Runs of one code would wait on one counter, so neighbours use different ones."""
    cdef uint32_t* lanes = self.lanes.data()
    cdef const int32_t* rows = self.rows
    cdef Py_ssize_t i, k, end, code
    cdef double weight
    for k in range(self.n_classes):
        memset(lanes, 0, N_LANES * n_codes * sizeof(uint32_t))
        i, end = self.starts[k], self.starts[k + 1]
        while i + N_LANES <= end:
            lanes[N_LANES * <size_t>column[rows[i]]] += 1
            lanes[N_LANES * <size_t>column[rows[i + 1]] + 1] += 1
            lanes[N_LANES * <size_t>column[rows[i + 2]] + 2] += 1
            lanes[N_LANES * <size_t>column[rows[i + 3]] + 3] += 1
            i += N_LANES
        while i < end:
            lanes[N_LANES * <size_t>column[rows[i]]] += 1
            i += 1
        for code in range(n_codes):
            i = N_LANES * code
            self.cells[code * self.n_classes + k] = lanes[i] + lanes[i + 1] + lanes[i + 2] + lanes[i + 3]
    for code in range(n_codes):
        weight = 0
        for k in range(self.n_classes):
            weight += self.cells[code * self.n_classes + k]
        self.codes[self.n_codes] = code
        self.n_codes += weight > 0


cdef inline void count_singly(Histogram self, const code_t* column, int32_t n_codes) noexcept nogil:
    """For few rows, or weighted ones: the work does not grow with the codes that are absent."""
    cdef const int32_t* rows = self.rows
    cdef const int32_t* row_class = self.row_class.data()
    cdef const double* weights = &self.data.weights[0] if self.data.weighted else NULL
    cdef double* cells = self.cells.data()
    cdef int32_t* codes = self.codes.data()
    cdef size_t code, n_classes = self.n_classes
    cdef Py_ssize_t i, n_rows = self.n_rows, n_marks = (n_codes + 63) // 64
    cdef uint64_t* marks = self.marks.data()
    cdef uint64_t word = 0
    if n_marks == 1:
        for i in range(n_rows):
            code = column[rows[i]]
            cells[code * n_classes + row_class[i]] += weights[rows[i]] if weights else 1
            word |= 1ULL << code
        marks[0] = word
    elif n_marks <= 8 * n_rows:
        for i in range(n_rows):
            code = column[rows[i]]
            cells[code * n_classes + row_class[i]] += weights[rows[i]] if weights else 1
            marks[code >> 6] |= 1ULL << (code & 63)
    else:
        for i in range(n_rows):
            codes[i] = code = column[rows[i]]
            cells[code * n_classes + row_class[i]] += weights[rows[i]] if weights else 1
        sort(codes, codes + n_rows)
        self.n_codes = unique(codes, codes + n_rows) - codes
        return
    self.n_codes = take_marks(marks, n_marks, codes)


cdef inline void count_rows(Histogram self, const code_t* column, int32_t n_codes) noexcept nogil:
    if not self.data.weighted and self.n_rows // self.n_classes >= 2 * n_codes:
        count_in_lanes(self, column, n_codes)
    else:
        count_singly(self, column, n_codes)


cdef class Histogram:
    """One thread's counting space."""

    def __cinit__(self, TrainingSet data not None):
        cdef size_t most_codes = max(data.n_codes, default=0)
        self.data = data
        self.labels.resize(data.n_classes)
        self.starts.resize(data.n_classes + 1)
        self.totals.resize(data.n_classes)
        self.codes.resize(most_codes + 1)
        self.cells.resize(most_codes * data.n_classes + 1)
        self.marks.resize(most_codes // 64 + 1)
        self.lanes.resize(N_LANES * most_codes)
        self.row_class.resize(data.n_rows)

    cdef void focus(self, const int32_t* rows, int32_t n_rows) noexcept nogil:
        cdef int32_t i, label, begin = 0, end, k = 0
        cdef int32_t* row_class = self.row_class.data()
        cdef double weight
        self.clear()
        self.rows, self.n_rows, self.total = rows, n_rows, 0
        while begin < n_rows:
            label = self.data.labels[rows[begin]]
            end = begin + count_below(rows + begin, n_rows - begin, self.data.class_end[label])
            weight = end - begin
            if self.data.weighted:
                weight = 0
                for i in range(begin, end):
                    weight += self.data.weights[rows[i]]
            for i in range(begin, end):
                row_class[i] = k
            self.labels[k], self.starts[k + 1], self.totals[k] = label, end, weight
            self.total += weight
            begin = end
            k += 1
        self.n_classes, self.is_pure = k, k < 2

    cdef void count(self, int32_t column) noexcept nogil:
        cdef const void* codes = column_of(&self.data.codes, column)
        self.clear()
        if self.data.codes.width == 1:
            count_rows(self, <const uint8_t*>codes, self.data.n_codes[column])
        elif self.data.codes.width == 2:
            count_rows(self, <const uint16_t*>codes, self.data.n_codes[column])
        else:
            count_rows(self, <const uint32_t*>codes, self.data.n_codes[column])

    @cython.final
    cdef double impurity(self) noexcept nogil:
        cdef double purity = 0
        cdef int32_t k
        for k in range(self.n_classes):
            purity += self.totals[k] * self.totals[k]
        return self.total - purity / self.total

    cdef double gain(self, double purity) noexcept nogil:
        return max(0.0, self.impurity() - (self.total - purity))

    cdef int record(self, Structure structure, int32_t node) except -1 nogil:
        cdef int32_t k
        for k in range(self.n_classes):
            structure.add_tally(node, self.labels[k], self.totals[k])
        return 0

    @cython.final
    cdef void clear(self) noexcept nogil:
        cdef size_t i, n_classes = self.n_classes
        cdef double* cell
        for i in range(<size_t>self.n_codes):
            cell = self.cells.data() + self.codes[i] * n_classes
            # Two stores suit most nodes, and cost far less than a call.
            cell[0] = cell[1] = 0
            if n_classes > 2:
                memset(cell + 2, 0, (n_classes - 2) * sizeof(double))
        self.n_codes = 0
