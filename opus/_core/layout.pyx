# distutils: language = c++
"""Gives each row its bit: positives first, and rows of nearly equal weight in the same words.

A weighted count is then a popcount times one weight per word. That weight is the largest among a word's
positives, or the smallest among its negatives, so a rule's value under the words' weights is never below
its true value, and a bound on the first is a bound on the second. The search runs on the words' weights;
only a rule that would be kept is measured row by row.
"""

from cython.operator cimport dereference
from libc.math cimport fabs, frexp, ilogb, ldexp
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._bitset cimport kernels
from opus._core.types cimport Counts, View, assign, refill, weigh, width


cdef extern from * nogil:
    """
    #include <algorithm>
    template <class V> static void rotated(V& out, const V& items, size_t n_first) {
        out.resize(items.size());
        if (items.size()) std::rotate_copy(items.begin(), items.begin() + n_first, items.end(), out.begin());
    }
    """
    void rotated[V](V& out, const V& items, size_t n_first) except +


# Rounds one column of weights and sorts them into bands.
cdef struct Scale:
    double quantum
    double typical[2]  # Of a negative, and of a positive.
    int shift


# Rows that share their words.
cdef struct Band:
    uint64_t key
    size_t index
    bint positive
    size_t n_rows
    double lightest, heaviest, size, largest


cdef struct Banding:
    Scale weights, sizes
    vector[Band] bands
    vector[int32_t] of_row   # The index of a row's band, or -1.
    vector[size_t] joined    # By a band's index: that of the band that it has become part of.
    vector[size_t] next_bit  # By that index.
    bint exact_weights, exact_sizes


cdef inline size_t words_for(size_t n_bits) noexcept nogil:
    return (n_bits + 63) // 64


cdef inline bint selected(const unsigned char* mask, size_t i) noexcept nogil:
    return mask == NULL or mask[i]


