# distutils: language = c++
"""A beam search before the exact one. Its incumbent prunes from the start, and serves a stopped search."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libcpp.algorithm cimport iter_swap
from libcpp.vector cimport vector

from opus._search cimport Search, anywhere, conditions_left, optimistic, worthwhile
from opus._core.types cimport SHORT_RULE, Child, Counts, Node, Stop, assign, same_counts

cdef size_t WIDTH = 4


cdef struct Seed:
    double score
    Counts counts
    vector[int32_t] path


cdef int consider(vector[Seed]* beam, Search search, const Child* child, double score) except -1 nogil:
    cdef size_t at = beam.size(), i
    if at == WIDTH and score <= beam.back().score:
        return 0
    for i in range(beam.size()):
        if same_counts(&beam[0][i].counts, &child.counts):  # Most likely the same rule in another order.
            return 0
    beam.resize(min(at + 1, WIDTH))
    at = beam.size() - 1
    while at and beam[0][at - 1].score < score:
        iter_swap(beam.begin() + at, beam.begin() + at - 1)
        at -= 1
    beam[0][at].score, beam[0][at].counts = score, child.counts
    assign(beam[0][at].path, search.path)
    beam[0][at].path.push_back(child.op)
    return 0


cdef int extend(Search search, vector[Seed]* greedy, vector[Seed]* broad) except -1 nogil:
    """Offers the children of search.path, and puts the best of them in the two beams.

    One beam follows the objective. Objectives that prize purity would spend it on tiny rules, so the other
    follows the binomial score, which keeps positives for the conditions still to come.
    """
    cdef Node* node = search.enter()
    cdef size_t length = search.path.size() + 1, i
    cdef const int32_t* group = search.problem.group.data()
    cdef const Child* child
    cdef Counts c, total = search.scorer.total
    cdef int32_t op
    cdef double bound
    cdef bint free
    search.spare.clear()
    for i in range(search.everything.size()):
        free = True
        for op in search.path:
            free &= group[op] != group[search.everything[i].op]
        if free:
            search.spare.push_back(search.everything[i])
    search.generate(node, search.spare.data(), search.spare.size(), -1, anywhere())
    if search.path.empty():
        assign(search.everything, node.children)  # What is of no use at the start is of none below it.
    if conditions_left(search) == 1:
        return 0
    for i in range(node.children.size()):
        child = &node.children[i]
        c = child.counts
        bound = optimistic(search, node, c.pos, 0, 0, length + 1)
        if c.pos > 0 and worthwhile(search, bound, c.pos, length + 1, child.parent_value):
            consider(greedy, search, child, search.scorer.value(c.pos, c.neg, c.size, length))
            consider(broad, search, child, (c.pos * total.neg - c.neg * total.pos) / sqrt(c.pos + c.neg))
    return 0


cdef int warm_start(Search search) except -1 nogil:
    cdef vector[Seed] seeds, greedy, broad
    cdef size_t i, j
    cdef bint repeated
    seeds.resize(1)
    while not seeds.empty() and seeds[0].path.size() < 4 * SHORT_RULE:
        greedy.clear()
        broad.clear()
        for i in range(seeds.size()):
            if search.budget.stop == Stop.RUNNING:
                assign(search.path, seeds[i].path)
                extend(search, &greedy, &broad)
        assign(seeds, greedy)
        for i in range(broad.size()):
            repeated = False
            for j in range(greedy.size()):
                repeated |= same_counts(&greedy[j].counts, &broad[i].counts)
            if not repeated:
                seeds.push_back(broad[i])
    search.path.clear()
    return 0
