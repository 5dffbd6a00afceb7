# The length-aware bound. An operator excludes no more below a node than it does at the node, so r more
# operators exclude at most the sum of the r largest losses there. A group counts once.
from libc.stdint cimport int32_t

from opus._types cimport SHORT_RULE


cdef struct Losses:
    size_t capacity
    double loss[SHORT_RULE + 1]  # Falling; 0 where unused.
    int32_t group[SHORT_RULE + 1]


cdef inline void clear_losses(Losses* losses, size_t r) noexcept nogil:
    """Prepares for sums of up to r losses. One more is kept, since a sum may have to skip a group."""
    cdef size_t i
    losses.capacity = r + 1
    for i in range(r + 1):
        losses.loss[i], losses.group[i] = 0, -1


cdef inline void add_loss(Losses* losses, double loss, int32_t group) noexcept nogil:
    cdef size_t at = 0
    if loss <= losses.loss[losses.capacity - 1]:
        return
    while at + 1 < losses.capacity and losses.group[at] != group:
        at += 1
    if loss <= losses.loss[at]:
        return
    while at and losses.loss[at - 1] < loss:
        losses.loss[at], losses.group[at] = losses.loss[at - 1], losses.group[at - 1]
        at -= 1
    losses.loss[at], losses.group[at] = loss, group


cdef inline double largest_losses(const Losses* losses, size_t r, int32_t skipped_group) noexcept nogil:
    cdef double total = 0
    cdef size_t i = 0
    while r:
        if losses.group[i] != skipped_group:
            total += losses.loss[i]
            r -= 1
        i += 1
    return total
