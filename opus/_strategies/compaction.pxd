from libc.stdint cimport int64_t

from opus._core.types cimport Node


# The states at which a node's subtree began, and how many more would pay for compacting it; -1 if not known.
cdef struct Meter:
    int64_t start
    int64_t price


cdef inline Meter start_meter(int64_t states) noexcept nogil:
    return Meter(states, -1)


cdef int compact_when_paid(Node* node, Meter* meter, int64_t states) except -1 nogil
cdef void release(Node* node) noexcept nogil
