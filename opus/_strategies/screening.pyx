# distutils: language = c++
"""Rounds the rows' weights to 32-bit integers, and turns the incumbent into a test of such sums.

The test allows for every rounding error, so it passes each rule that could be kept. Only those are measured.
"""

from cython.operator cimport dereference
from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport stable_sort
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair

from opus._bitset cimport (
    ALONE, FROM_TOTAL, HEAD, LANES, RowTerms, Screen, WalkStep, kernels, lowest_bit, verdict
)
from opus._core.bins cimport Axis, Lane
from opus._core.budget cimport spend
from opus._core.collector cimport is_single
from opus._core.layout cimport counts_at
from opus._core.scorers cimport Boundary, Shape
from opus._core.types cimport Counts, Keep, assign
from opus._strategies.potential cimport Potential, SumAndSize, enough, positive_part, potential_of, try_chord

cdef double MARGIN = 1e-6  # Some ten times the rounding error of the test, which is in single precision.
cdef double STEEPER = 16
cdef size_t MOST_VALUES = 1 << 18


cdef inline double scale_for(double total) noexcept nogil:
    """A power of two that takes the total to at most 2^30. The odd factor is as in layout.pyx."""
    cdef int exponent
    frexp(max(1.37 * total, 1e-250), &exponent)
    return ldexp(1, 30 - exponent)


cdef inline int32_t ceiling(double value) noexcept nogil:
    return <int32_t>value + (<int32_t>value < value)


cdef inline int32_t at_least(double value) noexcept nogil:
    """An integer that is no larger, but positive: no rule is kept without a positive sum and size."""
    return <int32_t>min(max(value * (1 - 1e-12), 1.0), <double>INT32_MAX)


cdef int gather(Screening self, const Boundary* boundary) except -1 nogil:
    """Each row's sum and size; zero for one that no rule covers."""
    cdef uint64_t word
    cdef size_t w, bit
    cdef Counts counts
    cdef SumAndSize* own
    self.rows.clear()
    self.rows.resize(self.search.whole.source.n_rows)
    for w in range(self.search.whole.layout.occupied.size()):
        word = self.search.whole.layout.occupied[w]
        while word:
            bit = 64 * w + lowest_bit(word)
            word &= word - 1
            counts = counts_at(self.search.whole.layout, bit)
            own = &self.rows[self.search.whole.layout.order[bit]]
            own.first = boundary.per_pos * counts.pos - boundary.per_neg * counts.neg
            own.second = counts.size if self.search.whole.view.sizes != NULL else counts.pos + counts.neg
    return 0


cdef bint tells_rules_apart(const int64_t* by_magnitude, int64_t n_rows) noexcept nogil:
    """Whether chance spreads the sums wider than rounding does, even without the few largest rows."""
    cdef int64_t n = 0
    cdef int bits
    for bits in reversed(range(1, 32)):
        n += by_magnitude[bits]
        if (n >= 64 or 2 * n >= n_rows) and ldexp(sqrt(<double>n), bits - 1) >= n_rows / 4.0:
            return True
    return False


cdef Screen screen_for(Screening self, double value) noexcept nogil:
    cdef Boundary boundary = self.search.collector.scorer.boundary(value, self.length)
    cdef Screen screen = Screen(1, 1, INT32_MAX if self.both_signs else -1, 0, 0, 0, 0)
    cdef double per_size = self.per_size, slack = self.slack, slope, offset
    if self.is_curved:
        slope = boundary.slope * self.sum_scale / self.size_scale * self.sum_scale
        offset = boundary.offset * self.sum_scale * self.sum_scale
        screen.slope = min(slope * (1 - MARGIN), 1e27)
        screen.offset = min(offset * (1 - MARGIN) - min(slope, 1e27) * self.size_won, 1e37)
    else:
        slope = boundary.slope * self.sum_scale / self.size_scale
        offset = min(boundary.offset * self.sum_scale, 1e12)
        per_size, slack = per_size - slope * (1 - MARGIN), slack + slope * self.size_won - offset
        slack += MARGIN * fabs(offset)
    screen.per_size, screen.slack = per_size, slack
    cdef double potential = enough(&self.potential, &boundary) * self.potential_scale * (1 - 1e-9)
    screen.least_potential = at_least(potential) if self.length > 2 and potential > 0 else 0
    screen.least = at_least(
        self.search.collector.min_support * self.size_scale - self.size_lost if self.sized else offset)
    return screen


cdef bint scores_higher(const Hit& a, const Hit& b) noexcept nogil:
    return a.score > b.score


