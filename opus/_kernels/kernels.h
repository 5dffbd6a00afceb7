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
static inline int opus_lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}
#else
#define OPUS_TARGET(features) __attribute__((target(features)))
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
