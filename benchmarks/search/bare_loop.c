/* The bare AND-and-popcount loop that the counting kernel is measured against. */
#include <stddef.h>
#include <stdint.h>

void count_many(const uint64_t *cover, const uint64_t *matrix, const int32_t *rows, size_t n_rows,
                size_t n_words, double *out) {
    for (size_t i = 0; i < n_rows; i++) {
        const uint64_t *row = matrix + (size_t)rows[i] * n_words;
        int64_t total = 0;
        for (size_t w = 0; w < n_words; w++) total += __builtin_popcountll(cover[w] & row[w]);
        out[i] = (double)total;
    }
}
