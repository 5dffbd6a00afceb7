from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from opus._core.types cimport CodeSource


cdef class MatrixCodes:
    cdef CodeSource source
    cdef vector[uint64_t] seen  # The matrix that they are the codes of.
    cdef vector[uint16_t] codes
    cdef vector[int32_t] column, low, high
    cdef vector[uint8_t] negate

    # Whether the matrix is as it was when they were derived.
    cdef bint are_of(self, const uint64_t* matrix) noexcept nogil
    # Operator i is row picked[i] of the matrix. Too many columns leave the source without codes.
    cdef int derive(self, const uint64_t* matrix, size_t n_rows, const vector[int32_t]& picked,
                    const int32_t* group) except -1 nogil
