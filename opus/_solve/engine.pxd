from libc.stdint cimport int64_t

from opus._core.budget cimport Budget
from opus._core.collector cimport Collector
from opus._core.problem cimport Problem
from opus._core.scorers cimport Scorer
from opus._search cimport Search
from opus._strategies.histograms cimport Histograms


cdef class Engine:
    cdef Problem problem
    cdef Scorer scorer
    cdef Budget budget
    cdef Collector collector
    cdef Search search
    cdef Histograms histograms  # None unless the strategy is the fastest.
    cdef object flag
    cdef bint in_stages  # Whether shorter rules are proved first, even with no `last_length`.
    cdef readonly size_t proved_length

    # Forgets the rules, and starts the limits again, for a problem whose rows may have changed.
    cdef int restart(self, double seconds, int64_t max_states) except -1 nogil
    # Searches each side from its start state: a heuristic pass, some short lengths, and then, unless it is
    # past `last_length`, the proof.
    cdef int search_all(self, size_t last_length) except -1 nogil
    # The same by histograms alone, for a borrowed matrix. Returns False if they cannot be used.
    cdef int search_by_histograms(self) except -1 nogil
    # Simplifies the rules of each side.
    cdef int simplify(self) except -1 nogil
    # Raises what interrupted the search, if anything: Ctrl-C, or an error in a Python callback.
    cdef int check(self) except -1 nogil
    # The value of the best rule, or the value that a first one must beat.
    cdef double best_value(self) noexcept nogil
