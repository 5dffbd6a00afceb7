# The covers of cuts that lie between two rows. Refinement keeps returning to the same few.
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from opus._core.budget cimport spend
from opus._core.types cimport refill, width
from opus._search cimport Search


cdef struct RowCache:
    vector[int32_t] place     # By operator; -1 if it is not held.
    vector[int32_t] holders   # By place,
    vector[vector[uint64_t]] rows
    vector[char] was_used     # since the hand last passed.
    size_t hand


cdef inline void forget_rows(RowCache* self) noexcept nogil:
    cdef int32_t op
    for op in self.holders:
        self.place[op] = -1
    self.holders.clear()


cdef inline int fetch_row(RowCache* self, Search search, int32_t op, uint64_t* out, const uint64_t* loose,
                          const uint64_t* tight) except -1 nogil:
    """As `Problem.interpolate`. It holds half as many rows as the matrix, or 4 MiB, if there is room."""
    cdef size_t n_bytes = 8 * width(&search.problem.view), at = self.holders.size()
    cdef size_t capacity = min(max(search.problem.op_at.size() // 2, <size_t>(1 << 22) // n_bytes),
                               <size_t>search.settings.memory_limit // 2 // n_bytes)
    if self.place.empty():
        refill(self.place, search.problem.slot.size(), -1)
    if self.place[op] >= 0:
        memcpy(out, self.rows[self.place[op]].data(), n_bytes)
        self.was_used[self.place[op]] = True
        return 0
    search.problem.interpolate(op, out, loose, tight)
    spend(search.budget, 8 * n_bytes)
    if at < capacity:
        self.rows.resize(max(at + 1, self.rows.size()))
        self.was_used.resize(self.rows.size())
        self.rows[at].resize(n_bytes // 8)
        self.holders.push_back(op)
    elif at == 0:
        return 0
    else:
        while self.was_used[self.hand % at]:
            self.was_used[self.hand % at] = False
            self.hand += 1
        at, self.hand = self.hand % at, self.hand + 1
        self.place[self.holders[at]] = -1
    self.place[op], self.holders[at], self.was_used[at] = at, op, False
    memcpy(self.rows[at].data(), out, n_bytes)
    return 0
