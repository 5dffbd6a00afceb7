# distutils: language = c++
"""What the strategies share: states, the generation of a node's children, and the work left by a stop."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from opus._bitset cimport Batch, kernels
from opus._core.budget cimport halted, spend
from opus._core.collector cimport Collector
from opus._core.lists cimport Listing, length_of
from opus._core.scorers cimport may_clear
from opus._core.tally cimport Tally, follow
from opus._core.types cimport (
    Child, Counts, Node, Stop, View, assign, band_end, row, weigh, weigh_batch, weigh_part, width
)

# Operators counted per call. A larger batch would not profit from the rules that its first ones give.
cdef size_t BATCH = 32


cdef inline bint is_hopeful(Search self, const Node* node, const Child* op, double pos, double neg,
                            double size, const Reach* reach) noexcept nogil:
    """Whether an operator could be of use, if its child has at most this pos, at least this neg and size."""
    cdef size_t length = self.path.size() + 1
    cdef double bound = optimistic(self, node, pos, neg - reach.beyond.neg, size - reach.beyond.size, length)
    return worthwhile(self, bound, pos, length, max(node.parent_value, op.parent_value))


cdef int count_lists(Search self, const uint64_t* cover, size_t first, size_t n_words, const double* weights,
                     const View* fine, Tally* tally, size_t n_counted, size_t n) except -1 nogil:
    """Spreads the sums of the slots that are rows to their places, and fills in those that are lists."""
    cdef double listed, whole = (
        weigh(cover, weights, first, n_words) if fine == NULL else weigh_part(fine, cover, first, n_words))
    cdef const Listing* listing
    cdef int32_t op
    cdef size_t i
    # Going through the lists would take about so many steps.
    cdef double per_list = self.problem.lists.key_at.size() / (self.problem.lists.n_keys + 1.0)
    cdef int64_t steps = <int64_t>((n - n_counted) * per_list * n_words / width(&self.problem.view))
    if tally != NULL and (steps <= <int64_t>n_words or not follow(
            tally, self.problem.lists, cover, first, n_words, steps)):
        tally = NULL
    for i in reversed(range(n)):
        op = -1 - self.slots[i]
        if op < 0:
            n_counted -= 1
            self.sums[i] = self.sums[n_counted]
            continue
        listing = &self.problem.lists.of_op[op]
        if tally != NULL and listing.key >= 0:
            listed = tally.by_key[listing.key]
        else:
            listed = self.problem.lists.weigh(
                op, self.problem.is_mirror, cover, first, n_words, weights, fine)
            spend(self.budget, 4 * length_of(listing))
        self.sums[i] = whole - listed if listing.inverted else listed
    spend(self.budget, 4 * n_words + 16 * n)
    return 0


cdef int examine(Search self, Node* node, const Child* active, size_t n, const Reach* reach) except -1 nogil:
    """Counts the n operators in self.picked, and adds those that stay hopeful to the node's children."""
    cdef size_t first = node.children.size(), n_kept = 0, i
    cdef const Child* op
    cdef Child* child
    cdef Counts* chain
    n = self.budget.allow(n)
    self.count(&node.view, node.cover.data(), POS, n)
    for i in range(n):
        op = &active[self.picked[i]]
        if self.problem.nested[op.op]:
            self.by_group[self.problem.group[op.op]].pos = self.sums[i]
        if is_hopeful(self, node, op, self.sums[i], op.counts.neg - reach.lost.neg,
                      op.counts.size - reach.lost.size, reach):
            node.children.push_back(
                Child(op.op, op.slot, Counts(self.sums[i], 0, 0), max(node.parent_value, op.parent_value)))
            self.picked[n_kept] = self.picked[i]
            n_kept += 1
    if n_kept == 0:
        return 0
    self.count_children(node, NEG, first)
    self.count_children(node, SIZE, first)
    n, n_kept = n_kept, first
    for i in range(n):
        child, op = &node.children[first + i], &active[self.picked[i]]
        if self.problem.nested[op.op] and reach.lost.neg < INFINITY:
            # The node has lost no more of a tighter cut's rows than it has of this one's.
            chain = &self.by_group[self.problem.group[op.op]]
            chain.neg, chain.size = op.counts.neg - child.counts.neg, op.counts.size - child.counts.size
        if is_viable(self, node, &child.counts):
            if may_clear(self.scorer, self.incumbent, &child.counts, self.path.size() + 1,
                         child.parent_value):
                self.offer_child(child)
            node.children[n_kept] = child[0]
            n_kept += 1
    node.children.resize(n_kept)
    return 0


