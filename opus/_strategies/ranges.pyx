# distutils: language = c++
"""Short rules, depth first over spans of cuts, which are halved only where a rule in them might be kept.

The child with the fewest negatives gets the most operators. Each of those then sheds less than it did, so
few sets of them can shed enough.
"""

import os
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.deque cimport deque
from libcpp.string cimport string
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.budget cimport halted, spend
from opus._core.collector cimport Entry
from opus._core.scorers cimport may_clear
from opus._core.types cimport (
    SHORT_RULE, Counts, Node, PruningRule, Stop, View, assign, clears, row, same_counts, weigh, weigh_part, width
)
from opus._core.weighing cimport Weighing
from opus._search cimport Leftover, Part, Search, bound_of, conditions_left, must_stop, uses, worthwhile
from opus._strategies.allowance cimport Allowances, Terms, allowance, renew, reset, terms_of
from opus._strategies.beam cimport warm_start
from opus._strategies.cache cimport RowCache, fetch_row, forget_rows
from opus._strategies.chord cimport Chord, Piece
from opus._strategies.overlap cimport Overlap
from opus._strategies.partners cimport Partners
from opus._strategies.spans cimport Frame, Span, Step, half_of, span_of, splits_at_a_row

cdef double WIDEST = float(os.environ.get("W", 0.07))
cdef double RATIO = float(os.environ.get("R", 1))
cdef double NEAR = float(os.environ.get("NEAR", 0.002))
cdef double LOCAL = float(os.environ.get("LOCAL", 1))
cdef int64_t STATES_PER_RENEWAL = 4096


# A span between the count of its positives and that of its negatives.
cdef struct Trial:
    const Span* span
    double pos, allowance


cdef inline Counts counts_in(const View* view, const uint64_t* loose, const uint64_t* tight) noexcept nogil:
    return Counts(weigh_part(view, loose, 0, view.pos_words), weigh_part(view, tight, view.pos_words, view.neg_words),
                  weigh(tight, view.sizes, 0, width(view)) if view.sizes != NULL else 0)


cdef inline bint is_stopped(Search search) noexcept nogil:
    return search.budget.stop != Stop.RUNNING and search.budget.stop != Stop.PAUSED


