# distutils: language = c++
"""The best rules so far, and every test that a rule must pass to join them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport copy, iter_swap, sort
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.budget cimport Budget, spend
from opus._core.scorers cimport Scorer
from opus._core.layout cimport Layout
from opus._core.problem cimport Problem
from opus._core.types cimport SHORT_RULE, Bar, Counts, Keep, Stop, clears, row, same_counts, width


cdef inline double support_of(Counts counts) noexcept nogil:
    return counts.size if counts.size > 0 else counts.pos + counts.neg


cdef inline int64_t bytes_of(const Entry* entry) noexcept nogil:
    # The key is held twice; the rest allows for the containers and the Python objects made at the end.
    return 16 * entry.key.size() + 64 * entry.ops.size() + 1024


cdef inline Bar rank_of(const Entry* entry, size_t max_length) noexcept nogil:
    return Bar(entry.value, entry.counts.pos, entry.ops.size() if max_length <= SHORT_RULE else 0)


cdef bint has_rival(Collector self, const uint64_t* cover, size_t first, size_t length) noexcept nogil:
    """Whether a generalisation of the candidate is at least as good as it is.

    Tries the rule of `length` conditions with this cover, then adds each condition from `first` on.
    """
    cdef size_t n_words = self.cover.size(), i
    cdef const vector[int32_t]* ops = &self.candidate.ops
    cdef uint64_t* narrower = self.prefixes.data() + length * n_words
    if not spend(self.budget, 8 * n_words + 64):
        return True
    cdef Counts counts = self.problem.layout.measure(cover)
    if self.scorer.rival(counts, length) >= self.candidate.value:
        return True
    if not self.suffixes.empty():
        kernels().intersect(narrower, cover, self.suffixes.data() + first * n_words, n_words)
        counts.neg = self.problem.layout.measure(narrower).neg
        if self.scorer.rival(counts, length) < self.candidate.value:
            return False
    if length + 2 >= ops.size():  # The closest generalisations have been tried.
        return False
    for i in range(first, ops.size()):
        kernels().intersect(narrower, cover, row(&self.problem.view, ops[0][i]), n_words)
        if has_rival(self, narrower, i + 1, length + 1):
            return True
    return False


cdef bint is_single(Collector self) noexcept nogil:
    """Whether one best rule is sought among all. Simplified, it is productive with no need to check."""
    return self.settings.top_k == 1 and not self.settings.ties and self.earlier.empty()


cdef int identify(Collector self) except -1 nogil:
    """Gives the candidate its key: its conditions, or self.cover if each cover is wanted once."""
    cdef Entry* entry = &self.candidate
    cdef int32_t op
    sort(entry.ops.begin(), entry.ops.end())
    entry.side = self.side
    entry.key.clear()
    if self.settings.keep == Keep.DISTINCT:
        entry.key = self.cover
        entry.key.push_back(self.side)
    else:
        for op in entry.ops:
            entry.key.push_back(op)
    return 0


cdef int overlaps(Collector self) except -1 nogil:
    """Whether self.cover has too large a Jaccard share with an earlier finding."""
    cdef double support, shared
    cdef size_t i, n_words = self.cover.size()
    if self.earlier.empty():
        return False
    self.shared.resize(n_words)
    support = self.problem.layout.support(self.cover.data())
    for i in range(self.earlier.size()):
        kernels().intersect(self.shared.data(), self.cover.data(), self.earlier[i].cover.data(), n_words)
        shared = self.problem.layout.support(self.shared.data())
        if shared / (support + self.earlier[i].support - shared) > self.settings.max_overlap:
            # Rules met in a row are alike, so the next one probably fails on the same finding.
            iter_swap(self.earlier.begin() + i, self.earlier.begin())
            return True
    return False


cdef int is_productive(Collector self) except -1 nogil:
    """Whether the candidate beats each rule made of some of its conditions."""
    cdef vector[int32_t]* ops = &self.candidate.ops
    cdef size_t length = ops.size(), n_words, i
    cdef Counts counts
    # The closest generalisations are the likeliest rivals.
    for i in range(length):
        ops[0][0], ops[0][i] = ops[0][i], ops[0][0]
        self.problem.cover_of(ops.data() + 1, length - 1, &self.cover)
        counts = self.problem.layout.measure(self.cover.data())
        if self.scorer.rival(counts, length - 1) >= self.candidate.value:
            return False
    sort(ops.begin(), ops.end())
    if length < 2 or self.scorer.needs_consistency:
        return True
    self.prefixes.resize(max(self.prefixes.size(), length * self.cover.size()))
    # A long rule has too many subsets to try without a bound, which holds only for counts of classes.
    self.suffixes.clear()
    if length > 5 and self.problem.view.sizes == NULL:
        n_words = self.cover.size()
        self.suffixes.assign((length + 1) * n_words, ~<uint64_t>0)
        for i in reversed(range(length)):
            kernels().intersect(&self.suffixes[i * n_words], &self.suffixes[(i + 1) * n_words],
                                row(&self.problem.view, ops[0][i]), n_words)
    return not has_rival(self, self.problem.layout.occupied.data(), 0, 0)


cdef int insert(Collector self) except -1 nogil:
    cdef Entry* entry = &self.candidate
    cdef size_t at
    cdef Bar above
    if self.settings.ties and entry.value > self.bar.value:
        self.clear()
        self.bar = Bar(entry.value, -INFINITY, 0)
    if self.length_of.count(entry.key):  # A longer rule with the same cover gives way.
        for at in range(self.entries.size()):
            if self.entries[at].key == entry.key:
                forget(self, at)
                break
    self.length_of[entry.key] = entry.ops.size()
    self.n_bytes += bytes_of(entry)
    at = self.entries.size()
    while at and not self.settings.ties:
        above = rank_of(&self.entries[at - 1], self.settings.max_length)
        if not clears(&above, entry.value, entry.counts.pos, entry.ops.size()):
            break
        at -= 1
    self.entries.insert(self.entries.begin() + at, entry[0])
    if not self.settings.ties and self.entries.size() >= self.settings.top_k:
        if self.entries.size() > self.settings.top_k:
            forget(self, self.settings.top_k)
        self.bar = rank_of(&self.entries.back(), self.settings.max_length)
    if self.entries.size() > 1 and self.n_bytes > self.settings.memory_limit:
        self.budget.stop = Stop.MEMORY_LIMIT
    return 0


cdef void forget(Collector self, size_t index) noexcept nogil:
    self.n_bytes -= bytes_of(&self.entries[index])
    self.length_of.erase(self.entries[index].key)
    self.entries.erase(self.entries.begin() + index)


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
        kernels().intersect(before + n_words, before, row(&self.problem.view, entry.ops[i]), n_words)
    for i in reversed(range(length)):
        before = self.prefixes.data() + i * n_words
        kernels().intersect(before, before, self.cover.data(), n_words)
        counts = self.problem.layout.measure(before)
        value = self.scorer.value(counts.pos, counts.neg, counts.size, entry.ops.size() - 1)
        same = same_counts(&counts, &entry.counts)
        if not self.scorer.failed and (same or (is_single(self) and value >= entry.value)):
            entry.value, entry.counts = value, counts
            entry.ops.erase(entry.ops.begin() + i)
            grew |= not same
        else:
            kernels().intersect(
                self.cover.data(), self.cover.data(), row(&self.problem.view, entry.ops[i]), n_words)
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
        self.clear()

    cdef void clear(self) noexcept nogil:
        self.entries.clear()
        self.length_of.clear()
        self.n_bytes = 0
        self.bar = Bar(max(self.scorer.min_val, self.settings.min_value), INFINITY, 0)

    cdef int avoid(self, const vector[int32_t]& ops) except -1 nogil:
        self.earlier.resize(self.earlier.size() + 1)
        self.problem.cover_of(ops.const_data(), ops.size(), &self.earlier.back().cover)
        self.earlier.back().support = self.problem.layout.support(self.earlier.back().cover.data())
        return 0

    cdef int offer(self, const vector[int32_t]& ops, Counts counts, double* floor) except -1 nogil:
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
            counts = self.problem.layout.measure(self.cover.data())
        if (counts.pos <= 0 or counts.pos < self.settings.min_pos
                or support_of(counts) < self.min_support):
            return 0
        entry.value = self.scorer.value(counts.pos, counts.neg, counts.size, ops.size())
        if self.scorer.failed or not entry.value > floor[0]:
            return 0
        if productive:
            floor[0] = entry.value
        if not clears(&self.bar, entry.value, counts.pos, ops.size()) or (exact and overlaps(self)):
            return 0

        entry.counts, entry.ops = counts, ops
        identify(self)
        if self.length_of.count(entry.key) and self.length_of[entry.key] <= ops.size():
            return 0
        if not productive or is_productive(self):
            insert(self)
        return 0

    cdef int readmit(self) except -1 nogil:
        self.problem.cover_of(self.candidate.ops.data(), self.candidate.ops.size(), &self.cover)
        identify(self)
        return insert(self)

    cdef int simplify(self) except -1 nogil:
        cdef size_t i
        if is_single(self) or self.settings.keep == Keep.DISTINCT:
            for i in range(self.entries.size()):
                if self.entries[i].side == self.side:
                    while simplify_entry(self, &self.entries[i]):
                        pass
        if is_single(self) and not self.entries.empty():
            self.bar = rank_of(&self.entries[0], self.settings.max_length)
        return 0
