from libc.stdint cimport int32_t, int64_t

from opus._core.scorers cimport Scorer
from opus._core.types cimport Stop


cdef class Budget:
    # Python allocates small objects side by side. The margins keep other threads' off these cache lines.
    cdef char margin_before[128]
    cdef Stop stop
    cdef int64_t states, max_states, pause_at
    cdef int64_t work  # Words to count before the next poll.
    cdef int64_t polled  # The words counted up to the last poll, and those that it allowed.
    cdef int64_t checks_left  # If positive, every check is a poll, and the last one ends the time.
    cdef double start, deadline, next_tick
    cdef const int32_t* flag  # Set by another thread to stop this one.
    cdef bint is_heuristic    # Whether there is time for the warm start only.
    cdef Scorer scorer
    cdef object on_tick, error
    cdef char margin_after[128]

    # Starts the limits, from no states.
    cdef void begin(self, double seconds, int64_t max_states) noexcept nogil
    # Ends a pause, but no other stop.
    cdef void resume(self) noexcept nogil
    # Reads the clock and the flag, and now and then runs signal handlers and on_tick.
    cdef void poll(self) noexcept nogil
    # Charges for up to n_states, and returns how many. If not all, the search stops.
    cdef size_t allow(self, size_t n_states) noexcept nogil


cdef inline bint halted(Budget budget) noexcept nogil:
    """Whether to drop even the work on states already counted."""
    return budget.stop != Stop.RUNNING and budget.stop != Stop.MAX_STATES and budget.stop != Stop.PAUSED


cdef inline bint spend(Budget budget, size_t n_words) noexcept nogil:
    """Accounts for work, and returns whether the step in hand may go on."""
    budget.work -= n_words
    if budget.work < 0:
        budget.poll()
    return not halted(budget)


cdef inline int64_t work_done(Budget budget) noexcept nogil:
    return budget.polled - budget.work
