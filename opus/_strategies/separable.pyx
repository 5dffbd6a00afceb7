# distutils: language = c++
"""A bound that treats a rule's intervals separately, for objectives that are linear in the rows.

A node's counts suppose that each interval keeps all its positives and sheds all its negatives, which no cut
does. Start from the loose cover instead: the most that one interval's cuts gain there takes one pass over its
rows in their order. A positive counts against one interval only, so the sum of these gains is a bound.

It serves the node's children too. Of the rows in doubt, a child is supposed to lose no positive, and to shed
its negatives even where an interval has been credited with them.
"""

from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from opus._bitset cimport kernels, lowest_bit
from opus._core.budget cimport spend
from opus._core.layout cimport counts_at
from opus._core.problem cimport Problem
from opus._core.types cimport CodeSource, Counts, View, refill, row, weigh_part, width
from opus._search cimport Part, conditions_left
from opus._strategies.cut_interval cimport CutInterval, IntervalNode
from opus._strategies.interval_path cimport IntervalPath
from opus._strategies.max_neg cimport Terms, terms_of

cdef double UNITS = 1 << 30  # What all rows weigh together, at most.


cdef inline uint32_t code_at(const CodeSource* source, int32_t op, size_t at) noexcept nogil:
    at += source.column[op] * source.n_rows
    if source.code_size == 1:
        return source.codes[at]
    if source.code_size == 2:
        return (<const uint16_t*>source.codes)[at]
    return (<const uint32_t*>source.codes)[at]


cdef inline int32_t last_to_cover(Problem problem, int32_t slot, size_t bit) noexcept nogil:
    """The tightest cut that covers a row which is in this bitset and not in the next."""
    cdef const CodeSource* source = &problem.source
    cdef int32_t op = problem.op_at[slot], n = problem.op_at[slot + 1] - op, middle
    cdef uint32_t code = code_at(source, op + 1, problem.layout.order[bit]) if n > 1 else 0, low
    while n > 1:
        middle = op + n // 2
        low = source.low[middle]
        op = middle if code - low <= source.high[middle] - low else op
        n -= n // 2
    return op


cdef int sort_rows(SeparableBound self, IntervalPath search, int32_t slot) except -1 nogil:
    """Positives go first among equal values, so that no place inside a tie gains more than both its ends."""
    cdef SortedRows* out = &self.by_slot[slot]
    cdef const uint64_t* loose = row(&search.problem.view, slot)
    cdef const uint64_t* tight = row(&search.problem.view, slot + 1)
    cdef int32_t first = search.problem.op_at[slot], weight
    cdef size_t n_cuts = search.problem.op_at[slot + 1] - first, w, bit, i
    cdef uint64_t word
    cdef Counts counts
    self.keys.clear()
    self.unsorted.clear()
    refill(self.places, 2 * n_cuts + 1, 0)
    for w in range(width(&search.problem.view)):
        word = loose[w] & ~tight[w] & search.problem.layout.occupied[w]
        while word:
            bit, word = 64 * w + lowest_bit(word), word & (word - 1)
            counts = counts_at(search.problem.layout, bit)
            weight = <int32_t>floor(
                self.scale * (self.slope * counts.pos - counts.neg - self.tilt * counts.size))
            if w < search.view.pos_words:  # Tilted, it may be a burden that the view ignores.
                weight = max(weight, 0)
            self.unsorted.push_back(WeighedBit(bit, weight))
            self.keys.push_back(2 * (last_to_cover(search.problem, slot, bit) - first) + (weight < 0))
            self.places[self.keys.back() + 1] += 1
    for i in range(2 * n_cuts):
        self.places[i + 1] += self.places[i]
    out.n_excluded.resize(n_cuts + 1)
    for i in range(n_cuts + 1):
        out.n_excluded[i] = self.places[2 * i]
    out.rows.resize(self.keys.size())
    for i in range(self.keys.size()):
        out.rows[self.places[self.keys[i]]] = self.unsorted[i]
        self.places[self.keys[i]] += 1
    out.slope, out.tilt = self.slope, self.tilt
    spend(search.budget, 64 * self.keys.size() + width(&search.problem.view))
    return 0


