# distutils: language = c++
"""The encoded table, laid out for growth."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

from multitree._engine.router cimport code_at, codes_of

import numpy as np

cdef enum:
    # Bitsets take n_codes / 8 bytes per cell, and with more codes would serve only the first few levels.
    MAX_PACKED_CODES = 18

# Popcounts win where a node has more rows than this for each word to be counted. The optimum is flat: see
# benchmarks/learners/multitree_counting.py.
ROWS_PER_WORD = 0.5


@cython.final
cdef class TrainingSet:
    """Rows sorted by class, each class starting on a word of the bitsets. Read-only, so threads share it.

    Rows of zero weight are dropped. Weighted rows have no bitsets, since a popcount cannot weigh them.
    With `n_classes` None the labels are numbers: the rows are sorted by them, as one class without bitsets.
    """

    def __init__(self, codes, n_codes, nominal, labels, n_classes, weights, rows_per_word=ROWS_PER_WORD):
        self.arguments = codes, n_codes, nominal, labels, n_classes, weights, rows_per_word
        self.n_columns, self.n_classes, self.rows_per_word = len(codes), n_classes or 1, rows_per_word
        self.numeric = n_classes is None
        self.n_codes, self.nominal = np.array(n_codes, np.int32), np.array(nominal, np.uint8)
        self.weighted = weights is not None
        source = self._place_rows(labels, weights)
        self.total = weights.sum() if self.weighted else self.n_rows
        if self.weighted:
            self.weights = weights[source]
        if self.numeric:
            self.targets = labels[source]
        self.array = np.empty((self.n_columns, len(source)), codes.dtype)
        self.codes = codes_of(self.array)

        cdef int32_t column
        self.first_bitset.push_back(0)
        for column in range(self.n_columns):
            PyErr_CheckSignals()
            codes[column].take(source, out=self.array[column], mode="clip")  # "raise" would buffer
            if not (self.weighted or self.numeric) and self.n_codes[column] <= MAX_PACKED_CODES:
                with nogil:
                    self.pack(column)
            self.first_bitset.push_back(self.bitset_code.size())

    def _place_rows(self, labels, weights):
        """Give each row a position, and return the row at each. Padding repeats row 0."""
        keys = labels if self.numeric else labels.astype(np.min_scalar_type(self.n_classes))
        order = np.argsort(keys, kind="stable")
        if self.weighted:
            order = order[weights[order] > 0]
        sizes = np.array([len(order)]) if self.numeric else np.bincount(keys[order], minlength=self.n_classes)
        words = (sizes + 63) // 64
        if words.sum() >= 2**25:
            raise ValueError(f"a multi-tree learns from fewer than 2**31 rows, not {len(order):,}")
        padding = 64 * words - sizes
        positions = np.arange(len(order)) + np.repeat(np.cumsum(padding) - padding, sizes)

        self.n_rows, self.n_words, self.rows = len(order), words.sum(), positions.astype(np.int32)
        self.class_end = (64 * np.cumsum(words)).astype(np.int32)
        self.word_label = np.repeat(np.arange(self.n_classes, dtype=np.int32), words)
        source = np.zeros(64 * self.n_words, np.intp)
        source[positions] = order
        return source

    cdef int pack(self, int32_t column) except -1 nogil:
        """Padding gets bits too, which is harmless: no cover includes it."""
        cdef vector[uint64_t] words = vector[uint64_t](self.n_codes[column] * self.n_words)
        cdef uint64_t[MAX_PACKED_CODES] seen
        cdef size_t block, word, bit
        cdef int32_t code
        for code in range(self.n_codes[column]):
            seen[code] = 0
        # Across the 64 words of a block, so that consecutive steps never wait for the same word.
        for block in range(0, self.n_words, 64):
            for bit in range(64):
                for word in range(block, min(block + 64, self.n_words)):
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
        memcpy(router.rows.data(), &self.rows[0], self.n_rows * sizeof(int32_t))

    def __reduce__(self):
        return TrainingSet, self.arguments
