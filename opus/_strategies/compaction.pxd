from libc.stdint cimport INT64_MAX, int64_t

from opus._core.types cimport Node, width
from opus._search cimport Search


# The states at which a node's subtree began, and how many more would pay for compacting it; -1 if not known.
cdef struct Meter:
    int64_t start
    int64_t price


cdef inline Meter start_meter(Search search) noexcept nogil:
    """One search's copies are together smaller than the matrix. Without that much room, it makes none."""
    cdef int64_t n_bytes = 8 * width(&search.problem.view) * search.problem.op_at.size()
    return Meter(search.budget.states, -1 if n_bytes <= search.settings.memory_limit else INT64_MAX)


cdef int compact_when_paid(Node* node, Meter* meter, int64_t states) except -1 nogil
cdef void release(Node* node) noexcept nogil