cdef class Ranges(Search):
    cdef vector[Span] spans       # Of the start state.
    cdef Step steps[SHORT_RULE]   # As many as self.path has operators, which are their first.
    cdef deque[Frame] frames
    cdef Frame* top               # The frame that a search starts from,
    cdef size_t n_fixed           # and the steps in its cover, which have no rows of their own.
    cdef size_t n_splitting       # The splits under way, during which the search cannot pause.
    cdef Allowances allowances
    cdef Overlap overlap          # None without earlier rules.
    cdef Partners partners
    cdef RowCache cache
    cdef vector[Span] halves, tighter_halves
    cdef vector[Trial] trials
    cdef View view                # Of the plain weighing, or within a piece of the tilted one.
    cdef Weighing plain, tilted
    cdef Chord chord              # Its piece has slope 0 outside a piece.
    cdef vector[Piece] pieces
    cdef size_t loose_words, tight_first  # The valid words of a frame's covers end and begin here.

    def __cinit__(self):
        self.has_stages, self.partners = True, Partners()
        self.plain, self.tilted, self.chord = Weighing(), Weighing(), Chord(self.scorer)

    cdef int prepare(self) except -1 nogil:
        Search.prepare(self)
        self.spans.clear()
        forget_rows(&self.cache)
        self.frames.resize(max(self.frames.size(), <size_t>1))
        self.top, self.n_splitting = &self.frames[0], 0
        self.plain.build(self.problem.layout, &self.problem.view, 0, self.problem.lists is None)
        if not self.collector.earlier.empty():
            with gil:
                self.overlap = Overlap(self)
        return self.enter_piece(Piece(0, 0, 0))

    cdef int enter_piece(self, Piece piece) except -1 nogil:
        """Seeks only the rules of this piece, by their tilted sum; or with slope 0, all."""
        cdef bint is_tilted = piece.slope > 0, is_whole = is_tilted or self.overlap is not None
        if is_tilted != (self.scorer is self.chord):
            with gil:
                self.scorer = self.chord if is_tilted else self.chord.curve
        if is_tilted:
            self.tilted.build(self.problem.layout, &self.problem.view, piece.slope, self.problem.lists is None)
        self.chord.piece, self.chord.total = piece, self.chord.curve.total
        self.view = self.tilted.view if is_tilted else self.plain.view
        self.sized, self.support = self.view.sizes != NULL, 0 if is_tilted else self.collector.min_support
        self.loose_words = width(&self.view) if is_whole else self.view.pos_words
        self.tight_first = 0 if is_whole or self.sized else self.view.pos_words
        return reset(&self.allowances, self)

    cdef int make_spans(self) except -1 nogil:
        cdef const int32_t* ops = self.problem.ops.data()
        cdef size_t n = self.problem.ops.size(), i = 0, j
        cdef Span span, longer
        while i < n:
            span = span_of(self.problem, ops[i], self.end_of_cell(i))
            i += 1
            while i < n and self.problem.nested[ops[i]] and self.problem.group[ops[i]] == span.group:
                longer = span_of(self.problem, span.first, self.end_of_cell(i))
                if longer.width > WIDEST:
                    break
                span = longer
                i += 1
            self.spans.push_back(span)
        return 0

    cdef inline int32_t end_of_cell(self, size_t i) noexcept nogil:
        """The last operator before the row that follows the i-th active one's."""
        cdef int32_t op = self.problem.ops[i]
        if not self.problem.nested[op] or i + 1 == self.problem.ops.size():
            return op
        cdef int32_t following = self.problem.ops[i + 1]
        return following - 1 if self.problem.group[following] == self.problem.group[op] else op

    cdef int sketch(self) except -1 nogil:
        warm_start(self)
        cdef size_t longest = self.max_length
        cdef double before = -INFINITY
        while self.collector.best() != NULL and self.collector.best().value > before and not is_stopped(self):
            before = self.collector.best().value
            if self.collector.best().side == self.collector.side:
                self.polish(self.collector.best(), longest)
        self.max_length = longest
        return 0

    cdef int polish(self, const Entry* entry, size_t longest) except -1 nogil:
        """Tries every operator in place of each of a rule's conditions, and beside them all."""
        cdef vector[int32_t] ops
        cdef size_t dropped, i
        assign(ops, entry.ops)
        for dropped in range(min(ops.size() + 1, longest)):
            self.path.clear()
            for i in range(ops.size()):
                if i != dropped:
                    self.steps[self.path.size()].span = span_of(self.problem, ops[i], ops[i])
                    self.path.push_back(ops[i])
            self.max_length = self.path.size() + 1
            if not is_stopped(self):
                self.search_below_path()
        return 0

    cdef int explore(self, Node* start) except -1 nogil:
        cdef double value = self.bar.value, least = INFINITY, size
        cdef Piece piece
        if not (self.sized and self.scorer.least_sum(1, value) > 0) or self.collector.best() == NULL:
            return self.search_below_path()
        for size in self.problem.layout.word_sizes:
            least = min(least, size) if size > 0 else least
        self.chord.cut(value, max(least, self.support), self.collector.best().counts.size,
                       self.problem.layout.total.size, &self.pieces)
        for piece in self.pieces:
            if not is_stopped(self):
                self.enter_piece(piece)
                self.search_below_path()
        self.enter_piece(Piece(0, 0, 0))
        if is_stopped(self):
            self.abandon(start)
        return 0

    cdef int search_below_path(self) except -1 nogil:
        """Its operators must be single."""
        cdef Frame* frame = self.top
        cdef size_t n = 0, i, j
        if self.spans.empty():
            self.make_spans()
        self.problem.cover_of(self.path.data(), self.path.size(), &frame.own_loose)
        frame.loose = frame.tight = frame.own_loose.data()
        self.n_fixed = self.path.size()
        frame.floor, frame.most_pos, frame.ceiling = -INFINITY, INFINITY, INFINITY
        self.assess(frame)
        frame.beyond = Counts(0, INFINITY, INFINITY) if conditions_left(self) > 1 else Counts(0, 0, 0)
        frame.children.clear()
        for i in range(self.spans.size()):
            for j in range(self.path.size()):
                if self.steps[j].span.group == self.spans[i].group:
                    break
            else:
                self.picked[n] = i
                n += 1
        self.add_children(frame, self.spans.data(), self.picked.data(), n, 0, True, True)
        self.settle(frame)
        return 0

    cdef int resume(self, const Leftover* node, size_t first, size_t last) except -1 nogil:
        """The node's bytes are its piece, the spans of its path, and its children."""
        cdef Piece piece
        memcpy(&piece, node.children.data(), sizeof(Piece))
        self.enter_piece(piece)
        self.halves.resize((node.children.size() - sizeof(Piece)) // sizeof(Span))
        memcpy(self.halves.data(), node.children.data() + sizeof(Piece), self.halves.size() * sizeof(Span))
        cdef size_t length = node.path.size(), i
        cdef Frame* frame = self.top
        frame.loose = frame.tight = self.problem.layout.occupied.data()
        self.n_fixed = 0
        frame.floor, frame.most_pos, frame.ceiling = -INFINITY, INFINITY, INFINITY
        self.assess(frame)
        for i in range(length):
            frame = self.descend(frame, &self.halves[i])
        frame.children.assign(self.halves.begin() + length, self.halves.end())
        self.visit(frame, first, last, True)
        return self.enter_piece(Piece(0, 0, 0))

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
        """Puts a child on the path, and returns its frame."""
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
        kernels().intersect(below.own_tight.data() + first, frame.tight + first, step.tight + first, n_words - first)
        self.path.push_back(child.first)
        self.judge(below, True)
        return below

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

    cdef inline bint may_keep(self, const Frame* frame, const Counts* counts, size_t length) noexcept nogil:
        cdef double pos = min(counts.pos, frame.most_pos)
        cdef double bound = bound_of(self, pos, counts.neg, counts.size, length, frame.ceiling)
        return bound > frame.floor and clears(self.bar, bound, pos, length)

    cdef int judge(self, Frame* frame, bint has_new_positives) except -1 nogil:
        """Sets a frame's bounds from its covers, and offers it if it is one rule."""
        cdef size_t length = self.path.size()
        cdef Counts counts = frame.counts
        spend(self.budget, 4 * width(&self.view) + 64)
        if self.budget.states - self.allowances.renewed_at > STATES_PER_RENEWAL:
            renew(&self.allowances, self)
        if has_new_positives and self.sized and conditions_left(self):
            frame.ceiling = self.ceiling(&self.view, frame.loose)
        if has_new_positives and self.overlap is not None and conditions_left(self) and self.problem.view.sizes == NULL:
            self.overlap.cap_positives(self, frame, &self.allowances)
        if has_new_positives and self.chord.piece.slope > 0 and self.collector.min_support > 0 and (
                weigh(frame.loose, self.problem.layout.other_sizes.data(), 0, width(&self.view))
                < self.chord.piece.least):
            frame.most_pos = 0
        frame.is_hot, frame.is_beaten = self.may_keep(frame, &counts, length), False
        if not frame.is_hot:
            return 0
        cdef int place = self.widest()
        cdef Counts less = Counts(counts.pos * (1 - NEAR), counts.neg * (1 + NEAR), counts.size)
        # So near the bar, it may be the weights' slack alone that keeps it hot, and ties would never end.
        cdef bint is_fine = not self.problem.layout.is_exact() and not self.may_keep(frame, &less, length)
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

    cdef inline int widest(self) noexcept nogil:
        """The place on the path of the widest span, or -1 if each is one operator."""
        cdef int best = -1, i
        cdef float most = -1
        for i in range(<int>self.path.size()):
            if self.steps[i].span.width > most:
                best, most = i, self.steps[i].span.width
        return best

    cdef int loosest(self, const Frame* frame) noexcept nogil:
        """The place of the span that does most to raise a frame's bound, by the positives that it may lose."""
        cdef int best = -1, i
        cdef double most = -1, score, all_pos = kernels().count(frame.loose, frame.loose, self.view.pos_words)
        for i in range(<int>self.path.size()):
            if self.steps[i].span.width >= 0:
                score = all_pos - kernels().count(frame.loose, self.steps[i].tight, self.view.pos_words)
                score = (score + 0.01) * (self.steps[i].span.width + 1e-9 if LOCAL == 1 else 1)
                if score > most:
                    best, most = i, score
        return best

    cdef int add_children(self, Frame* frame, const Span* spans, const int32_t* picked, size_t n, double lost,
                          bint loose, bint tight) except -1 nogil:
        """Counts n spans, or the picked ones, and makes children of those that stay hopeful.

        Their neg less `lost` is a lower bound. Without `loose` their pos is right, and without `tight` the rest.
        """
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
            pos = sums[i] if loose else span.counts.pos
            most = allowance(&self.allowances, self, &terms, pos)
            trials[n_kept].span, trials[n_kept].pos, trials[n_kept].allowance = span, pos, most
            slots[n_kept] = span.tight
            n_kept += (most >= 0) & (most >= span.counts.neg - lost - beyond)
        self.pruned[<int>PruningRule.OPTIMISTIC] += n - n_kept
        n, n_kept = n_kept, 0
        if tight and n:
            self.count(view, frame.tight, Part.NEG, n)
        for i in range(n):
            neg = sums[i] if tight else trials[i].span.counts.neg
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
            children[i].need = sums[i] - trials[slots[i]].allowance
        if tight and self.sized:
            for i in range(n):
                slots[i] = children[i].tight
            self.count(view, frame.tight, Part.SIZE, n)
            for i in range(n):
                children[i].counts.size = sums[i]
        cdef bint is_exact = self.widest() < 0
        if is_exact or self.sized or frame.floor > self.bar.value:
            for i in range(n):
                if self.is_hopeful(frame, &children[i], is_exact):
                    children[n_kept] = children[i]
                    n_kept += 1
            frame.children.resize(first + n_kept)
        return 0

    cdef inline bint is_hopeful(self, const Frame* frame, const Span* child, bint is_exact) noexcept nogil:
        cdef const Counts* counts = &child.counts
        cdef size_t length = self.path.size() + 1
        cdef double pos = min(counts.pos, frame.most_pos)
        # Below spans this is unsound: what sheds nothing of their tightest cuts may shed some of the others.
        if is_exact and counts.neg == frame.counts.neg and (uses(self, PruningRule.NEGATIVE_NEUTRAL) or (
                uses(self, PruningRule.COVER_NEUTRAL) and self.excludes_nothing(frame, child))):
            self.pruned[<int>PruningRule.NEGATIVE_NEUTRAL] += 1
            return False
        if child.need > 0 and not self.sized and frame.floor < self.bar.value:
            return True
        return worthwhile(self, bound_of(self, pos, max(counts.neg - frame.beyond.neg, 0.0),
                                         max(counts.size - frame.beyond.size, 0.0), length, frame.ceiling),
                          pos, length, frame.floor)

    cdef inline bint excludes_nothing(self, const Frame* frame, const Span* child) noexcept nogil:
        if self.chord.piece.slope == 0:
            return child.width < 0 and same_counts(&child.counts, &frame.counts)
        # Tilted, a row may weigh nothing.
        return child.tight >= 0 and kernels().subset(frame.tight, row(&self.view, child.tight), width(&self.view))

    cdef int settle(self, Frame* frame) except -1 nogil:
        """Searches a frame whose children are counted, and all below it."""
        cdef int place = self.widest()
        if conditions_left(self) == 1 and not frame.is_hot:
            if frame.is_beaten:
                self.drop_idle_children(frame)
            self.refine_children(frame, self.steps[place].span.width if place >= 0 else -1)
        if is_stopped(self):
            pass
        elif frame.is_hot or (conditions_left(self) == 1 and place >= 0 and self.has_narrower_child(frame, place)):
            self.split(frame, self.loosest(frame) if LOCAL else place)
        elif conditions_left(self) == 1:
            self.finish(frame)
        elif conditions_left(self):
            self.partners.order(self, frame)
            if self.path.empty() and conditions_left(self) > 2:
                self.partners.measure_pairs(self, &self.allowances, &self.view, frame)
            return self.visit(frame, 0, frame.children.size(), False)
        if is_stopped(self):
            self.open_bound = max(
                self.open_bound, bound_of(self, frame.counts.pos, 0, 0, self.path.size(), frame.ceiling))
        return 0

    cdef int drop_idle_children(self, Frame* frame) except -1 nogil:
        """Where the frame's true counts fall short, so do those of a child that leaves its tight cover whole."""
        cdef size_t first = self.tight_first, n_kept = 0, i
        cdef const Span* child
        for i in range(frame.children.size()):
            child = &frame.children[i]
            if child.counts.neg < frame.counts.neg or child.tight < 0 or not kernels().subset(
                    frame.tight + first, row(&self.view, child.tight) + first, width(&self.view) - first):
                frame.children[n_kept] = child[0]
                n_kept += 1
        frame.children.resize(n_kept)
        return 0

    cdef inline bint has_narrower_child(self, const Frame* frame, int place) noexcept nogil:
        cdef size_t i
        for i in range(frame.children.size()):
            if frame.children[i].width <= self.steps[place].span.width * RATIO:
                return True
        return False

    cdef int refine_children(self, Frame* frame, float widest) except -1 nogil:
        """With one condition left: halves the children until none that rows can split is wider than this."""
        cdef size_t first = 0, n_kept, i
        cdef const Span* child
        while first < frame.children.size() and not is_stopped(self):
            if self.overlap is not None:
                self.overlap.drop_children(self, frame, first)
            self.halves.clear()
            self.tighter_halves.clear()
            n_kept = first
            for i in range(first, frame.children.size()):
                child = &frame.children[i]
                if child.width > widest * RATIO and splits_at_a_row(self.problem, child):
                    self.halves.push_back(half_of(self.problem, child, False))
                    self.tighter_halves.push_back(half_of(self.problem, child, True))
                    self.halves.back().counts = self.tighter_halves.back().counts = child.counts
                else:
                    frame.children[n_kept] = child[0]
                    n_kept += 1
            first = n_kept
            frame.children.resize(first)
            if not self.halves.empty():
                self.add_children(frame, self.halves.data(), NULL, self.halves.size(), 0, False, True)
                self.add_children(frame, self.tighter_halves.data(), NULL, self.halves.size(), 0, True, False)
        return 0

    cdef int finish(self, Frame* frame) except -1 nogil:
        """With one condition left: takes the children one by one."""
        cdef const Span* child
        cdef Frame* below
        cdef size_t i
        cdef double floor
        cdef bint is_exact = self.widest() < 0 and self.chord.piece.slope == 0
        for i in range(frame.children.size()):
            child = &frame.children[i]
            if halted(self.budget) or not self.may_keep(frame, &child.counts, self.path.size() + 1):
                continue
            if is_exact and child.width < 0:
                floor = frame.floor
                self.path.push_back(child.first)
                self.collector.offer(self.path, child.counts, &floor)
            else:
                below = self.descend(frame, child)
                below.children.clear()
                self.settle(below)
            self.path.pop_back()
        return 0

    cdef int split(self, Frame* frame, int place) except -1 nogil:
        """Searches each half of the span at this place on the path. They inherit the frame's children."""
        cdef Step whole = self.steps[place]
        cdef Step* step = &self.steps[place]
        cdef size_t first = self.tight_first, n_words = width(&self.view), i
        cdef Frame* half
        cdef bint loose, tight
        cdef int tighter
        self.n_splitting += 1
        for tighter in range(2):
            if not self.budget.allow(1) or is_stopped(self):
                break
            half = self.frame_below(frame)
            self.take_half(step, &whole, tighter, half)
            self.path[place] = step.span.first
            loose, tight = step.loose != whole.loose, step.tight != whole.tight
            half.loose, half.tight, half.counts = frame.loose, frame.tight, frame.counts
            if loose:
                half.loose = half.own_loose.data()
                kernels().intersect(half.own_loose.data(), frame.loose, step.loose, self.loose_words)
            if tight:
                half.tight = self.top.tight
                for i in range(self.n_fixed, self.path.size()):
                    kernels().intersect(half.own_tight.data() + first, half.tight + first,
                                        self.steps[i].tight + first, n_words - first)
                    half.tight = half.own_tight.data()
            self.measure_frame(half, loose, tight)
            self.judge(half, loose)
            half.beyond = frame.beyond
            if conditions_left(self) > 1:  # The rows that came back may all be shed again.
                half.beyond.neg += half.counts.neg - frame.counts.neg
                half.beyond.size += half.counts.size - frame.counts.size
            half.children.clear()
            self.add_children(half, frame.children.data(), NULL, frame.children.size(), 0, loose, tight)
            self.settle(half)
        self.n_splitting -= 1
        step[0], self.path[place] = whole, whole.span.first
        return 0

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

    cdef int visit(self, Frame* frame, size_t first, size_t last, bint is_resumed) except -1 nogil:
        """Searches below the children from `first` up to `last`."""
        cdef size_t length = self.path.size(), r = conditions_left(self) - 1, n, i
        cdef const Span* child
        cdef Frame* below
        cdef double loss, pos, bound
        cdef bint is_told = False
        for i in range(first, last):
            child = &frame.children[i]
            loss, pos = frame.counts.neg - child.counts.neg, min(child.counts.pos, frame.most_pos)
            if child.need > r * loss:
                self.pruned[<int>PruningRule.OPTIMISTIC] += 1
                continue
            bound = bound_of(self, pos, max(child.counts.neg - r * loss, 0.0), 0, length + 1, frame.ceiling)
            if not worthwhile(self, bound, pos, length + 1, frame.floor):
                continue
            if is_stopped(self) or (not self.n_splitting and r > 1 and must_stop(self, 0)):
                self.put_off(frame, i, bound, is_told)
                is_told = True
                continue
            if is_resumed:  # So that the order of a subtree's search depends on the bar alone.
                renew(&self.allowances, self)
            n = self.partners.pick(self, &self.allowances, frame, i)
            if n == 0 and child.need > 0:
                continue
            below = self.descend(frame, child)
            below.beyond = self.partners.beyond
            below.children.clear()
            self.add_children(below, frame.children.data(), self.partners.picked.data(), n, loss, True, True)
            self.settle(below)
            self.path.pop_back()
        return 0

    cdef int put_off(self, Frame* frame, size_t index, double bound, bint is_told) except -1 nogil:
        cdef size_t i
        if is_told or self.budget.stop != Stop.PAUSED:
            return self.defer(index, bound, NULL, 0)
        cdef string node
        node.append(<const char*>&self.chord.piece, sizeof(Piece))
        for i in range(self.path.size()):
            node.append(<const char*>&self.steps[i].span, sizeof(Span))
        node.append(<const char*>frame.children.data(), frame.children.size() * sizeof(Span))
        return self.defer(index, bound, node.data(), node.size())
