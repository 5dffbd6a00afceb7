# distutils: language = c++
"""Chooses the form of each operator's cover, and builds the covers from a table's codes."""

import time
from contextlib import closing
from functools import partial

import numpy as np

from opus._bitset import pack_column
from opus._util.memory import check_fits
from opus._util.parallel import by_column
from opus.data.schema import NominalColumn

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from opus._core.lists cimport Lists, length_of
from opus._core.problem cimport Problem
from opus._core.types cimport CodeSource, width

# The rows of a chain: the first number if the matrix then stays within ROOMY bytes. Otherwise the last, and
# more for the most promising cuts: up to ROOMY bytes, or half as many again; from WIDE chains on, thrice
# that, since the states that wide intervals add grow with the pairs of chains.
GRIDS = (32, 8)
ROOMY = 2**28
WIDE = 64
# A nominal column with more values has its covers listed.
MANY_VALUES = 256
# What a problem and one search of it keep besides the covers.
BYTES_PER_OPERATOR, BYTES_PER_ROW_OR_LIST = 40, 300

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


cdef inline bint are_cuts(const int32_t[::1] low, const int32_t[::1] high, size_t first) noexcept:
    """Cuts in one direction share an end of their ranges of codes; the values of a column do not."""
    return low[first] == low[first + 1] or high[first] == high[first + 1]


