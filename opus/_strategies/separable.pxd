from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from opus._strategies.cut_interval cimport IntervalNode
from opus._strategies.interval_path cimport IntervalPath


cdef struct WeighedBit:
    uint32_t bit
    int32_t weight  # What the row adds to slope * pos - neg, scaled and rounded down.


# The rows in which two neighbouring bitsets of a chain differ, in the order in which its cuts exclude them.
cdef struct SortedRows:
    vector[WeighedBit] rows
    vector[uint32_t] n_excluded  # By each cut, from the looser bitset's on.
    double slope, tilt           # What the weights were made for.


cdef class SeparableBound:
    cdef vector[SortedRows] by_slot  # Each is filled when first needed. Clear it for another problem.
    cdef vector[uint32_t] keys, places
    cdef vector[WeighedBit] unsorted
    cdef double slope, tilt, scale
    cdef vector[uint64_t] cover      # The tight cover's positives, and the loose one's negatives.
    cdef vector[double] positives    # Of the children in that cover.

    # Clears `is_promising` if none of the node's own rules can be kept, and with one condition left drops the
    # children of which that is true. The objective must have an isoline, and the path an interval.
    cdef int prune(self, IntervalPath search, IntervalNode* node) except -1 nogil
