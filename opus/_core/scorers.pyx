# distutils: language = c++
"""Preference functions.

Most are monotone, so that their value at the most positives and the fewest negatives that a subtree can
reach is a bound on it. The statistics that are two-sided in textbooks are 0 here when a rule is no more
precise than the prior, which makes them monotone.
"""

from libc.math cimport INFINITY, NAN, isnan, log2, pow, sqrt

from opus._core.types cimport Counts
from opus.objective cimport Objective


cdef class Scorer:
    def __cinit__(self):
        self.is_monotone = True

    cdef int bind(self, Counts total) except -1 nogil:
        self.total = total
        self.is_antitone |= self.is_monotone
        self.min_val = 0
        self.failed = False
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return 0

    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling
                      ) noexcept nogil:
        return self.value(pos, neg, size, length)

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return Line(NAN, NAN)

    cdef double least_sum(self, double size, double value) noexcept nogil:
        return NAN

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return Boundary(Shape.UNKNOWN, 0, 0, 0, 0)

    cdef double rival(self, Counts counts, size_t length) noexcept nogil:
        return self.value(counts.pos, counts.neg, counts.size, length)


cdef class MaxConsistent(Scorer):
    def __cinit__(self):
        self.needs_consistency = True

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return -neg if neg > 0 else pos


cdef class Estimate(Scorer):
    """Precision after adding m rows at the prior, and `penalty` negatives per condition."""

    cdef double m, penalty, fixed_length, extra_pos

    def __init__(self, double m, double penalty=0, size_t fixed_length=0):
        self.m, self.penalty, self.fixed_length = m, penalty, fixed_length
        self.penalises_length = penalty > 0

    cdef int bind(self, Counts total) except -1 nogil:
        Scorer.bind(self, total)
        if self.m > 0 and total.pos > 0:
            self.extra_pos = self.m * (total.pos / (total.pos + total.neg))
            # The rule without conditions equals the prior, and must not beat it by a rounding error.
            self.min_val = total.pos / (total.pos + total.neg) * (1 + 1e-15)
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return (pos + self.extra_pos) / (pos + neg + self.m + self.penalty * (length + self.fixed_length))

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        if self.m == 0:  # Histograms would measure each of the many pure rules, which all tie.
            return Scorer.boundary(self, value, length)
        cdef double added = self.m + self.penalty * (length + self.fixed_length)
        return Boundary(Shape.SLOPED, 1, 0, value, value * added - self.extra_pos)


cdef class Laplace(Scorer):
    cdef double n_classes

    def __init__(self, double n_classes):
        self.n_classes = n_classes

    cdef int bind(self, Counts total) except -1 nogil:
        Scorer.bind(self, total)
        self.min_val = 1 / self.n_classes
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return (pos + 1) / (pos + neg + self.n_classes)

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return Boundary(Shape.SLOPED, 1, 0, value, value * self.n_classes - 1)


cdef class Wracc(Scorer):
    cdef int bind(self, Counts total) except -1 nogil:
        self.scale = 1 / max((total.pos + total.neg) * (total.pos + total.neg), 1e-300)
        return Scorer.bind(self, total)

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return excess(&self.total, pos, neg) * self.scale

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return Line(self.total.neg / self.total.pos, -value / (self.scale * self.total.pos))

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return Boundary(Shape.LEVEL, self.total.neg, self.total.pos, 0, value / self.scale)


cdef class Lift(Scorer):
    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return pos / (pos + neg) * ((self.total.pos + self.total.neg) / self.total.pos)


cdef class FScore(Scorer):
    cdef double beta_squared

    def __init__(self, double beta):
        self.beta_squared = beta * beta

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return (1 + self.beta_squared) * pos / (pos + neg + self.beta_squared * self.total.pos)


cdef class Binomial(Scorer):
    """sqrt(rows covered) * (precision - prior)."""

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        cdef double gain = excess(&self.total, pos, neg)
        return sqrt(gain * gain / (pos + neg)) / (self.total.pos + self.total.neg) if gain > 0 else 0

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        cdef double n = self.total.pos + self.total.neg
        return Boundary(Shape.CURVED, self.total.neg / n, self.total.pos / n, value * value, 0)


cdef class ChiSquare(Scorer):
    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        pos = min(pos, self.total.pos)  # The words' weights can overstate it.
        cdef double gain = excess(&self.total, pos, neg), n = self.total.pos + self.total.neg
        if gain <= 0:
            return 0
        return gain / (self.total.pos * self.total.neg) * n * (gain / ((pos + neg) * (n - pos - neg)))


