from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._core.bins cimport Bins
from opus._core.layout cimport Layout, RowArrays
from opus._core.lists cimport Lists
from opus._core.types cimport CodeSource, Counts, View


# A chain is a group of consecutive operators whose covers are nested, loosest first. A cover is a row of the
# matrix, or a list of bits, or lies between two rows of its chain; only `IntervalSearch` reads the last two
# kinds.
cdef class Problem:
    cdef Layout layout
    cdef View view
    cdef vector[int32_t] ops     # The operators active at the start state, apart from those between rows.
    cdef vector[int32_t] group   # A rule uses at most one operator of a group.
    cdef vector[uint8_t] nested  # Whether an operator is in a chain.
    cdef vector[int32_t] chains  # Those groups.
    cdef vector[int32_t] family  # Operators of one family exclude no row in common; -1, or empty, for none.
    cdef vector[int32_t] slot    # An operator's row, or the nearest looser one; -1 - op for a list.
    cdef vector[int32_t] op_at   # By row.
    cdef vector[Counts] shares   # By row of a chain: its share of the positives and of the negatives.
    cdef Lists lists
    cdef bint is_mirror
    cdef CodeSource source       # For the operators between rows, and for histograms; its codes may be NULL.
    cdef Bins bins               # Of the source, once histograms have needed them.
    cdef Problem mirror          # The same for the opposite sign, where both are sought; otherwise None.
    cdef object storage          # What `view` and `source` point to.
    cdef vector[uint64_t] matrix, transposed

    # Lays out the rows, and copies the covers from these rows of a matrix in the table's own order.
    cdef int load(self, const RowArrays* rows, const uint64_t* matrix, size_t n_words, const int32_t* picked
                  ) except -1 nogil
    # The same with the rows and the matrix left as they are, which will do only for histograms.
    cdef int borrow(self, const RowArrays* rows, const uint64_t* matrix, const int32_t* picked
                    ) except -1 nogil
    # The operators active at the start state, those between rows included.
    cdef int active_ops(self, vector[int32_t]* out) except -1 nogil
    # Brings the shares and the mirror up to date.
    cdef int refresh(self) except -1 nogil
    # The cover of a chain's operator, given a looser cover and a tighter one. `out` may be the looser.
    cdef void interpolate(self, int32_t op, uint64_t* out, const uint64_t* loose, const uint64_t* tight
                          ) noexcept nogil
    # What an operator leaves of a cover, which `out` may be.
    cdef int intersect(self, int32_t op, uint64_t* out, const uint64_t* cover) except -1 nogil
    # The rows that all these operators cover.
    cdef int cover_of(self, const int32_t* ops, size_t n_ops, vector[uint64_t]* cover) except -1 nogil


cdef inline int32_t tight_slot(Problem problem, int32_t op) noexcept nogil:
    """An operator's row, or the nearest tighter one."""
    cdef int32_t slot = problem.slot[op]
    return slot + (slot >= 0 and problem.op_at[slot] != op)
