# distutils: language = c++
"""Covers as lists of bits, for columns whose conditions each cover few rows, or all but a few.

A column's lists together hold each row at most once, however many values it has.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from opus._bitset cimport PLANES
from opus._core.types cimport View, refill, width


cdef inline int64_t shift_of(Lists self, size_t run, bint mirrored) noexcept nogil:
    """The words by which a run's bits have moved."""
    if not mirrored:
        return 0
    return self.neg_words if run < 2 else -<int64_t>self.pos_words


cdef inline double steps_of(const View* view, size_t w, int bit) noexcept nogil:
    cdef int level = 0, plane
    for plane in range(PLANES):
        level |= <int>(view.planes[plane * width(view) + w] >> bit & 1) << plane
    return level * view.steps[w]


cdef class Lists:
    def __cinit__(self, const int32_t[::1] order, size_t pos_words, size_t n_rows, size_t n_ops):
        cdef size_t bit
        self.pos_words, self.neg_words = pos_words, len(order) // 64 - pos_words
        self.of_op.resize(n_ops)
        refill(self.bit_of, n_rows, -1)
        for bit in range(len(order)):
            if order[bit] >= 0:
                self.bit_of[order[bit]] = bit

    def add_column(self, const int32_t[::1] rows, const uint32_t[::1] codes, int64_t fill, int64_t n_codes,
                   operators, size_t first, size_t last):
        """Lists the operators from `first` up to `last`. Other rows than these have the code `fill`."""
        cdef const int32_t[::1] low = operators.low, high = operators.high
        cdef const uint8_t[::1] negate = operators.negate
        # A counting sort by key: the code, plus n_codes for a negative.
        cdef int64_t[::1] starts = np.zeros(2 * n_codes + 3, np.int64)
        cdef int64_t first_neg = 64 * self.pos_words, bit, key, sign, i
        cdef int64_t* ends
        cdef const int64_t* own
        starts[0] = starts[1] = self.bits.size()
        for i in range(len(rows)):
            bit = self.bit_of[rows[i]]
            starts[codes[i] + n_codes * (bit >= first_neg) + 2] += bit >= 0
        for key in range(2 * n_codes + 1):
            starts[key + 2] += starts[key + 1]
        self.bits.resize(starts[2 * n_codes + 2])
        for i in range(len(rows)):
            bit = self.bit_of[rows[i]]
            if bit >= 0:
                key = codes[i] + n_codes * (bit >= first_neg)
                self.bits[starts[key + 1]] = bit
                starts[key + 1] += 1
        if fill < 0:
            bit = self.key_at.size()
            self.key_at.resize(bit + 64 * (self.pos_words + self.neg_words))
            for i in range(len(rows)):
                if self.bit_of[rows[i]] >= 0:
                    self.key_at[bit + self.bit_of[rows[i]]] = self.n_keys + codes[i]
            self.n_keys += n_codes
        for i in range(first, last):
            self.of_op[i].key = -1
            if fill < 0 and low[i] == high[i] < n_codes:
                self.of_op[i].key = self.n_keys - n_codes + low[i]
            self.of_op[i].inverted = negate[i] != (low[i] <= fill <= high[i])
            for sign in range(2):
                ends, own = self.of_op[i].ends + 4 * sign, &starts[n_codes * sign]
                ends[0], ends[1] = own[min(low[i], n_codes)], own[min(high[i] + 1, n_codes)]
                if low[i] <= fill <= high[i]:
                    ends[0], ends[1], ends[2], ends[3] = own[0], ends[0], ends[1], own[n_codes]

    cdef double weigh(self, int32_t op, bint mirrored, const uint64_t* cover, size_t first, size_t n_words,
                      const double* weights, const View* fine) noexcept nogil:
        cdef const int64_t* ends = self.of_op[op].ends
        cdef const int32_t* bits = self.bits.data()
        cdef double total = 0
        cdef int64_t count = 0, shift, entry
        cdef size_t run, low, high, w
        cdef int is_set
        for run in range(4):
            shift = shift_of(self, run, mirrored)
            low = shift + (run >= 2) * self.pos_words
            high = low + (self.pos_words if run < 2 else self.neg_words)
            if high <= first or low >= first + n_words:
                continue
            if weights == NULL:  # Then the words are all those of a sign.
                for entry in range(ends[2 * run], ends[2 * run + 1]):
                    count += cover[(bits[entry] >> 6) + shift] >> (bits[entry] & 63) & 1
                continue
            for entry in range(ends[2 * run], ends[2 * run + 1]):
                w = (bits[entry] >> 6) + shift
                is_set = cover[w] >> (bits[entry] & 63) & (w - first < n_words)
                total += is_set * weights[w]
                if fine != NULL and is_set:
                    total += steps_of(fine, w, bits[entry] & 63)
        return count + total

    cdef void intersect(self, int32_t op, bint mirrored, uint64_t* out, const uint64_t* cover) noexcept nogil:
        cdef const Listing* listing = &self.of_op[op]
        cdef size_t n_bytes = 8 * (self.pos_words + self.neg_words), run, w
        cdef int64_t entry
        if listing.inverted:
            memcpy(out, cover, n_bytes)
        else:
            memset(out, 0, n_bytes)
        for run in range(4):
            for entry in range(listing.ends[2 * run], listing.ends[2 * run + 1]):
                w = (self.bits[entry] >> 6) + shift_of(self, run, mirrored)
                out[w] ^= cover[w] & <uint64_t>1 << (self.bits[entry] & 63)
