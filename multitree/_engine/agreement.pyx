# distutils: language = c++
"""The tree inside a structure that agrees best with labelled rows, by dynamic programming."""

cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from multitree._engine.router cimport Visit, Walk
from multitree._structure cimport NONE, Split, Structure

from collections import namedtuple

import numpy as np

BestTree = namedtuple("BestTree", "chosen agreeing n_leaves")  # `chosen` has each node's split, or -1


@cython.final
cdef class Agreement:
    """For each node, the real rows that reach it, and how many rows of any kind have its commonest label.

    For numeric labels, agreement is how much the node's mean takes off their sum of squares.
    """

    cdef Structure structure
    cdef int32_t[::1] _sizes
    cdef double[::1] agreeing

    def __cinit__(self, Structure structure not None):
        self.structure = structure
        self._sizes = np.zeros(structure.nodes.size(), np.int32)
        self.agreeing = np.zeros(structure.nodes.size())

    @property
    def sizes(self):
        return np.asarray(self._sizes)

    def count(
        self, codes, const int32_t[::1] labels, int32_t n_classes, int32_t n_real, int32_t[:, ::1] table=None
    ):
        """Send down rows of which the first `n_real` are real.

        `table`, of shape (nodes, classes), gets every count if it is given.
        """
        cdef Walk walk = Walk(self.structure, codes)
        cdef vector[int32_t] counts = vector[int32_t](n_classes)
        cdef const int32_t* rows = walk.router.rows.data()
        cdef bint keep = table is not None
        cdef int32_t i, label, node
        cdef Visit visit
        with nogil:
            while walk.advance():
                for visit in walk.visits:
                    if visit.stranded:
                        continue
                    node = visit.reach.node
                    for i in range(visit.reach.begin, visit.reach.end):
                        counts[labels[rows[i]]] += 1
                        self._sizes[node] += rows[i] < n_real
                    for i in range(visit.reach.begin, visit.reach.end):
                        label = labels[rows[i]]
                        self.agreeing[node] = max(self.agreeing[node], counts[label])
                        if keep:
                            table[node, label] += counts[label]
                        counts[label] = 0

    def measure(self, codes, const double[::1] labels, int32_t n_real, double[:, ::1] table=None):
        """As `count`, for numbers. `table`, of shape (nodes, 3), gets rows, sums and squares."""
        cdef Walk walk = Walk(self.structure, codes)
        cdef const int32_t* rows = walk.router.rows.data()
        cdef bint keep = table is not None
        cdef int32_t i, node, n
        cdef double total, squares
        cdef Visit visit
        with nogil:
            while walk.advance():
                for visit in walk.visits:
                    if visit.stranded:
                        continue
                    node, n, total, squares = visit.reach.node, visit.reach.end - visit.reach.begin, 0, 0
                    for i in range(visit.reach.begin, visit.reach.end):
                        total += labels[rows[i]]
                        squares += labels[rows[i]] * labels[rows[i]]
                        self._sizes[node] += rows[i] < n_real
                    self.agreeing[node] = total * total / n
                    if keep:
                        table[node, 0], table[node, 1], table[node, 2] = n, total, squares

    def best_tree(self, double penalty):
        """Maximise agreeing rows minus `penalty` per leaf.

        Branches that no real row reaches do not count, and a split needs two that do: invented rows may be
        impossible ones.
        """
        cdef size_t n_nodes = self.structure.nodes.size()
        cdef int32_t[::1] chosen = np.full(n_nodes, NONE, np.int32)
        cdef double[::1] agreeing = self.agreeing.copy()
        cdef vector[int32_t] leaves = vector[int32_t](n_nodes, 1)
        cdef int32_t index, child, n_reached, n_leaves
        cdef const Split* split
        cdef double cost, n_agreeing
        with nogil:
            # The splits below one come after it, so going backwards finds its branches settled.
            for index in range(<int32_t>self.structure.splits.size() - 1, -1, -1):
                split = &self.structure.splits[index]
                n_reached, n_agreeing, n_leaves = 0, 0, 0
                for child in range(split.first_child, split.first_child + split.n_branches):
                    if self._sizes[child]:
                        n_reached += 1
                        n_agreeing += agreeing[child]
                        n_leaves += leaves[child]
                cost = penalty * (n_leaves - leaves[split.node])
                if n_reached > 1 and n_agreeing - agreeing[split.node] > cost:
                    chosen[split.node], agreeing[split.node], leaves[split.node] = index, n_agreeing, n_leaves
        return BestTree(np.asarray(chosen), agreeing[0], leaves[0])
