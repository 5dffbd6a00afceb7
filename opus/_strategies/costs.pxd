# What each way to search costs, in nanoseconds of a Zen 5. Only their ratios matter. They are constants,
# so that the choice between the two, and with it the winner of a tie, is the same on every machine.
from opus._core.problem cimport Problem


cdef extern from *:
    """
    #define OPUS_ADD 3.5
    #define OPUS_PAIR 0.35
    #define OPUS_BIN 0.7
    #define OPUS_CELL 1.5
    #define OPUS_LINE 3.0
    """
    const double ADD "OPUS_ADD"    # A row, to a cell.
    const double PAIR "OPUS_PAIR"  # A row, to a plain bin.
    const double BIN "OPUS_BIN"    # That bin, to a lane.
    const double CELL "OPUS_CELL"  # A cell, from another.
    const double LINE "OPUS_LINE"  # The screen of a cell.


# A word that the bitsets count, as `spend` is told of it.
cdef double word_time(Problem problem) noexcept nogil
# A state of theirs.
cdef double state_time(Problem problem) noexcept nogil
# The search by histograms for rules up to this length; infinite if it does not fit in so many bytes.
# `hopeful` is the share of each condition's operators that leave potential enough.
cdef double histogram_time(Problem problem, size_t length, double hopeful, double n_bytes) except -1 nogil
