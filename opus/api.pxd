# The Cython API of opus. Declarations are added here, never changed or removed, so a module compiled against
# one release runs with every later one. docs/embedding.md is its manual.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from opus.objective cimport Objective


cdef enum:
    API_VERSION = 1  # That of this file; api_version() gives the installed package's.


cdef int api_version() noexcept nogil

# Bitsets of n_words words, handled by the kernel chosen for this CPU.
cdef int64_t count_both(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
cdef void intersect(uint64_t* out, const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
cdef bint is_subset(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil
cdef bint is_equal(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil

# out[i] = count_both(cover, matrix + i * n_words, n_words), for each of n_conditions.
cdef void count_many(const uint64_t* cover, const uint64_t* matrix, size_t n_conditions, size_t n_words,
                     int64_t* out) noexcept nogil


# An opus.Searcher, usable without the GIL for as long as the caller keeps that object alive.
cdef struct Handle

cdef Handle* handle_of(object searcher) except NULL

# Searcher.run. Each pointer is NULL, or has one entry per row. Returns the number of rules found.
cdef Py_ssize_t run(Handle* searcher, const uint8_t* positive, const uint8_t* rows, const double* weights,
                    const double* hessians) except -1 nogil

# About the last run, until the next. `rule` counts from 0, best first; past the last, the results are
# 0, NULL and NaN.
cdef size_t rule_length(Handle* searcher, size_t rule) noexcept nogil
cdef const int32_t* rule_indices(Handle* searcher, size_t rule) noexcept nogil
cdef double rule_value(Handle* searcher, size_t rule) noexcept nogil
cdef bint is_optimal(Handle* searcher) noexcept nogil
cdef double upper_bound(Handle* searcher) noexcept nogil
