from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport RowTerms
from opus._core.bins cimport Bins


cdef class Pairs:
    cdef const void* bins
    cdef size_t inner, first_bin, width
    cdef bint has_potential
    # A line for each bin of the inner axis: its potential, a zero, and its sums with every later bin.
    cdef vector[uint64_t] sums

    cdef int clear(self, Bins bins, size_t inner, bint has_potential) except -1 nogil
    # Adds the listed rows from `first` up to `last`; or without a list, those rows themselves.
    cdef void add(self, const RowTerms* terms, const int32_t* rows, size_t first, size_t last) noexcept nogil
    # Uses up the sums, to write a slice without its total for each panel from the inner axis on. It leaves
    # the lanes of earlier axes, and unused ones, as they are.
    cdef void write(self, int32_t* slices, size_t stride, bint sized) noexcept nogil
