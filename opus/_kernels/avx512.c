/* AVX-512 with VPOPCNTDQ: eight words per instruction, and masked loads for the tail.
 *
 * Summing a vector's lanes costs more than counting a short row, so rows go four at a time and share that sum.
 */
#include "kernels.h"
#ifdef OPUS_X86
#include <immintrin.h>

#define TARGET OPUS_TARGET("avx512f,avx512bw,avx512dq,avx512vpopcntdq,bmi,bmi2,popcnt")
#define POPCOUNT _mm_popcnt_u64
#define HAS_AVX2
#define HAS_AVX512
#include "loops.h"

#ifdef _MSC_VER
#define INLINE TARGET static __forceinline
#else
#define INLINE TARGET static inline __attribute__((always_inline))
#endif

enum {
    SHORT = 4,     /* A single row of fewer words is left to the scalar loops. */
    NARROW = 1024, /* A row of fewer words has a count that fits 16 bits. */
    ALL = 255,
};

TARGET static inline __m512i load(const uint64_t *words, __mmask8 lanes) {
    return _mm512_maskz_loadu_epi64(lanes, words);
}

TARGET static inline __m512i count_lanes(__m512i cover, const uint64_t *row, __mmask8 lanes) {
    return _mm512_popcnt_epi64(_mm512_and_si512(cover, load(row, lanes)));
}

/* The lanes that hold the first n words, or all eight. */
static inline __mmask8 first_lanes(size_t n) { return (__mmask8)(n < 8 ? (1u << n) - 1 : ALL); }

TARGET static inline int64_t count(const uint64_t *a, const uint64_t *b, size_t n_words) {
    if (n_words < SHORT) return count_words(a, b, n_words);
    __m512i total = _mm512_setzero_si512();
    size_t w = 0;
    for (; w + 8 < n_words; w += 8) total = _mm512_add_epi64(total, count_lanes(load(a + w, ALL), b + w, ALL));
    __mmask8 tail = first_lanes(n_words - w);
    return _mm512_reduce_add_epi64(_mm512_add_epi64(total, count_lanes(load(a + w, tail), b + w, tail)));
}

/* The counts of the four rows from the i-th on. Each takes 16 bits of every lane. */
TARGET static inline __m256d count_four(const uint64_t *cover, const opus_batch *batch, size_t i) {
    const uint64_t *rows[4];
    __m512i totals[4];
    size_t w = batch->n_words & ~(size_t)7;
    __mmask8 tail = first_lanes(batch->n_words - w);
    for (int r = 0; r < 4; r++) {
        rows[r] = opus_batch_row(batch, i + r);
        totals[r] = tail ? count_lanes(load(cover + w, tail), rows[r] + w, tail) : _mm512_setzero_si512();
    }
    for (w = 0; w + 8 <= batch->n_words; w += 8)
        for (int r = 0; r < 4; r++)
            totals[r] = _mm512_add_epi64(totals[r], count_lanes(load(cover + w, ALL), rows[r] + w, ALL));
    for (int r = 1; r < 4; r++) totals[0] = _mm512_or_si512(totals[0], _mm512_slli_epi64(totals[r], 16 * r));
    __m256i half = _mm256_add_epi16(_mm512_castsi512_si256(totals[0]), _mm512_extracti64x4_epi64(totals[0], 1));
    __m128i sums = _mm_add_epi16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_add_epi16(sums, _mm_unpackhi_epi64(sums, sums))));
}

TARGET static void count_many(const uint64_t *cover, const opus_batch *batch, double *out) {
    const opus_batch rows = *batch;
    size_t i = 0;
    if (rows.n_words < NARROW)
        for (; i + 4 <= rows.n_rows; i += 4) _mm256_storeu_pd(out + i, count_four(cover, &rows, i));
    for (; i < rows.n_rows; i++) out[i] = (double)count(cover, opus_batch_row(&rows, i), rows.n_words);
}

/* Eight words of n rows, which share the loads of the cover, the weights and the planes. Every product and sum
 * is exact, so fusing them changes nothing. */
