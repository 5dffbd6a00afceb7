from libc.stdint cimport int32_t
from libcpp.deque cimport deque
from libcpp.vector cimport vector

from opus._core.types cimport SHORT_RULE, Counts, View, clears
from opus._core.weighing cimport Weighing
from opus._search cimport Search, bound_of
from opus._strategies.cache cimport RowCache
from opus._strategies.chord cimport Chord, Piece
from opus._strategies.cut_interval cimport CutInterval, IntervalNode, Step
from opus._strategies.max_neg cimport MaxNegTable
from opus._strategies.overlap cimport Overlap


# An interval between the count of its positives and that of its negatives.
cdef struct Trial:
    const CutInterval* interval
    double pos, max_neg


cdef class IntervalPath(Search):
    cdef Step steps[SHORT_RULE]  # As many as self.path has operators, which are their first.
    cdef deque[IntervalNode] storage
    cdef IntervalNode* top       # The node that a search starts from,
    cdef size_t n_fixed          # and the steps in its cover, which have no rows of their own.
    cdef MaxNegTable max_negs
    cdef Overlap overlap         # None without earlier rules.
    cdef RowCache cache
    cdef vector[Trial] trials
    cdef View view               # Of the plain weighing, or within a piece of the tilted one.
    cdef Weighing plain, tilted
    cdef Chord chord             # Its piece has slope 0 outside a piece.
    cdef size_t loose_words, tight_first  # The valid words of a node's covers end and begin here.

    # Seeks only the rules of this piece, by their tilted sum; or with slope 0, all.
    cdef int enter_piece(self, Piece piece) except -1 nogil
    # The storage for a node's child or half, with the node's bounds.
    cdef IntervalNode* node_below(self, IntervalNode* node) except NULL nogil
    # Puts a child on the path, and returns its node.
    cdef IntervalNode* descend(self, IntervalNode* node, const CutInterval* child) except NULL nogil
    # Makes `step` one half of `whole`. A cover that is no row of the matrix is kept by `owner`.
    cdef int take_half(self, Step* step, const Step* whole, bint tighter, IntervalNode* owner) except -1 nogil
    # Measures and judges the top node.
    cdef int assess(self, IntervalNode* node) except -1 nogil
    # Counts a node's loose cover, its tight one, or both.
    cdef void measure_node(self, IntervalNode* node, bint loose, bint tight) noexcept nogil
    # Sets a node's bounds from its covers, and offers it if it is one rule.
    cdef int judge(self, IntervalNode* node, bint has_new_positives) except -1 nogil
    # Counts n intervals, or the picked ones, and makes children of those that stay hopeful. Their counts less
    # `lost` are lower bounds: exact for pos if not `loose`, and for the rest if not `tight`.
    cdef int add_children(self, IntervalNode* node, const CutInterval* intervals, const int32_t* picked,
                          size_t n, Counts lost, bint loose, bint tight) except -1 nogil


cdef inline bint may_keep(IntervalPath self, const IntervalNode* node, const Counts* counts, size_t length
                          ) noexcept nogil:
    cdef double pos = min(counts.pos, node.most_pos)
    cdef double bound = bound_of(self, pos, counts.neg, counts.size, length, node.ceiling)
    return bound > node.parent_value and clears(self.incumbent, bound, pos, length)


cdef inline int widest(IntervalPath self) noexcept nogil:
    """The place on the path of the widest interval, or -1 if each is one operator."""
    cdef int best = -1, i
    cdef float most = -1
    for i in range(<int>self.path.size()):
        if self.steps[i].interval.width > most:
            best, most = i, self.steps[i].interval.width
    return best
