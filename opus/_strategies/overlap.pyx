# distutils: language = c++
"""Bounds from max_overlap, for rules that are known only to lie between a tight cover and a loose one.

Such a rule C shares with an earlier rule E at least what the tight cover does, and adds to E at most what
the loose one does. It needs |C and E| <= max_overlap * (|E| + |C without E|).
"""

from libc.math cimport floor
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport Batch, kernels
from opus._core.budget cimport spend
from opus._core.collector cimport Earlier
from opus._core.layout cimport Layout
from opus._core.scorers cimport Scorer
from opus._core.types cimport Keep, View, weigh, width
from opus._search cimport Search
from opus._strategies.cut_interval cimport IntervalNode
from opus._strategies.max_neg cimport MaxNegTable, Terms, max_neg, terms_of


cdef inline const double* or_null(const vector[double]& weights) noexcept nogil:
    return <const double*>NULL if weights.empty() else weights.const_data()


cdef inline double most_shared(Search search, const Earlier* earlier, double apart) noexcept nogil:
    return search.settings.max_overlap * (earlier.support + apart) * (1 + 1e-12)


cdef void part_covers(Overlap self, const IntervalNode* node, const Earlier* earlier) noexcept nogil:
    cdef const uint64_t* taken = earlier.cover.const_data()
    cdef const uint64_t* loose = node.loose
    cdef uint64_t* outside = self.outside.data()
    cdef size_t w
    kernels().intersect(self.inside.data(), node.tight, taken, self.inside.size())
    for w in range(self.outside.size()):
        outside[w] = loose[w] & ~taken[w]


cdef inline void count(const uint64_t* cover, const Batch* batch, const double* weights, double* out
                       ) noexcept nogil:
    if weights == NULL:
        kernels().count_many(cover, batch, out)
    else:
        kernels().weigh_many(cover, batch, weights, out)


cdef class Overlap:
    def __cinit__(self, Search search):
        cdef Layout layout = search.problem.layout
        cdef size_t w
        self.inside.resize(width(&layout.view))
        self.outside.resize(width(&layout.view))
        for w in range(width(&layout.view) if layout.view.weights != NULL else 0):
            if search.sized:
                self.least.push_back(layout.word_sizes[w])
                self.most.push_back(layout.other_sizes[w])
            else:
                self.least.push_back(min(layout.word_weights[w], layout.other_weights[w]))
                self.most.push_back(max(layout.word_weights[w], layout.other_weights[w]))

    cdef int cap_positives(self, Search search, IntervalNode* node, MaxNegTable* max_negs) except -1 nogil:
        """Outside E, a rule has at most the node's positives there, and `max_neg` negatives."""
        cdef const View* view = &search.problem.view
        cdef const Earlier* earlier
        cdef double pos, neg, cap = min(node.most_pos, node.counts.pos)
        cdef Terms terms = terms_of(search, search.path.size(), cap, node.parent_value, node.ceiling)
        cdef size_t i, _
        for i in range(search.collector.earlier.size()):
            earlier = &search.collector.earlier[i]
            part_covers(self, node, earlier)
            pos = weigh(self.outside.data(), view.weights, 0, view.pos_words)
            neg = weigh(self.outside.data(), or_null(self.most), view.pos_words, view.neg_words)
            for _ in range(3):  # Fewer positives allow fewer negatives, and those fewer positives.
                neg = max(0.0, min(neg, max_neg(max_negs, search, &terms, cap)))
                cap = min(cap, (pos + most_shared(search, earlier, pos + neg)) * (1 + 1e-12))
                cap = floor(cap) if view.weights == NULL else cap
        node.most_pos = cap
        return 0

    cdef int rules_out(self, Search search, IntervalNode* node) except -1 nogil:
        cdef size_t n_words = self.inside.size(), i
        cdef const Earlier* earlier
        for i in range(search.collector.earlier.size()):
            earlier = &search.collector.earlier[i]
            part_covers(self, node, earlier)
            if weigh(self.inside.data(), or_null(self.least), 0, n_words) > most_shared(
                    search, earlier, weigh(self.outside.data(), or_null(self.most), 0, n_words)):
                raise_parent_value(self, search, search.collector.scorer, node)
                return True
        return False

    cdef int drop_children(self, Search search, IntervalNode* node, size_t first) except -1 nogil:
        cdef const View* view = &search.problem.view
        cdef size_t n_words = width(view), n, n_kept, i, j
        cdef const Earlier* earlier
        cdef Batch batch
        for i in range(search.collector.earlier.size()):
            earlier, n = &search.collector.earlier[i], node.children.size() - first
            if n == 0:
                break
            self.loose_slots.resize(n)
            self.tight_slots.resize(n)
            self.shared.resize(n)
            self.apart.resize(n)
            for j in range(n):  # A list is left for the collector to test.
                self.loose_slots[j] = max(node.children[first + j].loose, 0)
                self.tight_slots[j] = max(node.children[first + j].tight, 0)
            part_covers(self, node, earlier)
            batch = Batch(view.matrix, n_words, self.tight_slots.data(), n, n_words)
            count(self.inside.data(), &batch, or_null(self.least), self.shared.data())
            batch.rows = self.loose_slots.data()
            count(self.outside.data(), &batch, or_null(self.most), self.apart.data())
            spend(search.budget, 2 * n * n_words)
            n_kept = first
            for j in range(n):
                node.children[n_kept] = node.children[first + j]
                n_kept += node.children[n_kept].loose < 0 or (
                    self.shared[j] <= most_shared(search, earlier, self.apart[j]))
            node.children.resize(n_kept)
        return 0


cdef void raise_parent_value(Overlap self, Search search, Scorer scorer, IntervalNode* node) noexcept nogil:
    """A productive rule below must beat one of the node's own, and so the worst that they could be."""
    cdef const View* view = &search.problem.view
    cdef const double* weights = or_null(search.problem.layout.other_weights)
    cdef double pos = weigh(node.tight, weights, 0, view.pos_words)
    if search.settings.keep == Keep.PRODUCTIVE and pos > 0 and scorer.is_antitone:
        node.parent_value = max(node.parent_value, scorer.value(
            pos, weigh(node.loose, weights, view.pos_words, view.neg_words),
            weigh(node.loose, or_null(self.most), 0, width(view)) if view.sizes != NULL else 0,
            search.path.size()))
