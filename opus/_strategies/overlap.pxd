from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from opus._search cimport Search
from opus._strategies.cut_interval cimport IntervalNode
from opus._strategies.max_neg cimport MaxNegTable


# Its nodes must have both covers whole.
cdef class Overlap:
    cdef vector[double] least, most  # By word: what a bit adds to the support. Empty for 1.
    cdef vector[uint64_t] inside, outside  # An earlier rule: the tight cover's rows, and the loose one's.
    cdef vector[int32_t] loose_slots, tight_slots
    cdef vector[double] shared, apart

    # Lowers the node's most_pos. Not for sizes.
    cdef int cap_positives(self, Search search, IntervalNode* node, MaxNegTable* max_negs) except -1 nogil
    # Whether each of the node's own rules overlaps too much. If so, it may raise the node's parent value.
    cdef int rules_out(self, Search search, IntervalNode* node) except -1 nogil
    # Drops the children, from `first` on, of which that is true.
    cdef int drop_children(self, Search search, IntervalNode* node, size_t first) except -1 nogil
