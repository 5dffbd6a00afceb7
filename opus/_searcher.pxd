from libc.stdint cimport int64_t, uint8_t, uint64_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from opus._solve.engine cimport Engine
from opus._core.layout cimport Rows
from opus._core.problem cimport Problem


cdef class Searcher:
    cdef object words
    cdef const uint64_t* matrix
    cdef size_t n_rows
    cdef double min_support, seconds
    cdef int64_t max_states
    cdef Problem problem
    cdef Engine for_classes, for_sums, for_gains
    cdef void* latest  # The engine of the last run.
    cdef double upper_bound
    cdef vector[double] ones
    cdef atomic[int] busy

    cdef Py_ssize_t find(self, const uint8_t* positive, const uint8_t* rows, const double* weights,
                         const double* hessians) except -1 nogil
    cdef int dispatch(self, Rows* rows) except -1 nogil
    cdef int sweep(self, Engine engine, Rows* rows) except -1 nogil
