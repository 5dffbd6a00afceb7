# distutils: language = c++
"""Short rules, depth first over spans of cuts, which are halved only where a rule in them might be kept.

The child with the fewest negatives gets the most operators. Each of those then sheds less than it did, so
few sets of them can shed enough.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.budget cimport halted
from opus._core.collector cimport Entry
from opus._core.types cimport Counts, Node, PruningRule, Stop, assign, row, width
from opus._search cimport Leftover, Search, bound_of, conditions_left, must_stop, worthwhile
from opus._strategies.allowance cimport renew
from opus._strategies.beam cimport warm_start
from opus._strategies.block cimport Block
from opus._strategies.chord cimport Piece
from opus._strategies.frames cimport Frames, may_keep, widest
from opus._strategies.partners cimport Partners
from opus._strategies.spans cimport Frame, Span, Step, half_of, span_of, splits_at_a_row

# The first spans' width. At 0.05 some tables gain 1.7x and others lose as much; at 0.1, the reverse.
cdef double WIDEST = 0.07
cdef Counts NOTHING = Counts(0, 0, 0)


cdef inline bint is_stopped(Search search) noexcept nogil:
    return search.budget.stop != Stop.RUNNING and search.budget.stop != Stop.PAUSED


cdef class Ranges(Frames):
    cdef vector[Span] spans  # Of the start state.
    cdef vector[Span] halves, tighter_halves
    cdef vector[Piece] pieces
    cdef Partners partners
    cdef Block block
    cdef size_t n_splitting  # The splits under way, during which the search cannot pause.

    def __cinit__(self):
        self.has_stages, self.partners, self.block = True, Partners(), Block()

    cdef int prepare(self) except -1 nogil:
        self.spans.clear()
        self.n_splitting = 0
        return Frames.prepare(self)

    cdef int make_spans(self) except -1 nogil:
        cdef const int32_t* ops = self.problem.ops.data()
        cdef size_t n = self.problem.ops.size(), i = 0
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
        self.add_children(frame, self.spans.data(), self.picked.data(), n, NOTHING, True, True)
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

    cdef int loosest(self, const Frame* frame) noexcept nogil:
        """The place of the span whose tightest cut would take most of a frame's positives."""
        cdef int best = -1, i
        cdef double fewest = INFINITY, kept
        for i in range(<int>self.path.size()):
            if self.steps[i].span.width >= 0:
                kept = kernels().count(frame.loose, self.steps[i].tight, self.view.pos_words)
                if kept < fewest:
                    best, fewest = i, kept
        return best

    cdef int settle(self, Frame* frame) except -1 nogil:
        """Searches a frame whose children are counted, and all below it."""
        cdef int place = widest(self)
        if conditions_left(self) == 1 and not frame.is_hot:
            if frame.is_beaten:
                self.drop_idle_children(frame)
            self.refine_children(frame, self.steps[place].span.width if place >= 0 else -1)
        if is_stopped(self):
            pass
        elif frame.is_hot or (
                conditions_left(self) == 1 and place >= 0 and self.has_narrower_child(frame, place)):
            self.split(frame, self.loosest(frame))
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
        """Where a frame's true counts fall short, so do a child's that leaves its tight cover whole."""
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
            if frame.children[i].width <= self.steps[place].span.width:
                return True
        return False

    cdef int refine_children(self, Frame* frame, float most) except -1 nogil:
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
                if child.width > most and splits_at_a_row(self.problem, child):
                    self.halves.push_back(half_of(self.problem, child, False))
                    self.tighter_halves.push_back(half_of(self.problem, child, True))
                    self.halves.back().counts = self.tighter_halves.back().counts = child.counts
                else:
                    frame.children[n_kept] = child[0]
                    n_kept += 1
            first = n_kept
            frame.children.resize(first)
            if not self.halves.empty():
                self.add_children(frame, self.halves.data(), NULL, self.halves.size(), NOTHING, False, True)
                self.add_children(frame, self.tighter_halves.data(), NULL, self.halves.size(), NOTHING, True,
                                  False)
        return 0

    cdef int finish(self, Frame* frame) except -1 nogil:
        """With one condition left: takes the children one by one."""
        cdef const Span* child
        cdef Frame* below
        cdef size_t i
        cdef double floor
        cdef bint is_exact = widest(self) < 0 and self.chord.piece.slope == 0
        for i in range(frame.children.size()):
            child = &frame.children[i]
            if halted(self.budget) or not may_keep(self, frame, &child.counts, self.path.size() + 1):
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
            self.add_children(half, frame.children.data(), NULL, frame.children.size(), NOTHING, loose, tight)
            self.settle(half)
        self.n_splitting -= 1
        step[0], self.path[place] = whole, whole.span.first
        return 0

    cdef int visit(self, Frame* frame, size_t first, size_t last, bint is_resumed) except -1 nogil:
        """Searches below the children from `first` up to `last`."""
        cdef size_t length = self.path.size(), r = conditions_left(self) - 1, n, i
        cdef const Span* child
        cdef Frame* below
        cdef double loss, pos, bound
        cdef bint is_told = False
        if length == 0:
            self.block.last = 0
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
            if length == 0 and i >= self.block.last:
                self.block.fill(self, self.partners, frame, i, last)
            n = self.partners.pick(self, &self.allowances, frame, i)
            if n == 0 and child.need > 0:
                continue
            below = self.descend(frame, child)
            below.beyond = self.partners.beyond
            below.children.clear()
            if length == 0 and child.family < 0 and self.block.look_up(
                    frame, i, self.partners.picked.data(), n):
                self.add_children(below, self.block.counted.data(), NULL, n, NOTHING, False, False)
            else:
                self.add_partners(below, frame, child, n)
            self.settle(below)
            self.path.pop_back()
        return 0

    cdef int add_partners(self, Frame* below, const Frame* frame, const Span* child, size_t n
                          ) except -1 nogil:
        cdef const Span* spans = frame.children.const_data()
        cdef Counts lost = Counts(frame.counts.pos - child.counts.pos, frame.counts.neg - child.counts.neg,
                                  frame.counts.size - child.counts.size)
        cdef size_t n_kin = self.partners.set_kin_apart(frame, child, n)
        self.add_children(below, spans, self.partners.picked.data(), n - n_kin, lost, True, True)
        return self.add_children(below, spans, self.partners.kin.data(), n_kin, lost, False, False)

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
