# distutils: language = c++
"""The operators' covers, laid out for one choice of positives and weights. Searches only read it."""

import numpy as np

from opus._bitset import pack_column

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.algorithm cimport copy
from libcpp.map cimport map
from libcpp.vector cimport vector

from opus._bitset cimport kernels, permute
from opus._core.buffers cimport flags, numbers
from opus._core.layout cimport Layout, Rows
from opus._core.types cimport row, width

MAX_SIDE = 2**30  # Rows and conditions are numbered with 32 bits, and the layout adds padding.


cdef uint64_t fingerprint(const uint64_t* words, size_t n_words) noexcept nogil:
    cdef uint64_t total = 0, mixed
    cdef size_t w
    for w in range(n_words):
        mixed = (words[w] + w) * <uint64_t>0x9e3779b97f4a7c15ULL
        total += mixed ^ mixed >> 29
    return total


cdef class Problem:
    def __cinit__(self, size_t n_ops):
        cdef size_t op
        self.layout = Layout()
        self.nested.assign(n_ops, False)
        for op in range(n_ops):
            self.ops.push_back(op)
        self.group = self.ops

    def arrange(self, size_t n_rows, positive, active, within, weights, sizes):
        """Lays out the rows, and returns the bytes that `pack` will need. Arrays are as in `Rows`."""
        cdef Rows rows = Rows(
            n_rows, flags(positive), flags(active), flags(within), numbers(weights), numbers(sizes))
        with nogil:
            self.layout.arrange(&rows)
        self.view = self.layout.view
        return <object>self.group.size() * width(&self.view) * sizeof(uint64_t)

    def pack(self, table, conditions, allowed):
        """Builds the covers of Operators on an EncodedTable. Only the `allowed` are active, if given."""
        cdef const int32_t[::1] group = conditions.group
        cdef const int32_t[::1] low = conditions.low, high = conditions.high
        cdef uint64_t[:, ::1] matrix = np.empty((len(group) + 1, width(&self.view)), np.uint64)
        cdef int32_t[::1] order = <int32_t[:self.layout.order.size()]>self.layout.order.data()
        cdef Py_ssize_t op
        starts = np.searchsorted(conditions.column, np.arange(len(table.codes) + 1)).tolist()
        for codes, column, start, stop in zip(table.codes, table.schema.columns, starts, starts[1:]):
            if start < stop:
                part = slice(start, stop)
                pack_column(codes, column.n_codes, order, conditions.low[part], conditions.high[part],
                            conditions.negate[part], matrix.base[part])
        self.storage = matrix.base
        if allowed is not None:
            self.ops = allowed
        self.view.matrix = &matrix[0, 0]
        for op in range(len(group)):
            self.group[op] = group[op]
            # Cuts in one direction share an end of their ranges of codes; the values of a column do not.
            if op and group[op] == group[op - 1] and (low[op] == low[op - 1] or high[op] == high[op - 1]):
                if not self.nested[op - 1]:
                    self.chains.push_back(group[op])
                self.nested[op] = self.nested[op - 1] = True

    cdef int load(self, const Rows* rows, const uint64_t* matrix, size_t n_words) except -1 nogil:
        self.layout.arrange(rows)
        self.view = self.layout.view
        self.matrix.resize((self.group.size() + 1) * width(&self.view))
        self.transposed.resize(64 * n_words)
        permute(matrix, self.group.size(), n_words, self.layout.order.data(),
                self.matrix.data(), width(&self.view), self.transposed.data())
        self.view.matrix = self.matrix.data()
        return 0 if self.mirror is None else self.reflect()

    def cover_only(self, const uint8_t[::1] rows):
        """Takes the other rows out of every cover, until the next call. They stay in the totals."""
        cdef const int32_t* order = self.layout.order.data()
        cdef size_t w, bit
        cdef uint64_t word
        with nogil:
            for w in range(width(&self.view)):
                word = 0
                for bit in range(64):
                    if order[64 * w + bit] >= 0:
                        word |= <uint64_t>(rows[order[64 * w + bit]] != 0) << bit
                self.layout.occupied[w] = word

    def add_mirror(self):
        self.mirror = Problem(0)
        self.reflect()

    cdef int reflect(self) except -1 nogil:
        cdef size_t n_words = width(&self.view), n_first = self.view.pos_words, op
        cdef const uint64_t* words
        self.mirror.layout.mirror(self.layout)
        self.mirror.ops, self.mirror.group = self.ops, self.group
        self.mirror.nested, self.mirror.chains = self.nested, self.chains
        self.mirror.matrix.resize((self.group.size() + 1) * n_words)
        self.mirror.view = self.mirror.layout.view
        self.mirror.view.matrix = self.mirror.matrix.data()
        for op in range(self.group.size()):
            words = row(&self.view, op)
            copy(words + n_first, words + n_words, self.mirror.matrix.data() + op * n_words)
            copy(words, words + n_first, self.mirror.matrix.data() + (op + 1) * n_words - n_first)
        return 0

    def merge_equal(self):
        """Keeps the first of the operators that share a cover, and returns the others under its index."""
        cdef map[uint64_t, int32_t] first_with
        cdef vector[int32_t] kept
        cdef size_t n_words = width(&self.view)
        cdef int32_t op, first
        cdef uint64_t key
        copies = {}
        for op in self.ops:
            key = fingerprint(row(&self.view, op), n_words)
            # Probing past a collision keeps the outcome independent of the hash, and so of the rows' order.
            while first_with.count(key) and not kernels().equal(
                    row(&self.view, first_with[key]), row(&self.view, op), n_words):
                key += 1
            if first_with.count(key):
                first = first_with[key]
                copies.setdefault(first, []).append(op)
            else:
                first_with[key] = op
                kept.push_back(op)
        self.ops = kept
        return copies

    @property
    def total(self):
        return self.layout.total.pos, self.layout.total.neg, self.layout.total.size

    @property
    def n_words(self):
        return width(&self.view)

    cdef int cover_of(self, const int32_t* ops, size_t n_ops, vector[uint64_t]* cover) except -1 nogil:
        cdef size_t i
        cover.resize(width(&self.view))
        copy(self.layout.occupied.begin(), self.layout.occupied.end(), cover.begin())
        for i in range(n_ops):
            kernels().intersect(cover.data(), cover.data(), row(&self.view, ops[i]), cover.size())
        return 0
