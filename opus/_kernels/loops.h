/* The plain loops, compiled once per instruction set. The including file defines TARGET and POPCOUNT,
 * and HAS_PEXT if the set has that instruction. */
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

TARGET static inline uint64_t extract(uint64_t word, uint64_t mask) {
#ifdef HAS_PEXT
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

TARGET static void intersect(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t n_words) {
    for (size_t w = 0; w < n_words; w++) out[w] = a[w] & b[w];
}

TARGET static int subset(const uint64_t *a, const uint64_t *b, size_t n_words) {
    for (size_t w = 0; w < n_words; w++)
        if (a[w] & ~b[w]) return 0;
    return 1;
}

TARGET static int equal(const uint64_t *a, const uint64_t *b, size_t n_words) {
    for (size_t w = 0; w < n_words; w++)
        if (a[w] != b[w]) return 0;
    return 1;
}
