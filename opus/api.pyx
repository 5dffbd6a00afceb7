# distutils: language = c++
"""The functions declared in api.pxd. They are for Cython; Python has opus.Searcher."""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from opus._bitset cimport Batch, kernels
from opus._core.collector cimport Entry
from opus._solve.engine cimport Engine
from opus._searcher cimport Searcher
from opus._core.types cimport Stop

cdef enum:
    CHUNK = 64


cdef int api_version() noexcept nogil:
    return API_VERSION


cdef int64_t count_both(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil:
    return kernels().count(a, b, n_words)


cdef void intersect(uint64_t* out, const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil:
    kernels().intersect(out, a, b, n_words)


cdef bint is_subset(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil:
    return kernels().subset(a, b, n_words)


cdef bint is_equal(const uint64_t* a, const uint64_t* b, size_t n_words) noexcept nogil:
    return kernels().equal(a, b, n_words)


cdef void count_many(const uint64_t* cover, const uint64_t* matrix, size_t n_conditions, size_t n_words,
                     int64_t* out) noexcept nogil:
    cdef int32_t rows[CHUNK]
    cdef double counts[CHUNK]
    cdef Batch batch = Batch(matrix, n_words, &rows[0], 0, n_words)
    cdef size_t done = 0, i
    for i in range(<size_t>CHUNK):
        rows[i] = i
    while done < n_conditions:
        batch.matrix, batch.n_rows = matrix + done * n_words, min(n_conditions - done, <size_t>CHUNK)
        kernels().count_many(cover, &batch, counts)
        for i in range(batch.n_rows):
            out[done + i] = <int64_t>counts[i]
        done += batch.n_rows


cdef Handle* handle_of(object searcher) except NULL:
    if not isinstance(searcher, Searcher):
        raise TypeError(f"expected an opus.Searcher, not {type(searcher).__name__}")
    return <Handle*><void*>searcher


cdef Py_ssize_t run(Handle* searcher, const uint8_t* positive, const uint8_t* rows, const double* weights,
                    const double* hessians) except -1 nogil:
    return (<Searcher><void*>searcher).find(positive, rows, weights, hessians)


cdef Entry* entry_of(Handle* searcher, size_t rule) noexcept nogil:
    cdef void* engine = (<Searcher><void*>searcher).latest
    if rule >= (<Engine>engine).collector.ranked.size():
        return NULL
    return (<Engine>engine).collector.ranked[rule]


cdef size_t rule_length(Handle* searcher, size_t rule) noexcept nogil:
    cdef Entry* entry = entry_of(searcher, rule)
    return entry.ops.size() if entry != NULL else 0


cdef const int32_t* rule_indices(Handle* searcher, size_t rule) noexcept nogil:
    cdef Entry* entry = entry_of(searcher, rule)
    return entry.ops.data() if entry != NULL else <int32_t*>NULL


cdef double rule_value(Handle* searcher, size_t rule) noexcept nogil:
    cdef Entry* entry = entry_of(searcher, rule)
    return entry.value + (<Searcher><void*>searcher).cost * entry.ops.size() if entry != NULL else NAN


cdef bint is_optimal(Handle* searcher) noexcept nogil:
    return (<Engine>(<Searcher><void*>searcher).latest).budget.stop == Stop.RUNNING


cdef double upper_bound(Handle* searcher) noexcept nogil:
    cdef void* engine = (<Searcher><void*>searcher).latest
    return max((<Engine>engine).search.open_bound, (<Engine>engine).best_value())