cdef class Search:
    def __cinit__(self, Collector collector):
        self.collector, self.problem, self.whole = collector, collector.problem, collector.problem
        self.scorer, self.budget = collector.scorer, collector.budget
        self.settings, self.incumbent = &collector.settings, &collector.incumbent
        self.horizon = self.start_bound = INFINITY

    cdef int heuristic_pass(self) except -1 nogil:
        return 0

    cdef int explore(self, Node* start) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int branch(self, size_t depth, size_t first, size_t last) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int improve(self, int64_t patience) except -1 nogil:
        return 0

    cdef int take_side(self, int side) except -1 nogil:
        self.collector.side = side
        if self.whole.mirror is not None:
            with gil:
                self.problem = self.collector.problem = self.whole.mirror if side else self.whole
            self.collector.scorer.total = self.problem.layout.total
        return 0

    cdef int turn_to(self, int side) except -1 nogil:
        self.take_side(side)
        self.max_length = self.settings.max_length
        return self.prepare()

    cdef int prepare(self) except -1 nogil:
        cdef size_t n_ops = self.problem.ops.size()
        cdef int32_t op
        self.sized, self.support = self.problem.view.sizes != NULL, self.collector.min_support
        self.path.clear()
        self.slots.resize(n_ops + 1)
        self.picked.resize(n_ops + 1)
        self.sums.resize(n_ops + 1)
        if not self.problem.chains.empty():
            self.by_group.resize(self.problem.chains.back() + 1)
            self.latest_of.resize(self.by_group.size())
        self.everything.clear()
        for op in self.problem.ops:
            self.everything.push_back(Child(op, self.problem.slot[op], Counts(INFINITY, 0, 0), -INFINITY))
        return 0

    cdef Node* begin(self) except? NULL nogil:
        self.path.clear()
        cdef Node* start = self.enter()
        self.offer(start)
        self.horizon = self.start_bound = optimistic(self, start, start.counts.pos, 0, 0, 0)
        return start if conditions_left(self) and start.counts.pos > 0 else NULL

    cdef int resume(self, const Leftover* node, size_t first, size_t last) except -1 nogil:
        cdef size_t i
        assign(self.path, node.path)
        cdef Node* start = self.enter()
        start.children.resize(node.children.size() // sizeof(Child))
        memcpy(start.children.data(), node.children.data(), node.children.size())
        for i in range(start.children.size()):
            start.children[i].slot = self.problem.slot[start.children[i].op]
        return self.branch(0, first, last)

    cdef Node* node_at(self, size_t depth) except NULL nogil:
        if self.nodes.size() <= depth:
            self.nodes.resize(depth + 1)
        return &self.nodes[depth]

    cdef Node* enter(self) except NULL nogil:
        cdef Node* node = self.node_at(0)
        node.view = self.problem.view
        self.problem.cover_of(self.path.data(), self.path.size(), &node.cover)
        node.parent_value, node.least = -INFINITY, Counts(0, 0, 0)
        self.measure(node)
        return node

    cdef Node* step(self, size_t depth, const Child* child) except NULL nogil:
        cdef Node* node = self.node_at(depth + 1)
        cdef const Node* parent = &self.nodes[depth]
        node.view, node.least = parent.view, parent.least
        node.counts, node.parent_value = child.counts, child.parent_value
        node.cover.resize(width(&node.view))
        kernels().intersect(node.cover.data(), parent.cover.const_data(), row(&node.view, child.slot),
                            node.cover.size())
        node.ceiling = self.ceiling(&node.view, node.cover.data())
        self.path.push_back(child.op)
        return node

    cdef int count(self, const View* view, const uint64_t* cover, Part part, size_t n) except -1 nogil:
        cdef size_t first = view.pos_words if part == NEG else 0, i
        cdef size_t n_words = view.pos_words if part == POS else width(view) - first
        cdef Batch batch = Batch(view.matrix + first, width(view), self.slots.data(), n, n_words)
        cdef const double* weights = view.sizes if part == SIZE else view.weights
        cdef Tally* tally
        if part == SIZE and self.problem.layout.has_unit_sizes:
            weights = NULL
        if self.problem.lists is not None:
            self.in_rows.clear()
            for i in range(n):
                if self.slots[i] >= 0:
                    self.in_rows.push_back(self.slots[i])
            batch.rows, batch.n_rows = self.in_rows.data(), self.in_rows.size()
        if part != SIZE:
            weigh_batch(view, cover, &batch, first, self.sums.data())
        elif weights == NULL:
            kernels().count_many(cover + first, &batch, self.sums.data())
        else:
            kernels().weigh_many(cover + first, &batch, weights + first, self.sums.data())
        spend(self.budget, batch.n_rows * (n_words + 16) + 16)
        if batch.n_rows < n:
            tally = &self.tallies[<int>part] if view.weights == NULL else NULL
            if part == SIZE or view.steps == NULL:
                view = NULL
            count_lists(self, cover, first, n_words, weights, view, tally, batch.n_rows, n)
        return 0

    cdef double ceiling(self, const View* view, const uint64_t* cover) noexcept nogil:
        """For each size the best subset takes the steepest positives, which come first. Along rows of one
        slope the value has no inner maximum, so only the ends matter, and the point that meets the support.
        """
        cdef double best = 0, pos = 0, size = 0, n_rows, lacking, support = self.collector.min_support
        cdef size_t first = 0, last
        if not self.sized or self.scorer.is_monotone:
            return INFINITY
        while first < view.pos_words:
            last = band_end(view, first, view.pos_words)
            n_rows = weigh(cover, NULL, first, last - first)
            if n_rows > 0:
                lacking = (support - size) / view.sizes[first]
                if 0 < lacking < n_rows:
                    best = max(best, self.scorer.value(pos + lacking * view.weights[first], 0, support, 0))
                pos += n_rows * view.weights[first]
                size += n_rows * view.sizes[first]
                best = max(best, self.scorer.value(pos, 0, max(size, support), 0))
            first = last
        return best * (1 + 1e-12)  # `optimistic` rounds differently from the value that it bounds.

    cdef int count_children(self, Node* node, Part part, size_t first) except -1 nogil:
        cdef size_t n = node.children.size() - first, i
        cdef Child* children = node.children.data() + first
        if part == SIZE and not self.sized:
            return 0
        for i in range(n):
            self.slots[i] = children[i].slot
        self.count(&node.view, node.cover.data(), part, n)
        for i in range(n):
            if part == POS:
                children[i].counts.pos = self.sums[i]
            elif part == NEG:
                children[i].counts.neg = self.sums[i]
            else:
                children[i].counts.size = self.sums[i]
        return 0

    cdef void measure(self, Node* node) noexcept nogil:
        cdef const View* view = &node.view
        node.counts.pos = weigh(node.cover.data(), view.weights, 0, view.pos_words)
        node.counts.neg = weigh(node.cover.data(), view.weights, view.pos_words, view.neg_words)
        node.counts.size = weigh(node.cover.data(), view.sizes, 0, width(view)) if self.sized else 0
        node.ceiling = self.ceiling(&node.view, node.cover.data())

    cdef int generate(self, Node* node, const Child* active, size_t n_active, int32_t taken, Reach reach
                      ) except -1 nogil:
        """`active` holds the operators with their counts at the parent, each chain loosest first; those of
        the group `taken` are skipped. A count is made only if the bound from what is known so far calls
        for it. Operators go in batches, but a cut at once, since its counts bound the rest of its chain.
        """
        cdef size_t n = 0, i
        cdef const int32_t* group = self.problem.group.data()
        cdef const Child* op
        cdef const uint8_t* nested = self.problem.nested.data()
        cdef Counts known = Counts(node.counts.pos, reach.lost.neg, reach.lost.size)
        cdef Counts* looser
        cdef int32_t chain
        cdef double pos, neg, hopeless_neg = INFINITY  # Too many, even with all the node's positives.
        node.children.clear()
        for chain in self.problem.chains:
            self.by_group[chain] = known
        for i in range(n_active):
            op = &active[i]
            looser = &self.by_group[group[op.op]] if nested[op.op] else &known
            pos, neg = min(looser.pos, op.counts.pos), op.counts.neg - looser.neg
            if neg >= hopeless_neg:
                self.pruned[<int>PruningRule.OPTIMISTIC] += 1
            elif group[op.op] == taken:
                continue
            elif is_hopeful(self, node, op, pos, neg, op.counts.size - looser.size, &reach):
                self.picked[n], self.slots[n] = i, op.slot
                n += 1
                if n == BATCH or nested[op.op]:
                    examine(self, node, active, n, &reach)
                    n = 0
                    if self.budget.stop != Stop.RUNNING:
                        return 0
            elif pos == known.pos and op.parent_value <= node.parent_value and not self.sized:
                hopeless_neg = neg
        return examine(self, node, active, n, &reach)

    cdef int offer(self, Node* node) except -1 nogil:
        if may_clear(self.scorer, self.incumbent, &node.counts, self.path.size(), node.parent_value):
            self.collector.offer(self.path, node.counts, &node.parent_value)
        return 0

    cdef int offer_child(self, Child* child) except -1 nogil:
        if not halted(self.budget) and may_clear(
                self.scorer, self.incumbent, &child.counts, self.path.size() + 1, child.parent_value):
            self.path.push_back(child.op)
            self.collector.offer(self.path, child.counts, &child.parent_value)
            self.path.pop_back()
        return 0

    cdef void abandon(self, const Node* node) noexcept nogil:
        cdef double bound = optimistic(self, node, node.counts.pos, 0, 0, self.path.size())
        self.open_bound = max(self.open_bound, bound)

    cdef int defer(self, size_t index, double bound, const void* children, size_t n_bytes) except -1 nogil:
        if self.budget.stop != Stop.PAUSED:
            self.open_bound = max(self.open_bound, bound)
            return 0
        if children != NULL:
            self.leftovers.resize(self.leftovers.size() + 1)
            self.leftovers.back().side = self.collector.side
            assign(self.leftovers.back().path, self.path)
            self.leftovers.back().children.append(<const char*>children, n_bytes)
        self.leftovers.back().indices.push_back(index)
        self.leftovers.back().bounds.push_back(bound)
        return 0
