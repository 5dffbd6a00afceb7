# distutils: language = c++
"""OPUS-o depth first: the same reordering and pruning rules, in memory that grows only with a rule's length.

Children are ordered by falling pos, and each has those before it as its active operators. So, as in the
paper, the least promising child gets the largest subtree.
"""

from libc.stdint cimport int32_t

from opus._strategies.beam cimport warm_start
from opus._bitset cimport kernels
from opus._strategies.compaction cimport Meter, compact_when_paid, release, start_meter
from opus._strategies.losses cimport Losses, add_losses, clear_losses, largest_losses
from opus._strategies.pruning cimport (
    include_positive_neutral, include_required, order_children, prune_nested_cuts, prune_start_state
)
from opus._search cimport Reach, Search, anywhere, conditions_left, must_stop, optimistic, worthwhile
from opus._core.types cimport SHORT_RULE, Child, Counts, Node, Stop, assign, row, weigh


cdef inline Counts minus(Counts a, Counts b) noexcept nogil:
    return Counts(a.pos - b.pos, a.neg - b.neg, a.size - b.size)


cdef class DepthFirst(Search):
    def __cinit__(self):
        self.has_stages = True

    cdef int heuristic_pass(self) except -1 nogil:
        return warm_start(self)

    cdef int explore(self, Node* start) except -1 nogil:
        return self.expand(0, self.everything.data(), self.everything.size(), -1, anywhere())

    cdef int expand(self, size_t depth, const Child* active, size_t n_active, int32_t taken, Reach reach
                    ) except -1 nogil:
        cdef Node* node = &self.nodes[depth]
        self.generate(node, active, n_active, taken, reach)
        while self.budget.stop == Stop.RUNNING and conditions_left(self) > 1:
            if not include_positive_neutral(self, node) and not include_required(self, node):
                order_children(self, node)
                prune_nested_cuts(self, node)
                if depth == 0:
                    prune_start_state(self, node)
                return self.branch(depth, 0, node.children.size())
            if self.path.size() > self.max_length:
                return 0
            self.measure(node)
            self.offer(node)
            if conditions_left(self) and self.budget.stop == Stop.RUNNING:
                self.spare.swap(node.children)
                self.generate(node, self.spare.data(), self.spare.size(), -1, anywhere())
        if self.budget.stop != Stop.RUNNING:
            self.abandon(node)
        return 0

    cdef int branch(self, size_t depth, size_t first, size_t last) except -1 nogil:
        """Searches below the children from `first` up to `last`."""
        cdef Node* node = &self.nodes[depth]
        cdef const Child* child
        cdef size_t length = self.path.size(), r = conditions_left(self) - 1, i
        cdef bint is_short = r < SHORT_RULE
        cdef const Child* untold = node.children.data()
        cdef Meter meter = start_meter(self)
        cdef Losses losses
        cdef Counts least
        cdef Reach reach = anywhere()
        cdef double bound
        cdef int32_t group
        clear_losses(&losses, r if is_short else 0, self.sized)
        node.unavoidable.clear()
        for i in range(last):
            child = &node.children[i]
            group = self.problem.group[child.op]
            reach.lost = minus(node.counts, child.counts)
            if is_short:
                least = minus(child.counts, largest_losses(&losses, r, group))
            else:
                least = Counts(0, unavoidable_neg(node, i), 0)
            bound = optimistic(self, node, child.counts.pos, least.neg, least.size, length + 2)
            if i and i >= first and worthwhile(self, bound, child.counts.pos, length + 2, child.parent_value):
                if must_stop(self, depth):
                    self.defer(i, bound, untold, node.children.size() * sizeof(Child))
                    untold = NULL
                else:
                    if is_short:
                        reach.beyond = largest_losses(&losses, r - 1, group)
                    compact_when_paid(node, &meter, self.budget.states)
                    self.step(depth, child).least = Counts(
                        0, max(least.neg, node.least.neg), max(least.size, node.least.size))
                    self.expand(depth + 1, node.children.data(), i, group, reach)
                    self.path.resize(length)
            if is_short:
                add_losses(&losses, reach.lost, group)
        release(node)
        return 0


cdef double unavoidable_neg(Node* node, size_t i) except -1 nogil:
    """Webb's bound: the negatives that the children up to the i-th all cover. Call it for each i in turn."""
    cdef size_t first = node.view.pos_words, n_words = node.view.neg_words, j = i
    if node.unavoidable.size() != node.cover.size():  # The first call, or the first since compaction.
        assign(node.unavoidable, node.cover)
        j = 0
    for j in range(j, i + 1):
        kernels().intersect(node.unavoidable.data() + first, node.unavoidable.data() + first,
                            row(&node.view, node.children[j].slot) + first, n_words)
    return weigh(node.unavoidable.data(), node.view.weights, first, n_words)
