from libc.stdint cimport int32_t

from opus._core.layout cimport RowArrays
from opus._core.scorers cimport Scorer


cdef class Priced(Scorer):
    cdef Scorer own
    cdef double cost
    cdef size_t proved_length  # Every rule of up to this many conditions has been considered.


cdef double noise_cost(Scorer own, const RowArrays* rows, const int32_t* group, size_t n_ops, int n_signs,
                       size_t max_length, double min_support) except -1 nogil
