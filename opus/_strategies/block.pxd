from libc.stdint cimport int32_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from opus._strategies.cut_interval cimport CutInterval, IntervalNode
from opus._strategies.interval_path cimport IntervalPath
from opus._strategies.partners cimport Partners


# Consecutive children of one node, and their counts with their partners.
cdef struct Siblings:
    size_t first, last
    uint16_t is_used         # A bit for each whose counts are held.
    vector[uint16_t] wanted  # By child of the node: a bit for each of these that it is a partner of.
    vector[double] pos, neg  # By partner, then by sibling.


cdef class Block:
    cdef size_t cache, tile  # Bytes; words.
    cdef vector[Siblings] by_length  # Of the path to their node.
    cdef vector[uint64_t] covers     # A tile of each sibling's.
    cdef vector[CutInterval] counted

    # Turns to the node at the end of the path. Returns whether its children's rows overflow the cache.
    cdef int begin(self, IntervalPath search, const IntervalNode* node) except -1 nogil
    # Counts the partners of some children from `first` on, and not from `last` on, if that would save time.
    cdef int fill(self, IntervalPath search, Partners partners, const IntervalNode* node, size_t first,
                  size_t last) except -1 nogil
    # Puts n picked partners in `counted`, with their counts below the i-th child. False if it lacks any.
    cdef int look_up(self, const IntervalNode* node, size_t length, size_t i, const int32_t* picked,
                     size_t n) except -1 nogil
