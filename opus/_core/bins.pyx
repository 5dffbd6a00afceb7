# distutils: language = c++
"""A table as histograms need it: the rows of each column by bin, and its operators as steps and as lanes.

None of it depends on the weights, so it serves any number of searches.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libcpp.algorithm cimport stable_sort
from libcpp.vector cimport vector

from opus._bitset cimport ALONE, FROM_LAST, FROM_TOTAL, LANES, WalkStep
from opus._core.types cimport CodeSource, assign, refill

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


# An operator covers the bins from `low` up to `high`; or if negated, the others.
cdef struct BinRange:
    int32_t low, high
    bint negated


cdef inline bint covers(BinRange op, int32_t bin) noexcept nogil:
    return (op.low <= bin < op.high) != op.negated


cdef bint more_bins(const Extent& a, const Extent& b) noexcept nogil:
    return a.n_bins > b.n_bins


cdef int find_extents(const CodeSource* source, const vector[int32_t]& ops, const int32_t* group,
                      vector[Extent]* extents) except -1 nogil:
    cdef size_t n_kept = 0, i
    cdef Extent* extent
    cdef int32_t op
    extents.clear()
    for i in range(ops.size()):
        op = ops[i]
        if extents.size() <= <size_t>source.column[op]:
            extents.resize(source.column[op] + 1, Extent(0, 0, 0, 0))
        extent = &extents[0][source.column[op]]
        extent.column, extent.n_bins = source.column[op], max(extent.n_bins, source.high[op] + 1)
        extent.n_ops += 1
        extent.n_groups += i == 0 or group[op] != group[ops[i - 1]]
    for i in range(extents.size()):
        extents[0][n_kept] = extents[0][i]
        n_kept += extents[0][i].n_ops > 0
    extents.resize(n_kept)
    stable_sort(extents.begin(), extents.end(), more_bins)
    return 0


cdef int sort_rows(Bins self, size_t index, const code_t* codes, size_t top) except -1 nogil:
    """Codes from `top` on are one bin. Returns the code of the first bin: 1 unless a value is missing."""
    cdef Axis* axis = &self.axes[index]
    cdef size_t n_axes = self.axes.size(), row, bin
    cdef vector[int32_t] ends
    refill(ends, top + 1, 0)
    for row in range(self.n_rows):
        ends[min(<size_t>codes[row], top)] += 1
    cdef size_t lowest = ends[0] == 0
    axis.first, axis.n_bins, axis.largest = self.n_bins, top + 1 - lowest - (ends[top] == 0), 0
    self.n_bins, self.most_bins = self.n_bins + axis.n_bins, max(self.most_bins, axis.n_bins)
    refill(axis.starts, axis.n_bins + 1, 0)
    for bin in range(axis.n_bins):
        axis.starts[bin + 1] = axis.starts[bin] + ends[lowest + bin]
        if ends[lowest + bin] > ends[lowest + axis.largest]:
            axis.largest = bin
    assign(ends, axis.starts)
    axis.rows.resize(self.n_rows)
    for row in range(self.n_rows):
        bin = min(<size_t>codes[row], top) - lowest
        axis.rows[ends[bin]], self.bin_of[row * n_axes + index] = row, axis.first + bin
        ends[bin] += 1
    return lowest


cdef int add_steps(Axis* axis, int32_t op, BinRange own, const BinRange* last) except -1 nogil:
    """`last` is the operator before it in its group, if any."""
    cdef int32_t n_covered = 0, n_more = 0, n_fewer = 0, only = 0, start, bin
    for bin in range(<int32_t>axis.n_bins):
        n_covered += covers(own, bin)
        only = bin if covers(own, bin) else only
        if last != NULL:
            n_more += covers(own, bin) and not covers(last[0], bin)
            n_fewer += covers(last[0], bin) and not covers(own, bin)
    cdef bint follows = n_fewer and not n_more
    if n_covered == 1 and not follows and (axis.n_bins > 2 or <size_t>only != axis.largest):
        axis.steps.push_back(WalkStep(ALONE, only, op, 0))
        return 0
    start = FROM_LAST if follows else FROM_TOTAL
    for bin in range(<int32_t>axis.n_bins):
        if not covers(own, bin) and (not follows or covers(last[0], bin)):
            axis.steps.push_back(WalkStep(start, bin, -1, 0))
            start = FROM_LAST
    axis.steps.back().op = op
    return 0


cdef int link_steps(Axis* axis, const int32_t* group) except -1 nogil:
    cdef size_t skip = axis.steps.size(), after = skip, at
    cdef int32_t later_group = -1
    axis.after.resize(skip)
    for at in reversed(range(axis.steps.size())):
        if axis.steps[at].op >= 0 and group[axis.steps[at].op] != later_group:
            after, later_group = at + 1, group[axis.steps[at].op]
        axis.steps[at].skip, axis.after[at] = skip, after
        if axis.steps[at].start != FROM_LAST:
            skip = at
    return 0


cdef int add_lane(vector[Lane]* lanes, int32_t index, const Axis* axis, int32_t op, BinRange own
                  ) except -1 nogil:
    if own.low == 0:  # So that an operator and its opposite name the same bins.
        own = BinRange(own.high, axis.n_bins, not own.negated)
    cdef Lane lane
    cdef size_t i
    lane.axis, lane.low, lane.high = index, axis.first + own.low, axis.first + own.high
    for i in range(lanes.size()):
        if lanes[0][i].low == lane.low and lanes[0][i].high == lane.high and lanes[0][i].ops[own.negated] < 0:
            lanes[0][i].ops[own.negated] = op
            return 0
    lane.ops[own.negated], lane.ops[not own.negated] = op, -1
    lanes.push_back(lane)
    return 0


cdef bint begins_lower(const Lane& a, const Lane& b) noexcept nogil:
    return a.low + MOST_BINS * (a.high - a.low == 1) < b.low + MOST_BINS * (b.high - b.low == 1)


cdef int find_runs(Bins self) except -1 nogil:
    cdef const Lane* lane
    cdef int32_t rise, i
    self.runs.clear()
    for i in range(<int32_t>self.lanes.size()):
        lane = &self.lanes[i]
        if i % LANES and lane.axis >= 0 and lane.low == (lane - 1).low + 1:
            rise = lane.high - (lane - 1).high
            if lane.axis == (lane - 1).axis and 0 <= rise <= 1 and (
                    self.runs.back().length == 1 or self.runs.back().rise == rise):
                self.runs.back().length, self.runs.back().rise = self.runs.back().length + 1, rise
                continue
        if lane.axis >= 0:
            self.runs.push_back(LaneRun(i, 1, 0))
    return 0


cdef int fill_panel(Bins self) except -1 nogil:
    cdef Lane unused
    unused.ops[0] = unused.ops[1] = unused.axis = -1
    unused.low = unused.high = 0
    self.lanes.resize((self.lanes.size() + LANES - 1) // LANES * LANES, unused)
    return 0


cdef int add_axis(Bins self, size_t index, const CodeSource* source, Extent extent,
                  const vector[int32_t]& ops, const int32_t* group, int32_t* n_ranked) except -1 nogil:
    cdef Axis* axis = &self.axes[index]
    cdef const uint8_t* codes = source.codes + extent.column * source.n_rows * source.code_size
    cdef int32_t lowest, last_group = -1, n_bins, op
    cdef BinRange own, last
    cdef vector[Lane] lanes
    cdef size_t i
    if source.code_size == 1:
        lowest = sort_rows(self, index, codes, extent.n_bins)
    elif source.code_size == 2:
        lowest = sort_rows(self, index, <const uint16_t*>codes, extent.n_bins)
    else:
        lowest = sort_rows(self, index, <const uint32_t*>codes, extent.n_bins)
    n_bins = axis.n_bins
    for i in range(ops.size()):
        op = ops[i]
        if source.column[op] != extent.column:
            continue
        own = BinRange(max(source.low[op] - lowest, 0), min(source.high[op] + 1 - lowest, n_bins),
                       source.negate[op] != 0)
        if 0 < own.high - own.low < n_bins:  # No rule that is kept has one that covers all rows, or none.
            add_steps(axis, op, own, &last if group[op] == last_group else NULL)
            add_lane(&lanes, index, axis, op, own)
            last, last_group, self.rank[op] = own, group[op], n_ranked[0]
            n_ranked[0] += 1
    link_steps(axis, group)
    stable_sort(lanes.begin(), lanes.end(), begins_lower)
    if self.lanes.size() % LANES + (lanes.size() + LANES - 1) % LANES >= LANES:  # It would take a panel more.
        fill_panel(self)
    axis.first_panel = self.lanes.size() // LANES
    self.lanes.insert(self.lanes.end(), lanes.begin(), lanes.end())
    return 0


cdef class Bins:
    cdef int build(self, const CodeSource* source, const vector[int32_t]& ops, const int32_t* group
                   ) except -1 nogil:
        cdef vector[Extent] extents
        cdef int32_t n_ranked = 0
        cdef size_t index
        find_extents(source, ops, group, &extents)
        self.n_rows, self.n_bins, self.most_bins = source.n_rows, 0, 0
        self.axes.clear()
        self.lanes.clear()
        self.axes.resize(extents.size())
        self.bin_of.resize(self.n_rows * extents.size())
        refill(self.rank, ops[ops.size() - 1] + 1, -1)
        for index in range(extents.size()):
            add_axis(self, index, source, extents[index], ops, group, &n_ranked)
        fill_panel(self)
        find_runs(self)
        self.is_built = True
        return 0
