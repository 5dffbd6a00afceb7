# distutils: language = c++
"""Weights that are nearer the rows' own than the words' are, and never below them when signed.

Each row differs from its word by a whole number of steps, whose bits lie in a few planes. On a few thousand
rows the words alone overstate a value by several percent, and every rule within that had to be measured.
"""

from libc.math cimport ceil, fabs, floor, frexp, ldexp
from libc.stdint cimport uint64_t
from libc.string cimport memset

from opus._bitset cimport PLANES
from opus._core.layout cimport Layout
from opus._core.types cimport View, refill, width

# Past this many words, bands of rows that differ in weight alone are fine enough. A tilted sum
# comes sooner to that: from 300 words on, planes saved it a tenth of the states and took up to twice as long.
cdef size_t FINE_ENOUGH = 1024, FINE_ENOUGH_TILTED = 256


cdef bint needs_planes(Layout layout, bint is_tilted) noexcept nogil:
    cdef size_t enough = FINE_ENOUGH_TILTED if is_tilted else FINE_ENOUGH
    return not layout.is_exact() and (width(&layout.view) < enough or not layout.bit_sizes.empty())


cdef inline double tilted(double sign, const vector[double]& weights, const vector[double]& sizes, size_t at,
                          double slope) noexcept nogil:
    return sign * weights[at] - slope * sizes[at]


cdef void slice_word(Weighing self, Layout layout, size_t w, double sign, double top, double slope
                     ) noexcept nogil:
    """Fills one word of the planes. `top` is its signed weight. Steps are rounded down, to keep a bound."""
    cdef size_t n_words = self.steps.size(), bit, plane
    cdef double per_step = (1 - 1e-9) / fabs(self.steps[w]), weight, size
    cdef uint64_t levels[8]
    cdef uint64_t gathered
    memset(levels, 0, sizeof(levels))
    for bit in range(64):
        weight = layout.word_weights[w] if layout.bit_weights.empty() else layout.bit_weights[64 * w + bit]
        size = layout.word_sizes[w] if layout.bit_sizes.empty() else layout.bit_sizes[64 * w + bit]
        weight = min(max((top - (sign * weight - slope * size)) * per_step, 0.0), (1 << PLANES) - 1.0)
        levels[bit // 8] |= <uint64_t><int>weight << 8 * (bit % 8)
    for plane in range(<size_t>PLANES):
        for bit in range(8):  # The product moves one bit of each byte into the top byte.
            gathered = (levels[bit] >> plane & 0x0101010101010101ULL) * 0x0102040810204080ULL
            self.planes[plane * n_words + w] |= gathered >> 56 << 8 * bit


cdef class Weighing:
    cdef int build(self, Layout layout, const View* plain, double slope) except -1 nogil:
        cdef size_t n_words = width(plain), w
        cdef bint is_fine = needs_planes(layout, slope > 0)
        cdef double quantum = layout.quantum, sign, top, bottom
        cdef int exponent
        self.view = plain[0]
        if slope == 0 and not is_fine:
            return 0
        if slope > 0:  # Sums must stay exact, so that they do not depend on the order of the rows.
            frexp(2 * (layout.total.pos + layout.total.neg + slope * layout.total.size), &exponent)
            quantum, self.view.pos_words = ldexp(1, exponent - 52), 0
            self.view.sizes = NULL
        self.weights.resize(n_words)
        for w in range(n_words):
            sign = 1 if w < plain.pos_words else -1
            top = tilted(sign, layout.word_weights, layout.word_sizes, w, slope)
            self.weights[w] = (ceil(top / quantum) + (slope > 0)) * quantum
            if slope > 0 and top > 0:  # The steepest rows come first.
                self.view.pos_words = w + 1
        self.view.neg_words, self.view.weights = n_words - self.view.pos_words, self.weights.data()
        refill(self.steps, n_words * is_fine, 0)
        refill(self.planes, PLANES * self.steps.size(), 0)
        for w in range(n_words):
            sign = 1 if w < plain.pos_words else -1
            top, bottom = self.weights[w], tilted(sign, layout.other_weights, layout.other_sizes, w, slope)
            if w < self.view.pos_words:
                top, bottom = max(top, 0.0), max(bottom, 0.0)
            else:
                top = min(top, 0.0)  # Only rounding had made it positive.
            self.weights[w] = fabs(top)
            if is_fine and top - bottom >= quantum * (1 << PLANES):
                self.steps[w] = floor((top - bottom) / quantum / (1 << PLANES)) * quantum
                slice_word(self, layout, w, sign, top, slope)
                self.steps[w] *= -1 if w < self.view.pos_words else 1
        if is_fine:
            self.view.steps, self.view.planes = self.steps.data(), self.planes.data()
        return 0
