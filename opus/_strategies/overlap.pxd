from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from opus._search cimport Search
from opus._strategies.allowance cimport Allowances
from opus._strategies.spans cimport Frame


# Its frames must have both covers whole.
cdef class Overlap:
    cdef vector[double] least, most  # By word: what a bit adds to the support. Empty for 1.
    cdef vector[uint64_t] inside, outside  # An earlier rule: the tight cover's rows, and the loose one's.
    cdef vector[int32_t] loose_slots, tight_slots
    cdef vector[double] shared, apart

    # Lowers the frame's most_pos. Not for sizes.
    cdef int cap_positives(self, Search search, Frame* frame, Allowances* allowances) except -1 nogil
    # Whether each of the frame's own rules overlaps too much. If so, it may raise the frame's floor.
    cdef int rules_out(self, Search search, Frame* frame) except -1 nogil
    # Drops the children, from `first` on, of which that is true.
    cdef int drop_children(self, Search search, Frame* frame, size_t first) except -1 nogil
