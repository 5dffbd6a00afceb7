# distutils: language = c++
"""Counts the partners of several children at once, so that a row comes from memory once for them all.

The children's covers are built a few words at a time, and so stay in the cache however long the rows are.
Sums are exact, so it changes no state and no result.
"""

from libc.stdint cimport int32_t

from opus._bitset cimport Batch, kernels
from opus._core.budget cimport spend
from opus._core.types cimport Stop, View, refill, row, weigh_batch, width
from opus._search cimport conditions_left
from opus._strategies.cut_interval cimport CutInterval, IntervalNode
from opus._strategies.interval_path cimport IntervalPath
from opus._strategies.partners cimport Partners

cdef enum:
    MOST = 16

CACHE = 2**23  # Fewer bytes of rows than this stay in the cache anyway.
TILE = 1016  # Words of each cover at a time. The kernels count rows below 1,024 words four at once.


cdef bint count_tile(Block self, Siblings* held, IntervalPath search, const IntervalNode* node, size_t start,
                     size_t n_words, bint is_neg) noexcept nogil:
    """Adds these words to the pos or neg of each pair that is wanted. False if the search has stopped."""
    cdef const View* view = &search.view
    cdef const CutInterval* children = node.children.const_data()
    cdef const CutInterval* child
    cdef size_t size = held.last - held.first, n_members, j, k
    cdef int32_t members[MOST]
    cdef double sums[MOST]
    cdef double* totals = held.neg.data() if is_neg else held.pos.data()
    cdef Batch batch = Batch(self.covers.data(), self.tile, &members[0], 0, n_words)
    for k in range(size):
        child = &children[held.first + k]
        if held.is_used >> k & 1:
            kernels().intersect(self.covers.data() + k * self.tile,
                                (node.tight if is_neg else node.loose) + start,
                                row(view, child.tight if is_neg else child.loose) + start, n_words)
    for j in range(held.wanted.size()):
        if not held.wanted[j]:
            continue
        n_members = 0
        for k in range(size):
            members[n_members] = k
            n_members += held.wanted[j] >> k & 1
        batch.n_rows = n_members
        weigh_batch(view, row(view, children[j].tight if is_neg else children[j].loose), &batch, start, sums)
        for k in range(n_members):
            totals[j * MOST + members[k]] += sums[k]
        if not spend(search.budget, n_members * n_words):
            return False
    return True


cdef bint count_part(Block self, Siblings* held, IntervalPath search, const IntervalNode* node, size_t start,
                     size_t stop, bint is_neg) noexcept nogil:
    while start < stop:
        if not count_tile(self, held, search, node, start, min(self.tile, stop - start), is_neg):
            return False
        start += self.tile
    return True


cdef class Block:
    def __cinit__(self):
        self.cache, self.tile = CACHE, TILE

    cdef int begin(self, IntervalPath search, const IntervalNode* node) except -1 nogil:
        cdef size_t length = search.path.size()
        if self.by_length.size() <= length:
            self.by_length.resize(length + 1)
        self.by_length[length].last = 0
        return (8 * node.children.size() * width(&search.view) >= self.cache and not search.sized
                and search.problem.lists is None)

    cdef int fill(self, IntervalPath search, Partners partners, const IntervalNode* node, size_t first,
                  size_t last) except -1 nogil:
        cdef Siblings* held = &self.by_length[search.path.size()]
        cdef const CutInterval* child
        cdef size_t n = node.children.size(), n_pos = search.view.pos_words, n_picked, n_pairs = 0, k, j
        cdef size_t n_partners = 0
        if first < held.last:
            return 0
        held.first, held.last, held.is_used = first, min(last, first + MOST), 0
        if held.last - first < 2 or search.budget.stop != Stop.RUNNING:
            return 0
        refill(held.wanted, n, 0)
        for k in range(held.last - first):
            child = &node.children[first + k]
            if child.need > (conditions_left(search) - 1) * (node.counts.neg - child.counts.neg):
                continue
            n_picked = partners.pick(search, &search.max_negs, node, first + k)
            n_picked -= partners.set_kin_apart(node, child, n_picked)
            for j in range(n_picked):
                n_partners += not held.wanted[partners.picked[j]]
                held.wanted[partners.picked[j]] |= 1 << k
            held.is_used |= (n_picked > 0) << k
            n_pairs += n_picked
        self.covers.resize(MOST * self.tile)
        refill(held.pos, MOST * n, 0)
        refill(held.neg, MOST * n, 0)
        # A pair counted alone is often spared its negatives, so rows must be shared for this to gain.
        if not (n_pairs > 2 * n_partners and count_part(self, held, search, node, 0, n_pos, False)
                and count_part(self, held, search, node, n_pos, width(&search.view), True)):
            held.is_used = 0
        return 0

    cdef int look_up(self, const IntervalNode* node, size_t length, size_t i, const int32_t* picked,
                     size_t n) except -1 nogil:
        cdef const Siblings* held = &self.by_length[length]
        cdef size_t k = i - held.first, j
        if not (held.first <= i < held.last and held.is_used >> k & 1):
            return False
        self.counted.resize(n)
        for j in range(n):
            if not held.wanted[picked[j]] >> k & 1:
                return False
            self.counted[j] = node.children[picked[j]]
            self.counted[j].counts.pos = held.pos[picked[j] * MOST + k]
            self.counted[j].counts.neg = held.neg[picked[j] * MOST + k]
        return True
