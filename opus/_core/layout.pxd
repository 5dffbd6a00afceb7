from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._core.types cimport Counts, View


# The rows of one search. Any pointer may be NULL, but not both `positive` and `weights`.
cdef struct RowArrays:
    size_t n
    const uint8_t* positive  # Without it, a row is positive if its weight is.
    const uint8_t* active    # Other rows do not exist.
    const uint8_t* within    # Other rows count in the totals, but no rule covers them.
    const double* weights
    const double* sizes


cdef class Layout:
    cdef vector[int32_t] order  # The row at each bit, or -1.
    cdef vector[uint64_t] occupied
    cdef View view              # Without a matrix.
    cdef Counts total
    cdef double slack           # The most by which the view's weights can understate a cover's support.
    cdef double error, relative_error  # The most that rounding the weights can have changed a support.
    cdef double quantum         # What the weights are multiples of.
    cdef bint has_unit_sizes
    cdef bint is_unsorted       # Rows keep their places, and a negative's bit has a negative weight.
    cdef vector[double] word_weights, word_sizes
    cdef vector[double] other_weights, other_sizes  # The same, rounded the other way.
    cdef vector[double] bit_weights, bit_sizes      # Empty where the words' are exact.

    # Gives each row its bit.
    cdef int arrange(self, const RowArrays* rows) except -1 nogil
    # Leaves each row its own bit. It needs weights, and only `measure` can count its covers.
    cdef int leave_unsorted(self, const RowArrays* rows) except -1 nogil
    # Becomes the layout of the opposite sign: the other's negative words, then its positive ones.
    cdef int mirror(self, Layout other) except -1 nogil
    # Whether each row weighs what its word does.
    cdef bint is_exact(self) noexcept nogil
    # The true pos of a cover, with the true neg and size of a `tight` one, which is by default the same.
    cdef Counts measure(self, const uint64_t* cover, const uint64_t* tight=*) noexcept nogil
    # Its true size, or without sizes its true weight.
    cdef double support(self, const uint64_t* cover) noexcept nogil


cdef inline Counts counts_at(Layout self, size_t bit) noexcept nogil:
    """Those of one row."""
    cdef double weight = 1, size = 0
    if self.view.weights != NULL:
        weight = self.word_weights[bit // 64] if self.bit_weights.empty() else self.bit_weights[bit]
    if self.view.sizes != NULL:
        size = self.word_sizes[bit // 64] if self.bit_sizes.empty() else self.bit_sizes[bit]
    if bit >= 64 * self.view.pos_words:
        weight = -weight
    return Counts(0.5 * (fabs(weight) + weight), 0.5 * (fabs(weight) - weight), size)
