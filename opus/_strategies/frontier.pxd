from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector


cdef struct Open:
    double bound
    double pos
    uint64_t serial
    size_t slot


cdef class Frontier:
    cdef vector[Open] heap
    cdef vector[uint64_t] pool  # `stride` words per slot: the next free slot, then the caller's.
    cdef size_t stride, first_free, capacity
    cdef uint64_t n_pushed

    cdef void reset(self, size_t stride) noexcept nogil
    cdef bint grow(self, int64_t max_bytes) noexcept nogil
    cdef uint64_t* push(self, double bound, double pos, int64_t max_bytes) noexcept nogil
    cdef const uint64_t* pop(self, Open* top) noexcept nogil
