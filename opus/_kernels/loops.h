/* The plain loops, compiled once per instruction set. The including file defines TARGET and POPCOUNT,
 * HAS_AVX2 if the set includes AVX2 and BMI2, and HAS_AVX512 if it includes AVX-512 BW too. */
#include <math.h>

#include "histograms.h"
#include "kernels.h"

TARGET static inline int64_t count_words(const uint64_t *a, const uint64_t *b, size_t n_words) {
    int64_t total = 0;
    size_t w = 0;
    for (; w + 4 <= n_words; w += 4)
        total += (POPCOUNT(a[w] & b[w]) + POPCOUNT(a[w + 1] & b[w + 1])) +
                 (POPCOUNT(a[w + 2] & b[w + 2]) + POPCOUNT(a[w + 3] & b[w + 3]));
    for (; w < n_words; w++) total += POPCOUNT(a[w] & b[w]);
    return total;
}

TARGET static inline double weigh_words(const uint64_t *a, const uint64_t *b, const double *weights,
                                        size_t n_words) {
    double total = 0;
    for (size_t w = 0; w < n_words; w++) total += (int)POPCOUNT(a[w] & b[w]) * weights[w];
    return total;
}

TARGET static inline void count_many_words(const uint64_t *cover, const opus_batch *batch, double *out) {
    const opus_batch rows = *batch;
    for (size_t i = 0; i < rows.n_rows; i++)
        out[i] = (double)count_words(cover, opus_batch_row(&rows, i), rows.n_words);
}

TARGET static inline void weigh_many_words(const uint64_t *cover, const opus_batch *batch,
                                           const double *weights, double *out) {
    for (size_t i = 0; i < batch->n_rows; i++)
        out[i] = weigh_words(cover, opus_batch_row(batch, i), weights, batch->n_words);
}

TARGET static inline void weigh_finely_words(const uint64_t *cover, const opus_batch *batch, const opus_fine *fine,
                                             double *out) {
    for (size_t i = 0; i < batch->n_rows; i++) {
        const uint64_t *row = opus_batch_row(batch, i);
        double total = 0;
        for (size_t w = 0; w < batch->n_words; w++) {
            uint64_t word = cover[w] & row[w];
            int levels = 0;
            for (int p = 0; p < OPUS_PLANES; p++) levels += (int)POPCOUNT(word & fine->planes[p * fine->stride + w]) << p;
            total += (int)POPCOUNT(word) * fine->weights[w] + levels * fine->steps[w];
        }
        out[i] = total;
    }
}

/* Every sum is exact, so the order of the additions changes nothing. */
TARGET static inline void sum_selected(const uint64_t *cover, const double *values, size_t n_words, int n_sums,
                                       double *sums) {
#if defined(HAS_AVX512)
    __m512d lanes[2][4] = {{_mm512_setzero_pd()}};
    for (size_t w = 0; w < n_words; w++, values += 64)
        for (int byte = 0; byte < 8; byte++) {
            __m512d some = _mm512_maskz_loadu_pd(((const uint8_t *)(cover + w))[byte], values + 8 * byte);
            for (int s = 0; s < n_sums; s++)
                lanes[s][byte % 4] = _mm512_add_pd(lanes[s][byte % 4], s ? _mm512_abs_pd(some) : some);
        }
    for (int s = 0; s < n_sums; s++)
        for (int part = 0; part < 4; part++) sums[s] += _mm512_reduce_add_pd(lanes[s][part]);
#else
    double lanes[2][4] = {{0}};
    for (size_t w = 0; w < n_words; w++, values += 64) {
#if defined(HAS_AVX2)
        if (POPCOUNT(cover[w]) > 4) {
            __m256i signs = _mm256_sllv_epi64(_mm256_set1_epi64x((long long)cover[w]), _mm256_setr_epi64x(3, 2, 1, 0));
            __m256d parts[2][2] = {{_mm256_setzero_pd()}};
            for (int nibble = 15; nibble >= 0; nibble--, signs = _mm256_slli_epi64(signs, 4)) {
                __m256d some = _mm256_blendv_pd(_mm256_setzero_pd(), _mm256_loadu_pd(values + 4 * nibble),
                                                _mm256_castsi256_pd(signs));
                for (int s = 0; s < n_sums; s++)
                    parts[s][nibble % 2] =
                        _mm256_add_pd(parts[s][nibble % 2], s ? _mm256_andnot_pd(_mm256_set1_pd(-0.0), some) : some);
            }
            for (int s = 0; s < n_sums; s++)
                _mm256_storeu_pd(lanes[s],
                                 _mm256_add_pd(_mm256_loadu_pd(lanes[s]), _mm256_add_pd(parts[s][0], parts[s][1])));
            continue;
        }
#endif
        double parts[2] = {0, 0};
        for (uint64_t word = cover[w]; word; word &= word - 1) {
            parts[0] += values[opus_lowest_bit(word)];
            parts[1] += fabs(values[opus_lowest_bit(word)]);
        }
        for (int s = 0; s < n_sums; s++) sums[s] += parts[s];
    }
    for (int s = 0; s < n_sums; s++)
        for (int part = 0; part < 4; part++) sums[s] += lanes[s][part];
#endif
}

TARGET static double sum_bits(const uint64_t *cover, const double *values, size_t n_words, double *magnitude) {
    double sums[2] = {0, 0};
    if (magnitude) {
        sum_selected(cover, values, n_words, 2, sums);
        *magnitude = sums[1];
    } else {
        sum_selected(cover, values, n_words, 1, sums);
    }
    return sums[0];
}

