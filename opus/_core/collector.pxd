from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.map cimport map
from libcpp.set cimport set
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._core.budget cimport Budget
from opus._core.scorers cimport Scorer
from opus._core.layout cimport Layout
from opus._core.problem cimport Problem
from opus._core.types cimport Counts, Incumbent, SearchSettings


# Sorts best first: (-value, -pos), then (length, the order in which the rules were found).
ctypedef pair[pair[double, double], pair[size_t, int64_t]] Rank
ctypedef pair[uint64_t, size_t] Keyed  # A key, and the index of an entry that has it.


cdef struct Entry:
    double value
    Counts counts
    vector[int32_t] ops
    int side
    uint64_t key  # A hash of what makes two rules one finding.
    int64_t serial


ctypedef Entry* EntryPointer


# An earlier finding, which later ones may overlap only so far.
cdef struct Earlier:
    vector[uint64_t] cover
    double support


cdef class Collector:
    cdef Problem problem
    cdef Scorer scorer
    cdef Budget budget
    cdef SearchSettings settings
    cdef Incumbent incumbent
    cdef vector[Entry] entries        # In no order, and some of them
    cdef vector[size_t] vacant        # unused.
    cdef map[Rank, size_t] by_rank
    cdef set[Keyed] by_key
    cdef vector[EntryPointer] ranked  # Best first, as of the last call of `rank`.
    cdef int64_t n_found
    cdef vector[Earlier] earlier
    cdef int side               # Which of a problem and its mirror `problem` is.
    cdef double min_support     # The weight that a rule must cover.
    cdef int64_t n_bytes
    cdef Entry candidate
    cdef vector[uint64_t] cover     # The candidate's, or a generalisation's.
    cdef vector[uint64_t] other     # Another rule's, or what the two have in common.
    cdef vector[uint64_t] prefixes  # One cover per length, of some of a rule's conditions.
    cdef vector[uint64_t] suffixes  # Row i is the cover of the candidate's conditions from the i-th on.

    # As `clear`, for rows whose totals may have changed.
    cdef void restart(self, Layout layout) noexcept nogil
    # Forgets the rules, and the incumbent with them.
    cdef void clear(self) noexcept nogil
    # Makes this rule an earlier finding.
    cdef int avoid(self, const vector[int32_t]& ops) except -1 nogil
    # Keeps a rule if it earns its place. `counts` are by the words' weights. Raises `parent_value` to the
    # rule's value where that is known and only productive rules are wanted.
    cdef int offer(self, const vector[int32_t]& ops, Counts counts, double* parent_value) except -1 nogil
    # Keeps the candidate, which a collector of this problem has kept before.
    cdef int readmit(self) except -1 nogil
    # Fills self.ranked.
    cdef int rank(self) except -1 nogil
    # The best rule, or NULL.
    cdef Entry* best(self) noexcept nogil
    # Drops the conditions that this side's rules can do without (Webb, section 9).
    cdef int simplify(self) except -1 nogil


cdef inline bint is_single(Collector self) noexcept nogil:
    """Whether one best rule is sought among all. Simplified, it is productive with no need to check."""
    return self.settings.top_k == 1 and not self.settings.ties and self.earlier.empty()
