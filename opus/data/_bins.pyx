# distutils: language = c++
"""Loops over numeric columns: tallying values, placing cuts and binning."""

from libc.math cimport INFINITY, NAN, ceil, fabs, floor, log10
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

ctypedef fused value_t:
    double
    int64_t
    uint64_t

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused weight_t:
    uint32_t
    double

cdef enum:
    LANES = 8  # binary searches in flight; each step of one alone would wait for the last
    BLOCK = 512  # rows whose cells are found together, in a loop that the compiler vectorises
    SAMPLE = 128  # rows that give the range of a column's buckets
    CELLS = 1024  # of the grid that finds a value's bin
    SORTED = 0xFFFF  # marks a lump that has been taken apart
    EXACT_POWERS = 23  # 10**22 is the last power of ten that a double holds exactly

cdef double TEN[EXACT_POWERS]
TEN = [float(10**power) for power in range(23)]


def tally(value_t[::1] ordered):
    """Moves the distinct values of a sorted array to its front and returns their counts. NaN is dropped."""
    cdef Py_ssize_t row, n_rows = ordered.shape[0], last = 0
    while n_rows and ordered[n_rows - 1] != ordered[n_rows - 1]:
        n_rows -= 1
    with nogil:
        for row in range(1, n_rows):
            last += ordered[row] != ordered[row - 1]
    result = np.empty(last + 1 if n_rows else 0, dtype=np.uint32)
    cdef uint32_t[::1] counts = result
    cdef value_t value, previous = ordered[0] if n_rows else 0
    cdef uint32_t count = 0
    cdef bint same
    last = 0
    with nogil:
        for row in range(n_rows):
            value = ordered[row]
            same = value == previous
            last += not same
            count = count * same + 1
            counts[last] = count
            ordered[last] = previous = value
    return result


cdef struct Grid:
    double low, scale
    float first, last


cdef Grid grid_over(double low, double high, int first, int last) noexcept nogil:
    """Cells are in the order of their values, whatever the range; a poor one only costs time."""
    if not 1e-290 < high - low < INFINITY:
        return Grid(low if fabs(low) < INFINITY else 0, 1, first, last)
    return Grid(low, (last - first) / (high - low), first, last)


cdef inline void find_cells(Grid grid, const value_t* values, size_t n_rows, int32_t* cells) noexcept nogil:
    """NaN is in the first."""
    cdef size_t row
    cdef float at
    for row in range(n_rows):
        at = <float>((values[row] - grid.low) * grid.scale) + grid.first
        at = at if at > grid.first else grid.first
        cells[row] = <int32_t>(at if at < grid.last else grid.last)


