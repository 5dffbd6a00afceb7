from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from multitree._engine.splits cimport Candidate

# A rejected split. It holds no cover: its node's rows are found again from the root.
cdef struct Record:
    double priority
    int32_t node
    int32_t column
    int32_t cut
    float gain

# What the selection criteria know of a node.
cdef struct Site:
    int32_t node
    int32_t depth
    double first_optimality
    double impurity  # Gini, times the node's weight


cdef class Suspended:
    cdef int selection, forgetting
    cdef uint64_t state
    cdef double now
    # records[:n_committed] is a heap; the rest, up to n_records, belongs to the subtree being grown.
    cdef Record* records
    cdef size_t n_committed, n_records, capacity

    cdef int resize(self, size_t capacity) except -1 nogil
    cdef int append(self, Record record) except -1 nogil
    cdef int suspend(self, vector[Candidate]& rejected, Site site) except -1 nogil
    cdef void commit(self) noexcept nogil
    cdef void discard(self) noexcept nogil
    cdef Record pop(self) noexcept nogil
    cdef int put_back(self, Record record) except -1 nogil
    cdef double ring(self, double rate) noexcept nogil
    cdef double priority(self, double optimality, Site site) noexcept nogil
    cdef int64_t size(self) noexcept nogil
