# distutils: language = c++
"""The operators' covers, laid out for one choice of positives and weights. Searches only read it."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.algorithm cimport copy
from libcpp.vector cimport vector

from opus._bitset cimport kernels, lowest_bit, permute
from opus._core.bins cimport Bins
from opus._core.buffers cimport flags, numbers
from opus._core.layout cimport Layout, RowArrays
from opus._core.types cimport Counts, assign, fingerprint, refill, row, weigh, width

MAX_SIDE = 2**30  # Rows and conditions are numbered with 32 bits, and the layout adds padding.

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef inline void sift(Problem self, const code_t* codes, int32_t op, uint64_t* out, const uint64_t* loose,
                      const uint64_t* tight) noexcept nogil:
    cdef const int32_t* order = self.layout.order.data()
    cdef uint32_t low = self.source.low[op], span = self.source.high[op] - low
    cdef uint64_t kept, doubtful
    cdef size_t w, bit
    for w in range(width(&self.view)):
        kept, doubtful = loose[w] & tight[w], loose[w] & ~tight[w]
        while doubtful:
            bit = lowest_bit(doubtful)
            kept |= <uint64_t>(<uint32_t>(codes[order[64 * w + bit]] - low) <= span) << bit
            doubtful &= doubtful - 1
        out[w] = kept


cdef int reflect(Problem self, Problem mirror) except -1 nogil:
    cdef size_t n_words = width(&self.view), n_first = self.view.pos_words, slot
    cdef const uint64_t* words
    mirror.layout.mirror(self.layout)
    assign(mirror.ops, self.ops)
    assign(mirror.group, self.group)
    assign(mirror.nested, self.nested)
    assign(mirror.chains, self.chains)
    assign(mirror.family, self.family)
    assign(mirror.slot, self.slot)
    assign(mirror.op_at, self.op_at)
    mirror.view, mirror.source, mirror.is_mirror = mirror.layout.view, self.source, True
    if self.layout.is_unsorted:
        mirror.view.matrix = self.view.matrix
        return 0
    mirror.matrix.resize((self.op_at.size() + 1) * n_words)
    mirror.view.matrix = mirror.matrix.data()
    for slot in range(self.op_at.size()):
        words = row(&self.view, slot)
        copy(words + n_first, words + n_words, mirror.matrix.data() + slot * n_words)
        copy(words, words + n_first, mirror.matrix.data() + (slot + 1) * n_words - n_first)
    mirror.shares.resize(self.shares.size())
    for slot in range(self.shares.size()):
        mirror.shares[slot] = Counts(self.shares[slot].neg, self.shares[slot].pos, 0)
    return 0


cdef class Problem:
    """It starts with a row and a group for each operator; `Packing` or `load` fills it."""

    def __cinit__(self, size_t n_ops=0, Bins bins=None):
        cdef size_t op
        self.layout, self.bins = Layout(), bins or Bins()
        refill(self.nested, n_ops, False)
        for op in range(n_ops):
            self.ops.push_back(op)
        assign(self.group, self.ops)
        assign(self.slot, self.ops)
        assign(self.op_at, self.ops)

    def arrange(self, size_t n_rows, positive, active, within, weights, sizes):
        """Lays out the rows. Arrays are as in `RowArrays`."""
        cdef RowArrays rows = RowArrays(
            n_rows, flags(positive), flags(active), flags(within), numbers(weights), numbers(sizes))
        with nogil:
            self.layout.arrange(&rows)
        self.view = self.layout.view

    cdef int load(self, const RowArrays* rows, const uint64_t* matrix, size_t n_words, const int32_t* picked
                  ) except -1 nogil:
        cdef size_t op
        for op in range(self.group.size() if self.layout.is_unsorted else 0):
            self.slot[op] = self.op_at[op] = op
        self.layout.arrange(rows)
        self.view = self.layout.view
        self.matrix.resize((self.group.size() + 1) * width(&self.view))
        self.transposed.resize(64 * n_words)
        permute(matrix, picked, self.group.size(), n_words, self.layout.order.data(),
                self.matrix.data(), width(&self.view), self.transposed.data())
        self.view.matrix = self.matrix.data()
        return self.refresh()

    cdef int borrow(self, const RowArrays* rows, const uint64_t* matrix, const int32_t* picked
                    ) except -1 nogil:
        cdef size_t op
        self.layout.leave_unsorted(rows)
        self.view = self.layout.view
        self.view.matrix = matrix
        for op in range(self.group.size()):
            self.slot[op], self.op_at[picked[op]] = picked[op], op
        return 0 if self.mirror is None else reflect(self, self.mirror)

    cdef int active_ops(self, vector[int32_t]* out) except -1 nogil:
        cdef int32_t op
        out.clear()
        for op in self.ops:
            out.push_back(op)
            while (self.nested[op] and <size_t>op + 1 < self.slot.size()
                   and self.slot[op + 1] == self.slot[op]):
                op += 1
                out.push_back(op)
        return 0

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
            self.refresh()

    cdef int refresh(self) except -1 nogil:
        cdef const uint64_t* rows = self.layout.occupied.data()
        cdef size_t n_pos = self.view.pos_words, n_neg = self.view.neg_words, slot
        cdef double pos = max(weigh(rows, NULL, 0, n_pos), 1.0)
        cdef double neg = max(weigh(rows, NULL, n_pos, n_neg), 1.0)
        self.shares.resize(0 if self.chains.empty() else self.op_at.size())
        for slot in range(self.shares.size()):
            if self.nested[self.op_at[slot]]:
                self.shares[slot].pos = kernels().count(rows, row(&self.view, slot), n_pos) / pos
                self.shares[slot].neg = kernels().count(
                    rows + n_pos, row(&self.view, slot) + n_pos, n_neg) / neg
        return 0 if self.mirror is None else reflect(self, self.mirror)

    def add_mirror(self):
        self.mirror = Problem()
        self.mirror.lists = self.lists
        reflect(self, self.mirror)

    def merge_equal(self, bint keep_chains):
        """Keeps the first of the operators that share a cover, and returns the others under its index."""
        cdef vector[int32_t] kept, first_with  # The second, with `keys`, is a hash table by open addressing.
        cdef vector[uint64_t] keys
        cdef size_t n_words = width(&self.view), n_places = 2 * self.op_at.size() + 1, at
        cdef const uint64_t* words
        cdef int32_t op
        cdef uint64_t key
        refill(first_with, n_places, -1)
        keys.resize(n_places)
        copies = {}
        for op in self.ops:
            if self.slot[op] < 0 or (keep_chains and self.nested[op]):
                kept.push_back(op)
                continue
            words = row(&self.view, self.slot[op])
            key = fingerprint(words, n_words)
            at = key % n_places
            # Probing past a collision keeps the outcome independent of the hash, and so of the rows' order.
            while first_with[at] >= 0 and not (keys[at] == key and kernels().equal(
                    row(&self.view, self.slot[first_with[at]]), words, n_words)):
                at = (at + 1) % n_places
            if first_with[at] >= 0:
                copies.setdefault(first_with[at], []).append(op)
            else:
                first_with[at], keys[at] = op, key
                kept.push_back(op)
        self.ops.swap(kept)
        return copies

    @property
    def total(self):
        return self.layout.total.pos, self.layout.total.neg, self.layout.total.size

    @property
    def n_words(self):
        return width(&self.view)

    cdef void interpolate(self, int32_t op, uint64_t* out, const uint64_t* loose, const uint64_t* tight
                          ) noexcept nogil:
        cdef const uint8_t* codes = (
            self.source.codes + self.source.column[op] * self.source.n_rows * self.source.code_size)
        if self.source.code_size == 1:
            sift(self, codes, op, out, loose, tight)
        elif self.source.code_size == 2:
            sift(self, <const uint16_t*>codes, op, out, loose, tight)
        else:
            sift(self, <const uint32_t*>codes, op, out, loose, tight)

    cdef int intersect(self, int32_t op, uint64_t* out, const uint64_t* cover) except -1 nogil:
        cdef int32_t slot = self.slot[op]
        cdef vector[uint64_t] before
        if slot >= 0:
            kernels().intersect(out, cover, row(&self.view, slot), width(&self.view))
            if self.op_at[slot] != op:
                self.interpolate(op, out, out, row(&self.view, slot + 1))
            return 0
        if out == cover:
            before.resize(width(&self.view))
            copy(cover, cover + before.size(), before.data())
            cover = before.data()
        self.lists.intersect(op, self.is_mirror, out, cover)
        return 0

    cdef int cover_of(self, const int32_t* ops, size_t n_ops, vector[uint64_t]* cover) except -1 nogil:
        cdef size_t i
        assign(cover[0], self.layout.occupied)
        for i in range(n_ops):
            self.intersect(ops[i], cover.data(), cover.data())
        return 0
