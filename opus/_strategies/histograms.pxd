from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

from opus._core.bins cimport Bins
from opus._search cimport Search
from opus._strategies.pairs cimport Pairs
from opus._strategies.screening cimport Screening


cdef enum:
    BY_HISTOGRAMS = -1  # The side of a Leftover whose children are tasks of this search.


cdef class Histograms:
    cdef Search search
    cdef Bins bins
    cdef Screening screening
    cdef bint is_rounded, is_usable  # For the rows in hand.
    cdef double unpaid               # Nanoseconds of work that the budget has yet to hear of.
    cdef size_t inner, panel         # The task in hand,
    cdef size_t n_cells, slice_size  # and the cells and the integers of its slices.
    cdef vector[int32_t] storage
    cdef vector[size_t] offsets      # Where each axis has its slices; or how many each panel has.
    cdef vector[uint32_t] inner_cell, cell_of, masks
    cdef Pairs pairs

    # Rounds the rows, unless that is done. Returns whether histograms can be used.
    cdef int round_rows(self) except -1 nogil
    # The same, and sorts them into bins.
    cdef int prepare(self) except -1 nogil
    # Searches the rules of exactly this length, from the task `first` up to `last`. A pause leaves the others
    # as subtrees, and a stop as an open bound, each with this `bound`.
    cdef int run(self, size_t length, size_t first, size_t last, double bound) except -1 nogil