cdef Grid sampled_grid(const value_t[::1] values, const uint8_t[::1] gaps, int n_buckets):
    """Buckets from 1, over all but the outliers among some rows, with a margin."""
    cdef vector[double] sample
    cdef Py_ssize_t at, row
    for at in range(SAMPLE):
        row = at * (values.shape[0] // SAMPLE)
        if values[row] == values[row] and (gaps is None or not gaps[row]):
            sample.push_back(values[row])
    if sample.empty():
        sample.push_back(0)
    sort(sample.begin(), sample.end())
    cdef double low = sample[sample.size() // 64], high = sample[sample.size() - 1 - sample.size() // 64]
    return grid_over(low - (high - low) / 8, high + (high - low) / 8, 1, n_buckets)


def fill_buckets(
    const value_t[::1] values, const uint8_t[::1] gaps, const double[::1] weights, int n_buckets,
    uint16_t[::1] buckets,
):
    """Sets each row's bucket, from 1; or 0 if it is missing or has no weight.

    For the buckets in use it returns the lowest value, the weight, and for a lump of several values its
    number, else 0. Then a bound on the number of distinct values, and whether any is missing.
    """
    cdef Py_ssize_t block, start, row, size, at, n_used = 0, most_distinct = 0
    cdef Grid grid = sampled_grid(values, gaps, n_buckets)
    cdef const uint8_t* absent = <const uint8_t*>NULL if gaps is None else &gaps[0]
    cdef const double* row_weights = <const double*>NULL if weights is None else &weights[0]
    cdef vector[value_t] low, high
    cdef vector[uint32_t] count = vector[uint32_t](1 + n_buckets)
    cdef vector[double] weight = vector[double](1 + n_buckets)
    cdef int32_t cells[BLOCK]
    cdef value_t value
    if value_t is double:
        value = INFINITY
    else:
        value = np.iinfo(np.asarray(values).dtype).max
    low.assign(1 + n_buckets, value)
    high.assign(1 + n_buckets, -value - 1 if value_t is not uint64_t else 0)
    with nogil:
        for block in range((values.shape[0] + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            size = min(values.shape[0] - start, <Py_ssize_t>BLOCK)
            find_cells(grid, &values[start], size, cells)
            for row in range(start, start + size):
                value = values[row]
                at = cells[row - start] * ((value == value) & (absent == NULL or not absent[row]))
                if row_weights:
                    weight[at] += row_weights[row]
                    at *= row_weights[row] > 0
                buckets[row] = at
                low[at], high[at] = min(low[at], value), max(high[at], value)
                count[at] += 1
    arrays = [np.empty(n_buckets, dtype) for dtype in (np.asarray(values).dtype, np.float64, np.uint16)]
    cdef value_t[::1] lowest = arrays[0]
    cdef double[::1] totals = arrays[1]
    cdef uint16_t[::1] lumps = arrays[2]
    for at in range(1, 1 + n_buckets):
        if count[at]:
            lowest[n_used], totals[n_used] = low[at], weight[at] if row_weights else count[at]
            lumps[n_used] = at * (low[at] < high[at])
            most_distinct += count[at] if low[at] < high[at] else 1
            n_used += 1
    has_missing = weight[0] > 0 if row_weights else count[0] > 0
    return arrays[0][:n_used], arrays[1][:n_used], arrays[2][:n_used], most_distinct, has_missing


def take_lumps(uint16_t[::1] lumps, gaps, const uint16_t[::1] buckets, int n_buckets):
    """Marks the lumps that border the gaps, or the only one, and returns their rows, if any."""
    cdef uint8_t[::1] wanted = np.zeros(1 + n_buckets, np.uint8)
    cdef Py_ssize_t gap, at, row
    cdef vector[Py_ssize_t] rows
    cdef bint any_wanted = False
    for gap in gaps or [0]:
        for at in range(gap, min(gap + 2, lumps.shape[0])):
            if 0 < lumps[at] < SORTED:
                wanted[lumps[at]], lumps[at], any_wanted = True, SORTED, True
    if not any_wanted:
        return None
    with nogil:
        for row in range(buckets.shape[0]):
            if wanted[buckets[row]]:
                rows.push_back(row)
    return np.array(<Py_ssize_t[:rows.size()]>rows.data())


def splice(
    const value_t[::1] lowest, const double[::1] totals, const uint16_t[::1] lumps,
    const value_t[::1] values, const double[::1] sums,
):
    """The first three arrays, with the ascending values and their sums in place of the marked lumps."""
    cdef Py_ssize_t size = lowest.shape[0] + values.shape[0], old, new = 0, at = 0
    arrays = np.empty(size, np.asarray(lowest).dtype), np.empty(size), np.zeros(size, np.uint16)
    cdef value_t[::1] out_values = arrays[0]
    cdef double[::1] out_totals = arrays[1]
    cdef uint16_t[::1] out_lumps = arrays[2]
    for old in range(lowest.shape[0]):
        if lumps[old] != SORTED:
            out_values[at], out_totals[at], out_lumps[at] = lowest[old], totals[old], lumps[old]
            at += 1
            continue
        while new < values.shape[0] and (old + 1 == lowest.shape[0] or values[new] < lowest[old + 1]):
            out_values[at], out_totals[at] = values[new], sums[new]
            at, new = at + 1, new + 1
    return arrays[0][:at], arrays[1][:at], arrays[2][:at]


def even_gaps(const weight_t[::1] weights, double total, Py_ssize_t n_cuts):
    """The n_cuts < len(weights) gaps nearest to equal shares of the total, pushed apart where they meet."""
    cdef list gaps = []
    cdef Py_ssize_t cut, gap = -1
    cdef double target, below = 0
    for cut in range(1, n_cuts + 1):
        target = cut * total / (n_cuts + 1)
        gap += 1
        below += weights[gap]
        while gap < weights.shape[0] - 2 - (n_cuts - cut) and below + weights[gap + 1] / 2.0 <= target:
            gap += 1
            below += weights[gap]
        gaps.append(gap)
    return gaps


cdef double ordinary_cut(double low, double high) noexcept nogil:
    """`cuts.shortest_decimal` where one rounding gives the decimal exactly; elsewhere NaN."""
    if low <= 0 < high:
        return 0
    if not (fabs(low) < 1e15 and fabs(high) < 1e15):
        return NAN
    cdef bint single = <float>low == low and <float>high == high
    cdef double middle = (low + high) / 2, multiple, cut
    cdef int back, exponent = <int>floor(log10(high - low)) + 2
    while exponent > -EXACT_POWERS:
        multiple = ceil((middle / TEN[exponent] if exponent > 0 else middle * TEN[-exponent]) - 0.5)
        if fabs(multiple) >= 1e15:
            break
        for back in range(2):
            cut = (multiple - back) * TEN[exponent] if exponent > 0 else (multiple - back) / TEN[-exponent]
            if low <= cut < high and not (single and <float>cut == high):
                return cut
        exponent -= 1
    return NAN


def ordinary_cuts(const value_t[::1] distinct, gaps):
    """For each gap its cut, or None where that takes exact arithmetic."""
    cdef list cuts = []
    cdef Py_ssize_t gap
    cdef double cut
    for gap in gaps:
        cut = ordinary_cut(distinct[gap], distinct[gap + 1])
        if cut == floor(cut):
            cuts.append(<int64_t>cut)
        else:
            cuts.append(None if cut != cut else cut)
    return cuts


cdef inline void bin_lanes(
    const value_t* values, int n_lanes, const value_t* limits, size_t n_limits, size_t first, code_t* out
) noexcept nogil:
    cdef size_t below[LANES]
    cdef size_t half
    cdef int lane
    for lane in range(n_lanes):
        below[lane] = 0
    # Each count lies in below .. below + n_limits. A branch here would be mispredicted half the time.
    while n_limits:
        half = (n_limits + 1) // 2
        n_limits -= half
        for lane in range(n_lanes):
            below[lane] += half * (limits[below[lane] + half - 1] < values[lane])
    for lane in range(n_lanes):
        out[lane] = <code_t>((first + below[lane]) * (values[lane] == values[lane]))


cdef bint bin_by_grid(
    const value_t* values, size_t n_rows, const value_t* limits, size_t n_limits, size_t first, code_t* out
) noexcept nogil:
    """One comparison a value, if a grid can give each limit a cell of its own."""
    cdef Grid grid = grid_over(limits[0], limits[n_limits - 1], 0, CELLS - 1)
    cdef value_t limit[CELLS]
    cdef uint32_t code[CELLS]
    cdef int32_t cells[BLOCK]
    cdef int32_t at = 0
    cdef size_t row, below, start = 0, size
    find_cells(grid, limits, n_limits, cells)
    for below in range(n_limits):
        if cells[below] < at:
            return False
        while at <= (cells[below] if below + 1 < n_limits else CELLS - 1):
            limit[at], code[at] = limits[below], first + below
            at += 1
    while start < n_rows:
        size = min(n_rows - start, <size_t>BLOCK)
        find_cells(grid, values + start, size, cells)
        for row in range(start, start + size):
            at = cells[row - start]
            out[row] = <code_t>((code[at] + (limit[at] < values[row])) * (values[row] == values[row]))
        start += size
    return True


def bin_values(const value_t[::1] values, const value_t[::1] limits, size_t first, code_t[::1] out):
    """out[i] = first + the number of ascending limits below values[i], or 0 for NaN."""
    cdef Py_ssize_t block, n_rows = values.shape[0], whole = n_rows - n_rows % LANES
    cdef size_t n_limits = limits.shape[0]
    cdef const value_t* start = &limits[0] if n_limits else NULL
    with nogil:
        if n_rows >= CELLS and 3 < n_limits <= BLOCK:
            if bin_by_grid(&values[0], n_rows, start, n_limits, first, &out[0]):
                whole = n_rows = 0
        for block in range(whole // LANES):
            bin_lanes(&values[block * LANES], LANES, start, n_limits, first, &out[block * LANES])
        if whole < n_rows:
            bin_lanes(&values[whole], n_rows - whole, start, n_limits, first, &out[whole])
