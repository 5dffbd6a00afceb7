# The length-aware bound. An operator excludes no more below a node than it does at the node, so r more
# operators exclude at most the sum of the r largest losses there. A group counts once.
from libc.stdint cimport int32_t

from opus._core.types cimport SHORT_RULE, Counts


cdef struct Ranking:
    size_t capacity
    double loss[SHORT_RULE + 1]  # Falling; 0 where unused.
    int32_t group[SHORT_RULE + 1]


cdef struct Losses:
    Ranking neg, size
    bint sized


cdef inline void enrol(Ranking* ranking, double loss, int32_t group) noexcept nogil:
    cdef size_t at = 0
    if loss <= ranking.loss[ranking.capacity - 1]:
        return
    while at + 1 < ranking.capacity and ranking.group[at] != group:
        at += 1
    if loss <= ranking.loss[at]:
        return
    while at and ranking.loss[at - 1] < loss:
        ranking.loss[at], ranking.group[at] = ranking.loss[at - 1], ranking.group[at - 1]
        at -= 1
    ranking.loss[at], ranking.group[at] = loss, group


cdef inline double top_sum(const Ranking* ranking, size_t r, int32_t skipped_group) noexcept nogil:
    cdef double total = 0
    cdef size_t i = 0
    while r:
        if ranking.group[i] != skipped_group:
            total += ranking.loss[i]
            r -= 1
        i += 1
    return total


cdef inline void clear_losses(Losses* losses, size_t r, bint sized) noexcept nogil:
    """Prepares for sums of up to r losses. One more is kept, since a sum may have to skip a group."""
    cdef size_t i
    losses.neg.capacity, losses.sized = r + 1, sized
    for i in range(r + 1):
        losses.neg.loss[i], losses.neg.group[i] = 0, -1
    if sized:
        losses.size = losses.neg


cdef inline void add_losses(Losses* losses, Counts lost, int32_t group) noexcept nogil:
    enrol(&losses.neg, lost.neg, group)
    if losses.sized:
        enrol(&losses.size, lost.size, group)


cdef inline Counts largest_losses(const Losses* losses, size_t r, int32_t skipped_group) noexcept nogil:
    cdef double size = top_sum(&losses.size, r, skipped_group) if losses.sized else 0
    return Counts(0, top_sum(&losses.neg, r, skipped_group), size)
