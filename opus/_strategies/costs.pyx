# distutils: language = c++
"""Estimates from the shape of a problem alone."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from opus._bitset cimport HEAD, LANES
from opus._core.bins cimport MOST_BINS, Extent, find_extents
from opus._core.problem cimport Problem
from opus._core.types cimport width
from opus._core.weighing cimport needs_planes

cdef double MOST_BYTES = 2.0**28


cdef double word_time(Problem problem) noexcept nogil:
    if problem.view.weights == NULL:
        return 0.1
    return 0.28 if needs_planes(problem.layout, problem.view.sizes != NULL) else 0.11


cdef double state_time(Problem problem) noexcept nogil:
    return word_time(problem) * (width(&problem.view) + 32)


cdef double histogram_time(Problem problem, size_t length, double hopeful, double n_bytes) except -1 nogil:
    cdef vector[int32_t] ops
    cdef vector[Extent] extents
    cdef Extent extent
    cdef double n_rows = problem.source.n_rows, all_bins = 0, total = 0, most_cells = 0, n_cells, n_panels
    cdef double counting, writing
    # Over the axes up to the one in hand, and then over pairs of them:
    cdef double n_axes = 0, n_bins = 0, n_ops = 0, n_groups = 0, n_pairs = 0, pairs_of_ops = 0, n_copied = 0
    problem.active_ops(&ops)
    if not 0 < ops.size() < 1 << 20:
        return INFINITY
    find_extents(&problem.source, ops, problem.group.data(), &extents)
    for extent in extents:
        all_bins += extent.n_bins
    for extent in extents:
        n_cells, n_panels = extent.n_bins + 1, (all_bins - n_bins) / <double>LANES + 0.3
        counting, writing = PAIR * n_rows * (extents.size() - n_axes + 3), BIN * n_cells * (all_bins - n_bins)
        total += counting + 2 * writing
        n_axes, n_bins, n_groups = n_axes + 1, n_bins + extent.n_bins, n_groups + extent.n_groups
        n_pairs, n_copied = n_pairs + n_axes, n_copied + n_groups * extent.n_bins
        pairs_of_ops += (n_ops + extent.n_ops / 4.0) * extent.n_ops
        n_ops += extent.n_ops
        most_cells = max(most_cells, n_cells * (n_panels * (2 + extents[0].n_bins * (length > 2))
                                                + 2 * n_bins * (length > 3)))
        if length > 2:
            total += n_axes * counting + n_bins * (writing + n_panels * CELL * n_cells)
            total += n_panels * n_ops * (CELL * n_cells + hopeful * LINE * extent.n_ops)
        if length > 3:
            # Taking rows out costs twice as much as adding them: their cells are further apart.
            total += n_panels * (4 * hopeful * n_pairs * ADD * n_rows + 2 * CELL * n_copied * n_cells)
            total += n_panels * pairs_of_ops * hopeful**2 * (CELL * n_cells + hopeful * LINE * extent.n_ops)
    if all_bins + extents.size() > <double>MOST_BINS or min(n_bytes, MOST_BYTES) < (
            n_rows * (6 * extents.size() + 40) + most_cells * 4 * (HEAD + 2 * LANES)):
        return INFINITY
    return total + 10 * n_rows + 20000