INLINE void weigh_lanes(const uint64_t *cover, const uint64_t *const *rows, int n, const opus_fine *fine,
                        int is_fine, size_t w, __mmask8 lanes, __m512d *totals) {
    for (int r = 0; r < n; r++) {
        __m512i bits = _mm512_and_si512(load(cover + w, lanes), load(rows[r] + w, lanes));
        __m512d sum = _mm512_cvtepi64_pd(_mm512_popcnt_epi64(bits));
        totals[r] = _mm512_fmadd_pd(sum, _mm512_maskz_loadu_pd(lanes, fine->weights + w), totals[r]);
        if (!is_fine) continue;
        __m512i levels = count_lanes(bits, fine->planes + (OPUS_PLANES - 1) * fine->stride + w, lanes);
        for (int p = OPUS_PLANES - 2; p >= 0; p--)
            levels = _mm512_add_epi64(_mm512_add_epi64(levels, levels),
                                      count_lanes(bits, fine->planes + p * fine->stride + w, lanes));
        sum = _mm512_cvtepi64_pd(levels);
        totals[r] = _mm512_fmadd_pd(sum, _mm512_maskz_loadu_pd(lanes, fine->steps + w), totals[r]);
    }
}

/* Adds neighbouring lanes: a's sums go to the even lanes, and b's to the odd ones. */
INLINE __m512d fold(__m512d a, __m512d b) {
    return _mm512_add_pd(_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b));
}

/* The n rows from the i-th on: one, two or four. */
INLINE void weigh_some(const uint64_t *cover, const opus_batch *batch, size_t i, int n, const opus_fine *fine,
                       int is_fine, double *out) {
    const uint64_t *rows[4];
    __m512d totals[4];
    size_t w = 0;
    for (int r = 0; r < n; r++) rows[r] = opus_batch_row(batch, i + r), totals[r] = _mm512_setzero_pd();
    for (; w + 8 < batch->n_words; w += 8) weigh_lanes(cover, rows, n, fine, is_fine, w, ALL, totals);
    weigh_lanes(cover, rows, n, fine, is_fine, w, first_lanes(batch->n_words - w), totals);
    if (n == 1) out[i] = _mm512_reduce_add_pd(totals[0]);
    for (int r = 0; r + 1 < n; r += 2) {
        __m512d both = fold(totals[r], totals[r + 1]);
        __m256d half = _mm256_add_pd(_mm512_castpd512_pd256(both), _mm512_extractf64x4_pd(both, 1));
        _mm_storeu_pd(out + i + r, _mm_add_pd(_mm256_castpd256_pd128(half), _mm256_extractf128_pd(half, 1)));
    }
}

INLINE void weigh_rows(const uint64_t *cover, const opus_batch batch, const opus_fine fine, int is_fine,
                       double *out) {
    size_t i = 0;
    for (; i + 4 <= batch.n_rows; i += 4) weigh_some(cover, &batch, i, 4, &fine, is_fine, out);
    if (batch.n_rows & 2) weigh_some(cover, &batch, i, 2, &fine, is_fine, out);
    if (batch.n_rows & 1) weigh_some(cover, &batch, batch.n_rows - 1, 1, &fine, is_fine, out);
}

TARGET static void weigh_many(const uint64_t *cover, const opus_batch *batch, const double *weights,
                              double *out) {
    const opus_fine plain = {weights, NULL, NULL, 0};
    if (batch->n_words < SHORT)
        weigh_many_words(cover, batch, weights, out);
    else
        weigh_rows(cover, *batch, plain, 0, out);
}

TARGET static void weigh_finely(const uint64_t *cover, const opus_batch *batch, const opus_fine *fine, double *out) {
    weigh_rows(cover, *batch, *fine, 1, out);
}

const opus_kernels opus_avx512 = {
    "avx512", count, count_many, weigh_many, weigh_finely,
    compress_many, cheapest_bits, intersect, subset, equal,
    add_rows, subtract_slice, screen_slice, sum_bits,
};
#endif