cdef inline bint is_positive(const RowArrays* rows, size_t i) noexcept nogil:
    return rows.positive[i] != 0 if rows.positive != NULL else rows.weights[i] > 0


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef Scale scale_of(const double* values, const RowArrays* rows, int band_bits) noexcept nogil:
    cdef Scale scale
    cdef double total[2]
    cdef uint64_t n[2]
    cdef uint64_t exponents[2]
    cdef int side, exponent
    cdef size_t i
    for side in range(2):
        total[side], n[side], exponents[side] = 0, 0, 0
    for i in range(rows.n):
        if values != NULL and selected(rows.active, i) and values[i] != 0:
            side = is_positive(rows, i)
            # The odd factor keeps round totals, such as 1, away from a power of two, where the exponent would
            # depend on the order of summation. It also leaves room for positives to be rounded up.
            total[side] += 1.37 * fabs(values[i])
            exponents[side] += bits_of(fabs(values[i])) >> 52
            n[side] += 1
    frexp(max(total[0] + total[1], 1e-250), &exponent)
    scale.quantum, scale.shift = ldexp(1, exponent - 52), 52 - band_bits
    for side in range(2):
        # Near the geometric mean, which an outlier does not move; but not so low that bands outnumber words.
        exponent = <int>(exponents[side] // n[side]) - 1022 if n[side] else 0
        scale.typical[side] = ldexp(1, max(exponent, ilogb(total[side] / n[side]) - 8) if n[side] else 0)
    return scale


cdef inline double rounded(const Scale* scale, double value) noexcept nogil:
    # A row that weighs anything keeps some weight, so that equal sums of nested covers mean equal covers.
    cdef double large = scale.quantum * (<uint64_t>1 << 52)  # Adding it rounds to its last bit, the quantum.
    return max(value + large - large, scale.quantum) if value > 0 else 0


cdef inline double size_of(const Scale* scale, const RowArrays* rows, size_t i) noexcept nogil:
    if rows.sizes == NULL:
        return 0
    # Slopes divide by the size.
    return max(rounded(scale, rows.sizes[i]), scale.quantum if rows.weights[i] != 0 else 0)


cdef inline uint64_t band_of(const Scale* scale, double value, bint positive) noexcept nogil:
    # A band's width is a fixed share of (value + typical), which the leading bits of that double measure.
    return (bits_of(value + scale.typical[positive]) >> scale.shift) + 1 if value > 0 else 0


cdef bint steepest_first(const Band& a, const Band& b) noexcept nogil:
    # Search.ceiling relies on positives falling in weight per size.
    if a.positive != b.positive:
        return a.positive
    if a.size > 0 and a.heaviest / a.size != b.heaviest / b.size:
        return a.heaviest / a.size > b.heaviest / b.size
    return a.key > b.key


cdef int band_bits(const RowArrays* rows) noexcept nogil:
    """Finer bands give tighter bounds, but each band pads half a word, unless it is joined."""
    cdef int bits = min(max(ilogb(rows.n + 1.0) - 8, 4), 10)
    cdef size_t i
    for i in range(rows.n):
        if rows.sizes != NULL and rows.sizes[i] != rows.sizes[0]:
            return max(bits // 2 + 1, 4)
    return bits + 1


cdef inline void enrol_row(Layout self, const RowArrays* rows, const Banding* banding, size_t i,
                           double weight, double size) noexcept nogil:
    """Adds a row's rounded weight and size to the totals, and what rounding changed to the errors."""
    cdef double given = rows.sizes[i] if rows.sizes != NULL else fabs(rows.weights[i])
    cdef double error = fabs(given - (size if rows.sizes != NULL else weight))
    cdef double pos = weight * is_positive(rows, i)
    self.total = Counts(self.total.pos + pos, self.total.neg + (weight - pos), self.total.size + size)
    self.error += (error > 0) * (banding.sizes.quantum if rows.sizes != NULL else banding.weights.quantum)
    if error > self.relative_error * given:
        self.relative_error = error / max(given, error)


cdef int sort_into_bands(Layout self, const RowArrays* rows, Banding* banding) except -1 nogil:
    cdef int bits = band_bits(rows)
    cdef unordered_map[uint64_t, size_t] index_of
    cdef unordered_map[uint64_t, size_t].iterator known
    cdef Band* band
    cdef size_t i
    cdef double weight, size
    cdef bint positive
    cdef uint64_t key
    banding.weights, banding.sizes = scale_of(rows.weights, rows, bits), scale_of(rows.sizes, rows, bits)
    banding.exact_weights = banding.exact_sizes = True
    refill(banding.of_row, rows.n, -1)
    for i in range(rows.n):
        weight, size = rounded(&banding.weights, fabs(rows.weights[i])), size_of(&banding.sizes, rows, i)
        if not selected(rows.active, i) or weight + size == 0:
            continue
        positive = is_positive(rows, i)
        enrol_row(self, rows, banding, i, weight, size)
        if not selected(rows.within, i):
            continue
        key = band_of(&banding.weights, weight, positive) << 31 | band_of(&banding.sizes, size, positive)
        known = index_of.find(2 * key + positive)
        if known == index_of.end():
            known = index_of.insert(pair[uint64_t, size_t](2 * key + positive, banding.bands.size())).first
            banding.bands.push_back(Band(key, banding.bands.size(), positive, 0, weight, weight, size, size))
        banding.of_row[i] = dereference(known).second
        band = &banding.bands[banding.of_row[i]]
        banding.exact_weights &= weight == band.heaviest
        banding.exact_sizes &= size == band.size
        band.n_rows += 1
        band.lightest, band.heaviest = min(band.lightest, weight), max(band.heaviest, weight)
        band.size, band.largest = min(band.size, size), max(band.largest, size)
    return 0


cdef inline bint may_join(const Band* a, const Band* b) noexcept nogil:
    # A row that weighs anything must keep some weight.
    return (a.positive == b.positive and a.size == b.largest and a.largest == b.size
            and 0 < b.lightest and b.heaviest < a.lightest)


cdef int plan_joins(Layout self, const Banding* banding, vector[size_t]* ends) except -1 nogil:
    """For each band, the last that joins it if it begins a run, for the least sum of words and slack."""
    cdef size_t n = banding.bands.size(), longest = 1 if banding.exact_weights else 32, first, last, n_rows
    cdef const Band* bands = banding.bands.const_data()
    cdef vector[double] least  # The cost of the bands from each on.
    cdef double n_words = 0, whole, cost
    for first in range(n):
        n_words += bands[first].n_rows / 64.0
    # What a slack of the whole weight costs, in words. Tall tables have no planes to lessen it.
    cdef double price = 5 * (n_words + 96) + n_words * n_words / 400
    refill(least, n + 1, 0)
    refill(ends[0], n, 0)
    for first in reversed(range(n)):
        whole, n_rows = max(self.total.pos if bands[first].positive else self.total.neg, self.quantum), 0
        for last in range(first, min(first + longest, n)):
            if last > first and not may_join(&bands[first], &bands[last]):
                break
            n_rows += bands[last].n_rows
            cost = words_for(n_rows) + least[last + 1]
            cost += price * n_rows * ((bands[first].heaviest - bands[last].lightest) / whole)
            if last == first or cost < least[first]:
                least[first], ends[0][first] = cost, last
    return 0


cdef int join_bands(Layout self, Banding* banding) except -1 nogil:
    """Sorts the bands and joins neighbours. Sparse ones are mostly padding: a third of 7,400 rows' words."""
    cdef Band* bands = banding.bands.data()
    cdef vector[size_t] ends
    cdef size_t n_kept = 0, first = 0, last
    sort(banding.bands.begin(), banding.bands.end(), steepest_first)
    plan_joins(self, banding, &ends)
    banding.joined.resize(ends.size())
    while first < ends.size():
        bands[n_kept] = bands[first]
        banding.joined[bands[first].index] = n_kept
        for last in range(first + 1, ends[first] + 1):
            banding.joined[bands[last].index] = n_kept
            bands[n_kept].n_rows += bands[last].n_rows
            bands[n_kept].lightest = bands[last].lightest
        n_kept, first = n_kept + 1, ends[first] + 1
    banding.bands.resize(n_kept)
    return 0


cdef int allot_words(Layout self, Banding* banding) except -1 nogil:
    cdef size_t pos_words = 0, neg_words = 0, first, last
    cdef Band band
    for band in banding.bands:
        pos_words += words_for(band.n_rows) * band.positive
        neg_words += words_for(band.n_rows) * (not band.positive)
    reserve(self, pos_words, neg_words)
    refill(self.word_weights, self.view.pos_words - pos_words, 0)
    assign(self.other_weights, self.word_weights)
    assign(self.word_sizes, self.word_weights)
    assign(self.other_sizes, self.word_weights)
    self.has_unit_sizes = True
    for band in banding.bands:
        first = self.word_weights.size()
        banding.next_bit.push_back(64 * first)
        occupy(self, first, band.n_rows)
        last = first + words_for(band.n_rows)
        self.word_weights.resize(last, band.heaviest if band.positive else band.lightest)
        self.other_weights.resize(last, band.lightest if band.positive else band.heaviest)
        self.word_sizes.resize(last, band.size)
        self.other_sizes.resize(last, band.largest)
        self.has_unit_sizes &= band.size == 1
    return 0


cdef int place_rows(Layout self, const RowArrays* rows, Banding* banding) except -1 nogil:
    cdef size_t i, band, at
    self.bit_weights.resize(0 if banding.exact_weights else self.order.size())
    self.bit_sizes.resize(0 if banding.exact_sizes else self.order.size())
    for i in range(rows.n):
        if banding.of_row[i] < 0:
            continue
        band = banding.joined[banding.of_row[i]]
        at = banding.next_bit[band]
        banding.next_bit[band] += 1
        self.order[at] = i
        if not banding.exact_weights:
            self.bit_weights[at] = rounded(&banding.weights, fabs(rows.weights[i]))
            if rows.sizes == NULL:
                self.slack += max(self.bit_weights[at] - self.word_weights[at // 64], 0.0)
        if not banding.exact_sizes:
            self.bit_sizes[at] = size_of(&banding.sizes, rows, i)
            self.slack += self.bit_sizes[at] - self.word_sizes[at // 64]
    return 0


cdef int reserve(Layout self, size_t pos_words, size_t neg_words) except -1 nogil:
    # An empty word keeps every pointer valid when there are no rows.
    self.view.pos_words, self.view.neg_words = max(pos_words, <size_t>1), neg_words
    refill(self.order, 64 * width(&self.view), -1)
    refill(self.occupied, width(&self.view), 0)
    return 0


cdef void occupy(Layout self, size_t first_word, size_t n_bits) noexcept nogil:
    cdef size_t w
    for w in range(n_bits // 64):
        self.occupied[first_word + w] = ~<uint64_t>0
    if n_bits % 64:
        self.occupied[first_word + n_bits // 64] = (<uint64_t>1 << n_bits % 64) - 1


cdef int arrange_unweighted(Layout self, const RowArrays* rows) except -1 nogil:
    cdef size_t n_active = 0, n_active_pos = 0, n_placed = 0, n_pos = 0, i, next_pos = 0, next_neg
    cdef bint active, placed, positive
    for i in range(rows.n):
        active, positive = selected(rows.active, i), rows.positive[i] != 0
        placed = active & selected(rows.within, i)
        n_active += active
        n_active_pos += active & positive
        n_placed += placed
        n_pos += placed & positive
    self.total = Counts(n_active_pos, n_active - n_active_pos, 0)
    reserve(self, words_for(n_pos), words_for(n_placed - n_pos))
    occupy(self, 0, n_pos)
    occupy(self, self.view.pos_words, n_placed - n_pos)
    next_neg = 64 * self.view.pos_words
    for i in range(rows.n):
        if selected(rows.active, i) and selected(rows.within, i):
            positive = rows.positive[i] != 0
            self.order[next_neg + positive * (next_pos - next_neg)] = i
            next_pos += positive
            next_neg += not positive
    return 0


cdef int arrange_weighted(Layout self, const RowArrays* rows) except -1 nogil:
    cdef Banding banding
    sort_into_bands(self, rows, &banding)
    self.quantum = banding.weights.quantum
    join_bands(self, &banding)
    allot_words(self, &banding)
    self.view.weights = self.word_weights.data()
    self.view.sizes = self.word_sizes.data() if rows.sizes != NULL else NULL
    return place_rows(self, rows, &banding)


cdef double total_of(Layout self, const uint64_t* cover, size_t first, size_t n_words, bint sizes
                     ) noexcept nogil:
    """The true weight, or size, of the rows in some of a cover's words."""
    cdef const vector[double]* per_bit = &self.bit_sizes if sizes else &self.bit_weights
    cdef const double* per_word = self.view.sizes if sizes else self.view.weights
    if per_bit.empty():
        return weigh(cover, per_word, first, n_words)
    return kernels().sum_bits(cover + first, per_bit.const_data() + 64 * first, n_words, NULL)


cdef Counts measure_unsorted(Layout self, const uint64_t* cover) noexcept nogil:
    cdef double whole = 0, size = 0
    cdef double net = kernels().sum_bits(cover, self.bit_weights.data(), width(&self.view), &whole)
    if self.view.sizes != NULL:
        size = kernels().sum_bits(cover, self.bit_sizes.data(), width(&self.view), NULL)
    if self.view.pos_words == 0:  # The mirror.
        net = -net
    return Counts(0.5 * (whole + net), 0.5 * (whole - net), size)


cdef class Layout:
    cdef int leave_unsorted(self, const RowArrays* rows) except -1 nogil:
        cdef Banding banding
        cdef size_t n_words = words_for(rows.n), i
        cdef double weight, size
        self.total, self.is_unsorted = Counts(0, 0, 0), True
        self.slack = self.error = self.relative_error = 0
        banding.weights, banding.sizes = scale_of(rows.weights, rows, 0), scale_of(rows.sizes, rows, 0)
        reserve(self, n_words, 0)
        refill(self.word_weights, n_words, 0)
        assign(self.other_weights, self.word_weights)
        assign(self.word_sizes, self.word_weights)
        assign(self.other_sizes, self.word_weights)
        self.bit_weights.resize(64 * n_words)
        self.bit_sizes.resize(64 * n_words * (rows.sizes != NULL))
        for i in range(rows.n):
            weight, size = rounded(&banding.weights, fabs(rows.weights[i])), size_of(&banding.sizes, rows, i)
            if selected(rows.active, i) and weight + size > 0:
                enrol_row(self, rows, &banding, i, weight, size)
                self.order[i], self.bit_weights[i] = i, weight * (2 * is_positive(rows, i) - 1)
                self.occupied[i // 64] |= <uint64_t>selected(rows.within, i) << i % 64
                if rows.sizes != NULL:
                    self.bit_sizes[i] = size
        self.view.weights = self.word_weights.data()
        self.view.sizes = self.word_sizes.data() if rows.sizes != NULL else NULL
        return 0

    cdef int arrange(self, const RowArrays* rows) except -1 nogil:
        self.is_unsorted = False
        self.total = Counts(0, 0, 0)
        self.slack = self.error = self.relative_error = 0
        self.view.weights = self.view.sizes = NULL
        self.bit_weights.clear()
        self.bit_sizes.clear()
        if rows.weights == NULL:
            return arrange_unweighted(self, rows)
        return arrange_weighted(self, rows)

    cdef int mirror(self, Layout other) except -1 nogil:
        cdef size_t n_first = other.view.pos_words
        rotated(self.order, other.order, 64 * n_first)
        rotated(self.occupied, other.occupied, n_first)
        rotated(self.word_weights, other.other_weights, n_first)
        rotated(self.other_weights, other.word_weights, n_first)
        rotated(self.word_sizes, other.word_sizes, n_first)
        rotated(self.other_sizes, other.other_sizes, n_first)
        rotated(self.bit_weights, other.bit_weights, 64 * n_first)
        rotated(self.bit_sizes, other.bit_sizes, 64 * n_first)
        self.view = View(NULL, other.view.neg_words, n_first, self.word_weights.data(),
                         self.word_sizes.data(), NULL, NULL)
        self.total = Counts(other.total.neg, other.total.pos, other.total.size)
        self.slack, self.has_unit_sizes = other.slack, other.has_unit_sizes
        self.quantum, self.is_unsorted = other.quantum, other.is_unsorted
        return 0

    cdef bint is_exact(self) noexcept nogil:
        return self.bit_weights.empty() and self.bit_sizes.empty()

    cdef Counts measure(self, const uint64_t* cover, const uint64_t* tight=NULL) noexcept nogil:
        if self.is_unsorted:
            return measure_unsorted(self, cover)
        tight = cover if tight == NULL else tight
        return Counts(
            total_of(self, cover, 0, self.view.pos_words, False),
            total_of(self, tight, self.view.pos_words, self.view.neg_words, False),
            total_of(self, tight, 0, width(&self.view), True) if self.view.sizes != NULL else 0,
        )

    cdef double support(self, const uint64_t* cover) noexcept nogil:
        return total_of(self, cover, 0, width(&self.view), self.view.sizes != NULL)
