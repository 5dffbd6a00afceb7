from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libcpp.vector cimport vector

from multitree._structure cimport Split, Structure

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

# An encoded table: each column is n_rows codes of `width` bytes. Whoever holds one keeps its array alive.
cdef struct Codes:
    const char* data
    size_t n_rows
    int width

# Of a C-contiguous array of shape (columns, rows).
cdef Codes codes_of(array) except *


cdef inline const void* column_of(const Codes* codes, int32_t column) noexcept nogil:
    return codes.data + column * codes.n_rows * codes.width


cdef inline uint32_t code_at(const Codes* codes, int32_t column, int32_t row) noexcept nogil:
    if codes.width == 1:
        return (<const uint8_t*>column_of(codes, column))[row]
    if codes.width == 2:
        return (<const uint16_t*>column_of(codes, column))[row]
    return (<const uint32_t*>column_of(codes, column))[row]


# The rows of a node, as a range of a row list.
cdef struct NodeRows:
    int32_t node
    int32_t begin
    int32_t end


cdef class Router:
    cdef Structure structure
    cdef object array
    cdef Codes codes
    cdef vector[int32_t] rows
    cdef vector[int32_t] scratch
    # After divide(): branch b has rows[bounds[b]:bounds[b + 1]]; rows without a branch follow the last.
    cdef vector[int32_t] bounds

    # Lists every row, ascending.
    cdef void reset(self) noexcept nogil
    # Reorders rows[begin:end] by the split's branches, and sets `bounds`.
    cdef int divide(self, const Split* split, int32_t begin, int32_t end) except -1 nogil
    # A branch of the split that was divided last.
    cdef NodeRows branch(self, const Split* split, int32_t index) noexcept nogil
    # The branch that a row takes, or n_branches if there is none.
    cdef int32_t branch_of(self, const Split* split, int32_t row) noexcept nogil
    # divide() for a multiway split, once `bounds` is zeroed.
    cdef void divide_many_ways(self, const Split* split, int32_t begin, int32_t end) noexcept nogil


cdef struct PendingSplit:
    int32_t split
    int32_t begin
    int32_t end
    double share

# Rows that arrive at a node; or, if `stranded`, that stay there because a split has no branch for them.
cdef struct Visit:
    NodeRows reach
    bint stranded
    double share  # the node's part in a weighted mean


cdef class Walk:
    cdef Router router
    cdef vector[PendingSplit] pending
    cdef vector[Visit] visits
    cdef const Split* passed  # the split that led to `visits`; NULL at the root
    cdef bint started
    cdef size_t unchecked  # rows passed since the last look for Ctrl-C

    # Reaches the root, and then passes one split at a time; false when none is left. Ctrl-C raises here.
    cdef int advance(self) except -1 nogil
    # Lists a visit and queues the node's splits, unless it has no rows.
    cdef int arrive(self, NodeRows reach, double share) except -1 nogil
