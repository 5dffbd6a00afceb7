/* The loops of the search by histograms, compiled once per instruction set. kernels.h has the layout.
 *
 * Each loop over lanes has a fixed length and no branch, so that compilers make vector code of it; `sized` is
 * a constant in every caller. No sum overflows: the terms of all rows add up to less than 2^31. */
#include <string.h>

#include "kernels.h"

#ifdef _MSC_VER
#define OPUS_INLINE __forceinline
#else
#define OPUS_INLINE inline __attribute__((always_inline))
#endif
#define LINE (OPUS_LANES * (1 + sized))
#define CELL (OPUS_HEAD + LINE)

TARGET static OPUS_INLINE void add_head(int32_t *head, const opus_terms *terms, int sign) {
    uint32_t own[4], held[4]; /* The mask rides along, so that this is one addition. */
    memcpy(own, terms, sizeof(own));
    memcpy(held, head, sizeof(held));
    for (int i = 0; i < 4; i++) held[i] += (uint32_t)sign * own[i];
    memcpy(head, held, sizeof(held));
}

#ifdef HAS_AVX512
TARGET static OPUS_INLINE void add_lanes(int32_t *line, const opus_terms *terms, int sign, int sized) {
    for (int v = 0; v < LINE / 16; v++) {
        __mmask16 lanes = (__mmask16)(terms->mask >> 16 * (v % 2));
        __m512i term = _mm512_set1_epi32(v < 2 ? terms->sum : terms->size), held = _mm512_loadu_si512(line + 16 * v);
        _mm512_storeu_si512(line + 16 * v, sign > 0 ? _mm512_mask_add_epi32(held, lanes, held, term)
                                                    : _mm512_mask_sub_epi32(held, lanes, held, term));
    }
}
#else
#define BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n), 16u << (n), 32u << (n), 64u << (n), 128u << (n)
static const uint32_t LANE_BITS[OPUS_LANES] = {BITS(0), BITS(8), BITS(16), BITS(24)};

TARGET static OPUS_INLINE void add_lanes(int32_t *line, const opus_terms *terms, int sign, int sized) {
    int32_t sum = sign * terms->sum, size = sign * terms->size;
    for (int l = 0; l < OPUS_LANES; l++) {
        int32_t covers = -(int32_t)((terms->mask & LANE_BITS[l]) == LANE_BITS[l]);
        line[l] += sum & covers;
        if (sized) line[OPUS_LANES + l] += size & covers;
    }
}
#endif

TARGET static OPUS_INLINE void add_rows_as(const opus_terms *terms, const int32_t *rows, size_t n,
                                           const uint32_t *cell_of, int32_t *cells, int sign, int sized) {
    for (size_t i = 0; i < n; i++) {
        const opus_terms own = terms[rows[i]];
        int32_t *cell = cells + (size_t)cell_of[rows[i]] * CELL;
        add_head(cell, &own, sign);
        add_lanes(cell + OPUS_HEAD, &own, sign, sized);
    }
}

TARGET static void add_rows(const opus_terms *terms, const int32_t *rows, size_t n, const uint32_t *cell_of,
                            int32_t *cells, int sign, int sized) {
#define ADD(sign) \
    (sized ? add_rows_as(terms, rows, n, cell_of, cells, sign, 1) \
           : add_rows_as(terms, rows, n, cell_of, cells, sign, 0))
    sign > 0 ? ADD(1) : ADD(-1);
#undef ADD
}

TARGET static OPUS_INLINE void subtract_as(int32_t *out, const int32_t *from, const int32_t *part, size_t n_bins,
                                           int sized) {
    uint32_t total[OPUS_HEAD + 2 * OPUS_LANES] = {0};
    for (size_t bin = 0; bin < n_bins; bin++, out += CELL, from += CELL, part += CELL)
        for (int first = 0; first < CELL; first += 16) {
            uint32_t left[16]; /* Read before any is written, since `out` may be `from`. */
            for (int l = 0; l < 16; l++) left[l] = (uint32_t)from[first + l] - (uint32_t)part[first + l];
            for (int l = 0; l < 16; l++) total[first + l] += left[l], out[first + l] = (int32_t)left[l];
        }
    for (int l = 0; l < CELL; l++) out[l] = (int32_t)total[l];
}

TARGET static void subtract_slice(int32_t *out, const int32_t *from, const int32_t *part, size_t n_bins, int sized) {
    if (sized)
        subtract_as(out, from, part, n_bins, 1);
    else
        subtract_as(out, from, part, n_bins, 0);
}

TARGET static OPUS_INLINE int screen_as(const int32_t *slice, size_t n_bins, const opus_step *steps, size_t first,
                                        size_t last, opus_screen screen, int64_t *n_lines, int sized) {
    static const int32_t none[OPUS_HEAD + 2 * OPUS_LANES] = {0};
    int32_t line[2 * OPUS_LANES], passed[OPUS_LANES] = {0}, any = 0;
    const int32_t *total = slice + n_bins * CELL;
    int64_t n = 0;
    for (size_t at = first; at < last; at = (size_t)steps[at].skip) {
        const int32_t *cell = slice + steps[at].bin * CELL, *from = total;
        if (steps[at].start == OPUS_ALONE) from = cell, cell = none;
        int32_t sum = from[0], size = from[1], potential = from[2];
        for (int l = 0; l < LINE; l++) line[l] = from[OPUS_HEAD + l];
        for (size_t step = at; (potential -= cell[2]) >= screen.least_potential; n++) {
            sum -= cell[0], size -= cell[1];
            for (int l = 0; l < LINE; l++) line[l] -= cell[OPUS_HEAD + l];
            for (int l = 0; l < OPUS_LANES; l++) {
                int32_t own = sized ? line[OPUS_LANES + l] : 0;
                passed[l] |= opus_verdict(&screen, line[l], own, sized) |
                             opus_verdict(&screen, sum - line[l], size - own, sized);
            }
            if (++step == (size_t)steps[at].skip) break;
            cell = slice + steps[step].bin * CELL;
        }
    }
    for (int l = 0; l < OPUS_LANES; l++) any |= passed[l];
    *n_lines += n;
    return any < 0;
}

TARGET static int screen_slice(const int32_t *slice, size_t n_bins, const opus_step *steps, size_t first,
                               size_t last, const opus_screen *screen, int64_t *n_lines, int sized) {
    return sized ? screen_as(slice, n_bins, steps, first, last, *screen, n_lines, 1)
                 : screen_as(slice, n_bins, steps, first, last, *screen, n_lines, 0);
}
