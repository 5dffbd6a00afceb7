from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from opus._core.types cimport View


# An operator covers these entries of Lists.bits, or if inverted all other bits. A run goes from ends[2 * i]
# to ends[2 * i + 1]: two runs of positives, then two of negatives.
cdef struct Listing:
    int64_t ends[8]
    int32_t key  # That of the one code that it lists, in a dense column; otherwise -1.
    bint inverted


cdef class Lists:
    cdef vector[int32_t] bits    # By column, then by sign, then by code.
    cdef vector[Listing] of_op
    cdef vector[int32_t] bit_of  # By row, or -1.
    cdef vector[int32_t] key_at  # By dense column, then by bit: a number for that column and its code there.
    cdef size_t pos_words, neg_words, n_keys

    # The weight of the listed bits that are set in some of a cover's words, which may be the mirror's.
    # The planes of `fine` count too, unless it is NULL.
    cdef double weigh(self, int32_t op, bint mirrored, const uint64_t* cover, size_t first, size_t n_words,
                      const double* weights, const View* fine) noexcept nogil
    # What the operator leaves of a cover. `out` must be another bitset.
    cdef void intersect(self, int32_t op, bint mirrored, uint64_t* out, const uint64_t* cover) noexcept nogil


cdef inline int64_t length_of(const Listing* listing) noexcept nogil:
    cdef const int64_t* ends = &listing.ends[0]
    return ends[1] - ends[0] + ends[3] - ends[2] + ends[5] - ends[4] + ends[7] - ends[6]
