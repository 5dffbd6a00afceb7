# distutils: language = c++
"""The best rules so far, and every test that a rule must pass to join them."""

from cython.operator cimport dereference, predecrement, preincrement
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport copy, iter_swap, sort
from libcpp.map cimport map
from libcpp.set cimport set
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.budget cimport Budget, spend
from opus._core.scorers cimport Scorer
from opus._core.layout cimport Layout
from opus._core.problem cimport Problem
from opus._core.types cimport (
    SHORT_RULE, Counts, Incumbent, Keep, Stop, assign, clears, fingerprint, refill, same_counts, weigh,
    width
)


cdef inline double support_of(Counts counts) noexcept nogil:
    return counts.size if counts.size > 0 else counts.pos + counts.neg


cdef inline int64_t bytes_of(const Entry* entry) noexcept nogil:
    return 64 * entry.ops.size() + 1024  # Mostly the Python objects made at the end.


cdef inline Incumbent incumbent_of(Collector self, const Entry* entry) noexcept nogil:
    cdef size_t length = entry.ops.size() * (self.settings.max_length <= SHORT_RULE)
    return Incumbent(entry.value, entry.counts.pos, length)


cdef inline Rank rank_of(Collector self, const Entry* entry) noexcept nogil:
    cdef Incumbent key = Incumbent(entry.value, 0, 0) if self.settings.ties else incumbent_of(self, entry)
    return Rank(pair[double, double](-key.value, -key.pos), pair[size_t, int64_t](key.length, entry.serial))


# Counts by the words' weights, rounded in a rule's favour and against it.
cdef struct Bracket:
    Counts best, worst


cdef Counts by_words(Layout layout, const uint64_t* cover, const double* weights, const double* sizes
                     ) noexcept nogil:
    cdef size_t n_pos = layout.view.pos_words
    return Counts(weigh(cover, weights, 0, n_pos), weigh(cover, weights, n_pos, layout.view.neg_words),
                  weigh(cover, sizes, 0, width(&layout.view)) if layout.view.sizes != NULL else 0)


cdef inline Counts less(Counts a, Counts b) noexcept nogil:
    return Counts(a.pos - b.pos, a.neg - b.neg, a.size - b.size)


cdef Bracket bracket_of(Layout layout, const uint64_t* cover) noexcept nogil:
    return Bracket(by_words(layout, cover, layout.view.weights, layout.view.sizes),
                   by_words(layout, cover, layout.other_weights.data(), layout.other_sizes.data()))


cdef inline bint has_brackets(Layout layout) noexcept nogil:
    return not layout.is_exact() and not layout.is_unsorted


cdef bint is_rival(Collector self, const uint64_t* cover, size_t length, const Bracket* error) noexcept nogil:
    """Whether this generalisation is as good as the candidate, on whose rows the words have this error.

    Only the other rows are then in doubt, so it is seldom measured.
    """
    cdef Bracket bracket
    cdef Counts best, worst
    cdef double value = self.candidate.value
    if has_brackets(self.problem.layout):
        bracket = bracket_of(self.problem.layout, cover)
        best, worst = less(bracket.best, error.best), less(bracket.worst, error.worst)
        worst.neg = min(worst.neg, self.problem.layout.total.neg)
        if self.scorer.value(worst.pos, worst.neg, worst.size, length) >= value:
            return True
        worst.size = best.size  # The best that it could be for the opposite sign.
        if self.scorer.rival(best, length) < value and self.scorer.rival(worst, length) < value:
            return False
    return self.scorer.rival(self.problem.layout.measure(cover), length) >= value


