# An interval is a run of neighbouring cuts of one chain, searched as one operator: it has the positives of
# its loosest cut, and the negatives and the size of its tightest. So its counts bound those of every cut in
# it.
# Any other operator is an interval of one.
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from opus._core.problem cimport Problem, tight_slot
from opus._core.types cimport Counts


cdef enum:
    UNKNOWN = 1  # A dependence that bounds nothing.


cdef struct CutInterval:
    int32_t first, last  # Operators.
    int32_t loose, tight  # Slots.
    int32_t group, family
    float width     # About the value that its bound gives away; negative for one operator.
    # At the start state, the share of the positives that it excludes; and the most by which the share that
    # it and another both exclude is above the product of theirs.
    float excludes, dependence
    Counts counts   # Below its node.
    double need     # The negatives that further conditions must shed. At most 0 if it might be kept as it is.


# A condition of the rule in hand.
cdef struct Step:
    CutInterval interval
    const uint64_t* loose
    const uint64_t* tight


# A state, or all the states that the intervals on its path stand for.
cdef struct IntervalNode:
    const uint64_t* loose  # Covers. Only the words that are counted are valid.
    const uint64_t* tight
    Counts counts
    double most_pos  # Of any rule below that overlaps the earlier ones little enough.
    double parent_value, ceiling
    double start_pos  # That of the start state.
    Counts beyond      # The most that a rule below sheds besides what its child does.
    bint is_promising  # Whether one of its own rules might be kept.
    bint is_beaten     # Whether it took truer counts than its own to show that none can.
    vector[CutInterval] children
    vector[uint64_t] own_loose, own_tight, own_row
    IntervalNode* below


cdef inline Counts share_of(Problem problem, int32_t op) noexcept nogil:
    cdef int32_t slot = problem.slot[op], before = problem.op_at[slot]
    cdef const Counts* ends = &problem.shares[slot]
    if before == op:
        return ends[0]
    cdef double part = <double>(op - before) / (problem.op_at[slot + 1] - before)
    return Counts(ends.pos + part * (ends[1].pos - ends.pos), ends.neg + part * (ends[1].neg - ends.neg), 0)


cdef inline CutInterval interval_of(Problem problem, int32_t first, int32_t last) noexcept nogil:
    cdef int32_t family = -1 if problem.family.empty() else problem.family[first]
    cdef CutInterval interval = CutInterval(first, last, problem.slot[first], tight_slot(problem, last),
                                            problem.group[first], family, -1, 0, UNKNOWN, Counts(0, 0, 0), 0)
    cdef Counts loose, tight
    cdef double pos, neg
    if first < last:
        loose, tight = share_of(problem, first), share_of(problem, last)
        pos, neg = max(loose.pos - tight.pos, 0.0), max(loose.neg - tight.neg, 0.0)
        interval.width = sqrt(pos * neg) + (pos + neg) / 16
    return interval


cdef inline bint splits_at_a_row(Problem problem, const CutInterval* interval) noexcept nogil:
    return interval.first < interval.last and problem.slot[interval.last] > interval.loose


cdef inline CutInterval half_of(Problem problem, const CutInterval* interval, bint tighter) noexcept nogil:
    cdef int32_t middle = interval.first + (interval.last - interval.first + 1) // 2
    if splits_at_a_row(problem, interval):
        middle = problem.op_at[(interval.loose + problem.slot[interval.last] + 1) // 2]
    if tighter:
        return interval_of(problem, middle, interval.last)
    return interval_of(problem, interval.first, middle - 1)
