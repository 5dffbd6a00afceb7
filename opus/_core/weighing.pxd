from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from opus._core.layout cimport Layout
from opus._core.types cimport View


cdef bint needs_planes(Layout layout, bint is_tilted) noexcept nogil


cdef class Weighing:
    cdef View view
    cdef vector[double] weights, steps
    cdef vector[uint64_t] planes

    # Makes `view` show a layout's matrix with each row's signed weight less `slope` times its size.
    cdef int build(self, Layout layout, const View* plain, double slope) except -1 nogil
