# distutils: language = c++
"""Sends lists of rows down a structure, for growth and prediction alike.

Dividing a list has no branch to mispredict and reads one column at a time, which following each row by
itself cannot offer.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy
from libcpp.numeric cimport iota

from multitree._structure cimport MULTIWAY, NONE, OrNode, SplitTest


cdef Codes codes_of(array) except *:
    cdef const uint8_t[:, ::1] raw = array.view("uint8")
    cdef Codes codes = Codes(NULL, array.shape[1], array.itemsize)
    if codes.n_rows:
        codes.data = <const char*>&raw[0, 0]
    return codes


cdef inline int32_t divide_two_ways(
    const code_t* column, SplitTest test, int32_t* rows, int32_t n, int32_t* scratch
) noexcept nogil:
    cdef uint32_t low = test.low, span = test.high - test.low
    cdef Py_ssize_t i, row, n_first = 0
    for i in range(n):
        row = rows[i]
        rows[n_first] = row
        scratch[i - n_first] = row
        n_first += <uint32_t>(column[row] - low) <= span
    memcpy(rows + n_first, scratch, (n - n_first) * sizeof(int32_t))
    return n_first


@cython.final
cdef class Router:
    """A list of rows that splits reorder in place. Rows that take the same branch keep their order."""

    def __cinit__(self, Structure structure not None, array):
        self.structure = structure
        self.array = array
        self.codes = codes_of(array)
        self.rows.resize(self.codes.n_rows)
        self.scratch.resize(self.codes.n_rows)
        self.bounds.resize(4)

    cdef void reset(self) noexcept nogil:
        iota(self.rows.begin(), self.rows.end(), 0)

    cdef int divide(self, const Split* split, int32_t begin, int32_t end) except -1 nogil:
        if split.test.low == MULTIWAY:
            self.bounds.assign(split.n_branches + 3, 0)
            self.divide_many_ways(split, begin, end)
            return 0
        cdef const void* column = column_of(&self.codes, split.test.column)
        cdef int32_t* rows = self.rows.data() + begin
        cdef int32_t* scratch = self.scratch.data()
        cdef int32_t n_first
        if self.codes.width == 1:
            n_first = divide_two_ways(<const uint8_t*>column, split.test, rows, end - begin, scratch)
        elif self.codes.width == 2:
            n_first = divide_two_ways(<const uint16_t*>column, split.test, rows, end - begin, scratch)
        else:
            n_first = divide_two_ways(<const uint32_t*>column, split.test, rows, end - begin, scratch)
        self.bounds[0], self.bounds[1], self.bounds[2] = begin, begin + n_first, end
        return 0

    cdef NodeRows branch(self, const Split* split, int32_t index) noexcept nogil:
        return NodeRows(split.first_child + index, self.bounds[index], self.bounds[index + 1])

    cdef int32_t branch_of(self, const Split* split, int32_t row) noexcept nogil:
        cdef int32_t code = code_at(&self.codes, split.test.column, row)
        if split.test.low != MULTIWAY:
            return not split.test.low <= code <= split.test.high
        cdef const OrNode* children = &self.structure.nodes[split.first_child]
        cdef int32_t found = 0, half, n = split.n_branches
        while n > 1:
            half = n // 2
            found += half if children[found + half].code <= code else 0
            n -= half
        return found if children[found].code == code else split.n_branches

    cdef void divide_many_ways(self, const Split* split, int32_t begin, int32_t end) noexcept nogil:
        """A counting sort. While rows are placed, bounds[b + 1] moves from the start of b to its end."""
        cdef int32_t* bounds = self.bounds.data()
        cdef int32_t i, branch
        bounds[0] = bounds[1] = begin
        for i in range(begin, end):
            self.scratch[i] = self.rows[i]
            bounds[self.branch_of(split, self.rows[i]) + 2] += 1
        for branch in range(split.n_branches):
            bounds[branch + 2] += bounds[branch + 1]
        for i in range(begin, end):
            branch = self.branch_of(split, self.scratch[i])
            self.rows[bounds[branch + 1]] = self.scratch[i]
            bounds[branch + 1] += 1


@cython.final
cdef class Walk:
    """Takes rows through every open split, depth first, on a stack of its own.

    After each advance(), `visits` lists the nodes just reached. A subtree only reorders its own range, so the
    next split of a node finds the node's rows where they were. Each row meets its nodes in an order that the
    other rows do not affect.
    """

    def __cinit__(self, Structure structure not None, array):
        self.router = Router(structure, array)
        self.router.reset()

    cdef int advance(self) except -1 nogil:
        if not self.started:
            self.started = True
            self.arrive(NodeRows(0, 0, self.router.rows.size()), 1)
            return True
        if self.pending.empty():
            return False
        cdef PendingSplit top = self.pending.back()
        cdef const Split* split = &self.router.structure.splits[top.split]
        cdef int32_t branch, placed
        self.pending.pop_back()
        self.passed = split
        self.unchecked += top.end - top.begin + 16
        if self.unchecked > 2**24:  # some tens of milliseconds
            self.unchecked = 0
            with gil:
                PyErr_CheckSignals()
        self.visits.clear()
        self.router.divide(split, top.begin, top.end)
        for branch in range(split.n_branches):
            self.arrive(self.router.branch(split, branch), top.share)
        placed = self.router.bounds[split.n_branches]
        if placed < top.end:
            self.visits.push_back(Visit(NodeRows(split.node, placed, top.end), True, top.share))
        return True

    cdef int arrive(self, NodeRows reach, double share) except -1 nogil:
        if reach.begin == reach.end:
            return 0
        self.visits.push_back(Visit(reach, False, share))
        cdef const Split* splits = self.router.structure.splits.data()
        cdef int32_t index = self.router.structure.nodes[reach.node].last_split
        cdef size_t i, first = self.pending.size()
        cdef double total = 0
        while index != NONE:
            self.pending.push_back(PendingSplit(index, reach.begin, reach.end, splits[index].weight))
            total += splits[index].weight
            index = splits[index].previous
        for i in range(first, self.pending.size()):
            self.pending[i].share *= share / total
        return 0
