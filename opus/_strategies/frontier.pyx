# distutils: language = c++
"""OPEN: the unexpanded nodes by optimistic value, each with some words of the caller's."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.algorithm cimport pop_heap, push_heap
from libcpp.vector cimport vector


cdef bint later(const Open& a, const Open& b) noexcept nogil:
    return a.bound < b.bound or (a.bound == b.bound and a.serial > b.serial)


cdef class Frontier:
    cdef void reset(self, size_t stride) noexcept nogil:
        cdef vector[Open] no_heap
        cdef vector[uint64_t] no_pool
        self.heap.swap(no_heap)
        self.pool.swap(no_pool)
        self.stride, self.first_free, self.capacity, self.n_pushed = stride + 1, 0, 0, 0

    cdef bint grow(self, int64_t max_bytes) noexcept nogil:
        # The old storage and the new exist together for a moment.
        cdef size_t affordable = max_bytes // (sizeof(Open) + self.stride * sizeof(uint64_t))
        cdef size_t capacity = min(2 * self.capacity + 64, affordable - self.capacity)
        if capacity <= self.capacity:
            return False
        with gil:
            try:
                self.heap.reserve(capacity)
                self.pool.reserve(capacity * self.stride)
            except MemoryError:
                return False
        self.capacity = capacity
        return True

    cdef uint64_t* push(self, double bound, double pos, int64_t max_bytes) noexcept nogil:
        """The new node's words, for the caller to fill; NULL if there is no room."""
        cdef size_t slot = self.first_free
        if self.heap.size() == self.capacity and not self.grow(max_bytes):
            return NULL
        # Neither vector allocates here: both have room for `capacity` nodes.
        if slot * self.stride == self.pool.size():
            self.pool.resize(self.pool.size() + self.stride)
            self.first_free += 1
        else:
            self.first_free = self.pool[slot * self.stride]
        self.heap.push_back(Open(bound, pos, self.n_pushed, slot))
        push_heap(self.heap.begin(), self.heap.end(), later)
        self.n_pushed += 1
        return &self.pool[slot * self.stride + 1]

    cdef const uint64_t* pop(self, Open* top) noexcept nogil:
        """The best node's words, valid until the next push."""
        pop_heap(self.heap.begin(), self.heap.end(), later)
        top[0] = self.heap.back()
        self.heap.pop_back()
        self.pool[top.slot * self.stride], self.first_free = self.first_free, top.slot
        return &self.pool[top.slot * self.stride + 1]
