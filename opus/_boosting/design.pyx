# distutils: language = c++
"""The loops over rows. Terms are bitsets, so each loop costs in proportion to the rows that they cover."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport kernels, lowest_bit

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef inline void add(double* out, const double* values, double factor, size_t n) noexcept nogil:
    cdef size_t k
    for k in range(n):
        out[k] += factor * values[k]


cdef class Covers:
    """The bitsets of terms. Each operator and slope is packed when it is first used."""

    cdef dict places
    cdef vector[vector[uint64_t]] packed

    def __cinit__(self):
        self.places = {}

    def of(self, terms, mask, size_t n_rows):
        """A line of words for each (ops, slope). `mask` gives the rows of an op, of a slope or of None."""
        cdef size_t n_words = (n_rows + 63) // 64, j, w
        cdef const uint64_t[::1] words
        result = np.full((len(terms), n_words), ~<uint64_t>0, np.uint64)
        cdef uint64_t[:, ::1] out = result
        for j, (ops, slope) in enumerate(terms):
            for part in (*ops, slope):
                if part not in self.places:
                    padded = np.zeros(8 * n_words, np.uint8)
                    padded[:(n_rows + 7) // 8] = np.packbits(mask(part), bitorder="little")
                    words = padded.view("<u8").astype(np.uint64, copy=False)
                    self.packed.push_back(vector[uint64_t](n_words))
                    for w in range(n_words):
                        self.packed.back()[w] = words[w]
                    self.places[part] = self.packed.size() - 1
                kernels().intersect(&out[j, 0], &out[j, 0], self.packed[self.places[part]].data(), n_words)
        return result


cdef class Design:
    """The matrix of rows by terms. Term 0 covers every row.

    Term j is 0 outside `covers[j]`. Inside it is 1 or, if `slopes[j]` is (slot, knot, scale) with a slot
    of 0 or more, `(numbers[slot] - knot) * scale`. Arrays by row or by term have one column for each score.
    """

    cdef const double[:, ::1] numbers, slopes
    # A plain term that covers most rows is kept as term 0 minus its complement.
    cdef uint64_t[:, ::1] words
    cdef uint8_t[::1] flipped
    cdef vector[size_t] sizes  # of the terms as they are kept
    cdef size_t n_terms, n_words, n_rows

    def __cinit__(self, uint64_t[:, ::1] covers, const double[:, ::1] slopes, const double[:, ::1] numbers):
        cdef size_t j, w, n_covered
        self.words, self.slopes, self.numbers = covers, slopes, numbers
        self.n_terms, self.n_words, self.n_rows = covers.shape[0], covers.shape[1], numbers.shape[1]
        self.flipped = np.zeros(self.n_terms, np.uint8)
        self.sizes.push_back(self.n_rows)
        for j in range(1, self.n_terms):
            n_covered = kernels().count(&covers[j, 0], &covers[j, 0], self.n_words)
            if slopes[j, 0] < 0 and 2 * n_covered > self.n_rows:
                self.flipped[j] = True
                for w in range(self.n_words):
                    covers[j, w] ^= covers[0, w]
            self.sizes.push_back(self.n_rows - n_covered if self.flipped[j] else n_covered)

    cdef size_t entries(self, size_t j, size_t first, size_t last, int32_t* rows, double* values
                        ) noexcept nogil:
        """Lists the rows of term j, as it is kept, in the words from `first` up to `last`."""
        cdef size_t n = 0, w, i
        cdef uint64_t word
        cdef const double* slope = &self.slopes[j, 0]
        cdef const double* numbers
        for w in range(first, min(last, self.n_words)):
            word = self.words[j, w]
            while word:
                rows[n], values[n] = 64 * w + lowest_bit(word), 1
                word &= word - 1
                n += 1
        if slope[0] >= 0:
            numbers = &self.numbers[<size_t>slope[0], 0]
            for i in range(n):
                values[i] = (numbers[rows[i]] - slope[1]) * slope[2]
        return n

    cdef double plain_sum(self, size_t j, size_t first, size_t last, const double* by_row) noexcept nogil:
        cdef size_t w
        cdef uint64_t word
        cdef double total = 0, other = 0
        for w in range(first, min(last, self.n_words)):
            word = self.words[j, w]
            while word:
                total, other = other, total + by_row[64 * w + lowest_bit(word)]
                word &= word - 1
        return total + other

    def scores(self, const double[:, ::1] points):
        """The matrix times the points."""
        cdef size_t width = points.shape[1], j, w, i, n
        cdef int32_t[1024] rows
        cdef double[1024] values
        cdef double sign
        cdef const double[::1] constant = (
            np.asarray(points)[np.asarray(self.flipped).view(bool)].sum(axis=0) + points[0])
        result = np.empty((self.n_rows, width))
        cdef double[:, ::1] out = result
        with nogil:
            for w in range(0, self.n_words, 16):
                for i in range(64 * w, min(64 * (w + 16), self.n_rows)):
                    for j in range(width):
                        out[i, j] = constant[j]
                for j in range(1, self.n_terms):
                    n, sign = self.entries(j, w, w + 16, rows, values), 1 - 2.0 * self.flipped[j]
                    if width == 1:
                        sign *= points[j, 0]
                        for i in range(n):
                            (&out[0, 0])[rows[i]] += sign * values[i]
                    else:
                        for i in range(n):
                            add(&out[rows[i], 0], &points[j, 0], sign * values[i], width)
        return result

    def sums(self, const double[:, ::1] by_row):
        """The transposed matrix times `by_row`."""
        cdef size_t width = by_row.shape[1], j, w, i, n
        cdef int32_t[1024] rows
        cdef double[1024] values
        cdef double total, other
        result = np.zeros((self.n_terms, width))
        result[0] = np.einsum("ij->j", by_row)
        cdef double[:, ::1] out = result
        with nogil:
            for w in range(0, self.n_words, 16):
                for j in range(1, self.n_terms):
                    if width == 1 and self.slopes[j, 0] < 0:
                        out[j, 0] += self.plain_sum(j, w, w + 16, &by_row[0, 0])
                        continue
                    n, total, other = self.entries(j, w, w + 16, rows, values), 0, 0
                    if width == 1:
                        for i in range(n):  # Two sums in turn, so that an addition need not wait.
                            total, other = other, total + values[i] * (&by_row[0, 0])[rows[i]]
                        out[j, 0] += total + other
                    else:
                        for i in range(n):
                            add(&out[j, 0], &by_row[rows[i], 0], values[i], width)
        flipped = np.asarray(self.flipped).view(bool)
        result[flipped] = result[0] - result[flipped]
        return result

    def gram(self, const double[:, ::1] hessians):
        """For each score, the products of every two terms, summed over the rows under its hessians."""
        cdef size_t m = self.n_terms
        half, given = np.zeros((m, m, hessians.shape[1])), np.asarray(hessians)
        if np.max(self.slopes[:, 0]) < 0 and given.size and given.min() == given.max():
            self.count_overlaps(half, hessians[0, 0])
        else:
            self.add_products(half, hessians)
        gram = half + half.transpose(1, 0, 2)
        gram[np.diag_indices(m)] /= 2
        flipped = np.flatnonzero(self.flipped)
        gram[flipped] = gram[0] - gram[flipped]
        gram[:, flipped] = gram[:, :1] - gram[:, flipped]
        return np.ascontiguousarray(gram.transpose(2, 0, 1))

    cdef count_overlaps(self, double[:, :, ::1] out, double hessian):
        """The lower triangle, for terms without slopes and rows that all have this hessian."""
        cdef size_t a, b
        with nogil:
            for a in range(self.n_terms):
                for b in range(a + 1):
                    out[a, b, :] = hessian * kernels().count(
                        &self.words[a, 0], &self.words[b, 0], self.n_words)

    cdef add_products(self, double[:, :, ::1] out, const double[:, ::1] hessians):
        """The lower triangle, a row at a time."""
        cdef size_t width = hessians.shape[1], m = self.n_terms, j, w, i, a, b, bit
        cdef int32_t[64] rows
        cdef double[64] values
        cdef size_t[64] n_active
        cdef vector[int32_t] active = vector[int32_t](64 * m)  # Each of a word's rows lists its terms.
        cdef vector[double] factors = vector[double](64 * m, 1)
        cdef const int32_t* terms
        cdef const double* factor
        cdef double* line
        cdef double h
        with nogil:
            for w in range(self.n_words):
                for bit in range(64):
                    n_active[bit] = 1
                for j in range(1, m):
                    for i in range(self.entries(j, w, w + 1, rows, values)):
                        bit = rows[i] & 63
                        active[bit * m + n_active[bit]], factors[bit * m + n_active[bit]] = j, values[i]
                        n_active[bit] += 1
                for bit in range(min(<size_t>64, self.n_rows - 64 * w)):
                    terms, factor = &active[bit * m], &factors[bit * m]
                    for a in range(n_active[bit]):
                        line = &out[terms[a], 0, 0]
                        if width == 1:
                            h = factor[a] * hessians[64 * w + bit, 0]
                            for b in range(a + 1):
                                line[terms[b]] += h * factor[b]
                        else:
                            for b in range(a + 1):
                                add(line + terms[b] * width, &hessians[64 * w + bit, 0],
                                    factor[a] * factor[b], width)

    cdef (size_t, bint) nearest(self, size_t j, known):
        """The known plain term that differs from term j on the fewest rows; and whether as its complement."""
        cdef size_t best = 0, least = self.sizes[j], i, apart
        cdef bint is_opposite = not self.flipped[j]
        for i in known:
            if i and self.slopes[i, 0] < 0:
                apart = self.sizes[i] + self.sizes[j] - 2 * kernels().count(
                    &self.words[i, 0], &self.words[j, 0], self.n_words)
                if min(apart, self.n_rows - apart) < least:
                    best, least = i, min(apart, self.n_rows - apart)
                    is_opposite = (least != apart) ^ (self.flipped[i] != self.flipped[j])
        return best, is_opposite

    cdef size_t differences(self, size_t j, size_t i, bint is_opposite, size_t first, size_t last,
                            int32_t* rows, double* signs) noexcept nogil:
        """Lists the rows that plain term j has (1) and lacks (-1), beside term i or its complement."""
        cdef size_t n = 0, w, bit
        cdef uint64_t own, word
        for w in range(first, min(last, self.n_words)):
            own = self.words[j, w] ^ (self.words[0, w] if self.flipped[j] else 0)
            word = own ^ self.words[i, w] ^ (self.words[0, w] if self.flipped[i] != is_opposite else 0)
            while word:
                bit = lowest_bit(word)
                rows[n], signs[n] = 64 * w + bit, 2 * <int>(own >> bit & 1) - 1
                word &= word - 1
                n += 1
        return n

    def histogram(self, size_t j, const code_t[:, ::1] codes, const int32_t[::1] offsets,
                  const double[:, ::1] gradients, const double[:, ::1] hessians, dict known):
        """Term j's running sums of gradients, then of hessians: line `offsets[column] + code` has the rows
        below that code. `codes` is by row. `known` has other terms' histograms by position, with term 0's
        unless j = 0. Only the rows on which j differs from the nearest of them are added up."""
        cdef size_t width = gradients.shape[1], n_columns = codes.shape[1], w, i, k, n, column, line, near = 0
        cdef int32_t[1024] rows
        cdef double[1024] values
        cdef vector[double] pair = vector[double](2 * width)
        cdef vector[size_t] starts = 2 * width * np.asarray(offsets, np.int64)
        cdef const size_t* start = starts.data()
        cdef const code_t* row
        cdef double* cell
        cdef double g, h, square
        cdef bint is_plain = j and self.slopes[j, 0] < 0, is_opposite = True
        if is_plain:
            near, is_opposite = self.nearest(j, known)
        result = np.zeros((offsets[n_columns], 2 * width))
        cdef double[:, ::1] out = result
        cdef double* first = &out[1, 0]
        with nogil:
            for w in range(0, self.n_words, 16):
                if is_plain:
                    n = self.differences(j, near, is_opposite, w, w + 16, rows, values)
                else:
                    n = self.entries(j, w, w + 16, rows, values)
                for i in range(n):
                    row, square = &codes[rows[i], 0], values[i] if is_plain else values[i] * values[i]
                    if width == 1:
                        g, h = values[i] * gradients[rows[i], 0], square * hessians[rows[i], 0]
                        for column in range(n_columns):
                            cell = first + start[column] + 2 * <size_t>row[column]
                            cell[0], cell[1] = cell[0] + g, cell[1] + h
                        continue
                    for k in range(width):
                        pair[k] = values[i] * gradients[rows[i], k]
                        pair[width + k] = square * hessians[rows[i], k]
                    for column in range(n_columns):
                        add(first + start[column] + 2 * width * row[column], pair.data(), 1, 2 * width)
            for column in range(n_columns):
                cell = &out[offsets[column], 0]
                for k in range(0, 2 * width, 2):
                    g, h, line = 0, 0, k
                    while line < start[column + 1] - start[column]:
                        g, h = g + cell[line], h + cell[line + 1]
                        cell[line], cell[line + 1] = g, h
                        line += 2 * width
        if not is_opposite:
            result += known[near]
        elif near:
            result += known[0]
            result -= known[near]
        return result


def softmax_derivatives(double[:, ::1] odds, const Py_ssize_t[::1] y, const double[::1] weights):
    """Each row's probability of its own class, and its downhill gradients. The `odds` become the hessians."""
    cdef size_t width = odds.shape[1], i, k
    cdef double total, share
    cdef double* line
    cdef double* downhill
    own, gradients = np.empty(len(y)), np.empty((len(y), width))
    cdef double[::1] own_view = own
    cdef double[:, ::1] out = gradients
    with nogil:
        for i in range(<size_t>y.shape[0]):
            line, downhill, total = &odds[i, 0], &out[i, 0], 0
            for k in range(width):
                total += line[k]
            total = 1 / total
            own_view[i] = line[y[i]] * total
            for k in range(width):
                share = line[k] * total
                downhill[k], line[k] = -weights[i] * share, weights[i] * share * (1 - share)
            downhill[y[i]] += weights[i]
    return own, gradients


