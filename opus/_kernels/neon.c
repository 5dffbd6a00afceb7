/* 64-bit ARM, where NEON is always present and counts the bits of each byte. */
#include "kernels.h"
#ifdef OPUS_ARM
#include <arm_neon.h>

#define TARGET
#define POPCOUNT(word) vaddv_u8(vcnt_u8(vcreate_u8(word)))
#include "loops.h"

static inline int64_t count(const uint64_t *a, const uint64_t *b, size_t n_words) {
    int64_t total = 0;
    size_t w = 0;
    while (w + 2 <= n_words) {
        /* A step adds at most 16 to a 16-bit lane, so 2,048 steps cannot overflow it. */
        size_t end = n_words - w < 4096 ? n_words : w + 4096;
        uint16x8_t lanes = vdupq_n_u16(0);
        for (; w + 2 <= end; w += 2)
            lanes = vpadalq_u8(lanes,
                               vcntq_u8(vreinterpretq_u8_u64(vandq_u64(vld1q_u64(a + w), vld1q_u64(b + w)))));
        total += vaddlvq_u16(lanes);
    }
    return total + count_words(a + w, b + w, n_words - w);
}

static void count_many(const uint64_t *cover, const opus_batch *batch, double *out) {
    for (size_t i = 0; i < batch->n_rows; i++)
        out[i] = (double)count(cover, opus_batch_row(batch, i), batch->n_words);
}

const opus_kernels opus_neon = {
    "neon", count, count_many, weigh_many_words, weigh_finely_words,
    compress_many, cheapest_bits, intersect, subset, equal,
    add_rows, subtract_slice, screen_slice, sum_bits,
};
#endif
