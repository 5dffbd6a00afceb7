# distutils: language = c++
"""Covers as lists of bits, for columns whose conditions each cover few rows, or all but a few.

A column's lists together hold each row at most once, however many values it has.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from opus._core.types cimport refill


cdef inline size_t place(Lists self, int64_t entry, size_t turn) noexcept nogil:
    cdef size_t bit = self.bits[entry]
    return bit - turn + self.n_bits * (bit < turn)


cdef class Lists:
    def __cinit__(self, const int32_t[::1] order, size_t n_rows, size_t n_ops):
        cdef size_t bit
        self.n_bits = len(order)
        self.of_op.resize(n_ops)
        refill(self.bit_of, n_rows, -1)
        for bit in range(self.n_bits):
            if order[bit] >= 0:
                self.bit_of[order[bit]] = bit

    def add_column(self, const int32_t[::1] rows, const uint32_t[::1] codes, int64_t fill, int64_t n_codes,
                   operators, size_t first, size_t last):
        """Lists the operators from `first` up to `last`. Rows that are not among `rows` have the code `fill`."""
        cdef const int32_t[::1] low = operators.low, high = operators.high
        cdef const uint8_t[::1] negate = operators.negate
        cdef int64_t[::1] starts = np.zeros(n_codes + 3, np.int64)
        cdef int64_t begin = self.bits.size(), inner, outer, i
        for i in range(len(rows)):
            starts[codes[i] + 2] += self.bit_of[rows[i]] >= 0
        starts[0] = starts[1] = begin
        for i in range(n_codes + 1):
            starts[i + 2] += starts[i + 1]
        self.bits.resize(starts[n_codes + 2])
        for i in range(len(rows)):
            if self.bit_of[rows[i]] >= 0:
                self.bits[starts[codes[i] + 1]] = self.bit_of[rows[i]]
                starts[codes[i] + 1] += 1
        for i in range(first, last):
            inner, outer = starts[min(low[i], n_codes)], starts[min(high[i] + 1, n_codes)]
            if low[i] <= fill <= high[i]:
                self.of_op[i] = Listing([begin, inner, outer, self.bits.size()], not negate[i])
            else:
                self.of_op[i] = Listing([inner, outer, 0, 0], negate[i])

    cdef double weigh(self, int32_t op, size_t turn, const uint64_t* cover, size_t first, size_t n_words,
                      const double* weights) noexcept nogil:
        cdef const int64_t* ends = self.of_op[op].ends
        cdef double total = 0
        cdef int64_t count = 0, part, entry
        cdef size_t bit
        cdef bint is_set
        for part in range(2):
            for entry in range(ends[2 * part], ends[2 * part + 1]):
                bit = place(self, entry, turn)
                is_set = cover[bit // 64] >> bit % 64 & (bit // 64 - first < n_words)
                count += is_set
                if weights != NULL:
                    total += is_set * weights[bit // 64]
        return count if weights == NULL else total

    cdef void intersect(self, int32_t op, size_t turn, uint64_t* out, const uint64_t* cover) noexcept nogil:
        cdef const Listing* listing = &self.of_op[op]
        cdef int64_t part, entry
        cdef size_t bit
        if listing.inverted:
            memcpy(out, cover, self.n_bits // 8)
        else:
            memset(out, 0, self.n_bits // 8)
        for part in range(2):
            for entry in range(listing.ends[2 * part], listing.ends[2 * part + 1]):
                bit = place(self, entry, turn)
                out[bit // 64] ^= cover[bit // 64] & <uint64_t>1 << bit % 64
