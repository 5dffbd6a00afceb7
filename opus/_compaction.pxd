from libc.stdint cimport int64_t

from opus._types cimport Node


cdef int64_t compaction_price(const Node* node) noexcept nogil
cdef int compact(Node* node) except -1 nogil
cdef void release(Node* node) noexcept nogil
