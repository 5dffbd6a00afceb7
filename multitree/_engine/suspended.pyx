# distutils: language = c++
"""The list of suspended splits: what is kept (forgetting) and what is opened next (selection).

Every criterion is a priority in one heap. The random ones give each split an alarm clock that rings after an
exponential wait. Such clocks have no memory, so the next to ring is a fair draw from the present list, with
chances in proportion to their rates.
"""

cimport cython
from libc.math cimport ceil, log, log2
from libc.stdint cimport SIZE_MAX
from libc.stdlib cimport free, realloc

from multitree._engine.random cimport next_below, next_unit

import numpy as np

cdef extern from "<algorithm>" namespace "std" nogil:
    ctypedef bint (*Order)(const SuspendedSplit&, const SuspendedSplit&) noexcept nogil
    void push_heap(SuspendedSplit* first, SuspendedSplit* last, Order before)
    void pop_heap(SuspendedSplit* first, SuspendedSplit* last, Order before)

SELECTIONS = (
    "bottom", "topmost", "rival_absolute", "rival_ratio", "rival_ratio_depth", "random", "random_depth",
    "discrepancy",
)
FORGETTINGS = ("none", "constant", "log", "log_depth")
SPLIT_DTYPE = np.dtype([("priority", "f8"), ("node", "i4"), ("column", "i4"), ("cut", "i4"), ("gain", "f4")])

cdef enum:
    BOTTOM, TOPMOST, RIVAL_ABSOLUTE, RIVAL_RATIO, RIVAL_RATIO_DEPTH, RANDOM, RANDOM_DEPTH, DISCREPANCY

cdef enum:
    KEEP_ALL, CONSTANT, LOG, LOG_DEPTH


cdef bint opens_later(const SuspendedSplit& a, const SuspendedSplit& b) noexcept nogil:
    """A total order, so that the result does not depend on the C++ library's heap."""
    if a.priority != b.priority:
        return a.priority < b.priority
    if a.node != b.node:
        return a.node > b.node
    return a.column > b.column if a.column != b.column else a.cut > b.cut


cdef size_t n_kept(int forgetting, size_t n_rejected, int32_t depth) noexcept nogil:
    cdef double kept = n_rejected
    if forgetting == CONSTANT:
        kept = 5
    elif forgetting == LOG:
        kept = max(2.0, ceil(log2(n_rejected + 1)))
    elif forgetting == LOG_DEPTH:
        kept = max(1.0, ceil(log2(n_rejected + 1) / (depth + 1)))
    return min(n_rejected, <size_t>kept)


@cython.final
cdef class SuspendedSplits:
    def __cinit__(
        self, str selection, str forgetting, uint64_t state, double now=0,
        const SuspendedSplit[::1] splits=np.empty(0, SPLIT_DTYPE),
    ):
        self.selection, self.forgetting = SELECTIONS.index(selection), FORGETTINGS.index(forgetting)
        self.state, self.now = state, now
        self.resize(splits.shape[0])
        for i in range(splits.shape[0]):
            self.put_back(splits[i])

    def __dealloc__(self):
        free(self.records)

    cdef int resize(self, size_t capacity) except -1 nogil:
        """The list can take gigabytes, which realloc remaps where a vector would copy them."""
        cdef SuspendedSplit* records = NULL
        if capacity < SIZE_MAX // sizeof(SuspendedSplit):
            records = <SuspendedSplit*>realloc(self.records, (capacity + 1) * sizeof(SuspendedSplit))
        if records == NULL:
            with gil:
                raise MemoryError("no room for the suspended splits; set memory_limit or forgetting")
        self.records, self.capacity = records, capacity
        return 0

    cdef int append(self, SuspendedSplit record) except -1 nogil:
        if self.n_records == self.capacity:
            self.resize(2 * self.capacity + 64)
        self.records[self.n_records] = record
        self.n_records += 1
        return 0

    cdef int suspend(self, vector[CandidateSplit]& rejected, NodeSummary site) except -1 nogil:
        cdef size_t i, drawn, n = rejected.size(), kept = n_kept(self.forgetting, n, site.depth)
        cdef CandidateSplit candidate
        for i in range(kept):
            drawn = i if kept == n else i + next_below(&self.state, n - i)
            candidate, rejected[drawn] = rejected[drawn], rejected[i]
            self.append(SuspendedSplit(
                self.priority(candidate.optimality, site), site.node, candidate.column, candidate.cut,
                candidate.gain,
            ))
        return 0

    cdef double priority(self, double optimality, NodeSummary site) noexcept nogil:
        # Gain ratios lie in [0, 1], so a step of 2 per level leaves them the ties alone.
        if self.selection == BOTTOM:
            return optimality + 2.0 * site.depth
        if self.selection == TOPMOST:
            return optimality - 2.0 * site.depth
        if self.selection == RIVAL_ABSOLUTE:
            return optimality
        if self.selection == RANDOM:
            return self.ring(1)
        if self.selection == RANDOM_DEPTH:
            return self.ring(1.0 / (site.depth + 1))
        if self.selection == DISCREPANCY:
            return self.ring(site.impurity)
        cdef double ratio = optimality / site.first_optimality if site.first_optimality > 0 else 1
        return ratio if self.selection == RIVAL_RATIO else ratio + 1.0 / (site.depth + 1)

    cdef double ring(self, double rate) noexcept nogil:
        return self.now + log(next_unit(&self.state)) / max(rate, 1e-100)

    cdef void commit(self) noexcept nogil:
        while self.n_committed < self.n_records:
            self.n_committed += 1
            push_heap(self.records, self.records + self.n_committed, opens_later)

    cdef void discard(self) noexcept nogil:
        self.n_records = self.n_committed

    cdef SuspendedSplit pop(self) noexcept nogil:
        pop_heap(self.records, self.records + self.n_committed, opens_later)
        self.n_records = self.n_committed = self.n_committed - 1
        self.now = self.records[self.n_records].priority
        return self.records[self.n_records]

    cdef int put_back(self, SuspendedSplit record) except -1 nogil:
        self.append(record)
        self.commit()
        return 0

    cdef int64_t size(self) noexcept nogil:
        return self.n_records * sizeof(SuspendedSplit)

    @property
    def n_bytes(self):
        return self.size()

    def __len__(self):
        return self.n_records

    def shrink(self):
        """Give back the room kept for growth."""
        self.resize(self.n_records)

    def arguments(self):
        """Those that make an equal list. The splits are an array of SPLIT_DTYPE."""
        splits = np.frombuffer((<char*>self.records)[:self.size()], SPLIT_DTYPE)
        return SELECTIONS[self.selection], FORGETTINGS[self.forgetting], self.state, self.now, splits

    def __copy__(self):
        return SuspendedSplits(*self.arguments())