TARGET static inline uint64_t extract(uint64_t word, uint64_t mask) {
#ifdef HAS_AVX2
    return _pext_u64(word, mask);
#else
    uint64_t packed = 0;
    for (int at = 0; mask; mask &= mask - 1, at++) packed |= (word >> opus_lowest_bit(mask) & 1) << at;
    return packed;
#endif
}

TARGET static void compress_many(const uint64_t *mask, const opus_batch *batch, uint64_t *out,
                                 size_t out_stride) {
    size_t n_words = batch->n_words;
    while (n_words && !mask[n_words - 1]) n_words--;
    for (size_t i = 0; i < batch->n_rows; i++) {
        const uint64_t *row = opus_batch_row(batch, i);
        uint64_t *to = out + i * out_stride, pending = 0;
        unsigned used = 0;
        /* No branch on whether a word is full, which no CPU predicts. The last mask word is not empty, so
         * every store is to a word that holds output. */
        for (size_t w = 0; w < n_words; w++) {
            uint64_t packed = extract(row[w], mask[w]);
            unsigned filled = used + (unsigned)POPCOUNT(mask[w]);
            uint64_t full = 0 - (uint64_t)(filled >> 6);
            *to = pending |= packed << used;
            pending = (pending & ~full) | packed >> 1 >> (63 - used);
            to += filled >> 6;
            used = filled & 63;
        }
        if (used) *to = pending;
    }
}

/* The cost of each bit of word w, or UINT16_MAX outside `mask`. Returns the least. */
TARGET static inline uint16_t sum_costs(uint64_t mask, const opus_batch *batch, size_t w,
                                        const uint16_t *costs, uint16_t *sums) {
    uint16_t least = UINT16_MAX;
#if defined(HAS_AVX512)
    __m512i halves[2];
    for (int h = 0; h < 2; h++) halves[h] = _mm512_movm_epi16((__mmask32)(~mask >> 32 * h));
    for (size_t i = 0; i < batch->n_rows; i++) {
        uint64_t lacks = mask & ~opus_batch_row(batch, i)[w];
        __m512i cost = _mm512_set1_epi16((short)costs[i]);
        for (int h = 0; h < 2; h++)
            halves[h] = _mm512_mask_add_epi16(halves[h], (__mmask32)(lacks >> 32 * h), halves[h], cost);
    }
    for (int h = 0; h < 2; h++) _mm512_storeu_si512(sums + 32 * h, halves[h]);
#elif defined(HAS_AVX2)
    const __m256i lane =
        _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, -32768);
    const __m256i zero = _mm256_setzero_si256();
    __m256i parts[4] = {zero, zero, zero, zero};
    for (size_t i = 0; i < batch->n_rows; i++) {
        uint64_t word = opus_batch_row(batch, i)[w];
        __m256i cost = _mm256_set1_epi16((short)costs[i]), all = _mm256_set1_epi64x((long long)word);
        for (int part = 0; part < 4; part++) {
            __m256i bits = _mm256_shuffle_epi8(all, _mm256_set1_epi16((short)(0x0100 + 0x0202 * part)));
            __m256i lacks = _mm256_cmpeq_epi16(_mm256_and_si256(bits, lane), zero);
            parts[part] = _mm256_add_epi16(parts[part], _mm256_and_si256(lacks, cost));
        }
    }
    for (int part = 0; part < 4; part++) {
        __m256i outside =
            _mm256_cmpeq_epi16(_mm256_and_si256(_mm256_set1_epi16((short)(mask >> 16 * part)), lane), zero);
        _mm256_storeu_si256((__m256i *)(sums + 16 * part), _mm256_or_si256(parts[part], outside));
    }
#else
    for (int bit = 0; bit < 64; bit++) sums[bit] = mask >> bit & 1 ? 0 : UINT16_MAX;
    for (size_t i = 0; i < batch->n_rows; i++)
        for (uint64_t lacks = mask & ~opus_batch_row(batch, i)[w]; lacks; lacks &= lacks - 1)
            sums[opus_lowest_bit(lacks)] += costs[i];
#endif
    for (int bit = 0; bit < 64; bit++) least = sums[bit] < least ? sums[bit] : least;
    return least;
}

TARGET static void cheapest_bits(const uint64_t *mask, const opus_batch *batch, const uint16_t *costs,
                                 uint64_t *out) {
    uint16_t lowest = UINT16_MAX, sums[64];
    size_t first = 0; /* The words before this one hold bits that have since been undercut. */
    for (size_t w = 0; w < batch->n_words; w++) {
        out[w] = 0;
        if (!mask[w]) continue;
        uint16_t least = sum_costs(mask[w], batch, w, costs, sums);
        if (least > lowest) continue;
        if (least < lowest) lowest = least, first = w;
        for (int bit = 0; bit < 64; bit++) out[w] |= (uint64_t)(sums[bit] == least) << bit;
        out[w] &= mask[w];
    }
    for (size_t w = 0; w < first; w++) out[w] = 0;
}

TARGET static void intersect(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t n_words) {
    for (size_t w = 0; w < n_words; w++) out[w] = a[w] & b[w];
}

TARGET static int subset(const uint64_t *a, const uint64_t *b, size_t n_words) {
    size_t w = 0;
#ifdef HAS_AVX2
    for (; w + 4 <= n_words; w += 4)
        if (!_mm256_testc_si256(_mm256_loadu_si256((const __m256i *)(b + w)),
                                _mm256_loadu_si256((const __m256i *)(a + w))))
            return 0;
#endif
    for (; w < n_words; w++)
        if (a[w] & ~b[w]) return 0;
    return 1;
}

TARGET static int equal(const uint64_t *a, const uint64_t *b, size_t n_words) {
    for (size_t w = 0; w < n_words; w++)
        if (a[w] != b[w]) return 0;
    return 1;
}
