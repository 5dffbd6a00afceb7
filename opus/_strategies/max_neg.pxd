# `max_neg` is the most neg that a rule with some pos may have and still be kept; below 0 if none will do.
# It turns a bound on any objective into a comparison of counts.
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from opus._core.scorers cimport Line
from opus._core.types cimport Incumbent, clears
from opus._search cimport Search, bound_of


cdef enum:
    MEMOS = 4096
    DROPPED_BITS = 44  # Of pos, which leaves it within 0.4%.


cdef struct Memo:
    uint64_t key
    double max_neg


# Values of `max_neg` found by bisection. Their incumbent may lag the search's: that only makes them larger.
cdef struct MaxNegTable:
    vector[Memo] memos
    Incumbent incumbent
    uint64_t epoch
    int64_t renewed_at  # In states.
    bint is_linear


# What `max_neg` needs that is the same for all of a node's children.
cdef struct Terms:
    Line line
    double least_pos, most_pos, support
    size_t length


cdef inline void renew(MaxNegTable* self, Search search) noexcept nogil:
    self.renewed_at = search.budget.states
    if (self.incumbent.value != search.incumbent.value or self.incumbent.pos != search.incumbent.pos
            or self.incumbent.length != search.incumbent.length):
        self.incumbent = search.incumbent[0]
        self.epoch += 1


cdef inline int reset(MaxNegTable* self, Search search) except -1 nogil:
    self.is_linear = not isnan(search.scorer.isoline(1, 1).offset)
    self.memos.resize(0 if self.is_linear else MEMOS)
    self.epoch += 1
    renew(self, search)
    return 0


cdef inline double bisect(const MaxNegTable* self, Search search, double pos, size_t length) noexcept nogil:
    cdef bint weighted = search.problem.view.weights != NULL
    cdef double step = search.scorer.total.neg / 16384 if weighted else 1
    cdef int64_t passing = -1, failing = 16385 if weighted else <int64_t>search.scorer.total.neg + 1, middle
    while passing + 1 < failing:
        middle = (passing + failing) // 2 if passing >= 0 else 0
        if clears(&self.incumbent, bound_of(search, pos, middle * step, 0, length, INFINITY), pos, length):
            passing = middle
        else:
            failing = middle
    return -INFINITY if passing < 0 else (passing + weighted) * step


cdef inline Terms terms_of(Search search, size_t length, double most_pos, double parent_value, double ceiling
                           ) noexcept nogil:
    cdef Line line = search.scorer.isoline(max(search.incumbent.value, parent_value), ceiling)
    # The margin is far above the rounding errors of both the line and the value.
    cdef double sized_pos = search.scorer.total.pos * (search.problem.view.sizes != NULL)
    line.offset += 1e-11 * (search.scorer.total.neg + sized_pos - line.offset)
    return Terms(line, max(search.settings.min_pos, 1e-300), most_pos,
                 0 if search.sized else search.support, length)


cdef inline double max_neg(MaxNegTable* self, Search search, const Terms* terms, double pos) noexcept nogil:
    cdef double most
    cdef uint64_t bits, key
    cdef size_t length = terms.length
    cdef Memo* memo
    pos = min(pos, terms.most_pos)
    if pos < terms.least_pos:
        return -INFINITY
    if self.is_linear:
        most = terms.line.slope * pos + terms.line.offset
        return most if most >= terms.support - pos else -INFINITY
    memcpy(&bits, &pos, sizeof(bits))
    bits = ((bits - 1) >> DROPPED_BITS) + 1
    key = (self.epoch << 4 | length) << 64 - DROPPED_BITS | bits
    memo = &self.memos[(bits + 1031 * length) % MEMOS]
    if memo.key != key:
        bits <<= DROPPED_BITS
        memcpy(&pos, &bits, sizeof(bits))
        memo[0] = Memo(key, bisect(self, search, pos, length))
    return memo.max_neg
