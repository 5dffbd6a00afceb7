# distutils: language = c++
"""Copies a node's operators without the rows that it has excluded, so that its subtree counts fewer words."""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport Batch, kernels
from opus._core.types cimport Node, View, band_end, weigh, width

# Compressing a word takes about as long as counting this many.
cdef int64_t COMPRESS_COST = 8
# What a state costs besides its counting, in words. A smaller saving would not be noticed.
cdef size_t LEAST_SAVING = 8
# A node holds on to a copy of up to this many words, so that the next one need not be allocated.
cdef size_t KEEP_WORDS = 1 << 18


cdef inline size_t next_band(const View* view, size_t first) noexcept nogil:
    return band_end(view, first, view.pos_words if first < view.pos_words else width(view))


cdef size_t compact_width(const Node* node) noexcept nogil:
    cdef size_t first = 0, last, n_words = 0
    while first < width(&node.view):
        last = next_band(&node.view, first)
        n_words += (<size_t>weigh(node.cover.const_data(), NULL, first, last - first) + 63) // 64
        first = last
    return n_words


cdef int64_t compaction_price(const Node* node) noexcept nogil:
    """How many states would pay for compacting this node.

    Each copy is at most half as wide as the last, so together they are smaller than the matrix.
    """
    cdef size_t before = width(&node.view)
    cdef size_t after = compact_width(node) if before > LEAST_SAVING else before
    if 2 * after > before or before - after < LEAST_SAVING:
        return INT64_MAX
    return COMPRESS_COST * node.children.size() * before // (before - after)


cdef int compact(Node* node) except -1 nogil:
    cdef View old = node.view
    cdef size_t n_ops = node.children.size(), n_words = compact_width(node), first = 0, last, n_bits, i
    cdef vector[uint64_t]* cover = &node.compact_cover
    cdef Batch batch
    node.slots.resize(n_ops)
    for i in range(n_ops):
        node.slots[i], node.children[i].slot = node.children[i].slot, i
    node.matrix.resize(n_ops * n_words)
    node.weights.resize(2 * n_words)
    cover.clear()
    node.view.pos_words, node.view.neg_words = 0, n_words
    while first < width(&old):
        last = next_band(&old, first)
        n_bits = <size_t>weigh(node.cover.data(), NULL, first, last - first)
        if n_bits:
            batch = Batch(old.matrix + first, width(&old), node.slots.data(), n_ops, last - first)
            kernels().compress_many(&node.cover[first], &batch, &node.matrix[cover.size()], n_words)
        while n_bits:
            node.weights[cover.size()] = old.weights[first] if old.weights != NULL else 0
            node.weights[n_words + cover.size()] = old.sizes[first] if old.sizes != NULL else 0
            cover.push_back(~<uint64_t>0 >> 64 - min(n_bits, <size_t>64))
            n_bits -= min(n_bits, <size_t>64)
        if last == old.pos_words:
            node.view.pos_words, node.view.neg_words = cover.size(), n_words - cover.size()
        first = last
    node.cover.swap(cover[0])
    node.view.matrix = node.matrix.data()
    node.view.weights = node.weights.data() if old.weights != NULL else NULL
    node.view.sizes = node.weights.data() + n_words if old.sizes != NULL else NULL
    return 0


cdef int compact_when_paid(Node* node, Meter* meter, int64_t states) except -1 nogil:
    """Compacts once the node's subtree has cost as much as that would, which at worst doubles its cost."""
    cdef int64_t spent = states - meter.start
    if meter.price < 0 and spent > COMPRESS_COST * <int64_t>node.children.size():
        meter.price = compaction_price(node)
    if 0 <= meter.price <= spent:
        meter.price = INT64_MAX
        compact(node)
    return 0


cdef void release(Node* node) noexcept nogil:
    cdef vector[uint64_t] nothing
    if node.matrix.size() > KEEP_WORDS:
        node.matrix.swap(nothing)
