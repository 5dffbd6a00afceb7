"""The kernel table, and the packing of conditions into bit matrices."""

import os

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset


cdef extern from "kernels.h":
    const Kernels* opus_available_kernels(int i)

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t


def available_kernels():
    """The kernels that this machine can run, slowest first."""
    names = []
    while opus_available_kernels(len(names)) != NULL:
        names.append(opus_available_kernels(len(names)).name.decode())
    return names


cdef const Kernels* named(str name) except NULL:
    names = available_kernels()
    if name not in names:
        raise ValueError(f"OPUS_KERNEL is {name!r}, but this machine runs only: {', '.join(names)}")
    return opus_available_kernels(names.index(name))


cdef const Kernels* chosen = named(os.environ.get("OPUS_KERNEL") or available_kernels().pop())


cdef const Kernels* kernels() noexcept nogil:
    return chosen


def kernel_name():
    return chosen.name.decode()


cdef class Kernel:
    """One table's loops on arrays, for tests and benchmarks. Lengths are the caller's to match."""

    cdef const Kernels* table

    def __cinit__(self, str name):
        self.table = named(name)

    def count(self, const uint64_t[::1] a, const uint64_t[::1] b):
        return self.table.count(&a[0], &b[0], len(a))

    def count_many(self, const uint64_t[::1] cover, const uint64_t[:, ::1] matrix, const int32_t[::1] rows,
                   const double[::1] weights=None, const double[::1] steps=None,
                   const uint64_t[:, ::1] planes=None):
        cdef Batch batch = Batch(&matrix[0, 0], matrix.shape[1], &rows[0], len(rows), len(cover))
        cdef double[::1] out = np.empty(len(rows))
        cdef Fine fine
        if steps is not None:
            fine = Fine(&weights[0], &steps[0], &planes[0, 0], planes.shape[1])
            self.table.weigh_finely(&cover[0], &batch, &fine, &out[0])
        elif weights is None:
            self.table.count_many(&cover[0], &batch, &out[0])
        else:
            self.table.weigh_many(&cover[0], &batch, &weights[0], &out[0])
        return out.base

    def sum_bits(self, const uint64_t[::1] cover, const double[::1] values, bint with_magnitude):
        cdef double magnitude = 0
        cdef double* out = &magnitude if with_magnitude else NULL
        cdef double total = self.table.sum_bits(&cover[0], &values[0], len(cover), out)
        return total, magnitude

    def compress_many(self, const uint64_t[::1] mask, const uint64_t[:, ::1] matrix, const int32_t[::1] rows):
        cdef Batch batch = Batch(&matrix[0, 0], matrix.shape[1], &rows[0], len(rows), len(mask))
        cdef int64_t n_words = max(1, (self.count(mask, mask) + 63) // 64)
        cdef uint64_t[:, ::1] out = np.zeros((len(rows), n_words), np.uint64)
        self.table.compress_many(&mask[0], &batch, &out[0, 0], n_words)
        return out.base

    def cheapest_bits(self, const uint64_t[::1] mask, const uint64_t[:, ::1] matrix, const int32_t[::1] rows,
                      const uint16_t[::1] costs):
        cdef Batch batch = Batch(&matrix[0, 0], matrix.shape[1], &rows[0], len(rows), len(mask))
        cdef uint64_t[::1] out = np.empty(len(mask), np.uint64)
        self.table.cheapest_bits(&mask[0], &batch, &costs[0], &out[0])
        return out.base

    def intersect(self, const uint64_t[::1] a, const uint64_t[::1] b):
        cdef uint64_t[::1] out = np.empty(len(a), np.uint64)
        self.table.intersect(&out[0], &a[0], &b[0], len(a))
        return out.base

    def subset(self, const uint64_t[::1] a, const uint64_t[::1] b):
        return self.table.subset(&a[0], &b[0], len(a))

    def equal(self, const uint64_t[::1] a, const uint64_t[::1] b):
        return self.table.equal(&a[0], &b[0], len(a))


cdef enum:
    BLOCK = 8  # words packed at a time: one cache line of each condition


def pack_column(const code_t[::1] codes, size_t n_codes, const int32_t[::1] order, const int32_t[::1] low,
                const int32_t[::1] high, const uint8_t[::1] negate, uint64_t[:, ::1] out):
    """Sets bit j of out[i] to `(low[i] <= codes[order[j]] <= high[i]) != negate[i]`, or 0 if order[j] < 0.

    Each row is read once, however many conditions the column has.
    """
    # Codes that no condition tells apart are one segment. Entry c + 1 is the segment of c, counted from 1.
    cdef int32_t[::1] segment = np.zeros(n_codes + 2, np.int32)
    cdef size_t n_words = out.shape[1], first = 0, n_block, w, c, i, bit, start, stop
    cdef int32_t row
    cdef uint64_t flip
    cdef size_t places[64 * BLOCK]  # In `below`, of each row's segment.
    segment[1] = segment[n_codes + 1] = 1
    for i in range(<size_t>out.shape[0]):
        segment[min(<size_t>low[i], n_codes) + 1] = segment[min(<size_t>high[i] + 1, n_codes) + 1] = 1
    for c in range(n_codes + 1):
        segment[c + 1] += segment[c]
    # After the running union, below[s] holds the rows in segments up to s.
    cdef size_t n_segments = segment[n_codes + 1] - 1
    cdef uint64_t[:, ::1] below = np.empty((n_segments + 1, BLOCK), np.uint64)
    cdef uint64_t* words = &below[0, 0]
    with nogil:
        while first < n_words:
            n_block = min(<size_t>BLOCK, n_words - first)
            memset(&below[0, 0], 0, (n_segments + 1) * BLOCK * sizeof(uint64_t))
            if n_block < BLOCK:
                memset(places, 0, sizeof(places))
            for i in range(64 * n_block):
                row = order[64 * first + i]
                places[i] = BLOCK * <size_t>segment[<size_t>codes[row] + 1] if row >= 0 else 0
            # Neighbouring steps go to different words, so that equal codes do not wait for each other.
            for bit in range(64):
                for w in range(<size_t>BLOCK):
                    words[places[64 * w + bit] + w] |= <uint64_t>1 << bit
            memset(words, 0, BLOCK * sizeof(uint64_t))  # The padding went there.
            for c in range(n_segments):
                for w in range(<size_t>BLOCK):
                    below[c + 1, w] |= below[c, w]
            for i in range(<size_t>out.shape[0]):
                start = segment[min(<size_t>low[i], n_codes) + 1] - 1
                stop = segment[min(<size_t>high[i] + 1, n_codes) + 1] - 1
                flip = ~<uint64_t>0 if negate[i] else 0
                if first + 2 * BLOCK < n_words:
                    prefetch(&out[i, first + 2 * BLOCK])
                for w in range(n_block):
                    out[i, first + w] = (below[stop, w] & ~below[start, w]) ^ (below[n_segments, w] & flip)
            first += BLOCK


cdef inline void swap_blocks(uint64_t* tile, int width, uint64_t mask) noexcept nogil:
    cdef int block, i
    cdef uint64_t moved
    cdef uint64_t* upper
    for block in range(32 // width):
        upper = tile + 2 * width * block
        for i in range(width):
            moved = (upper[i] >> width ^ upper[i + width]) & mask
            upper[i] ^= moved << width
            upper[i + width] ^= moved


cdef void transpose(uint64_t* tile) noexcept nogil:
    """Transposes 64 x 64 bits in place."""
    swap_blocks(tile, 32, 0x00000000ffffffffULL)
    swap_blocks(tile, 16, 0x0000ffff0000ffffULL)
    swap_blocks(tile, 8, 0x00ff00ff00ff00ffULL)
    swap_blocks(tile, 4, 0x0f0f0f0f0f0f0f0fULL)
    swap_blocks(tile, 2, 0x3333333333333333ULL)
    swap_blocks(tile, 1, 0x5555555555555555ULL)


cdef void permute(
    const uint64_t* matrix, const int32_t* picked, size_t n_rows, size_t n_words, const int32_t* order,
    uint64_t* out, size_t out_words, uint64_t* scratch
) noexcept nogil:
    # Transposed, a bit position of 64 rows is one word, and moves in one step.
    cdef uint64_t tile[64]
    cdef size_t first = 0, n_block, w, i
    cdef int32_t source
    while first < n_rows:
        n_block = min(<size_t>64, n_rows - first)
        memset(scratch, 0, 64 * n_words * sizeof(uint64_t))
        for w in range(n_words):
            for i in range(n_block):
                scratch[64 * w + i] = matrix[picked[first + i] * n_words + w]
            transpose(scratch + 64 * w)
        for w in range(out_words):
            for i in range(64):
                source = order[64 * w + i]
                tile[i] = scratch[source] if source >= 0 else 0
            transpose(tile)
            for i in range(n_block):
                out[(first + i) * out_words + w] = tile[i]
        first += 64
