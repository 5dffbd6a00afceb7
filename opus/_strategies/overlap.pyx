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
from opus._strategies.allowance cimport Allowances, Terms, allowance, terms_of
from opus._strategies.spans cimport Frame


cdef inline const double* or_null(const vector[double]& weights) noexcept nogil:
    return <const double*>NULL if weights.empty() else weights.const_data()


cdef inline double most_shared(Search search, const Earlier* earlier, double apart) noexcept nogil:
    return search.settings.max_overlap * (earlier.support + apart) * (1 + 1e-12)


cdef void part_covers(Overlap self, const Frame* frame, const Earlier* earlier) noexcept nogil:
    cdef const uint64_t* taken = earlier.cover.const_data()
    cdef const uint64_t* loose = frame.loose
    cdef uint64_t* outside = self.outside.data()
    cdef size_t w
    kernels().intersect(self.inside.data(), frame.tight, taken, self.inside.size())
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

    cdef int cap_positives(self, Search search, Frame* frame, Allowances* allowances) except -1 nogil:
        """Outside E, a rule has at most the frame's positives there, and the negatives of its allowance."""
        cdef const View* view = &search.problem.view
        cdef const Earlier* earlier
        cdef double pos, neg, cap = min(frame.most_pos, frame.counts.pos)
        cdef Terms terms = terms_of(search, search.path.size(), cap, frame.floor, frame.ceiling)
        cdef size_t i, _
        for i in range(search.collector.earlier.size()):
            earlier = &search.collector.earlier[i]
            part_covers(self, frame, earlier)
            pos = weigh(self.outside.data(), view.weights, 0, view.pos_words)
            neg = weigh(self.outside.data(), or_null(self.most), view.pos_words, view.neg_words)
            for _ in range(3):  # Fewer positives allow fewer negatives, and those fewer positives.
                neg = max(0.0, min(neg, allowance(allowances, search, &terms, cap)))
                cap = min(cap, (pos + most_shared(search, earlier, pos + neg)) * (1 + 1e-12))
                cap = floor(cap) if view.weights == NULL else cap
        frame.most_pos = cap
        return 0

    cdef int rules_out(self, Search search, Frame* frame) except -1 nogil:
        cdef size_t n_words = self.inside.size(), i
        cdef const Earlier* earlier
        for i in range(search.collector.earlier.size()):
            earlier = &search.collector.earlier[i]
            part_covers(self, frame, earlier)
            if weigh(self.inside.data(), or_null(self.least), 0, n_words) > most_shared(
                    search, earlier, weigh(self.outside.data(), or_null(self.most), 0, n_words)):
                raise_floor(self, search, search.collector.scorer, frame)
                return True
        return False

    cdef int drop_children(self, Search search, Frame* frame, size_t first) except -1 nogil:
        cdef const View* view = &search.problem.view
        cdef size_t n_words = width(view), n, n_kept, i, j
        cdef const Earlier* earlier
        cdef Batch batch
        for i in range(search.collector.earlier.size()):
            earlier, n = &search.collector.earlier[i], frame.children.size() - first
            if n == 0:
                break
            self.loose_slots.resize(n)
            self.tight_slots.resize(n)
            self.shared.resize(n)
            self.apart.resize(n)
            for j in range(n):  # A list is left for the collector to test.
                self.loose_slots[j] = max(frame.children[first + j].loose, 0)
                self.tight_slots[j] = max(frame.children[first + j].tight, 0)
            part_covers(self, frame, earlier)
            batch = Batch(view.matrix, n_words, self.tight_slots.data(), n, n_words)
            count(self.inside.data(), &batch, or_null(self.least), self.shared.data())
            batch.rows = self.loose_slots.data()
            count(self.outside.data(), &batch, or_null(self.most), self.apart.data())
            spend(search.budget, 2 * n * n_words)
            n_kept = first
            for j in range(n):
                frame.children[n_kept] = frame.children[first + j]
                n_kept += frame.children[n_kept].loose < 0 or (
                    self.shared[j] <= most_shared(search, earlier, self.apart[j]))
            frame.children.resize(n_kept)
        return 0


cdef void raise_floor(Overlap self, Search search, Scorer scorer, Frame* frame) noexcept nogil:
    """A productive rule below must beat one of the frame's own, and so the worst that they could be."""
    cdef const View* view = &search.problem.view
    cdef const double* weights = or_null(search.problem.layout.other_weights)
    cdef double pos = weigh(frame.tight, weights, 0, view.pos_words)
    if search.settings.keep == Keep.PRODUCTIVE and pos > 0 and scorer.is_antitone:
        frame.floor = max(frame.floor, scorer.value(
            pos, weigh(frame.loose, weights, view.pos_words, view.neg_words),
            weigh(frame.loose, or_null(self.most), 0, width(view)) if view.sizes != NULL else 0,
            search.path.size()))
