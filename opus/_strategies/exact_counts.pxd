# The true counts of one node after another. Near the best rules they differ in a few rows, and sums of
# weights are exact, so following those rows gives what `Layout.measure` would.
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport lowest_bit
from opus._core.layout cimport Layout, counts_at
from opus._core.types cimport Counts, refill, width
from opus._strategies.cut_interval cimport IntervalNode


cdef struct ExactCounts:
    vector[uint64_t] loose, tight  # The last node's. Clear `tight` for another layout.
    Counts of_loose, of_tight


cdef inline void follow(Layout layout, uint64_t* held, const uint64_t* cover, size_t first, size_t last,
                        Counts* sums) noexcept nogil:
    cdef uint64_t changed
    cdef size_t w, bit
    cdef double sign
    cdef Counts one
    for w in range(first, last):
        changed, held[w] = held[w] ^ cover[w], cover[w]
        while changed:
            bit, changed = lowest_bit(changed), changed & (changed - 1)
            one, sign = counts_at(layout, 64 * w + bit), 2.0 * (cover[w] >> bit & 1) - 1
            sums.pos += sign * one.pos
            sums.neg += sign * one.neg
            sums.size += sign * one.size


cdef inline int measure_exactly(ExactCounts* self, Layout layout, const IntervalNode* node, Counts* out
                                ) except -1 nogil:
    cdef size_t n_words = width(&layout.view), n_pos = layout.view.pos_words
    if self.tight.empty():
        refill(self.loose, n_pos, 0)
        refill(self.tight, n_words, 0)
        self.of_loose = self.of_tight = Counts(0, 0, 0)
    follow(layout, self.loose.data(), node.loose, 0, n_pos, &self.of_loose)
    follow(layout, self.tight.data(), node.tight, n_pos if layout.view.sizes == NULL else 0, n_words,
           &self.of_tight)
    out[0] = Counts(self.of_loose.pos, self.of_tight.neg, self.of_tight.size)
    return 0
