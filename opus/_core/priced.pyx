# distutils: language = c++
"""An objective less a price for each condition."""

from opus._core.scorers cimport Boundary, Line, Scorer
from opus._core.types cimport Counts


cdef class Priced(Scorer):
    """A longer rule pays more, so a bound at a state's least length holds for all the rules below it."""

    cdef Scorer own
    cdef double cost

    def __init__(self, Scorer own not None, double cost):
        self.own, self.cost, self.is_monotone, self.penalises_length = own, cost, own.is_monotone, True

    cdef int bind(self, Counts total) except -1 nogil:
        Scorer.bind(self, total)
        self.own.bind(total)
        self.is_antitone, self.min_val = self.own.is_antitone, self.own.min_val
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        cdef double value = self.own.value(pos, neg, size, length)
        if self.own.failed and not self.failed:
            with gil:
                self.error, self.failed = self.own.error, True
        return value - self.cost * length

    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling
                      ) noexcept nogil:
        return self.own.bound(pos, neg, size, length, ceiling) - self.cost * length

    # These two are asked only about rules with a condition. The margin is for the rounding of the sum.
    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return self.own.isoline((value + self.cost) * (1 - 1e-15), ceiling)

    cdef double least_sum(self, double size, double value) noexcept nogil:
        return self.own.least_sum(size, (value + self.cost) * (1 - 1e-15))

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return self.own.boundary((value + self.cost * length) * (1 - 1e-15), length)

    cdef double rival(self, Counts counts, size_t length) noexcept nogil:
        return self.own.rival(counts, length) - self.cost * length
