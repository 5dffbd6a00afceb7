"""The base class of objectives. It has a module of its own because other packages compile against it."""

cimport cython
from libc.math cimport NAN


@cython.auto_pickle(True)
cdef class Objective:
    """What a search maximises.

    A subclass defines `value(pos, neg, total_pos, total_neg)`, in Cython as declared in `opus/api.pxd` or
    in Python. The value must never fall as `pos` rises, nor rise as `neg` rises.
    """

    cdef double value(self, double pos, double neg, double total_pos, double total_neg) noexcept nogil:
        return NAN
