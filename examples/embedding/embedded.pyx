# cython: language_level=3, boundscheck=False
"""Uses each part of opus's Cython API: a compiled objective, the kernels, and a search without the GIL."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cimport opus.api as opus
from opus.api cimport Objective

if opus.api_version() < opus.API_VERSION:
    raise ImportError("this module was compiled against a newer opus than the one installed")


cdef class Profit(Objective):
    """What mailing a segment earns, if each buyer brings 1 and each other customer costs `cost`."""

    cdef double cost

    def __init__(self, double cost):
        self.cost = cost

    cdef double value(self, double pos, double neg, double total_pos, double total_neg) noexcept nogil:
        return pos - self.cost * neg


def count_each(const uint64_t[::1] cover, const uint64_t[:, ::1] words):
    """How many rows of `cover` each condition holds for."""
    cdef int64_t[::1] counts = np.empty(len(words), np.int64)
    opus.count_many(&cover[0], &words[0, 0], words.shape[0], words.shape[1], &counts[0])
    return np.asarray(counts)


def compare(const uint64_t[::1] a, const uint64_t[::1] b):
    """The intersection of two bitsets, its size, whether a is within b, and whether they are equal."""
    cdef size_t n_words = len(a)
    cdef uint64_t[::1] both = np.empty(n_words, np.uint64)
    opus.intersect(&both[0], &a[0], &b[0], n_words)
    return (np.asarray(both), opus.count_both(&a[0], &b[0], n_words), opus.is_subset(&a[0], &b[0], n_words),
            opus.is_equal(&a[0], &b[0], n_words))


def bootstrap(searcher, size_t n_conditions, const uint8_t[::1] positive, const double[:, ::1] resamples):
    """The best value on each resample, and how many of the best rules each condition is in."""
    cdef opus.Handle* handle = opus.handle_of(searcher)
    cdef double[::1] values = np.zeros(len(resamples))
    cdef int64_t[::1] uses = np.zeros(n_conditions, np.int64)
    cdef const int32_t* indices
    cdef size_t i, j
    with nogil:
        for i in range(<size_t>resamples.shape[0]):
            if opus.run(handle, &positive[0], NULL, &resamples[i, 0], NULL) and opus.is_optimal(handle):
                values[i], indices = opus.rule_value(handle, 0), opus.rule_indices(handle, 0)
                for j in range(opus.rule_length(handle, 0)):
                    uses[indices[j]] += 1
    return np.asarray(values), np.asarray(uses)
