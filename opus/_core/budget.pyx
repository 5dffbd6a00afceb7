# distutils: language = c++
"""When a search must stop: limits on time and states, Ctrl-C, and requests from other threads."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t

from opus._core.scorers cimport Scorer
from opus._core.types cimport Stop


cdef extern from * nogil:
    """
    #include <chrono>
    static inline double opus_now() {
        return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    }
    """
    double now "opus_now"() noexcept

# Tens of microseconds of counting, against tens of nanoseconds to read the clock.
cdef int64_t WORDS_PER_POLL = 65536
# Seconds between calls into Python. They start short, so that a short search has a history too.
cdef double FIRST_TICK = 0.002, LONGEST_TICK = 0.1


cdef void tick(Budget self) noexcept nogil:
    # An error waits in self.error while the search unwinds and bounds what it leaves undone.
    with gil:
        try:
            PyErr_CheckSignals()
            if self.on_tick is not None:
                self.on_tick()
        except BaseException as error:
            self.error, self.stop = error, Stop.INTERRUPTED


cdef class Budget:
    def __cinit__(self, Scorer scorer):
        self.scorer = scorer

    cdef void begin(self, double seconds, int64_t max_states) noexcept nogil:
        cdef double start = now()
        self.stop = Stop.RUNNING if seconds > 0 else Stop.TIME_LIMIT
        self.states, self.max_states, self.pause_at = 0, max_states, INT64_MAX
        self.work = self.polled = WORDS_PER_POLL
        self.start, self.deadline, self.next_tick = start, start + seconds, start + FIRST_TICK

    cdef void resume(self) noexcept nogil:
        if self.stop == Stop.PAUSED:
            self.stop = Stop.RUNNING

    cdef void poll(self) noexcept nogil:
        cdef double time = now()
        cdef int64_t allowed = -1 if self.checks_left else WORDS_PER_POLL
        self.work, self.polled = allowed, work_done(self) + allowed
        if halted(self):
            return
        if self.checks_left:
            self.checks_left -= 1
            self.deadline = self.deadline if self.checks_left else time
        if self.scorer.failed or (self.flag != NULL and self.flag[0]):
            self.stop = Stop.INTERRUPTED
        elif time >= self.deadline:
            self.stop = Stop.TIME_LIMIT
        elif time >= self.next_tick:
            self.next_tick = time + min(time - self.start, LONGEST_TICK)
            tick(self)

    cdef size_t allow(self, size_t n_states) noexcept nogil:
        if <int64_t>n_states > self.max_states - self.states:
            n_states = self.max_states - self.states
            self.stop = self.stop if halted(self) else Stop.MAX_STATES
        self.states += n_states
        return n_states
