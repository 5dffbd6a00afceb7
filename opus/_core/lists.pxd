from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector


# An operator covers the bits from ends[0] to ends[1] and from ends[2] to ends[3], or if inverted all others.
cdef struct Listing:
    int64_t ends[4]
    bint inverted


cdef class Lists:
    cdef vector[int32_t] bits    # Column by column, and in each by code.
    cdef vector[Listing] of_op
    cdef vector[int32_t] bit_of  # By row, or -1.
    cdef size_t n_bits           # The length of a cover.

    # Readers pass `turn`, the bit with which their covers begin: 0, except for a mirror.
    # The weight of the listed bits that are set in some of a cover's words.
    cdef double weigh(self, int32_t op, size_t turn, const uint64_t* cover, size_t first, size_t n_words,
                      const double* weights) noexcept nogil
    # What the operator leaves of a cover. `out` must be another bitset.
    cdef void intersect(self, int32_t op, size_t turn, uint64_t* out, const uint64_t* cover) noexcept nogil


cdef inline int64_t length_of(const Listing* listing) noexcept nogil:
    return listing.ends[1] - listing.ends[0] + listing.ends[3] - listing.ends[2]
