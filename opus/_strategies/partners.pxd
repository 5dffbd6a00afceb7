from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from opus._core.types cimport Counts, View
from opus._search cimport Search
from opus._strategies.cut_interval cimport CutInterval, IntervalNode
from opus._strategies.max_neg cimport MaxNegTable


cdef class Partners:
    cdef vector[int32_t] picked, kin
    cdef Counts beyond          # The most that all but one of those picked can shed.
    cdef vector[double] wants   # By those picked: what another must shed to complete a set that it ends.
    cdef vector[uint64_t] cover

    # Drops the children that no others can help enough, and sorts the rest as `pick` needs them.
    cdef int order(self, Search search, IntervalNode* node) except -1 nogil
    # Picks the children that could be in a rule with the i-th and below it. Returns how many.
    cdef Py_ssize_t pick(self, Search search, MaxNegTable* max_negs, const IntervalNode* node, size_t i
                         ) except -1 nogil
    # Moves those of the n picked that are of the child's family to `kin`, and returns how many. They exclude
    # none of its rows, so their counts below it need only a subtraction.
    cdef size_t set_kin_apart(self, const IntervalNode* node, const CutInterval* child,
                              size_t n) noexcept nogil
    # Measures how far the start state's children are from independent, if that is likely to pay.
    cdef int measure_pairs(self, Search search, MaxNegTable* max_negs, const View* view, IntervalNode* node
                           ) except -1 nogil
