# distutils: language = c++
"""OPUS-o as published. The step numbers are those of the algorithm in Webb's section 11."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport stable_sort
from libcpp.vector cimport vector

from opus._bitset cimport kernels, lowest_bit
from opus._core.budget cimport spend
from opus._strategies.frontier cimport Frontier, Open
from opus._strategies.pruning cimport include_positive_neutral, include_required, prune_relative_cover
from opus._search cimport Part, Search, conditions_left, is_viable, optimistic, worthwhile
from opus._core.types cimport Child, Counts, Node, Stop, assign, row, weigh


cdef bint fewest_positives(const Child& a, const Child& b) noexcept nogil:
    return a.counts.pos < b.counts.pos


cdef inline void add(uint64_t* ops, int32_t op) noexcept nogil:
    ops[op // 64] |= <uint64_t>1 << op % 64


cdef class BestFirst(Search):
    """An open node is two sets of operators: those applied, and those active. Its cover is not stored."""

    cdef Frontier frontier
    cdef size_t set_words
    cdef vector[uint64_t] suffixes, prefix, both

    def __cinit__(self):
        self.frontier = Frontier()

    cdef int explore(self, Node* start) except -1 nogil:
        cdef Open top
        cdef const uint64_t* sets
        self.set_words = (self.problem.group.size() + 63) // 64
        self.frontier.reset(2 * self.set_words)
        assign(start.children, self.everything)
        self.expand(start)
        while not self.frontier.heap.empty() and self.budget.stop == Stop.RUNNING:
            sets = self.frontier.pop(&top)
            self.horizon = top.bound
            # Step 7b(ii), put off until a node comes up.
            if spend(self.budget, 64) and not self.is_promising(top.bound, top.pos, 0):
                continue
            self.expand(self.reopen(sets))
        if not self.frontier.heap.empty():
            self.open_bound = max(self.open_bound, self.frontier.heap.front().bound)
        self.frontier.reset(0)
        return 0

    cdef bint is_promising(self, double bound, double pos, size_t length) noexcept nogil:
        # min_val stands even without optimistic pruning: it is the least value of an acceptable solution.
        return worthwhile(self, bound, pos, length, -INFINITY) and bound > self.scorer.min_val

    cdef Node* reopen(self, const uint64_t* sets) except NULL nogil:
        cdef size_t w
        cdef uint64_t word
        cdef int32_t op
        cdef Node* node = self.node_at(0)
        self.path.clear()
        node.children.clear()
        for w in range(2 * self.set_words):
            word = sets[w]
            while word:
                op = 64 * (w % self.set_words) + lowest_bit(word)
                word &= word - 1
                if w < self.set_words:
                    self.path.push_back(op)
                else:
                    node.children.push_back(Child(op, op, Counts(0, 0, 0), -INFINITY))
        return self.enter()

    cdef int expand(self, Node* node) except -1 nogil:
        cdef double bound = optimistic(self, node, node.counts.pos, 0, 0, self.path.size())
        node.children.resize(self.budget.allow(node.children.size()))
        self.recount(node)
        self.generate_new(node)
        if self.budget.stop == Stop.RUNNING and conditions_left(self) > 1:
            if include_positive_neutral(self, node):  # Step 8.
                self.reassess(node)
            if include_required(self, node):  # Step 9.
                if self.path.size() > self.settings.max_length:
                    return 0
                self.reassess(node)
            if conditions_left(self) > 1:
                prune_relative_cover(self, node)  # Step 10.
                self.open_children(node)
        if self.budget.stop != Stop.RUNNING:
            self.open_bound = max(self.open_bound, bound)
        return 0

    cdef int recount(self, Node* node) except -1 nogil:
        self.count_children(node, Part.POS, 0)
        self.count_children(node, Part.NEG, 0)
        return self.count_children(node, Part.SIZE, 0)

    cdef int reassess(self, Node* node) except -1 nogil:
        """After an inclusion, the node and each child are new states."""
        cdef size_t i
        self.measure(node)
        self.offer(node)
        self.recount(node)
        if conditions_left(self):
            for i in range(node.children.size()):
                self.offer_child(&node.children[i])
        return 0

    cdef int intersect_suffixes(self, const Node* node) except -1 nogil:
        """Row i of self.suffixes: the negatives that the children from the i-th on all cover."""
        cdef size_t first = node.view.pos_words, n_words = node.view.neg_words, n = node.children.size(), i
        cdef uint64_t* suffix
        if not spend(self.budget, n * n_words):  # Those who read the rows ask the budget first.
            return 0
        self.suffixes.resize((n + 1) * n_words)
        assign(self.prefix, node.cover)
        assign(self.both, node.cover)
        for i in range(n_words):
            self.suffixes[n * n_words + i] = ~<uint64_t>0
        for i in reversed(range(n)):
            suffix = self.suffixes.data() + i * n_words
            kernels().intersect(suffix, suffix + n_words, row(&node.view, node.children[i].slot) + first,
                                n_words)
        return 0

    cdef double bound_with(self, const Node* node, size_t i) noexcept nogil:
        """optimistic(n', CUR) for the i-th child, where CUR is self.prefix and the children from it on."""
        cdef size_t first = node.view.pos_words, n_words = node.view.neg_words
        kernels().intersect(self.both.data() + first, self.prefix.data() + first,
                            self.suffixes.data() + i * n_words, n_words)
        cdef double least_neg = weigh(self.both.data(), node.view.weights, first, n_words)
        return optimistic(self, node, node.children[i].counts.pos, least_neg, 0, self.path.size() + 1)

    cdef int generate_new(self, Node* node) except -1 nogil:
        """Step 7: leaves NEW in node.children."""
        cdef size_t n_kept = 0, i
        cdef Child child
        self.intersect_suffixes(node)
        for i in range(node.children.size()):
            if not spend(self.budget, 4 * node.view.neg_words):
                break
            child = node.children[i]
            self.offer_child(&child)
            if (self.is_promising(self.bound_with(node, i), child.counts.pos, self.path.size() + 1)
                    and is_viable(self, node, &child.counts)):
                kernels().intersect(self.prefix.data(), self.prefix.data(), row(&node.view, child.slot),
                                    self.prefix.size())
                node.children[n_kept] = child
                n_kept += 1
        node.children.resize(n_kept)
        return 0

    cdef int open_children(self, Node* node) except -1 nogil:
        """Step 11: the child with the lowest optimistic value gets the most operators."""
        cdef size_t n = node.children.size(), i, j
        cdef const int32_t* group = self.problem.group.data()
        cdef const Child* children = node.children.data()
        cdef uint64_t* sets
        cdef double bound
        cdef int32_t op
        stable_sort(node.children.begin(), node.children.end(), fewest_positives)
        self.intersect_suffixes(node)
        for i in range(max(n, <size_t>1) - 1):
            if not spend(self.budget, 4 * node.view.neg_words):
                break
            bound = self.bound_with(node, i)
            if not self.is_promising(bound, children[i].counts.pos, self.path.size() + 2):
                continue
            sets = self.frontier.push(bound, children[i].counts.pos, self.settings.memory_limit)
            if sets == NULL:
                self.budget.stop = Stop.MEMORY_LIMIT
            if not spend(self.budget, n):
                break
            memset(sets, 0, 2 * self.set_words * sizeof(uint64_t))
            for op in self.path:
                add(sets, op)
            add(sets, children[i].op)
            for j in range(i + 1, n):
                if group[children[j].op] != group[children[i].op]:
                    add(sets + self.set_words, children[j].op)
        return 0
