/* Loops over bitsets of uint64 words: one table of them per instruction set. No alignment is assumed. */
#ifndef OPUS_KERNELS_H
#define OPUS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define OPUS_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define OPUS_ARM 1
#endif

/* Instruction sets are enabled per function, so one binary runs on every CPU. MSVC needs no enabling. */
#ifdef _MSC_VER
#include <intrin.h>
#endif
#if defined(_MSC_VER) && !defined(__clang__)
#define OPUS_TARGET(features)
#define opus_prefetch(address) ((void)(address))
static inline int opus_lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}
#else
#define OPUS_TARGET(features) __attribute__((target(features)))
#define opus_prefetch(address) __builtin_prefetch(address)
static inline int opus_lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
#endif

/* Some rows of a bit matrix: the i-th is the n_words words from matrix + rows[i] * stride. */
typedef struct {
    const uint64_t *matrix;
    size_t stride;
    const int32_t *rows;
    size_t n_rows;
    size_t n_words;
} opus_batch;

static inline const uint64_t *opus_batch_row(const opus_batch *batch, size_t i) {
    return batch->matrix + (size_t)batch->rows[i] * batch->stride;
}

enum { OPUS_PLANES = 4 };

/* A bit of word w weighs weights[w], plus steps[w] times the number whose p-th bit it has in plane p. */
typedef struct {
    const double *weights, *steps;
    const uint64_t *planes;
    size_t stride; /* From one plane to the next. */
} opus_fine;

/* A cell of a histogram holds sums over its rows, as 32-bit integers: a head with the terms of all its rows,
 * then a sum for each of a panel's OPUS_LANES operators and, if `sized`, a size for each. A slice is a cell for
 * each bin of a column, and a last one for their total. */
enum { OPUS_LANES = 32, OPUS_HEAD = 16 };

/* What a row adds. A rule can be kept only within rows that have enough potential. Bit l of the mask says whether
 * the operator of lane l covers the row. */
typedef struct {
    int32_t sum, size, potential;
    uint32_t mask;
} opus_terms;

/* One step of a walk over a column's operators: from where it starts, it takes away one bin, or is that bin. */
enum { OPUS_FROM_TOTAL, OPUS_FROM_LAST, OPUS_ALONE };
typedef struct {
    int32_t start, bin;
    int32_t op;   /* That which it reaches, or -1. */
    int32_t skip; /* The next step that does not start from the last. */
} opus_step;

/* Without sizes, a rule passes with a sum of at least `least`. With them, with a size of at least that, and
 * (sum + per_size * size + slack)^2 >= slope * size + offset; a `sign_mask` of INT32_MAX takes the sum's
 * magnitude, and -1 its value. */
typedef struct {
    int32_t least, least_potential, sign_mask;
    float per_size, slack, slope, offset;
} opus_screen;

typedef union {
    float value;
    int32_t bits;
} opus_float;

/* Negative if the rule passes. It works on signs, since a comparison keeps gcc from making vector code. */
static inline int32_t opus_verdict(const opus_screen *screen, int32_t sum, int32_t size, int sized) {
    if (!sized) return -(sum >= screen->least);
    opus_float most = {(float)sum}, margin;
    most.bits &= screen->sign_mask;
    most.value += screen->per_size * (float)size + screen->slack;
    margin.value = most.value * most.value - (screen->slope * (float)size + screen->offset);
    return ~(most.bits | margin.bits | (size - screen->least));
}

typedef struct {
    const char *name;
    /* The number of bits set in both a and b. */
    int64_t (*count)(const uint64_t *a, const uint64_t *b, size_t n_words);
    /* out[i] = count(cover, row i). Doubles, because the search holds counts and weights alike. */
    void (*count_many)(const uint64_t *cover, const opus_batch *batch, double *out);
    /* As count_many, with each bit of word w counting weights[w]. */
    void (*weigh_many)(const uint64_t *cover, const opus_batch *batch, const double *weights, double *out);
    void (*weigh_finely)(const uint64_t *cover, const opus_batch *batch, const opus_fine *fine, double *out);
    /* The bits of row i that `mask` selects, moved together, go to out + i * out_stride. */
    void (*compress_many)(const uint64_t *mask, const opus_batch *batch, uint64_t *out, size_t out_stride);
    /* A bit costs the sum of costs[i] over the rows that lack it, which must stay below 65,535. Sets in
     * `out` the cheapest of the bits of `mask`. */
    void (*cheapest_bits)(const uint64_t *mask, const opus_batch *batch, const uint16_t *costs,
                          uint64_t *out);
    /* out = a & b. out may be a or b. */
    void (*intersect)(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t n_words);
    /* Whether every bit of a is set in b. */
    int (*subset)(const uint64_t *a, const uint64_t *b, size_t n_words);
    int (*equal)(const uint64_t *a, const uint64_t *b, size_t n_words);
    /* Adds each of the listed rows to its cell, or with a negative sign takes it away. */
    void (*add_rows)(const opus_terms *terms, const int32_t *rows, size_t n, const uint32_t *cell_of,
                     int32_t *cells, int sign, int sized);
    /* out = from - part, with its total. out may be either. */
    void (*subtract_slice)(int32_t *out, const int32_t *from, const int32_t *part, size_t n_bins, int sized);
    /* Whether a lane or its opposite passes at any of these steps. Adds the steps taken to n_lines. */
    int (*screen_slice)(const int32_t *slice, size_t n_bins, const opus_step *steps, size_t first, size_t last,
                        const opus_screen *screen, int64_t *n_lines, int sized);
    /* The sum of values[i] over the cover's bits i. That of their magnitudes goes to `magnitude`, unless NULL. */
    double (*sum_bits)(const uint64_t *cover, const double *values, size_t n_words, double *magnitude);
} opus_kernels;

#ifdef __cplusplus
extern "C" {
#endif

extern const opus_kernels opus_portable, opus_popcnt, opus_avx2, opus_avx512, opus_neon;

/* The i-th table that this CPU and operating system can run, slowest first; NULL past the last. */
const opus_kernels *opus_available_kernels(int i);

#ifdef __cplusplus
}
#endif
#endif
