# Finds the chains of a matrix that comes without a table, as when a caller lists each column's cuts.
from libc.stdint cimport int32_t, uint64_t
from libcpp.algorithm cimport reverse
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.problem cimport Problem
from opus._core.types cimport refill


cdef enum:
    WINDOW = 2  # How far apart neighbouring cuts may stand: the two sides of a column may alternate.


cdef inline int find_chains(Problem problem, const uint64_t* matrix, size_t n_words, bint wanted,
                            vector[int32_t]* picked) except -1 nogil:
    """Sets the problem's groups, and `picked` to the matrix's rows in the order of its operators."""
    cdef size_t n = problem.group.size(), first, start, at, ahead, op
    cdef const uint64_t* last
    cdef int direction, found
    cdef vector[char] is_taken
    refill(is_taken, n, 0)
    picked.clear()
    problem.chains.clear()
    for first in range(n):
        if is_taken[first]:
            continue
        start, at, ahead, direction = picked.size(), first, first + 1, 0
        picked.push_back(first)
        while wanted and ahead < min(n, at + WINDOW + 1):
            last, found = matrix + at * n_words, 0
            if not is_taken[ahead]:
                found = (kernels().subset(matrix + ahead * n_words, last, n_words)
                         - kernels().subset(last, matrix + ahead * n_words, n_words))
            if found and found != -direction:
                at, direction, is_taken[ahead] = ahead, found, 1
                picked.push_back(at)
            ahead += 1
        if direction < 0:
            reverse(picked.begin() + start, picked.end())
        if direction:
            problem.chains.push_back(start)
        for op in range(start, picked.size()):
            problem.group[op], problem.nested[op] = start, direction != 0
    return 0
