from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from multitree._structure cimport Structure
from multitree._engine.training cimport TrainingSet
from opus._bitset cimport lowest_bit


cdef class Histogram:
    cdef TrainingSet data

    # Set by focus(). Classes are numbered among those that the node holds, which deep down are few.
    cdef const int32_t* rows
    cdef int32_t n_rows
    cdef int32_t n_classes
    cdef vector[int32_t] labels
    cdef vector[int32_t] starts  # class k has rows[starts[k]:starts[k + 1]]
    cdef vector[double] totals
    cdef double total
    cdef bint is_pure

    # Set by count(): the codes that occur, ascending, and the weight of class k at
    # cells[code * n_classes + k]. Every other cell is zero.
    cdef int32_t n_codes
    cdef vector[int32_t] codes
    cdef vector[double] cells

    cdef vector[uint64_t] marks  # a bit for each code met; all zero between calls
    cdef vector[uint32_t] lanes  # several counters for each code
    cdef vector[int32_t] row_class  # of each of `rows`

    # Turns to a node. Its rows are ascending, and must stay in place while it is in focus.
    cdef void focus(self, const int32_t* rows, int32_t n_rows) noexcept nogil
    # Counts one column in the node in focus, in place of the last.
    cdef void count(self, int32_t column) noexcept nogil
    # The Gini impurity of the node in focus, times its weight.
    cdef double impurity(self) noexcept nogil
    # The fall in impurity, from the purity that a descent gave a split.
    cdef double gain(self, double purity) noexcept nogil
    # Gives `node` the tallies of the node in focus.
    cdef int record(self, Structure structure, int32_t node) except -1 nogil
    # Zeroes the cells of the last count.
    cdef void clear(self) noexcept nogil


cdef inline int32_t take_marks(uint64_t* marks, Py_ssize_t n_marks, int32_t* codes) noexcept nogil:
    """Lists the marked codes, ascending, and returns their number. The marks are cleared."""
    cdef Py_ssize_t i, n_found = 0
    cdef uint64_t word
    for i in range(n_marks):
        word, marks[i] = marks[i], 0
        while word:
            codes[n_found] = 64 * i + lowest_bit(word)
            n_found += 1
            word &= word - 1
    return n_found


cdef inline int32_t cut_between(int32_t code, int32_t next_code) noexcept nogil:
    """The last code below the middle of a gap. Missing is parted from all numbers, seen here or not."""
    return code + (next_code - 1 - code) // 2 if code else 0
