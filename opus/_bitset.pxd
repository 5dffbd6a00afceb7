from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

# kernels.h documents each entry.
cdef extern from "kernels.h" nogil:
    ctypedef struct Batch "opus_batch":
        const uint64_t* matrix
        size_t stride
        const int32_t* rows
        size_t n_rows
        size_t n_words

    enum:
        PLANES "OPUS_PLANES"

    ctypedef struct Fine "opus_fine":
        const double* weights
        const double* steps
        const uint64_t* planes
        size_t stride

    enum:
        LANES "OPUS_LANES"
        HEAD "OPUS_HEAD"
        FROM_TOTAL "OPUS_FROM_TOTAL"
        FROM_LAST "OPUS_FROM_LAST"
        ALONE "OPUS_ALONE"

    ctypedef struct RowTerms "opus_terms":
        int32_t sum, size, potential
        uint32_t mask

    ctypedef struct WalkStep "opus_step":
        int32_t start, bin, op, skip

    ctypedef struct Screen "opus_screen":
        int32_t least, least_potential, sign_mask
        float per_size, slack, slope, offset

    int32_t verdict "opus_verdict"(const Screen* screen, int32_t sum, int32_t size, bint sized) noexcept

    ctypedef struct Kernels "opus_kernels":
        const char* name
        int64_t (*count)(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
        void (*count_many)(const uint64_t* cover, const Batch* batch, double* out) noexcept nogil
        void (*weigh_many)(
            const uint64_t* cover, const Batch* batch, const double* weights, double* out) noexcept nogil
        void (*weigh_finely)(
            const uint64_t* cover, const Batch* batch, const Fine* fine, double* out) noexcept nogil
        void (*compress_many)(
            const uint64_t* mask, const Batch* batch, uint64_t* out, size_t out_stride) noexcept nogil
        void (*cheapest_bits)(
            const uint64_t* mask, const Batch* batch, const uint16_t* costs, uint64_t* out) noexcept nogil
        void (*intersect)(uint64_t* out, const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
        bint (*subset)(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
        bint (*equal)(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
        void (*add_rows)(const RowTerms* terms, const int32_t* rows, size_t n, const uint32_t* cell_of,
                         int32_t* cells, int sign, bint sized) noexcept nogil
        void (*subtract_slice)(
            int32_t* out, const int32_t* whole, const int32_t* part, size_t n_bins, bint sized) noexcept nogil
        bint (*screen_slice)(const int32_t* cells, size_t n_bins, const WalkStep* steps, size_t first,
                             size_t last, const Screen* screen, int64_t* n_lines, bint sized) noexcept nogil
        double (*sum_bits)(
            const uint64_t* cover, const double* values, size_t n_words, double* magnitude) noexcept nogil

    void prefetch "opus_prefetch"(const void* address) noexcept
    # The index of the lowest set bit of a word that is not zero.
    int lowest_bit "opus_lowest_bit"(uint64_t word) noexcept


# The table chosen at import.
cdef const Kernels* kernels() noexcept nogil

# Bit j of out's row i is bit order[j] of matrix's row picked[i], or 0 where order[j] is negative. `order`
# has 64 * out_words entries, and `scratch` 64 * n_words.
cdef void permute(
    const uint64_t* matrix, const int32_t* picked, size_t n_rows, size_t n_words, const int32_t* order,
    uint64_t* out, size_t out_words, uint64_t* scratch) noexcept nogil
