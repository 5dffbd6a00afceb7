from libc.stdint cimport int32_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from opus._strategies.cut_interval cimport CutInterval, IntervalNode
from opus._strategies.interval_path cimport IntervalPath
from opus._strategies.partners cimport Partners


cdef class Block:
    cdef size_t cache             # Bytes.
    cdef size_t first, last       # The start state's children that it holds.
    cdef vector[uint64_t] covers  # Theirs: the loose positives, then the tight negatives.
    cdef vector[uint16_t] wanted  # By child: a bit for each of the block's that it is a partner of.
    cdef vector[double] pos, neg  # By child of the block, then by partner.
    cdef vector[CutInterval] counted

    # Counts the partners of some children from `first` on, and not from `last` on, if that would save time.
    cdef int fill(self, IntervalPath search, Partners partners, const IntervalNode* node, size_t first,
                  size_t last) except -1 nogil
    # Puts n picked partners in `counted`, with their counts below the i-th child. False if it lacks any.
    cdef int look_up(self, const IntervalNode* node, size_t i, const int32_t* picked,
                     size_t n) except -1 nogil
