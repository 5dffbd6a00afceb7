from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from multitree._engine.histogram cimport Histogram
from multitree._structure cimport MULTIWAY, SplitTest

# A published split: multiway if `cut` is MULTIWAY, else code <= cut, with missing below every number.
cdef struct CandidateSplit:
    int32_t column
    int32_t cut
    double gain  # in nats, times the node's weight
    double optimality  # gain ratio


cdef inline SplitTest test_of(int32_t column, int32_t cut) noexcept nogil:
    return SplitTest(column, MULTIWAY if cut == MULTIWAY else 0, cut)


cdef class GainRatio:
    cdef Histogram histogram
    cdef vector[CandidateSplit] candidates
    cdef vector[double] below  # each class's weight below a cut
    cdef vector[double] table
    cdef double information  # the node's entropy times its weight
    cdef double min_leaf

    # Fills `candidates` for the node in focus, by column and cut. A pure node has none.
    cdef int score(self, const int32_t* stop) except -1 nogil
    # Removes and returns the best candidate among those with at least average gain.
    cdef CandidateSplit take_best(self) noexcept nogil
    # The candidate of a nominal column that was just counted.
    cdef int add_multiway(self, int32_t column) except -1 nogil
    # The candidates of a numeric column that was just counted.
    cdef int add_cuts(self, int32_t column) except -1 nogil
    # `branches` and `cells` are the sums of x log x over the branches, and over their classes.
    cdef int add(self, int32_t column, int32_t cut, double branches, double cells) except -1 nogil
    # From `table` where the rows have no weights.
    cdef double x_log_x(self, double x) noexcept nogil
