# distutils: language = c++
"""The encoded table, laid out for growth."""

cimport cython
from libc.string cimport memcpy

from multitree._router cimport code_at, codes_of

import numpy as np

cdef enum:
    # Bitsets take n_codes / 8 bytes per cell, and with more codes would serve only the first few levels.
    MAX_PACKED_CODES = 18

# Popcounts win where a node has more rows than this for each word to be counted.
ROWS_PER_WORD = 0.5


@cython.final
cdef class TrainingSet:
    """Rows sorted by class, each class starting on a word of the bitsets. Read-only, so threads share it.

    Rows of zero weight are dropped. Weighted rows have no bitsets, since a popcount cannot weigh them.
    """

    def __init__(self, codes, n_codes, nominal, labels, n_classes, weights, rows_per_word=ROWS_PER_WORD):
        self.arguments = codes, n_codes, nominal, labels, n_classes, weights, rows_per_word
        self.n_columns, self.n_classes, self.rows_per_word = len(codes), n_classes, rows_per_word
        self.n_codes, self.nominal = np.array(n_codes, np.int32), np.array(nominal, np.uint8)
        self.weighted = weights is not None

        order = np.argsort(labels.astype(np.min_scalar_type(n_classes)), kind="stable")
        if self.weighted:
            order = order[weights[order] > 0]
        sizes = np.bincount(labels[order], minlength=n_classes)
        words = (sizes + 63) // 64
        starts = np.concatenate([[0], 64 * np.cumsum(words)])
        if starts[n_classes] >= 2**31:
            raise ValueError(f"a multi-tree learns from fewer than 2**31 rows, not {len(order):,}")
        positions = np.arange(len(order)) + np.repeat(starts[:n_classes] - (np.cumsum(sizes) - sizes), sizes)
        source = np.zeros(starts[n_classes], np.intp)
        source[positions] = order

        self.n_rows, self.n_words = len(order), words.sum()
        self.total = weights.sum() if self.weighted else len(order)
        self.rows, self.class_start = positions.astype(np.int32), starts.astype(np.int32)
        self.word_label = np.repeat(np.arange(n_classes, dtype=np.int32), words)
        self.array = codes.take(source, axis=1)
        self.codes = codes_of(self.array)
        if self.weighted:
            self.weights = weights[source]

        cdef int32_t column
        with nogil:
            self.first_bitset.push_back(0)
            for column in range(self.n_columns):
                if not self.weighted and self.n_codes[column] <= MAX_PACKED_CODES:
                    self.pack(column)
                self.first_bitset.push_back(self.bitset_code.size())

    cdef int pack(self, int32_t column) except -1 nogil:
        """Padding gets bits too, which is harmless: no cover includes it."""
        cdef vector[uint64_t] words = vector[uint64_t](self.n_codes[column] * self.n_words)
        cdef uint64_t[MAX_PACKED_CODES] seen
        cdef size_t word, bit
        cdef int32_t code
        for code in range(self.n_codes[column]):
            seen[code] = 0
        # Bit by bit outside, so that consecutive steps never wait for the same word.
        for bit in range(64):
            for word in range(self.n_words):
                code = code_at(&self.codes, column, 64 * word + bit)
                words[code * self.n_words + word] |= 1ULL << bit
                seen[code] = 1
        for code in range(self.n_codes[column]):
            if seen[code]:
                self.bitset_code.push_back(code)
                self.bitsets.insert(
                    self.bitsets.end(),
                    words.begin() + code * self.n_words,
                    words.begin() + (code + 1) * self.n_words,
                )
        return 0

    cdef void reset(self, Router router) noexcept nogil:
        """Put every row in the router's list."""
        memcpy(router.rows.data(), &self.rows[0], self.n_rows * sizeof(int32_t))

    def __reduce__(self):
        return TrainingSet, self.arguments
