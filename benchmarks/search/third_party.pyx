# cython: language_level=3, cdivision=True
"""Laplace's estimate, as another package would define it."""

from opus.api cimport Objective


cdef class Laplace(Objective):
    cdef double value(self, double pos, double neg, double total_pos, double total_neg) noexcept nogil:
        return (pos + 1) / (pos + neg + 2)
