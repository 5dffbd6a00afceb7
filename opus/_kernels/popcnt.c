/* x86-64 with the POPCNT instruction. */
#include "kernels.h"
#ifdef OPUS_X86
#include <immintrin.h>

#define TARGET OPUS_TARGET("popcnt")
#define POPCOUNT _mm_popcnt_u64
#include "loops.h"

const opus_kernels opus_popcnt = {
    "popcnt", count_words, count_many_words, weigh_many_words, weigh_finely_words,
    compress_many, cheapest_bits, intersect, subset, equal,
    add_rows, subtract_slice, screen_slice, sum_bits,
};
#endif
