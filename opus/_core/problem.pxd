from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._core.layout cimport Layout, Rows
from opus._core.types cimport View


cdef class Problem:
    cdef Layout layout
    cdef View view
    cdef vector[int32_t] ops     # The operators active at the start state.
    cdef vector[int32_t] group   # A rule uses at most one operator of a group.
    cdef vector[uint8_t] nested  # Whether the covers in an operator's group form a chain.
    cdef vector[int32_t] chains  # Those groups.
    cdef Problem mirror          # The same for the opposite sign, where both are sought; otherwise None.
    cdef object storage
    cdef vector[uint64_t] matrix, transposed

    # Lays out the rows, and copies the covers from a matrix in the rows' own order.
    cdef int load(self, const Rows* rows, const uint64_t* matrix, size_t n_words) except -1 nogil
    # Brings the mirror up to date.
    cdef int reflect(self) except -1 nogil
    # The rows that all these operators cover.
    cdef int cover_of(self, const int32_t* ops, size_t n_ops, vector[uint64_t]* cover) except -1 nogil
