from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._core.types cimport Counts, View


# The rows of one search. Any pointer may be NULL, but not both `positive` and `weights`.
cdef struct Rows:
    size_t n
    const uint8_t* positive  # Without it, a row is positive if sign * its weight is.
    const uint8_t* active    # Other rows do not exist.
    const uint8_t* within    # Other rows count in the totals, but no rule covers them.
    const double* weights
    const double* sizes
    double sign


cdef class Layout:
    cdef vector[int32_t] order  # The row at each bit, or -1.
    cdef vector[uint64_t] occupied
    cdef View view              # Without a matrix.
    cdef Counts total
    cdef double slack           # The most by which the view's weights can understate a cover's support.
    cdef bint has_unit_sizes
    cdef vector[double] word_weights, word_sizes
    cdef vector[double] bit_weights, bit_sizes  # Empty where the words' are exact.

    cdef int arrange(self, const Rows* rows) except -1 nogil
    cdef int arrange_unweighted(self, const Rows* rows) except -1 nogil
    cdef int arrange_weighted(self, const Rows* rows) except -1 nogil
    cdef int reserve(self, size_t pos_words, size_t neg_words) except -1 nogil
    cdef void occupy(self, size_t first_word, size_t n_bits) noexcept nogil
    cdef bint is_exact(self) noexcept nogil
    cdef double total_of(self, const uint64_t* cover, size_t first, size_t n_words, bint sizes) noexcept nogil
    cdef Counts measure(self, const uint64_t* cover) noexcept nogil
    cdef double support(self, const uint64_t* cover) noexcept nogil