cdef int64_t best_gain(SeparableBound self, IntervalPath search, const CutInterval* interval,
                       const uint64_t* cover) except -1 nogil:
    """Over the interval's loosest cut, among the rows of a cover."""
    cdef const int32_t* op_at = search.problem.op_at.data()
    cdef int64_t excluded = 0, least = 0
    cdef const SortedRows* held
    cdef const WeighedBit* rows
    cdef int32_t slot
    cdef size_t first, last, i
    for slot in range(interval.loose, interval.tight):
        held = &self.by_slot[slot]
        if held.n_excluded.empty() or held.slope != self.slope or held.tilt != self.tilt:
            sort_rows(self, search, slot)
        first = held.n_excluded[max(interval.first - op_at[slot], 0)]
        last = held.n_excluded[min(interval.last, op_at[slot + 1]) - op_at[slot]]
        rows = held.rows.const_data()
        for i in range(first, last):
            excluded += rows[i].weight * <int64_t>(cover[rows[i].bit >> 6] >> (rows[i].bit & 63) & 1)
            least = min(least, excluded)
        spend(search.budget, 8 * (last - first))
    return -least


cdef int64_t sum_of_gains(SeparableBound self, IntervalPath search) except -1 nogil:
    """Also makes self.cover."""
    cdef const uint64_t* cover = search.top.loose
    cdef int64_t gains = 0
    cdef size_t i
    self.by_slot.resize(search.problem.op_at.size())
    self.cover.resize(width(&search.view))
    for i in range(search.n_fixed, search.path.size()):
        kernels().intersect(self.cover.data(), cover, search.steps[i].loose, self.cover.size())
        cover = self.cover.data()
    for i in range(search.n_fixed, search.path.size()):
        if search.steps[i].interval.width >= 0:
            gains += best_gain(self, search, &search.steps[i].interval, cover)
            kernels().intersect(self.cover.data(), cover, search.steps[i].tight, search.view.pos_words)
    return gains


cdef inline int32_t n_cells(const CutInterval* interval) noexcept nogil:
    return max(interval.tight - interval.loose, 1)


cdef int drop_children(SeparableBound self, IntervalPath search, IntervalNode* node, double least
                       ) except -1 nogil:
    """Keeps those with two neighbouring bitsets whose slope * pos - neg in self.cover reaches `least`."""
    cdef size_t n = 0, n_kept = 0, i
    cdef CutInterval* children = node.children.data()
    cdef int32_t cell, _
    cdef bint is_hopeful
    cdef const uint64_t* cover = self.cover.data()
    for i in range(node.children.size()):
        n += n_cells(&children[i])
    search.slots.resize(max(n, search.slots.size()))
    search.sums.resize(search.slots.size())
    self.positives.resize(max(n, self.positives.size()))
    n = 0
    for i in range(node.children.size()):
        for cell in range(n_cells(&children[i])):
            search.slots[n] = children[i].loose + cell
            n += 1
    search.count(&search.view, cover, Part.POS, n)
    n = 0
    for i in range(node.children.size()):
        for cell in range(n_cells(&children[i])):
            self.positives[n] = search.sums[n]
            search.slots[n] = min(children[i].loose + cell + 1, children[i].tight)
            n += 1
    search.count(&search.view, cover, Part.NEG, n)
    n = 0
    for i in range(node.children.size()):
        is_hopeful = False
        for _ in range(n_cells(&children[i])):
            is_hopeful |= self.slope * self.positives[n] - search.sums[n] >= least
            n += 1
        children[n_kept] = children[i]
        n_kept += is_hopeful
    node.children.resize(n_kept)
    return 0


cdef class SeparableBound:
    cdef int prune(self, IntervalPath search, IntervalNode* node) except -1 nogil:
        cdef Terms terms = terms_of(search, search.path.size(), node.most_pos, node.parent_value,
                                    node.ceiling)
        cdef const Counts* total = &search.problem.layout.total
        cdef const View* view = &search.view
        self.slope, self.tilt = terms.line.slope, search.chord.piece.slope
        self.scale = UNITS / (self.slope * total.pos + total.neg + self.tilt * total.size)
        if not 0 < self.scale < INFINITY:
            return 0
        # One unit is far above the rounding errors of the weights.
        cdef double least = -terms.line.offset - (sum_of_gains(self, search) + 1) / self.scale
        if node.is_promising:
            node.is_promising = self.slope * node.counts.pos - weigh_part(
                view, self.cover.data(), view.pos_words, view.neg_words) >= least
        if conditions_left(search) == 1 and not node.children.empty():
            least -= self.slope * (node.counts.pos - weigh_part(view, self.cover.data(), 0, view.pos_words))
            drop_children(self, search, node, least)
        return 0