cdef int note_hits(Screening self, const int32_t* cell, int32_t op, size_t panel) except -1 nogil:
    """The lanes of a cell that pass, and that may follow `op` in a rule."""
    cdef const Lane* lanes = &self.bins.lanes[panel * LANES]
    cdef const int32_t* group = self.search.whole.group.data()
    cdef int lane, negated
    cdef int32_t last
    cdef Hit hit
    for lane in range(<int>LANES):
        for negated in range(2):
            hit.sum, hit.size = cell[HEAD + lane], cell[HEAD + LANES + lane] if self.sized else 0
            if negated:
                hit.sum, hit.size = cell[0] - hit.sum, cell[1] - hit.size
            last = lanes[lane].ops[negated]
            if verdict(&self.screen, hit.sum, hit.size, self.sized) >= 0 or last < 0 or (
                    op >= 0 and (self.bins.rank[last] <= self.bins.rank[op] or group[last] == group[op])):
                continue
            hit.ops[0], hit.ops[1], hit.score = op, last, hit.sum + <double>self.screen.per_size * hit.size
            if self.is_curved:
                hit.score = fabs(hit.sum) / sqrt(<double>hit.size)
            self.hits.push_back(hit)
    return 0


cdef bint may_be_kept(Screening self, const Hit* hit) noexcept nogil:
    """The screen's slack is that of all light rows, which for a small rule is far too much. So ask again."""
    cdef Screen for_small = self.screen
    if self.is_curved:
        for_small.per_size, for_small.slack = STEEPER * self.per_size, self.small_slack
    return verdict(&self.screen, hit.sum, hit.size, self.sized) & verdict(
        &for_small, hit.sum, hit.size, self.sized) < 0


cdef int offer_hits(Screening self) except -1 nogil:
    """The most promising first, so that few of the others still pass."""
    cdef Hit hit
    cdef Counts counts
    cdef double parent_value
    stable_sort(self.hits.begin(), self.hits.end(), scores_higher)
    for hit in self.hits:
        if not may_be_kept(self, &hit) or not spend(self.search.budget, 256):
            continue
        assign(self.rule, self.path)
        if hit.ops[0] >= 0:
            self.rule.push_back(hit.ops[0])
        self.rule.push_back(hit.ops[1])
        if self.search.collector.side != (self.both_signs and hit.sum < 0):
            self.search.take_side(1 - self.search.collector.side)
        if not has_needless_condition(self, &hit):
            counts, parent_value = Counts(0, 0, 0), -1e308
            if self.search.problem.layout.is_exact():
                counts = self.search.problem.layout.measure(self.cover.data())
            self.search.collector.offer(self.rule, counts, &parent_value)
            self.aim(self.length)
    self.hits.clear()
    return 0


cdef int has_needless_condition(Screening self, const Hit* hit) except -1 nogil:
    """Whether a generalisation has the same cover, or surely a higher value. If not, sets self.cover."""
    cdef size_t length = self.rule.size(), i
    cdef Screen screen
    if self.search.settings.keep == Keep.PRODUCTIVE and not is_single(self.search.collector):
        for i in range(length):
            screen = screen_for(self, max(value_without(self, i), self.search.incumbent.value))
            if verdict(&screen, hit.sum, hit.size, self.sized) >= 0:
                return True
    self.search.problem.cover_of(self.rule.data(), length, &self.cover)
    spend(self.search.budget, length * length * self.cover.size())
    for i in range(length):
        cover_without(self, i)
        if kernels().equal(self.wider.data(), self.cover.data(), self.cover.size()):
            return True
    return False


cdef int cover_without(Screening self, size_t dropped) except -1 nogil:
    cdef size_t i
    self.search.problem.cover_of(NULL, 0, &self.wider)
    for i in range(self.rule.size()):
        if i != dropped:
            self.search.problem.intersect(self.rule[i], self.wider.data(), self.wider.data())
    return 0


cdef double value_without(Screening self, size_t dropped) except? -1 nogil:
    cdef uint64_t key = 0
    cdef size_t i
    for i in range(self.rule.size()):
        key = key if i == dropped else key << 21 | (self.rule[i] + 1)
    cdef unordered_map[uint64_t, double].iterator known = self.values.find(key)
    if known != self.values.end():
        return dereference(known).second
    cover_without(self, dropped)
    spend(self.search.budget, 64 * self.wider.size())
    cdef Counts counts = self.search.problem.layout.measure(self.wider.data())
    cdef double value = self.search.collector.scorer.rival(counts, self.rule.size() - 1)
    if self.values.size() >= MOST_VALUES:
        self.values.clear()
    self.values.insert(pair[uint64_t, double](key, value))
    return value


