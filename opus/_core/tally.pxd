# The rows of a cover by code, for the dense columns that are listed. Covers met in turn differ in few rows,
# so following those is far less work than going through the lists.
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport kernels, lowest_bit
from opus._core.lists cimport Lists
from opus._core.types cimport refill


cdef struct Tally:
    vector[uint64_t] cover  # Of one sign.
    vector[int32_t] by_key


cdef inline int follow(Tally* self, Lists lists, const uint64_t* cover, size_t first, size_t n_words,
                       int64_t patience) except -1 nogil:
    """Moves to these words of a cover, and returns True; unless that takes more steps than `patience`."""
    cdef size_t n_bits = 64 * (lists.pos_words + lists.neg_words), column, w, bit
    cdef size_t n_columns = lists.key_at.size() // n_bits
    cdef const int32_t* key_at
    cdef uint64_t changed
    if self.by_key.empty():
        refill(self.cover, n_words, 0)
        refill(self.by_key, lists.n_keys, 0)
    cdef const uint64_t* held = self.cover.data()
    cdef int32_t* by_key = self.by_key.data()
    cover += first
    if patience < <int64_t>n_columns * (<int64_t>n_words + kernels().count(held, held, n_words)
                                        + kernels().count(cover, cover, n_words)
                                        - 2 * kernels().count(cover, held, n_words)):
        return False
    for column in range(n_columns):
        for w in range(n_words):
            changed, key_at = cover[w] ^ held[w], lists.key_at.data() + column * n_bits + 64 * (first + w)
            while changed:
                bit = lowest_bit(changed)
                by_key[key_at[bit]] += 2 * <int32_t>(cover[w] >> bit & 1) - 1
                changed &= changed - 1
    for w in range(n_words):
        self.cover[w] = cover[w]
    return True
