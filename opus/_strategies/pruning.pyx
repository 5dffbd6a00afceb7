# distutils: language = c++
"""Webb's pruning rules that compare a node's children; `_solve/options.py` decides when each is sound.

Optimistic and negative-cover-neutral pruning test one child at a time, and are part of generating it.
An inclusion applies operators to the node and returns how many. The counts are then the caller's to renew.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from opus._bitset cimport kernels
from opus._core.budget cimport spend
from opus._search cimport Search, uses
from opus._core.types cimport SHORT_RULE, Child, Node, PruningRule, narrow, refill, row, width

cdef int32_t GONE = -1


cdef size_t sweep(Node* node) noexcept nogil:
    """Removes the children that are gone, and counts them."""
    cdef size_t n = node.children.size(), n_kept = 0, i
    for i in range(n):
        if node.children[i].op != GONE:
            node.children[n_kept] = node.children[i]
            n_kept += 1
    node.children.erase(node.children.begin() + n_kept, node.children.end())
    return n - n_kept


cdef int apply_operator(Search search, Node* node, Child* child, PruningRule rule) except -1 nogil:
    narrow(node, child.slot)
    search.path.push_back(child.op)
    search.pruned[<int>rule] += 1
    child.op = GONE
    return 0


cdef int include_positive_neutral(Search search, Node* node) except -1 nogil:
    """An operator that loses no positive can only improve a rule below the node."""
    cdef size_t before = search.path.size(), i
    if not uses(search, PruningRule.POSITIVE_NEUTRAL) or search.max_length < search.settings.max_length:
        return 0
    for i in range(node.children.size()):
        if node.children[i].counts.pos == node.counts.pos:
            apply_operator(search, node, &node.children[i], PruningRule.POSITIVE_NEUTRAL)
    sweep(node)
    return search.path.size() - before


cdef int include_required(Search search, Node* node) except -1 nogil:
    """A consistent rule must use an operator that is alone in excluding some negative."""
    cdef size_t before = search.path.size(), first = node.view.pos_words, n_words = node.view.neg_words, i, w
    cdef const uint64_t* bits
    cdef const int32_t* group = search.problem.group.data()
    if not uses(search, PruningRule.REQUIRED):
        return 0
    spend(search.budget, 2 * node.children.size() * n_words)
    refill(search.excluders, 2 * n_words, 0)
    cdef uint64_t* once = search.excluders.data()
    cdef uint64_t* twice = once + n_words
    for i in range(node.children.size()):
        bits = row(&node.view, node.children[i].slot) + first
        for w in range(n_words):
            twice[w] |= once[w] & ~bits[w]
            once[w] |= ~bits[w]
    for w in range(n_words):
        once[w] &= ~twice[w] & node.cover[first + w]
    for i in range(node.children.size()):
        if not kernels().subset(once, row(&node.view, node.children[i].slot) + first, n_words):
            apply_operator(search, node, &node.children[i], PruningRule.REQUIRED)
    # The rest of a required operator's group is looser, or shares no row with it.
    for w in range(before, search.path.size()):
        for i in range(node.children.size()):
            if node.children[i].op != GONE and group[node.children[i].op] == group[search.path[w]]:
                node.children[i].op = GONE
    sweep(node)
    return search.path.size() - before


cdef inline bint within(const Node* node, const Child* inner, const Child* outer, size_t first, size_t last
                        ) noexcept nogil:
    cdef const uint64_t* a = row(&node.view, inner.slot)
    cdef const uint64_t* b = row(&node.view, outer.slot)
    cdef size_t w
    for w in range(first, last):
        if node.cover[w] & a[w] & ~b[w]:
            return False
    return True


cdef void prune_relative_cover(Search search, Node* node) noexcept nogil:
    """An operator can be replaced by another that keeps all its positives and none but its negatives.

    A pruned operator replaces no other, so that one of several equals survives: the first.
    """
    cdef size_t n = node.children.size(), pos_words = node.view.pos_words, i, j
    cdef Child* child
    cdef const Child* other
    if not uses(search, PruningRule.RELATIVE_COVER):
        return
    for i in reversed(range(n)):
        child = &node.children[i]
        if not spend(search.budget, 4 * n):
            break
        for j in range(n):
            other = &node.children[j]
            if (other.counts.pos >= child.counts.pos and other.counts.neg <= child.counts.neg
                    and j != i and other.op != GONE and spend(search.budget, pos_words)
                    and within(node, child, other, 0, pos_words)
                    and within(node, other, child, pos_words, width(&node.view))):
                child.op = GONE
                break
    search.pruned[<int>PruningRule.RELATIVE_COVER] += sweep(node)


cdef void prune_start_state(Search search, Node* start) noexcept nogil:
    """Depth first, comparing all pairs pays only at the start of a deep search with few operators."""
    if search.settings.max_length > SHORT_RULE and start.children.size() <= 256:
        prune_relative_cover(search, start)


cdef inline bint goes_first(const Child& a, const Child& b) noexcept nogil:
    return a.counts.pos > b.counts.pos or (a.counts.pos == b.counts.pos and a.op < b.op)


cdef void insertion_sort(Child* children, size_t n) noexcept nogil:
    cdef Child child
    cdef size_t i, at
    for i in range(1, n):
        child, at = children[i], i
        while at and goes_first(child, children[at - 1]):
            children[at] = children[at - 1]
            at -= 1
        children[at] = child


cdef void merge_sort(Child* children, size_t n, Child* spare) noexcept nogil:
    """Children keep much of their parent's order, which drives std::sort into its heap sort."""
    cdef size_t half = n // 2, left = 0, right = half
    if n <= 24:
        insertion_sort(children, n)
        return
    merge_sort(children, half, spare)
    merge_sort(children + half, n - half, spare)
    memcpy(spare, children, half * sizeof(Child))
    while left < half:
        if right < n and goes_first(children[right], spare[left]):
            children[left + right - half] = children[right]
            right += 1
        else:
            children[left + right - half] = spare[left]
            left += 1


cdef int order_children(Search search, Node* node) except -1 nogil:
    """By falling pos, then by index, so that each chain of cuts runs from loose to tight."""
    search.spare.resize(max(search.spare.size(), node.children.size() // 2))
    merge_sort(node.children.data(), node.children.size(), search.spare.data())
    return 0


cdef void prune_nested_cuts(Search search, Node* node) noexcept nogil:
    """Relative cover pruning within each chain of cuts, where the counts alone decide it.

    The children must be in order.
    """
    cdef Child* child
    cdef Child* looser
    cdef int32_t chain
    cdef size_t i
    if not uses(search, PruningRule.RELATIVE_COVER) or search.problem.chains.empty():
        return
    for chain in search.problem.chains:
        search.latest_of[chain] = NULL
    for i in range(node.children.size()):
        child = &node.children[i]
        if not search.problem.nested[child.op]:
            continue
        chain = search.problem.group[child.op]
        looser = search.latest_of[chain]
        if looser != NULL and child.counts.neg == looser.counts.neg:
            child.op = GONE
            continue
        if looser != NULL and child.counts.pos == looser.counts.pos:
            looser.op = GONE
        search.latest_of[chain] = child
    search.pruned[<int>PruningRule.RELATIVE_COVER] += sweep(node)
