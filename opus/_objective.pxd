from opus._types cimport Counts


# An objective, bound to the totals of one search.
cdef class Scorer:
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
