/* Plain C for any CPU: the oracle for the other kernels. */
#include "kernels.h"

static inline int popcount(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (int)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

#define TARGET
#define POPCOUNT popcount
#include "loops.h"

const opus_kernels opus_portable = {
    "portable", count_words, count_many_words, weigh_many_words, weigh_finely_words,
    compress_many, cheapest_bits, intersect, subset, equal,
    add_rows, subtract_slice, screen_slice, sum_bits,
};
