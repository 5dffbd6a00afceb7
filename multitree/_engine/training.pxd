from libc.stdint cimport int32_t, uint8_t

from multitree._engine.router cimport Codes


cdef class TrainingSet:
    cdef readonly int32_t n_rows, n_columns, n_classes
    cdef readonly double total  # the weight of all rows
    cdef object arguments
    cdef object array
    cdef Codes codes
    cdef const int32_t[::1] n_codes
    cdef const uint8_t[::1] nominal
    cdef const double[::1] weights  # by position; only if `weighted`
    cdef bint weighted
    cdef const double[::1] targets  # by position, ascending; only if `numeric`
    cdef bint numeric
    cdef const int32_t[::1] labels  # by position, ascending; only if not `numeric`
    cdef const int32_t[::1] class_end  # the position after each class's last row