def shares_below(const code_t[::1] codes, size_t n_codes, const int32_t[::1] rows):
    """For each code and one more, the share of these rows that have a lower one. Rows below 0 are padding."""
    cdef int64_t[::1] counts = np.zeros(n_codes + 1, np.int64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            if rows[i] >= 0:
                counts[<size_t>codes[rows[i]] + 1] += 1
    below = np.cumsum(counts)
    return below / max(below[n_codes], 1)


def pack_table(table, operators):
    """A bitset for every operator, with the rows in their own order."""
    n_words = (table.n_rows + 63) // 64
    subject = f"{len(operators):,} conditions on {table.n_rows:,} rows"
    check_fits(8 * len(operators) * n_words, None, subject, "lower max_bins, or exclude columns")
    matrix, order = np.empty((len(operators), n_words), np.uint64), np.arange(64 * n_words, dtype=np.int32)
    order[table.n_rows:] = -1
    for index in np.unique(operators.column).tolist():
        own = slice(*np.searchsorted(operators.column, [index, index + 1]))
        pack_column(table.column(index), table.schema.columns[index].n_codes, order, operators.low[own],
                    operators.high[own], operators.negate[own], matrix[own])
    return matrix


def describe(Problem problem, table, operators):
    """Gives the groups, chains and codes to a problem whose matrix is from `pack_table`."""
    cdef const int32_t[::1] group = operators.group, low = operators.low, high = operators.high
    cdef size_t op
    for op in range(len(operators)):
        problem.group[op] = group[op]
        if op and group[op] == group[op - 1]:
            problem.nested[op] = problem.nested[op - 1]
        elif op + 1 < problem.group.size() and group[op + 1] == group[op] and are_cuts(low, high, op):
            problem.nested[op] = True
            problem.chains.push_back(group[op])
    problem.family = np.where(operators.negate & (operators.low == operators.high), operators.column, -1)
    if table.sparse is None and len(operators):
        problem.source = source_of(table, operators)


cdef class Packing:
    """A plan for an arranged problem. Without `uses_intervals`, every operator gets a row."""

    cdef Problem problem
    cdef object table, operators, order
    cdef list starts    # Of each column's operators.
    cdef set listed     # Columns.
    cdef readonly object n_bytes, n_extra_bytes  # Of the covers, and of what is kept besides.

    def __cinit__(self, Problem problem, table, operators, bint uses_intervals, double room, double deadline):
        """No row that is only a help takes the matrix past `room` bytes, or is sought past the deadline."""
        self.problem, self.table, self.operators = problem, table, operators
        self.order = <int32_t[:problem.layout.order.size()]>problem.layout.order.data()
        self.starts = np.searchsorted(operators.column, np.arange(len(table.schema.columns) + 1)).tolist()
        self.make_lists()
        cdef int64_t n_words = width(&problem.view)
        favoured = np.zeros(len(operators), np.uint8)
        if not uses_intervals:
            n_rows = self.allot(len(operators) + 1, -1, favoured)
        # A listed bit costs as much to count as about eight words, but the lists are there already.
        elif (n_rows := self.allot(GRIDS[0], n_words // 4, favoured)) * n_words * 8 > ROOMY:
            fine = np.array(problem.op_at, np.intp)
            n_rows = self.allot(GRIDS[1], 4 * n_words, favoured)
            n_chains = int(problem.chains.size())
            wanted = n_chains * GRIDS[1] * (3 if n_chains >= WIDE else 1) // 2
            wanted = max(wanted, ROOMY // (8 * n_words) - n_rows)
            n_more = int(min(wanted, room / (8 * n_words) - n_rows))
            if n_more > 0:
                favoured[self.by_promise(fine, deadline)[:n_more]] = True
                n_rows = self.allot(GRIDS[1], 4 * n_words, favoured)
        self.n_bytes = n_rows * <object>n_words * 8
        self.n_extra_bytes = problem.ops.size() * BYTES_PER_ROW_OR_LIST + len(operators) * BYTES_PER_OPERATOR
        if self.listed:
            self.n_bytes += 4 * (problem.lists.bits.size() + problem.lists.key_at.size())

    cdef make_lists(self):
        table, sparse = self.table, self.table.sparse
        self.listed = {
            index for index, column in enumerate(table.schema.columns)
            if self.starts[index] < self.starts[index + 1]
            and (sparse is not None or (isinstance(column, NominalColumn) and column.n_codes > MANY_VALUES))
        }
        if self.listed:
            self.problem.lists = Lists(
                self.order, self.problem.view.pos_words, table.n_rows, len(self.operators))
        for index in sorted(self.listed):
            if sparse is None:
                rows, codes, fill = np.arange(table.n_rows, dtype=np.int32), table.codes[index], -1
            else:
                part = slice(sparse.starts[index], sparse.starts[index + 1])
                rows, codes, fill = sparse.rows[part], sparse.codes[part], sparse.fill[index]
            self.problem.lists.add_column(
                rows.astype(np.int32, copy=False), codes.astype(np.uint32), fill,
                table.schema.columns[index].n_codes, self.operators, *self.starts[index:index + 2])

    cdef by_promise(self, fine, double deadline):
        """The cuts of the fine grid that lack a row, first those near which a search is likely to be longest.

        They rank by the gap that would open between the shares of positives and of negatives if further
        conditions shed half the negatives. Every other cut has a lead, since it narrows two intervals.
        """
        table, operators, n_pos = self.table, self.operators, 64 * self.problem.view.pos_words
        ops = np.setdiff1d(fine, self.problem.op_at)
        ops = ops[~np.isin(operators.column[ops], list(self.listed))]
        places = np.searchsorted(fine, ops) - np.searchsorted(operators.group[fine], operators.group[ops])
        shares, order = np.zeros((2, len(ops))), np.asarray(self.order)
        starts = np.searchsorted(ops, self.starts).tolist()
        for index, (column, first, last) in enumerate(zip(table.schema.columns, starts, starts[1:])):
            if first == last or time.perf_counter() > deadline:
                continue
            low, high = operators.low[ops[first:last]], operators.high[ops[first:last]]
            for side, rows in enumerate((order[:n_pos], order[n_pos:])):
                below = shares_below(table.codes[index], column.n_codes, rows)
                shares[side, first:last] = below.take(high + 1, mode="clip") - below[low]
        promise = shares[0] - shares[1] / 2 + 0.1 * (places % 2 == 0)
        return ops[np.argsort(-promise, kind="stable")]

    cdef int64_t allot(self, int64_t grid, int64_t longest, const uint8_t[::1] favoured) except -1:
        """Gives rows to `grid` cuts of a chain, the favoured, and lists past the `longest`. Counts them."""
        cdef Problem problem = self.problem
        cdef const int32_t[::1] group = self.operators.group, column = self.operators.column
        cdef const int32_t[::1] low = self.operators.low, high = self.operators.high
        cdef const uint8_t[::1] negate = self.operators.negate
        cdef int64_t first = 0, last, n_ops = len(group), n, op
        cdef bint is_chain, is_listed, has_row
        problem.group.resize(n_ops)
        problem.family.resize(n_ops)
        problem.nested.resize(n_ops)
        problem.slot.resize(n_ops)
        problem.ops.clear()
        problem.op_at.clear()
        problem.chains.clear()
        while first < n_ops:
            last = first + 1
            while last < n_ops and group[last] == group[first]:
                last += 1
            n, is_listed = last - first, column[first] in self.listed
            is_chain = n > 1 and are_cuts(low, high, first)
            for op in range(first, last):
                if is_listed:
                    has_row = length_of(&problem.lists.of_op[op]) > longest
                    is_chain &= has_row
                else:  # Evenly spaced, with both ends.
                    has_row = not is_chain or n <= grid or (op - first) * (grid - 1) % (n - 1) < grid - 1
                    has_row |= favoured[op]
                if has_row:
                    problem.op_at.push_back(op)
                if has_row or is_listed:
                    problem.ops.push_back(op)
                problem.slot[op] = -1 - op if is_listed and not has_row else problem.op_at.size() - 1
            for op in range(first, last):
                problem.group[op], problem.nested[op] = group[first], is_chain
                problem.family[op] = column[op] if negate[op] and low[op] == high[op] else -1
            if is_chain:
                problem.chains.push_back(group[first])
            first = last
        return problem.op_at.size()

    def fill(self, allowed, double deadline, double share, show, n_jobs):
        """Builds the rows, and makes the `allowed` operators active, or all. `show` gets the columns done.

        Past the deadline, or that share of the operators, it leaves out the other columns, and says why.
        """
        cdef Problem problem = self.problem
        cdef uint64_t[:, ::1] matrix = np.empty((problem.op_at.size() + 1, width(&problem.view)), np.uint64)
        cdef size_t slot
        reason = None
        table, operators, n_packed = self.table, self.operators, len(self.operators)
        stored = np.array(problem.op_at, np.intp)
        low, high, negate = operators.low[stored], operators.high[stored], operators.negate[stored]
        slots = np.searchsorted(stored, self.starts).tolist()
        calls = [
            partial(pack_column, table.codes[index], column.n_codes, self.order, low[first:last],
                    high[first:last], negate[first:last], matrix.base[first:last])
            for index, (column, first, last) in enumerate(zip(table.schema.columns, slots, slots[1:]))
            if first < last and index not in self.listed
        ]
        # Threads run ahead, so they would pass a share of the memory.
        with closing(by_column(calls, table.n_rows, n_jobs if share == 1 else 1)) as packed:
            for index, (first, last) in enumerate(zip(slots, slots[1:])):
                is_full = self.starts[index + 1] > share * len(operators)
                if first and first < last and (is_full or time.perf_counter() > deadline):
                    reason = "memory_limit" if is_full else "time_limit"
                    n_packed = self.starts[index]
                    problem.op_at.resize(first)
                    break
                if index in self.listed:
                    for slot in range(first, last):
                        problem.lists.intersect(
                            problem.op_at[slot], False, &matrix[slot, 0], problem.layout.occupied.data())
                elif first < last:
                    next(packed)
                show(index + 1)
        if allowed is not None or n_packed < len(operators):
            active = np.array(problem.ops, np.intp)
            active = active[active < n_packed]
            problem.ops = (active if allowed is None else np.intersect1d(active, allowed)).tolist()
        problem.view.matrix, problem.storage = &matrix[0, 0], (matrix.base, table, operators)
        if table.sparse is None and len(operators):
            problem.source = source_of(table, operators)
        problem.refresh()
        return reason


cdef CodeSource source_of(table, operators):
    cdef const uint8_t[:, ::1] codes = table.codes.view(np.uint8)
    cdef const int32_t[::1] column = operators.column, low = operators.low, high = operators.high
    cdef const uint8_t[::1] negate = operators.negate
    return CodeSource(
        &codes[0, 0], table.n_rows, table.codes.itemsize, &column[0], &low[0], &high[0], &negate[0])
