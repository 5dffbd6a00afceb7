from libc.stdint cimport int32_t
from libcpp.deque cimport deque
from libcpp.vector cimport vector

from opus._core.types cimport SHORT_RULE, Counts, View, clears
from opus._core.weighing cimport Weighing
from opus._search cimport Search, bound_of
from opus._strategies.allowance cimport Allowances
from opus._strategies.cache cimport RowCache
from opus._strategies.chord cimport Chord, Piece
from opus._strategies.overlap cimport Overlap
from opus._strategies.spans cimport Frame, Span, Step


# A span between the count of its positives and that of its negatives.
cdef struct Trial:
    const Span* span
    double pos, allowance


cdef class Frames(Search):
    cdef Step steps[SHORT_RULE]  # As many as self.path has operators, which are their first.
    cdef deque[Frame] frames
    cdef Frame* top              # The frame that a search starts from,
    cdef size_t n_fixed          # and the steps in its cover, which have no rows of their own.
    cdef Allowances allowances
    cdef Overlap overlap         # None without earlier rules.
    cdef RowCache cache
    cdef vector[Trial] trials
    cdef View view               # Of the plain weighing, or within a piece of the tilted one.
    cdef Weighing plain, tilted
    cdef Chord chord             # Its piece has slope 0 outside a piece.
    cdef size_t loose_words, tight_first  # The valid words of a frame's covers end and begin here.

    # Seeks only the rules of this piece, by their tilted sum; or with slope 0, all.
    cdef int enter_piece(self, Piece piece) except -1 nogil
    # The storage for a frame's child or half, with the frame's bounds.
    cdef Frame* frame_below(self, Frame* frame) except NULL nogil
    # Puts a child on the path, and returns its frame.
    cdef Frame* descend(self, Frame* frame, const Span* child) except NULL nogil
    # Makes `step` one half of `whole`. A cover that is no row of the matrix is kept by `owner`.
    cdef int take_half(self, Step* step, const Step* whole, bint tighter, Frame* owner) except -1 nogil
    # Measures and judges the top frame.
    cdef int assess(self, Frame* frame) except -1 nogil
    # Counts a frame's loose cover, its tight one, or both.
    cdef void measure_frame(self, Frame* frame, bint loose, bint tight) noexcept nogil
    # Sets a frame's bounds from its covers, and offers it if it is one rule.
    cdef int judge(self, Frame* frame, bint has_new_positives) except -1 nogil
    # Counts n spans, or the picked ones, and makes children of those that stay hopeful. Their counts less
    # `lost` are lower bounds: exact for pos if not `loose`, and for the rest if not `tight`.
    cdef int add_children(self, Frame* frame, const Span* spans, const int32_t* picked, size_t n, Counts lost,
                          bint loose, bint tight) except -1 nogil


cdef inline bint may_keep(Frames self, const Frame* frame, const Counts* counts, size_t length
                          ) noexcept nogil:
    cdef double pos = min(counts.pos, frame.most_pos)
    cdef double bound = bound_of(self, pos, counts.neg, counts.size, length, frame.ceiling)
    return bound > frame.floor and clears(self.bar, bound, pos, length)


cdef inline int widest(Frames self) noexcept nogil:
    """The place on the path of the widest span, or -1 if each is one operator."""
    cdef int best = -1, i
    cdef float most = -1
    for i in range(<int>self.path.size()):
        if self.steps[i].span.width > most:
            best, most = i, self.steps[i].span.width
    return best