cdef int has_rival(Collector self, const uint64_t* cover, size_t first, size_t length, const Bracket* error
                   ) except -1 nogil:
    """Whether a generalisation of the candidate is at least as good as it is.

    Tries the rule of `length` conditions with this cover, then adds each condition from `first` on.
    """
    cdef size_t n_words = self.cover.size(), i
    cdef const vector[int32_t]* ops = &self.candidate.ops
    cdef uint64_t* narrower = self.prefixes.data() + length * n_words
    cdef Counts counts
    if not spend(self.budget, 8 * n_words + 64):
        return True
    if self.suffixes.empty():
        if is_rival(self, cover, length, error):
            return True
    else:
        counts = self.problem.layout.measure(cover)
        if self.scorer.rival(counts, length) >= self.candidate.value:
            return True
        kernels().intersect(narrower, cover, self.suffixes.data() + first * n_words, n_words)
        counts.neg = self.problem.layout.measure(narrower).neg
        if self.scorer.rival(counts, length) < self.candidate.value:
            return False
    if length + 2 >= ops.size():  # The closest generalisations have been tried.
        return False
    for i in range(first, ops.size()):
        self.problem.intersect(ops[0][i], narrower, cover)
        if has_rival(self, narrower, i + 1, length + 1, error):
            return True
    return False


cdef void identify(Collector self) noexcept nogil:
    """Gives the candidate its key: from its conditions, or from self.cover if each cover is wanted once."""
    cdef Entry* entry = &self.candidate
    cdef int32_t op
    sort(entry.ops.begin(), entry.ops.end())
    entry.side, entry.key = self.side, 0
    if self.settings.keep == Keep.DISTINCT:
        entry.key = fingerprint(self.cover.data(), self.cover.size())
    else:
        for op in entry.ops:
            entry.key = (entry.key + op + 1) * <uint64_t>0x9e3779b97f4a7c15ULL


cdef int is_new(Collector self) except -1 nogil:
    """Whether no rule as short is the same finding as the candidate. A longer one gives way."""
    cdef const Entry* entry = &self.candidate
    cdef set[Keyed].iterator at = self.by_key.lower_bound(Keyed(entry.key, 0))
    cdef Entry* held
    while at != self.by_key.end() and dereference(at).first == entry.key:
        held = &self.entries[dereference(at).second]
        if held.side == entry.side and held.ops == self.candidate.ops:
            return False
        if self.settings.keep == Keep.DISTINCT and held.side == entry.side:
            self.problem.cover_of(held.ops.data(), held.ops.size(), &self.other)
            if self.other == self.cover:
                if held.ops.size() <= entry.ops.size():
                    return False
                forget(self, dereference(at).second)
                return True
        preincrement(at)
    return True


cdef int overlaps(Collector self) except -1 nogil:
    """Whether self.cover has too large a Jaccard share with an earlier finding."""
    cdef double support, shared
    cdef size_t i, n_words = self.cover.size()
    if self.earlier.empty():
        return False
    self.other.resize(n_words)
    support = self.problem.layout.support(self.cover.data())
    for i in range(self.earlier.size()):
        kernels().intersect(self.other.data(), self.cover.data(), self.earlier[i].cover.data(), n_words)
        shared = self.problem.layout.support(self.other.data())
        if shared / (support + self.earlier[i].support - shared) > self.settings.max_overlap:
            # Rules met in a row are alike, so the next one probably fails on the same finding.
            iter_swap(self.earlier.begin() + i, self.earlier.begin())
            return True
    return False


cdef int is_productive(Collector self) except -1 nogil:
    """Whether the candidate beats each rule made of some of its conditions."""
    cdef vector[int32_t]* ops = &self.candidate.ops
    cdef size_t length = ops.size(), n_words, i
    cdef Bracket error
    if has_brackets(self.problem.layout):  # Then `offer` has left the candidate's cover.
        error = bracket_of(self.problem.layout, self.cover.data())
        error = Bracket(less(error.best, self.candidate.counts), less(error.worst, self.candidate.counts))
    # The closest generalisations are the likeliest rivals.
    for i in range(length):
        ops[0][0], ops[0][i] = ops[0][i], ops[0][0]
        self.problem.cover_of(ops.data() + 1, length - 1, &self.cover)
        if is_rival(self, self.cover.data(), length - 1, &error):
            return False
    sort(ops.begin(), ops.end())
    if length < 2 or self.scorer.needs_consistency:
        return True
    self.prefixes.resize(max(self.prefixes.size(), length * self.cover.size()))
    # A long rule has too many subsets to try without a bound, which holds only for counts of classes.
    self.suffixes.clear()
    if length > 5 and self.problem.view.sizes == NULL:
        n_words = self.cover.size()
        refill(self.suffixes, (length + 1) * n_words, ~<uint64_t>0)
        for i in reversed(range(length)):
            self.problem.intersect(ops[0][i], &self.suffixes[i * n_words], &self.suffixes[(i + 1) * n_words])
    return not has_rival(self, self.problem.layout.occupied.data(), 0, 0, &error)


