from opus._search cimport Search
from opus._core.types cimport Node


cdef int include_positive_neutral(Search search, Node* node) except -1 nogil
cdef int include_required(Search search, Node* node) except -1 nogil
cdef void prune_relative_cover(Search search, Node* node) noexcept nogil
cdef void prune_start_state(Search search, Node* start) noexcept nogil
cdef int order_children(Search search, Node* node) except -1 nogil
cdef void prune_nested_cuts(Search search, Node* node) noexcept nogil
