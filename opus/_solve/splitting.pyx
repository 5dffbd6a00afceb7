# distutils: language = c++
"""The best threshold on one column, among all its values, without sorting them all.

Rows fall into buckets of equal width. A threshold inside a bucket has at most the positives up to its far
end, and at least the negatives up to its near one, so only the few buckets that could then win are opened.
"""

import numpy as np

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._core.buffers cimport flags, numbers
from opus._core.scorers cimport Scorer, at_most
from opus._core.types cimport Counts, refill

ctypedef fused number_t:
    double
    int64_t
    uint64_t

cdef size_t MOST_BUCKETS = 512, FEW_ROWS = 64
cdef int MOST_LEVELS = 6  # Values that are spread over many magnitudes are sorted instead.


cdef inline Counts plus(Counts a, Counts b) noexcept nogil:
    return Counts(a.pos + b.pos, a.neg + b.neg, a.size + b.size)


cdef inline size_t bucket_of(double value, double origin, double scale, size_t n_buckets) noexcept nogil:
    return min(<size_t><int64_t>((value - origin) * scale), n_buckets - 1)


cdef class Splitter:
    """Holds what each row adds to a rule's counts. The weights must be such that their sums are exact."""

    cdef Scorer scorer
    cdef object arrays
    cdef const uint8_t* positive
    cdef const double* weights
    cdef const double* sizes
    cdef bint both_signs, upwards
    cdef double min_support, best
    cdef size_t length
    cdef int64_t edge  # A row with the last value that the best threshold lets through, or -1.

    def __cinit__(self, Scorer scorer not None, positive, weights, sizes, bint both_signs, rows,
                  double min_support):
        self.scorer, self.arrays, self.both_signs = scorer, (positive, weights, sizes), both_signs
        self.positive, self.weights, self.sizes = flags(positive), numbers(weights), numbers(sizes)
        cdef Counts total = self.measure(rows)
        scorer.bind(total)
        self.min_support = 0 if min_support == 1 else min_support
        if min_support < 1:
            self.min_support *= (total.size or total.pos + total.neg) * (1 - 1e-12)

    cdef inline Counts counts_of(self, size_t row) noexcept nogil:
        cdef double weight = 1 if self.weights == NULL else self.weights[row]
        cdef double pos = weight * self.positive[row]
        return Counts(pos, weight - pos, 0 if self.sizes == NULL else self.sizes[row])

    cdef Counts measure(self, const uint8_t[::1] rows) noexcept:
        cdef Counts total = Counts(0, 0, 0), own
        cdef int64_t n = 0, n_pos = 0, row
        if self.weights == NULL:
            for row in range(len(rows)):
                n += rows[row]
                n_pos += rows[row] & self.positive[row]
            return Counts(n_pos, n - n_pos, 0)
        for row in range(len(rows)):
            own = self.counts_of(row)
            total = plus(total, Counts(own.pos * rows[row], own.neg * rows[row], own.size * rows[row]))
        return total

    cdef inline double bound(self, Counts near, Counts far) noexcept nogil:
        cdef double value = -INFINITY
        if far.pos > 0:
            value = at_most(self.scorer, far.pos, near.neg, near.size, self.length, INFINITY)
        if self.both_signs and far.neg > 0:
            value = max(value, at_most(self.scorer, far.neg, near.pos, near.size, self.length, INFINITY))
        return value

    cdef inline double value_of(self, Counts counts) noexcept nogil:
        if self.both_signs and counts.neg > counts.pos:
            counts = Counts(counts.neg, counts.pos, counts.size)
        if counts.pos <= 0 or (counts.size or counts.pos + counts.neg) < self.min_support:
            return -INFINITY
        return self.scorer.value(counts.pos, counts.neg, counts.size, self.length)

    cdef check(self):
        if self.scorer.failed:
            raise self.scorer.error

    def value(self, rows, size_t length):
        """The objective's value for a rule of this length that covers these rows."""
        self.length = length
        value = self.value_of(self.measure(rows))
        self.check()
        return value

    def split(self, const number_t[::1] values, const uint8_t[::1] allowed, bint upwards, size_t length,
              double value):
        """For the best threshold that beats `value`: its value, and the two values that it lies between.

        A rule covers the `allowed` rows up to the threshold, or unless `upwards` those above it; never NaN.
        """
        cdef number_t edge, beyond, each
        cdef bint has_beyond = False
        cdef int32_t[::1] rows = np.empty(len(allowed) + 1, np.int32)
        cdef Py_ssize_t n = 0, row
        self.upwards, self.length, self.best, self.edge = upwards, length, value, -1
        with nogil:
            for row in range(allowed.shape[0]):
                rows[n] = row
                n += allowed[row] & (values[row] == values[row])
            if n:
                scan(self, &values[0], &rows[0], n, Counts(0, 0, 0), 0)
        self.check()
        if self.edge < 0:
            return None
        edge = beyond = values[self.edge]
        for row in range(n):
            each = values[rows[row]]
            # One branch, which is seldom taken; the side of the edge alone would be a toss-up.
            if ((edge < each) & ((each < beyond) | (not has_beyond)) if upwards
                    else (each < edge) & ((beyond < each) | (not has_beyond))):
                beyond, has_beyond = each, True
        return self.best, edge, beyond if has_beyond else None


