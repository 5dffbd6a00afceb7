# distutils: language = c++
"""Fusion inside the structure.

Each fusion is associative, so fusing at every node equals folding the leaves that a row reaches into one
accumulator: no vector per node is needed.
"""

from libc.math cimport exp, log1p, nextafter
from libc.stdint cimport int32_t

from multitree._engine.router cimport Visit, Walk
from multitree._structure cimport NONE, OrNode, Structure, NodeTally

import numpy as np

FUSIONS = ("mean", "maximum", "sum", "product")

cdef enum:
    MEAN, MAXIMUM, SUM, PRODUCT


cdef inline double total_of(const NodeTally* tallies, int32_t n) noexcept nogil:
    cdef double total = 0
    cdef int32_t i
    for i in range(n):
        total += tallies[i].weight
    return total


cdef inline void fold(
    int fusion, double value, const int32_t* rows, int32_t n, double* scores, size_t stride
) noexcept nogil:
    cdef int32_t i
    if fusion == MAXIMUM:
        for i in range(n):
            scores[rows[i] * stride] = max(scores[rows[i] * stride], value)
    else:
        for i in range(n):
            scores[rows[i] * stride] += value


def fuse(
    Structure structure not None, codes, Py_ssize_t n_classes, str fusion, smoothing, const int32_t[::1] stop
):
    """Scores of shape (rows, classes); for the product, their logarithms.

    A leaf returns its counts, or counts / (total + smoothing) unless that is None. A missing branch returns
    its parent's proportions. The product is of 1 + what is returned, so that one leaf cannot veto a class.
    """
    cdef int32_t n, t
    cdef const int32_t* rows
    cdef double[:, ::1] scores = np.zeros((codes.shape[1], n_classes))
    cdef Walk walk = Walk(structure, codes)
    cdef int kind = FUSIONS.index(fusion)
    cdef bint raw = smoothing is None
    cdef double value, divisor, extra = smoothing or 0
    cdef Visit visit
    cdef const OrNode* node
    cdef const NodeTally* tallies
    with nogil:
        while not stop[0] and walk.advance():
            for visit in walk.visits:
                node = &structure.nodes[visit.reach.node]
                if node.last_split != NONE and not visit.stranded:
                    continue
                tallies = structure.tallies.data() + node.first_tally
                divisor = total_of(tallies, node.n_tallies)
                if not visit.stranded:
                    divisor = 1 if raw else divisor + extra
                rows, n = &walk.router.rows[visit.reach.begin], visit.reach.end - visit.reach.begin
                for t in range(node.n_tallies):
                    value = tallies[t].weight / divisor * (visit.share if kind == MEAN else 1)
                    value = log1p(value) if kind == PRODUCT else value
                    fold(kind, value, rows, n, &scores[0, tallies[t].label], n_classes)
    return np.asarray(scores)


def normalise(double[:, ::1] scores, const Py_ssize_t[::1] preference, bint logarithms):
    """Turn scores into probabilities, in place.

    Of tied classes, the first in `preference` gains one unit in the last place, so that the highest
    probability always names the class predicted.
    """
    cdef Py_ssize_t row, k, best, n_tied, n = scores.shape[1]
    cdef double top, total
    cdef double* score
    with nogil:
        for row in range(scores.shape[0]):
            score, best = &scores[row, 0], preference[0]
            for k in range(1, n):
                if score[preference[k]] > score[best]:
                    best = preference[k]
            top, total, n_tied = score[best], 0, 0
            for k in range(n):
                score[k] = exp(score[k] - top) if logarithms else score[k] if top > 0 else 1
                total += score[k]
            for k in range(n):
                score[k] /= total
            for k in range(n):
                n_tied += score[k] == score[best]
            if n_tied > 1:
                score[best] = nextafter(score[best], 1)
