# distutils: language = c++
"""A segment's score for the engine. `objective.SegmentObjective` holds the same sums for NumPy."""

from libc.math cimport INFINITY, NAN, pow, sqrt

from opus._core.scorers cimport Boundary, Line, Scorer, Shape


cdef class SegmentScorer(Scorer):
    """z^2 * keep^length - cost * length + refund, with z = excess / sqrt(size); 0 beyond a limit.

    With `counted`, a positive adds `up` to the excess and a negative takes `down` from it. Otherwise pos
    and neg are themselves the excess above and below the centre.
    """

    cdef bint counted
    cdef double up, down, keep, cost, refund, most, floor, margin
    cdef double kept[16]

    def __init__(self, bint counted, double up, double down, double keep, double cost, double refund,
                 double most, double floor, double margin):
        cdef int length
        self.counted, self.up, self.down, self.keep, self.cost = counted, up, down, keep, cost
        self.refund, self.most, self.floor, self.margin = refund, most, floor, margin
        self.is_monotone, self.penalises_length = counted and most == INFINITY, True
        for length in range(16):
            self.kept[length] = pow(keep, length)

    cdef inline double net(self, double z_squared, size_t length) noexcept nogil:
        cdef double kept = self.kept[length] if length < 16 else pow(self.keep, length)
        return max(z_squared * kept - self.cost * length + self.refund, 0.0) if length else 0

    cdef inline double z_squared(self, double excess, double size) noexcept nogil:
        """Rises with the excess and falls with the size, the floor included."""
        if excess <= 0:
            return 0
        if size <= 0:
            return INFINITY
        if self.floor > 0 and excess < self.floor * size + self.margin * sqrt(size):
            return 0
        return excess * excess / size

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        if self.counted:
            size = pos + neg
        elif length == 0:  # The ceiling looks only at the ends of runs of rows, so no limit may hide one.
            return 0 if pos <= neg else (pos - neg) * (pos - neg) / size if size > 0 else INFINITY
        if size > self.most:
            return 0
        return self.net(self.z_squared(pos * self.up - neg * self.down, size), length)

    cdef double bound(self, double pos, double neg, double size, size_t length, double ceiling
                      ) noexcept nogil:
        if self.counted:  # The best that fits has the fewest negatives, and positives up to the cap.
            neg = max(neg, 0.0)
            pos = min(pos, self.most - neg)
            return self.net(self.z_squared(pos * self.up - neg * self.down, pos + neg), length)
        if pos <= neg or size > self.most:
            return 0
        cdef double left = 1 - neg / pos  # As for Gain.
        return self.net(min(self.z_squared(pos - neg, size), ceiling * left * left), length)

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        if self.counted:
            return Line(NAN, NAN)
        cdef double z_squared = (value + self.cost - self.refund) / self.keep  # What one condition needs.
        return Line(1 - sqrt(z_squared / max(ceiling, 1e-300)), 0)

    cdef Boundary boundary(self, double value, size_t length) noexcept nogil:
        # Histograms would have to measure every better rule that a limit rules out.
        cdef Shape shape = Shape.CURVED if self.most == INFINITY and self.floor <= 0 else Shape.UNKNOWN
        cdef double z_squared = (value + self.cost * length - self.refund) / self.kept[length]
        return Boundary(shape, self.up, self.down, max(z_squared, 0.0), 0)
