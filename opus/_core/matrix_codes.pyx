# distutils: language = c++
"""Codes for a matrix that comes without a table: a row's code in a chain is the number of cuts that cover it.

A chain whose covers are the complements of an earlier one's is the other side of the same column. Single
conditions that follow each other and share no row are the values of one column.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcmp
from libcpp.map cimport map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._bitset cimport kernels, lowest_bit
from opus._core.bins cimport MOST_BINS
from opus._core.types cimport CodeSource, fingerprint, refill

cdef size_t MOST_CELLS = 1 << 26


# The last column so far.
cdef struct Coded:
    vector[uint64_t] rows  # Those with a code other than 0.
    int32_t n_codes


cdef int copy_cover(vector[uint64_t]* out, const uint64_t* words, size_t n_rows, bint inverted
                    ) except -1 nogil:
    """Without the bits past the last row, which may hold anything."""
    cdef size_t w
    out.resize((n_rows + 63) // 64)
    for w in range(out.size()):
        out[0][w] = ~words[w] if inverted else words[w]
    out[0][out.size() - 1] &= ~<uint64_t>0 >> (63 - (n_rows - 1) % 64)
    return 0


cdef class MatrixCodes:
    cdef bint are_of(self, const uint64_t* matrix) noexcept nogil:
        return not self.seen.empty() and not memcmp(self.seen.data(), matrix, 8 * self.seen.size())

    cdef int derive(self, const uint64_t* matrix, size_t n_rows, const vector[int32_t]& picked,
                    const int32_t* group) except -1 nogil:
        cdef size_t n_ops = picked.size(), n_words = (n_rows + 63) // 64, first = 0, last
        cdef map[uint64_t, int32_t] by_cover
        cdef Coded coded
        self.seen.clear()
        self.codes.clear()
        self.source.codes = NULL
        self.column.resize(n_ops)
        self.low.resize(n_ops)
        self.high.resize(n_ops)
        self.negate.resize(n_ops)
        while first < n_ops < <size_t>MOST_BINS and self.codes.size() + n_rows <= MOST_CELLS:
            last = first + 1
            while last < n_ops and group[last] == group[first]:
                last += 1
            if not mirrors_a_column(self, matrix, n_rows, picked, first, last, &by_cover):
                add_codes(self, matrix, n_rows, picked, first, last, &by_cover, &coded)
            first = last
        if first == n_ops:
            self.source = CodeSource(<const uint8_t*>self.codes.data(), n_rows, 2, self.column.data(),
                                     self.low.data(), self.high.data(), self.negate.data())
        self.seen.insert(self.seen.end(), matrix, matrix + n_ops * n_words)
        return 0


cdef int mirrors_a_column(MatrixCodes self, const uint64_t* matrix, size_t n_rows,
                          const vector[int32_t]& picked, size_t first, size_t last,
                          map[uint64_t, int32_t]* by_cover) except -1 nogil:
    cdef vector[uint64_t] wanted, found
    cdef size_t n_words = (n_rows + 63) // 64, op
    cdef uint64_t key
    cdef int32_t other
    for op in range(first, last):
        copy_cover(&wanted, matrix + picked[op] * n_words, n_rows, True)
        key = fingerprint(wanted.data(), n_words)
        if not by_cover.count(key):
            return False
        other = by_cover.at(key)
        copy_cover(&found, matrix + picked[other] * n_words, n_rows, False)
        self.column[op], self.low[op], self.high[op] = self.column[other], self.low[other], self.high[other]
        self.negate[op] = True
        if found != wanted or self.column[op] != self.column[first]:
            return False
    return True


cdef int add_codes(MatrixCodes self, const uint64_t* matrix, size_t n_rows, const vector[int32_t]& picked,
                   size_t first, size_t last, map[uint64_t, int32_t]* by_cover, Coded* coded) except -1 nogil:
    cdef vector[uint64_t] cover
    cdef size_t n_words = (n_rows + 63) // 64, op, w
    cdef uint64_t word
    copy_cover(&cover, matrix + picked[first] * n_words, n_rows, False)
    if coded.rows.empty() or last > first + 1 or kernels().count(cover.data(), coded.rows.data(), n_words):
        self.codes.resize(self.codes.size() + n_rows)
        refill(coded.rows, n_words, 0)
        coded.n_codes = 0
    cdef uint16_t* codes = self.codes.data() + self.codes.size() - n_rows
    for op in reversed(range(first, last)):
        copy_cover(&cover, matrix + picked[op] * n_words, n_rows, False)
        by_cover.insert(pair[uint64_t, int32_t](fingerprint(cover.data(), n_words), op))
        self.column[op], self.negate[op] = self.codes.size() // n_rows - 1, False
        self.low[op], self.high[op] = coded.n_codes + op - first + 1, coded.n_codes + last - first
        for w in range(n_words):
            word = cover[w] & ~coded.rows[w]
            coded.rows[w] |= word
            while word:
                codes[64 * w + lowest_bit(word)] = self.low[op]
                word &= word - 1
    coded.n_codes += last - first
    return 0
