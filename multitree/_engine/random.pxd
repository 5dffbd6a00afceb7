"""SplitMix64: one word of state, and the same stream on every platform."""

from libc.stdint cimport int32_t, uint64_t


cdef inline uint64_t next_word(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline int32_t next_below(uint64_t* state, int32_t n) noexcept nogil:
    return <int32_t>(((next_word(state) >> 32) * <uint64_t>n) >> 32)


cdef inline double next_unit(uint64_t* state) noexcept nogil:
    """Uniform on (0, 1]."""
    return ((next_word(state) >> 11) + 1) / 9007199254740992.0
