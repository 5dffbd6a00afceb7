# distutils: language = c++
"""Builds, counts and bounds the nodes on the path of an interval search, which chooses their order."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from opus._bitset cimport kernels
from opus._core.budget cimport spend
from opus._core.scorers cimport may_clear
from opus._core.types cimport Counts, PruningRule, View, row, same_counts, weigh, weigh_part, width
from opus._core.weighing cimport Weighing
from opus._search cimport Part, Search, bound_of, conditions_left, uses, worthwhile
from opus._strategies.cache cimport fetch_row, forget_rows
from opus._strategies.chord cimport Chord, Piece
from opus._strategies.cut_interval cimport CutInterval, IntervalNode, Step, half_of, splits_at_a_row
from opus._strategies.max_neg cimport Terms, max_neg, renew, reset, terms_of
from opus._strategies.overlap cimport Overlap

cdef double NEAR = 0.002  # A share of the counts.
cdef int64_t STATES_PER_RENEWAL = 4096


cdef inline Counts counts_in(const View* view, const uint64_t* loose, const uint64_t* tight) noexcept nogil:
    return Counts(weigh_part(view, loose, 0, view.pos_words),
                  weigh_part(view, tight, view.pos_words, view.neg_words),
                  weigh(tight, view.sizes, 0, width(view)) if view.sizes != NULL else 0)


cdef inline bint excludes_nothing(IntervalPath self, const IntervalNode* node,
                                  const CutInterval* child) noexcept nogil:
    if self.chord.piece.slope == 0:
        return child.width < 0 and same_counts(&child.counts, &node.counts)
    # Tilted, a row may weigh nothing.
    return child.tight >= 0 and kernels().subset(
        node.tight, row(&self.view, child.tight), width(&self.view))


cdef inline bint is_hopeful(IntervalPath self, const IntervalNode* node, const CutInterval* child,
                            bint is_exact) noexcept nogil:
    cdef const Counts* counts = &child.counts
    cdef size_t length = self.path.size() + 1
    cdef double pos = min(counts.pos, node.most_pos)
    # Below intervals this is unsound: what sheds nothing of their tightest cuts may shed some of the others.
    if is_exact and counts.neg == node.counts.neg and (uses(self, PruningRule.NEGATIVE_NEUTRAL) or (
            uses(self, PruningRule.COVER_NEUTRAL) and excludes_nothing(self, node, child))):
        self.pruned[<int>PruningRule.NEGATIVE_NEUTRAL] += 1
        return False
    if child.need > 0 and not self.sized and node.parent_value < self.incumbent.value:
        return True
    return worthwhile(self, bound_of(self, pos, max(counts.neg - node.beyond.neg, 0.0),
                                     max(counts.size - node.beyond.size, 0.0), length, node.ceiling),
                      pos, length, node.parent_value)


cdef class IntervalPath(Search):
    def __cinit__(self):
        self.plain, self.tilted, self.chord = Weighing(), Weighing(), Chord(self.scorer)

    cdef int prepare(self) except -1 nogil:
        Search.prepare(self)
        forget_rows(&self.cache)
        self.storage.resize(max(self.storage.size(), <size_t>1))
        self.top = &self.storage[0]
        self.plain.build(self.problem.layout, &self.problem.view, 0)
        if not self.collector.earlier.empty():
            with gil:
                self.overlap = Overlap(self)
        return self.enter_piece(Piece(0, 0, 0))

    cdef int enter_piece(self, Piece piece) except -1 nogil:
        cdef bint is_tilted = piece.slope > 0, is_whole = is_tilted or self.overlap is not None
        if is_tilted != (self.scorer is self.chord):
            with gil:
                self.scorer = self.chord if is_tilted else self.chord.curve
        if is_tilted:
            self.tilted.build(self.problem.layout, &self.problem.view, piece.slope)
        self.chord.piece, self.chord.total = piece, self.chord.curve.total
        self.view = self.tilted.view if is_tilted else self.plain.view
        self.sized, self.support = self.view.sizes != NULL, 0 if is_tilted else self.collector.min_support
        self.loose_words = width(&self.view) if is_whole else self.view.pos_words
        self.tight_first = 0 if is_whole or self.sized else self.view.pos_words
        return reset(&self.max_negs, self)

    cdef IntervalNode* node_below(self, IntervalNode* node) except NULL nogil:
        if node.below == NULL:
            self.storage.resize(self.storage.size() + 1)
            node.below = &self.storage.back()
        cdef IntervalNode* below = node.below
        below.own_loose.resize(width(&self.view))
        below.own_tight.resize(width(&self.view))
        below.parent_value, below.most_pos, below.ceiling = node.parent_value, node.most_pos, node.ceiling
        below.start_pos = node.start_pos
        return below

    cdef IntervalNode* descend(self, IntervalNode* node, const CutInterval* child) except NULL nogil:
        cdef IntervalNode* below = self.node_below(node)
        cdef Step* step = &self.steps[self.path.size()]
        cdef size_t first = self.tight_first, n_words = width(&self.view)
        step.interval = child[0]
        if child.loose < 0:
            below.own_row.resize(n_words)
            self.problem.intersect(child.first, below.own_row.data(), self.problem.layout.occupied.data())
            step.loose = step.tight = below.own_row.data()
        else:
            step.loose, step.tight = row(&self.view, child.loose), row(&self.view, child.tight)
        below.loose, below.tight, below.counts = below.own_loose.data(), below.own_tight.data(), child.counts
        kernels().intersect(below.own_loose.data(), node.loose, step.loose, self.loose_words)
        kernels().intersect(
            below.own_tight.data() + first, node.tight + first, step.tight + first, n_words - first)
        self.path.push_back(child.first)
        self.judge(below, True)
        return below

    cdef int take_half(self, Step* step, const Step* whole, bint tighter,
                       IntervalNode* owner) except -1 nogil:
        step[0] = whole[0]
        step.interval = half_of(self.problem, &whole.interval, tighter)
        cdef bint is_single = step.interval.first == step.interval.last
        if splits_at_a_row(self.problem, &whole.interval):
            step.loose = row(&self.view, step.interval.loose)
            step.tight = row(&self.view, step.interval.tight)
        elif is_single and not tighter:
            step.tight = whole.loose
        else:
            owner.own_row.resize(width(&self.view))
            fetch_row(&self.cache, self, step.interval.first if tighter else step.interval.last,
                      owner.own_row.data(), whole.loose, whole.tight)
            if tighter:
                step.loose = owner.own_row.data()
            if is_single or not tighter:
                step.tight = owner.own_row.data()
        return 0

    cdef int assess(self, IntervalNode* node) except -1 nogil:
        self.measure_node(node, True, True)
        node.start_pos = node.counts.pos
        return self.judge(node, True)

    cdef void measure_node(self, IntervalNode* node, bint loose, bint tight) noexcept nogil:
        cdef const View* view = &self.view
        if loose:
            node.counts.pos = weigh_part(view, node.loose, 0, view.pos_words)
        if tight:
            node.counts.neg = weigh_part(view, node.tight, view.pos_words, view.neg_words)
            node.counts.size = weigh(node.tight, view.sizes, 0, width(view)) if self.sized else 0

    cdef int judge(self, IntervalNode* node, bint has_new_positives) except -1 nogil:
        cdef size_t length = self.path.size()
        cdef Counts counts = node.counts
        spend(self.budget, 4 * width(&self.view) + 64)
        if self.budget.states - self.max_negs.renewed_at > STATES_PER_RENEWAL:
            renew(&self.max_negs, self)
        if has_new_positives and conditions_left(self):
            if self.sized:
                node.ceiling = self.ceiling(&self.view, node.loose)
            if self.overlap is not None and self.problem.view.sizes == NULL:
                self.overlap.cap_positives(self, node, &self.max_negs)
        if has_new_positives and self.chord.piece.slope > 0 and self.collector.min_support > 0 and (
                weigh(node.loose, self.problem.layout.other_sizes.data(), 0, width(&self.view))
                < self.chord.piece.least):
            node.most_pos = 0
        node.is_promising, node.is_beaten = may_keep(self, node, &counts, length), False
        if not node.is_promising:
            return 0
        cdef int place = widest(self)
        cdef Counts less = Counts(counts.pos * (1 - NEAR), counts.neg * (1 + NEAR), counts.size)
        # Near the incumbent, the weights' slack alone may keep a node promising, and ties would never end.
        cdef bint is_fine = not self.problem.layout.is_exact() and not may_keep(self, node, &less, length)
        if self.chord.piece.slope > 0:
            counts = counts_in(&self.plain.view, node.loose, node.tight)
            node.is_promising = may_clear(self.chord.curve, self.incumbent, &counts, length,
                                          node.parent_value)
        if node.is_promising and place < 0:
            node.is_promising = False
            return self.collector.offer(self.path, counts, &node.parent_value)
        if node.is_promising and is_fine:
            counts = self.problem.layout.measure(node.loose, node.tight)
            node.is_promising = may_clear(self.chord.curve, self.incumbent, &counts, length,
                                          node.parent_value)
        node.is_beaten = not node.is_promising
        if node.is_promising and self.overlap is not None:
            node.is_promising = not self.overlap.rules_out(self, node)
        return 0

    cdef int add_children(self, IntervalNode* node, const CutInterval* intervals, const int32_t* picked,
                          size_t n, Counts lost, bint loose, bint tight) except -1 nogil:
        cdef const View* view = &self.view
        cdef size_t first = node.children.size(), n_kept = 0, i
        cdef Terms terms = terms_of(self, self.path.size() + 1, node.most_pos, node.parent_value,
                                    node.ceiling)
        cdef const CutInterval* interval
        cdef double beyond = node.beyond.neg, most, pos, neg
        if self.trials.size() < n:
            self.trials.resize(n)
            self.slots.resize(max(n, self.slots.size()))
            self.sums.resize(self.slots.size())
        cdef int32_t* slots = self.slots.data()
        cdef double* sums = self.sums.data()
        cdef Trial* trials = self.trials.data()
        n = self.budget.allow(n)
        if loose and n:
            for i in range(n):
                slots[i] = intervals[i if picked == NULL else picked[i]].loose
            self.count(view, node.loose, Part.POS, n)
        for i in range(n):
            interval = &intervals[i if picked == NULL else picked[i]]
            pos = sums[i] if loose else interval.counts.pos - lost.pos
            most = max_neg(&self.max_negs, self, &terms, pos)
            trials[n_kept].interval, trials[n_kept].pos, trials[n_kept].max_neg = interval, pos, most
            slots[n_kept] = interval.tight
            n_kept += (most >= 0) & (most >= interval.counts.neg - lost.neg - beyond)
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        n, n_kept = n_kept, 0
        if tight and n:
            self.count(view, node.tight, Part.NEG, n)
        for i in range(n):
            neg = sums[i] if tight else trials[i].interval.counts.neg - lost.neg
            sums[n_kept], slots[n_kept] = neg, i
            n_kept += neg - trials[i].max_neg <= beyond
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        if n_kept == 0:
            return 0
        n, n_kept = n_kept, 0
        node.children.resize(first + n)
        cdef CutInterval* children = node.children.data() + first
        for i in range(n):
            children[i] = trials[slots[i]].interval[0]
            children[i].counts.pos, children[i].counts.neg = trials[slots[i]].pos, sums[i]
            children[i].counts.size -= lost.size
            children[i].need = sums[i] - trials[slots[i]].max_neg
        if tight and self.sized:
            for i in range(n):
                slots[i] = children[i].tight
            self.count(view, node.tight, Part.SIZE, n)
            for i in range(n):
                children[i].counts.size = sums[i]
        cdef bint is_exact = widest(self) < 0
        if is_exact or self.sized or node.parent_value > self.incumbent.value:
            for i in range(n):
                if is_hopeful(self, node, &children[i], is_exact):
                    children[n_kept] = children[i]
                    n_kept += 1
            node.children.resize(first + n_kept)
        return 0
