/* AVX2 has no population count: look up each nibble's, after carry-save adders have merged the vectors. */
#include "kernels.h"
#ifdef OPUS_X86
#include <immintrin.h>

#define TARGET OPUS_TARGET("avx2,bmi,bmi2,popcnt")
#define POPCOUNT _mm_popcnt_u64
#define HAS_AVX2
#include "loops.h"

/* Below this many words, summing the lanes costs more than the vectors save. */
enum { SHORT = 16 };

TARGET static inline __m256i both(const uint64_t *a, const uint64_t *b, size_t w) {
    return _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(a + w)),
                            _mm256_loadu_si256((const __m256i *)(b + w)));
}

TARGET static inline __m256i count_bytes(__m256i bits) {
    const __m256i table = _mm256_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4, 0, 1, 1, 2, 1, 2,
                                           2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    const __m256i nibble = _mm256_set1_epi8(15);
    return _mm256_add_epi8(_mm256_shuffle_epi8(table, _mm256_and_si256(bits, nibble)),
                           _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(bits, 4), nibble)));
}

TARGET static inline __m256i sum_bytes(__m256i bytes) {
    return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
}

/* Adds a and b to *sum bit by bit, and returns the carries. */
TARGET static inline __m256i carry_save(__m256i *sum, __m256i a, __m256i b) {
    __m256i odd = _mm256_xor_si256(a, b);
    __m256i carry = _mm256_or_si256(_mm256_and_si256(a, b), _mm256_and_si256(*sum, odd));
    *sum = _mm256_xor_si256(*sum, odd);
    return carry;
}

TARGET static inline int64_t count_long(const uint64_t *a, const uint64_t *b, size_t n_words) {
    __m256i lanes = _mm256_setzero_si256(), bytes = lanes;
    size_t w = 0;
    if (n_words >= 64) {
        __m256i ones = lanes, twos = lanes;
        for (; w + 16 <= n_words; w += 16) {
            /* 13% faster once the matrix outgrows the caches, and no slower before. It cannot fault. */
            _mm_prefetch((const char *)((uintptr_t)(b + w) + 1024), _MM_HINT_T0);
            _mm_prefetch((const char *)((uintptr_t)(b + w) + 1088), _MM_HINT_T0);
            __m256i first = carry_save(&ones, both(a, b, w), both(a, b, w + 4));
            __m256i second = carry_save(&ones, both(a, b, w + 8), both(a, b, w + 12));
            lanes = _mm256_add_epi64(lanes, sum_bytes(count_bytes(carry_save(&twos, first, second))));
        }
        lanes = _mm256_slli_epi64(lanes, 2);
        bytes = count_bytes(twos);
        bytes = _mm256_add_epi8(_mm256_add_epi8(bytes, bytes), count_bytes(ones));
    }
    /* At most 15 vectors remain, so no byte passes 255. */
    for (; w + 4 <= n_words; w += 4) bytes = _mm256_add_epi8(bytes, count_bytes(both(a, b, w)));
    lanes = _mm256_add_epi64(lanes, sum_bytes(bytes));
    __m128i half = _mm_add_epi64(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    return _mm_cvtsi128_si64(half) + _mm_extract_epi64(half, 1) + count_words(a + w, b + w, n_words - w);
}

TARGET static int64_t count(const uint64_t *a, const uint64_t *b, size_t n_words) {
    return n_words < SHORT ? count_words(a, b, n_words) : count_long(a, b, n_words);
}

TARGET static inline void count_many_fixed(const uint64_t *cover, opus_batch rows, size_t n_words,
                                           double *out) {
    for (size_t i = 0; i < rows.n_rows; i++)
        out[i] = (double)count_words(cover, opus_batch_row(&rows, i), n_words);
}

TARGET static void count_many(const uint64_t *cover, const opus_batch *batch, double *out) {
    /* With the length known, the cover stays in registers and the word loop disappears. */
    switch (batch->n_words) {
        case 1: count_many_fixed(cover, *batch, 1, out); return;
        case 2: count_many_fixed(cover, *batch, 2, out); return;
        case 3: count_many_fixed(cover, *batch, 3, out); return;
        case 4: count_many_fixed(cover, *batch, 4, out); return;
        case 5: count_many_fixed(cover, *batch, 5, out); return;
        case 6: count_many_fixed(cover, *batch, 6, out); return;
        case 7: count_many_fixed(cover, *batch, 7, out); return;
        case 8: count_many_fixed(cover, *batch, 8, out); return;
    }
    if (batch->n_words < SHORT) {
        count_many_words(cover, batch, out);
        return;
    }
    for (size_t i = 0; i < batch->n_rows; i++)
        out[i] = (double)count_long(cover, opus_batch_row(batch, i), batch->n_words);
}

TARGET static inline __m256d weigh_vector(const uint64_t *a, const uint64_t *b, const double *weights,
                                          size_t w) {
    /* A small integer in the low bits of 2^52 is that double plus the integer. */
    const __m256d shift = _mm256_set1_pd(4503599627370496.0);
    __m256d counts = _mm256_castsi256_pd(sum_bytes(count_bytes(both(a, b, w))));
    return _mm256_mul_pd(_mm256_sub_pd(_mm256_or_pd(counts, shift), shift), _mm256_loadu_pd(weights + w));
}

TARGET static void weigh_many(const uint64_t *cover, const opus_batch *batch, const double *weights,
                              double *out) {
    const size_t n_words = batch->n_words;
    for (size_t i = 0; i < batch->n_rows; i++) {
        const uint64_t *row = opus_batch_row(batch, i);
        __m256d lanes = _mm256_setzero_pd();
        size_t w = 0;
        for (; w + 8 <= n_words; w += 8)
            lanes = _mm256_add_pd(lanes, _mm256_add_pd(weigh_vector(cover, row, weights, w),
                                                       weigh_vector(cover, row, weights, w + 4)));
        __m128d half = _mm_add_pd(_mm256_castpd256_pd128(lanes), _mm256_extractf128_pd(lanes, 1));
        out[i] = _mm_cvtsd_f64(_mm_hadd_pd(half, half)) +
                 weigh_words(cover + w, row + w, weights + w, n_words - w);
    }
}

const opus_kernels opus_avx2 = {
    "avx2", count, count_many, weigh_many, weigh_finely_words,
    compress_many, cheapest_bits, intersect, subset, equal,
    add_rows, subtract_slice, screen_slice, sum_bits,
};
#endif
