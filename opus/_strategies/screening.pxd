from libc.stdint cimport int32_t, uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from opus._bitset cimport Screen, RowTerms
from opus._core.bins cimport Axis, Bins
from opus._search cimport Search
from opus._strategies.potential cimport Potential, SumAndSize


# A rule that passed the screen: the operators that it adds to the path, or -1, and its rounded sums.
cdef struct Hit:
    double score
    int32_t sum, size
    int32_t ops[2]


cdef class Screening:
    cdef Search search
    cdef Bins bins
    cdef vector[SumAndSize] rows
    cdef vector[RowTerms] terms  # The same, rounded.
    cdef Potential potential
    cdef double spare_share      # Of the potential of all rows, what a rule could do without.
    cdef bint sized, is_curved, both_signs
    cdef double sum_scale, size_scale, potential_scale
    cdef double per_size, slack      # Rounding took at most per_size * size + slack from a sum,
    cdef double small_slack          # or a multiple of that per size, and this;
    cdef double size_lost, size_won  # and changed a size by at most these.
    cdef vector[int32_t] path        # The operators that the rules of a slice share.
    cdef Screen screen               # For the incumbent, and rules of
    cdef size_t length               # this length.
    cdef vector[Hit] hits
    cdef vector[int32_t] line, rule
    cdef vector[uint64_t] cover, wider
    cdef unordered_map[uint64_t, double] values  # Of generalisations, by their operators.

    # Fills self.terms. Returns False if 32 bits are too few to tell the rules apart.
    cdef int round_rows(self) except -1 nogil
    # Brings the screen up to date, for rules of this length.
    cdef void aim(self, size_t length) noexcept nogil
    # Offers the rules of a slice that pass the screen: those of the steps from `first` on, with each lane.
    cdef int offer_slice(self, const int32_t* cells, const Axis* axis, size_t first, size_t panel
                         ) except -1 nogil
    # The same for the lanes of one cell alone.
    cdef int offer_cell(self, const int32_t* cell, size_t panel) except -1 nogil
