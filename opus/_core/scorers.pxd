from opus._core.types cimport Counts
from opus.objective cimport Objective


# An objective, bound to the totals of one search.
cdef class Scorer:
    cdef double scale         # Not 0 only for WRAcc, which is `excess` times this.
    cdef Objective objective  # Not None only for a compiled objective.
    cdef Counts total
    cdef double min_val  # The value of an empty cover, which a rule must beat.
    cdef bint needs_consistency  # Whether only a rule without negatives can beat min_val.
    cdef object error    # What a Python objective raised.
    cdef bint failed

    cdef int bind(self, Counts total) except -1 nogil
    # Never falls as pos rises, nor rises with neg, size or length. Called only with pos > 0.
    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil
    # The value that a specialisation of this rule must beat to be productive.
    cdef double rival(self, Counts counts, size_t length) noexcept nogil


cdef inline double excess(const Counts* total, double pos, double neg) noexcept nogil:
    """Positives beyond those that the prior predicts, times all rows. Exact for counts below 2^26."""
    return pos * total.neg - neg * total.pos


cdef inline double score(Scorer scorer, double pos, double neg, double size, size_t length) noexcept nogil:
    """`scorer.value` for the inner loops, with one call fewer for WRAcc and for a compiled objective."""
    if scorer.scale != 0:
        return excess(&scorer.total, pos, neg) * scorer.scale
    if scorer.objective is not None:
        return scorer.objective.value(min(pos, scorer.total.pos), neg, scorer.total.pos, scorer.total.neg)
    return scorer.value(pos, neg, size, length)