cdef inline double bits(double pos, double neg) noexcept nogil:
    """The entropy of a set of rows, times their number."""
    if pos <= 0 or neg <= 0:
        return 0
    return -pos * log2(pos / (pos + neg)) - neg * log2(neg / (pos + neg))


cdef class InformationGain(Scorer):
    cdef double before

    cdef int bind(self, Counts total) except -1 nogil:
        self.before = bits(total.pos, total.neg)
        return Scorer.bind(self, total)

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        pos = min(pos, self.total.pos)
        if excess(&self.total, pos, neg) <= 0:
            return 0
        cdef double after = bits(pos, neg) + bits(self.total.pos - pos, self.total.neg - neg)
        return (self.before - after) / (self.total.pos + self.total.neg)


cdef class Shift(Scorer):
    """size^a times the mean weight: (pos - neg) / size^(1 - a). Up to `noise`, a mean is a rounding error."""

    cdef double a, noise

    def __init__(self, double a, double noise=0):
        self.a, self.noise, self.is_monotone, self.is_antitone = a, noise, a == 1, True

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        if pos - neg <= self.noise * size:
            return 0
        if self.a == 1:
            return pos - neg
        if size <= 0:
            return INFINITY
        return (pos - neg) / (sqrt(size) if self.a == 0.5 else pow(size, 1 - self.a))

    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling
                      ) noexcept nogil:
        # The ceiling bounds what the positives alone are worth, and at least neg / pos of that is cancelled.
        return min(self.value(pos, neg, size, length), ceiling * (1 - neg / pos)) if pos > neg else 0

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return Line(1, -value) if self.a == 1 else Line(1 - value / max(ceiling, 1e-300), 0)

    cdef double least_sum(self, double size, double value) noexcept nogil:
        if self.a == 1:
            return NAN
        return value * (sqrt(size) if self.a == 0.5 else pow(size, 1 - self.a))

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        if self.a == 1:
            return Boundary(Shape.LEVEL, 1, 1, 0, value)
        return Boundary(Shape.CURVED if self.a == 0.5 else Shape.UNKNOWN, 1, 1, value * value, 0)


cdef class Gain(Scorer):
    """A boosting step's gain, G^2 / (H + l2), for G > 0. The other sign takes a search of its own."""

    cdef double l2

    def __init__(self, double l2):
        self.l2, self.is_monotone, self.is_antitone = l2, False, True

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        if pos <= neg:
            return 0
        return (pos - neg) * (pos - neg) / (size + self.l2) if size + self.l2 > 0 else INFINITY

    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling
                      ) noexcept nogil:
        cdef double left = 1 - neg / pos  # As for Shift, but this value is a square.
        return min(self.value(pos, neg, size, length), ceiling * left * left) if pos > neg else 0

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return Line(1 - sqrt(value / max(ceiling, 1e-300)), 0)

    cdef double least_sum(self, double size, double value) noexcept nogil:
        return sqrt(value * (size + self.l2))

    cdef double rival(self, Counts counts, size_t length) noexcept nogil:
        return self.value(max(counts.pos, counts.neg), min(counts.pos, counts.neg), counts.size, length)

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return Boundary(Shape.CURVED, 1, 1, value, value * self.l2)


cdef class Compiled(Scorer):
    """A subclass of Objective written in Cython."""

    def __init__(self, Objective objective not None):
        self.objective = objective

    cdef int bind(self, Counts total) except -1 nogil:
        Scorer.bind(self, total)
        self.min_val = self.objective.value(0, 0, total.pos, total.neg)
        if isnan(self.min_val):  # 0 / 0: any positive will do.
            self.min_val = -INFINITY
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        return at_most(self, pos, neg, size, length, INFINITY)


def compiled_value(Objective objective not None, double pos, double neg, double total_pos, double total_neg):
    return objective.value(pos, neg, total_pos, total_neg)


cdef class Callback(Scorer):
    """A Python function of (pos, neg, total_pos, total_neg). The search stops at its first error."""

    cdef object function

    def __init__(self, function):
        self.function = function

    cdef int bind(self, Counts total) except -1 nogil:
        Scorer.bind(self, total)
        with gil:
            self.error = None
            try:
                self.min_val = self.function(0.0, 0.0, total.pos, total.neg)
            except (ArithmeticError, ValueError):
                self.min_val = -INFINITY
        return 0

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        with gil:
            try:
                if not self.failed:
                    return self.function(min(pos, self.total.pos), neg, self.total.pos, self.total.neg)
            except BaseException as error:
                self.error, self.failed = error, True
        # Prunes nothing, so that the bound stays valid if the error was Ctrl-C. Nothing more is kept.
        return INFINITY
