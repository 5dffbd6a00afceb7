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
    cdef readonly int32_t[::1] sizes
    cdef double[::1] agreeing

    def __cinit__(
        self, Structure structure not None, codes, labels, n_classes, int32_t n_real,
        double[:, ::1] table=None,
    ):
        """Send down rows of which the first `n_real` are real. Without `n_classes` the labels are numbers.

        `table` gets each node's rows by class, or else its rows, their sum and their sum of squares.
        """
        cdef Walk walk = Walk(structure, codes)
        cdef bint numeric = n_classes is None, keep = table is not None
        cdef const double[::1] numbers = labels if numeric else None
        cdef const int32_t[::1] classes = None if numeric else labels
        cdef vector[int32_t] counts = vector[int32_t](<size_t>(0 if numeric else n_classes))
        cdef const int32_t* rows
        cdef int32_t i, n, label, node
        cdef double total, squares
        cdef Visit visit
        self.structure = structure
        self.sizes, self.agreeing = np.zeros(structure.n_nodes, np.int32), np.zeros(structure.n_nodes)
        with nogil:
            while walk.advance():
                for visit in walk.visits:
                    if visit.stranded:
                        continue
                    node, total, squares = visit.reach.node, 0, 0
                    rows, n = &walk.router.rows[visit.reach.begin], visit.reach.end - visit.reach.begin
                    if numeric:
                        for i in range(n):
                            total += numbers[rows[i]]
                            squares += numbers[rows[i]] * numbers[rows[i]]
                            self.sizes[node] += rows[i] < n_real
                        self.agreeing[node] = total * total / n
                        if keep:
                            table[node, 0], table[node, 1], table[node, 2] = n, total, squares
                        continue
                    for i in range(n):
                        counts[classes[rows[i]]] += 1
                        self.sizes[node] += rows[i] < n_real
                    for i in range(n):
                        label = classes[rows[i]]
                        self.agreeing[node] = max(self.agreeing[node], counts[label])
                        if keep:
                            table[node, label] += counts[label]
                        counts[label] = 0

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
                    if self.sizes[child]:
                        n_reached += 1
                        n_agreeing += agreeing[child]
                        n_leaves += leaves[child]
                cost = penalty * (n_leaves - leaves[split.node])
                if n_reached > 1 and n_agreeing - agreeing[split.node] > cost:
                    chosen[split.node], agreeing[split.node], leaves[split.node] = index, n_agreeing, n_leaves
        return BestTree(np.asarray(chosen), agreeing[0], leaves[0])