cdef int insert(Collector self) except -1 nogil:
    if self.settings.ties and self.candidate.value > self.incumbent.value:
        self.clear()
        self.incumbent = Incumbent(self.candidate.value, -INFINITY, 0)
    if self.vacant.empty():
        self.entries.resize(self.entries.size() + 1)
        self.vacant.push_back(self.entries.size() - 1)
    self.n_found += 1
    self.candidate.serial = self.n_found
    assign(self.entries[self.vacant.back()], self.candidate)
    enter(self, self.vacant.back())
    if self.by_rank.size() > 1 and self.n_bytes > self.settings.memory_limit:
        self.budget.stop = Stop.MEMORY_LIMIT
    return 0


cdef int enter(Collector self, size_t index) except -1 nogil:
    """Takes up the entry that was last vacated, and renews the incumbent."""
    cdef Entry* entry = &self.entries[index]
    self.by_rank.insert(pair[Rank, size_t](rank_of(self, entry), index))
    self.by_key.insert(Keyed(entry.key, index))
    self.vacant.pop_back()
    self.n_bytes += bytes_of(entry)
    if not self.settings.ties and self.by_rank.size() >= self.settings.top_k:
        if self.by_rank.size() > self.settings.top_k:
            forget(self, worst(self))
        self.incumbent = incumbent_of(self, &self.entries[worst(self)])
    return 0


cdef inline size_t worst(Collector self) noexcept nogil:
    cdef map[Rank, size_t].iterator last = self.by_rank.end()
    return dereference(predecrement(last)).second


cdef int forget(Collector self, size_t index) except -1 nogil:
    cdef Entry* entry = &self.entries[index]
    self.vacant.push_back(index)
    self.n_bytes -= bytes_of(entry)
    self.by_rank.erase(rank_of(self, entry))
    self.by_key.erase(Keyed(entry.key, index))
    return 0


cdef int simplify_entry(Collector self, Entry* entry) except -1 nogil:
    """One pass over the conditions, last first. Returns whether the cover grew, to ask for another."""
    cdef size_t n_words = width(&self.problem.view), length = entry.ops.size(), i
    cdef uint64_t* before
    cdef Counts counts
    cdef double value
    cdef bint same, grew = False
    # Row i of prefixes is the cover of the conditions before the i-th; self.cover, of those kept after it.
    self.problem.cover_of(NULL, 0, &self.cover)
    self.prefixes.resize(max(self.prefixes.size(), (length + 1) * n_words))
    copy(self.cover.begin(), self.cover.end(), self.prefixes.begin())
    for i in range(length):
        before = self.prefixes.data() + i * n_words
        self.problem.intersect(entry.ops[i], before + n_words, before)
    for i in reversed(range(length)):
        before = self.prefixes.data() + i * n_words
        kernels().intersect(before, before, self.cover.data(), n_words)
        if is_single(self) or kernels().equal(before, self.prefixes.data() + length * n_words, n_words):
            counts = self.problem.layout.measure(before)
            value = self.scorer.value(counts.pos, counts.neg, counts.size, entry.ops.size() - 1)
            same = same_counts(&counts, &entry.counts)
            if not self.scorer.failed and (same or value >= entry.value):
                entry.value, entry.counts = value, counts
                entry.ops.erase(entry.ops.begin() + i)
                grew |= not same
                continue
        self.problem.intersect(entry.ops[i], self.cover.data(), self.cover.data())
    return grew


