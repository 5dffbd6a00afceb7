from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libcpp.vector cimport vector

from opus._bitset cimport WalkStep
from opus._core.types cimport CodeSource


cdef enum:
    MOST_BINS = 65535  # Of all columns together, so that a bin's number fits 16 bits.


# A column, whose bins are numbered from `first` on among those of all columns.
cdef struct Axis:
    size_t first, n_bins
    size_t largest          # The bin with most rows.
    size_t first_panel      # Which holds its first lane.
    vector[int32_t] rows    # By bin,
    vector[int32_t] starts  # each of which begins here.
    vector[WalkStep] steps      # A walk through all its operators.
    vector[size_t] after    # By step: where the next group of operators begins.


# The bins from `low` up to `high` of a column, the operator that covers them, and that for the rest.
cdef struct Lane:
    int32_t ops[2]  # Either may be -1.
    int32_t axis, low, high


# Neighbouring lanes of one panel whose `low` rises by one, as does their `high` or not at all.
cdef struct LaneRun:
    int32_t first, length, rise


# What the cost of histograms depends on, for one column.
cdef struct Extent:
    int64_t n_bins, n_ops, n_groups
    int32_t column


cdef class Bins:
    cdef bint is_built
    cdef size_t n_rows, n_bins, most_bins
    cdef vector[Axis] axes         # Those with most bins first. A rule lists its operators in this order.
    cdef vector[uint16_t] bin_of   # By row, then by axis.
    cdef vector[Lane] lanes        # Whole panels.
    cdef vector[LaneRun] runs      # Of those in use.
    cdef vector[int32_t] rank      # By operator, its place in that order.

    cdef int build(self, const CodeSource* source, const vector[int32_t]& ops, const int32_t* group
                   ) except -1 nogil


# Those of the columns that have any of these operators, most bins first.
cdef int find_extents(const CodeSource* source, const vector[int32_t]& ops, const int32_t* group,
                      vector[Extent]* extents) except -1 nogil
