from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from opus._core.matrix_codes cimport MatrixCodes
from opus._solve.engine cimport Engine


cdef class Searcher:
    cdef object words
    cdef const uint64_t* matrix
    cdef size_t n_rows
    cdef public double _seconds  # The time limit of each run.
    cdef int64_t max_states
    cdef Engine for_classes, for_sums, for_gains
    cdef void* latest  # The engine of the last run.
    cdef bint finds_chains
    cdef vector[int32_t] picked  # The matrix's row for each operator.
    cdef MatrixCodes codes       # None where the matrix was packed from a table,
    cdef object table            # which this keeps alive.
    cdef void* inspected         # The problem that last got the chains of the matrix that has those codes.
    cdef bint finds_cost         # Whether each run sets the next.
    cdef double cost             # Of a condition.
    cdef vector[double] ones
    cdef atomic[int] busy

    # `run` for api.pxd.
    cdef Py_ssize_t find(self, const uint8_t* positive, const uint8_t* rows, const double* weights,
                         const double* hessians) except -1 nogil
