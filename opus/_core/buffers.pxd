# Pointers to optional arrays.
from libc.stdint cimport uint8_t


cdef inline const uint8_t* flags(const uint8_t[::1] array) noexcept:
    if array is None:
        return NULL
    return &array[0]


cdef inline const double* numbers(const double[::1] array) noexcept:
    if array is None:
        return NULL
    return &array[0]