cdef class Screening:
    def __cinit__(self, Search search):
        self.search, self.bins = search, search.whole.bins

    cdef int round_rows(self) except -1 nogil:
        cdef Boundary boundary = self.search.collector.scorer.boundary(self.search.incumbent.value, 3)
        cdef SumAndSize row
        cdef double all_sums = 0, all_sizes = 0, potential = 0, sum, size
        cdef double slack = 1, small_slack = 1, size_lost = 0, size_won = 0
        cdef bint has_potential = self.search.settings.max_length > 2
        cdef int64_t by_magnitude[32]
        cdef int64_t n_rows = 0
        cdef size_t i
        cdef RowTerms* terms
        self.is_curved, self.both_signs = boundary.shape == Shape.CURVED, self.search.whole.mirror is not None
        self.sized = boundary.shape != Shape.LEVEL or self.search.collector.min_support > 0
        gather(self, &boundary)
        self.potential = Potential(self.is_curved, self.both_signs, 0, 0, 0)
        if self.is_curved and not self.both_signs and self.search.settings.max_length > 3:
            try_chord(&self.potential, boundary.slope, self.rows)
        for row in self.rows:
            all_sums += fabs(row.first)
            all_sizes += row.second
            potential += potential_of(&self.potential, row) if has_potential else 0
            n_rows += row.second > 0
        self.sum_scale, self.size_scale = scale_for(all_sums), scale_for(all_sizes)
        self.potential_scale = scale_for(potential)
        self.spare_share = 1 - enough(&self.potential, &boundary) / max(potential, 1e-300)
        # A sum is off by at most half for each row, which for a row of average size is this much per size.
        self.per_size = 0.501 * n_rows / max(all_sizes * self.size_scale, 1.0)
        self.terms.resize(self.rows.size())
        for i in range(32):
            by_magnitude[i] = 0
        for i in range(self.rows.size()):
            row, terms = self.rows[i], &self.terms[i]
            sum, size = row.first * self.sum_scale, row.second * self.size_scale
            terms.sum, terms.size = ceiling(sum - 0.5 * self.sized), 0
            if self.sized:
                terms.size = max(<int32_t>size, <int32_t>(size > 0))
                slack += positive_part(fabs(sum - terms.sum) - self.per_size * terms.size)
                small_slack += positive_part(fabs(sum - terms.sum) - STEEPER * self.per_size * terms.size)
                size_lost += positive_part(size - terms.size)
                size_won += size < terms.size
            if has_potential:
                terms.potential = ceiling(potential_of(&self.potential, row) * self.potential_scale)
            by_magnitude[bit_length(terms.sum)] += 1
        self.slack, self.small_slack, self.size_lost, self.size_won = slack, small_slack, size_lost, size_won
        self.values.clear()
        return tells_rules_apart(by_magnitude, n_rows)

    cdef void aim(self, size_t length) noexcept nogil:
        self.length = length
        self.screen = screen_for(self, self.search.incumbent.value)

    cdef int offer_slice(self, const int32_t* cells, const Axis* axis, size_t first, size_t panel
                         ) except -1 nogil:
        cdef size_t n = HEAD + LANES * (1 + self.sized), at = first, i
        cdef const WalkStep* step
        cdef const int32_t* cell
        self.line.resize(n)
        cdef int32_t* line = self.line.data()
        while at < axis.steps.size():
            step = &axis.steps[at]
            cell = cells + (axis.n_bins if step.start == FROM_TOTAL else step.bin) * n
            if step.start == ALONE or step.start == FROM_TOTAL:
                memcpy(line, cell, 4 * n)
            if step.start != ALONE:
                cell = cells + step.bin * n
                for i in range(n):
                    line[i] = <uint32_t>line[i] - <uint32_t>cell[i]
            at = at + 1 if line[2] >= self.screen.least_potential else step.skip
            if step.op >= 0 and line[2] >= self.screen.least_potential:
                note_hits(self, line, step.op, panel)
                spend(self.search.budget, 256)
        return offer_hits(self)

    cdef int offer_cell(self, const int32_t* cell, size_t panel) except -1 nogil:
        note_hits(self, cell, -1, panel)
        return offer_hits(self)


cdef inline int bit_length(int32_t value) noexcept nogil:
    """Of its magnitude, read off the exponent of a double."""
    cdef double magnitude = fabs(<double>value) + 0.5
    cdef uint64_t bits
    memcpy(&bits, &magnitude, sizeof(bits))
    return (bits >> 52) - 1022
