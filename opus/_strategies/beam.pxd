from opus._search cimport Search


cdef int warm_start(Search search) except -1 nogil
