# distutils: language = c++
"""The path of a search over spans: builds, counts and bounds its frames. ranges.pyx chooses their order."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from opus._bitset cimport kernels
from opus._core.budget cimport spend
from opus._core.scorers cimport may_clear
from opus._core.types cimport Counts, PruningRule, View, row, same_counts, weigh, weigh_part, width
from opus._core.weighing cimport Weighing
from opus._search cimport Part, Search, bound_of, conditions_left, uses, worthwhile
from opus._strategies.allowance cimport Terms, allowance, renew, reset, terms_of
from opus._strategies.cache cimport fetch_row, forget_rows
from opus._strategies.chord cimport Chord, Piece
from opus._strategies.overlap cimport Overlap
from opus._strategies.spans cimport Frame, Span, Step, half_of, splits_at_a_row

cdef double NEAR = 0.002  # A share of the counts.
cdef int64_t STATES_PER_RENEWAL = 4096


cdef inline Counts counts_in(const View* view, const uint64_t* loose, const uint64_t* tight) noexcept nogil:
    return Counts(weigh_part(view, loose, 0, view.pos_words),
                  weigh_part(view, tight, view.pos_words, view.neg_words),
                  weigh(tight, view.sizes, 0, width(view)) if view.sizes != NULL else 0)


cdef inline bint excludes_nothing(Frames self, const Frame* frame, const Span* child) noexcept nogil:
    if self.chord.piece.slope == 0:
        return child.width < 0 and same_counts(&child.counts, &frame.counts)
    # Tilted, a row may weigh nothing.
    return child.tight >= 0 and kernels().subset(
        frame.tight, row(&self.view, child.tight), width(&self.view))


cdef inline bint is_hopeful(Frames self, const Frame* frame, const Span* child, bint is_exact) noexcept nogil:
    cdef const Counts* counts = &child.counts
    cdef size_t length = self.path.size() + 1
    cdef double pos = min(counts.pos, frame.most_pos)
    # Below spans this is unsound: what sheds nothing of their tightest cuts may shed some of the others.
    if is_exact and counts.neg == frame.counts.neg and (uses(self, PruningRule.NEGATIVE_NEUTRAL) or (
            uses(self, PruningRule.COVER_NEUTRAL) and excludes_nothing(self, frame, child))):
        self.pruned[<int>PruningRule.NEGATIVE_NEUTRAL] += 1
        return False
    if child.need > 0 and not self.sized and frame.floor < self.bar.value:
        return True
    return worthwhile(self, bound_of(self, pos, max(counts.neg - frame.beyond.neg, 0.0),
                                     max(counts.size - frame.beyond.size, 0.0), length, frame.ceiling),
                      pos, length, frame.floor)


cdef class Frames(Search):
    def __cinit__(self):
        self.plain, self.tilted, self.chord = Weighing(), Weighing(), Chord(self.scorer)

    cdef int prepare(self) except -1 nogil:
        Search.prepare(self)
        forget_rows(&self.cache)
        self.frames.resize(max(self.frames.size(), <size_t>1))
        self.top = &self.frames[0]
        self.plain.build(self.problem.layout, &self.problem.view, 0, self.problem.lists is None)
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
            self.tilted.build(
                self.problem.layout, &self.problem.view, piece.slope, self.problem.lists is None)
        self.chord.piece, self.chord.total = piece, self.chord.curve.total
        self.view = self.tilted.view if is_tilted else self.plain.view
        self.sized, self.support = self.view.sizes != NULL, 0 if is_tilted else self.collector.min_support
        self.loose_words = width(&self.view) if is_whole else self.view.pos_words
        self.tight_first = 0 if is_whole or self.sized else self.view.pos_words
        return reset(&self.allowances, self)

    cdef Frame* frame_below(self, Frame* frame) except NULL nogil:
        if frame.below == NULL:
            self.frames.resize(self.frames.size() + 1)
            frame.below = &self.frames.back()
        cdef Frame* below = frame.below
        below.own_loose.resize(width(&self.view))
        below.own_tight.resize(width(&self.view))
        below.floor, below.most_pos, below.ceiling = frame.floor, frame.most_pos, frame.ceiling
        below.start_pos = frame.start_pos
        return below

    cdef Frame* descend(self, Frame* frame, const Span* child) except NULL nogil:
        cdef Frame* below = self.frame_below(frame)
        cdef Step* step = &self.steps[self.path.size()]
        cdef size_t first = self.tight_first, n_words = width(&self.view)
        step.span = child[0]
        if child.loose < 0:
            below.own_row.resize(n_words)
            self.problem.intersect(child.first, below.own_row.data(), self.problem.layout.occupied.data())
            step.loose = step.tight = below.own_row.data()
        else:
            step.loose, step.tight = row(&self.view, child.loose), row(&self.view, child.tight)
        below.loose, below.tight, below.counts = below.own_loose.data(), below.own_tight.data(), child.counts
        kernels().intersect(below.own_loose.data(), frame.loose, step.loose, self.loose_words)
        kernels().intersect(
            below.own_tight.data() + first, frame.tight + first, step.tight + first, n_words - first)
        self.path.push_back(child.first)
        self.judge(below, True)
        return below

    cdef int take_half(self, Step* step, const Step* whole, bint tighter, Frame* owner) except -1 nogil:
        step[0] = whole[0]
        step.span = half_of(self.problem, &whole.span, tighter)
        cdef bint is_single = step.span.first == step.span.last
        if splits_at_a_row(self.problem, &whole.span):
            step.loose, step.tight = row(&self.view, step.span.loose), row(&self.view, step.span.tight)
        elif is_single and not tighter:
            step.tight = whole.loose
        else:
            owner.own_row.resize(width(&self.view))
            fetch_row(&self.cache, self, step.span.first if tighter else step.span.last, owner.own_row.data(),
                      whole.loose, whole.tight)
            if tighter:
                step.loose = owner.own_row.data()
            if is_single or not tighter:
                step.tight = owner.own_row.data()
        return 0

    cdef int assess(self, Frame* frame) except -1 nogil:
        self.measure_frame(frame, True, True)
        frame.start_pos = frame.counts.pos
        return self.judge(frame, True)

    cdef void measure_frame(self, Frame* frame, bint loose, bint tight) noexcept nogil:
        cdef const View* view = &self.view
        if loose:
            frame.counts.pos = weigh_part(view, frame.loose, 0, view.pos_words)
        if tight:
            frame.counts.neg = weigh_part(view, frame.tight, view.pos_words, view.neg_words)
            frame.counts.size = weigh(frame.tight, view.sizes, 0, width(view)) if self.sized else 0

    cdef int judge(self, Frame* frame, bint has_new_positives) except -1 nogil:
        cdef size_t length = self.path.size()
        cdef Counts counts = frame.counts
        spend(self.budget, 4 * width(&self.view) + 64)
        if self.budget.states - self.allowances.renewed_at > STATES_PER_RENEWAL:
            renew(&self.allowances, self)
        if has_new_positives and conditions_left(self):
            if self.sized:
                frame.ceiling = self.ceiling(&self.view, frame.loose)
            if self.overlap is not None and self.problem.view.sizes == NULL:
                self.overlap.cap_positives(self, frame, &self.allowances)
        if has_new_positives and self.chord.piece.slope > 0 and self.collector.min_support > 0 and (
                weigh(frame.loose, self.problem.layout.other_sizes.data(), 0, width(&self.view))
                < self.chord.piece.least):
            frame.most_pos = 0
        frame.is_hot, frame.is_beaten = may_keep(self, frame, &counts, length), False
        if not frame.is_hot:
            return 0
        cdef int place = widest(self)
        cdef Counts less = Counts(counts.pos * (1 - NEAR), counts.neg * (1 + NEAR), counts.size)
        # So near the bar, it may be the weights' slack alone that keeps it hot, and ties would never end.
        cdef bint is_fine = not self.problem.layout.is_exact() and not may_keep(self, frame, &less, length)
        if self.chord.piece.slope > 0:
            counts = counts_in(&self.plain.view, frame.loose, frame.tight)
            frame.is_hot = may_clear(self.chord.curve, self.bar, &counts, length, frame.floor)
        if frame.is_hot and place < 0:
            frame.is_hot = False
            return self.collector.offer(self.path, counts, &frame.floor)
        if frame.is_hot and is_fine:
            counts = self.problem.layout.measure(frame.loose, frame.tight)
            frame.is_hot = may_clear(self.chord.curve, self.bar, &counts, length, frame.floor)
        frame.is_beaten = not frame.is_hot
        if frame.is_hot and self.overlap is not None:
            frame.is_hot = not self.overlap.rules_out(self, frame)
        return 0

    cdef int add_children(self, Frame* frame, const Span* spans, const int32_t* picked, size_t n, Counts lost,
                          bint loose, bint tight) except -1 nogil:
        cdef const View* view = &self.view
        cdef size_t first = frame.children.size(), n_kept = 0, i
        cdef Terms terms = terms_of(self, self.path.size() + 1, frame.most_pos, frame.floor, frame.ceiling)
        cdef const Span* span
        cdef double beyond = frame.beyond.neg, most, pos, neg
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
                slots[i] = spans[i if picked == NULL else picked[i]].loose
            self.count(view, frame.loose, Part.POS, n)
        for i in range(n):
            span = &spans[i if picked == NULL else picked[i]]
            pos = sums[i] if loose else span.counts.pos - lost.pos
            most = allowance(&self.allowances, self, &terms, pos)
            trials[n_kept].span, trials[n_kept].pos, trials[n_kept].allowance = span, pos, most
            slots[n_kept] = span.tight
            n_kept += (most >= 0) & (most >= span.counts.neg - lost.neg - beyond)
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        n, n_kept = n_kept, 0
        if tight and n:
            self.count(view, frame.tight, Part.NEG, n)
        for i in range(n):
            neg = sums[i] if tight else trials[i].span.counts.neg - lost.neg
            sums[n_kept], slots[n_kept] = neg, i
            n_kept += neg - trials[i].allowance <= beyond
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        if n_kept == 0:
            return 0
        n, n_kept = n_kept, 0
        frame.children.resize(first + n)
        cdef Span* children = frame.children.data() + first
        for i in range(n):
            children[i] = trials[slots[i]].span[0]
            children[i].counts.pos, children[i].counts.neg = trials[slots[i]].pos, sums[i]
            children[i].counts.size -= lost.size
            children[i].need = sums[i] - trials[slots[i]].allowance
        if tight and self.sized:
            for i in range(n):
                slots[i] = children[i].tight
            self.count(view, frame.tight, Part.SIZE, n)
            for i in range(n):
                children[i].counts.size = sums[i]
        cdef bint is_exact = widest(self) < 0
        if is_exact or self.sized or frame.floor > self.bar.value:
            for i in range(n):
                if is_hopeful(self, frame, &children[i], is_exact):
                    children[n_kept] = children[i]
                    n_kept += 1
            frame.children.resize(first + n_kept)
        return 0
