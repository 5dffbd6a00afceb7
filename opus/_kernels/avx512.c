/* AVX-512 with VPOPCNTDQ: eight words per instruction, and masked loads for the tail. */
#include "kernels.h"
#ifdef OPUS_X86
#include <immintrin.h>

#define TARGET OPUS_TARGET("avx512f,avx512dq,avx512vpopcntdq,bmi,bmi2,popcnt")
#define POPCOUNT _mm_popcnt_u64
#define HAS_AVX2
#include "loops.h"

/* Bitsets shorter than one vector use the scalar loops, which have no lanes to sum. */
enum { SHORT = 8 };

TARGET static inline __m512i count_lanes(const uint64_t *a, const uint64_t *b, __mmask8 lanes) {
    return _mm512_popcnt_epi64(
        _mm512_and_si512(_mm512_maskz_loadu_epi64(lanes, a), _mm512_maskz_loadu_epi64(lanes, b)));
}

static inline __mmask8 first_lanes(size_t n) { return (__mmask8)((1u << n) - 1); }

TARGET static inline int64_t count(const uint64_t *a, const uint64_t *b, size_t n_words) {
    if (n_words < SHORT) return count_words(a, b, n_words);
    __m512i total = _mm512_setzero_si512();
    size_t w = 0;
    for (; w + 8 <= n_words; w += 8) total = _mm512_add_epi64(total, count_lanes(a + w, b + w, 255));
    if (w < n_words) total = _mm512_add_epi64(total, count_lanes(a + w, b + w, first_lanes(n_words - w)));
    return _mm512_reduce_add_epi64(total);
}

TARGET static void count_many(const uint64_t *cover, const opus_batch *batch, double *out) {
    for (size_t i = 0; i < batch->n_rows; i++)
        out[i] = (double)count(cover, opus_batch_row(batch, i), batch->n_words);
}

TARGET static void weigh_many(const uint64_t *cover, const opus_batch *batch, const double *weights,
                              double *out) {
    const size_t n_words = batch->n_words;
    if (n_words < SHORT) {
        weigh_many_words(cover, batch, weights, out);
        return;
    }
    for (size_t i = 0; i < batch->n_rows; i++) {
        const uint64_t *row = opus_batch_row(batch, i);
        __m512d total = _mm512_setzero_pd();
        for (size_t w = 0; w < n_words; w += 8) {
            __mmask8 lanes = first_lanes(n_words - w < 8 ? n_words - w : 8);
            __m512d counts = _mm512_cvtepi64_pd(count_lanes(cover + w, row + w, lanes));
            total = _mm512_add_pd(total, _mm512_mul_pd(counts, _mm512_maskz_loadu_pd(lanes, weights + w)));
        }
        out[i] = _mm512_reduce_add_pd(total);
    }
}

const opus_kernels opus_avx512 = {
    "avx512", count, count_many, weigh_many, compress_many, cheapest_bits, intersect, subset, equal,
};
#endif