cdef int scan_sorted(Splitter self, const number_t* values, const int32_t* rows, size_t n, Counts counts
                     ) except -1 nogil:
    cdef vector[pair[number_t, int32_t]] ordered
    cdef size_t i, at
    cdef double value
    ordered.resize(n)
    for i in range(n):
        ordered[i].first, ordered[i].second = values[rows[i]], rows[i]
    sort(ordered.begin(), ordered.end())
    for i in range(n):
        at = i if self.upwards else n - 1 - i
        counts = plus(counts, self.counts_of(ordered[at].second))
        if i + 1 == n or ordered[at].first != ordered[at + 1 if self.upwards else at - 1].first:
            value = self.value_of(counts)
            if value > self.best:
                self.best, self.edge = value, ordered[at].second
    return 0


cdef int scan(Splitter self, const number_t* values, const int32_t* rows, size_t n, Counts before, int level
              ) except -1 nogil:
    """Tries the threshold after each of these rows' values, in order. `before` counts the earlier rows."""
    cdef number_t low = values[rows[0]], high = low
    cdef size_t n_buckets = min(n // 8, MOST_BUCKETS), i, bucket
    cdef vector[Counts] ends
    cdef vector[int32_t] place
    cdef vector[vector[int32_t]] members
    cdef double value = -INFINITY
    for i in range(n):
        low, high = min(low, values[rows[i]]), max(high, values[rows[i]])
    if low == high:
        for i in range(1, n):
            before = plus(before, self.counts_of(rows[i]))
        return scan_sorted(self, values, rows, 1, before)
    cdef double origin = low if self.upwards else high
    cdef double scale = n_buckets / (<double>(high if self.upwards else low) - origin)
    if n <= FEW_ROWS or level == MOST_LEVELS or scale == 0 or not isfinite(scale):
        return scan_sorted(self, values, rows, n, before)
    refill(ends, n_buckets + 1, Counts(0, 0, 0))
    for i in range(n):
        bucket = 1 + bucket_of(values[rows[i]], origin, scale, n_buckets)
        ends[bucket] = plus(ends[bucket], self.counts_of(rows[i]))
    ends[0] = before
    for bucket in range(n_buckets):
        ends[bucket + 1] = plus(ends[bucket], ends[bucket + 1])
        value = max(value, self.value_of(ends[bucket + 1]))
    refill(place, n_buckets, -1)
    for bucket in range(n_buckets):
        if may_win(self, ends[bucket], ends[bucket + 1], value):
            place[bucket] = members.size()
            members.resize(members.size() + 1)
    for i in range(0 if members.empty() else n):
        bucket = bucket_of(values[rows[i]], origin, scale, n_buckets)
        if place[bucket] >= 0:
            members[place[bucket]].push_back(rows[i])
    for bucket in range(n_buckets):
        if place[bucket] >= 0 and not members[place[bucket]].empty():
            scan(self, values, members[place[bucket]].data(), members[place[bucket]].size(), ends[bucket],
                 level + 1)
    return 0


cdef inline bint may_win(Splitter self, Counts near, Counts far, double reached) noexcept nogil:
    """`reached` is the value at some bucket's end, which has yet to be recorded as the best."""
    cdef double bound = max(self.bound(near, far), self.value_of(far))
    return bound >= reached and bound > self.best
