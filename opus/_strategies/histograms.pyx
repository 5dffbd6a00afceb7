# distutils: language = c++
"""Rules of up to four conditions, counted by pairs and triples of columns instead of by conditions.

A rule's last condition is a lane of a panel, and the one before it lies on the inner axis. Adding each row to
the cell of its bin there gives a slice, from which a walk along the axis has every such pair at a few vector
operations each. A condition before those is a sum of slices, one for each bin of its own axis. A fourth takes
rows out of all those slices, a bin at a time. A walk ends where too little potential is left.

The work is rows times sets of columns, whatever the weights. A task is one inner axis, with one
panel or with all.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uintptr_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from opus._bitset cimport ALONE, FROM_LAST, HEAD, LANES, WalkStep, kernels
from opus._core.bins cimport Axis, Lane
from opus._core.budget cimport spend
from opus._core.types cimport Stop, refill
from opus._search cimport Search, must_stop
from opus._strategies.costs cimport ADD, BIN, CELL, LINE, PAIR, state_time
from opus._strategies.pairs cimport Pairs
from opus._strategies.screening cimport Screening

cdef size_t ROWS_PER_CHECK = 16384
cdef double ROWS_PER_CELL = 12  # With fewer, writing out plain histograms costs more than it saves.

# The first slices in storage: zeros, all rows, and those of the first and the second condition in hand.
cdef enum:
    ZEROS, TOTAL, FIRST, SECOND, N_FIXED


cdef inline int32_t* slice_at(Histograms self, size_t index) noexcept nogil:
    return <int32_t*>((<uintptr_t>self.storage.data() + 63) // 64 * 64) + index * self.slice_size


cdef inline int32_t* total_cell(Histograms self, int32_t* cells) noexcept nogil:
    return cells + self.slice_size - self.slice_size // self.n_cells


cdef inline bint charge(Histograms self, double nanoseconds) noexcept nogil:
    """As the states that bitsets would count in that time. Returns whether to go on."""
    self.unpaid += nanoseconds
    if self.unpaid > 20000:
        self.search.budget.allow(<size_t>(self.unpaid / state_time(self.search.whole)) + 1)
        spend(self.search.budget, <size_t>(4 * self.unpaid))
        self.unpaid = 0
    return self.search.budget.stop == Stop.RUNNING


cdef inline void subtract(Histograms self, int32_t* out, const int32_t* whole, const int32_t* part
                          ) noexcept nogil:
    kernels().subtract_slice(out, whole, part, self.n_cells - 1, self.screening.sized)
    self.unpaid += CELL * self.n_cells


cdef inline void add_bin(Histograms self, const Axis* axis, size_t bin, const uint32_t* cell_of,
                         int32_t* cells, int sign) noexcept nogil:
    cdef size_t n = axis.starts[bin + 1] - axis.starts[bin]
    kernels().add_rows(self.screening.terms.data(), axis.rows.const_data() + axis.starts[bin], n, cell_of,
                       cells, sign, self.screening.sized)
    charge(self, ADD * n)


cdef int reserve(Histograms self, size_t inner, size_t n_slices) except -1 nogil:
    self.inner, self.n_cells = inner, self.bins.axes[inner].n_bins + 1
    self.slice_size = self.n_cells * (HEAD + LANES * (1 + self.screening.sized))
    self.storage.resize(max(self.storage.size(), (N_FIXED + n_slices) * self.slice_size + 16))
    memset(slice_at(self, ZEROS), 0, 4 * self.slice_size)
    return 0


cdef inline int screen_slice(Histograms self, const int32_t* cells, size_t first) except -1 nogil:
    cdef const Axis* axis = &self.bins.axes[self.inner]
    cdef int64_t n_lines = 0
    if kernels().screen_slice(cells, axis.n_bins, axis.steps.const_data(), first, axis.steps.size(),
                              &self.screening.screen, &n_lines, self.screening.sized):
        self.screening.offer_slice(cells, axis, first, self.panel)
    charge(self, LINE * n_lines)
    return 0


cdef int walk(Histograms self, size_t index, int32_t* slices, int32_t* total, size_t first,
              Py_ssize_t second) except -1 nogil:
    """Takes each operator of an axis from the step `first` on, and below it those of the axis `second`."""
    cdef const Axis* axis = &self.bins.axes[index]
    cdef int32_t* held = slice_at(self, SECOND if second < 0 else FIRST)
    cdef const int32_t* potential = total_cell(self, held) + 2
    cdef size_t below = self.inner if second < 0 else second, at = first, start
    cdef const WalkStep* step
    cdef const int32_t* part
    while at < axis.steps.size() and self.search.budget.stop == Stop.RUNNING:
        step = &axis.steps[at]
        start = axis.after[at] if index == below else 0
        if start == self.bins.axes[below].steps.size():
            break
        part = slices + step.bin * self.slice_size
        if step.start == ALONE:
            subtract(self, held, part, slice_at(self, ZEROS))
        else:
            subtract(self, held, held if step.start == FROM_LAST else total, part)
        if potential[0] < self.screening.screen.least_potential:
            at = step.skip
            continue
        if second >= 0:
            follow(self, axis, step, second)
        if step.op >= 0:
            self.screening.path.push_back(step.op)
            if second < 0:
                screen_slice(self, held, start)
            else:
                walk(self, second, slice_at(self, self.offsets.back()), held, start, -1)
            self.screening.path.pop_back()
        at += 1
    return 0


cdef void follow(Histograms self, const Axis* axis, const WalkStep* step, size_t second) noexcept nogil:
    """Brings the last slices in storage to the rows of this step, by the bins of the axis `second`."""
    cdef int32_t* slices = slice_at(self, self.offsets.back())
    cdef size_t n_bins = self.bins.axes[second].n_bins
    if step.start == ALONE:
        memset(slices, 0, 4 * n_bins * self.slice_size)
    elif step.start != FROM_LAST:
        memcpy(slices, slice_at(self, self.offsets[second]), 4 * n_bins * self.slice_size)
    self.unpaid += 2 * CELL * n_bins * self.n_cells * (step.start != FROM_LAST)
    add_bin(self, axis, step.bin, self.cell_of.data(), slices, 1 if step.start == ALONE else -1)


cdef void fill_slices(Histograms self, size_t index) noexcept nogil:
    """A slice for each bin of an axis. The first axis gives their total, and so spares the others a bin."""
    cdef const Axis* axis = &self.bins.axes[index]
    cdef int32_t* slices = slice_at(self, self.offsets[index])
    cdef int32_t* rest = slices + axis.largest * self.slice_size if index else slice_at(self, TOTAL)
    cdef size_t bin
    memset(slices, 0, 4 * axis.n_bins * self.slice_size)
    memcpy(rest, slice_at(self, TOTAL if index else ZEROS), 4 * self.slice_size)
    for bin in range(axis.n_bins):
        if index == 0 or bin != axis.largest:
            add_bin(self, axis, bin, self.inner_cell.data(), slices + bin * self.slice_size, 1)
            subtract(self, rest, rest, slices + bin * self.slice_size)
    if index == 0:
        subtract(self, rest, slice_at(self, ZEROS), rest)


cdef int mark_rows(Histograms self) except -1 nogil:
    """Gives each row its mask in the panel, and its cell in a slice."""
    cdef const Lane* lanes = &self.bins.lanes[self.panel * LANES]
    cdef size_t n_axes = self.bins.axes.size(), first = self.bins.axes[self.inner].first, row
    cdef int32_t low = lanes[0].axis, high = low, lane, i
    cdef const uint16_t* bins
    cdef uint32_t mask
    refill(self.masks, self.bins.n_bins, 0)
    for lane in range(<int32_t>LANES):
        high = max(high, lanes[lane].axis)
        for i in range(lanes[lane].low, lanes[lane].high):
            self.masks[i] |= <uint32_t>1 << lane
    self.inner_cell.resize(self.bins.n_rows)
    for row in range(self.bins.n_rows):
        bins, mask = &self.bins.bin_of[row * n_axes], 0
        for i in range(low, high + 1):
            mask |= self.masks[bins[i]]
        self.screening.terms[row].mask, self.inner_cell[row] = mask, bins[self.inner] - first
    return 0


cdef int search_panel(Histograms self, size_t inner, size_t panel, size_t length) except -1 nogil:
    """Three or four conditions, by adding rows to the cells of one panel."""
    cdef size_t n_axes = self.bins.axes.size(), n_slices = 0, first, second, row, lowest
    self.offsets.clear()
    for first in range(inner + 1):
        self.offsets.push_back(N_FIXED + n_slices)
        n_slices += self.bins.axes[first].n_bins * (length > 3)  # With three, they take turns in one place.
    self.offsets.push_back(N_FIXED + n_slices)
    reserve(self, inner, n_slices + self.bins.most_bins)
    self.panel = panel
    mark_rows(self)
    self.cell_of.resize(self.bins.n_rows)
    for second in range(inner + 1):
        if self.search.budget.stop != Stop.RUNNING:
            break
        fill_slices(self, second)
        if length == 3:
            walk(self, second, slice_at(self, self.offsets[second]), slice_at(self, TOTAL), 0, -1)
            continue
        lowest = self.bins.axes[second].first
        for row in range(self.bins.n_rows):
            self.cell_of[row] = (
                (self.bins.bin_of[row * n_axes + second] - lowest) * self.n_cells + self.inner_cell[row])
        for first in range(second + 1):
            walk(self, first, slice_at(self, self.offsets[first]), slice_at(self, TOTAL), 0, second)
    return 0


cdef inline int32_t* panel_slice(Histograms self, size_t panel, size_t index) noexcept nogil:
    """Each panel has a slice of all rows, and then one for each bin of an axis."""
    panel -= self.bins.axes[self.inner].first_panel
    return slice_at(self, N_FIXED + panel * self.offsets[0] + index)


cdef int count_slices(Histograms self, const int32_t* rows, size_t n_rows, size_t index) except -1 nogil:
    """That slice of each panel, for these rows or for all."""
    cdef size_t first_panel = self.bins.axes[self.inner].first_panel, done = 0, n
    self.pairs.clear(self.bins, self.inner, self.screening.length > 2)
    while done < n_rows and self.search.budget.stop == Stop.RUNNING:
        n = min(n_rows - done, ROWS_PER_CHECK)
        self.pairs.add(self.screening.terms.data(), rows, done, done + n)
        done += n
        charge(self, PAIR * n * (self.bins.axes.size() - self.inner + 3))
    self.pairs.write(panel_slice(self, first_panel, index), self.offsets[0] * self.slice_size,
                     self.screening.sized)
    charge(self, BIN * self.pairs.sums.size())
    return 0


cdef int search_all_panels(Histograms self, size_t inner, size_t length) except -1 nogil:
    """Two or three conditions, from pairs of columns. With the first pairs come all the single conditions."""
    cdef size_t first_panel = self.bins.axes[inner].first_panel, n_panels = self.bins.lanes.size() // LANES
    cdef size_t index, bin
    cdef const Axis* axis
    cdef int32_t* total
    cdef int32_t* rest
    refill(self.offsets, 1, 1 + self.bins.most_bins * (length - 2))
    reserve(self, inner, (n_panels - first_panel) * self.offsets[0])
    memset(slice_at(self, N_FIXED), 0, 4 * (n_panels - first_panel) * self.offsets[0] * self.slice_size)
    count_slices(self, NULL, self.bins.n_rows, 0)
    for self.panel in range(first_panel, n_panels):
        total = panel_slice(self, self.panel, 0)
        subtract(self, total, total, slice_at(self, ZEROS))
        if length == 2 and self.search.budget.stop == Stop.RUNNING:
            if <size_t>self.bins.lanes[0].axis == inner:
                self.screening.aim(1)
                self.screening.offer_cell(total_cell(self, total), self.panel)
                self.screening.aim(2)
            screen_slice(self, total, 0)
    for index in range((inner + 1) * (length - 2)):
        axis = &self.bins.axes[index]
        for bin in range(axis.n_bins):
            if bin != axis.largest and self.search.budget.stop == Stop.RUNNING:
                count_slices(self, axis.rows.const_data() + axis.starts[bin],
                             axis.starts[bin + 1] - axis.starts[bin], 1 + bin)
        for self.panel in range(first_panel, n_panels):
            if self.search.budget.stop != Stop.RUNNING:
                return 0
            total, rest = panel_slice(self, self.panel, 0), panel_slice(self, self.panel, 1 + axis.largest)
            memcpy(rest, total, 4 * self.slice_size)
            for bin in range(axis.n_bins):
                if bin != axis.largest:
                    subtract(self, rest, rest, panel_slice(self, self.panel, 1 + bin))
            walk(self, index, total + self.slice_size, total, 0, -1)
    return 0


cdef class Histograms:
    def __cinit__(self, Search search):
        self.search, self.bins, self.screening = search, search.whole.bins, Screening(search)
        self.pairs = Pairs()

    cdef int round_rows(self) except -1 nogil:
        if not self.is_rounded:
            self.is_rounded, self.is_usable = True, self.screening.round_rows()
        return self.is_usable

    cdef int prepare(self) except -1 nogil:
        cdef vector[int32_t] ops
        if self.round_rows() and not self.bins.is_built:
            self.search.whole.active_ops(&ops)
            with gil:  # The threads of a worker share the bins.
                if not self.bins.is_built:
                    self.bins.build(&self.search.whole.source, ops, self.search.whole.group.data())
        return self.is_usable

    cdef int run(self, size_t length, size_t first, size_t last, double bound) except -1 nogil:
        cdef size_t n_panels = self.bins.lanes.size() // LANES, task = 0, inner, panel
        cdef double n_cells = (<double>self.bins.n_bins / self.bins.axes.size())**2
        cdef bint by_panel = length > 3 or (length == 3 and self.bins.n_rows < ROWS_PER_CELL * n_cells)
        self.screening.path.clear()
        self.unpaid = 0
        for inner in range(self.bins.axes.size()):
            for panel in range(self.bins.axes[inner].first_panel, n_panels):
                if self.bins.axes[inner].steps.empty() or (not by_panel and panel + 1 < n_panels):
                    continue
                task += 1
                if not first < task <= last:
                    continue
                if must_stop(self.search, 0):
                    put_off(self, task - 1, bound)
                    continue
                self.screening.aim(length)
                if by_panel:
                    search_panel(self, inner, panel, length)
                else:
                    search_all_panels(self, inner, length)
                if self.search.budget.stop != Stop.RUNNING:
                    self.search.open_bound = max(self.search.open_bound, bound)
        return 0


cdef int put_off(Histograms self, size_t task, double bound) except -1 nogil:
    if self.search.budget.stop != Stop.PAUSED:
        self.search.open_bound = max(self.search.open_bound, bound)
        return 0
    if self.search.leftovers.empty():
        self.search.leftovers.resize(1)
        self.search.leftovers.back().side = BY_HISTOGRAMS
    self.search.leftovers.back().indices.push_back(task)
    self.search.leftovers.back().bounds.push_back(bound)
    return 0
