import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opus import _bitset

# Around each vector width, each unrolled block and each point where a kernel changes method.
LENGTHS = [*range(1, 36), 47, 48, 49, *range(60, 82), 127, 128, 129, 1023, 1024, 4095, 4096, 4097, 8195]


def bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little").astype(bool)


def random_words(rng, *shape):
    return rng.integers(0, 2**64, shape, dtype=np.uint64)


@pytest.fixture(params=_bitset.available_kernels())
def kernel(request):
    return _bitset.Kernel(request.param)


def test_counts_equal_the_portable_kernel_and_numpy(kernel):
    rng, portable = np.random.default_rng(0), _bitset.Kernel("portable")
    rows = np.array([3, 0, 1, 2, 1, 1, 1, 1, 2, 1, 3], np.int32)  # Two groups of four, and three more.
    for n in LENGTHS:
        matrix = random_words(rng, 4, n + 1)
        matrix[0], matrix[1] = 0, 2**64 - 1
        weights = rng.integers(1, 2**20, n) / 64
        for cover in (random_words(rng, n + 1)[1:], matrix[1, :n]):
            per_word = bits(matrix[rows, :n] & cover).reshape(len(rows), n, 64).sum(2)
            for table in (kernel, portable):
                assert table.count_many(cover, matrix, rows).tolist() == per_word.sum(1).tolist()
                assert (
                    table.count_many(cover, matrix, rows, weights).tolist() == (per_word @ weights).tolist()
                )
                assert [table.count(cover, matrix[row]) for row in rows] == per_word.sum(1).tolist()


def test_fine_weights_equal_numpy(kernel):
    rng, rows = np.random.default_rng(0), np.array([2, 0, 1, 1, 2, 0, 2], np.int32)  # Four, two and one.
    for n in LENGTHS[:60]:
        cover, matrix, planes = random_words(rng, n), random_words(rng, 3, n), random_words(rng, 4, n + 3)
        weights, steps = rng.integers(-(2**20), 2**20, (2, n)) / 64
        per_bit = weights.repeat(64) + steps.repeat(64) * ([1, 2, 4, 8] @ bits(planes[:, :n]))
        found = kernel.count_many(cover, matrix, rows, weights, steps, planes)
        assert found.tolist() == (bits(matrix[rows] & cover) @ per_bit).tolist()


def test_sums_over_bits_equal_numpy(kernel):
    rng = np.random.default_rng(0)
    for n in LENGTHS[:20]:
        values = rng.integers(-(2**40), 2**40, 64 * n) / 64
        for n_masks in (1, 4, 8):  # From half the bits to hardly any.
            cover = np.bitwise_and.reduce(random_words(rng, n_masks, n))
            chosen = values[bits(cover)]
            assert kernel.sum_bits(cover, values, False) == (chosen.sum(), 0)
            assert kernel.sum_bits(cover, values, True) == (chosen.sum(), np.abs(chosen).sum())


def test_compress_keeps_the_selected_bits_in_order(kernel):
    rng = np.random.default_rng(1)
    rows = np.array([2, 0], np.int32)
    for n in LENGTHS[:40]:
        matrix = random_words(rng, 3, n)
        whole_words = np.where(rng.random(n) < 0.5, np.uint64(2**64 - 1), np.uint64(0))
        for mask in (random_words(rng, n), whole_words, whole_words & random_words(rng, n)):
            expected = bits(matrix[rows])[:, bits(mask)]
            packed = bits(kernel.compress_many(mask, matrix, rows))
            assert np.array_equal(packed[:, : expected.shape[1]], expected)
            assert not packed[:, expected.shape[1] :].any()


def test_cheapest_bits_are_those_that_the_cheapest_rows_lack(kernel):
    rng = np.random.default_rng(3)
    rows = np.arange(6, dtype=np.int32)
    for n in LENGTHS[:20]:
        matrix, mask = random_words(rng, 6, n), random_words(rng, n) * (np.arange(n) % 3 != 1)
        costs = rng.integers(1, 10000, 6).astype(np.uint16)
        sums = np.where(bits(mask), costs.astype(int) @ ~bits(matrix), 2**20)
        assert np.array_equal(bits(kernel.cheapest_bits(mask, matrix, rows, costs)), sums == sums.min())


def test_intersection_subset_and_equality_see_every_word(kernel):
    rng = np.random.default_rng(2)
    for n in LENGTHS[:60]:
        a, b = random_words(rng, 2, n)
        assert np.array_equal(kernel.intersect(a, b), a & b)
        assert kernel.subset(a & b, a) and kernel.equal(a, a.copy())
        for word in range(n):
            more = a.copy()
            more[word] = 2**64 - 1
            assert kernel.subset(a, more) and not kernel.subset(more, a) and not kernel.equal(a, more)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
@pytest.mark.parametrize("n_words", [1, 7, 8, 9, 17])
def test_packing_equals_comparing_codes(dtype, n_words):
    rng = np.random.default_rng(n_words)
    codes = rng.integers(0, 256, 300).astype(dtype)
    order = rng.integers(-1, 300, 64 * n_words).astype(np.int32)
    low, high = np.sort(rng.integers(0, 256, (2, 20)).astype(np.int32), axis=0)
    negate = rng.integers(0, 2, 20).astype(np.uint8)
    out = np.empty((20, n_words), np.uint64)
    _bitset.pack_column(codes, 256, order, low, high, negate, out)
    inside = (low[:, None] <= codes[order]) & (codes[order] <= high[:, None])
    assert np.array_equal(bits(out), (inside != negate[:, None]) & (order >= 0))


def test_the_environment_forces_a_kernel_or_names_the_choices():
    def run(name):
        code = "from opus._bitset import kernel_name; print(kernel_name())"
        env = {**os.environ, "OPUS_KERNEL": name}
        return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)

    assert run("portable").stdout.strip() == "portable"
    assert "OPUS_KERNEL is 'mmx', but this machine runs only: portable" in run("mmx").stderr


@pytest.mark.unsanitized
def test_neon_under_emulation(tmp_path):
    compiler, emulator = shutil.which("aarch64-linux-gnu-gcc"), shutil.which("qemu-aarch64")
    if not (compiler and emulator):
        pytest.skip("needs aarch64-linux-gnu-gcc and qemu-aarch64")
    kernels = Path(__file__).parents[2] / "opus" / "_kernels"
    sources = [Path(__file__).with_name("check_neon.c"), *kernels.glob("*.c")]
    subprocess.run(
        [compiler, "-O3", "-static", "-I", kernels, "-o", tmp_path / "check", *sources], check=True
    )
    assert subprocess.check_output([emulator, tmp_path / "check"]) == b"neon equals portable\n"
