from libc.stdint cimport int64_t

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector
from opus._core.scorers cimport Scorer
from opus._core.problem cimport Problem
from opus._search cimport Search


cdef class Engine:
    cdef Problem problem
    cdef Scorer scorer
    cdef Budget budget
    cdef Collector collector
    cdef Search search
    cdef object flag

    cdef int reset(self) except -1 nogil
    cdef double best_value(self) noexcept nogil