cdef class Collector:
    def __cinit__(self, Problem problem, Scorer scorer, Budget budget):
        self.problem, self.scorer, self.budget = problem, scorer, budget

    cdef void restart(self, Layout layout) noexcept nogil:
        cdef double asked = self.settings.min_support
        # The default, 1, asks for any row, however light. In floating point, 0.07 * 100 exceeds 7.
        self.min_support = 0 if asked == 1 else asked
        if asked < 1:
            self.min_support *= support_of(layout.total) * (1 - 1e-12)
        # A rule that meets the support with the weights as given must not miss it with those as rounded.
        self.min_support -= min(layout.error, 2 * layout.relative_error * self.min_support)
        self.clear()

    cdef void clear(self) noexcept nogil:
        self.entries.clear()
        self.vacant.clear()
        self.by_rank.clear()
        self.by_key.clear()
        self.ranked.clear()
        self.n_bytes = 0
        self.incumbent = Incumbent(max(self.scorer.min_val, self.settings.min_value), INFINITY, 0)

    cdef int avoid(self, const vector[int32_t]& ops) except -1 nogil:
        self.earlier.resize(self.earlier.size() + 1)
        self.problem.cover_of(ops.const_data(), ops.size(), &self.earlier.back().cover)
        self.earlier.back().support = self.problem.layout.support(self.earlier.back().cover.data())
        return 0

    cdef int offer(self, const vector[int32_t]& ops, Counts counts, double* parent_value) except -1 nogil:
        cdef bint exact = self.problem.layout.is_exact()
        cdef bint productive = self.settings.keep == Keep.PRODUCTIVE and not is_single(self)
        cdef bint distinct = self.settings.keep == Keep.DISTINCT
        cdef Entry* entry = &self.candidate
        if not exact or distinct or not self.earlier.empty():
            self.problem.cover_of(ops.const_data(), ops.size(), &self.cover)
            spend(self.budget, (ops.size() + 8) * self.cover.size())
        if not exact:
            if overlaps(self):
                return 0
            spend(self.budget, 64 * self.cover.size())
            counts = self.problem.layout.measure(self.cover.data())
        if (counts.pos <= 0 or counts.pos < self.settings.min_pos
                or support_of(counts) < self.min_support):
            return 0
        entry.value = self.scorer.value(counts.pos, counts.neg, counts.size, ops.size())
        if self.scorer.failed or not entry.value > parent_value[0]:
            return 0
        if productive:
            parent_value[0] = entry.value
        if not clears(&self.incumbent, entry.value, counts.pos, ops.size()) or (exact and overlaps(self)):
            return 0

        entry.counts = counts
        assign(entry.ops, ops)
        identify(self)
        if is_new(self) and (not productive or is_productive(self)):
            insert(self)
        return 0

    cdef int readmit(self) except -1 nogil:
        if self.settings.keep == Keep.DISTINCT:
            self.problem.cover_of(self.candidate.ops.data(), self.candidate.ops.size(), &self.cover)
        identify(self)
        return insert(self) if is_new(self) else 0

    cdef int rank(self) except -1 nogil:
        cdef pair[Rank, size_t] item
        self.ranked.clear()
        for item in self.by_rank:
            self.ranked.push_back(&self.entries[item.second])
        return 0

    cdef Entry* best(self) noexcept nogil:
        if self.by_rank.empty():
            return NULL
        return &self.entries[dereference(self.by_rank.begin()).second]

    cdef int simplify(self) except -1 nogil:
        cdef Entry* entry
        cdef int64_t cost, spare = 5 * 10**7  # Words that the best rules may still take after a stop.
        self.rank()
        if is_single(self) or self.settings.keep == Keep.DISTINCT:
            for entry in self.ranked:
                if entry.side == self.side and spare >= 0:
                    cost = 4 * (entry.ops.size() + 1) * (width(&self.problem.view) + 16)
                    if not spend(self.budget, cost):
                        spare -= cost
                    forget(self, entry - self.entries.data())
                    while simplify_entry(self, entry):
                        pass
                    enter(self, self.vacant.back())
        return self.rank()
