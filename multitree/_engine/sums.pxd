from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from multitree._engine.histogram cimport Histogram

# The weight of some rows and the weighted sum of their targets.
cdef struct Moments:
    double weight
    double sum


cdef class Sums(Histogram):
    # Set by focus(). A target counts in whole steps above the node's lowest, so that under whole weights
    # sums are exact, and neither the order of rows nor their repeats can settle a tie.
    cdef double lowest, step
    cdef Moments whole
    cdef vector[Moments] moments  # of each of `rows`

    # Set by count(), with `codes`: running[i] holds the rows with the first i of them.
    cdef vector[Moments] running
    cdef vector[Moments] by_code  # all zero between calls


cdef inline Moments between(const Moments* running, int32_t begin, int32_t end) noexcept nogil:
    """The rows with codes[begin:end]."""
    return Moments(running[end].weight - running[begin].weight, running[end].sum - running[begin].sum)


cdef inline double contrast(Moments part, Moments whole, double min_leaf) noexcept nogil:
    """The fall in squared error if `part` is split off, times all weight; -1 for a light side."""
    cdef double rest = whole.weight - part.weight
    cdef double gap = part.sum * rest - (whole.sum - part.sum) * part.weight
    return -1 if min(part.weight, rest) < min_leaf else gap * gap / (part.weight * rest)
