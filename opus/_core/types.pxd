# The records that the engine's modules share.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from opus._bitset cimport Batch, Fine, kernels


# Cython guards none of `a = b`, `a.assign(n, x)` and `a[key]` on containers, so std::bad_alloc would abort.
cdef extern from * nogil:
    """
    #define OPUS_ASSIGN(to, from) ((to) = (from))
    #define OPUS_REFILL(to, n, item) ((to).clear(), (to).resize(n, item))
    """
    void assign "OPUS_ASSIGN"(...) except +
    void refill "OPUS_REFILL"(...) except +


# What a cover holds: row counts, or sums of weights. Weights are multiples of one power of two, so every
# sum is exact, whatever the order of the rows.
cdef struct Counts:
    double pos
    double neg
    double size  # Only where pos and neg hold the masses of a numeric target; otherwise 0.


# One row of bits per operator: pos_words of positives, then neg_words of negatives.
cdef struct View:
    const uint64_t* matrix
    size_t pos_words
    size_t neg_words
    const double* weights  # What a bit of each word adds to pos or neg; NULL for 1.
    const double* sizes    # What it adds to size; NULL where there is none.
    const double* steps    # With the planes, finer weights as in kernels.h; or NULL.
    const uint64_t* planes


# A table's codes and its operators' ranges of them.
cdef struct CodeSource:
    const uint8_t* codes
    size_t n_rows, code_size
    const int32_t* column
    const int32_t* low
    const int32_t* high
    const uint8_t* negate


# An operator that is active at a node, and the state that it leads to.
cdef struct Child:
    int32_t op
    int32_t slot  # The operator's row in the node's view.
    Counts counts
    double parent_value  # The best known value of a generalisation, which a productive rule must beat.


cdef struct Node:
    View view
    vector[uint64_t] cover
    Counts counts
    double parent_value
    Counts least    # No state below has less neg or size.
    double ceiling  # With sizes: no subset of the cover has a higher value.
    vector[Child] children
    vector[uint64_t] unavoidable  # What the children so far all cover.
    # What the view points to after compaction, and that step's scratch space.
    vector[uint64_t] matrix, compact_cover
    vector[double] weights
    vector[int32_t] slots


# The rank that a rule must beat to be kept. Rules rank by value, then positives, then brevity.
cdef struct Incumbent:
    double value
    double pos
    size_t length


cdef enum Keep:
    PRODUCTIVE, DISTINCT, ALL


# Webb's rules, then the weaker form of negative-cover-neutral pruning that stays sound
# for distinct covers and numeric targets: an operator that excludes no row at all.
cdef enum PruningRule:
    OPTIMISTIC, NEGATIVE_NEUTRAL, RELATIVE_COVER, REQUIRED, POSITIVE_NEUTRAL, COVER_NEUTRAL


cdef enum Stop:
    RUNNING, TIME_LIMIT, MAX_STATES, MEMORY_LIMIT, INTERRUPTED, PAUSED


cdef enum:
    # Up to this length limit the search bounds a state by the conditions it has left, and proves that no
    # tied rule is shorter. Beyond it that bound is useless, and that proof a set cover problem.
    SHORT_RULE = 8
    # The deepest recursion, which fits a thread stack of 512 KiB.
    MAX_DEPTH = 500


cdef struct SearchSettings:
    size_t max_length
    size_t top_k
    Keep keep
    bint ties
    double min_support  # As the user gave it; see Collector.min_support.
    double min_pos
    double min_value  # A rule must beat this as well as the empty cover.
    double max_overlap
    unsigned pruning  # One bit per PruningRule.
    int64_t memory_limit


cdef inline size_t width(const View* view) noexcept nogil:
    return view.pos_words + view.neg_words


cdef inline const uint64_t* row(const View* view, int32_t slot) noexcept nogil:
    return view.matrix + <size_t>slot * width(view)


cdef inline void narrow(Node* node, int32_t slot) noexcept nogil:
    kernels().intersect(node.cover.data(), node.cover.data(), row(&node.view, slot), node.cover.size())


cdef inline uint64_t fingerprint(const uint64_t* words, size_t n_words) noexcept nogil:
    cdef uint64_t total = 0, mixed
    cdef size_t w
    for w in range(n_words):
        mixed = (words[w] + w) * <uint64_t>0x9e3779b97f4a7c15ULL
        total += mixed ^ mixed >> 29
    return total


cdef inline bint clears(const Incumbent* incumbent, double value, double pos, size_t length) noexcept nogil:
    if value != incumbent.value:
        return value > incumbent.value
    return pos > incumbent.pos or (pos == incumbent.pos and length < incumbent.length)


cdef inline bint same_counts(const Counts* a, const Counts* b) noexcept nogil:
    return a.pos == b.pos and a.neg == b.neg and a.size == b.size


cdef inline size_t band_end(const View* view, size_t first, size_t limit) noexcept nogil:
    """The end of the run of words that weigh what the word `first` does."""
    cdef size_t last = first + 1
    if view.weights == NULL:
        return limit
    while last < limit and view.weights[last] == view.weights[first] and (
            view.sizes == NULL or view.sizes[last] == view.sizes[first]):
        last += 1
    return last


cdef inline double weigh(const uint64_t* cover, const double* weights, size_t first, size_t n_words
                         ) noexcept nogil:
    """The bits set in some of a cover's words, each counting its word's weight, or 1 without weights."""
    cdef int32_t itself = 0
    cdef Batch batch = Batch(cover + first, 0, &itself, 1, n_words)
    cdef double total = 0
    if weights == NULL:
        return kernels().count(cover + first, cover + first, n_words)
    kernels().weigh_many(cover + first, &batch, weights + first, &total)
    return total


cdef inline void weigh_batch(const View* view, const uint64_t* cover, const Batch* batch, size_t first,
                             double* out) noexcept nogil:
    """The pos or neg of a cover with each of a batch of rows, which begin at the word `first`."""
    cdef Fine fine
    if view.weights == NULL:
        kernels().count_many(cover + first, batch, out)
    elif view.steps == NULL:
        kernels().weigh_many(cover + first, batch, view.weights + first, out)
    else:
        fine = Fine(view.weights + first, view.steps + first, view.planes + first, width(view))
        kernels().weigh_finely(cover + first, batch, &fine, out)


cdef inline double weigh_part(const View* view, const uint64_t* cover, size_t first, size_t n_words
                              ) noexcept nogil:
    cdef int32_t itself = 0
    cdef Batch batch = Batch(cover + first, 0, &itself, 1, n_words)
    cdef double total = 0
    weigh_batch(view, cover, &batch, first, &total)
    return total
