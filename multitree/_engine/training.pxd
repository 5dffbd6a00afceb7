from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from multitree._engine.router cimport Codes, Router


cdef class TrainingSet:
    cdef readonly int32_t n_rows, n_columns, n_classes
    cdef readonly double total  # the weight of all rows
    cdef object arguments
    cdef object array
    cdef Codes codes
    cdef const int32_t[::1] n_codes
    cdef const uint8_t[::1] nominal
    cdef const double[::1] weights  # by position; only if `weighted`
    cdef bint weighted
    cdef const double[::1] targets  # by position, ascending; only if `numeric`
    cdef bint numeric
    cdef const int32_t[::1] rows  # the positions that hold a row, ascending
    cdef const int32_t[::1] class_end  # the position after each class's last word
    cdef const int32_t[::1] word_label

    # The bitsets of column c are first_bitset[c]:first_bitset[c + 1], one per code that occurs.
    cdef size_t n_words
    cdef vector[uint64_t] bitsets
    cdef vector[int32_t] first_bitset
    cdef vector[int32_t] bitset_code
    cdef double rows_per_word

    # Appends a column's bitsets.
    cdef int pack(self, int32_t column) except -1 nogil
    # Puts every row in the router's list.
    cdef void reset(self, Router router) noexcept nogil