def best_gap(const Py_ssize_t[::1] order, const int32_t[::1] ranks, const uint8_t[::1] covered,
             const double[::1] costs, size_t n_below, double sign, double close):
    """Where to cut the `covered` rows, which `order` sorts and whose values have these `ranks` in it.

    The loss is `sign` times the costs below the cut. Of the losses within `close` of the least, this takes
    the nearest to the present cut, which has `n_below` rows below it. Returns the rows on either side of the
    gap and whether it is the present one; or None if the present cut is at an end, and better than any gap.
    """
    cdef vector[int32_t] places = vector[int32_t](len(order) + 1)
    cdef vector[double] losses = vector[double](len(order) + 1)
    cdef size_t n = 0, best = 0, i
    cdef double total = 0, largest = 0, least = INFINITY
    for i in range(<size_t>order.shape[0]):
        places[n] = i
        n += covered[order[i]]
    for i in range(n):
        if i and ranks[places[i]] != ranks[places[i - 1]]:
            least = min(least, total)
        total += sign * costs[order[places[i]]]
        losses[i + 1], largest = total, max(largest, fabs(total))
    if losses[n_below] < least - close * largest:
        return None
    for i in range(1, n):
        if losses[i] <= least + close * largest and ranks[places[i]] != ranks[places[i - 1]]:
            if not best or i <= n_below or i + best < 2 * n_below:
                best = i
    return (order[places[best - 1]], order[places[best]], best == n_below) if best else None


def fingerprints(const code_t[:, ::1] codes, const uint64_t[:, ::1] others):
    """A hash of each row's codes and other values, both given by column."""
    cdef size_t n_rows = codes.shape[1], n_codes = codes.shape[0], column, i
    cdef uint64_t mixed
    result = np.ones(n_rows, np.uint64)
    cdef uint64_t[::1] out = result
    with nogil:
        for column in range(n_codes + others.shape[0] + 2):
            for i in range(n_rows):
                mixed = out[i]
                if column < n_codes:
                    mixed += codes[column, i]
                elif column < n_codes + others.shape[0]:
                    mixed += others[column - n_codes, i]
                mixed = (mixed ^ mixed >> 32) * <uint64_t>0x9e3779b97f4a7c15ULL
                out[i] = mixed ^ mixed >> 29
    return result
