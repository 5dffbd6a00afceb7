from libc.math cimport INFINITY

from opus._core.types cimport Counts, Incumbent, clears
from opus.objective cimport Objective


cdef struct Line:
    double slope, offset


# With sum = per_pos * pos - per_neg * neg, and a size that without sizes is pos + neg, a rule needs:
cdef enum Shape:
    UNKNOWN
    LEVEL   # sum >= offset,
    SLOPED  # sum >= slope * size + offset, where no row's sum exceeds its size; or
    CURVED  # sum^2 >= slope * size + offset, with an offset of at least 0.


# Its slope is never negative. Only the slope and the offset depend on the value and the length.
cdef struct Boundary:
    Shape shape
    double per_pos, per_neg, slope, offset


# An objective, bound to the totals of one search. Its flags decide which pruning rules are sound for it.
cdef class Scorer:
    cdef readonly bint is_monotone        # `value` ignores size, and can only gain by pos and lose by neg.
    cdef bint is_antitone                 # With size held, the same; and it can only lose by size.
    cdef readonly bint penalises_length
    cdef readonly bint needs_consistency  # Only a rule without negatives can beat min_val, and by its pos.
    cdef double scale         # Not 0 only for WRAcc, which is `excess` times this.
    cdef Objective objective  # Not None only for a compiled objective.
    cdef Counts total
    cdef double min_val  # The value of an empty cover, which a rule must beat.
    cdef object error    # What a Python objective raised.
    cdef bint failed

    # Takes the totals, and sets min_val.
    cdef int bind(self, Counts total) except -1 nogil
    # Never rises with length. Called only with pos > 0.
    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil
    # No rule with at most this pos, and at least this neg, size and length, has a higher value. Used unless
    # is_monotone. With sizes, `ceiling` is the highest `value` of any subset of a cover's positives.
    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling) noexcept nogil
    # With more neg than this line gives for its pos, a rule's `bound` is below `value`. NaN if there is none.
    cdef Line isoline(self, double value, double ceiling) noexcept nogil
    # With sizes: the pos - neg that has this value at this size, if that is concave in size. Otherwise NaN.
    cdef double least_sum(self, double size, double value) noexcept nogil
    # What a rule of this length needs to reach a value, besides a positive sum; for histograms.
    cdef Boundary boundary(self, double value, size_t length) noexcept nogil
    # The value that a specialisation of this rule must beat to be productive.
    cdef double rival(self, Counts counts, size_t length) noexcept nogil


cdef inline double excess(const Counts* total, double pos, double neg) noexcept nogil:
    """Positives beyond those that the prior predicts, times all rows. Exact for counts below 2^26."""
    return pos * total.neg - neg * total.pos


cdef inline double at_most(Scorer scorer, double pos, double neg, double size, size_t length, double ceiling
                           ) noexcept nogil:
    """The scorer's bound for the inner loops, with one call fewer for WRAcc and for a compiled objective."""
    if scorer.scale != 0:
        return excess(&scorer.total, pos, neg) * scorer.scale
    if scorer.objective is not None:
        return scorer.objective.value(min(pos, scorer.total.pos), neg, scorer.total.pos, scorer.total.neg)
    if scorer.is_monotone:
        return scorer.value(pos, neg, size, length)
    return scorer.bound(pos, neg, size, length, ceiling)


cdef inline bint may_clear(Scorer scorer, const Incumbent* incumbent, const Counts* counts, size_t length,
                           double parent_value) noexcept nogil:
    """Whether a rule with no more pos, and no less neg and size, could beat the incumbent and its parents."""
    if counts.pos <= 0:
        return False
    cdef double value = at_most(scorer, counts.pos, counts.neg, counts.size, length, INFINITY)
    return value > parent_value and clears(incumbent, value, counts.pos, length)
