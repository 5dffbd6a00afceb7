# distutils: language = c++
"""The histograms of one column with itself and with each later one.

A row's sum and size share one integer, so it costs one addition a column: a tenth of one to a panel's cell.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy

from opus._bitset cimport HEAD, LANES, RowTerms, prefetch
from opus._core.bins cimport Axis, Bins, Lane, LaneRun
from opus._core.types cimport refill

cdef size_t AXES_PER_PASS = 32  # Their histograms stay in the second-level cache.
cdef size_t AHEAD = 8  # Listed rows are far apart, so each is asked for this early.


cdef class Pairs:
    cdef int clear(self, Bins bins, size_t inner, bint has_potential) except -1 nogil:
        self.bins, self.inner, self.first_bin = <void*>bins, inner, bins.axes[inner].first
        self.width, self.has_potential = 2 + bins.n_bins - self.first_bin, has_potential
        refill(self.sums, bins.axes[inner].n_bins * self.width, 0)
        return 0

    cdef void add(self, const RowTerms* terms, const int32_t* rows, size_t first, size_t last) noexcept nogil:
        cdef size_t n_axes = (<Bins>self.bins).axes.size(), inner = self.inner, width = self.width
        cdef size_t first_bin = self.first_bin, low = min(inner + 1, n_axes - 1), high, row, i, axis
        cdef const uint16_t* bin_of = (<Bins>self.bins).bin_of.data()
        cdef const uint16_t* own
        cdef uint64_t* sums = self.sums.data()
        cdef uint64_t* line
        cdef uint64_t both
        cdef uint16_t four[4]
        cdef bint with_potential = self.has_potential
        while low < n_axes:
            high = min(low + AXES_PER_PASS, n_axes)
            for i in range(first, last):
                row = i
                if rows != NULL:
                    row = rows[min(i + AHEAD, last - 1)]
                    prefetch(terms + row)
                    prefetch(bin_of + row * n_axes + inner)
                    prefetch(bin_of + row * n_axes + high - 1)
                    row = rows[i]
                own, both = bin_of + row * n_axes, (<uint64_t><int64_t>terms[row].sum << 32) + terms[row].size
                line = sums + (own[inner] - first_bin) * width
                if with_potential:
                    line[0] += terms[row].potential
                line, axis = line + 2, low
                while axis + 4 <= high:
                    memcpy(four, own + axis, sizeof(four))
                    line[four[0] - first_bin] += both
                    line[four[1] - first_bin] += both
                    line[four[2] - first_bin] += both
                    line[four[3] - first_bin] += both
                    axis += 4
                while axis < high:
                    line[own[axis] - first_bin] += both
                    axis += 1
            low, with_potential = high, False

    cdef void write(self, int32_t* slices, size_t stride, bint sized) noexcept nogil:
        cdef const Axis* axes = (<Bins>self.bins).axes.data()
        cdef const Axis* axis = axes + self.inner
        cdef const Axis* following = axes + min(self.inner + 1, (<Bins>self.bins).axes.size() - 1)
        cdef size_t n_panels = (<Bins>self.bins).lanes.size() // LANES - axis.first_panel, bin, i
        cdef const Lane* lanes = (<Bins>self.bins).lanes.data()
        cdef const LaneRun* runs = (<Bins>self.bins).runs.data()
        cdef size_t n_runs = (<Bins>self.bins).runs.size(), first_run = 0
        cdef uint64_t* below  # Becomes the sum of the bins before each.
        cdef uint64_t both, all_rows
        cdef int32_t* cell
        cdef LaneRun run
        while first_run < n_runs and <size_t>lanes[runs[first_run].first].axis < self.inner:
            first_run += 1
        for bin in range(axis.n_bins):
            below, all_rows, both = self.sums.data() + bin * self.width + 1, 0, 0
            for i in range(following.n_bins):
                all_rows += below[1 + following.first - axis.first + i]
            below[1 + bin] = all_rows  # The axis with itself.
            for i in range(1, self.width - 1):
                both += below[i]
                below[i] = both
            cell = slices + bin * (HEAD + LANES * (1 + sized))
            for i in range(n_panels):
                cell[i * stride], cell[i * stride + 1] = <int32_t>(all_rows >> 32), <int32_t>all_rows
                cell[i * stride + 2] = self.sums[bin * self.width]
            for i in range(first_run, n_runs):
                run = runs[i]
                write_run(cell + (run.first // LANES - axis.first_panel) * stride + HEAD + run.first % LANES,
                          below + lanes[run.first].low - axis.first,
                          below + lanes[run.first].high - axis.first, run, sized)


cdef inline void write_run(int32_t* out, const uint64_t* low, const uint64_t* high, LaneRun run, bint sized
                           ) noexcept nogil:
    cdef uint64_t both, top = high[0]
    cdef int32_t i
    if run.rise:
        for i in range(run.length):
            both = high[i] - low[i]
            out[i] = <int32_t>(both >> 32)
            if sized:
                out[LANES + i] = <int32_t>both
        return
    for i in range(run.length):
        out[i] = <int32_t>((top - low[i]) >> 32)
    for i in range(run.length * sized):
        out[LANES + i] = <int32_t>(top - low[i])
