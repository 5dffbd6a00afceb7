"""pytest-benchmark: each kernel that this machine runs, on short and long bitsets."""

import numpy as np
import pytest

from opus._bitset import Kernel, available_kernels


@pytest.mark.parametrize("name", available_kernels())
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_words", [4, 64, 1024, 16384])
@pytest.mark.benchmark(max_time=0.2)
def test_count_many(benchmark, name, weighted, n_words):
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 2**64, (65, n_words), dtype=np.uint64)
    weights = rng.integers(1, 9, n_words).astype(float) if weighted else None
    arguments = matrix[64], matrix, np.arange(2**18 // n_words, dtype=np.int32) % 64, weights
    benchmark.group = f"{n_words} words{', weighted' * weighted}"
    counts = benchmark(Kernel(name).count_many, *arguments)
    assert np.array_equal(counts, Kernel("portable").count_many(*arguments))
