# distutils: language = c++
"""Short rules, depth first over intervals of cuts, which are halved only where a rule in them might be kept.

The child with the fewest negatives gets the most operators. Each of those then sheds less than it did, so
few sets of them can shed enough.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.budget cimport halted, spend
from opus._core.collector cimport Entry
from opus._core.scorers cimport may_clear
from opus._core.types cimport Counts, Node, PruningRule, Stop, assign, row, weigh_part, width
from opus._search cimport Leftover, Search, bound_of, conditions_left, must_stop, worthwhile
from opus._strategies.beam cimport warm_start
from opus._strategies.block cimport Block
from opus._strategies.chord cimport Piece
from opus._strategies.cut_interval cimport (
    CutInterval, IntervalNode, Step, half_of, interval_of, splits_at_a_row
)
from opus._strategies.exact_counts cimport ExactCounts, measure_exactly
from opus._strategies.interval_path cimport IntervalPath, may_keep, widest
from opus._strategies.max_neg cimport renew
from opus._strategies.partners cimport Partners
from opus._strategies.separable cimport SeparableBound

# The first intervals' width. At 0.05 some tables gain 1.7x and others lose as much; at 0.1, the reverse.
cdef double WIDEST = 0.07
# With the separable bound, whose slack grows as the square of the widths: the first intervals' width, that
# below which a node with one condition left takes its children one by one, and the most that is worth a pass.
cdef double WIDEST_SEPARABLE = 0.05, NARROW = 0.04, WIDEST_SCANNED = 0.1
cdef int32_t MANY_CUTS = 8  # From so many between two rows, the better half goes first.
cdef double MINUTE = 0.004  # A width that gives away less than the rounding of weights and the chords do.
cdef Counts NOTHING = Counts(0, 0, 0)


cdef inline bint is_stopped(Search search) noexcept nogil:
    return search.budget.stop != Stop.RUNNING and search.budget.stop != Stop.PAUSED


cdef class IntervalSearch(IntervalPath):
    cdef vector[CutInterval] intervals  # Of the start state.
    cdef vector[CutInterval] halves, tighter_halves
    cdef vector[Piece] pieces
    cdef vector[uint64_t] middle  # The positives of a node at the cut that halves an interval.
    cdef Partners partners
    cdef Block block
    cdef SeparableBound separable
    cdef ExactCounts exact
    cdef bint has_fine_cuts  # Whether most lie between rows.
    cdef size_t n_splitting  # The splits under way, during which the search cannot pause.

    def __cinit__(self):
        self.has_stages, self.partners, self.block = True, Partners(), Block()
        self.separable = SeparableBound()

    cdef int prepare(self) except -1 nogil:
        cdef size_t n_between = 0, i
        for i in range(self.problem.ops.size()):
            n_between += self.end_of_cell(i) - self.problem.ops[i]
        self.intervals.clear()
        self.separable.by_slot.clear()
        self.exact.tight.clear()
        self.n_splitting, self.has_fine_cuts = 0, n_between > self.problem.ops.size()
        return IntervalPath.prepare(self)

    cdef inline bint has_separable_bound(self) noexcept nogil:
        return self.has_fine_cuts and self.max_negs.is_linear and not self.sized

    cdef int make_intervals(self) except -1 nogil:
        cdef const int32_t* ops = self.problem.ops.data()
        cdef size_t n = self.problem.ops.size(), i = 0
        cdef CutInterval interval, longer
        cdef double most = WIDEST_SEPARABLE if self.has_fine_cuts and self.max_negs.is_linear else WIDEST
        while i < n:
            interval = interval_of(self.problem, ops[i], self.end_of_cell(i))
            i += 1
            while i < n and self.problem.nested[ops[i]] and self.problem.group[ops[i]] == interval.group:
                longer = interval_of(self.problem, interval.first, self.end_of_cell(i))
                if longer.width > most:
                    break
                interval = longer
                i += 1
            self.intervals.push_back(interval)
        return 0

    cdef inline int32_t end_of_cell(self, size_t i) noexcept nogil:
        """The last operator before the row that follows the i-th active one's."""
        cdef int32_t op = self.problem.ops[i]
        if not self.problem.nested[op] or i + 1 == self.problem.ops.size():
            return op
        cdef int32_t following = self.problem.ops[i + 1]
        return following - 1 if self.problem.group[following] == self.problem.group[op] else op

    cdef int heuristic_pass(self) except -1 nogil:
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
                    self.steps[self.path.size()].interval = interval_of(self.problem, ops[i], ops[i])
                    self.path.push_back(ops[i])
            self.max_length = self.path.size() + 1
            if not is_stopped(self):
                self.search_below_path()
        return 0

    cdef int explore(self, Node* start) except -1 nogil:
        if self.has_fine_cuts and self.max_length <= 2 and self.collector.best() == NULL:
            # Pairs get no warm start, but without one most pairs of intervals would be halved to the end.
            self.heuristic_pass()
            start = self.begin()
        return 0 if start == NULL else self.search_pieces(start)

    cdef int search_pieces(self, Node* start) except -1 nogil:
        cdef double value = self.incumbent.value, least = INFINITY, size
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
        cdef IntervalNode* node = self.top
        cdef size_t n = 0, i, j
        if self.intervals.empty():
            self.make_intervals()
        self.problem.cover_of(self.path.data(), self.path.size(), &node.own_loose)
        node.loose = node.tight = node.own_loose.data()
        self.n_fixed = self.path.size()
        node.parent_value, node.most_pos, node.ceiling = -INFINITY, INFINITY, INFINITY
        self.assess(node)
        node.beyond = Counts(0, INFINITY, INFINITY) if conditions_left(self) > 1 else Counts(0, 0, 0)
        node.children.clear()
        for i in range(self.intervals.size()):
            for j in range(self.path.size()):
                if self.steps[j].interval.group == self.intervals[i].group:
                    break
            else:
                self.picked[n] = i
                n += 1
        self.add_children(node, self.intervals.data(), self.picked.data(), n, NOTHING, True, True)
        self.settle(node)
        return 0

    cdef int resume(self, const Leftover* leftover, size_t first, size_t last) except -1 nogil:
        """The leftover's bytes are its piece, the intervals of its path, and its children."""
        cdef Piece piece
        memcpy(&piece, leftover.children.data(), sizeof(Piece))
        self.enter_piece(piece)
        self.halves.resize((leftover.children.size() - sizeof(Piece)) // sizeof(CutInterval))
        memcpy(self.halves.data(), leftover.children.data() + sizeof(Piece),
               self.halves.size() * sizeof(CutInterval))
        cdef size_t length = leftover.path.size(), i
        cdef IntervalNode* node = self.top
        node.loose = node.tight = self.problem.layout.occupied.data()
        self.n_fixed = 0
        node.parent_value, node.most_pos, node.ceiling = -INFINITY, INFINITY, INFINITY
        self.assess(node)
        for i in range(length):
            node = self.descend(node, &self.halves[i])
        node.children.assign(self.halves.begin() + length, self.halves.end())
        self.visit(node, first, last, True)
        return self.enter_piece(Piece(0, 0, 0))

    cdef int judge(self, IntervalNode* node, bint has_new_positives) except -1 nogil:
        """Among thousands of cuts, so many nodes are close to the incumbent that none is measured afresh."""
        cdef size_t length = self.path.size()
        cdef Counts counts
        if (not self.has_fine_cuts or conditions_left(self) or self.overlap is not None
                or self.problem.layout.is_exact() or not may_keep(self, node, &node.counts, length)):
            return IntervalPath.judge(self, node, has_new_positives)
        cdef int place = widest(self)
        if place >= 0 and self.steps[place].interval.width > MINUTE:
            return IntervalPath.judge(self, node, has_new_positives)
        spend(self.budget, 16 * width(&self.view) + 64)
        measure_exactly(&self.exact, self.problem.layout, node, &counts)
        node.is_promising = may_clear(self.chord.curve, self.incumbent, &counts, length, node.parent_value)
        node.is_beaten = not node.is_promising
        return IntervalPath.judge(self, node, has_new_positives) if node.is_promising and place < 0 else 0

    cdef int loosest(self, const IntervalNode* node) noexcept nogil:
        """The place of the interval whose tightest cut would take most of a node's positives."""
        cdef int best = -1, i
        cdef double fewest = INFINITY, kept
        for i in range(<int>self.path.size()):
            if self.steps[i].interval.width >= 0:
                kept = kernels().count(node.loose, self.steps[i].tight, self.view.pos_words)
                if kept < fewest:
                    best, fewest = i, kept
        return best

    cdef int settle(self, IntervalNode* node) except -1 nogil:
        """Searches a node whose children are counted, and all below it."""
        cdef int place = widest(self)
        cdef float most = self.steps[place].interval.width if place >= 0 else -1
        cdef bint is_separable = place >= 0 and self.has_separable_bound()
        if is_separable and most <= WIDEST_SCANNED and (
                node.is_promising or conditions_left(self) == 1 and not node.children.empty()):
            self.separable.prune(self, node)
        cdef bint is_narrow = place < 0 or is_separable and most <= NARROW
        if conditions_left(self) == 1 and not node.is_promising:
            if node.is_beaten:
                self.drop_idle_children(node)
            self.refine_children(node, max(most, NARROW) if is_separable else most)
        if is_stopped(self):
            pass
        elif node.is_promising or (
                conditions_left(self) == 1 and not is_narrow and self.has_narrower_child(node, place)):
            self.split(node, self.loosest(node))
        elif conditions_left(self) == 1:
            self.finish(node)
        elif conditions_left(self):
            self.partners.order(self, node)
            if self.path.empty() and conditions_left(self) > 2:
                self.partners.measure_pairs(self, &self.max_negs, &self.view, node)
            return self.visit(node, 0, node.children.size(), False)
        if is_stopped(self):
            self.open_bound = max(
                self.open_bound, bound_of(self, node.counts.pos, 0, 0, self.path.size(), node.ceiling))
        return 0

    cdef int drop_idle_children(self, IntervalNode* node) except -1 nogil:
        """Where a node's true counts fall short, so do a child's that leaves its tight cover whole."""
        cdef size_t first = self.tight_first, n_kept = 0, i
        cdef const CutInterval* child
        for i in range(node.children.size()):
            child = &node.children[i]
            if child.counts.neg < node.counts.neg or child.tight < 0 or not kernels().subset(
                    node.tight + first, row(&self.view, child.tight) + first, width(&self.view) - first):
                node.children[n_kept] = child[0]
                n_kept += 1
        node.children.resize(n_kept)
        return 0

    cdef inline bint has_narrower_child(self, const IntervalNode* node, int place) noexcept nogil:
        cdef size_t i
        for i in range(node.children.size()):
            if node.children[i].width <= self.steps[place].interval.width:
                return True
        return False

    cdef int refine_children(self, IntervalNode* node, float most) except -1 nogil:
        """With one condition left: halves the children until none that rows can split is wider than this."""
        cdef size_t first = 0, n_kept, i
        cdef const CutInterval* child
        while first < node.children.size() and not is_stopped(self):
            if self.overlap is not None:
                self.overlap.drop_children(self, node, first)
            self.halves.clear()
            self.tighter_halves.clear()
            n_kept = first
            for i in range(first, node.children.size()):
                child = &node.children[i]
                if child.width > most and splits_at_a_row(self.problem, child):
                    self.halves.push_back(half_of(self.problem, child, False))
                    self.tighter_halves.push_back(half_of(self.problem, child, True))
                    self.halves.back().counts = self.tighter_halves.back().counts = child.counts
                else:
                    node.children[n_kept] = child[0]
                    n_kept += 1
            first = n_kept
            node.children.resize(first)
            if not self.halves.empty():
                self.add_children(node, self.halves.data(), NULL, self.halves.size(), NOTHING, False, True)
                self.add_children(node, self.tighter_halves.data(), NULL, self.halves.size(), NOTHING, True,
                                  False)
        return 0

    cdef int finish(self, IntervalNode* node) except -1 nogil:
        """With one condition left: takes the children one by one."""
        cdef const CutInterval* child
        cdef IntervalNode* below
        cdef size_t i
        cdef double parent_value
        cdef bint is_exact = widest(self) < 0 and self.chord.piece.slope == 0
        for i in range(node.children.size()):
            child = &node.children[i]
            if halted(self.budget) or not may_keep(self, node, &child.counts, self.path.size() + 1):
                continue
            if is_exact and child.width < 0:
                parent_value = node.parent_value
                self.path.push_back(child.first)
                self.collector.offer(self.path, child.counts, &parent_value)
            else:
                below = self.descend(node, child)
                below.children.clear()
                self.settle(below)
            self.path.pop_back()
        return 0

    cdef IntervalNode* enter_half(self, IntervalNode* node, int place, const Step* whole, bint tighter
                                  ) except NULL nogil:
        """Puts one half of an interval in its place on the path, and returns its node, counted."""
        cdef Step* step = &self.steps[place]
        cdef size_t first = self.tight_first, n_words = width(&self.view), i
        cdef IntervalNode* half = self.node_below(node)
        self.take_half(step, whole, tighter, half)
        self.path[place] = step.interval.first
        half.loose, half.tight, half.counts = node.loose, node.tight, node.counts
        if step.loose != whole.loose:
            half.loose = half.own_loose.data()
            kernels().intersect(half.own_loose.data(), node.loose, step.loose, self.loose_words)
        if step.tight != whole.tight:
            half.tight = self.top.tight
            for i in range(self.n_fixed, self.path.size()):
                kernels().intersect(half.own_tight.data() + first, half.tight + first,
                                    self.steps[i].tight + first, n_words - first)
                half.tight = half.own_tight.data()
        self.measure_node(half, step.loose != whole.loose, step.tight != whole.tight)
        return half

    cdef int tighter_is_better(self, const IntervalNode* node, const IntervalNode* looser, int place
                               ) except -1 nogil:
        """Of a node's halves. Going uphill through thousands of cuts, each would be kept in its turn."""
        cdef size_t length = self.path.size()
        if not may_keep(self, looser, &looser.counts, length):
            return False
        self.middle.resize(self.view.pos_words)
        kernels().intersect(self.middle.data(), node.loose, self.steps[place].tight, self.middle.size())
        cdef double pos = weigh_part(&self.view, self.middle.data(), 0, self.middle.size())
        return bound_of(self, pos, node.counts.neg, node.counts.size, length, INFINITY) > bound_of(
            self, looser.counts.pos, looser.counts.neg, looser.counts.size, length, INFINITY)

    cdef int split(self, IntervalNode* node, int place) except -1 nogil:
        """Searches each half of the interval at this place on the path. They inherit the node's children."""
        cdef Step whole = self.steps[place]
        cdef Step* step = &self.steps[place]
        cdef IntervalNode* half
        cdef bint loose, tight, is_reversed = False
        cdef int turn
        self.n_splitting += 1
        for turn in range(2):
            if not self.budget.allow(1) or is_stopped(self):
                break
            half = self.enter_half(node, place, &whole, turn != is_reversed)
            if (turn == 0 and whole.interval.last - whole.interval.first >= MANY_CUTS
                    and not splits_at_a_row(self.problem, &whole.interval)
                    and self.tighter_is_better(node, half, place)):
                half, is_reversed = self.enter_half(node, place, &whole, True), True
            loose, tight = step.loose != whole.loose, step.tight != whole.tight
            self.judge(half, loose)
            half.beyond = node.beyond
            if conditions_left(self) > 1:  # The rows that came back may all be shed again.
                half.beyond.neg += half.counts.neg - node.counts.neg
                half.beyond.size += half.counts.size - node.counts.size
            half.children.clear()
            self.add_children(half, node.children.data(), NULL, node.children.size(), NOTHING, loose, tight)
            self.settle(half)
        self.n_splitting -= 1
        step[0], self.path[place] = whole, whole.interval.first
        return 0

    cdef int visit(self, IntervalNode* node, size_t first, size_t last, bint is_resumed) except -1 nogil:
        """Searches below the children from `first` up to `last`."""
        cdef size_t length = self.path.size(), r = conditions_left(self) - 1, n, i
        cdef const CutInterval* child
        cdef IntervalNode* below
        cdef double loss, pos, bound
        cdef bint is_told = False, in_blocks = self.block.begin(self, node)
        for i in range(first, last):
            child = &node.children[i]
            loss, pos = node.counts.neg - child.counts.neg, min(child.counts.pos, node.most_pos)
            if child.need > r * loss:
                self.pruned[<int>PruningRule.OPTIMISTIC] += 1
                continue
            bound = bound_of(self, pos, max(child.counts.neg - r * loss, 0.0), 0, length + 1, node.ceiling)
            if not worthwhile(self, bound, pos, length + 1, node.parent_value):
                continue
            if is_stopped(self) or (not self.n_splitting and r > 1 and must_stop(self, 0)):
                self.put_off(node, i, bound, is_told)
                is_told = True
                continue
            if is_resumed:  # So that the order of a subtree's search depends on the incumbent alone.
                renew(&self.max_negs, self)
            if in_blocks:
                self.block.fill(self, self.partners, node, i, last)
            n = self.partners.pick(self, &self.max_negs, node, i)
            if n == 0 and child.need > 0:
                continue
            below = self.descend(node, child)
            below.beyond = self.partners.beyond
            below.children.clear()
            self.add_partners(below, node, i, n)
            self.settle(below)
            self.path.pop_back()
        return 0

    cdef int add_partners(self, IntervalNode* below, const IntervalNode* node, size_t i,
                          size_t n) except -1 nogil:
        cdef const CutInterval* intervals = node.children.const_data()
        cdef const CutInterval* child = &intervals[i]
        cdef Counts lost = Counts(node.counts.pos - child.counts.pos, node.counts.neg - child.counts.neg,
                                  node.counts.size - child.counts.size)
        cdef size_t n_kin = self.partners.set_kin_apart(node, child, n)
        if self.block.look_up(node, self.path.size() - 1, i, self.partners.picked.data(), n - n_kin):
            self.add_children(below, self.block.counted.data(), NULL, n - n_kin, NOTHING, False, False)
        else:
            self.add_children(below, intervals, self.partners.picked.data(), n - n_kin, lost, True, True)
        return self.add_children(below, intervals, self.partners.kin.data(), n_kin, lost, False, False)

    cdef int put_off(self, IntervalNode* node, size_t index, double bound, bint is_told) except -1 nogil:
        cdef size_t i
        if is_told or self.budget.stop != Stop.PAUSED:
            return self.defer(index, bound, NULL, 0)
        cdef string saved
        saved.append(<const char*>&self.chord.piece, sizeof(Piece))
        for i in range(self.path.size()):
            saved.append(<const char*>&self.steps[i].interval, sizeof(CutInterval))
        saved.append(<const char*>node.children.data(), node.children.size() * sizeof(CutInterval))
        return self.defer(index, bound, saved.data(), saved.size())
