# distutils: language = c++
"""Turns a search for a sum and a size into a few searches for a sum alone.

To beat a value, a rule needs a sum above a concave function of its size, and so above that function's chord
over any piece of sizes that holds it. Take the chord's slope times its size from each row's weight, and that
says only that the new weights sum to more than a constant. Rows of little weight then count as the burden
that they are, which makes every bound far tighter.
"""

from libc.math cimport INFINITY
from libcpp.vector cimport vector

from opus._core.scorers cimport Line, Scorer

# The ratio of a piece's ends. For a square root, the chord is 1.5% too low at the first, and 20% at the last.
# A piece far from the best rule's size costs much the same however wide it is.
cdef double FIRST_RATIO = 2, LAST_RATIO = 16
cdef size_t MOST_PIECES = 16


cdef class Chord(Scorer):
    """A bound on `curve` for the rules of one piece, from their tilted counts."""

    def __cinit__(self, Scorer curve):
        self.curve = curve

    cdef double value(self, double pos, double neg, double size, size_t length) noexcept nogil:
        cdef double least = self.piece.least, most = self.piece.most, slope = self.piece.slope
        # Tilted counts cannot break ties, so these are let through.
        return (1 + 1e-12) * max(self.curve.value(pos - neg + slope * least, 0, least, length),
                                 self.curve.value(pos - neg + slope * most, 0, most, length))

    cdef Line isoline(self, double value, double ceiling) noexcept nogil:
        cdef double least = self.piece.least, most = self.piece.most, slope = self.piece.slope
        return Line(1, -min(self.curve.least_sum(least, value) - slope * least,
                            self.curve.least_sum(most, value) - slope * most))

    cdef int cut(self, double value, double least, double likely, double most, vector[Piece]* pieces
                 ) except -1 nogil:
        cdef double ratio = FIRST_RATIO, low = min(max(likely, least), most), high = low, end
        self.total = self.curve.total
        pieces.clear()
        while low > least or high < most or pieces.empty():
            if high < most or pieces.empty():
                end = min(high * ratio, most)
                pieces.push_back(piece_of(self.curve, value, high, end))
                high = end
            if low > least:
                end = max(low / ratio, least)
                pieces.push_back(piece_of(self.curve, value, end, low))
                low = end
            ratio = min(ratio * FIRST_RATIO, LAST_RATIO) if pieces.size() < MOST_PIECES else INFINITY
        return 0


cdef Piece piece_of(Scorer curve, double value, double least, double most) noexcept nogil:
    most = max(most, least * (1 + 1e-3))
    cdef double slope = (curve.least_sum(most, value) - curve.least_sum(least, value)) / (most - least)
    # A little less, so that a rule that ties with the value has a positive tilted sum.
    return Piece(least, most, slope * (1 - 1e-9))
