from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from multitree._engine.splits cimport CandidateSplit

# A rejected split. It holds no cover: its node's rows are found again from the root.
cdef struct SuspendedSplit:
    double priority
    int32_t node
    int32_t column
    int32_t cut
    float gain

# What the selection criteria know of a node.
cdef struct NodeSummary:
    int32_t node
    int32_t depth
    double first_optimality
    double impurity  # Gini, times the node's weight


cdef class SuspendedSplits:
    cdef int selection, forgetting
    cdef uint64_t state
    cdef double now
    # records[:n_committed] is a heap; the rest, up to n_records, belongs to the subtree being grown.
    cdef SuspendedSplit* records
    cdef size_t n_committed, n_records, capacity

    # Sets the capacity, which must hold the records. A failure changes nothing.
    cdef int resize(self, size_t capacity) except -1 nogil
    # Adds a record that is not yet committed.
    cdef int append(self, SuspendedSplit record) except -1 nogil
    # Appends those of a node's rejected splits that forgetting keeps. It reorders `rejected`.
    cdef int suspend(self, vector[CandidateSplit]& rejected, NodeSummary site) except -1 nogil
    # Puts the appended records in the heap.
    cdef void commit(self) noexcept nogil
    # Drops what was appended since the last commit.
    cdef void discard(self) noexcept nogil
    # Takes the split to open next. There must be one, and nothing uncommitted.
    cdef SuspendedSplit pop(self) noexcept nogil
    # Returns a popped record to the heap.
    cdef int put_back(self, SuspendedSplit record) except -1 nogil
    # The priority of a random clock set now: minus the time at which it rings.
    cdef double ring(self, double rate) noexcept nogil
    # By the selection criterion; the highest opens first.
    cdef double priority(self, double optimality, NodeSummary site) noexcept nogil
    # The bytes in use.
    cdef int64_t size(self) noexcept nogil
