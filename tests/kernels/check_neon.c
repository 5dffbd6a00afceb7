/* Compares the NEON kernels with the portable ones, without Python, so that an emulator can run it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { MOST = 8200 };
static uint64_t matrix[3 * MOST], outputs[2][4][2 * MOST];
static double weights[MOST], sums[2][5];

int main(void) {
    const opus_kernels *tables[2] = {opus_available_kernels(0), opus_available_kernels(1)};
    const int32_t rows[2] = {1, 2};
    const uint16_t costs[2] = {3, 5};
    for (size_t w = 0; w < MOST; w++) {
        for (int row = 0; row < 2; row++)
            matrix[row * MOST + w] = (uint64_t)rand() << 42 ^ (uint64_t)rand() << 21 ^ (uint64_t)rand();
        matrix[2 * MOST + w] = ~(uint64_t)0;
        weights[w] = rand() % 100;
    }
    for (size_t n = 1; n <= MOST; n += n < 200 || n % 4096 < 4 || n % 4096 > 4060 ? 1 : 31) {
        const opus_batch batch = {matrix, MOST, rows, 2, n};
        for (int t = 0; t < 2; t++) {
            tables[t]->count_many(matrix, &batch, sums[t]);
            tables[t]->weigh_many(matrix, &batch, weights, sums[t] + 2);
            sums[t][4] = (double)tables[t]->count(matrix + 2 * MOST, matrix + 2 * MOST, n);
            tables[t]->compress_many(matrix, &batch, outputs[t][0], MOST);
            tables[t]->cheapest_bits(matrix, &batch, costs, outputs[t][1]);
            tables[t]->intersect(outputs[t][2], matrix, matrix + MOST, n);
            outputs[t][3][0] = tables[t]->subset(outputs[t][2], matrix, n);
            outputs[t][3][1] = tables[t]->equal(outputs[t][2], matrix, n);
        }
        if (memcmp(sums[0], sums[1], sizeof sums[0]) || memcmp(outputs[0], outputs[1], sizeof outputs[0])) {
            printf("%s differs from %s at %zu words\n", tables[1]->name, tables[0]->name, n);
            return 1;
        }
    }
    printf("%s equals %s\n", tables[1]->name, tables[0]->name);
    return 0;
}
