# distutils: language = c++
"""Each node's answer, shrunk towards its parent's, and the weighted mean of those that a row reaches."""

from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from multitree._engine.router cimport Visit, Walk
from multitree._structure cimport NONE, WEIGHT, OrNode, Split, Structure, NodeTally

import numpy as np


def node_answers(Structure structure not None, n_classes, double shrinkage):
    """Of shape (nodes, classes): their shares. With `n_classes` None it has one column, the mean.

    Of the step from a node's own answer to its branch's, the part n / (n + shrinkage) is taken, where n is
    the node's weight.
    """
    cdef bint numeric = n_classes is None
    cdef Py_ssize_t i, k, child, width = n_classes or 1, n_nodes = structure.nodes.size()
    cdef double[:, ::1] own = np.zeros((n_nodes, width))
    cdef vector[double] weights = vector[double](n_nodes)
    cdef const OrNode* node
    cdef const Split* split
    cdef NodeTally tally
    cdef double taken
    with nogil:
        for i in range(n_nodes - 1, -1, -1):  # branches before their node
            node = &structure.nodes[i]
            for k in range(node.first_tally, node.first_tally + node.n_tallies):
                tally = structure.tallies[k]
                if not numeric or tally.label == WEIGHT:
                    weights[i] += tally.weight
                if not numeric or tally.label != WEIGHT:
                    own[i, 0 if numeric else tally.label] += tally.weight
            if node.n_tallies == 0:
                split = &structure.splits[node.last_split]
                for child in range(split.first_child, split.first_child + split.n_branches):
                    weights[i] += weights[child]
                    for k in range(width):
                        own[i, k] += own[child, k]
        for i in range(n_nodes):
            for k in range(width):
                own[i, k] /= weights[i]
    if not shrinkage:
        return np.asarray(own)
    cdef double[:, ::1] shrunk = own.copy()
    with nogil:
        for i in range(<Py_ssize_t>structure.splits.size()):
            split = &structure.splits[i]
            taken = weights[split.node] / (weights[split.node] + shrinkage)
            for child in range(split.first_child, split.first_child + split.n_branches):
                for k in range(width):
                    shrunk[child, k] = shrunk[split.node, k] + taken * (own[child, k] - own[split.node, k])
    return np.asarray(shrunk)


def average(Structure structure not None, codes, const double[:, ::1] answers, const int32_t[::1] stop):
    """For each row, the weighted mean of the answers of its leaves, and of nodes without a branch for it."""
    cdef Py_ssize_t i, k, width = answers.shape[1]
    cdef double[:, ::1] means = np.zeros((codes.shape[1], width))
    cdef Walk walk = Walk(structure, codes)
    cdef const int32_t* rows = walk.router.rows.data()
    cdef Visit visit
    with nogil:
        while not stop[0] and walk.advance():
            for visit in walk.visits:
                if visit.stranded or structure.nodes[visit.reach.node].last_split == NONE:
                    for i in range(visit.reach.begin, visit.reach.end):
                        for k in range(width):
                            means[rows[i], k] += visit.share * answers[visit.reach.node, k]
    return np.asarray(means)


def contributions(Structure structure not None, codes, const double[:, ::1] answers, const int32_t[::1] stop):
    """Of shape (rows, columns): how far the splits on each column move a row's `average` of one answer."""
    cdef double[:, ::1] moves = np.zeros(codes.shape[::-1])
    cdef Walk walk = Walk(structure, codes)
    cdef const int32_t* rows = walk.router.rows.data()
    cdef Py_ssize_t i
    cdef double move
    cdef Visit visit
    with nogil:
        walk.advance()  # to the root
        while not stop[0] and walk.advance():
            for visit in walk.visits:
                move = visit.share * (answers[visit.reach.node, 0] - answers[walk.passed.node, 0])
                for i in range(visit.reach.begin, visit.reach.end):
                    moves[rows[i], walk.passed.test.column] += move
    return np.asarray(moves)
