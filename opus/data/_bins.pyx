"""Loops over numeric columns: tallying values, placing cuts and binning."""

from libc.math cimport NAN, ceil, fabs, floor, log10
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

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


def bin_values(const value_t[::1] values, const value_t[::1] limits, size_t first, code_t[::1] out):
    """out[i] = first + the number of ascending limits below values[i], or 0 for NaN."""
    cdef Py_ssize_t block, n_rows = values.shape[0], whole = n_rows - n_rows % LANES
    cdef size_t n_limits = limits.shape[0]
    cdef const value_t* start = &limits[0] if n_limits else NULL
    with nogil:
        for block in range(whole // LANES):
            bin_lanes(&values[block * LANES], LANES, start, n_limits, first, &out[block * LANES])
        if whole < n_rows:
            bin_lanes(&values[whole], n_rows - whole, start, n_limits, first, &out[whole])
