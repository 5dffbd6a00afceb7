# distutils: language = c++
"""An objective less a price for each condition, and the price that noise cannot pay."""

from libc.math cimport INFINITY, ceil, fabs, floor, log, log10, pow, rint, sqrt
from libc.stdint cimport int32_t, uint8_t

from opus._core.buffers cimport flags, numbers
from opus._core.layout cimport RowArrays
from opus._core.scorers cimport Boundary, Line, Scorer, Shape
from opus._core.types cimport Counts

# The best of n normal scores exceeds sqrt(2 log(4 n)) about one time in thirty.
cdef double TESTS_MARGIN = 4
# A chain of cuts counts as at most this many tests. A linear objective's noise peaks at the middle cuts.
cdef size_t LINEAR_CUTS = 4, OTHER_CUTS = 16
cdef double LEAST_SHARE = 1.0 / 32  # Of a cover, that one more condition keeps.
cdef size_t LONGEST = 4  # Longer rules gain less for each condition.


cdef class Priced(Scorer):
    """A longer rule pays more, so a bound at a state's least length holds for all the rules below it."""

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

    # These two are asked only about rules longer than those proved. The margin is for rounding.
    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        return self.own.isoline((value + self.cost * (self.proved_length + 1)) * (1 - 1e-15), ceiling)

    cdef double least_sum(self, double size, double value) noexcept nogil:
        return self.own.least_sum(size, (value + self.cost * (self.proved_length + 1)) * (1 - 1e-15))

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        return self.own.boundary((value + self.cost * length) * (1 - 1e-15), length)

    cdef double rival(self, Counts counts, size_t length) noexcept nogil:
        return self.own.rival(counts, length) - self.cost * length


# Of the rows' residuals, which are what a noise condition samples.
cdef struct ResidualMoments:
    Counts total
    double n_rows, variance, third, lowest, highest


cdef inline double weight_of(const RowArrays* rows, size_t i) noexcept nogil:
    if rows.active != NULL and not rows.active[i]:
        return 0
    cdef double weight = 1 if rows.weights == NULL else rows.weights[i]
    return weight if rows.positive == NULL or rows.positive[i] else -weight


cdef inline double size_of(const RowArrays* rows, size_t i) noexcept nogil:
    if rows.active != NULL and not rows.active[i]:
        return 0
    if rows.positive != NULL:
        return fabs(weight_of(rows, i))
    return 1 if rows.sizes == NULL else rows.sizes[i]


cdef ResidualMoments moments_of(const RowArrays* rows) noexcept nogil:
    cdef ResidualMoments m = ResidualMoments(Counts(0, 0, 0), 0, 0, 0, 0, 0)
    cdef double weight, mean, residual
    cdef size_t i
    for i in range(rows.n):
        weight = weight_of(rows, i)
        m.total.pos += max(weight, 0)
        m.total.neg += max(-weight, 0)
        m.total.size += size_of(rows, i)
        m.n_rows += weight != 0 or size_of(rows, i) > 0
    mean = (m.total.pos - m.total.neg) / m.total.size if m.total.size > 0 else 0
    for i in range(rows.n):
        residual = weight_of(rows, i) - mean * size_of(rows, i)
        m.variance += residual * residual
        m.third += residual * residual * residual
        m.lowest, m.highest = min(m.lowest, residual), max(m.highest, residual)
    return m


cdef double value_by_chance(Scorer own, const ResidualMoments* m, double share, double z, size_t length,
                            const RowArrays* rows) noexcept nogil:
    """Of a cover whose residuals sum to z standard deviations, with Cornish and Fisher's term for skew."""
    cdef double skew = max(m.third / m.variance * (1 - 2 * share), 0), pos, neg
    cdef double excess = z * sqrt(m.variance * share * (1 - share)) + z * z * skew / 6
    excess = min(excess, m.n_rows * min(share * m.highest, (share - 1) * m.lowest))
    if rows.positive == NULL:
        return own.value(excess, 0, share * m.total.size, length)
    pos = min(share * m.total.pos + excess / 2, m.total.pos, share * m.total.size)
    neg = share * m.total.size - pos
    if rows.weights == NULL:  # A user's objective may take whole numbers only.
        pos, neg = max(rint(pos), 1), rint(neg)
    return own.value(pos, neg if neg > 1e-9 * pos else 0, 0, length)


cdef double noise_cost(Scorer own, const RowArrays* rows, const int32_t* group, size_t n_ops, int n_signs,
                       size_t max_length, double min_support) except -1 nogil:
    """The least cost at which a rule of noise conditions, of any length and size, seldom pays for itself."""
    cdef ResidualMoments m = moments_of(rows)
    cdef double n_tests = 0, log_tests = log(TESTS_MARGIN), cost = 0, base, least, share, z, scale
    cdef size_t i, run = 0, length
    if not (m.variance > 0 and n_ops):
        return 0
    if n_signs == 2:
        m.third, m.highest = fabs(m.third), max(m.highest, -m.lowest)
        m.lowest = -m.highest
    own.bind(m.total)
    base = own.min_val
    if rows.positive != NULL:
        base = max(base, own.value(m.total.pos, m.total.neg, 0, 0))
    cdef size_t most = LINEAR_CUTS if own.boundary(1, 1).shape == Shape.LEVEL else OTHER_CUTS
    for i in range(n_ops):
        run = run + 1 if i and group[i] == group[i - 1] else 1
        n_tests += n_signs * (run <= most)
    if min_support >= 1:
        min_support = 0 if min_support == 1 else min_support / max(m.total.size, min_support)
    for length in range(1, min(max_length, LONGEST) + 1):
        log_tests += log(max(n_tests / length, 1))
        z, share = sqrt(2 * log_tests), 0.5
        least = max(pow(LEAST_SHARE, <double>length), min_support, 1 / m.n_rows)
        while share * m.n_rows >= 0.8:
            cost = max(cost, (value_by_chance(own, &m, max(share, least), z, length, rows) - base) / length,
                       (value_by_chance(own, &m, max(1 - share, least), z, length, rows) - base) / length)
            share *= 0.8
    if own.failed:
        with gil:
            error, own.error = own.error, None
            raise error
    if not 0 < cost < INFINITY:
        return 0
    # Three digits print exactly, and hide the order in which the rows were summed. Noise loses a tie.
    scale = pow(10, 2 - floor(log10(cost)))
    return ceil(cost * scale * (1 + 1e-6)) / scale


def auto_cost(Scorer own not None, const uint8_t[::1] positive, const double[::1] weights,
              const double[::1] sizes, const int32_t[::1] group, size_t max_length, double min_support):
    cdef RowArrays rows = RowArrays(len(weights) if positive is None else len(positive), flags(positive),
                                    NULL, NULL, numbers(weights), numbers(sizes))
    return noise_cost(own, &rows, &group[0], len(group), 1, max_length, min_support) if len(group) else 0.0
