# distutils: language = c++
"""Which of a node's children could share a rule that is worth keeping, judged without counting them together.

A set of children sheds no more negatives than they do one by one, and has no more positives than any one or
two of them. It is searched below the child that sheds most, or the first of those.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport stable_sort

from opus._bitset cimport kernels
from opus._core.budget cimport spend
from opus._core.types cimport Counts, PruningRule, Stop, View, row, width
from opus._search cimport Part, Search, bound_of, conditions_left
from opus._strategies.cut_interval cimport UNKNOWN, CutInterval, IntervalNode
from opus._strategies.losses cimport Losses, clear_losses, enrol, top_sum
from opus._strategies.max_neg cimport MaxNegTable, Terms, max_neg, terms_of

cdef int32_t NO_GROUP = -2
cdef enum:
    BLOCK = 32  # Rows that stay in the cache while all others are counted against them.


cdef bint more_positives(const CutInterval& a, const CutInterval& b) noexcept nogil:
    return a.counts.pos > b.counts.pos


cdef inline bint goes_below(const CutInterval* other, bint is_later, double neg,
                            int32_t group) noexcept nogil:
    """Whether its pair with a child of this neg and group is searched below that child."""
    return ((other.counts.neg > neg) | ((other.counts.neg == neg) & is_later)) & (other.group != group)


cdef inline double pos_of_pair(const IntervalNode* node, const CutInterval* a, const CutInterval* b,
                               double all_pos) noexcept nogil:
    """A bound: the positives that both exclude here are among those that both exclude at the start."""
    cdef double both = (<double>a.excludes * b.excludes + min(a.dependence, b.dependence)) * all_pos
    if a.family == b.family and a.family >= 0:
        both = 0
    return min(a.counts.pos, b.counts.pos, a.counts.pos + b.counts.pos - node.counts.pos + both)


cdef class Partners:
    cdef int order(self, Search search, IntervalNode* node) except -1 nogil:
        cdef size_t r = conditions_left(search) - 1, n_kept = 0, i
        cdef CutInterval* children = node.children.data()
        cdef Losses losses
        clear_losses(&losses, r, False)
        for i in range(node.children.size()):
            enrol(&losses.neg, node.counts.neg - children[i].counts.neg, children[i].group)
        for i in range(node.children.size()):
            children[n_kept] = children[i]
            n_kept += children[i].need <= top_sum(&losses.neg, r, children[i].group)
        search.pruned[<int>PruningRule.OPTIMISTIC] += node.children.size() - n_kept
        node.children.resize(n_kept)
        if r > 1:
            stable_sort(node.children.begin(), node.children.end(), more_positives)
        return 0

    cdef Py_ssize_t pick(self, Search search, MaxNegTable* max_negs, const IntervalNode* node, size_t i
                         ) except -1 nogil:
        cdef size_t n = node.children.size()
        cdef Terms terms = terms_of(
            search, search.path.size() + 2, node.most_pos, node.parent_value, node.ceiling)
        if self.picked.size() <= n:
            self.picked.resize(n + 1)
            self.kin.resize(n + 1)
            self.wants.resize(n + 1)
        spend(search.budget, 4 * n)
        self.beyond = Counts(0, 0, 0)
        if conditions_left(search) == 2:
            return pick_last(self, search, max_negs, &terms, node, i)
        return pick_several(self, search, max_negs, &terms, node, i)

    cdef size_t set_kin_apart(self, const IntervalNode* node, const CutInterval* child,
                              size_t n) noexcept nogil:
        cdef size_t n_kin = 0, j
        if child.family < 0:
            return 0
        for j in range(n):
            self.kin[n_kin] = self.picked[j - n_kin] = self.picked[j]
            n_kin += node.children[self.kin[n_kin]].family == child.family
        return n_kin

    cdef int measure_pairs(self, Search search, MaxNegTable* max_negs, const View* view, IntervalNode* node
                           ) except -1 nogil:
        cdef int64_t n = node.children.size(), n_pairs = 0, block, first, i, j
        cdef CutInterval* children = node.children.data()
        cdef double all_pos = node.counts.pos, both
        for i in range(0, n, 16):
            n_pairs += 16 * self.pick(search, max_negs, node, i)
        # It costs about as much as counting a sixth of the pairs in full, and saves on every level below.
        if n < 64 or n_pairs * (conditions_left(search) - 2) < n * n // 6 or (
                search.budget.max_states - search.budget.states < 4 * n * n):
            return 0
        self.cover.resize(width(view))
        for i in range(n):
            if children[i].loose < 0:
                return 0
        for i in range(n):
            children[i].excludes, children[i].dependence = 1 - children[i].counts.pos / all_pos, 0
        for block in range((n + BLOCK - 1) // BLOCK):
            first = block * BLOCK
            for j in range(first, min(first + BLOCK, n)):
                search.slots[j - first] = children[j].loose
            for i in range(first + 1, n):
                kernels().intersect(
                    self.cover.data(), node.loose, row(view, children[i].loose), view.pos_words)
                search.count(view, self.cover.data(), Part.POS, min(i - first, <int64_t>BLOCK))
                search.budget.allow(min(i - first, <int64_t>BLOCK))
                for j in range(first, min(first + BLOCK, i)):
                    if children[i].group != children[j].group:
                        both = search.sums[j - first] - children[i].counts.pos - children[j].counts.pos
                        both = 1 + both / all_pos
                        both -= <double>children[i].excludes * children[j].excludes - 1e-6
                        children[i].dependence = max(children[i].dependence, <float>both)
                        children[j].dependence = max(children[j].dependence, <float>both)
                if search.budget.stop != Stop.RUNNING:
                    for j in range(n):
                        children[j].dependence = UNKNOWN
                    return 0
        return 0


cdef size_t pick_last(Partners self, Search search, MaxNegTable* max_negs, const Terms* terms,
                      const IntervalNode* node, size_t i) noexcept nogil:
    cdef const CutInterval* children = node.children.const_data()
    cdef const CutInterval* child = &children[i]
    cdef const CutInterval* other
    cdef int32_t* picked = self.picked.data()
    cdef size_t n = 0, n_kept = 0, j
    cdef int32_t group = child.group
    cdef double own_neg = child.counts.neg, loss = node.counts.neg - own_neg
    cdef double most_neg = node.counts.neg - child.need, pos
    for j in range(node.children.size()):
        other = &children[j]
        picked[n] = j
        n += goes_below(other, j > i, own_neg, group) & (other.counts.neg <= most_neg) & (other.need <= loss)
    if child.family < 0 and child.dependence == UNKNOWN and not search.sized:
        return n
    for j in range(n):
        other = &children[picked[j]]
        pos = pos_of_pair(node, child, other, node.start_pos)
        picked[n_kept] = picked[j]
        if search.sized:
            n_kept += search.incumbent.value <= bound_of(
                search, pos, max(other.counts.neg - loss, 0.0),
                max(other.counts.size + child.counts.size - node.counts.size, 0.0), terms.length,
                node.ceiling)
        else:
            n_kept += other.counts.neg - loss <= max_neg(max_negs, search, terms, pos)
    return n_kept


cdef size_t pick_several(Partners self, Search search, MaxNegTable* max_negs, const Terms* terms,
                         const IntervalNode* node, size_t i) noexcept nogil:
    """Goes down the children, asking of each whether it could end a set; then up, for the sets' others."""
    cdef const CutInterval* children = node.children.const_data()
    cdef const CutInterval* child = &children[i]
    cdef const CutInterval* other
    cdef int32_t* picked = self.picked.data()
    cdef double* wants = self.wants.data()
    cdef size_t r = conditions_left(search) - 1, n = 0, n_ends = 0, n_kept, j
    cdef int32_t group = child.group
    cdef double all_neg = node.counts.neg, own_neg = child.counts.neg, loss, lacking
    cdef double but_one = 0, but_two = 0, want = INFINITY, size_loss = 0
    cdef bint knows_pairs = child.family >= 0 or child.dependence != UNKNOWN
    cdef Losses losses
    clear_losses(&losses, r - 1, False)
    for j in range(node.children.size()):  # Apart and without a branch, which would go either way.
        picked[n] = j
        n += goes_below(&children[j], j > i, own_neg, group)
    for j in range(n):
        other = &children[picked[j]]
        loss = all_neg - other.counts.neg
        lacking = max(child.need - loss, other.need - (all_neg - own_neg))  # For those before it to shed.
        if lacking <= but_one and knows_pairs:
            lacking = own_neg - loss - max_neg(
                max_negs, search, terms, pos_of_pair(node, child, other, node.start_pos))
        wants[j] = INFINITY
        if lacking <= but_one and lacking <= top_sum(&losses.neg, r - 1, other.group):
            wants[j], n_ends = lacking - but_two, j + 1
        if loss > losses.neg.loss[r - 1]:
            enrol(&losses.neg, loss, other.group)
            but_one, but_two = top_sum(&losses.neg, r - 1, NO_GROUP), top_sum(&losses.neg, r - 2, NO_GROUP)
        if n_ends == j + 1:
            self.beyond.neg = but_one
    n = n_kept = n_ends
    for j in reversed(range(n)):
        other = &children[picked[j]]
        if wants[j] < INFINITY or all_neg - other.counts.neg >= want:
            n_kept -= 1
            picked[n_kept] = picked[j]
            want, size_loss = min(want, wants[j]), max(size_loss, node.counts.size - other.counts.size)
    for j in range(n - n_kept):
        picked[j] = picked[n_kept + j]
    self.beyond.size = (r - 1) * size_loss
    return n - n_kept
