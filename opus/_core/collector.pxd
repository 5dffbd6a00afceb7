from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.map cimport map
from libcpp.vector cimport vector

from opus._core.budget cimport Budget
from opus._core.scorers cimport Scorer
from opus._core.problem cimport Problem
from opus._core.types cimport Bar, Counts, Settings


cdef struct Entry:
    double value
    Counts counts
    vector[int32_t] ops
    vector[uint64_t] key  # Entries with one key are one finding.
    uint64_t epoch


# An earlier finding, which later ones may overlap only so far.
cdef struct Earlier:
    vector[uint64_t] cover
    double support


cdef class Collector:
    cdef Problem problem
    cdef Scorer scorer
    cdef Budget budget
    cdef Settings settings
    cdef Bar bar
    cdef vector[Entry] entries  # Best first, except that ties stay in the order found.
    cdef map[vector[uint64_t], size_t] length_of
    cdef vector[Earlier] earlier
    cdef uint64_t epoch         # Counts the layouts that the problem has had.
    cdef int64_t n_bytes
    cdef Entry candidate
    cdef vector[uint64_t] cover, scratch, suffixes

    cdef void clear(self) noexcept nogil
    cdef bint is_single(self) noexcept nogil
    cdef int avoid(self, const vector[int32_t]& ops) except -1 nogil
    cdef int offer(self, const vector[int32_t]& ops, Counts counts, double* floor) except -1 nogil
    cdef int identify(self) except -1 nogil
    cdef int overlaps(self) except -1 nogil
    cdef int is_productive(self) except -1 nogil
    cdef int insert(self) except -1 nogil
    cdef void forget(self, size_t index) noexcept nogil
    cdef int simplify(self) except -1 nogil
    cdef int simplify_entry(self, Entry* entry) except -1 nogil
